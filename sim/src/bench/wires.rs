//! The cables: frames on their way to the card, and what became of them.

use std::collections::VecDeque;

use heddle_abi::PortId;
use heddle_abi::headers::MIN_FRAME;
use heddle_model::{FCS_BYTES, Verdict};

use super::clock::{Cycles, Pacer};

/// The rate of each port.
pub const LINE_RATE: u64 = 100_000_000_000;
/// What a frame takes on the wire beyond its own bytes: FCS, preamble and gap.
pub const FRAME_OVERHEAD: usize = FCS_BYTES + 8 + 12;

/// When a frame passed each point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Times {
    /// Its first bit reached the receiving MAC.
    pub first_bit_in: Cycles,
    /// The core took its last beat.
    pub last_beat_in: Cycles,
    /// The core gave its verdict.
    pub verdict: Cycles,
    /// The core offered its first beat to the other port, unless it was dropped.
    pub first_beat_out: Option<Cycles>,
}

/// What became of a frame.
#[derive(Clone, Copy, Debug)]
pub struct Outcome<'a> {
    /// The port that received it.
    pub port: PortId,
    /// Its flow is in the table.
    pub hit: bool,
    /// What left by the other port; nothing if it was dropped.
    pub output: Option<&'a [u8]>,
    /// When. The model takes no time.
    pub times: Times,
}

/// A frame on its way in.
pub(crate) struct Arrival {
    pub bytes: Vec<u8>,
    pub bad_fcs: bool,
    /// The wire as it is when the frame begins.
    pub start: Pacer,
    /// When its FCS is in.
    pub end: Cycles,
}

/// The frames that enter by one port, at each stage of their way.
pub(crate) struct Lane {
    wire: Pacer,
    pub arriving: VecDeque<Arrival>,
    /// The times of each frame's first bit and last beat.
    pub entered: VecDeque<(Cycles, Cycles)>,
    pub verdicts: VecDeque<(Cycles, Verdict)>,
    pub left: VecDeque<(Cycles, Vec<u8>)>,
}

pub(crate) struct Wires {
    /// By receiving port.
    pub lanes: [Lane; 2],
    /// The port of each frame whose outcome is yet to be taken.
    order: VecDeque<PortId>,
    /// Buffers to use again, so that steady traffic allocates nothing.
    spare: Vec<Vec<u8>>,
}

impl Wires {
    pub fn new() -> Self {
        let lanes = PortId::ALL.map(|_| Lane {
            wire: Pacer::new(LINE_RATE),
            arriving: VecDeque::new(),
            entered: VecDeque::new(),
            verdicts: VecDeque::new(),
            left: VecDeque::new(),
        });
        Self { lanes, order: VecDeque::new(), spare: Vec::new() }
    }

    pub fn buffer(&mut self) -> Vec<u8> {
        self.spare.pop().unwrap_or_default()
    }

    pub fn recycle(&mut self, mut buffer: Vec<u8>) {
        buffer.clear();
        self.spare.push(buffer);
    }

    /// When a port's wire has carried all that was queued for it.
    pub fn free_at(&self, port: PortId) -> Cycles {
        self.lanes[port as usize].wire.free_at()
    }

    pub fn queue(&mut self, port: PortId, frame: &[u8], bad_fcs: bool, earliest: Cycles) {
        let mut bytes = self.buffer();
        bytes.extend_from_slice(frame);
        let lane = &mut self.lanes[port as usize];
        lane.wire.send(earliest, 0);
        let start = lane.wire;
        let end = { start }.send(earliest, frame.len() + FCS_BYTES);
        // No MAC passes up fragments faster than it does whole frames.
        lane.wire.send(earliest, frame.len().max(MIN_FRAME) + FRAME_OVERHEAD);
        lane.arriving.push_back(Arrival { bytes, bad_fcs, start, end });
        self.order.push_back(port);
    }

    pub fn outcomes_pending(&self) -> usize {
        self.order.len()
    }

    /// Hands over the oldest frame's outcome, if it is known.
    pub fn take_outcome<T>(&mut self, take: impl FnOnce(Outcome<'_>) -> T) -> Option<T> {
        let port = *self.order.front()?;
        let lane = &mut self.lanes[port as usize];
        let &(verdict, Verdict { drop, hit }) = lane.verdicts.front()?;
        let left = if drop { None } else { Some(lane.left.pop_front()?) };
        let (first_bit_in, last_beat_in) = lane.entered.pop_front()?;
        lane.verdicts.pop_front();
        self.order.pop_front();

        let first_beat_out = left.as_ref().map(|&(at, _)| at);
        let times = Times { first_bit_in, last_beat_in, verdict, first_beat_out };
        let output = left.as_ref().map(|(_, bytes)| bytes.as_slice());
        let taken = take(Outcome { port, hit, output, times });
        if let Some((_, bytes)) = left {
            self.recycle(bytes);
        }
        Some(taken)
    }

    /// Takes what a port has sent, and forgets the frames that entered by the other.
    pub fn take_sent(&mut self, port: PortId) -> Vec<Vec<u8>> {
        self.order.retain(|&entry| entry == port);
        let lane = &mut self.lanes[port.other() as usize];
        lane.entered.clear();
        lane.verdicts.clear();
        lane.left.drain(..).map(|(_, bytes)| bytes).collect()
    }
}
