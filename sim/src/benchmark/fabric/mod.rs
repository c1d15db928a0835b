//! The fabric simulator's benchmark: how close it comes to another simulator, and what it costs.

mod baseline;
mod cost;

use serde::Serialize;

use super::BenchmarkError;
use crate::fabric::topology::Topology;
use crate::fabric::workload::{Pattern, Workload};
pub use baseline::Comparison;
pub use cost::{Cost, Costs};

/// The results.
#[derive(Clone, Debug, Serialize)]
pub struct Fabric {
    /// The runs of each case of the baseline.
    pub seeds: u64,
    /// The furthest that a case is from the baseline, as a share of it.
    pub baseline_error: f64,
    /// Each case.
    pub baseline: Vec<Comparison>,
    /// A 16 MB permutation of 64 hosts.
    pub speed: Costs,
    /// The hosts of the large fat tree.
    pub hosts: usize,
    /// There, each host sends one packet on a connection with the most QPs.
    pub idle: Costs,
    /// There, a 1 MB permutation.
    pub scale: Costs,
}

/// Measures the simulator, on this thread. `progress` is told each step, and the share of the work
/// before it.
pub fn measure(
    seeds: u64,
    large: &Topology,
    mut progress: impl FnMut(&str, f64),
) -> Result<Fabric, BenchmarkError> {
    // A process's peak of memory never falls, so the large runs go from the smallest up.
    let idle = cost::idle(large, |done| progress("idle hosts", 0.05 * done))?;
    let speed = cost::speed(|done| progress("speed", 0.05 + 0.05 * done))?;
    let baseline = baseline::compare(seeds, |done| progress("baseline", 0.1 + 0.3 * done))?;
    let scale = cost::scale(large, |done| progress("the large fat tree", 0.4 + 0.6 * done))?;
    let baseline_error = baseline.iter().map(|case| case.error.abs()).fold(0.0, f64::max);
    let hosts = large.hosts();
    Ok(Fabric { seeds, baseline_error, baseline, speed, hosts, idle, scale })
}

fn draw(topology: &Topology, spec: &str) -> Result<Workload, BenchmarkError> {
    Ok(Pattern::from_specs(&[spec.into()], topology)?.draw(topology, 1))
}
