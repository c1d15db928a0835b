//! `heddle bench control`.

use std::env;
use std::time::Duration;

use anyhow::anyhow;
use clap::{Args, value_parser};
use heddle_control::benchmark::{self, FIRST_RULES, PEERS, Results, Shape, Traffic};
use heddle_sim::benchmark::agent::AgentCost;
use indicatif::HumanCount;
use serde::Serialize;

use super::agent;
use super::rows::{HOST, HOST_COUNT, NUMBER, PERCENT, Row, Target, Unit, print_rows, row};
use crate::cluster::roles::stop;
use crate::output::{Failure, Output, note};

/// A smaller run measures a smaller agent too.
const FLOWS_PER_AGENT: u32 = 5;

#[derive(Serialize)]
struct Figures {
    #[serde(flatten)]
    cluster: Results,
    agent: AgentCost,
}

#[derive(Args)]
pub struct Options {
    /// The agents, rounded up to whole racks
    #[arg(long, value_name = "NUMBER", default_value_t = 20_000)]
    #[arg(value_parser = value_parser!(u32).range(1..=100_000))]
    agents: u32,
    /// The agents in a rack
    #[arg(long, value_name = "NUMBER", default_value_t = 40)]
    #[arg(value_parser = value_parser!(u32).range(20..=250))]
    rack_size: u32,
    /// Count traffic for this long at each size
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    #[arg(value_parser = value_parser!(u64).range(1..=600))]
    window: u64,
    /// Be one of its child processes
    #[arg(long, hide = true)]
    worker: bool,
}

pub fn run(
    Options { agents, rack_size, window, worker }: Options,
    output: Output,
) -> Result<(), Failure> {
    if worker {
        return Ok(benchmark::work()?);
    }
    let shape = Shape { racks: agents.div_ceil(rack_size), rack_size };
    let results = measure(shape, Duration::from_secs(window))?;
    // Afterwards, so that it has the host to itself.
    let agent =
        agent::measure((FLOWS_PER_AGENT * agents).min(agent::FLOWS), (4 * window).min(100) as u32)?;
    let rows = Vec::from_iter(rows(&results).into_iter().chain(agent::rows(&agent)));
    let setting = format!(
        "Three members of etcd, three orchestrators, {} controllers and their agents share this \
         host's CPUs, and speak clear text over loopback.\nEach agent has one lightweight card, \
         which plans {FIRST_RULES} rules or more and reports {PEERS} peers.",
        shape.racks,
    );
    print_rows(output, &Figures { cluster: results, agent }, &rows, &setting)
}

#[tokio::main(flavor = "current_thread")]
async fn measure(shape: Shape, window: Duration) -> anyhow::Result<Results> {
    let (heddle, stop) = (env::current_exe()?, stop()?);
    tokio::select! {
        results = benchmark::measure(&heddle, shape, window, |step| note(step)) => Ok(results?),
        () = stop => Err(anyhow!("interrupted")),
    }
}

fn rows(results: &Results) -> Vec<Row> {
    use Target::{AtMost, Exactly, None};
    let time = |name: &str, seconds, target| row(name, HOST, seconds, Unit(" s", 2), target);
    let Results { rollout, .. } = results;
    let mut rows = vec![
        row("Agents", HOST_COUNT, results.agents.into(), NUMBER, None),
        time("A change reaches every card", rollout.rollout_s, AtMost(5.0)),
        time(
            &format!("Of that, the trial with its watch of {} s", rollout.watch_s),
            rollout.trial_s,
            None,
        ),
        time("It is final, after the same watch of all racks", rollout.settled_s, None),
        row(
            "Top-level traffic, beside the agents'",
            HOST_COUNT,
            100.0 * results.top_traffic_share,
            PERCENT,
            AtMost(6.25),
        ),
    ];
    rows.extend(results.traffic.iter().map(
        |&Traffic { racks, agents, top_bytes_per_s, .. }| {
            let name = format!(
                "Top-level traffic of {} agents in {racks} racks",
                HumanCount(agents.into())
            );
            row(&name, HOST_COUNT, top_bytes_per_s / 1e3, Unit(" KB/s", 1), None)
        },
    ));
    let lost = format!("Acknowledged changes lost, of {}", results.acknowledged_changes);
    rows.extend([
        time("A killed orchestrator is replaced", results.orchestrator_failover_s, AtMost(5.0)),
        time("A killed controller is replaced", results.controller_failover_s, AtMost(5.0)),
        time("A frozen orchestrator is replaced", results.frozen_failover_s, None),
        row(&lost, HOST_COUNT, results.lost_changes as f64, NUMBER, Exactly(0.0)),
    ]);
    rows
}
