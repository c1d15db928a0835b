//! The memory of the frames that cards take and give.

/// A frame that takes no more of the wire than this is short, as a card's feedback is.
const SHORT: usize = 144;
/// Enough for what a card adds to a frame.
const TAIL: usize = 32;

/// Buffers to use again, the warmest first. A card may keep a frame for long, so a short one never
/// gets a long one's buffer.
pub struct Buffers {
    /// The short, and the long.
    spare: [Vec<Vec<u8>>; 2],
    sizes: [usize; 2],
}

impl Buffers {
    pub fn new(longest_frame: usize) -> Self {
        Self { spare: Default::default(), sizes: [SHORT, longest_frame + TAIL] }
    }

    /// An empty buffer for a frame of about this length.
    #[inline]
    pub fn take(&mut self, length: usize) -> Vec<u8> {
        let kind = usize::from(length > self.sizes[0]);
        self.spare[kind].pop().unwrap_or_else(|| Vec::with_capacity(self.sizes[kind]))
    }

    /// Cards make frames of their own without end, so only a few are kept.
    #[inline]
    pub fn give(&mut self, mut buffer: Vec<u8>) {
        const MOST_SPARE: usize = 1024;
        let kind = self.sizes.iter().position(|&size| size == buffer.capacity());
        if let Some(kind) = kind.filter(|&kind| self.spare[kind].len() < MOST_SPARE) {
            buffer.clear();
            self.spare[kind].push(buffer);
        }
    }
}
