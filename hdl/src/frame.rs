//! What travels between the core's blocks. A frame's bytes stay in the relay buffer.

use rust_hdl::prelude::*;

use crate::abi::{Action, Class, Connect, FLOW_BITS, Fields, Sample};
use crate::bundle::bundle;
use crate::pins::BEAT;

/// The width of a cell's number.
pub const CELL: usize = heddle_abi::Sizes::FULL.cell_bits as usize;

bundle! {
    /// 64 bytes of a frame that is being received.
    struct Beat {
        data: Bits<BEAT>,
        valid: bool,
        first: bool,
        last: bool,
        /// Its place in the frame. It stops at 256.
        index: Bits<9>,
        /// How many of its bytes are the frame's.
        bytes: Bits<7>,
    }
}

bundle! {
    /// A frame has ended.
    struct Arrival {
        valid: bool,
        /// None of its beats was let in.
        overrun: bool,
        bad_fcs: bool,
        /// It stops at 16,383.
        length: Bits<14>,
    }
}

bundle! {
    /// The linked cells that hold a frame.
    struct Chain {
        head: Bits<CELL>,
        cells: Bits<6>,
    }
}

bundle! {
    /// Where a frame's headers and ICRC are.
    struct Shape {
        tags: Bits<2>,
        ipv6: bool,
        /// The offset just past the ICRC.
        end: Bits<14>,
    }
}

bundle! {
    /// What an edit must patch, as it was received.
    struct Checksums {
        /// Each of the ICRC's bytes is at its offset in the frame modulo 4.
        icrc: Bits<32>,
        ip: Bits<16>,
        udp: Bits<16>,
        udp_length: Bits<14>,
    }
}

bundle! {
    /// All that is known of a frame before it is matched.
    struct Descriptor {
        fields: Fields,
        valid: bool,
        class: Class,
        sample: Sample,
        connect: Connect,
        shape: Shape,
        checksums: Checksums,
        chain: Chain,
        /// The relay buffer had no room for all of it.
        overflowed: bool,
    }
}

bundle! {
    /// What becomes of a frame.
    struct Verdict {
        /// It is dropped, for any cause.
        drop: bool,
        /// It is dropped only for want of room.
        discard: bool,
        /// Its flow is in the table.
        hit: bool,
        flow: Bits<FLOW_BITS>,
        /// Its rule's and its flow's actions together.
        action: Action,
    }
}

bundle! {
    /// The bits that the editor flips.
    struct Patch {
        /// Ordered as in [`Checksums`].
        icrc: Bits<32>,
        src_port: Bits<16>,
        udp_checksum: Bits<16>,
        ip_checksum: Bits<16>,
        dscp: Bits<6>,
    }
}

bundle! {
    /// A frame in an egress queue.
    struct Departure {
        patch: Patch,
        shape: Shape,
        chain: Chain,
        /// The offset of its last byte.
        last_byte: Bits<14>,
    }
}
