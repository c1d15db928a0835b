//! The core's interfaces, as seen from inside it.

use rust_hdl::prelude::*;

use crate::abi::Fate;

/// The width of a beat, and of a line of host memory.
pub const BEAT: usize = 8 * heddle_abi::sizes::BEAT_BYTES;

/// Frames from a MAC, without FCS. It cannot be stalled. The first byte is lowest, only the last
/// beat may be partly kept, and `tuser` on that beat marks a bad FCS.
#[derive(LogicInterface, Default)]
pub struct Receive {
    pub tvalid: Signal<In, Bit>,
    pub tdata: Signal<In, Bits<BEAT>>,
    pub tkeep: Signal<In, Bits<64>>,
    pub tlast: Signal<In, Bit>,
    pub tuser: Signal<In, Bit>,
}

/// Frames to a MAC, with no gap inside one.
#[derive(LogicInterface, Default)]
pub struct Transmit {
    pub tvalid: Signal<Out, Bit>,
    pub tready: Signal<In, Bit>,
    pub tdata: Signal<Out, Bits<BEAT>>,
    pub tkeep: Signal<Out, Bits<64>>,
    pub tlast: Signal<Out, Bit>,
}

/// Register accesses, at most one a clock. Reads are answered in order.
#[derive(LogicInterface, Default)]
pub struct Bar {
    pub write: Signal<In, Bit>,
    pub read: Signal<In, Bit>,
    pub address: Signal<In, Bits<13>>,
    pub wdata: Signal<In, Bits<64>>,
    pub rvalid: Signal<Out, Bit>,
    pub rdata: Signal<Out, Bits<64>>,
}

/// Requests for 1 to 8 lines of host memory, which never cross a multiple of 512 bytes.
#[derive(LogicInterface, Default)]
pub struct DmaRead {
    pub valid: Signal<Out, Bit>,
    pub ready: Signal<In, Bit>,
    pub address: Signal<Out, Bits<64>>,
    pub lines: Signal<Out, Bits<4>>,
    pub tag: Signal<Out, Bits<1>>,
}

/// One beat for each line requested, in order; none for a request from before a function reset.
#[derive(LogicInterface, Default)]
pub struct DmaData {
    pub valid: Signal<In, Bit>,
    pub line: Signal<In, Bits<BEAT>>,
    pub error: Signal<In, Bit>,
    /// That of its request.
    pub tag: Signal<In, Bits<1>>,
}

/// Writes of one line to host memory, which must land in order.
#[derive(LogicInterface, Default)]
pub struct DmaWrite {
    pub valid: Signal<Out, Bit>,
    pub ready: Signal<In, Bit>,
    pub address: Signal<Out, Bits<64>>,
    pub line: Signal<Out, Bits<BEAT>>,
}

/// An interrupt, which must land after every earlier write.
#[derive(LogicInterface, Default)]
pub struct Interrupt {
    pub valid: Signal<Out, Bit>,
    pub ready: Signal<In, Bit>,
}

/// Shows a bench the verdict on each frame that comes in, but not on one that such a frame wraps.
#[derive(LogicInterface, Default)]
pub struct VerdictMonitor {
    pub valid: Signal<Out, Bit>,
    pub port: Signal<Out, Bits<1>>,
    pub fate: Signal<Out, Fate>,
    /// The port by which it leaves, if it does.
    pub egress: Signal<Out, Bits<1>>,
    pub hit: Signal<Out, Bit>,
}
