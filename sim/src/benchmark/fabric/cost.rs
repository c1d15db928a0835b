//! The processor time and the memory that runs take.

use serde::Serialize;

use super::{BenchmarkError, draw};
use crate::benchmark::finished;
use crate::benchmark::usage::{peak_bytes, thread_time};
use crate::fabric::topology::Topology;
use crate::fabric::{Balance, MAX_QPS, Scenario};

/// What a run with `mlx5` NICs costs, from setting up its cards to its lower bound.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Cost {
    /// On one core.
    pub cpu_s: f64,
    /// The data packets that NICs sent, over that time.
    pub packets_per_s: f64,
    /// The most that the whole process had held by its end.
    pub peak_bytes: u64,
}

/// One scenario, twice.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Costs {
    /// With ECMP alone.
    pub without_cards: Cost,
    /// With the model in every host.
    pub with_cards: Cost,
}

pub fn idle(topology: &Topology, progress: impl FnMut(f64)) -> Result<Costs, BenchmarkError> {
    let workload = draw(topology, "permutation:1KB")?;
    both(Scenario { qps: MAX_QPS, ..Scenario::new(topology, &workload) }, progress)
}

pub fn speed(progress: impl FnMut(f64)) -> Result<Costs, BenchmarkError> {
    let topology = Topology::from_spec("leaf-spine:8x8x8")?;
    both(Scenario::new(&topology, &draw(&topology, "permutation:16MB")?), progress)
}

pub fn scale(topology: &Topology, progress: impl FnMut(f64)) -> Result<Costs, BenchmarkError> {
    both(Scenario::new(topology, &draw(topology, "permutation:1MB")?), progress)
}

fn both(scenario: Scenario, mut progress: impl FnMut(f64)) -> Result<Costs, BenchmarkError> {
    let payload = scenario.workload.payload();
    let mut delivered = 0;
    let mut cost = |balance| {
        let before = thread_time()?;
        let run = Scenario { balance, ..scenario }.run(|bytes| {
            delivered += bytes;
            progress(delivered as f64 / (2 * payload) as f64);
        })?;
        let run = finished(run)?;
        let cpu_s = (thread_time()? - before).as_secs_f64();
        let packets_per_s = run.counts.data_packets as f64 / cpu_s;
        Ok::<_, BenchmarkError>(Cost { cpu_s, packets_per_s, peak_bytes: peak_bytes("self")? })
    };
    Ok(Costs { without_cards: cost(Balance::Ecmp)?, with_cards: cost(Balance::Heddle)? })
}
