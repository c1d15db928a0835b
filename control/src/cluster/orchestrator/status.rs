//! Which nodes have the policy that they should.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::state::State;
use crate::cluster::Change;

/// The state of a cluster's policy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    /// The name of the orchestrator that leads.
    pub leader: String,
    /// The last revision that has passed; 0 with none.
    pub revision: u64,
    /// The latest change, whatever has become of it.
    pub change: Option<Change>,
    /// Those of the document in its order, and then any others that are connected.
    pub racks: Vec<RackStatus>,
}

/// A rack's part of a [`Status`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RackStatus {
    /// Its name.
    pub name: String,
    /// Whether its controller is connected.
    pub is_up: bool,
    /// The revision that it is to have.
    pub revision: u64,
    /// The nodes that this revision gives it.
    pub nodes: usize,
    /// Those that are up, and have it.
    pub current: usize,
    /// Those that are up, and do not have it.
    pub behind: Vec<String>,
    /// Those that are down.
    pub down: Vec<String>,
    /// Nodes that are connected, and are not among them.
    pub unplanned: Vec<String>,
    /// The nodes that have rejected it, and why.
    pub rejections: Vec<(String, String)>,
}

impl Status {
    /// The nodes that are up, and have the revision that they should.
    pub fn current(&self) -> usize {
        self.racks.iter().map(|rack| rack.current).sum()
    }
}

pub fn of(state: &State, leader: &str) -> Status {
    let plans = [state.newest_plan(), state.plan(state.ledger.in_force())];
    let planned = plans.iter().flatten().flat_map(|plan| plan.racks());
    let racks = IndexSet::<&str>::from_iter(planned.chain(state.fleet.keys().map(String::as_str)));
    Status {
        leader: leader.into(),
        revision: state.ledger.in_force(),
        change: state.ledger.changes.last().cloned(),
        racks: racks.into_iter().map(|rack| rack_status(state, rack)).collect(),
    }
}

fn rack_status(state: &State, name: &str) -> RackStatus {
    let revision = state.ledger.revision_for(name);
    let (plan, up) = (state.plan(revision), state.fleet.get(name));
    let mut rack =
        RackStatus { name: name.into(), is_up: up.is_some(), revision, ..Default::default() };
    for node in plan.iter().flat_map(|plan| plan.nodes(name)) {
        rack.nodes += 1;
        match up.and_then(|up| up.get(node)) {
            None => rack.down.push(node.into()),
            Some(standing) if standing.revision == revision => rack.current += 1,
            Some(standing) => {
                rack.behind.push(node.into());
                let rejection = standing.rejection.iter().filter(|it| it.0 == revision);
                rack.rejections.extend(rejection.map(|(_, why)| (node.into(), why.clone())));
            }
        }
    }
    let is_planned = |node: &str| plan.as_ref().and_then(|it| it.rack_of_node(node)) == Some(name);
    rack.unplanned =
        up.into_iter().flat_map(|up| up.keys()).filter(|it| !is_planned(it)).cloned().collect();
    rack
}
