//! `heddle bench`: the product's figures, measured.

mod agent;
#[cfg(feature = "etcd")]
mod control;
mod datapath;
mod fabric;
mod lossless;
mod replay;
mod rows;
mod scheduler;
mod spray;

use anyhow::anyhow;
use clap::{Args, Subcommand, value_parser};
use heddle_sim::bench::Engine;
use heddle_sim::benchmark::BenchmarkError;
use indicatif::{ProgressBar, ProgressStyle};

use crate::output::{Failure, Output, note};

#[derive(Subcommand)]
pub enum Bench {
    /// Measure throughput, latency and the flow table on the full-size RTL
    Datapath(datapath::Options),
    /// Measure relaying, PFC, tenants' and classes' shares, and leaks on the full-size RTL
    Lossless(lossless::Options),
    /// Measure the fabric simulator: its agreement with ns-3, its speed and its memory
    Fabric(fabric::Options),
    /// Measure spraying in simulated fabrics, beside ECMP
    Spray(spray::Options),
    /// Measure the QP scheduler: its costs on this host, and its gains in simulation
    Scheduler(scheduler::Options),
    /// Measure `heddle replay` on the model: its speed beside tshark, and its memory
    Replay(replay::Options),
    /// Measure what an agent with a full load of flows costs its host
    Agent(agent::Options),
    /// Measure the control plane on a real etcd: a rollout, its traffic, and failovers
    #[cfg(feature = "etcd")]
    Control(control::Options),
}

/// The seeds of a benchmark that takes means.
#[derive(Args)]
struct Seeds {
    /// The runs of each case
    #[arg(long, value_name = "NUMBER", default_value_t = 5)]
    #[arg(value_parser = value_parser!(u32).range(1..=1000))]
    seeds: u32,
    /// The first seed
    #[arg(long, value_name = "NUMBER", default_value_t = 1)]
    seed: u32,
}

impl Seeds {
    fn first_and_last(&self) -> (u64, u64) {
        (self.seed.into(), u64::from(self.seed) + u64::from(self.seeds - 1))
    }
}

pub fn run(bench: Bench, output: Output) -> Result<(), Failure> {
    if matches!(bench, Bench::Datapath(_) | Bench::Lossless(_))
        && !Engine::BUILT.contains(&Engine::Rtl)
    {
        return Err(Failure::bad_input(anyhow!(
            "this benchmark measures the RTL, which this build lacks: build with the feature `rtl`"
        )));
    }
    match bench {
        Bench::Datapath(options) => datapath::run(options, output),
        Bench::Lossless(options) => lossless::run(options, output),
        Bench::Fabric(options) => fabric::run(options, output),
        Bench::Spray(options) => spray::run(options, output),
        Bench::Replay(options) => replay::run(options, output),
        Bench::Agent(options) => agent::run(options, output),
        #[cfg(feature = "etcd")]
        Bench::Control(options) => control::run(options, output),
        Bench::Scheduler(options) => scheduler::run(options, output),
    }
}

fn announce_rtl(sizes: usize) {
    note(format_args!("simulating {sizes} frame sizes on the RTL; this takes minutes"));
}

/// Shows a bar while `measure` tells it each step, and the share of the work before it.
fn with_bar<T>(
    measure: impl FnOnce(&mut dyn FnMut(&str, f64)) -> Result<T, BenchmarkError>,
) -> Result<T, Failure> {
    const STEPS: u64 = 1000;
    let bar = ProgressBar::new(STEPS)
        .with_style(ProgressStyle::with_template("{bar:30} {percent:>3}% {msg}")?);
    let results = measure(&mut |step, share| {
        bar.set_message(step.to_owned());
        bar.set_position((share * STEPS as f64) as u64);
    });
    bar.finish_and_clear();
    Ok(results?)
}
