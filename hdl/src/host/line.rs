use heddle_abi::rings::PAYLOAD_AT;
use rust_hdl::prelude::*;

use crate::abi::{Envelope, PAYLOAD};
use crate::bundle::bundle;

bundle! {
    /// A line of the command ring or the event ring.
    struct Message {
        envelope: Envelope,
        unused: Bits<{ PAYLOAD_AT - Envelope::BITS }>,
        payload: Bits<PAYLOAD>,
    }
}
