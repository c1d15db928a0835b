//! `heddle bench lossless`.

use clap::{Args, value_parser};
use heddle_sim::bench::{Cycles, Engine};
use heddle_sim::benchmark::lossless::{self, Churn, Lossless, Plan};

use super::rows::{
    COUNT, CYCLES, NANOSECONDS, NUMBER, PERCENT, Row, Target, Unit, print_rtl_rows, row,
};
use super::{announce_rtl, with_bar};
use crate::output::{Failure, Output};

#[derive(Args)]
pub struct Options {
    /// Run every frame size from 64 to 9,216 bytes instead of a sample (an hour or more)
    #[arg(long)]
    every_size: bool,
    /// The cycles of random traffic
    #[arg(long, value_name = "NUMBER", default_value_t = 500_000)]
    #[arg(value_parser = value_parser!(u64).range(1..=1_000_000_000))]
    cycles: u64,
    /// The seed of random routes and traffic
    #[arg(long, value_name = "NUMBER", default_value_t = 1)]
    seed: u64,
}

pub fn run(Options { every_size, cycles, seed }: Options, output: Output) -> Result<(), Failure> {
    let lengths = if every_size { Plan::every_length() } else { Plan::sample_lengths() };
    let plan = Plan { engine: Engine::Rtl, lengths, random_traffic: Cycles(cycles), seed };
    announce_rtl(plan.lengths.len());
    let results = with_bar(|progress| lossless::measure(&plan, progress))?;
    let Churn { cycles, frames_in, overflows, pauses_sent, mirrored, reconfigurations, .. } =
        results.random;
    let setting = format!(
        "{} frame sizes; 300 m cables; data on DSCP 26, priority 3; CNPs on DSCP 48; seed {seed}.\n\
         Random traffic: {cycles} cycles, {frames_in} frames, {overflows} overflows, {pauses_sent} \
         PFC frames sent, {mirrored} frames mirrored, {reconfigurations} reconfigurations.",
        results.sizes_measured,
    );
    print_rtl_rows(output, &results, &rows(&results), &setting)
}

fn rows(Lossless { relay, paused, contended, shares, random, .. }: &Lossless) -> Vec<Row> {
    use Target::{AtLeast, AtMost, Exactly, None};
    let share = |name: &str, share: f64, target| row(name, CYCLES, 100.0 * share, PERCENT, target);
    let time = |name: &str, nanos, target| row(name, CYCLES, nanos, NANOSECONDS, target);
    let none_of = |name: &str, count: u64| row(name, COUNT, count as f64, NUMBER, AtMost(0.0));
    let mut rows = vec![
        share("Relay: line rate, port to port", relay.crossing_line_rate, AtLeast(100.0)),
        share("Relay: line rate, back out of each port", relay.hairpin_line_rate, AtLeast(100.0)),
        share("Relay: line rate, either port at random", relay.mixed_line_rate, None),
        time("Relay: last beat in to first beat out, egress idle", relay.forward_ns, AtMost(160.0)),
        time("Relay: the same at line rate", relay.forward_loaded_ns, None),
        none_of("Relay: frames not on their route", relay.unrouted_frames),
        row("Relay: writes of each beat", COUNT, relay.writes_per_beat, Unit("", 3), Exactly(1.0)),
        none_of("Relay: lines across PCIe", relay.dma_lines),
    ];
    for (kind, it) in [("Far side pauses", paused), ("Inputs contend", contended)] {
        let worst = format!("{kind}: egress busy, worst size ({} bytes)", it.worst_size);
        rows.extend([
            none_of(&format!("{kind}: lossless frames lost"), it.drops),
            share(&worst, it.egress_busy, AtLeast(99.0)),
            share(&format!("{kind}: most headroom used"), it.headroom_used, None),
            time(&format!("{kind}: longest wait of a CNP"), it.cnp_wait_ns, None),
        ]);
    }
    rows.extend([
        share("A flooding tenant's cost to another", shares.flood_cost, AtMost(1.0)),
        share("The same while it spends the default excess", shares.onset_flood_cost, None),
        share("The same with no rate limit", shares.unlimited_flood_cost, None),
        share("A class's distance from its weight", shares.weight_error, AtMost(1.0)),
        none_of("Random traffic: frames unaccounted for", random.unaccounted_frames),
        none_of("Random traffic: cells leaked", random.leaked_cells),
    ]);
    rows
}
