//! Cycles of waits among the schedulers of a whole cluster.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use heddle_scheduler::policy::deadlock::{self, Cause, cycles};
use serde::{Deserialize, Serialize};

use super::Wait;

/// How long the waits of a silent rack count.
const PATIENCE: Duration = Duration::from_secs(10);

/// A wait, and where its waiter runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeWait {
    /// The node, by the name of the agent that has heard it.
    pub node: String,
    /// The wait.
    pub wait: Wait,
}

/// Schedulers that each wait for the next, and the last for the first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deadlock {
    /// Each one's rack and wait.
    pub members: Vec<(String, NodeWait)>,
}

impl fmt::Display for Deadlock {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (rack, NodeWait { node, wait: Wait { waiter, qp, cause, .. } }) in &self.members {
            let need = match cause {
                Cause::Receive => "a receive",
                Cause::Credit => "credit",
                Cause::Message => "a message",
            };
            write!(out, "{waiter} ({node} in {rack}, QP {qp:#x}) waits for {need} from ")?;
        }
        out.write_str("the first")
    }
}

/// What the orchestrator keeps of its racks' waits.
#[derive(Default)]
pub struct ClusterWaits {
    racks: BTreeMap<String, (Vec<NodeWait>, Instant)>,
}

impl ClusterWaits {
    /// Takes all of a rack's waits, in place of those before.
    pub fn hear(&mut self, rack: &str, waits: Vec<NodeWait>, now: Instant) {
        if waits.is_empty() {
            self.racks.remove(rack);
        } else {
            self.racks.insert(rack.into(), (waits, now));
        }
    }

    /// The cycles among the waits of the last ten seconds.
    pub fn deadlocks(&self, now: Instant) -> Vec<Deadlock> {
        let fresh = self.racks.iter().filter(|(_, (_, at))| now < *at + PATIENCE);
        let edges = fresh.flat_map(|(rack, (waits, _))| {
            waits.iter().map(move |it| {
                let Wait { waiter, on, cause, .. } = &it.wait;
                deadlock::Wait { waiter, qp: (rack, it), on, cause: *cause }
            })
        });
        let cycles = cycles(&Vec::from_iter(edges)).into_iter().map(|cycle| {
            let members = cycle.into_iter().map(|edge| (edge.qp.0.clone(), edge.qp.1.clone()));
            Deadlock { members: members.collect() }
        });
        cycles.collect()
    }
}
