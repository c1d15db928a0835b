//! A frame at rest. A large simulation holds millions, and nearly all of each is a payload of one
//! repeated byte, which is kept as a count.

/// Enough for the headers; and for the padding, the ICRC and what a card adds behind that.
/// Together they hold a card's feedback.
const HEAD: usize = 88;
const TAIL: usize = 32;

/// Any frame's bytes.
#[repr(align(64))]
#[allow(missing_docs, reason = "only its methods are of use")]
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
    /// Keeps a frame.
    #[inline]
    pub fn new(frame: &[u8]) -> Self {
        Self::ends(frame).unwrap_or_else(|| Self::Whole(frame.into()))
    }

    #[inline]
    fn ends(frame: &[u8]) -> Option<Self> {
        let (mut bytes, length) = ([0; HEAD + TAIL], frame.len() as u32);
        match frame.len().checked_sub(HEAD + TAIL) {
            None => bytes[..frame.len()].copy_from_slice(frame),
            Some(middle) if frame[HEAD..][..middle] == frame[HEAD - 1..][..middle] => {
                bytes[..HEAD].copy_from_slice(&frame[..HEAD]);
                bytes[HEAD..].copy_from_slice(&frame[HEAD + middle..]);
            }
            Some(_) => return None,
        }
        Some(Self::Ends { bytes, length })
    }

    /// The frame's length.
    #[inline]
    pub fn length(&self) -> usize {
        match self {
            Self::Ends { length, .. } => *length as usize,
            Self::Whole(bytes) => bytes.len(),
        }
    }

    /// The frame, with room for a trailer.
    #[inline]
    pub(crate) fn to_vec(&self) -> Vec<u8> {
        let mut frame = Vec::with_capacity(self.length() + TAIL);
        self.restore(&mut frame);
        frame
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

/// The bytes that a waiting frame has put away, so that a simulation's waiting frames do not push
/// all else out of the cache.
#[derive(Default)]
pub(crate) struct Stowed(Option<Stored>);

impl Stowed {
    /// Empties a frame that is long and takes little room when stored.
    #[inline]
    pub fn take_from(frame: &mut Vec<u8>) -> Self {
        const LEAST_BYTES: usize = 1024;
        let stored = (frame.len() >= LEAST_BYTES).then(|| Stored::ends(frame)).flatten();
        Self(stored.inspect(|_| *frame = Vec::new()))
    }

    #[inline]
    pub fn give_back(self, frame: &mut Vec<u8>) {
        if let Some(stored) = self.0 {
            *frame = stored.to_vec();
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
