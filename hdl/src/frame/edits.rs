//! The bits that change as a frame leaves.

use rust_hdl::prelude::*;

use super::Shape;
use crate::bundle::bundle;

bundle! {
    /// The bits that the editor flips.
    struct Patch {
        /// Ordered as in [`Checksums`](super::Checksums).
        icrc: Bits<32>,
        src_port: Bits<16>,
        udp_checksum: Bits<16>,
        ip_checksum: Bits<16>,
        dst_mac: Bits<48>,
        src_mac: Bits<48>,
        ttl: Bits<8>,
        dscp: Bits<6>,
        ecn: Bits<2>,
        flow_label: Bits<20>,
        ip_length: Bits<14>,
        udp_length: Bits<14>,
        /// Between RoCEv2's and that of card-to-card frames.
        dst_port: bool,
    }
}

bundle! {
    /// What the editor needs to know of a frame. It waits beside the frame's first cell.
    struct Note {
        patch: Patch,
        shape: Shape,
    }
}

bundle! {
    /// The bits that wrap a frame, or unwrap it.
    struct Rewrap {
        src_port: Bits<16>,
        udp_checksum: Bits<16>,
        ip_checksum: Bits<16>,
        ecn: Bits<2>,
        flow_label: Bits<20>,
        ip_length: Bits<14>,
        udp_length: Bits<14>,
        /// There are any.
        applies: bool,
    }
}

bundle! {
    /// What makes a kept frame's copy a card-to-card frame.
    struct Wrapping {
        flips: Rewrap,
        /// Each byte is at its offset in the frame modulo 16.
        trailer: Bits<128>,
    }
}
