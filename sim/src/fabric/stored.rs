//! A frame's bytes while it crosses the fabric. A large fabric queues millions of frames, and
//! nearly all of each is a payload of one repeated byte, which is kept as a count.

/// Enough for the headers; and for the padding, the ICRC and what a card adds behind that.
const HEAD: usize = 80;
const TAIL: usize = 32;

#[repr(align(64))]
pub enum Stored {
    /// A frame that is no longer than its ends, or has only the head's last byte between them.
    Ends {
        bytes: [u8; HEAD + TAIL],
        length: u32,
    },
    Whole(Box<[u8]>),
}

impl Default for Stored {
    fn default() -> Self {
        Self::Whole(Box::default())
    }
}

impl Stored {
    #[inline]
    pub fn new(frame: &[u8]) -> Self {
        let (mut bytes, length) = ([0; HEAD + TAIL], frame.len() as u32);
        match frame.len().checked_sub(HEAD + TAIL) {
            None => bytes[..frame.len()].copy_from_slice(frame),
            Some(middle) if frame[HEAD..][..middle] == frame[HEAD - 1..][..middle] => {
                bytes[..HEAD].copy_from_slice(&frame[..HEAD]);
                bytes[HEAD..].copy_from_slice(&frame[HEAD + middle..]);
            }
            Some(_) => return Self::Whole(frame.into()),
        }
        Self::Ends { bytes, length }
    }

    /// Writes it into an empty buffer.
    #[inline]
    pub fn restore(&self, frame: &mut Vec<u8>) {
        match *self {
            Self::Ends { ref bytes, length } if length as usize > bytes.len() => {
                frame.extend_from_slice(&bytes[..HEAD]);
                frame.resize(length as usize - TAIL, bytes[HEAD - 1]);
                frame.extend_from_slice(&bytes[HEAD..]);
            }
            Self::Ends { ref bytes, length } => frame.extend_from_slice(&bytes[..length as usize]),
            Self::Whole(ref bytes) => frame.extend_from_slice(bytes),
        }
    }
}

/// Buffers to use again, the warmest first. A card may keep a frame for long, so a short one never
/// gets a long one's buffer.
pub struct Buffers {
    /// The short, and the long.
    spare: [Vec<Vec<u8>>; 2],
    sizes: [usize; 2],
}

impl Buffers {
    pub fn new(longest_frame: usize) -> Self {
        Self { spare: Default::default(), sizes: [HEAD + TAIL, longest_frame + TAIL] }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_frame_comes_back_and_a_run_takes_no_room() {
        for (length, odd) in (1..140).flat_map(|length| (0..length).map(move |odd| (length, odd))) {
            let (mut frame, mut restored) = (vec![7; length], Vec::new());
            frame[odd] = 9;
            Stored::new(&frame).restore(&mut restored);
            assert_eq!(restored, frame);
        }
        assert!(matches!(Stored::new(&[7; 4000]), Stored::Ends { .. }));
    }
}
