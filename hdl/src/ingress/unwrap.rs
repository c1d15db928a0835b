//! What a card-to-card frame says, and the descriptor of the frame that it wraps.

use heddle_abi::headers::{self, CONGESTION_EXPERIENCED, MIN_FRAME, ROCE_PORT};
use heddle_abi::{icrc, spray};
use rust_hdl::prelude::*;

use super::tail::Tail;
use super::transport::SEGMENT;
use crate::abi::{Class, Fields, Kind, Sample, Trailer, Udp};
use crate::bundle::bundle;
use crate::frame::{Arrival, Beat, Checksums, Descriptor, Seal, Shape, TICKET, Told, Traits};
use crate::parts::{Const, Delay, View};
use crate::patch::IcrcPatch;
use crate::rewrap::{Outer, Rewrapper, TRAILER};

const LEAST_LENGTH: u64 =
    (headers::Udp::BYTES + headers::Bth::BYTES + icrc::BYTES) as u64 + TRAILER;
const FEEDBACK_LENGTH: u64 = (headers::Udp::BYTES + spray::FEEDBACK_BYTES) as u64;
/// Takes the end of a frame's last beat to the UDP length of a packet whose ICRC begins there.
const TO_IPV4_LENGTH: u64 = (headers::Ethernet::BYTES + headers::Ipv4::BYTES - icrc::BYTES) as u64;
const TO_IPV6_LENGTH: u64 = (headers::Ethernet::BYTES + headers::Ipv6::BYTES - icrc::BYTES) as u64;

bundle! {
    /// Feedback, which waits at its ticket for its turn.
    struct NewFeedback {
        told: Told,
        valid: bool,
        ticket: Bits<TICKET>,
    }
}

bundle! {
    /// What the parsers find of a frame to a card, beside its descriptor.
    struct Inner {
        /// That of the frame inside.
        class: Class,
        /// It has at most one tag, and its lengths agree with each other and with the frame's.
        is_whole: bool,
    }
}

/// Takes a frame a clock. Clocks count from the frame's last beat.
#[derive(LogicBlock, Default)]
pub struct Unwrapper {
    pub clock: Signal<In, Clock>,
    /// Clock 1.
    pub beat: Signal<In, Beat>,
    /// Clock 3.
    pub shape: Signal<In, Shape>,
    /// Clock 4, as are the next two.
    pub arrival: Signal<In, Arrival>,
    pub datagram: Signal<In, Bits<SEGMENT>>,
    pub feedback: Signal<Out, NewFeedback>,
    /// Clock 8, as are the next three.
    pub descriptor: Signal<In, Descriptor>,
    pub inner: Signal<In, Inner>,
    /// What the ICRC check leaves, with all restored but the source port.
    pub remainder: Signal<In, Bits<32>>,
    pub seal: Signal<Out, Seal>,
    /// Clock 10. It is valid for data that has its cells.
    pub unwrapped: Signal<Out, Descriptor>,
    version: Const<2, { spray::VERSION as u64 }>,
    least_length: Const<16, LEAST_LENGTH>,
    feedback_length: Const<16, FEEDBACK_LENGTH>,
    to_ipv4_length: Const<14, TO_IPV4_LENGTH>,
    to_ipv6_length: Const<14, TO_IPV6_LENGTH>,
    trailer_bytes: Const<14, TRAILER>,
    shortest: Const<14, { MIN_FRAME as u64 }>,
    roce_port: Const<16, { ROCE_PORT as u64 }>,
    congested: Const<2, { CONGESTION_EXPERIENCED as u64 }>,
    tail: Tail,
    trailer: DFF<Trailer>,
    is_trailed: DFF<Bit>,
    to_length: DFF<Bits<14>>,
    udp: View<Udp, SEGMENT, 0>,
    body: View<Bits<{ Told::BITS - 16 }>, SEGMENT, { headers::Udp::BYTES }>,
    ticket: DFF<Bits<TICKET>>,
    rounded: Signal<Local, Bits<14>>,
    port_change: Delay<Bits<16>, 2>,
    port_flips: IcrcPatch,
    sealed: Delay<Seal, 4>,
    late_trailer: Delay<Trailer, 4>,
    fields: Signal<Local, Fields>,
    sample: Signal<Local, Sample>,
    checksums: Signal<Local, Checksums>,
    traits: Signal<Local, Traits>,

    packet: Signal<Local, Shape>,
    outer: Signal<Local, Outer>,

    rewrapper: Rewrapper,
    restored: Delay<Descriptor, 2>,
}

impl Unwrapper {
    pub fn new() -> Self {
        Self { rewrapper: Rewrapper::unwrapping(), ..Default::default() }
    }
}

impl Logic for Unwrapper {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, tail, trailer, is_trailed, to_length, port_flips, sealed);
        clock!(self, clock, late_trailer, rewrapper, restored, port_change);
        dff_setup!(self, clock, ticket);
        self.tail.beat.next = self.beat.val();
        self.trailer.d.next = self.tail.trailer.val();
        self.is_trailed.d.next = self.shape.val().is_trailed;
        self.to_length.d.next =
            self.to_ipv4_length.val() + (bit_cast::<14, 2>(self.shape.val().tags) << 2);
        if self.shape.val().ipv6 {
            self.to_length.d.next =
                self.to_ipv6_length.val() + (bit_cast::<14, 2>(self.shape.val().tags) << 2);
        }

        self.udp.of.next = self.datagram.val();
        self.body.of.next = self.datagram.val();
        self.feedback.next.told =
            ((bit_cast::<{ Told::BITS }, { Told::BITS - 16 }>(self.body.is.val()) << 16)
                | bit_cast::<{ Told::BITS }, 16>(self.trailer.q.val().epoch))
            .into();
        self.feedback.next.ticket = self.ticket.q.val();
        self.feedback.next.valid = self.arrival.val().valid
            && self.is_trailed.q.val()
            && self.trailer.q.val().kind == Kind::Feedback;
        if self.feedback.val().valid {
            self.ticket.d.next = self.ticket.q.val() + 1;
        }
        self.rounded.next = self.arrival.val().length + 63;
        self.port_change.d.next = self.udp.is.val().src_port ^ self.trailer.q.val().src_port;
        self.port_flips.port_flips.next = self.port_change.q.val();
        self.port_flips.udp_length.next = ((self.rounded.val() >> 6) << 6) - self.to_length.q.val();
        self.port_flips.alignment.next = 0.into();
        self.late_trailer.d.next = self.trailer.q.val();
        self.sealed.d.next.epoch = self.trailer.q.val().epoch;
        self.sealed.d.next.sequence = self.trailer.q.val().sequence;
        self.sealed.d.next.sent = self.trailer.q.val().sent;
        self.sealed.d.next.time = self.trailer.q.val().time;
        self.sealed.d.next.path = self.trailer.q.val().path;
        self.sealed.d.next.urgent = self.trailer.q.val().urgent;
        self.sealed.d.next.ticket = self.ticket.q.val();
        self.sealed.d.next.kind = Kind::Unknown;
        if self.trailer.q.val().version == self.version.val()
            && self.udp.is.val().length >= self.least_length.val()
            && (self.trailer.q.val().kind == Kind::Data
                || self.trailer.q.val().kind == Kind::Probe
                || self.trailer.q.val().kind == Kind::Leave
                || self.trailer.q.val().kind == Kind::Left
                || (self.trailer.q.val().kind == Kind::Feedback
                    && self.udp.is.val().length >= self.feedback_length.val()))
        {
            self.sealed.d.next.kind = self.trailer.q.val().kind;
        }

        self.packet.next = self.descriptor.val().shape;

        self.seal.next = self.sealed.q.val();
        if !self.inner.val().is_whole {
            self.seal.next.kind = Kind::Unknown;
        }

        self.fields.next = self.descriptor.val().fields;
        self.checksums.next = self.descriptor.val().checksums;
        self.traits.next = self.descriptor.val().traits;
        self.rewrapper.shape.next = self.packet.val();
        self.rewrapper.ip_checksum.next = self.checksums.val().ip;
        self.outer.next.src_port = self.fields.val().src_port;
        self.outer.next.udp_checksum = self.checksums.val().udp;
        self.outer.next.ecn = self.traits.val().ecn;
        self.outer.next.flow_label = self.traits.val().flow_label;
        self.rewrapper.old.next = self.outer.val();
        self.outer.next.src_port = self.late_trailer.q.val().src_port;
        self.outer.next.udp_checksum = self.late_trailer.q.val().udp_checksum;
        self.outer.next.ecn = self.late_trailer.q.val().ecn;
        self.outer.next.flow_label = self.late_trailer.q.val().flow_label;
        self.rewrapper.wanted.next = self.outer.val();

        self.fields.next.src_port = self.outer.val().src_port;
        self.fields.next.dst_port = self.roce_port.val();
        self.fields.next.has_bth = self.inner.val().class != Class::Malformed;
        self.checksums.next.udp = self.outer.val().udp_checksum;
        self.checksums.next.udp_length = self.checksums.val().udp_length - self.trailer_bytes.val();
        self.traits.next.ecn = self.outer.val().ecn;
        self.sample.next = self.descriptor.val().sample;
        self.sample.next.marked = self.outer.val().ecn == self.congested.val();
        self.sample.next.icrc_error =
            self.fields.val().has_bth && self.remainder.val() != self.port_flips.flips.val();
        self.sample.next.length = self.packet.val().end;
        if self.packet.val().end < self.shortest.val() {
            self.sample.next.length = self.shortest.val();
        }
        self.restored.d.next = self.descriptor.val();
        self.restored.d.next.class = self.inner.val().class;
        self.restored.d.next.fields = self.fields.val();
        self.restored.d.next.checksums = self.checksums.val();
        self.restored.d.next.traits = self.traits.val();
        self.restored.d.next.sample = self.sample.val();
        self.restored.d.next.valid = self.descriptor.val().valid
            && !self.descriptor.val().overflowed
            && self.descriptor.val().class == Class::CardToCard
            && self.sealed.q.val().kind == Kind::Data;

        self.fields.next = self.restored.q.val().fields;
        self.sample.next = self.restored.q.val().sample;
        self.checksums.next = self.restored.q.val().checksums;
        self.checksums.next.ip = self.checksums.val().ip ^ self.rewrapper.flips.val().ip_checksum;
        self.unwrapped.next = self.restored.q.val();
        self.unwrapped.next.checksums = self.checksums.val();
        self.unwrapped.next.restore = self.rewrapper.flips.val();
        if self.sample.val().icrc_error || !self.fields.val().has_bth {
            self.unwrapped.next.connect = 0.into();
        }
    }
}
