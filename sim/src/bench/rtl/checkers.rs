//! The rules of each of the core's output streams, checked in every cycle.

use heddle_abi::Line;
use heddle_abi::headers::{MAX_FRAME, MIN_FRAME};

use super::mac::Beat;

/// No DMA read crosses a multiple of this.
const READ_BOUNDARY: u64 = 512;

/// A rule that the core broke.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("it withdrew or changed what it offered while stalled")]
    Unstable,
    #[error("it left a gap inside a frame")]
    Gap,
    #[error("tkeep is {0:#x}, but must be full, or on the last beat a run from bit 0")]
    Keep(u64),
    #[error("it sent {0} bytes as one frame")]
    Length(usize),
    #[error("it asked for {lines} lines at {address:#x}")]
    ReadShape { address: u64, lines: u8 },
    #[error("it answered what nobody asked")]
    Unasked,
    #[error("it has been busy for {0} cycles with no sign of life")]
    Hung(u64),
}

/// A stream with valid and ready.
#[derive(Default)]
pub struct Handshake<T> {
    stalled: Option<T>,
}

impl<T: Copy + PartialEq> Handshake<T> {
    /// Takes one cycle. Returns what was transferred.
    pub fn check(&mut self, offer: Option<T>, ready: bool) -> Result<Option<T>, Violation> {
        if self.stalled.is_some() && self.stalled != offer {
            return Err(Violation::Unstable);
        }
        self.stalled = offer.filter(|_| !ready);
        Ok(offer.filter(|_| ready))
    }
}

/// A transmit stream.
#[derive(Default)]
pub struct FrameStream {
    handshake: Handshake<Beat>,
    length: usize,
}

impl FrameStream {
    /// Takes one cycle. Returns what was transferred.
    pub fn check(&mut self, offer: Option<Beat>, ready: bool) -> Result<Option<Beat>, Violation> {
        if self.length > 0 && offer.is_none() {
            return Err(Violation::Gap);
        }
        let Some(beat) = self.handshake.check(offer, ready)? else { return Ok(None) };
        let is_run = beat.keep != 0 && beat.keep & beat.keep.wrapping_add(1) == 0;
        if !(beat.keep == u64::MAX || beat.last && is_run) {
            return Err(Violation::Keep(beat.keep));
        }
        let length = self.length + beat.keep.count_ones() as usize;
        if length > MAX_FRAME || beat.last && length < MIN_FRAME {
            return Err(Violation::Length(length));
        }
        self.length = if beat.last { 0 } else { length };
        Ok(Some(beat))
    }
}

/// Checks a DMA read's size and place.
pub fn read_shape(address: u64, lines: u8) -> Result<(), Violation> {
    let line = Line::BYTES as u64;
    let end = address % READ_BOUNDARY + u64::from(lines) * line;
    let good = lines > 0 && address.is_multiple_of(line) && end <= READ_BOUNDARY;
    if good { Ok(()) } else { Err(Violation::ReadShape { address, lines }) }
}

/// A stream of answers: register values, or verdicts.
#[derive(Default)]
pub struct Answers {
    owed: u64,
}

impl Answers {
    pub fn ask(&mut self) {
        self.owed += 1;
    }

    pub fn answer(&mut self) -> Result<(), Violation> {
        self.owed = self.owed.checked_sub(1).ok_or(Violation::Unasked)?;
        Ok(())
    }
}

/// Tells when the clock may stop, and when the core has hung.
#[derive(Default)]
pub struct Activity {
    /// Cycles since anything crossed a pin.
    silent: u64,
}

impl Activity {
    /// The cycles that an input takes to show in `idle`, which is registered.
    const IDLE_LAG: u64 = 4;
    /// Several times what a scan of the largest table takes.
    const LONGEST_SILENCE: u64 = 1 << 21;

    pub fn note(&mut self) {
        self.silent = 0;
    }

    pub fn is_recent(&self) -> bool {
        self.silent <= Self::IDLE_LAG
    }

    pub fn end_cycle(&mut self) -> Result<(), Violation> {
        self.silent += 1;
        if self.silent < Self::LONGEST_SILENCE { Ok(()) } else { Err(Violation::Hung(self.silent)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn beat(keep: u64, last: bool) -> Option<Beat> {
        Some(Beat { keep, last, ..Beat::default() })
    }

    fn frame(beats: &[Option<Beat>]) -> Result<(), Violation> {
        let mut stream = FrameStream::default();
        beats.iter().try_for_each(|&beat| stream.check(beat, true).map(drop))
    }

    #[test]
    fn an_offer_must_stand_until_it_is_taken() {
        for (next, result) in [
            (Some(1), Ok(Some(1))),
            (Some(2), Err(Violation::Unstable)),
            (None, Err(Violation::Unstable)),
        ] {
            let mut stream = Handshake::default();
            assert_eq!(stream.check(Some(1), false), Ok(None));
            assert_eq!(stream.check(next, true), result);
        }
    }

    #[test]
    fn a_frame_must_be_whole_and_of_legal_length() {
        let full = beat(u64::MAX, false);
        assert_eq!(frame(&[None, full, beat(1, true), None]), Ok(()));
        assert_eq!(frame(&[full, None]), Err(Violation::Gap));
        assert_eq!(frame(&[beat(0xFF, false)]), Err(Violation::Keep(0xFF)));
        assert_eq!(frame(&[full, beat(0b101, true)]), Err(Violation::Keep(0b101)));
        assert_eq!(frame(&[full, beat(0, true)]), Err(Violation::Keep(0)));
        assert_eq!(frame(&[beat(u64::MAX >> 5, true)]), Err(Violation::Length(59)));
        assert_eq!(frame(&[full; 144]), Err(Violation::Length(9216)));
    }

    #[test]
    fn a_read_must_be_whole_lines_within_a_boundary() {
        assert_eq!(read_shape(512, 8).and(read_shape(448, 1)), Ok(()));
        for (address, lines) in [(0, 0), (0, 9), (448, 2), (8, 1)] {
            assert_eq!(read_shape(address, lines), Err(Violation::ReadShape { address, lines }));
        }
    }

    #[test]
    fn an_answer_needs_a_question() {
        let mut answers = Answers::default();
        answers.ask();
        assert_eq!([answers.answer(), answers.answer()], [Ok(()), Err(Violation::Unasked)]);
    }

    #[test]
    fn a_busy_core_must_show_signs_of_life() {
        let mut activity = Activity::default();
        let first_fault = std::iter::repeat_with(|| activity.end_cycle()).find_map(Result::err);
        assert_eq!(first_fault, Some(Violation::Hung(Activity::LONGEST_SILENCE)));
    }
}
