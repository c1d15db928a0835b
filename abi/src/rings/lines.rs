//! Commands and events, typed, and the lines that say them.

use super::{Envelope, HostFrame, Operation, PAYLOAD_AT};
use crate::layout::Field;
use crate::policy::{Edition, Payload};
use crate::spray::{PairState, PathState};
use crate::{FlowId, Layout, Line, Record, Slot};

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
