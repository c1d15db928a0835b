//! The reference model of the card: frame by frame, behind the same registers and rings as the RTL.
//!
//! It has no clock, no wires and no I/O. Whoever owns a [`Card`] tells it the time, which must not
//! go back, hands it whole frames, asks each port for a frame when its wire is free, and carries
//! its [`Request`]s to host memory. Between calls it needs attention only at [`Card::next_timer`].
//!
//! ```
//! use heddle_abi::{Fate, PortId, Sizes};
//!
//! let (mut card, frame) = (heddle_model::Card::new(Sizes::FULL), vec![0; 60]);
//! let verdict = card.receive(PortId::Host, &mut frame.clone(), false, 1000);
//! assert_eq!((verdict.fate, verdict.egress), (Fate::Forwarded, PortId::Fabric));
//! assert_eq!(card.transmit(PortId::Fabric, 1000), Some(frame));
//! assert_eq!((card.has_frame(PortId::Fabric), card.next_timer()), (false, None));
//! ```

mod card;
mod datagram;
mod edit;
mod flows;
mod host;
mod judge;
mod parser;
mod policy;
mod port;
mod receive;
mod reply;
mod rules;
mod spray;
mod spraying;
mod stored;
mod tables;

pub use card::Card;
pub use host::Request;
pub use parser::{Offsets, Parsed, Traits, parse, parse_headers};
pub use receive::Verdict;
pub use spray::wire::unwrap_mirrored;
pub use stored::Stored;

/// The time of what is not going to happen.
const NEVER: u64 = u64::MAX;
