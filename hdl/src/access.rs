//! How the host's commands reach the tables.

use rust_hdl::prelude::*;

use crate::abi::FLOW_BITS;
use crate::bundle::bundle;

/// Every table answers the host's read this many clocks after it. So does an UltraRAM answer the
/// datapath: two register stages each way, as it may lie on another die, and two clocks of its own.
pub const LATENCY: usize = 6;
/// The register stages on each side of an UltraRAM.
pub const CROSSING: usize = 2;

bundle! {
    /// A read or write of one slot, record, entry of the policy, pair or path.
    struct Access {
        read: bool,
        write: bool,
        index: Bits<FLOW_BITS>,
    }
}
