use heddle_abi::headers::FCS_BYTES;
use rust_hdl::prelude::*;

use crate::abi::{Class, Fate, Fields, Sample};
use crate::admit::{Intake, Placement};
use crate::bundle::bundle;
use crate::egress::Dequeued;
use crate::frame::{Arrival, Descriptor, Node, Rewrap, Verdict};
use crate::host::{HostFrameEvents, Loss};
use crate::parts::{Const, Parameter};
use crate::priority::PRIORITY;
use crate::reply::ReplyEvents;
use crate::spray::SprayEvents;

bundle! {
    /// What a port's own blocks did in one clock.
    struct Traffic {
        arrival: Arrival,
        dequeued: Dequeued,
        /// Without FCS.
        sent_bytes: Bits<7>,
        sent: bool,
        pause_sent: bool,
        storms: Bits<4>,
        spray: SprayEvents,
    }
}

bundle! {
    /// What the blocks that the ports share did in one clock.
    struct SharedEvents {
        descriptor: Descriptor,
        verdict: Verdict,
        intake: Intake,
        placement: Placement,
        loss: Loss,
    }
}

bundle! {
    /// All that a port counts in one clock, but its pauses. Bytes include the FCS.
    struct PortEvents {
        received: bool,
        received_bytes: Bits<15>,
        overrun: bool,
        /// A frame had its verdict. The fields from here to `miss` tell of it.
        judged: bool,
        /// And it has not been counted as a card-to-card frame.
        undamaged: bool,
        judged_bytes: Bits<15>,
        class: Class,
        fate: Fate,
        priority: Bits<PRIORITY>,
        discarded: bool,
        icrc_error: bool,
        hit: bool,
        miss: bool,
        marked: bool,
        marked_priority: Bits<PRIORITY>,
        dequeued: bool,
        dequeued_priority: Bits<PRIORITY>,
        dequeued_bytes: Bits<15>,
        sent: bool,
        sent_bytes: Bits<7>,
        pause_sent: bool,
        storms: Bits<4>,
        lost_report: bool,
        lost_connect: bool,
        cnp_sent: bool,
        answer_sent: bool,
        lost_reply: bool,
        mirrored: bool,
        mirrors_lost: Bits<2>,
        injected: bool,
        spray: SprayEvents,
    }
}

/// Picks out what concerns one port, in one clock.
#[derive(LogicBlock, Default)]
pub struct Observer {
    pub clock: Signal<In, Clock>,
    pub traffic: Signal<In, Traffic>,
    pub shared: Signal<In, SharedEvents>,
    pub replies: Signal<In, ReplyEvents>,
    pub host_frames: Signal<In, HostFrameEvents>,
    pub events: Signal<Out, PortEvents>,
    port: Parameter<1>,
    fcs: Const<15, { FCS_BYTES as u64 }>,
    arrival: Signal<Local, Arrival>,
    dequeued: Signal<Local, Dequeued>,
    descriptor: Signal<Local, Descriptor>,
    fields: Signal<Local, Fields>,
    sample: Signal<Local, Sample>,
    restore: Signal<Local, Rewrap>,
    verdict: Signal<Local, Verdict>,
    intake: Signal<Local, Intake>,
    placement: Signal<Local, Placement>,
    node: Signal<Local, Node>,
    loss: Signal<Local, Loss>,
    judged: Signal<Local, Bit>,
    trusted: Signal<Local, Bit>,
    seen: DFF<PortEvents>,
}

impl Observer {
    pub fn new(port: usize) -> Self {
        Self { port: Parameter::new(port), ..Default::default() }
    }
}

impl Logic for Observer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, seen);
        self.arrival.next = self.traffic.val().arrival;
        self.seen.d.next.received = self.arrival.val().valid;
        self.seen.d.next.received_bytes =
            bit_cast::<15, 14>(self.arrival.val().length) + self.fcs.val();
        self.seen.d.next.overrun = self.arrival.val().valid && self.arrival.val().overrun;

        self.descriptor.next = self.shared.val().descriptor;
        self.fields.next = self.descriptor.val().fields;
        self.sample.next = self.descriptor.val().sample;
        self.verdict.next = self.shared.val().verdict;
        self.judged.next = self.descriptor.val().valid && self.fields.val().port == self.port.val();
        self.trusted.next =
            self.judged.val() && self.fields.val().has_bth && !self.sample.val().icrc_error;
        self.seen.d.next.judged = self.judged.val();
        self.restore.next = self.descriptor.val().restore;
        self.seen.d.next.undamaged = self.judged.val()
            && !self.restore.val().applies
            && self.verdict.val().fate != Fate::Damaged;
        self.seen.d.next.judged_bytes =
            bit_cast::<15, 14>(self.sample.val().length) + self.fcs.val();
        self.seen.d.next.class = self.descriptor.val().class;
        self.seen.d.next.fate = self.verdict.val().fate;
        self.seen.d.next.priority = self.verdict.val().priority;
        self.seen.d.next.discarded = self.verdict.val().fate == Fate::Discarded;
        self.seen.d.next.icrc_error = self.judged.val() && self.sample.val().icrc_error;
        self.seen.d.next.hit = self.trusted.val() && self.verdict.val().hit;
        self.seen.d.next.miss = self.trusted.val() && !self.verdict.val().hit;

        self.placement.next = self.shared.val().placement;
        self.node.next = self.placement.val().node;
        self.seen.d.next.marked =
            self.placement.val().marked && self.node.val().source == self.port.val();
        self.seen.d.next.marked_priority = self.node.val().priority;

        self.dequeued.next = self.traffic.val().dequeued;
        self.node.next = self.dequeued.val().node;
        self.seen.d.next.dequeued = self.dequeued.val().valid;
        self.seen.d.next.dequeued_priority = self.dequeued.val().priority;
        self.seen.d.next.dequeued_bytes =
            bit_cast::<15, 14>(self.node.val().last_byte) + self.fcs.val() + 1;
        self.seen.d.next.sent = self.traffic.val().sent;
        self.seen.d.next.sent_bytes = self.traffic.val().sent_bytes;
        if self.traffic.val().sent {
            self.seen.d.next.sent_bytes =
                self.traffic.val().sent_bytes + self.fcs.val().get_bits::<7>(0);
        }
        self.seen.d.next.pause_sent = self.traffic.val().pause_sent;
        self.seen.d.next.storms = self.traffic.val().storms;

        self.loss.next = self.shared.val().loss;
        self.seen.d.next.lost_report =
            self.loss.val().miss && self.loss.val().port == self.port.val();
        self.seen.d.next.lost_connect =
            self.loss.val().connect && self.loss.val().port == self.port.val();
        self.seen.d.next.cnp_sent = self.replies.val().cnp_sent;
        self.seen.d.next.answer_sent = self.replies.val().answer_sent;
        self.seen.d.next.lost_reply = self.replies.val().lost;
        self.intake.next = self.shared.val().intake;
        self.seen.d.next.mirrored = self.host_frames.val().mirrored;
        self.seen.d.next.mirrors_lost = bits::<2>(0)
            .replace_bit(0, self.host_frames.val().mirror_lost)
            + bits::<2>(0).replace_bit(
                0,
                self.intake.val().mirror_lost && self.intake.val().port == self.port.val(),
            );
        self.seen.d.next.injected = self.host_frames.val().injected;
        self.seen.d.next.spray = self.traffic.val().spray;
        self.events.next = self.seen.q.val();
    }
}
