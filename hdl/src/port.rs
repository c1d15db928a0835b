//! All that one Ethernet port has to itself, but its relay buffer.

use heddle_abi::Sizes;
use heddle_abi::settings::PRIORITIES;
use rust_hdl::prelude::*;

use crate::abi::{PortSettings, PrioritySettings};
use crate::admit::Placement;
use crate::buffer::{CellFacts, Reading, Stored};
use crate::counters::{Counters, PLACE, SharedEvents};
use crate::egress::{BothDequeued, Dequeued, Egress, QueueQuestion, QueueView, Sender};
use crate::frame::{Beat, Descriptor, Handover, Offer};
use crate::host::HostFrameEvents;
use crate::ingress::Ingress;
use crate::pfc::FlowControl;
use crate::pins::{BEAT, Receive, Transmit};
use crate::policy::SettingBus;
use crate::priority::PRIORITY;
use crate::reply::ReplyEvents;
use crate::spray::{FromPort, ToPort};
use crate::time::SPAN;

/// Receives frames and offers their descriptors to the shared classifier; queues and sends what comes
/// back; and controls the flow both ways.
#[derive(LogicBlock, Default)]
pub struct Port {
    pub clock: Signal<In, Clock>,
    pub elapsed: Signal<In, Bits<SPAN>>,
    pub bus: Signal<In, SettingBus>,
    pub settings: Signal<Out, PortSettings>,
    pub rx: Receive,
    pub beat: Signal<Out, Beat>,
    pub stored: Signal<In, Stored>,
    pub offered: Signal<Out, Bit>,
    pub offer: Signal<Out, Descriptor>,
    pub accept: Signal<In, Bit>,
    /// The priorities that have no room for another frame.
    pub full: Signal<Out, Bits<PRIORITIES>>,
    pub question: Signal<In, QueueQuestion>,
    pub view: Signal<Out, QueueView>,
    pub placement: Signal<In, Placement>,
    pub dequeued: Signal<Out, Dequeued>,
    pub both_dequeued: Signal<In, BothDequeued>,
    pub reading: Signal<Out, Reading>,
    pub granted: Signal<In, Bit>,
    pub facts: Signal<In, CellFacts>,
    pub data: Signal<In, Bits<BEAT>>,
    pub mirrored: Signal<Out, Handover>,
    pub reply: Signal<In, Offer>,
    pub reply_taken: Signal<Out, Bit>,
    pub injected: Signal<In, Offer>,
    pub injected_priority: Signal<In, Bits<PRIORITY>>,
    pub injected_taken: Signal<Out, Bit>,
    pub from_pairs: Signal<In, ToPort>,
    pub to_pairs: Signal<Out, FromPort>,
    pub tx: Transmit,
    pub shared: Signal<In, SharedEvents>,
    pub replies: Signal<In, ReplyEvents>,
    pub host_frames: Signal<In, HostFrameEvents>,
    pub counter_place: Signal<In, Bits<PLACE>>,
    pub counter_value: Signal<Out, Bits<64>>,
    pub busy: Signal<Out, Bit>,
    ingress: Ingress,
    flow_control: FlowControl,
    egress: Egress,
    sender: Sender,
    counters: Counters,
    one: Signal<Local, PrioritySettings>,
    may_inject: DFF<Bit>,
}

impl Port {
    pub fn new(sizes: Sizes, port: usize) -> Self {
        Self {
            ingress: Ingress::new(port),
            flow_control: FlowControl::new(port),
            egress: Egress::new(sizes),
            counters: Counters::new(port),
            ..Default::default()
        }
    }
}

impl Logic for Port {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, ingress, flow_control, egress, sender, counters, may_inject);
        Receive::link(&mut self.rx, &mut self.ingress.rx);
        self.beat.next = self.ingress.beat.val();
        self.ingress.stored.next = self.stored.val();
        self.offered.next = self.ingress.valid.val();
        self.offer.next = self.ingress.head.val();
        self.ingress.pop.next = self.accept.val();

        self.flow_control.elapsed.next = self.elapsed.val();
        self.flow_control.bus.next = self.bus.val();
        self.flow_control.intake.next = self.shared.val().intake;
        self.flow_control.dequeued.next = self.both_dequeued.val();
        self.flow_control.heard.next = self.ingress.heard.val();
        self.flow_control.waiting.next = self.egress.waiting.val();
        self.flow_control.taken.next = self.sender.pause_taken.val();
        self.settings.next = self.flow_control.port_settings.val();
        self.full.next = self.flow_control.full.val();

        self.ingress.sprays.next = self.from_pairs.val().enabled;
        self.flow_control.given_up.next = self.from_pairs.val().given_up;
        self.egress.wrapping.next = self.from_pairs.val().wrapping;
        self.sender.message.next = self.from_pairs.val().message;
        self.counters.traffic.next.spray = self.from_pairs.val().events;
        self.to_pairs.next.feedback = self.ingress.feedback.val();
        self.to_pairs.next.unwrapped = self.ingress.unwrapped.val();
        self.to_pairs.next.wrapped = self.egress.wrapped.val();
        self.to_pairs.next.message_taken = self.sender.message_taken.val();
        self.to_pairs.next.is_paused =
            self.flow_control.blocked.val().get_bit(self.from_pairs.val().priority.index());
        self.to_pairs.next.depth = 0.into();

        self.view.next = 0.into();
        for i in 0..PRIORITIES {
            self.one.next = self.flow_control.settings[i].val();
            self.egress.weights[i].next = self.one.val().weight;
            self.counters.pauses[i].next = self.flow_control.events[i].val();
            if self.question.val().for_settings.index() == i {
                self.view.next.marking = self.one.val().marking;
                self.view.next.lossless = self.one.val().lossless;
            }
            if self.from_pairs.val().priority.index() == i {
                self.to_pairs.next.depth = self.egress.depths[i].val();
            }
            if self.question.val().for_depth.index() == i {
                self.view.next.depth = self.egress.depths[i].val();
            }
        }
        self.egress.placement.next = self.placement.val();
        self.egress.paused.next = self.flow_control.blocked.val();
        self.dequeued.next = self.egress.dequeued.val();
        self.reading.next = self.egress.reading.val();
        self.egress.granted.next = self.granted.val();
        self.egress.facts.next = self.facts.val();
        self.egress.data.next = self.data.val();
        self.mirrored.next = self.egress.mirrored.val();

        Transmit::link(&mut self.tx, &mut self.sender.tx);
        self.may_inject.d.next =
            !self.flow_control.blocked.val().get_bit(self.injected_priority.val().index());
        self.sender.pause.next = self.flow_control.offer.val();
        self.sender.reply.next = self.reply.val();
        self.sender.injected.next = self.injected.val();
        self.sender.may_inject.next = self.may_inject.q.val();
        self.sender.queued.next = self.egress.offer.val();
        self.reply_taken.next = self.sender.reply_taken.val();
        self.injected_taken.next = self.sender.injected_taken.val();
        self.egress.taken.next = self.sender.queued_taken.val();

        self.counters.traffic.next.arrival = self.ingress.arrival.val();
        self.counters.traffic.next.dequeued = self.egress.dequeued.val();
        self.counters.traffic.next.sent_bytes = self.sender.bytes_sent.val();
        self.counters.traffic.next.sent = self.sender.frame_sent.val();
        self.counters.traffic.next.pause_sent = self.sender.pause_taken.val();
        self.counters.traffic.next.storms = self.flow_control.storms_begun.val();
        self.counters.shared.next = self.shared.val();
        self.counters.replies.next = self.replies.val();
        self.counters.host_frames.next = self.host_frames.val();
        self.counters.place.next = self.counter_place.val();
        self.counter_value.next = self.counters.value.val();
        self.busy.next =
            self.ingress.valid.val() || self.flow_control.busy.val() || self.sender.busy.val();
    }
}
