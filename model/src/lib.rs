//! The reference model of the card: frame by frame, behind the same registers and rings as the RTL.
//!
//! It has no clock, no buffer and no I/O. Whoever owns a [`Card`] tells it the time, hands it whole
//! frames, and carries its [`Request`]s to host memory.

mod card;
mod edit;
mod parser;
mod rings;
mod rules;
mod tables;

pub use card::{Card, Verdict};
pub use parser::{Offsets, Parsed, parse, parse_headers};
pub use rings::Request;

/// The size of the frame check sequence, which the MAC strips and adds.
pub const FCS_BYTES: usize = 4;
