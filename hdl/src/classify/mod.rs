//! The match: rules and the flow table, shared by both ports.

mod arbiter;
mod column;
mod hash;
mod key;
mod rules;
mod table;

use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use crate::abi::{Action, Class, Fields, Slot};
use crate::access::Access;
use crate::frame::{Descriptor, Verdict};
use crate::parts::Delay;
pub use arbiter::Arbiter;
use column::Entry;
pub use key::KeyOf;
pub use rules::{RULE, RuleReply, RuleRequest, RuleSet};

/// The clocks that the [`Classifier`] takes.
pub const LATENCY: usize = table::LATENCY + 1;

/// Gives a verdict a clock, with the descriptor that it belongs to. It never stalls.
#[derive(LogicBlock, Default)]
pub struct Classifier {
    pub clock: Signal<In, Clock>,
    pub descriptor: Signal<In, Descriptor>,
    pub judged: Signal<Out, Descriptor>,
    pub verdict: Signal<Out, Verdict>,
    pub slot_access: Signal<In, Access>,
    pub slot_written: Signal<In, Slot>,
    pub slot_read: Signal<Out, Slot>,
    pub rule_request: Signal<In, RuleRequest>,
    pub rule_reply: Signal<Out, RuleReply>,
    key_of: KeyOf,
    flows: table::FlowTable,
    rules: rules::RuleMatcher,
    rule_action: Delay<Action, { table::LATENCY - rules::LATENCY }>,
    waiting: Delay<Descriptor, { table::LATENCY }>,
    fields: Signal<Local, Fields>,
    entry: Signal<Local, Entry>,
    flow_action: Signal<Local, Action>,
    action: Signal<Local, Action>,
    damaged: Signal<Local, Bit>,
    decided: DFF<Verdict>,
    passed: DFF<Descriptor>,
}

impl Classifier {
    pub fn new(sizes: Sizes) -> Self {
        Self { flows: table::FlowTable::new(sizes), ..Default::default() }
    }
}

impl Logic for Classifier {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, flows, rules, rule_action, waiting, decided, passed);
        self.rules.request.next = self.rule_request.val();
        self.rule_reply.next = self.rules.reply.val();
        self.flows.access.next = self.slot_access.val();
        self.flows.written.next = self.slot_written.val();
        self.slot_read.next = self.flows.read.val();

        self.key_of.fields.next = self.descriptor.val().fields;
        self.flows.key.next = self.key_of.key.val();
        self.rules.fields.next = self.descriptor.val().fields;
        self.rule_action.d.next = self.rules.action.val();
        self.waiting.d.next = self.descriptor.val();

        self.fields.next = self.waiting.q.val().fields;
        self.entry.next = 0.into();
        if self.fields.val().has_bth {
            self.entry.next = self.flows.entry.val();
        }
        self.damaged.next = self.waiting.q.val().class == Class::BadFcs
            || self.waiting.q.val().class == Class::Undersize
            || self.waiting.q.val().class == Class::Oversize;
        self.action.next = self.rule_action.q.val();
        if self.damaged.val()
            || self.waiting.q.val().class == Class::LinkControl
            || self.waiting.q.val().class == Class::Pause
        {
            self.action.next = 0.into();
        }
        self.flow_action.next = self.entry.val().action;
        if self.flow_action.val().drop {
            self.action.next.drop = true;
        }
        if self.flow_action.val().set_src_port {
            self.action.next.set_src_port = true;
            self.action.next.src_port = self.flow_action.val().src_port;
        }
        if self.flow_action.val().set_dscp {
            self.action.next.set_dscp = true;
            self.action.next.dscp = self.flow_action.val().dscp;
        }

        self.decided.d.next.hit = self.entry.val().hit;
        self.decided.d.next.flow = self.entry.val().flow;
        self.decided.d.next.action = self.action.val();
        self.decided.d.next.discard =
            self.waiting.q.val().overflowed && !self.damaged.val() && !self.action.val().drop;
        self.decided.d.next.drop =
            self.damaged.val() || self.action.val().drop || self.waiting.q.val().overflowed;
        self.passed.d.next = self.waiting.q.val();
        self.verdict.next = self.decided.q.val();
        self.judged.next = self.passed.q.val();
    }
}
