//! From a port's beats to one descriptor a frame.

mod connect;
mod describe;
mod framer;
mod icrc;
mod link;
mod network;
mod pause;
mod solicitation;
mod tail;
mod transport;
mod unwrap;

use rust_hdl::prelude::*;

use crate::abi::{Class, Fields, Sample};
use crate::buffer::Stored;
use crate::frame::{
    Arrival, Beat, Checksums, Descriptor, LinkHeader, PauseHeard, Shape, Solicitation, Traits,
};
use crate::parts::{Delay, ShortFifo};
use crate::pins::Receive;
pub use unwrap::NewFeedback;

/// Parses a beat a clock. A descriptor is at the `head` nine clocks after its frame's last beat.
///
/// The classifier takes frames faster than two wires bring them. If they come faster still, the
/// queue grows and the framer leaves out whole frames.
#[derive(LogicBlock, Default)]
pub struct Ingress {
    pub clock: Signal<In, Clock>,
    pub rx: Receive,
    /// To the relay buffer, which says one clock after the last where it `stored` them.
    pub beat: Signal<Out, Beat>,
    pub stored: Signal<In, Stored>,
    pub arrival: Signal<Out, Arrival>,
    /// Eight clocks after the last beat of a good PFC frame.
    pub heard: Signal<Out, PauseHeard>,
    pub valid: Signal<Out, Bit>,
    /// Without its port.
    pub head: Signal<Out, Descriptor>,
    pub pop: Signal<In, Bit>,
    /// Spraying is enabled.
    pub sprays: Signal<In, Bit>,
    pub feedback: Signal<Out, NewFeedback>,
    /// What a card-to-card frame wraps, a clock after its own descriptor could be at the `head`.
    pub unwrapped: Signal<Out, Descriptor>,
    framer: framer::Framer,
    ethernet: link::LinkParser,
    network: network::NetworkParser,
    transport: transport::TransportParser,
    pause: pause::PauseParser,
    solicitor: solicitation::SolicitationParser,
    describer: describe::Describer,
    icrc: icrc::IcrcCheck,
    /// Only the fabric port has one.
    unwrappers: Vec<unwrap::Unwrapper>,
    beat_for_icrc: Delay<Beat, 2>,
    arrival_for_transport: Delay<Arrival, 2>,
    late_arrival: Delay<Arrival, 3>,
    late_fields: Delay<Fields, 3>,
    late_ip_checksum: Delay<Bits<16>, 3>,
    late_shape: Delay<Shape, 5>,
    late_header: Delay<LinkHeader, 5>,
    late_traits: Delay<Traits, 4>,
    late_pause: Delay<PauseHeard, 4>,
    late_solicitation: Delay<Solicitation, 4>,
    late_stored: Delay<Stored, 6>,
    fields: Signal<Local, Fields>,
    sample: Signal<Local, Sample>,
    checksums: Signal<Local, Checksums>,
    whole: Signal<Local, Descriptor>,
    waiting: ShortFifo<Descriptor, 5>,
}

impl Ingress {
    pub fn new(port: usize) -> Self {
        let unwrappers = (0..port).map(|_| unwrap::Unwrapper::new()).collect();
        Self { unwrappers, ..Default::default() }
    }
}

impl Logic for Ingress {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, framer, ethernet, network, transport, describer, icrc, waiting);
        clock!(self, clock, beat_for_icrc, arrival_for_transport, late_arrival, late_fields);
        clock!(self, clock, late_ip_checksum, late_shape, late_stored, late_header, late_traits);
        clock!(self, clock, pause, solicitor, late_pause, late_solicitation);
        Receive::link(&mut self.rx, &mut self.framer.rx);
        // The other half of the queue is room for the frames that are already in the parsers.
        self.framer.crowded.next = self.waiting.level.val().get_bit(4);
        self.beat.next = self.framer.beat.val();
        self.arrival.next = self.framer.arrival.val();
        self.late_stored.d.next = self.stored.val();

        self.ethernet.beat.next = self.framer.beat.val();
        self.network.link.next = self.ethernet.link.val();
        self.network.packet.next = self.ethernet.packet.val();
        self.late_shape.d.next = self.network.shape.val();

        self.late_header.d.next = self.ethernet.header.val();
        self.late_traits.d.next = self.network.traits.val();
        self.pause.link.next = self.ethernet.link.val();
        self.pause.header.next = self.ethernet.header.val();
        self.pause.packet.next = self.ethernet.packet.val();
        self.late_pause.d.next = self.pause.heard.val();
        self.solicitor.link.next = self.ethernet.link.val();
        self.solicitor.packet.next = self.ethernet.packet.val();
        self.late_solicitation.d.next = self.solicitor.solicitation.val();

        self.beat_for_icrc.d.next = self.framer.beat.val();
        self.icrc.beat.next = self.beat_for_icrc.q.val();
        self.icrc.shape.next = self.network.shape.val();

        self.arrival_for_transport.d.next = self.framer.arrival.val();
        self.transport.datagram.next = self.network.segment.val();
        self.transport.facts.next = self.network.facts.val();
        self.transport.frame_length.next = self.arrival_for_transport.q.val().length;

        self.late_arrival.d.next = self.arrival_for_transport.q.val();
        self.late_fields.d.next = self.network.fields.val();
        self.late_ip_checksum.d.next = self.network.facts.val().checksum;
        self.describer.sprays.next = self.sprays.val();
        self.describer.arrival.next = self.late_arrival.q.val();
        self.describer.network.next = self.late_fields.q.val();
        self.describer.ip_checksum.next = self.late_ip_checksum.q.val();
        self.describer.segment.next = self.transport.segment.val();

        self.fields.next = self.describer.descriptor.val().fields;
        self.sample.next = self.describer.descriptor.val().sample;
        self.sample.next.icrc_error = self.fields.val().has_bth && self.icrc.remainder.val().any();
        self.checksums.next = self.describer.descriptor.val().checksums;
        self.checksums.next.icrc = self.icrc.carried.val();
        self.whole.next = self.describer.descriptor.val();
        self.whole.next.sample = self.sample.val();
        self.whole.next.checksums = self.checksums.val();
        self.whole.next.shape = self.late_shape.q.val();
        self.whole.next.link = self.late_header.q.val();
        self.whole.next.traits = self.late_traits.q.val();
        self.whole.next.solicitation = self.late_solicitation.q.val();
        self.whole.next.chain = self.late_stored.q.val().chain;
        self.whole.next.overflowed = self.late_stored.q.val().overflowed;
        self.waiting.item.next = self.whole.val();
        self.feedback.next = 0.into();
        self.unwrapped.next = 0.into();
        for i in 0..self.unwrappers.len() {
            self.unwrappers[i].clock.next = self.clock.val();
            self.unwrappers[i].beat.next = self.framer.beat.val();
            self.unwrappers[i].shape.next = self.network.shape.val();
            self.unwrappers[i].arrival.next = self.arrival_for_transport.q.val();
            self.unwrappers[i].datagram.next = self.network.segment.val();
            self.unwrappers[i].descriptor.next = self.whole.val();
            self.unwrappers[i].inner.next = self.describer.inner.val();
            self.unwrappers[i].remainder.next = self.icrc.remainder.val();
            self.waiting.item.next.seal = self.unwrappers[i].seal.val();
            self.feedback.next = self.unwrappers[i].feedback.val();
            self.unwrapped.next = self.unwrappers[i].unwrapped.val();
        }
        if self.icrc.remainder.val().any() || !self.fields.val().has_bth {
            self.waiting.item.next.connect = 0.into();
        }
        self.waiting.clear.next = false;
        self.waiting.push.next = self.describer.descriptor.val().valid;
        self.waiting.pop.next = self.pop.val();
        self.valid.next = self.waiting.valid.val();
        self.head.next = self.waiting.head.val();

        self.heard.next = self.late_pause.q.val();
        if !self.describer.descriptor.val().valid
            || self.describer.descriptor.val().class != Class::Pause
        {
            self.heard.next.priorities = 0.into();
        }
    }
}
