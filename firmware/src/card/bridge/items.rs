//! What crosses between the core's clock and PCIe's.

use heddle_hdl::bundle;
use heddle_hdl::pins::BEAT;
use rust_hdl::prelude::*;

/// The width of a line's address.
pub const LINE_ADDRESS: usize = 58;

bundle! {
    /// The host's access to a register.
    struct Access {
        data: Bits<64>,
        address: Bits<13>,
        writes: bool,
    }
}

bundle! {
    /// A read of host memory, within a multiple of 512 bytes.
    struct Read {
        line_address: Bits<LINE_ADDRESS>,
        lines: Bits<4>,
        /// The core's own tag.
        owner: Bits<1>,
    }
}

bundle! {
    /// One of its lines.
    struct ReadLine {
        line: Bits<BEAT>,
        error: bool,
        owner: Bits<1>,
    }
}

bundle! {
    enum Posting {
        Write,
        Interrupt,
        /// The value of a register that the host has read.
        Answer,
    }
}

bundle! {
    /// What must reach the host in order.
    struct Posted {
        line: Bits<BEAT>,
        /// A write's address, or the value of a register.
        word: Bits<64>,
        kind: Posting,
    }
}
