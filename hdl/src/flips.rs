//! Where the bits of a patch lie in a frame.

use heddle_abi::{headers, spray};
use rust_hdl::prelude::*;

use crate::abi::{Ethernet, Ipv4, Ipv6, Udp};
use crate::bundle::bundle;
use crate::frame::{Patch, Shape};
use crate::parts::Const;
use crate::pins::BEAT;

/// Every edited header lies in the first two beats.
const HEAD: usize = 2 * BEAT;
const REST_OF_IPV4: usize =
    HEAD - 8 * (headers::Ethernet::BYTES + headers::Ipv4::BYTES + headers::Udp::BYTES);
const REST_OF_IPV6: usize =
    HEAD - 8 * (headers::Ethernet::BYTES + headers::Ipv6::BYTES + headers::Udp::BYTES);

bundle! {
    /// The head of an untagged IPv4 frame.
    header Ipv4Head {
        ethernet: Ethernet,
        ip: Ipv4,
        udp: Udp,
        rest: Bits<REST_OF_IPV4>,
    }
}

bundle! {
    /// The head of an untagged IPv6 frame.
    header Ipv6Head {
        ethernet: Ethernet,
        ip: Ipv6,
        udp: Udp,
        rest: Bits<REST_OF_IPV6>,
    }
}

bundle! {
    /// What no tag moves.
    header FirstBeat {
        dst_mac: Bits<48>,
        src_mac: Bits<48>,
        rest: Bits<{ BEAT - 2 * 48 }>,
    }
}

/// Lays out a patch, but for the ICRC, in the same clock. The beats are big-endian.
#[derive(LogicBlock, Default)]
pub struct HeaderFlips {
    pub patch: Signal<In, Patch>,
    pub shape: Signal<In, Shape>,
    pub first: Signal<Out, Bits<BEAT>>,
    pub second: Signal<Out, Bits<BEAT>>,
    between_ports: Const<16, { (headers::ROCE_PORT ^ spray::PORT) as u64 }>,
    udp: Signal<Local, Udp>,
    ipv4: Signal<Local, Ipv4>,
    ipv6: Signal<Local, Ipv6>,
    ipv4_head: Signal<Local, Ipv4Head>,
    ipv6_head: Signal<Local, Ipv6Head>,
    tag_bits: Signal<Local, Bits<7>>,
    head: Signal<Local, Bits<HEAD>>,
    macs: Signal<Local, FirstBeat>,
    addresses: Signal<Local, Bits<BEAT>>,
}

impl Logic for HeaderFlips {
    #[hdl_gen]
    fn update(&mut self) {
        self.udp.next = 0.into();
        self.udp.next.src_port = self.patch.val().src_port;
        self.udp.next.checksum = self.patch.val().udp_checksum;
        self.udp.next.length = bit_cast::<16, 14>(self.patch.val().udp_length);
        if self.patch.val().dst_port {
            self.udp.next.dst_port = self.between_ports.val();
        }
        self.ipv4.next = 0.into();
        self.ipv4.next.total_length = bit_cast::<16, 14>(self.patch.val().ip_length);
        self.ipv4.next.dscp = self.patch.val().dscp;
        self.ipv4.next.ecn = self.patch.val().ecn;
        self.ipv4.next.ttl = self.patch.val().ttl;
        self.ipv4.next.checksum = self.patch.val().ip_checksum;
        self.ipv4_head.next = 0.into();
        self.ipv4_head.next.ip = self.ipv4.val();
        self.ipv4_head.next.udp = self.udp.val();
        self.ipv6.next = 0.into();
        self.ipv6.next.flow_label = self.patch.val().flow_label;
        self.ipv6.next.payload_length = bit_cast::<16, 14>(self.patch.val().ip_length);
        self.ipv6.next.dscp = self.patch.val().dscp;
        self.ipv6.next.ecn = self.patch.val().ecn;
        self.ipv6.next.hop_limit = self.patch.val().ttl;
        self.ipv6_head.next = 0.into();
        self.ipv6_head.next.ip = self.ipv6.val();
        self.ipv6_head.next.udp = self.udp.val();
        self.head.next = self.ipv4_head.val().into();
        if self.shape.val().ipv6 {
            self.head.next = self.ipv6_head.val().into();
        }
        self.tag_bits.next = bit_cast::<7, 2>(self.shape.val().tags) << 5;
        self.head.next = self.head.val() >> self.tag_bits.val();
        self.macs.next = 0.into();
        self.macs.next.dst_mac = self.patch.val().dst_mac;
        self.macs.next.src_mac = self.patch.val().src_mac;
        self.addresses.next = self.macs.val().into();
        self.first.next = self.head.val().get_bits::<BEAT>(512) | self.addresses.val();
        self.second.next = self.head.val().get_bits::<BEAT>(0);
    }
}
