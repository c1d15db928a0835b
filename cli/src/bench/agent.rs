//! `heddle bench agent`.

use std::env;

use clap::{Args, value_parser};
use heddle_sim::benchmark::agent::{self, AgentCost};
use indicatif::HumanCount;

use super::rows::{
    HOST, HOST_CPU, HOST_MEMORY, NUMBER, PERCENT, Row, Target, Unit, print_rows, row,
};
use crate::output::{Failure, Output, note};

/// The load for which the targets are set.
pub const FLOWS: u32 = 100_000;

#[derive(Args)]
pub struct Options {
    /// The flows in the card's table
    #[arg(long, value_name = "NUMBER", default_value_t = FLOWS)]
    #[arg(value_parser = value_parser!(u32).range(1..=120_000))]
    flows: u32,
    /// The seconds for which they carry frames
    #[arg(long, value_name = "NUMBER", default_value_t = 20)]
    #[arg(value_parser = value_parser!(u32).range(1..=100))]
    seconds: u32,
}

pub fn run(Options { flows, seconds }: Options, output: Output) -> Result<(), Failure> {
    let cost = measure(flows, seconds)?;
    print_rows(output, &cost, &rows(&cost), "The card is the model. Nothing here ran on hardware.")
}

pub fn measure(flows: u32, seconds: u32) -> Result<AgentCost, Failure> {
    note(format_args!("running an agent with {} flows", HumanCount(flows.into())));
    Ok(agent::measure(&env::current_exe()?, flows, seconds)?)
}

pub fn rows(cost: &AgentCost) -> Vec<Row> {
    use Target::{AtMost, None};
    let busy = format!("An agent with {} busy flows: of one core", HumanCount(cost.flows as u64));
    vec![
        row(&busy, HOST_CPU, 100.0 * cost.cpu_share, PERCENT, AtMost(2.0)),
        row("Their frames a second", HOST, cost.frames_per_s, NUMBER, None),
        row(
            "The same agent while they idle",
            HOST_CPU,
            100.0 * cost.idle_cpu_share,
            PERCENT,
            AtMost(2.0),
        ),
        row(
            "Its memory at most",
            HOST_MEMORY,
            cost.peak_bytes as f64 / 1e6,
            Unit(" MB", 0),
            AtMost(128.0),
        ),
        row("Listing every flow", HOST, cost.listing_s, Unit(" s", 2), None),
    ]
}
