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
use clap::Subcommand;
use heddle_sim::bench::Engine;
use heddle_sim::benchmark::BenchmarkError;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::output::{Failure, Output, note, table};
use rows::Row;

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

fn with_progress<T>(
    sizes: usize,
    measure: impl FnOnce(&mut dyn FnMut(&str, f64)) -> Result<T, BenchmarkError>,
) -> Result<T, Failure> {
    note(format_args!("simulating {sizes} frame sizes on the RTL; this takes minutes"));
    with_bar(measure)
}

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

/// As [`print_rows`], for figures of the RTL.
fn report(
    output: Output,
    results: &impl Serialize,
    rows: &[Row],
    setting: &str,
) -> Result<(), Failure> {
    let caveat =
        "Cycles are simulated at 300 MHz, without MAC and PHY. Nothing here ran on hardware.";
    print_rows(output, results, rows, &format!("{setting}\n{caveat}"))
}

/// Prints the results, and fails if one misses its target.
fn print_rows(
    output: Output,
    results: &impl Serialize,
    rows: &[Row],
    setting: &str,
) -> Result<(), Failure> {
    output.print(results, || {
        let header = ["figure", "source", "measured", "target", ""];
        format!("{}\n\n{setting}", table(&header, 2, rows.iter().map(Row::cells)))
    })?;
    let missed = rows.iter().filter(|row| row.fails());
    match &missed.map(|row| row.name.as_str()).collect::<Vec<_>>()[..] {
        [] => Ok(()),
        names => Err(anyhow!("these miss their targets: {}", names.join("; ")).into()),
    }
}
