//! What the hosts send.

mod draft;
mod error;
mod flow_file;
mod hosts;
mod lines;
mod options;
mod pairs;
mod parameter_server;
mod pattern;
mod poisson;
mod ring;
mod rounds;
mod sizes;
#[cfg(test)]
mod tests;

use std::time::Duration;

use super::topology::NodeId;
pub use error::{Fault, WorkloadError};
pub use hosts::set as host_set;
pub use pattern::Pattern;

/// The most parts of a workload.
pub const MAX_PARTS: usize = 255;
/// The most messages of a workload, and so the most connections.
pub const MAX_MESSAGES: u64 = 1 << 24;
/// The most bytes of a message.
pub const MAX_BYTES: u64 = 1 << 40;
/// The latest start of a part, and of a message within its part.
pub const MAX_START: Duration = Duration::from_secs(3600);
/// The highest priority.
const MAX_PRIORITY: u64 = 7;

/// The QPs between two hosts that carry a series of messages. They keep their congestion state
/// from one message to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Connection {
    /// Where the data comes from, whichever side posts the request.
    pub src: NodeId,
    /// Where it goes: another host.
    pub dst: NodeId,
    /// From 0 to 7.
    pub priority: u8,
}

/// A point of synchronisation. It opens when every message that signals it has reached its
/// receiver. Gates are numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GateId(pub u32);

/// One transfer. Its flow time runs from when it is posted to its completion at the requester.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    /// Its place among the connections.
    pub connection: u32,
    /// The part of the workload that it belongs to.
    pub part: u8,
    /// Its payload.
    pub bytes: u64,
    /// It is posted no earlier than this.
    pub start: Duration,
    /// Nor before this opens. All that signal the gate come earlier in the list of messages.
    pub awaits: Option<GateId>,
    /// The gate that waits for it.
    pub signals: Option<GateId>,
}

/// Messages, of which the first starts at time zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Workload {
    /// The name of each part, whose flow times are reported apart.
    pub parts: Vec<String>,
    /// The connections.
    pub connections: Vec<Connection>,
    /// The messages.
    pub messages: Vec<Message>,
}

impl Workload {
    /// The bytes of all messages, or `u64::MAX` if they are more.
    pub fn payload(&self) -> u64 {
        self.messages.iter().map(|message| message.bytes).fold(0, u64::saturating_add)
    }

    /// The number of gates.
    pub fn gates(&self) -> usize {
        let named = self.messages.iter().flat_map(|it| [it.awaits, it.signals]).flatten();
        named.map(|gate| gate.0 as usize + 1).max().unwrap_or(0)
    }
}
