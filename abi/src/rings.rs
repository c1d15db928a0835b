//! What travels by DMA.
//!
//! There are three rings of [`Line`]s. The host writes *commands*, which the card runs in order.
//! The card answers them with *events*, and waits for room. It also writes *reports* of frames,
//! and loses them rather than wait. Indices count lines from zero and wrap at 65,536; a ring may
//! be filled to its last line. The card sends its own indices in a [`Status`], after the lines
//! that they cover.

use crate::layout::{Field, host_type};
use crate::{Action, Connect, Fields, FlowId, FlowKey, Layout, Line, PortId, Record, Sample, Slot};

/// Hands the rings' layouts to `$emit`.
#[macro_export]
macro_rules! ring_layouts {
    ($emit:ident) => {
        $emit! {
            /// What a command does. An event carries the operation that it answers.
            enum Operation {
                /// No command: a fault, as is any unknown number.
                Invalid,
                /// Writes the `Slot` in the payload to slot `index`.
                WriteSlot,
                /// Answers with each valid `Slot` among the `count` from `index`.
                ReadSlots,
                /// Writes the `Record` in the payload to record `index`, which no slot may name.
                WriteRecord,
                /// Answers with the `count` records from `index`. They include every frame that
                /// was looked up before this command.
                ReadRecords,
                /// Adds one to the card's epoch; then as `ReadRecords`, but answers only with
                /// records of the old or the new epoch. So it leaves out most that are unchanged.
                SweepRecords,
                /// Stages the value and action of rule `index`, from a `RulePart`.
                WriteRuleValue,
                /// Stages the mask of rule `index`, from a `RulePart`.
                WriteRuleMask,
                /// Answers with the value and action of the `count` rules in force from `index`.
                ReadRuleValues,
                /// Answers with the masks of the `count` rules in force from `index`.
                ReadRuleMasks,
                /// Swaps the staged rules with those in force, between two frames. The first
                /// `count` apply. The payload is a digest of 64 bits.
                CommitRules,
            }
        }
        $emit! {
            /// The first word of a command or event. The payload starts at the second.
            struct Envelope {
                /// What to do.
                operation: Operation,
                /// The first slot, record or rule.
                index: u32 = 24,
                /// How many: 1 in a write or an event. With `index`, it must stay in the table.
                count: u32 = 24,
            }
        }
        $emit! {
            /// Half of a rule.
            struct RulePart {
                /// Its value or its mask.
                fields: Fields,
                /// With the value, its action; with the mask, zero.
                action: Action,
            }
        }
        $emit! {
            /// A RoCEv2 frame that missed the table, or a connection manager's message with a good
            /// ICRC.
            struct Report {
                /// Its flow.
                key: FlowKey,
                /// What it adds to that flow.
                sample: Sample,
                /// What it tells of a connection.
                connect: Connect,
                /// The port that received it.
                port: PortId = 1,
                /// Its flow is in the table, so its record has counted it.
                hit: bool,
                /// Its UDP source port, as received.
                src_port: u16 = 16,
                /// When it came, in ticks of 1,024 ns.
                seen: u32 = 28,
            }
        }
        $emit! {
            /// Why the card has stopped running commands. Only a function reset clears it.
            enum Fault {
                /// It has not.
                Absent,
                /// The next command has an unknown operation, or reaches outside its table.
                BadCommand,
                /// The next command could not be read from host memory.
                DmaRead,
            }
        }
        $emit! {
            /// The card's side of the rings: the first word of the status line.
            struct Status {
                /// The number of commands that are done, with all their events written.
                command_head: u16 = 16,
                /// The number of events written.
                event_tail: u16 = 16,
                /// The number of reports written.
                report_tail: u16 = 16,
                /// Why commands have stopped.
                fault: Fault,
            }
        }
    };
}
ring_layouts!(host_type);

/// The bit at which a command's or event's payload starts.
pub const PAYLOAD_AT: usize = 64;
/// Rings and the status line start at multiples of this.
pub const ALIGNMENT: usize = 4096;

#[inline(always)]
fn seal<P: Field>(operation: Operation, index: u32, count: u32, payload: P) -> Line {
    let mut line = Envelope { operation, index, count }.pack();
    payload.put(&mut line, PAYLOAD_AT, P::BITS);
    line
}

#[inline(always)]
fn payload<P: Field>(line: &Line) -> P {
    P::get(line, PAYLOAD_AT, P::BITS)
}

/// A line of the command ring. Each variant is the [`Operation`] of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`Operation` documents them")]
pub enum Command {
    WriteSlot { index: u32, slot: Slot },
    ReadSlots { first: u32, count: u32 },
    WriteRecord { flow: FlowId, record: Record },
    ReadRecords { first: FlowId, count: u32 },
    SweepRecords { first: FlowId, count: u32 },
    WriteRuleValue { index: u32, value: Fields, action: Action },
    WriteRuleMask { index: u32, mask: Fields },
    ReadRuleValues { first: u32, count: u32 },
    ReadRuleMasks { first: u32, count: u32 },
    CommitRules { count: u32, digest: u64 },
}

impl Command {
    /// The line that says it.
    #[inline(always)]
    pub fn encode(&self) -> Line {
        use Operation as Op;
        match *self {
            Self::WriteSlot { index, slot } => seal(Op::WriteSlot, index, 1, slot),
            Self::ReadSlots { first, count } => seal(Op::ReadSlots, first, count, false),
            Self::WriteRecord { flow, record } => seal(Op::WriteRecord, flow.0, 1, record),
            Self::ReadRecords { first, count } => seal(Op::ReadRecords, first.0, count, false),
            Self::SweepRecords { first, count } => seal(Op::SweepRecords, first.0, count, false),
            Self::WriteRuleValue { index, value: fields, action } => {
                seal(Op::WriteRuleValue, index, 1, RulePart { fields, action })
            }
            Self::WriteRuleMask { index, mask } => seal(Op::WriteRuleMask, index, 1, mask),
            Self::ReadRuleValues { first, count } => seal(Op::ReadRuleValues, first, count, false),
            Self::ReadRuleMasks { first, count } => seal(Op::ReadRuleMasks, first, count, false),
            Self::CommitRules { count, digest } => seal(Op::CommitRules, 0, count, digest),
        }
    }

    /// What a line says, if its operation is known and a write's count is 1.
    #[inline]
    pub fn decode(line: &Line) -> Option<Self> {
        use Operation as Op;
        let Envelope { operation, index, count } = Envelope::unpack(line);
        let (first, flow) = (index, FlowId(index));
        Some(match (operation, count) {
            (Op::WriteSlot, 1) => Self::WriteSlot { index, slot: payload(line) },
            (Op::ReadSlots, _) => Self::ReadSlots { first, count },
            (Op::WriteRecord, 1) => Self::WriteRecord { flow, record: payload(line) },
            (Op::ReadRecords, _) => Self::ReadRecords { first: flow, count },
            (Op::SweepRecords, _) => Self::SweepRecords { first: flow, count },
            (Op::WriteRuleValue, 1) => {
                let RulePart { fields, action } = payload(line);
                Self::WriteRuleValue { index, value: fields, action }
            }
            (Op::WriteRuleMask, 1) => Self::WriteRuleMask { index, mask: payload(line) },
            (Op::ReadRuleValues, _) => Self::ReadRuleValues { first, count },
            (Op::ReadRuleMasks, _) => Self::ReadRuleMasks { first, count },
            (Op::CommitRules, _) => Self::CommitRules { count, digest: payload(line) },
            _ => return None,
        })
    }
}

/// A line of the event ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are those of the commands")]
pub enum Event {
    /// Answers [`Command::ReadSlots`].
    Slot { index: u32, slot: Slot },
    /// Answers [`Command::ReadRecords`].
    Record { flow: FlowId, record: Record },
    /// Answers [`Command::SweepRecords`].
    Swept { flow: FlowId, record: Record },
    /// Answers [`Command::ReadRuleValues`].
    RuleValue { index: u32, value: Fields, action: Action },
    /// Answers [`Command::ReadRuleMasks`].
    RuleMask { index: u32, mask: Fields },
}

impl Event {
    /// The line that says it.
    #[inline]
    pub fn encode(&self) -> Line {
        use Operation as Op;
        match *self {
            Self::Slot { index, slot } => seal(Op::ReadSlots, index, 1, slot),
            Self::Record { flow, record } => seal(Op::ReadRecords, flow.0, 1, record),
            Self::Swept { flow, record } => seal(Op::SweepRecords, flow.0, 1, record),
            Self::RuleValue { index, value: fields, action } => {
                seal(Op::ReadRuleValues, index, 1, RulePart { fields, action })
            }
            Self::RuleMask { index, mask } => seal(Op::ReadRuleMasks, index, 1, mask),
        }
    }

    /// What a line says, if it answers any command.
    #[inline]
    pub fn decode(line: &Line) -> Option<Self> {
        use Operation as Op;
        let Envelope { operation, index, .. } = Envelope::unpack(line);
        Some(match operation {
            Op::ReadSlots => Self::Slot { index, slot: payload(line) },
            Op::ReadRecords => Self::Record { flow: FlowId(index), record: payload(line) },
            Op::SweepRecords => Self::Swept { flow: FlowId(index), record: payload(line) },
            Op::ReadRuleValues => {
                let RulePart { fields, action } = payload(line);
                Self::RuleValue { index, value: fields, action }
            }
            Op::ReadRuleMasks => Self::RuleMask { index, mask: payload(line) },
            _ => return None,
        })
    }
}
