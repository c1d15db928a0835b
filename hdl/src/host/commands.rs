use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use super::answers::Answers;
use super::decoder::Target;
use super::executor::Executor;
use super::fetcher::Fetched;
use super::line::Message;
use crate::abi::{EPOCH_BITS, Fault, Operation, Record, RulePart, Slot, Tables};
use crate::access::Access;
use crate::classify::{RULE, RuleReply, RuleRequest, RuleSet};

/// The host's reach into the tables.
#[derive(LogicInterface, Default)]
pub struct TablePorts {
    pub slot_access: Signal<Out, Access>,
    pub slot_written: Signal<Out, Slot>,
    pub slot_read: Signal<In, Slot>,
    pub record_access: Signal<Out, Access>,
    pub record_granted: Signal<In, Bit>,
    pub record_written: Signal<Out, Record>,
    pub record_read: Signal<In, Record>,
    pub epoch: Signal<Out, Bits<EPOCH_BITS>>,
    pub rule_request: Signal<Out, RuleRequest>,
    pub rule_reply: Signal<In, RuleReply>,
}

/// Takes commands, works on the tables, and gives events.
#[derive(LogicBlock, Default)]
pub struct Commands {
    pub clock: Signal<In, Clock>,
    pub running: Signal<In, Bit>,
    pub offered: Signal<In, Bit>,
    pub offer: Signal<In, Fetched>,
    pub accept: Signal<Out, Bit>,
    pub tables: TablePorts,
    pub has_event: Signal<Out, Bit>,
    pub next_event: Signal<Out, Message>,
    pub event_taken: Signal<In, Bit>,
    pub done: Signal<Out, Bits<16>>,
    pub fault: Signal<Out, Fault>,
    pub contents: Signal<Out, Tables>,
    pub digest: Signal<Out, Bits<64>>,
    pub busy: Signal<Out, Bit>,
    executor: Executor,
    answers: Answers,
    granted: Signal<Local, Bit>,
    staged: Signal<Local, RuleSet>,
    in_force: Signal<Local, RuleSet>,
    slots_written: DFF<Bit>,
}

impl Commands {
    pub fn new(sizes: Sizes) -> Self {
        Self { executor: Executor::new(sizes), ..Default::default() }
    }
}

impl Logic for Commands {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, executor, answers, slots_written);
        self.executor.running.next = self.running.val();
        self.executor.offered.next = self.offered.val();
        self.executor.offer.next = self.offer.val();
        self.accept.next = self.executor.accept.val();
        self.done.next = self.executor.done.val();
        self.fault.next = self.executor.fault.val();
        self.tables.epoch.next = self.executor.epoch.val();

        self.tables.slot_access.next = 0.into();
        self.tables.record_access.next = 0.into();
        self.tables.rule_request.next.access = 0.into();
        match self.executor.target.val() {
            Target::Slots => self.tables.slot_access.next = self.executor.access.val(),
            Target::Records => self.tables.record_access.next = self.executor.access.val(),
            _ => self.tables.rule_request.next.access = self.executor.access.val(),
        }
        self.granted.next =
            self.executor.target.val() != Target::Records || self.tables.record_granted.val();
        self.executor.granted.next = self.granted.val();
        self.tables.slot_written.next =
            self.executor.payload.val().get_bits::<{ Slot::BITS }>(0).into();
        self.tables.record_written.next =
            self.executor.payload.val().get_bits::<{ Record::BITS }>(0).into();

        self.staged.next.digest = self.executor.payload.val().get_bits::<64>(0);
        self.staged.next.count = bit_cast::<{ RULE + 1 }, 24>(self.executor.envelope.val().count);
        self.tables.rule_request.next.masks = self.executor.envelope.val().operation
            == Operation::WriteRuleMask
            || self.executor.envelope.val().operation == Operation::ReadRuleMasks;
        self.tables.rule_request.next.written =
            self.executor.payload.val().get_bits::<{ RulePart::BITS }>(0).into();
        self.tables.rule_request.next.commit = self.executor.commit.val();
        self.tables.rule_request.next.staged = self.staged.val();
        self.tables.rule_request.next.abort = !self.running.val();
        self.executor.committing.next = self.tables.rule_reply.val().busy;

        self.answers.running.next = self.running.val();
        self.answers.operation.next = self.executor.envelope.val().operation;
        self.answers.target.next = self.executor.target.val();
        self.answers.epoch.next = self.executor.epoch.val();
        self.answers.asked.next = self.executor.access.val();
        self.answers.asked.next.read = self.executor.access.val().read && self.granted.val();
        self.answers.slot.next = self.tables.slot_read.val();
        self.answers.record.next = self.tables.record_read.val();
        self.answers.rule.next = self.tables.rule_reply.val().read;
        self.answers.pop.next = self.event_taken.val();
        self.executor.answers_have_room.next = self.answers.have_room.val();
        self.executor.answers_pending.next = self.answers.pending.val();
        self.has_event.next = self.answers.valid.val();
        self.next_event.next = self.answers.head.val();

        self.slots_written.d.next = self.slots_written.q.val()
            || (self.executor.target.val() == Target::Slots && self.executor.access.val().write);
        self.in_force.next = self.tables.rule_reply.val().in_force;
        self.contents.next.rules = self.in_force.val().count;
        self.contents.next.slots_written = self.slots_written.q.val();
        self.digest.next = self.in_force.val().digest;
        self.busy.next = self.executor.accept.val()
            || self.executor.access.val().read
            || self.tables.rule_reply.val().busy;
    }
}
