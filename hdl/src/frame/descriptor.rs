//! What the parsers find of a frame, and the verdict on it.

use rust_hdl::prelude::*;

use super::{Chain, Rewrap, Seal};
use crate::abi::{Action, Class, Connect, FLOW_BITS, Fate, Fields, ROUTE_BITS, Sample};
use crate::admit::TENANT;
use crate::bundle::bundle;
use crate::priority::PRIORITY;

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
