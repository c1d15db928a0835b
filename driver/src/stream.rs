//! The stream of classified flows.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use heddle_abi::{Fate, FlowId, FlowKey, PortId, Sample};

use crate::{Flow, Pair};

/// News of the traffic. A flow appears only once it has carried a frame, and its counts are
/// always totals since it began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlowEvent {
    /// A flow has carried its first frames, or has been adopted with some.
    New(Flow),
    /// A flow has carried more. Updates that are not read in time merge into one.
    Updated(Flow),
    /// A flow is over, and these are its final counts. Its key may come again, as a new flow.
    Ended(Flow, EndReason),
    /// Two keys are the directions of one connection. Neither need have carried a frame, nor
    /// have found room in the table.
    Paired(Pair),
    /// They no longer are. Their flows go on until they end.
    Unpaired(Pair),
    /// A frame missed and no flow counts it, as the policy denied it, its tenant is at its quota,
    /// the table is full or learning is off. A [`Tally`](crate::Tally) for each key counts these
    /// as the card would.
    Unattributed(Miss),
    /// A frame with a bad ICRC belongs to no flow in the table. Even its key may be wrong.
    Corrupt(Miss),
    /// The stream was not read in time, and dropped this many events here.
    Lagged(u64),
}

/// A frame that no flow counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Miss {
    /// Its flow.
    pub key: FlowKey,
    /// What it would have added to that flow.
    pub sample: Sample,
    /// The port that received it.
    pub port: PortId,
    /// The card's time when it came.
    pub seen: Duration,
    /// What became of it.
    pub fate: Fate,
    /// Its sender's tenant, or 0.
    pub tenant: u8,
}

/// Why a flow is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndReason {
    /// The caller removed it.
    Removed,
    /// It aged.
    Idle,
    /// A new connection has taken its key.
    Reconnected,
    /// A new policy has given its sender another tenant, or that tenant another number.
    Reassigned,
}

/// The events that have not been read, in bounded memory.
pub(crate) struct Stream {
    log: VecDeque<FlowEvent>,
    capacity: usize,
    dropped: u64,
    /// The ids of flows that may have an update, each at most once.
    changed: VecDeque<FlowId>,
    is_queued: Vec<bool>,
}

impl Stream {
    pub fn new(capacity: usize, flow_ids: usize) -> Self {
        let is_queued = vec![false; flow_ids];
        Self { log: VecDeque::new(), capacity, dropped: 0, changed: VecDeque::new(), is_queued }
    }

    /// Adds an event, at the cost of the oldest if there is no room.
    pub fn push(&mut self, event: FlowEvent) {
        if self.log.len() == self.capacity {
            self.log.pop_front();
            self.dropped += 1;
        }
        self.log.push_back(event);
    }

    pub fn mark_changed(&mut self, flow: FlowId) {
        if !mem::replace(&mut self.is_queued[flow.0 as usize], true) {
            self.changed.push_back(flow);
        }
    }

    /// The next event. Updates come last, and `current` makes them as they are read.
    pub fn pop(&mut self, current: impl Fn(FlowId) -> Option<Flow>) -> Option<FlowEvent> {
        if self.dropped > 0 {
            return Some(FlowEvent::Lagged(mem::take(&mut self.dropped)));
        }
        self.log.pop_front().or_else(|| {
            loop {
                let id = self.changed.pop_front()?;
                self.is_queued[id.0 as usize] = false;
                if let Some(flow) = current(id) {
                    return Some(FlowEvent::Updated(flow));
                }
            }
        })
    }
}
