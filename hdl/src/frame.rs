//! What travels between the core's blocks. A frame's bytes stay in the relay buffer.

use rust_hdl::prelude::*;

use crate::abi::{
    Action, Class, Connect, FLOW_BITS, Fate, Feedback, Fields, Kind, ROUTE_BITS, Sample,
};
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
        /// It goes to the port of card-to-card frames, so a trailer follows that.
        is_trailed: bool,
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
        flow_label: Bits<20>,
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

/// The width of the place where feedback waits.
pub const TICKET: usize = 9;
/// The width of every path's echo together.
pub const ECHOES: usize = heddle_abi::spray::PATHS * crate::abi::Echo::BITS;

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
        seal: Seal,
        /// If it came wrapped, its cells still hold it so, and all else here is as if they did not.
        restore: Rewrap,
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
        /// Its route lets it be sprayed.
        sprays: bool,
        /// Its flow is in the table.
        hit: bool,
        flow: Bits<FLOW_BITS>,
        src_qp: Bits<24>,
        /// The route that its slot wants.
        route: Bits<ROUTE_BITS>,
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
        /// It is wrapped as it is sent, and its pair goes on holding its cells.
        is_copy: bool,
        /// Its cells hold a trailer behind its last byte.
        is_trimmed: bool,
    }
}

bundle! {
    /// A frame passes to another block.
    struct Handover {
        node: Node,
        valid: bool,
        /// It was not sent.
        dropped: bool,
    }
}

bundle! {
    /// Cells that no longer count toward a priority of their port.
    struct GivenUp {
        priority: Bits<PRIORITY>,
        cells: Bits<6>,
    }
}

/// Gives a frame as its cells hold it, in the same clock.
#[derive(LogicBlock, Default)]
pub struct AsStored {
    pub node: Signal<In, Node>,
    pub stored: Signal<Out, Node>,
    pub cells: Signal<Out, Bits<6>>,
    last_byte: Signal<Local, Bits<14>>,
    spills: Signal<Local, Bit>,
}

// The kernel cannot name it.
const _: () = assert!(heddle_abi::spray::Trailer::BYTES == 16);

impl Logic for AsStored {
    #[hdl_gen]
    fn update(&mut self) {
        self.last_byte.next = self.node.val().last_byte;
        self.stored.next = self.node.val();
        self.stored.next.is_trimmed = false;
        self.stored.next.last_byte =
            self.last_byte.val() + bits::<14>(0).replace_bit(4, self.node.val().is_trimmed);
        self.spills.next =
            self.node.val().is_trimmed && self.last_byte.val().get_bits::<4>(4).all();
        self.cells.next = self.last_byte.val().get_bits::<6>(8) + 1;
        if self.spills.val() {
            self.cells.next = self.last_byte.val().get_bits::<6>(8) + 2;
        }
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
