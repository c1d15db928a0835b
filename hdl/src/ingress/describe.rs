use heddle_abi::headers::{self, ether_type, protocol};
use heddle_abi::spray;
use rust_hdl::prelude::*;

use super::transport::Segment;
use super::unwrap::Inner;
use crate::abi::{Bth, Class, Fields, OpcodeTraits, Udp};
use crate::frame::{Arrival, Checksums, Descriptor};
use crate::parts::Const;

/// Gives a frame its class and gathers the parsers' findings, in one clock. What a frame of that
/// class does not have is cleared.
#[derive(LogicBlock, Default)]
pub struct Describer {
    pub clock: Signal<In, Clock>,
    pub sprays: Signal<In, Bit>,
    pub arrival: Signal<In, Arrival>,
    pub network: Signal<In, Fields>,
    pub ip_checksum: Signal<In, Bits<16>>,
    pub segment: Signal<In, Segment>,
    /// Only its class, fields, sample, connection and checksums; without the port and the ICRC.
    pub descriptor: Signal<Out, Descriptor>,
    pub inner: Signal<Out, Inner>,
    shortest: Const<14, { headers::MIN_FRAME as u64 }>,
    longest: Const<14, { headers::MAX_FRAME as u64 }>,
    udp_protocol: Const<8, { protocol::UDP as u64 }>,
    roce_port: Const<16, { headers::ROCE_PORT as u64 }>,
    card_port: Const<16, { spray::PORT as u64 }>,
    roce_v1: Const<16, { ether_type::ROCE_V1 as u64 }>,
    mac_control: Const<16, { ether_type::MAC_CONTROL as u64 }>,
    lldp: Const<16, { ether_type::LINK_CONTROL[0] as u64 }>,
    slow_protocols: Const<16, { ether_type::LINK_CONTROL[1] as u64 }>,
    eapol: Const<16, { ether_type::LINK_CONTROL[2] as u64 }>,
    udp: Signal<Local, Udp>,
    bth: Signal<Local, Bth>,
    traits: Signal<Local, OpcodeTraits>,
    fields: Signal<Local, Fields>,
    checksums: Signal<Local, Checksums>,
    is_to_card: Signal<Local, Bit>,
    described: DFF<Descriptor>,
    inside_card: DFF<Inner>,
}

impl Logic for Describer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, described, inside_card);
        self.udp.next = self.segment.val().udp;
        self.bth.next = self.segment.val().bth;
        self.traits.next = self.segment.val().traits;
        self.fields.next = self.network.val();
        self.described.d.next = 0.into();
        self.is_to_card.next =
            self.sprays.val() && self.network.val().dst_port == self.card_port.val();
        self.inside_card.d.next.is_whole =
            self.segment.val().fills_frame && self.segment.val().is_trailed;
        self.inside_card.d.next.class = Class::Malformed;
        if self.segment.val().well_formed {
            self.inside_card.d.next.class = self.traits.val().class;
        }

        if self.arrival.val().bad_fcs {
            self.described.d.next.class = Class::BadFcs;
        } else if self.arrival.val().length < self.shortest.val() {
            self.described.d.next.class = Class::Undersize;
        } else if self.arrival.val().length > self.longest.val() {
            self.described.d.next.class = Class::Oversize;
        } else if self.network.val().protocol == self.udp_protocol.val()
            && (self.network.val().dst_port == self.roce_port.val() || self.is_to_card.val())
        {
            self.described.d.next.class = Class::Malformed;
            if self.segment.val().well_formed {
                self.described.d.next.class = self.traits.val().class;
                self.fields.next.has_bth = true;
                self.fields.next.opcode = self.bth.val().opcode;
                self.fields.next.pkey = self.bth.val().pkey;
                self.fields.next.dest_qp = self.bth.val().dest_qp;
            }
            // The BTH's fields stay for the unwrapper, as no rule sees them.
            if self.is_to_card.val() {
                self.described.d.next.class = Class::CardToCard;
                self.fields.next.has_bth = false;
            }
        } else if self.network.val().has_ip {
            self.described.d.next.class = Class::Ip;
        } else if self.network.val().ether_type == self.roce_v1.val() {
            self.described.d.next.class = Class::RoceV1;
        } else if self.network.val().ether_type == self.mac_control.val() {
            self.described.d.next.class = Class::Pause;
        } else if self.network.val().ether_type == self.lldp.val()
            || self.network.val().ether_type == self.slow_protocols.val()
            || self.network.val().ether_type == self.eapol.val()
        {
            self.described.d.next.class = Class::LinkControl;
        }

        self.checksums.next.icrc = 0.into();
        self.checksums.next.ip = self.ip_checksum.val();
        self.checksums.next.udp = self.udp.val().checksum;
        self.checksums.next.udp_length = bit_cast::<14, 16>(self.udp.val().length);
        self.described.d.next.valid = self.arrival.val().valid && !self.arrival.val().overrun;
        self.described.d.next.fields = self.fields.val();
        self.described.d.next.sample = self.segment.val().sample;
        self.described.d.next.connect = self.segment.val().connect;
        self.described.d.next.checksums = self.checksums.val();
        self.descriptor.next = self.described.q.val();
        self.inner.next = self.inside_card.q.val();
    }
}
