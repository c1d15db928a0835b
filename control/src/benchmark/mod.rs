//! The control plane's benchmark: real orchestrators, controllers and etcd, under thousands of agents
//! whose cards are made up.

mod card;
mod rig;
mod shape;
mod trials;
mod worker;

use std::path::Path;
use std::time::Duration;

use serde::Serialize;

pub use card::PEERS;
pub use shape::Shape;
pub use trials::FIRST_RULES;

/// Why the benchmark could not finish.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct BenchmarkError(anyhow::Error);

/// The results. Times are this host's wall time.
#[derive(Clone, Debug, Serialize)]
pub struct Results {
    /// The agents of the whole cluster.
    pub agents: u32,
    /// Their racks.
    pub racks: u32,
    /// One change, with no fault.
    #[serde(flatten)]
    pub rollout: Rollout,
    /// The top level's traffic at full size, as a share of the agents'.
    pub top_traffic_share: f64,
    /// The traffic at each size, the smallest first.
    pub traffic: Vec<Traffic>,
    /// The longer of the next two.
    pub failover_s: f64,
    /// Until a killed orchestrator's successor hears of every agent.
    pub orchestrator_failover_s: f64,
    /// Until the orchestrator hears of a rack from a killed controller's successor.
    pub controller_failover_s: f64,
    /// Until a frozen orchestrator's successor hears of every agent.
    pub frozen_failover_s: f64,
    /// The changes that an orchestrator acknowledged.
    pub acknowledged_changes: usize,
    /// Those that are not stored as they were made, or did not come into force.
    pub lost_changes: usize,
}

/// Times from the operator's request.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Rollout {
    /// The default watch, which is a part of the trial.
    pub watch_s: f64,
    /// Until the change has passed on one rack.
    pub trial_s: f64,
    /// Until the last card has it.
    pub rollout_s: f64,
    /// Until all racks have been watched too.
    pub settled_s: f64,
}

/// What a cluster at rest sends.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Traffic {
    /// Its racks.
    pub racks: u32,
    /// Its agents.
    pub agents: u32,
    /// Between controllers and the orchestrator, both ways.
    pub top_bytes_per_s: f64,
    /// From agents to controllers.
    pub agent_bytes_per_s: f64,
}

/// Measures a cluster whose processes run the program `heddle`. Traffic is counted for `window` at
/// each size, and `note` is told each step. Dropping the future ends the processes, and removes
/// their files.
pub async fn measure(
    heddle: &Path,
    shape: Shape,
    window: Duration,
    note: fn(&str),
) -> Result<Results, BenchmarkError> {
    trials::measure(heddle, shape, window, note).await.map_err(BenchmarkError)
}

/// Is `heddle bench control --worker`, which [`measure`] starts.
pub fn work() -> Result<(), BenchmarkError> {
    worker::run().map_err(BenchmarkError)
}
