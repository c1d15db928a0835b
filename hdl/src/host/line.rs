use heddle_abi::rings::PAYLOAD_AT;
use rust_hdl::prelude::*;

use crate::abi::Envelope;
use crate::bundle::bundle;
use crate::pins::BEAT;

/// The width of a command's or event's payload.
pub const PAYLOAD: usize = BEAT - PAYLOAD_AT;

bundle! {
    /// A line of the command ring or the event ring.
    struct Message {
        envelope: Envelope,
        unused: Bits<{ PAYLOAD_AT - Envelope::BITS }>,
        payload: Bits<PAYLOAD>,
    }
}
