use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use super::answers::Answers;
use super::decoder::Target;
use super::executor::Executor;
use super::fetcher::Fetched;
use super::line::Message;
use crate::abi::{EPOCH_BITS, Edition, Fault, Operation, Record, Slot, Tables};
use crate::access::Access;
use crate::bundle::bundle;
use crate::policy::{PolicyReply, PolicyRequest};
use crate::spray::{PairAnswer, PairQuestion};

bundle! {
    /// What the host asks of the tables.
    struct TableRequest {
        policy: PolicyRequest,
        slot_access: Access,
        slot: Slot,
        record_access: Access,
        record: Record,
        epoch: Bits<EPOCH_BITS>,
    }
}

bundle! {
    /// What they answer.
    struct TableReply {
        policy: PolicyReply,
        slot: Slot,
        record: Record,
    }
}

/// The host's reach into the tables.
#[derive(LogicInterface, Default)]
pub struct TablePorts {
    pub request: Signal<Out, TableRequest>,
    /// In the same clock: the access to a record takes place.
    pub record_granted: Signal<In, Bit>,
    pub reply: Signal<In, TableReply>,
    pub pair_question: Signal<Out, PairQuestion>,
    pub pair_answer: Signal<In, PairAnswer>,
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
    policy_request: Signal<Local, PolicyRequest>,
    policy_reply: Signal<Local, PolicyReply>,
    in_force: Signal<Local, Edition>,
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
        self.tables.request.next.epoch = self.executor.epoch.val();

        self.tables.request.next.slot_access = 0.into();
        self.tables.request.next.record_access = 0.into();
        self.policy_request.next.access = 0.into();
        self.tables.pair_question.next.asks =
            self.executor.target.val() == Target::Pairs && self.executor.access.val().read;
        self.tables.pair_question.next.index = self.executor.access.val().index;
        self.tables.pair_question.next.of_path =
            self.executor.envelope.val().operation == Operation::ReadPaths;
        match self.executor.target.val() {
            Target::Slots => self.tables.request.next.slot_access = self.executor.access.val(),
            Target::Records => self.tables.request.next.record_access = self.executor.access.val(),
            Target::Policy => self.policy_request.next.access = self.executor.access.val(),
            _ => self.policy_request.next.access = 0.into(),
        }
        match self.executor.target.val() {
            Target::Records => self.granted.next = self.tables.record_granted.val(),
            Target::Pairs => self.granted.next = self.tables.pair_answer.val().is_ready,
            _ => self.granted.next = true,
        }
        self.executor.granted.next = self.granted.val();
        self.tables.request.next.slot =
            self.executor.payload.val().get_bits::<{ Slot::BITS }>(0).into();
        self.tables.request.next.record =
            self.executor.payload.val().get_bits::<{ Record::BITS }>(0).into();

        self.policy_request.next.masks = self.executor.envelope.val().operation
            == Operation::WritePolicyMask
            || self.executor.envelope.val().operation == Operation::ReadPolicyMasks;
        self.policy_request.next.payload = self.executor.payload.val();
        self.policy_request.next.commit = self.executor.commit.val();
        self.policy_request.next.abort = !self.running.val();
        self.tables.request.next.policy = self.policy_request.val();
        self.policy_reply.next = self.tables.reply.val().policy;
        self.executor.committing.next = self.policy_reply.val().busy;

        self.answers.running.next = self.running.val();
        self.answers.operation.next = self.executor.envelope.val().operation;
        self.answers.target.next = self.executor.target.val();
        self.answers.epoch.next = self.executor.epoch.val();
        self.answers.asked.next = self.executor.access.val();
        self.answers.asked.next.read = self.executor.access.val().read && self.granted.val();
        self.answers.slot.next = self.tables.reply.val().slot;
        self.answers.record.next = self.tables.reply.val().record;
        self.answers.entry.next = self.policy_reply.val().read;
        self.answers.pair.next = self.tables.pair_answer.val();
        self.answers.pop.next = self.event_taken.val();
        self.executor.answers_have_room.next = self.answers.have_room.val();
        self.executor.answers_pending.next = self.answers.pending.val();
        self.has_event.next = self.answers.valid.val();
        self.next_event.next = self.answers.head.val();

        self.slots_written.d.next = self.slots_written.q.val()
            || (self.executor.target.val() == Target::Slots && self.executor.access.val().write);
        self.in_force.next = self.policy_reply.val().in_force;
        self.contents.next.counts = self.in_force.val().counts;
        self.contents.next.committed = self.policy_reply.val().committed;
        self.contents.next.slots_written = self.slots_written.q.val();
        self.digest.next = self.in_force.val().digest;
        self.busy.next = self.executor.accept.val()
            || self.executor.access.val().read
            || self.policy_reply.val().busy;
    }
}
