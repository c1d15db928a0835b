//! What `heddle bench` measures, but for the control plane. Each module has one `measure`.

pub mod agent;
pub mod datapath;
pub mod fabric;
pub mod lossless;
pub mod replay;
pub mod scheduler;
pub mod spray;
mod usage;

use std::ops::RangeInclusive;

use heddle_abi::headers::{MAX_FRAME, MIN_FRAME};

use crate::bench::BenchError;
use crate::fabric::outcome::Run;

/// The lengths of frames, without FCS.
const LENGTHS: RangeInclusive<usize> = MIN_FRAME..=MAX_FRAME;

/// Why a benchmark could not finish.
#[derive(Debug, thiserror::Error)]
pub enum BenchmarkError {
    /// There is no card to measure.
    #[error(transparent)]
    Bench(#[from] BenchError),
    /// The driver failed.
    #[error(transparent)]
    Driver(#[from] heddle_driver::Error),
    /// The driver refused the benchmark's configuration.
    #[error(transparent)]
    Config(#[from] heddle_driver::config::ConfigError),
    /// A PFC frame that was due did not come.
    #[error("the card sent no {0} though its buffer called for one: run `make test` to find why")]
    Silent(&'static str),
    /// Frames came in that the card never judged.
    #[error("the core gave no verdict on {0} frames at line rate: run `make test` to find why")]
    Overrun(usize),
    /// A fabric could not be made.
    #[error(transparent)]
    Topology(#[from] crate::fabric::topology::TopologyError),
    /// Its traffic could not be made.
    #[error(transparent)]
    Workload(#[from] crate::fabric::workload::WorkloadError),
    /// It could not be run.
    #[error(transparent)]
    Fabric(#[from] crate::fabric::FabricError),
    /// A run that should finish gave up.
    #[error("a simulated fabric left {0} messages unfinished: run `make test` to find why")]
    Unfinished(u64),
    /// There is no memory for the scheduler's pool.
    #[error(transparent)]
    Pool(#[from] heddle_scheduler::memory::PoolError),
    /// The system does not tell what a run costs.
    #[error("cannot read what this process has used from {0}: this benchmark needs Linux")]
    Unmetered(String),
    /// An agent could not be run.
    #[error("cannot measure the agent: {0}")]
    Agent(String),
    /// A capture could not be made or read.
    #[error("cannot measure replay")]
    Replay(#[source] std::io::Error),
}

/// Refuses a fabric's run that left messages unfinished.
fn finished(run: Run) -> Result<Run, BenchmarkError> {
    match run.flows.unfinished {
        0 => Ok(run),
        left => Err(BenchmarkError::Unfinished(left)),
    }
}
