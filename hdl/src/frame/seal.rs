//! What a card-to-card frame says.

use rust_hdl::prelude::*;

use crate::abi::{Echo, Feedback, Kind};
use crate::bundle::bundle;

/// The width of the place where feedback waits.
pub const TICKET: usize = 9;

/// The width of every path's echo together.
pub const ECHOES: usize = heddle_abi::spray::PATHS * Echo::BITS;

bundle! {
    /// What a card-to-card frame says to the pairs. Its kind is unknown unless it is well-formed.
    struct Seal {
        kind: Kind,
        epoch: Bits<16>,
        sequence: Bits<16>,
        sent: Bits<16>,
        time: Bits<16>,
        path: Bits<4>,
        urgent: bool,
        /// Where the rest is, if it is feedback.
        ticket: Bits<TICKET>,
    }
}

bundle! {
    /// All that feedback says. The first path's echo is highest.
    header Told {
        feedback: Feedback,
        echoes: Bits<ECHOES>,
        epoch: Bits<16>,
    }
}
