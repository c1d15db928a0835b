//! The match: the policy's sections and the flow table, shared by both ports.

mod arbiter;
mod column;
mod hash;
mod hits;
mod judge;
mod key;
mod rules;
mod sections;
mod table;
mod tap;

use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use crate::abi::{
    Action, CardSettings, Fate, Fields, Kind, PortSettings, ROUTE_BITS, Sample, Slot,
};
use crate::access::Access;
use crate::admit::{self, Bill};
use crate::frame::{Descriptor, LinkHeader, Seal, Verdict};
use crate::parts::Delay;
use crate::policy::{self, ENTRY, MatcherBus};
use crate::priority::PriorityMap;
pub use arbiter::Arbiter;
use column::Entry;
pub use key::KeyOf;
pub use tap::TapOrder;

/// The clocks that the [`Classifier`] takes.
pub const LATENCY: usize = table::LATENCY + 1;
/// The clocks after which the policy has had its say.
const JUDGED: usize = policy::LATENCY + 1;
const _: () = assert!(LATENCY - JUDGED == admit::NOTICE);

/// Gives a verdict a clock, with the descriptor that it belongs to. It never stalls.
#[derive(LogicBlock, Default)]
pub struct Classifier {
    pub clock: Signal<In, Clock>,
    pub descriptor: Signal<In, Descriptor>,
    /// Comes [`admit::NOTICE`] clocks before its frame's verdict.
    pub bill: Signal<Out, Bill>,
    pub judged: Signal<Out, Descriptor>,
    pub verdict: Signal<Out, Verdict>,
    pub link_up: Signal<In, Bits<2>>,
    pub policy: Signal<In, MatcherBus>,
    pub committed: Signal<In, Bit>,
    pub tap_order: Signal<In, TapOrder>,
    pub asked_rule: Signal<In, Bits<ENTRY>>,
    pub rule_hits: Signal<Out, Bits<64>>,
    pub card_settings: Signal<In, CardSettings>,
    pub port_settings: [Signal<In, PortSettings>; 2],
    pub slot_access: Signal<In, Access>,
    pub slot_written: Signal<In, Slot>,
    pub slot_read: Signal<Out, Slot>,
    key_of: KeyOf,
    flows: table::FlowTable,
    sections: sections::Sections,
    /// A frame must not meet the empty policy after the card has opened.
    was_committed: Delay<Bit, { policy::LATENCY }>,
    matched: Delay<Descriptor, { policy::LATENCY }>,
    matched_fields: Signal<Local, Fields>,
    matched_link: Signal<Local, LinkHeader>,
    matched_sample: Signal<Local, Sample>,
    judge: judge::Judge,
    priority_map: PriorityMap,
    billed_port: DFF<Bits<1>>,
    billed_length: DFF<Bits<14>>,
    by_policy: Delay<Verdict, { table::LATENCY - JUDGED }>,
    waiting: Delay<Descriptor, { table::LATENCY - policy::LATENCY }>,
    fields: Signal<Local, Fields>,
    seal: Signal<Local, Seal>,
    entry: Signal<Local, Entry>,
    flow_action: Signal<Local, Action>,
    action: Signal<Local, Action>,
    decided: DFF<Verdict>,
    passed: DFF<Descriptor>,
}

impl Classifier {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            flows: table::FlowTable::new(sizes),
            sections: sections::Sections::new(),
            judge: judge::Judge::new(sizes.closed),
            ..Default::default()
        }
    }
}

impl Logic for Classifier {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, flows, sections, was_committed, matched, judge, priority_map);
        clock!(self, clock, billed_port, billed_length, by_policy, waiting, decided, passed);
        self.flows.access.next = self.slot_access.val();
        self.flows.written.next = self.slot_written.val();
        self.slot_read.next = self.flows.read.val();
        self.key_of.fields.next = self.descriptor.val().fields;
        self.flows.key.next = self.key_of.key.val();
        self.sections.bus.next = self.policy.val();
        self.sections.descriptor.next = self.descriptor.val();
        self.sections.tap_order.next = self.tap_order.val();
        self.sections.asked_rule.next = self.asked_rule.val();
        self.rule_hits.next = self.sections.rule_hits.val();
        self.was_committed.d.next = self.committed.val();
        self.matched.d.next = self.descriptor.val();

        self.matched_fields.next = self.matched.q.val().fields;
        self.matched_link.next = self.matched.q.val().link;
        self.matched_sample.next = self.matched.q.val().sample;
        self.judge.descriptor.next = self.matched.q.val();
        self.judge.outcomes.next = self.sections.outcomes.val();
        self.judge.link_up.next = self.link_up.val();
        self.judge.committed.next = self.was_committed.q.val();
        self.judge.port_settings.next = self.port_settings[0].val();
        if self.matched_fields.val().port == 1 {
            self.judge.port_settings.next = self.port_settings[1].val();
        }
        self.priority_map.settings.next = self.card_settings.val();
        self.priority_map.has_ip.next = self.matched_fields.val().has_ip;
        self.priority_map.dscp.next = self.matched_fields.val().dscp;
        self.priority_map.pcp.next = self.matched_link.val().pcp;
        self.billed_port.d.next = self.matched_fields.val().port;
        self.billed_length.d.next = self.matched_sample.val().length;
        self.waiting.d.next = self.matched.q.val();

        self.bill.next.port = self.billed_port.q.val();
        self.bill.next.length = self.billed_length.q.val();
        self.bill.next.tenant = self.judge.verdict.val().tenant;
        self.bill.next.limited = self.judge.verdict.val().limited;
        self.by_policy.d.next = self.judge.verdict.val();
        self.by_policy.d.next.priority = self.priority_map.mapped.val();

        self.fields.next = self.waiting.q.val().fields;
        self.entry.next = 0.into();
        // A trespasser's addresses may be forged, so it must not reach another's record.
        if self.fields.val().has_bth
            && self.by_policy.q.val().fate != Fate::ClosedDrop
            && self.by_policy.q.val().fate != Fate::GuardDrop
            && self.by_policy.q.val().fate != Fate::SourceDrop
            && self.by_policy.q.val().fate != Fate::TenantDrop
        {
            self.entry.next = self.flows.entry.val();
        }
        self.flow_action.next = self.entry.val().action;
        self.action.next = self.by_policy.q.val().action;
        if self.flow_action.val().set_src_port {
            self.action.next.set_src_port = true;
            self.action.next.src_port = self.flow_action.val().src_port;
        }
        if self.flow_action.val().set_dscp {
            self.action.next.set_dscp = true;
            self.action.next.dscp = self.flow_action.val().dscp;
        }
        self.decided.d.next = self.by_policy.q.val();
        self.decided.d.next.hit = self.entry.val().hit;
        self.decided.d.next.flow = self.entry.val().flow;
        self.decided.d.next.src_qp = self.entry.val().src_qp;
        self.decided.d.next.action = self.action.val();
        if !self.flow_action.val().set_src_port {
            self.decided.d.next.route = bit_cast::<ROUTE_BITS, 16>(self.flow_action.val().src_port);
        }
        self.seal.next = self.waiting.q.val().seal;
        // Wrapped data needs room as if it left.
        self.decided.d.next.leaves = self.by_policy.q.val().fate == Fate::Forwarded
            || self.by_policy.q.val().fate == Fate::Relayed
            || self.by_policy.q.val().fate == Fate::RelayedOnBackup
            || (self.by_policy.q.val().fate == Fate::Taken && self.seal.val().kind == Kind::Data);
        if self.flow_action.val().drop {
            self.decided.d.next.fate = Fate::ActionDrop;
            self.decided.d.next.leaves = false;
        }
        self.passed.d.next = self.waiting.q.val();
        self.verdict.next = self.decided.q.val();
        self.judged.next = self.passed.q.val();
    }
}
