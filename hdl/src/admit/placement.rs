use heddle_abi::headers::CONGESTION_EXPERIENCED;
use heddle_abi::settings::PRIORITIES;
use rust_hdl::prelude::*;

use super::marker::Marker;
use crate::abi::{Action, CardSettings, Class, Fields, Marking, Sample, Trust};
use crate::bundle::bundle;
use crate::egress::{DEPTH, QUEUE, QueueQuestion, QueueView};
use crate::frame::{Chain, Descriptor, LinkHeader, Node, Rewrap, Shape, Traits, Verdict};
use crate::parts::{Const, Delay};
use crate::priority::{PRIORITY, PriorityMap};

bundle! {
    /// Where a frame goes.
    struct Placement {
        node: Node,
        /// How many cells it has, which its length does not tell if it was cut short.
        chain: Chain,
        valid: bool,
        leaves: bool,
        egress: Bits<1>,
        queue: Bits<QUEUE>,
        /// The card sets its CE mark.
        marked: bool,
        /// It leaves with a CE mark, whoever set it.
        congested: bool,
        /// It does not leave now, because its copies have.
        was_sent: bool,
    }
}

bundle! {
    /// A frame whose marking is being decided.
    struct Pending {
        placement: Placement,
        markable: bool,
        in_excess: bool,
    }
}

/// Finds the queue of a frame a clock, and whether to mark it, in five clocks.
#[derive(LogicBlock, Default)]
pub struct Placer {
    pub clock: Signal<In, Clock>,
    pub settings: Signal<In, CardSettings>,
    pub question: Signal<Out, QueueQuestion>,
    /// Each port's answer, in the same clock.
    pub views: [Signal<In, QueueView>; 2],
    pub descriptor: Signal<In, Descriptor>,
    pub verdict: Signal<In, Verdict>,
    pub in_excess: Signal<In, Bit>,
    pub placement: Signal<Out, Placement>,
    congested: Const<2, { CONGESTION_EXPERIENCED as u64 }>,
    express: Const<QUEUE, { PRIORITIES as u64 }>,
    fields: Signal<Local, Fields>,
    link: Signal<Local, LinkHeader>,
    traits: Signal<Local, Traits>,
    sample: Signal<Local, Sample>,
    chain: Signal<Local, Chain>,
    shape: Signal<Local, Shape>,
    restore: Signal<Local, Rewrap>,
    action: Signal<Local, Action>,
    node: Signal<Local, Node>,
    placed: Signal<Local, Placement>,
    priority_map: PriorityMap,
    arrived: DFF<Pending>,
    is_control: DFF<Bit>,
    is_cnp: DFF<Bit>,
    late_priority: Delay<Bits<PRIORITY>, 2>,
    late_egress: Delay<Bits<1>, 2>,
    view: Signal<Local, QueueView>,
    marking: DFF<Marking>,
    depth: DFF<Bits<DEPTH>>,
    marker: Marker,
    queued: Delay<Pending, 4>,
}

impl Logic for Placer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(
            self,
            clock,
            priority_map,
            arrived,
            is_control,
            is_cnp,
            late_priority,
            late_egress,
            marking,
            depth
        );
        clock!(self, clock, marker, queued);
        self.fields.next = self.descriptor.val().fields;
        self.link.next = self.descriptor.val().link;
        self.traits.next = self.descriptor.val().traits;
        self.sample.next = self.descriptor.val().sample;
        self.chain.next = self.descriptor.val().chain;
        self.action.next = self.verdict.val().action;
        self.priority_map.settings.next = self.settings.val();
        self.priority_map.has_ip.next = self.fields.val().has_ip;
        self.priority_map.pcp.next = self.link.val().pcp;
        self.priority_map.dscp.next = self.fields.val().dscp;
        if self.action.val().set_dscp {
            self.priority_map.dscp.next = self.action.val().dscp;
        }
        self.node.next.head = self.chain.val().head;
        self.node.next.source = self.fields.val().port;
        self.node.next.last_byte = self.sample.val().length - 1;
        self.node.next.priority = self.verdict.val().priority;
        self.node.next.mirror = self.verdict.val().mirror;
        self.shape.next = self.descriptor.val().shape;
        self.restore.next = self.descriptor.val().restore;
        self.node.next.is_copy = false;
        self.node.next.is_trimmed = self.restore.val().applies;
        if self.restore.val().applies {
            self.node.next.last_byte = self.shape.val().end - 1;
        }
        self.placed.next = 0.into();
        self.placed.next.node = self.node.val();
        self.placed.next.chain = self.chain.val();
        self.placed.next.valid = self.descriptor.val().valid;
        self.placed.next.leaves = self.descriptor.val().valid && self.verdict.val().leaves;
        self.placed.next.egress = self.verdict.val().egress;
        self.placed.next.congested =
            self.placed.val().leaves && self.traits.val().ecn == self.congested.val();
        self.arrived.d.next.placement = self.placed.val();
        // The pairs deal with the congestion of what they carry.
        self.arrived.d.next.markable = self.placed.val().leaves
            && self.traits.val().ecn.xor()
            && self.descriptor.val().class != Class::CardToCard
            && (self.in_excess.val() || !self.restore.val().applies);
        self.arrived.d.next.in_excess = self.in_excess.val();
        self.is_control.d.next = self.descriptor.val().class == Class::LinkControl
            || self.descriptor.val().class == Class::Pause;
        self.is_cnp.d.next = self.descriptor.val().class == Class::Cnp;

        self.placed.next = self.arrived.q.val().placement;
        self.late_priority.d.next = self.priority_map.mapped.val();
        self.late_egress.d.next = self.placed.val().egress;
        self.question.next.for_settings = self.priority_map.mapped.val();
        self.question.next.for_depth = self.late_priority.q.val();
        self.view.next = self.views[0].val();
        if self.placed.val().egress == 1 {
            self.view.next = self.views[1].val();
        }
        self.marking.d.next = self.view.val().marking;
        self.depth.d.next = self.views[0].val().depth;
        if self.late_egress.q.val() == 1 {
            self.depth.d.next = self.views[1].val().depth;
        }
        self.marker.valid.next = self.placed.val().valid;
        self.marker.marking.next = self.marking.q.val();
        self.marker.depth.next = self.depth.q.val();
        self.queued.d.next = self.arrived.q.val();
        self.placed.next.queue = bit_cast::<QUEUE, PRIORITY>(self.priority_map.mapped.val());
        if (self.settings.val().trust == Trust::Pcp || self.settings.val().trust == Trust::Dscp)
            && (self.is_control.q.val() || (self.is_cnp.q.val() && !self.view.val().lossless))
        {
            self.placed.next.queue = self.express.val();
            self.queued.d.next.markable = false;
        }
        self.queued.d.next.placement = self.placed.val();

        self.placement.next = self.queued.q.val().placement;
        if self.queued.q.val().markable
            && (self.marker.marks.val() || self.queued.q.val().in_excess)
        {
            self.placement.next.marked = true;
            self.placement.next.congested = true;
        }
    }
}
