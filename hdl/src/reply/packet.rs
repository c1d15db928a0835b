use heddle_abi::headers::{self, ECN_CAPABLE, INITIAL_TTL, arp, discovery, ether_type, protocol};
use heddle_abi::opcode;
use rust_hdl::prelude::*;

use super::checksums::Sums;
use super::{Kind, Request};
use crate::abi::{Arp, Bth, Discovery, Ipv4, Ipv6, MacOption, Udp};
use crate::bundle::bundle;
use crate::parts::Const;

/// The width of the longest reply from its network header on: a CNP over IPv6.
pub const PACKET: usize = Ipv6::BITS + Notification::BITS;
const ADVERTISEMENT: usize = Discovery::BITS + MacOption::BITS;

bundle! {
    /// A CNP from its UDP header on.
    header Notification {
        udp: Udp,
        bth: Bth,
        reserved: Bits<{ 8 * opcode::CNP_RESERVED }>,
        icrc: Bits<32>,
    }
}

bundle! {
    header Ipv4Notification {
        ip: Ipv4,
        notification: Notification,
        rest: Bits<{ Ipv6::BITS - Ipv4::BITS }>,
    }
}

bundle! {
    header Ipv6Notification {
        ip: Ipv6,
        notification: Notification,
    }
}

bundle! {
    header Advertisement {
        ip: Ipv6,
        discovery: Discovery,
        option: MacOption,
        rest: Bits<{ Notification::BITS - ADVERTISEMENT }>,
    }
}

bundle! {
    header ArpReply {
        arp: Arp,
        rest: Bits<{ PACKET - Arp::BITS }>,
    }
}

bundle! {
    /// A reply from its EtherType on, big-endian.
    header Packet {
        ether_type: Bits<16>,
        bytes: Bits<PACKET>,
    }
}

/// Lays out a reply around its checksums, in one clock.
#[derive(LogicBlock, Default)]
pub struct PacketBuilder {
    pub clock: Signal<In, Clock>,
    pub request: Signal<In, Request>,
    pub dscp: Signal<In, Bits<6>>,
    pub sums: Signal<In, Sums>,
    pub packet: Signal<Out, Packet>,
    /// Its bytes after the EtherType.
    pub length: Signal<Out, Bits<7>>,
    ipv4_type: Const<16, { ether_type::IPV4 as u64 }>,
    ipv6_type: Const<16, { ether_type::IPV6 as u64 }>,
    arp_type: Const<16, { ether_type::ARP as u64 }>,
    udp_protocol: Const<8, { protocol::UDP as u64 }>,
    icmpv6: Const<8, { protocol::ICMPV6 as u64 }>,
    roce_port: Const<16, { headers::ROCE_PORT as u64 }>,
    cnp_opcode: Const<8, { opcode::CNP as u64 }>,
    cnp_ttl: Const<8, { INITIAL_TTL as u64 }>,
    cnp_ecn: Const<2, { ECN_CAPABLE as u64 }>,
    udp_length: Const<16, { Notification::BITS as u64 / 8 }>,
    ipv4_length: Const<16, { (Ipv4::BITS + Notification::BITS) as u64 / 8 }>,
    ipv6_length: Const<7, { PACKET as u64 / 8 }>,
    icmp_length: Const<16, { ADVERTISEMENT as u64 / 8 }>,
    advertisement_length: Const<7, { (Ipv6::BITS + ADVERTISEMENT) as u64 / 8 }>,
    arp_length: Const<7, { headers::Arp::BYTES as u64 }>,
    hop_limit: Const<8, { discovery::HOP_LIMIT as u64 }>,
    advertises: Const<8, { discovery::ADVERTISEMENT as u64 }>,
    target_mac: Const<8, { discovery::TARGET_MAC as u64 }>,
    arp_format: Const<48, { arp::FORMAT }>,
    arp_reply: Const<16, { arp::REPLY as u64 }>,
    udp: Signal<Local, Udp>,
    bth: Signal<Local, Bth>,
    notification: Signal<Local, Notification>,
    ipv4: Signal<Local, Ipv4>,
    ipv6: Signal<Local, Ipv6>,
    discovery: Signal<Local, Discovery>,
    option: Signal<Local, MacOption>,
    arp: Signal<Local, Arp>,
    over_ipv4: Signal<Local, Ipv4Notification>,
    over_ipv6: Signal<Local, Ipv6Notification>,
    advertisement: Signal<Local, Advertisement>,
    answer: Signal<Local, ArpReply>,
    built: DFF<Packet>,
    built_length: DFF<Bits<7>>,
}

impl Logic for PacketBuilder {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, built, built_length);
        self.udp.next = 0.into();
        self.udp.next.src_port = self.request.val().src_port;
        self.udp.next.dst_port = self.roce_port.val();
        self.udp.next.length = self.udp_length.val();
        self.bth.next = 0.into();
        self.bth.next.opcode = self.cnp_opcode.val();
        self.bth.next.pkey = self.request.val().pkey;
        self.bth.next.becn = true;
        self.bth.next.dest_qp = self.request.val().dest_qp;
        self.notification.next = 0.into();
        self.notification.next.udp = self.udp.val();
        self.notification.next.bth = self.bth.val();
        self.notification.next.icrc = self.sums.val().icrc;
        self.ipv4.next = 0.into();
        self.ipv4.next.version = 4.into();
        self.ipv4.next.header_words = 5.into();
        self.ipv4.next.dscp = self.dscp.val();
        self.ipv4.next.ecn = self.cnp_ecn.val();
        self.ipv4.next.total_length = self.ipv4_length.val();
        self.ipv4.next.dont_fragment = true;
        self.ipv4.next.ttl = self.cnp_ttl.val();
        self.ipv4.next.protocol = self.udp_protocol.val();
        self.ipv4.next.checksum = self.sums.val().checksum;
        self.ipv4.next.src = bit_cast::<32, 128>(self.request.val().src);
        self.ipv4.next.dst = bit_cast::<32, 128>(self.request.val().dst);
        self.over_ipv4.next = 0.into();
        self.over_ipv4.next.ip = self.ipv4.val();
        self.over_ipv4.next.notification = self.notification.val();
        self.ipv6.next = 0.into();
        self.ipv6.next.version = 6.into();
        self.ipv6.next.dscp = self.dscp.val();
        self.ipv6.next.ecn = self.cnp_ecn.val();
        self.ipv6.next.payload_length = self.udp_length.val();
        self.ipv6.next.next_header = self.udp_protocol.val();
        self.ipv6.next.hop_limit = self.cnp_ttl.val();
        self.ipv6.next.src = self.request.val().src;
        self.ipv6.next.dst = self.request.val().dst;
        self.over_ipv6.next.ip = self.ipv6.val();
        self.over_ipv6.next.notification = self.notification.val();

        self.ipv6.next.dscp = 0.into();
        self.ipv6.next.ecn = 0.into();
        self.ipv6.next.payload_length = self.icmp_length.val();
        self.ipv6.next.next_header = self.icmpv6.val();
        self.ipv6.next.hop_limit = self.hop_limit.val();
        self.discovery.next = 0.into();
        self.discovery.next.kind = self.advertises.val();
        self.discovery.next.checksum = self.sums.val().checksum;
        self.discovery.next.router = self.request.val().router;
        self.discovery.next.solicited = true;
        self.discovery.next.overrides = true;
        self.discovery.next.target = self.request.val().src;
        self.option.next.kind = self.target_mac.val();
        self.option.next.length = 1.into();
        self.option.next.mac = self.request.val().src_mac;
        self.advertisement.next = 0.into();
        self.advertisement.next.ip = self.ipv6.val();
        self.advertisement.next.discovery = self.discovery.val();
        self.advertisement.next.option = self.option.val();

        self.arp.next.format = self.arp_format.val();
        self.arp.next.operation = self.arp_reply.val();
        self.arp.next.sender_mac = self.request.val().src_mac;
        self.arp.next.sender = bit_cast::<32, 128>(self.request.val().src);
        self.arp.next.target_mac = self.request.val().dst_mac;
        self.arp.next.target = bit_cast::<32, 128>(self.request.val().dst);
        self.answer.next = 0.into();
        self.answer.next.arp = self.arp.val();

        self.built.d.next.ether_type = self.ipv6_type.val();
        match self.request.val().kind {
            Kind::Ipv4Cnp => {
                self.built.d.next.ether_type = self.ipv4_type.val();
                self.built.d.next.bytes = self.over_ipv4.val().into();
                self.built_length.d.next = self.ipv4_length.val().get_bits::<7>(0);
            }
            Kind::Ipv6Cnp => {
                self.built.d.next.bytes = self.over_ipv6.val().into();
                self.built_length.d.next = self.ipv6_length.val();
            }
            Kind::ArpReply => {
                self.built.d.next.ether_type = self.arp_type.val();
                self.built.d.next.bytes = self.answer.val().into();
                self.built_length.d.next = self.arp_length.val();
            }
            Kind::Advertisement => {
                self.built.d.next.bytes = self.advertisement.val().into();
                self.built_length.d.next = self.advertisement_length.val();
            }
        }
        self.packet.next = self.built.q.val();
        self.length.next = self.built_length.q.val();
    }
}
