//! A workload while its parts are being drawn.

use std::fmt::Debug;
use std::time::Duration;

use rand::rngs::SmallRng;

use super::{Connection, GateId, Message, Workload};
use crate::fabric::topology::{NodeId, Topology};

/// A kind of traffic, with its options read and checked.
pub(super) trait Traffic: Debug + Send + Sync {
    /// How many messages it draws. If chance decides, how many it draws on average.
    fn messages(&self) -> u64;

    /// Whether its connections have priorities of their own, and not the part's.
    fn has_priorities(&self) -> bool {
        false
    }

    /// Adds at least one message, of which the first starts at time zero.
    fn draw(&self, draft: &mut Draft);
}

/// Where one part adds its connections and messages.
pub(super) struct Draft<'a> {
    pub topology: &'a Topology,
    pub random: SmallRng,
    pub part: u8,
    /// When the part starts.
    pub start: Duration,
    pub priority: u8,
    /// How many gates all parts have taken.
    pub gates: &'a mut u32,
    pub workload: &'a mut Workload,
}

impl Draft<'_> {
    /// A new connection with the part's priority.
    pub fn connect(&mut self, src: NodeId, dst: NodeId) -> u32 {
        self.add(Connection { src, dst, priority: self.priority })
    }

    pub fn add(&mut self, connection: Connection) -> u32 {
        self.workload.connections.push(connection);
        self.workload.connections.len() as u32 - 1
    }

    /// A new gate.
    pub fn gate(&mut self) -> GateId {
        *self.gates += 1;
        GateId(*self.gates - 1)
    }

    /// A new message, `after` the part's start, that no gate concerns yet.
    pub fn send(&mut self, connection: u32, bytes: u64, after: Duration) -> &mut Message {
        let (part, start, messages) = (self.part, self.start + after, &mut self.workload.messages);
        let index = messages.len();
        messages.push(Message { connection, part, bytes, start, awaits: None, signals: None });
        &mut messages[index]
    }
}

/// The size of one of `shares` nearly equal shares of `bytes`.
pub(super) fn share(bytes: u64, shares: usize, index: usize) -> u64 {
    bytes / shares as u64 + u64::from((index as u64) < bytes % shares as u64)
}
