//! The stages that both ports' descriptors share.

use heddle_abi::Sizes;
use heddle_abi::settings::CARD_ENTRY;
use rust_hdl::prelude::*;

use crate::abi::{CardSettings, Fields, PortSettings};
use crate::admit::{Admission, Crowding, Intake, Placement, Placer};
use crate::buffer::NewNote;
use crate::classify::{Arbiter, Classifier, TapOrder};
use crate::egress::{QueueQuestion, QueueView};
use crate::frame::{Descriptor, Verdict};
use crate::host::{TableReply, TableRequest};
use crate::patch::{Edited, Patcher};
use crate::policy::{ENTRY, PolicyStore, Setting, SettingBus};
use crate::state::FlowState;
use crate::time::Time;

/// Takes a descriptor a clock from the two ports, and never stalls. The final verdict comes 12 clocks
/// after it is accepted, the placement after 17, any CNP's cause after 19, and the note after 23.
#[derive(LogicBlock, Default)]
pub struct Pipeline {
    pub clock: Signal<In, Clock>,
    pub current: Signal<In, Time>,
    pub link_up: Signal<In, Bits<2>>,
    pub offered: [Signal<In, Bit>; 2],
    pub offers: [Signal<In, Descriptor>; 2],
    pub accept: [Signal<Out, Bit>; 2],
    pub port_settings: [Signal<In, PortSettings>; 2],
    pub crowding: [Signal<In, Crowding>; 2],
    pub descriptor: Signal<Out, Descriptor>,
    pub verdict: Signal<Out, Verdict>,
    pub intake: Signal<Out, Intake>,
    pub question: Signal<Out, QueueQuestion>,
    pub views: [Signal<In, QueueView>; 2],
    pub placement: Signal<Out, Placement>,
    pub notifies: Signal<Out, Bit>,
    pub notes: [Signal<Out, NewNote>; 2],
    pub edited: Signal<Out, Edited>,
    pub request: Signal<In, TableRequest>,
    pub record_granted: Signal<Out, Bit>,
    pub reply: Signal<Out, TableReply>,
    pub tap_order: Signal<In, TapOrder>,
    pub asked_rule: Signal<In, Bits<ENTRY>>,
    pub rule_hits: Signal<Out, Bits<64>>,
    pub bus: Signal<Out, SettingBus>,
    pub card_settings: Signal<Out, CardSettings>,
    policy: PolicyStore,
    card: Setting<CardSettings>,
    arbiter: Arbiter,
    classifier: Classifier,
    admission: Admission,
    placer: Placer,
    fields: Signal<Local, Fields>,
    flows: FlowState,
    patcher: Patcher,
}

impl Pipeline {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            card: Setting::new(CARD_ENTRY),
            classifier: Classifier::new(sizes),
            flows: FlowState::new(sizes),
            patcher: Patcher::new(),
            ..Default::default()
        }
    }
}

impl Logic for Pipeline {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, policy, card, arbiter, classifier, admission, placer, flows, patcher);
        self.policy.request.next = self.request.val().policy;
        self.reply.next.policy = self.policy.reply.val();
        self.bus.next = self.policy.to_settings.val();
        self.card.bus.next = self.policy.to_settings.val();
        self.card_settings.next = self.card.is.val();
        for port in 0..2 {
            self.arbiter.offered[port].next = self.offered[port].val();
            self.arbiter.offers[port].next = self.offers[port].val();
            self.accept[port].next = self.arbiter.accept[port].val();
            self.classifier.port_settings[port].next = self.port_settings[port].val();
            self.admission.crowding[port].next = self.crowding[port].val();
            self.placer.views[port].next = self.views[port].val();
            self.notes[port].next = self.patcher.notes[port].val();
        }

        self.classifier.descriptor.next = self.arbiter.descriptor.val();
        self.classifier.link_up.next = self.link_up.val();
        self.classifier.policy.next = self.policy.to_matchers.val();
        self.classifier.committed.next = self.policy.reply.val().committed;
        self.classifier.card_settings.next = self.card.is.val();
        self.classifier.slot_access.next = self.request.val().slot_access;
        self.classifier.slot_written.next = self.request.val().slot;
        self.reply.next.slot = self.classifier.slot_read.val();
        self.classifier.tap_order.next = self.tap_order.val();
        self.classifier.asked_rule.next = self.asked_rule.val();
        self.rule_hits.next = self.classifier.rule_hits.val();

        self.admission.now.next = self.current.val().now;
        self.admission.settings.next = self.policy.to_settings.val();
        self.admission.bill.next = self.classifier.bill.val();
        self.admission.descriptor.next = self.classifier.judged.val();
        self.admission.verdict.next = self.classifier.verdict.val();
        self.descriptor.next = self.admission.admitted.val();
        self.verdict.next = self.admission.final_verdict.val();
        self.intake.next = self.admission.intake.val();

        self.placer.settings.next = self.card.is.val();
        self.placer.descriptor.next = self.admission.admitted.val();
        self.placer.verdict.next = self.admission.final_verdict.val();
        self.placer.in_excess.next = self.admission.in_excess.val();
        self.question.next = self.placer.question.val();
        self.placement.next = self.placer.placement.val();

        self.flows.valid.next =
            self.classifier.judged.val().valid && self.classifier.verdict.val().hit;
        self.flows.flow.next = self.classifier.verdict.val().flow;
        self.flows.sample.next = self.classifier.judged.val().sample;
        self.fields.next = self.classifier.judged.val().fields;
        self.flows.inbound.next = self.fields.val().port == 1;
        self.flows.wanted_route.next = self.classifier.verdict.val().route;
        self.flows.reroute_gap.next = self.card.is.val().reroute_gap;
        self.flows.paired.next = self.classifier.verdict.val().src_qp.any();
        self.flows.congested.next = self.placer.placement.val().congested;
        self.flows.cnp_ticks.next = self.card.is.val().cnp_ticks;
        self.flows.ticks.next = self.current.val().ticks;
        self.flows.epoch.next = self.request.val().epoch;
        self.flows.access.next = self.request.val().record_access;
        self.flows.written.next = self.request.val().record;
        self.record_granted.next = self.flows.granted.val();
        self.reply.next.record = self.flows.read.val();
        self.notifies.next = self.flows.notifies.val();

        self.edited.next = self.patcher.edited.val();
        self.patcher.descriptor.next = self.classifier.judged.val();
        self.patcher.verdict.next = self.classifier.verdict.val();
        self.patcher.marked.next = self.placer.placement.val().marked;
        self.patcher.route.next = self.flows.route.val();
        self.patcher.port_macs[0].next = self.port_settings[0].val().mac;
        self.patcher.port_macs[1].next = self.port_settings[1].val().mac;
    }
}
