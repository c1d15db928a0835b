//! A frame's bytes while it crosses the fabric. A large fabric queues millions of frames, and
//! nearly all of each is a payload of one repeated byte, which is kept as a count.

use std::iter;

/// Enough for the headers, and for the padding and the ICRC.
const HEAD: usize = 80;
const TAIL: usize = 8;

/// It keeps its memory from one frame to the next.
#[derive(Default)]
pub struct Stored {
    bytes: Vec<u8>,
    /// How often the last byte of the head is repeated behind it.
    repeats: usize,
}

impl Stored {
    pub fn set(&mut self, frame: &[u8]) {
        let middle = frame.len().saturating_sub(HEAD + TAIL);
        let is_run = middle > 0 && frame[HEAD..][..middle] == frame[HEAD - 1..][..middle];
        self.repeats = if is_run { middle } else { 0 };
        let (head, rest) = frame.split_at(HEAD.min(frame.len()));
        self.bytes.clear();
        self.bytes.reserve_exact(frame.len() - self.repeats);
        self.bytes.extend_from_slice(head);
        self.bytes.extend_from_slice(&rest[self.repeats..]);
    }

    pub fn get(&self) -> Vec<u8> {
        if self.repeats == 0 {
            return self.bytes.clone();
        }
        let (head, tail) = self.bytes.split_at(HEAD);
        let mut frame = Vec::with_capacity(self.bytes.len() + self.repeats);
        frame.extend_from_slice(head);
        frame.extend(iter::repeat_n(head[HEAD - 1], self.repeats));
        frame.extend_from_slice(tail);
        frame
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_frame_comes_back_and_a_run_takes_no_room() {
        let mut stored = Stored::default();
        for (length, odd) in (1..120).flat_map(|length| (0..length).map(move |odd| (length, odd))) {
            let mut frame = vec![7; length];
            frame[odd] = 9;
            stored.set(&frame);
            assert_eq!(stored.get(), frame);
        }
        stored.set(&[7; 4000]);
        assert_eq!(stored.bytes.len(), HEAD + TAIL);
    }
}
