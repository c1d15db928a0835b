use heddle_abi::headers::{self, protocol};
use heddle_abi::spray;
use rust_hdl::prelude::*;

use super::link::Link;
use super::transport::SEGMENT;
use crate::abi::{Fields, Ipv4, Ipv6};
use crate::bundle::bundle;
use crate::frame::{Shape, Traits};
use crate::parts::{Const, View};

/// The bits from the IP header on that the parser reads.
pub const PACKET: usize = Ipv6::BITS + SEGMENT;
/// What stands above an IPv4 address in a GID.
pub const IPV4_MAPPED: u64 = 0xFFFF_0000_0000;
/// Ten words of IPv4 options, and the ports behind them.
const OPTIONS_AND_PORTS: usize = 32 * 11;

bundle! {
    /// What the IP header says, beside what rules match on.
    struct IpFacts {
        /// The offset at which the packet ends.
        end: Bits<17>,
        payload_length: Bits<16>,
        checksum: Bits<16>,
        /// It has no IPv4 options, and no further fragment follows.
        plain: bool,
        marked: bool,
        is_trailed: bool,
    }
}

/// Parses IPv4 and IPv6 and finds the ports, in one clock.
#[derive(LogicBlock, Default)]
pub struct NetworkParser {
    pub clock: Signal<In, Clock>,
    pub link: Signal<In, Link>,
    pub packet: Signal<In, Bits<PACKET>>,
    /// Given in the same clock, so that the ICRC check can start.
    pub shape: Signal<Out, Shape>,
    /// Without the port and the BTH's fields.
    pub fields: Signal<Out, Fields>,
    pub facts: Signal<Out, IpFacts>,
    pub traits: Signal<Out, Traits>,
    pub segment: Signal<Out, Bits<SEGMENT>>,
    udp: Const<8, { protocol::UDP as u64 }>,
    tcp: Const<8, { protocol::TCP as u64 }>,
    congested: Const<2, { headers::CONGESTION_EXPERIENCED as u64 }>,
    ipv4_bytes: Const<16, { headers::Ipv4::BYTES as u64 }>,
    card_port: Const<16, { spray::PORT as u64 }>,

    ipv4_mapped: Const<128, IPV4_MAPPED>,
    ipv4: View<Ipv4, PACKET, 0>,
    ipv6: View<Ipv6, PACKET, 0>,
    after_ipv4: View<Bits<SEGMENT>, PACKET, { headers::Ipv4::BYTES }>,
    after_ipv6: View<Bits<SEGMENT>, PACKET, { headers::Ipv6::BYTES }>,
    options: View<Bits<OPTIONS_AND_PORTS>, PACKET, { headers::Ipv4::BYTES }>,
    ipv6_ports: View<Bits<32>, PACKET, { headers::Ipv6::BYTES }>,
    ipv4_ports: View<Bits<32>, PACKET, { headers::Ipv4::BYTES }>,
    after_link: View<Bits<8>, PACKET, 0>,
    after_header: View<Bits<8>, PACKET, { headers::Ipv6::BYTES }>,
    length: Signal<Local, Bits<16>>,
    end_offset: Signal<Local, Bits<17>>,
    ports: Signal<Local, Bits<32>>,
    is_trailed: Signal<Local, Bit>,
    found: Signal<Local, Fields>,
    parsed_fields: DFF<Fields>,
    parsed_facts: DFF<IpFacts>,
    parsed_traits: DFF<Traits>,
    stripped: DFF<Bits<SEGMENT>>,
}

impl Logic for NetworkParser {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, parsed_fields, parsed_facts, parsed_traits, stripped);
        self.ipv4.of.next = self.packet.val();
        self.ipv6.of.next = self.packet.val();
        self.after_ipv4.of.next = self.packet.val();
        self.after_ipv6.of.next = self.packet.val();
        self.options.of.next = self.packet.val();
        self.ipv6_ports.of.next = self.packet.val();
        self.ipv4_ports.of.next = self.packet.val();
        self.after_link.of.next = self.packet.val();
        self.after_header.of.next = self.packet.val();

        self.parsed_facts.d.next.checksum = self.ipv4.is.val().checksum;
        self.parsed_traits.d.next = 0.into();
        self.ports.next = 0.into();
        if self.link.val().says_ipv6 {
            self.length.next = self.ipv6.is.val().payload_length;
            self.parsed_facts.d.next.payload_length = self.length.val();
            self.parsed_facts.d.next.plain = true;
            self.parsed_facts.d.next.marked = self.ipv6.is.val().ecn == self.congested.val();
            self.parsed_traits.d.next.lead = self.after_header.is.val();
            self.ports.next = self.ipv6_ports.is.val();
            self.is_trailed.next =
                self.ipv6_ports.is.val().get_bits::<16>(0) == self.card_port.val();
            self.stripped.d.next = self.after_ipv6.is.val();
        } else {
            self.length.next = self.ipv4.is.val().total_length;
            // A total below 20 wraps to more than any frame holds; the next stage sees that.
            self.parsed_facts.d.next.payload_length = self.length.val() - self.ipv4_bytes.val();
            self.parsed_facts.d.next.plain =
                self.ipv4.is.val().header_words == 5 && !self.ipv4.is.val().more_fragments;
            self.parsed_facts.d.next.marked = self.ipv4.is.val().ecn == self.congested.val();
            self.parsed_traits.d.next.lead = self.after_link.is.val();
            for words in 5..16 {
                if self.ipv4.is.val().header_words.index() == words {
                    self.ports.next = self.options.is.val().get_bits::<32>(32 * (15 - words));
                }
            }
            self.is_trailed.next =
                self.ipv4_ports.is.val().get_bits::<16>(0) == self.card_port.val();
            self.stripped.d.next = self.after_ipv4.is.val();
        }
        self.end_offset.next =
            bit_cast::<17, 16>(self.length.val()) + bit_cast::<17, 6>(self.link.val().length_base);
        self.parsed_facts.d.next.end = self.end_offset.val();
        self.shape.next.tags = self.link.val().tags;
        self.shape.next.ipv6 = self.link.val().says_ipv6;
        self.shape.next.end = self.end_offset.val().get_bits::<14>(0);
        // Behind two tags the port may lie in the second beat, which is too late for the ICRC check.
        self.is_trailed.next = self.is_trailed.val() && self.link.val().tags < 2;
        self.shape.next.is_trailed = self.is_trailed.val();
        self.parsed_facts.d.next.is_trailed = self.is_trailed.val();
        if self.is_trailed.val() {
            self.shape.next.end =
                self.length.val().get_bits::<14>(0) + self.link.val().trailed_base;
        }

        self.found.next = 0.into();
        self.found.next.has_vlan = self.link.val().tags.any();
        self.found.next.vlan = self.link.val().vlan;
        self.found.next.ether_type = self.link.val().ether_type;
        if self.link.val().says_ipv6 && self.ipv6.is.val().version == 6 {
            self.found.next.has_ip = true;
            self.found.next.src = self.ipv6.is.val().src;
            self.found.next.dst = self.ipv6.is.val().dst;
            self.found.next.dscp = self.ipv6.is.val().dscp;
            self.found.next.protocol = self.ipv6.is.val().next_header;
            self.parsed_traits.d.next.ttl = self.ipv6.is.val().hop_limit;
            self.parsed_traits.d.next.ecn = self.ipv6.is.val().ecn;
            self.parsed_traits.d.next.flow_label = self.ipv6.is.val().flow_label;
            self.found.next.has_ports = self.ipv6.is.val().next_header == self.udp.val()
                || self.ipv6.is.val().next_header == self.tcp.val();
        }
        if self.link.val().says_ipv4
            && self.ipv4.is.val().version == 4
            && self.ipv4.is.val().header_words >= 5
        {
            self.found.next.has_ip = true;
            self.found.next.src =
                self.ipv4_mapped.val() | bit_cast::<128, 32>(self.ipv4.is.val().src);
            self.found.next.dst =
                self.ipv4_mapped.val() | bit_cast::<128, 32>(self.ipv4.is.val().dst);
            self.found.next.dscp = self.ipv4.is.val().dscp;
            self.found.next.protocol = self.ipv4.is.val().protocol;
            self.parsed_traits.d.next.ttl = self.ipv4.is.val().ttl;
            self.parsed_traits.d.next.ecn = self.ipv4.is.val().ecn;
            self.parsed_traits.d.next.options = self.ipv4.is.val().header_words != 5;
            self.parsed_traits.d.next.fragment =
                self.ipv4.is.val().more_fragments || self.ipv4.is.val().fragment_offset.any();
            self.found.next.has_ports = !self.ipv4.is.val().fragment_offset.any()
                && (self.ipv4.is.val().protocol == self.udp.val()
                    || self.ipv4.is.val().protocol == self.tcp.val());
        }
        if self.found.val().has_ports {
            self.found.next.src_port = self.ports.val().get_bits::<16>(16);
            self.found.next.dst_port = self.ports.val().get_bits::<16>(0);
        }
        self.parsed_fields.d.next = self.found.val();

        self.fields.next = self.parsed_fields.q.val();
        self.facts.next = self.parsed_facts.q.val();
        self.traits.next = self.parsed_traits.q.val();
        self.segment.next = self.stripped.q.val();
    }
}
