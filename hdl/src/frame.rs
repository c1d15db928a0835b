//! What travels between the core's blocks. A frame's bytes stay in the relay buffer.

use rust_hdl::prelude::*;

use crate::abi::{Action, Class, Connect, FLOW_BITS, Fate, Fields, Sample};
use crate::admit::TENANT;
use crate::bundle::bundle;
use crate::pins::BEAT;
use crate::priority::PRIORITY;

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
        /// How many of its bytes are the frame's: 1 to 64.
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
    /// The Ethernet header. A tag that is not there is zero.
    struct LinkHeader {
        dst_mac: Bits<48>,
        src_mac: Bits<48>,
        outer_tag: Tag,
        inner_tag: Tag,
        pcp: Bits<PRIORITY>,
    }
}

bundle! {
    /// A whole VLAN tag.
    header Tag {
        protocol: Bits<16>,
        pcp: Bits<PRIORITY>,
        dei: bool,
        vlan: Bits<12>,
    }
}

bundle! {
    /// What the network layer says beside the fields. All but `lead` is zero without IP.
    struct Traits {
        ttl: Bits<8>,
        ecn: Bits<2>,
        fragment: bool,
        options: bool,
        lead: Bits<8>,
    }
}

bundle! {
    /// What a frame says if it is an ARP request or a neighbour solicitation.
    struct Solicitation {
        target: Bits<128>,
        arp_sender: Bits<32>,
        asks: bool,
        probe: bool,
    }
}

bundle! {
    /// What a PFC frame says. Without one, no priority is named.
    struct PauseHeard {
        /// Priority 0 has the highest 16 bits.
        quanta: Bits<128>,
        priorities: Bits<8>,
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
        traits: Traits,
        link: LinkHeader,
        solicitation: Solicitation,
    }
}

bundle! {
    /// What becomes of a frame.
    struct Verdict {
        /// Its next hop's, or that of the target that it solicits.
        mac: Bits<48>,
        router: bool,
        fate: Fate,
        leaves: bool,
        egress: Bits<1>,
        mirror: bool,
        /// As received.
        priority: Bits<PRIORITY>,
        tenant: Bits<TENANT>,
        limited: bool,
        /// Its flow is in the table.
        hit: bool,
        flow: Bits<FLOW_BITS>,
        src_qp: Bits<24>,
        /// The edits of its rule and its flow together.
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
        dst_mac: Bits<48>,
        src_mac: Bits<48>,
        ttl: Bits<8>,
        dscp: Bits<6>,
        ecn: Bits<2>,
    }
}

bundle! {
    /// What the editor needs to know of a frame. It waits beside the frame's first cell.
    struct Note {
        patch: Patch,
        shape: Shape,
    }
}

/// The width of a node's number, which is its first two fields.
pub const NODE: usize = 1 + CELL;

bundle! {
    /// A frame in a queue.
    struct Node {
        /// The port whose buffer holds it.
        source: Bits<1>,
        head: Bits<CELL>,
        /// The offset of its last byte.
        last_byte: Bits<14>,
        /// As received.
        priority: Bits<PRIORITY>,
        /// The host reads it last.
        mirror: bool,
    }
}

bundle! {
    /// A frame passes to another block.
    struct Handover {
        node: Node,
        valid: bool,
    }
}

bundle! {
    /// A beat on its way out.
    struct Outgoing {
        data: Bits<BEAT>,
        last: bool,
        /// If it is the last, the offset of its last byte.
        last_byte: Bits<6>,
    }
}

bundle! {
    /// A beat that waits for a port.
    struct Offer {
        beat: Outgoing,
        valid: bool,
    }
}
