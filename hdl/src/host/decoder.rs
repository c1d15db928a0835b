use heddle_abi::Sizes;
use heddle_abi::policy::POLICY_ENTRIES;
use heddle_abi::spray::PATHS;
use rust_hdl::prelude::*;

use crate::abi::{Envelope, Operation};
use crate::bundle::bundle;
use crate::parts::{Const, Parameter};

bundle! {
    /// The table that a command works on.
    enum Target {
        Slots,
        Records,
        Policy,
        Pairs,
    }
}

bundle! {
    /// What a command does to it.
    enum Work {
        Refuse,
        Write,
        Read,
        Commit,
    }
}

/// Says what a command asks for, two clocks after its envelope.
#[derive(LogicBlock, Default)]
pub struct Decoder {
    pub clock: Signal<In, Clock>,
    pub envelope: Signal<In, Envelope>,
    pub target: Signal<Out, Target>,
    pub work: Signal<Out, Work>,
    slots: Parameter<25>,
    entries: Const<25, { POLICY_ENTRIES as u64 }>,
    pairs: Parameter<25>,
    paths: Parameter<25>,
    reach: DFF<Bits<25>>,
    bound: DFF<Bits<25>>,
    named: DFF<Target>,
    asked: DFF<Work>,
    allowed: DFF<Work>,
}

impl Decoder {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            slots: Parameter::new(sizes.table_slots()),
            pairs: Parameter::new(sizes.pairs()),
            paths: Parameter::new(sizes.pairs() * PATHS),
            ..Default::default()
        }
    }
}

impl Logic for Decoder {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, reach, bound, named, asked, allowed);
        self.reach.d.next = bit_cast::<25, 24>(self.envelope.val().index)
            + bit_cast::<25, 24>(self.envelope.val().count);
        match self.envelope.val().operation {
            Operation::WriteSlot => self.named.d.next = Target::Slots,
            Operation::ReadSlots => self.named.d.next = Target::Slots,
            Operation::WriteRecord => self.named.d.next = Target::Records,
            Operation::ReadRecords => self.named.d.next = Target::Records,
            Operation::SweepRecords => self.named.d.next = Target::Records,
            Operation::ReadPairs => self.named.d.next = Target::Pairs,
            Operation::ReadPaths => self.named.d.next = Target::Pairs,
            _ => self.named.d.next = Target::Policy,
        }
        match self.envelope.val().operation {
            Operation::WriteSlot => self.bound.d.next = self.slots.val(),
            Operation::ReadSlots => self.bound.d.next = self.slots.val(),
            Operation::WriteRecord => self.bound.d.next = self.slots.val(),
            Operation::ReadRecords => self.bound.d.next = self.slots.val(),
            Operation::SweepRecords => self.bound.d.next = self.slots.val(),
            Operation::ReadPairs => self.bound.d.next = self.pairs.val(),
            Operation::ReadPaths => self.bound.d.next = self.paths.val(),
            _ => self.bound.d.next = self.entries.val(),
        }
        match self.envelope.val().operation {
            Operation::WriteSlot => self.asked.d.next = Work::Write,
            Operation::WriteRecord => self.asked.d.next = Work::Write,
            Operation::WritePolicyValue => self.asked.d.next = Work::Write,
            Operation::WritePolicyMask => self.asked.d.next = Work::Write,
            Operation::ReadSlots => self.asked.d.next = Work::Read,
            Operation::ReadRecords => self.asked.d.next = Work::Read,
            Operation::SweepRecords => self.asked.d.next = Work::Read,
            Operation::ReadPolicyValues => self.asked.d.next = Work::Read,
            Operation::ReadPolicyMasks => self.asked.d.next = Work::Read,
            Operation::ReadPairs => self.asked.d.next = Work::Read,
            Operation::ReadPaths => self.asked.d.next = Work::Read,
            Operation::CommitPolicy => self.asked.d.next = Work::Commit,
            _ => self.asked.d.next = Work::Refuse,
        }

        self.allowed.d.next = self.asked.q.val();
        if self.reach.q.val() > self.bound.q.val()
            || (self.asked.q.val() == Work::Write && self.envelope.val().count != 1)
        {
            self.allowed.d.next = Work::Refuse;
        }
        self.target.next = self.named.q.val();
        self.work.next = self.allowed.q.val();
    }
}
