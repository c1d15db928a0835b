//! The commands that read and write the flow table, the records and the policy, and read
//! the pairs.

use std::ops::Range;

use heddle_abi::policy::POLICY_ENTRIES;
use heddle_abi::rings::Envelope;
use heddle_abi::spray::PATHS;
use heddle_abi::{Command, Event, FlowId, Layout, Line, Sizes};

use crate::flows::Flows;
use crate::policy::Policy;
use crate::spraying::Spraying;

/// A command that has begun, and the entries that it has yet to answer for.
pub struct Scan {
    command: Command,
    left: Range<u32>,
}

/// What commands work on. It outlives a function reset.
pub struct Tables {
    pub sizes: Sizes,
    pub policy: Policy,
    pub flows: Flows,
    pub spraying: Option<Box<Spraying>>,
}

impl Tables {
    pub fn new(sizes: Sizes) -> Self {
        Self { sizes, policy: Policy::default(), flows: Flows::new(sizes), spraying: None }
    }

    /// Does what a command writes, and returns what it has to read; or nothing, if it is bad.
    pub fn begin(&mut self, line: &Line) -> Option<Scan> {
        use Command::*;
        let (command, Envelope { index, count, .. }) =
            (Command::decode(line)?, Layout::unpack(line));
        let entries = match command {
            WriteSlot { .. } | ReadSlots { .. } => self.sizes.table_slots(),
            WriteRecord { .. } | ReadRecords { .. } | SweepRecords { .. } => {
                self.sizes.table_slots()
            }
            ReadPairs { .. } => self.sizes.pairs(),
            ReadPaths { .. } => self.sizes.pairs() * PATHS,
            _ => POLICY_ENTRIES,
        };
        if (index + count) as usize > entries {
            return None;
        }
        match command {
            WriteSlot { slot, .. } => self.flows.write_slot(index, slot),
            WriteRecord { flow, record } => *self.flows.record_mut(flow) = record,
            SweepRecords { .. } => self.flows.begin_epoch(),
            WritePolicyValue { value, .. } => self.policy.staged(index).value = value,
            WritePolicyMask { mask, .. } => self.policy.staged(index).mask = mask,
            CommitPolicy { edition } => self.policy.commit(edition),
            ReadSlots { .. }
            | ReadRecords { .. }
            | ReadPairs { .. }
            | ReadPaths { .. }
            | ReadPolicyValues { .. }
            | ReadPolicyMasks { .. } => {}
        }
        Some(Scan { command, left: index..index + count })
    }

    /// A command's next answer.
    pub fn resume(&self, scan: &mut Scan) -> Option<Event> {
        scan.left.find_map(|index| self.answer(&scan.command, index))
    }

    fn answer(&self, command: &Command, index: u32) -> Option<Event> {
        let (flow, pairs) = (FlowId(index), self.spraying.as_ref().map(|it| &it.pairs));
        Some(match command {
            Command::ReadSlots { .. } => Event::Slot { index, slot: self.flows.slot(index)? },
            Command::ReadRecords { .. } => Event::Record { flow, record: self.flows.record(flow) },
            Command::SweepRecords { .. } => {
                Event::Swept { flow, record: self.flows.recent_record(flow)? }
            }
            Command::ReadPolicyValues { .. } => {
                Event::PolicyValue { index, value: self.policy.in_force(index).value }
            }
            Command::ReadPolicyMasks { .. } => {
                Event::PolicyMask { index, mask: self.policy.in_force(index).mask }
            }
            Command::ReadPairs { .. } => Event::Pair { index, state: pairs?.pair(index as usize)? },
            Command::ReadPaths { .. } => Event::Path {
                index,
                state: pairs.map(|pairs| pairs.path(index as usize)).unwrap_or_default(),
            },
            _ => return None,
        })
    }
}
