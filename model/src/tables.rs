//! The flow table, the flows' records, and the commands that read and write them and the rules.

use std::ops::Range;

use heddle_abi::flow::{Step, ticks};
use heddle_abi::hash::KeyHash;
use heddle_abi::layout::{ones, width_of};
use heddle_abi::rings::Envelope;
use heddle_abi::sizes::RULES;
use heddle_abi::{
    Command, Event, FlowId, FlowKey, Layout, Line, Nak, Record, Sample, Sizes, Slot, Transport,
};

use crate::rules::Rules;

/// Packed entries that are zero until written. Memory is taken a page at a time, as it is used.
struct Ram {
    lines: Vec<[u64; 8]>,
    depth: usize,
}

impl Ram {
    #[inline]
    fn get<L: Layout>(&self, index: u32) -> L {
        L::unpack(&Line(self.lines.get(index as usize).copied().unwrap_or_default()))
    }

    #[inline]
    fn set(&mut self, index: u32, entry: impl Layout) {
        if self.lines.is_empty() {
            // The allocator hands out zeroed arrays of integers without touching them.
            self.lines = vec![[0; 8]; self.depth];
        }
        self.lines[index as usize] = entry.pack().0;
    }
}

/// A command that has begun, and the entries that it has yet to answer for.
pub struct Scan {
    command: Command,
    left: Range<u32>,
}

/// All that outlives a function reset, but the counters.
pub struct Tables {
    pub sizes: Sizes,
    pub rules: Rules,
    slots: Ram,
    records: Ram,
    epoch: u8,
}

const EPOCH_MASK: u8 = ones(width_of::<Record>("epoch")) as u8;

impl Tables {
    pub fn new(sizes: Sizes) -> Self {
        let ram = || Ram { lines: Vec::new(), depth: sizes.table_slots() };
        Self { sizes, rules: Rules::default(), slots: ram(), records: ram(), epoch: 0 }
    }

    pub fn slots_written(&self) -> bool {
        !self.slots.lines.is_empty()
    }

    pub fn look_up(&self, key: &FlowKey) -> Option<Slot> {
        let candidates = KeyHash::of(key).slots(&self.sizes).into_iter();
        candidates
            .filter(|&index| self.slots.get::<FlowKey>(index) == *key)
            .map(|index| self.slots.get::<Slot>(index))
            .find(|slot| slot.valid)
    }

    /// Adds a frame to a flow's record. Packing cuts each counter to its width, so they wrap.
    pub fn count(&mut self, flow: FlowId, sample: &Sample, now_ns: u64) {
        let index = flow.0 & (self.sizes.table_slots() as u32 - 1);
        let mut record = Record { epoch: self.epoch, ..self.records.get(index) };
        if sample.icrc_error {
            record.icrc_errors += 1;
        } else {
            let step = record.sequence.follow(sample);
            record.packets = record.packets.wrapping_add(1);
            record.bytes += u64::from(sample.length);
            record.ce_marks += u32::from(sample.marked);
            record.cnps += u32::from(sample.cnp);
            record.sequence_naks += u32::from(sample.nak == Nak::OutOfSequence);
            record.rnr_naks += u32::from(sample.nak == Nak::NotReady);
            record.retransmissions += u32::from(step == Step::Retransmission);
            record.gaps += u32::from(step == Step::Gap);
            record.last_seen = ticks(now_ns);
            if sample.nak.is_fatal() {
                record.fatal_naks += 1;
                record.last_fatal = sample.nak;
            }
            if sample.transport != Transport::Unknown {
                record.transport = sample.transport;
            }
        }
        self.records.set(index, record);
    }

    /// Does what a command writes, and returns what it has to read; or nothing, if it is bad.
    pub fn begin(&mut self, line: &Line) -> Option<Scan> {
        use Command::*;
        let (command, Envelope { index, count, .. }) =
            (Command::decode(line)?, Layout::unpack(line));
        let entries = match command {
            WriteSlot { .. } | ReadSlots { .. } => self.slots.depth,
            WriteRecord { .. } | ReadRecords { .. } | SweepRecords { .. } => self.records.depth,
            _ => RULES,
        };
        if (index + count) as usize > entries {
            return None;
        }
        match command {
            WriteSlot { slot, .. } => self.slots.set(index, slot),
            WriteRecord { record, .. } => self.records.set(index, record),
            SweepRecords { .. } => self.epoch = (self.epoch + 1) & EPOCH_MASK,
            WriteRuleValue { value, action, .. } => {
                let rule = self.rules.staged(index);
                (rule.value, rule.action) = (value.pack(), action);
            }
            WriteRuleMask { mask, .. } => self.rules.staged(index).mask = mask.pack(),
            CommitRules { count, digest } => self.rules.commit(count, digest),
            ReadSlots { .. }
            | ReadRecords { .. }
            | ReadRuleValues { .. }
            | ReadRuleMasks { .. } => {}
        }
        Some(Scan { command, left: index..index + count })
    }

    /// A command's next answer.
    pub fn resume(&self, scan: &mut Scan) -> Option<Event> {
        scan.left.find_map(|index| self.answer(&scan.command, index))
    }

    fn answer(&self, command: &Command, index: u32) -> Option<Event> {
        let flow = FlowId(index);
        match command {
            Command::ReadSlots { .. } => {
                let slot: Slot = self.slots.get(index);
                slot.valid.then_some(Event::Slot { index, slot })
            }
            Command::ReadRecords { .. } => {
                Some(Event::Record { flow, record: self.records.get(index) })
            }
            Command::SweepRecords { .. } => {
                let record: Record = self.records.get(index);
                let age = self.epoch.wrapping_sub(record.epoch) & EPOCH_MASK;
                (age <= 1).then_some(Event::Swept { flow, record })
            }
            Command::ReadRuleValues { .. } => {
                let rule = self.rules.in_force(index);
                Some(Event::RuleValue { index, value: rule.value, action: rule.action })
            }
            Command::ReadRuleMasks { .. } => {
                Some(Event::RuleMask { index, mask: self.rules.in_force(index).mask })
            }
            _ => None,
        }
    }
}
