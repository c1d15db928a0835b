use heddle_abi::headers::{self, arp, discovery, ether_type, protocol};
use rust_hdl::prelude::*;

use super::link::Link;
use super::network::{IPV4_MAPPED, PACKET};
use crate::abi::{Arp, Discovery, Ipv6};
use crate::frame::Solicitation;
use crate::parts::{Const, View};

/// Finds ARP requests and neighbour solicitations, in one clock.
#[derive(LogicBlock, Default)]
pub struct SolicitationParser {
    pub clock: Signal<In, Clock>,
    pub link: Signal<In, Link>,
    pub packet: Signal<In, Bits<PACKET>>,
    pub solicitation: Signal<Out, Solicitation>,
    arp_type: Const<16, { ether_type::ARP as u64 }>,
    arp_format: Const<48, { arp::FORMAT }>,
    arp_request: Const<16, { arp::REQUEST as u64 }>,
    icmpv6: Const<8, { protocol::ICMPV6 as u64 }>,
    hop_limit: Const<8, { discovery::HOP_LIMIT as u64 }>,
    solicits: Const<8, { discovery::SOLICITATION as u64 }>,
    ipv4_mapped: Const<128, IPV4_MAPPED>,
    arp: View<Arp, PACKET, 0>,
    ipv6: View<Ipv6, PACKET, 0>,
    discovery: View<Discovery, PACKET, { headers::Ipv6::BYTES }>,
    parsed: DFF<Solicitation>,
}

impl Logic for SolicitationParser {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, parsed);
        self.arp.of.next = self.packet.val();
        self.ipv6.of.next = self.packet.val();
        self.discovery.of.next = self.packet.val();
        self.parsed.d.next.arp_sender = self.arp.is.val().sender;
        if self.link.val().says_ipv6 {
            self.parsed.d.next.target = self.discovery.is.val().target;
            self.parsed.d.next.asks = self.ipv6.is.val().version == 6
                && self.ipv6.is.val().next_header == self.icmpv6.val()
                && self.ipv6.is.val().hop_limit == self.hop_limit.val()
                && self.discovery.is.val().kind == self.solicits.val()
                && self.discovery.is.val().code == 0;
            self.parsed.d.next.probe = !self.ipv6.is.val().src.any()
                || self.ipv6.is.val().src == self.discovery.is.val().target;
        } else {
            self.parsed.d.next.target =
                self.ipv4_mapped.val() | bit_cast::<128, 32>(self.arp.is.val().target);
            self.parsed.d.next.asks = self.link.val().ether_type == self.arp_type.val()
                && self.arp.is.val().format == self.arp_format.val()
                && self.arp.is.val().operation == self.arp_request.val();
            self.parsed.d.next.probe = !self.arp.is.val().sender.any()
                || self.arp.is.val().sender == self.arp.is.val().target;
        }
        self.solicitation.next = self.parsed.q.val();
    }
}
