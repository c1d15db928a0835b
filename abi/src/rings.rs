//! What travels by DMA.
//!
//! There are three rings of [`Line`]s. The host writes *commands*, which the card runs in order.
//! The card answers them with *events*, and waits for room. It also writes *reports* of frames,
//! and loses them rather than wait. Indices count lines from zero and wrap at 65,536; a ring may
//! be filled to its last line. The card sends its own indices in a [`Status`], after the lines
//! that they cover.

use crate::layout::{Field, host_type};
use crate::policy::{Edition, Payload};
use crate::spray::{PairState, PathState};
use crate::{Connect, Fate, FlowId, FlowKey, Layout, Line, PortId, Record, Sample, Slot};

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
                /// Stages the payload as the value of the policy's entry `index`.
                WritePolicyValue,
                /// Stages the payload as its mask.
                WritePolicyMask,
                /// Answers with the values of the `count` entries in force from `index`.
                ReadPolicyValues,
                /// Answers with their masks.
                ReadPolicyMasks,
                /// Swaps the staged policy with that in force, between two frames. The payload is its
                /// `Edition`.
                CommitPolicy,
                /// Only an event: buffer `index` holds a mirrored frame. The payload is a `HostFrame`.
                FrameReceived,
                /// Only an event: the injection from buffer `index` is over. The payload is a
                /// `HostFrame`.
                FrameSent,
                /// Answers with the `PairState` of each of the `count` pairs from `index` that is not
                /// vacant.
                ReadPairs,
                /// Answers with the `count` `PathState`s from `index`. A pair's are at 16 times its
                /// number.
                ReadPaths,
            }
        }
        $emit! {
            /// The first word of a command or event. The payload starts at the second.
            struct Envelope {
                /// What to do.
                operation: Operation,
                /// The first slot, record, entry, buffer, pair or path.
                index: u32 = 24,
                /// How many: 1 in a write or an event. With `index`, it must stay in the table.
                count: u32 = 24,
            }
        }
        $emit! {
            /// A frame in a buffer of the pool.
            struct HostFrame {
                /// Its bytes, without FCS, even if the buffer holds fewer.
                length: u16 = 14,
                /// The port that received it, or that was to send it.
                port: PortId = 1,
                /// It was not sent: a mirrored frame was dropped, or an injection had a bad length or
                /// could not be read.
                dropped: bool,
                /// When it left its queue, was dropped or was injected, in ticks of 1,024 ns.
                seen: u32 = 28,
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
                /// What became of it.
                fate: Fate,
                /// Its sender's tenant, or 0.
                tenant: u8 = 5,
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
    WritePolicyValue { index: u32, value: Payload },
    WritePolicyMask { index: u32, mask: Payload },
    ReadPolicyValues { first: u32, count: u32 },
    ReadPolicyMasks { first: u32, count: u32 },
    CommitPolicy { edition: Edition },
    ReadPairs { first: u32, count: u32 },
    ReadPaths { first: u32, count: u32 },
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
            Self::WritePolicyValue { index, value } => seal(Op::WritePolicyValue, index, 1, value),
            Self::WritePolicyMask { index, mask } => seal(Op::WritePolicyMask, index, 1, mask),
            Self::ReadPolicyValues { first, count } => {
                seal(Op::ReadPolicyValues, first, count, false)
            }
            Self::ReadPolicyMasks { first, count } => {
                seal(Op::ReadPolicyMasks, first, count, false)
            }
            Self::CommitPolicy { edition } => seal(Op::CommitPolicy, 0, 0, edition),
            Self::ReadPairs { first, count } => seal(Op::ReadPairs, first, count, false),
            Self::ReadPaths { first, count } => seal(Op::ReadPaths, first, count, false),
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
            (Op::WritePolicyValue, 1) => Self::WritePolicyValue { index, value: payload(line) },
            (Op::WritePolicyMask, 1) => Self::WritePolicyMask { index, mask: payload(line) },
            (Op::ReadPolicyValues, _) => Self::ReadPolicyValues { first, count },
            (Op::ReadPolicyMasks, _) => Self::ReadPolicyMasks { first, count },
            (Op::CommitPolicy, _) => Self::CommitPolicy { edition: payload(line) },
            (Op::ReadPairs, _) => Self::ReadPairs { first, count },
            (Op::ReadPaths, _) => Self::ReadPaths { first, count },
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
    /// Answers [`Command::ReadPolicyValues`].
    PolicyValue { index: u32, value: Payload },
    /// Answers [`Command::ReadPolicyMasks`].
    PolicyMask { index: u32, mask: Payload },
    /// An offered buffer has been filled. It can come between any two events.
    FrameReceived { buffer: u32, frame: HostFrame },
    /// An injected buffer is the host's again. It can come between any two events.
    FrameSent { buffer: u32, frame: HostFrame },
    /// Answers [`Command::ReadPairs`].
    Pair { index: u32, state: PairState },
    /// Answers [`Command::ReadPaths`].
    Path { index: u32, state: PathState },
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
            Self::PolicyValue { index, value } => seal(Op::ReadPolicyValues, index, 1, value),
            Self::PolicyMask { index, mask } => seal(Op::ReadPolicyMasks, index, 1, mask),
            Self::FrameReceived { buffer, frame } => seal(Op::FrameReceived, buffer, 1, frame),
            Self::FrameSent { buffer, frame } => seal(Op::FrameSent, buffer, 1, frame),
            Self::Pair { index, state } => seal(Op::ReadPairs, index, 1, state),
            Self::Path { index, state } => seal(Op::ReadPaths, index, 1, state),
        }
    }

    /// What a line says, if it is an event.
    #[inline]
    pub fn decode(line: &Line) -> Option<Self> {
        use Operation as Op;
        let Envelope { operation, index, .. } = Envelope::unpack(line);
        Some(match operation {
            Op::ReadSlots => Self::Slot { index, slot: payload(line) },
            Op::ReadRecords => Self::Record { flow: FlowId(index), record: payload(line) },
            Op::SweepRecords => Self::Swept { flow: FlowId(index), record: payload(line) },
            Op::ReadPolicyValues => Self::PolicyValue { index, value: payload(line) },
            Op::ReadPolicyMasks => Self::PolicyMask { index, mask: payload(line) },
            Op::FrameReceived => Self::FrameReceived { buffer: index, frame: payload(line) },
            Op::FrameSent => Self::FrameSent { buffer: index, frame: payload(line) },
            Op::ReadPairs => Self::Pair { index, state: payload(line) },
            Op::ReadPaths => Self::Path { index, state: payload(line) },
            _ => return None,
        })
    }
}
