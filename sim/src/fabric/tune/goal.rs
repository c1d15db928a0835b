//! What counts as better, and which messages are small.

use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::fabric::workload::{Message, Workload};

/// What a search cuts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Objective {
    /// The p99 flow time of the small messages.
    Tail,
    /// The time until the last message completes.
    Makespan,
}

/// What counts as better.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Goal {
    /// With none, it is the tail if there are small messages.
    pub objective: Option<Objective>,
    /// The most bytes of a small message.
    pub small: u64,
    /// The share of goodput that may be given up: of the whole, and of each part's large messages.
    pub goodput_loss: f64,
}

impl Goal {
    /// Moves the small messages to a new first part, so that a run reports them apart.
    pub(super) fn set_small_apart(&self, mut workload: Workload) -> Workload {
        let collectives = collectives(&workload.messages);
        for message in &mut workload.messages {
            let is_small = message.bytes <= self.small && !collectives.contains(&message.part);
            message.part = if is_small { 0 } else { message.part + 1 };
        }
        workload.parts.insert(0, "small messages".into());
        workload
    }
}

/// The parts in which hosts pass on what others have sent. However thin their slices are, only
/// the time of the whole matters.
fn collectives(messages: &[Message]) -> FxHashSet<u8> {
    let signals: FxHashSet<_> =
        messages.iter().filter_map(|it| Some((it.signals?.0, it.connection))).collect();
    let relays =
        |it: &&Message| it.awaits.is_some_and(|gate| !signals.contains(&(gate.0, it.connection)));
    messages.iter().filter(relays).map(|it| it.part).collect()
}
