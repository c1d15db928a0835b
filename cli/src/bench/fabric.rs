//! `heddle bench fabric`.

use clap::{Args, value_parser};
use heddle_sim::benchmark::fabric::{self, Comparison, Costs, Fabric};
use heddle_sim::fabric::topology::Topology;

use super::rows::{HOST_CPU, HOST_MEMORY, NUMBER, Row, SIMULATED, Target, Unit, print_rows, row};
use super::with_bar;
use crate::output::{Failure, Output};

#[derive(Args)]
pub struct Options {
    /// The runs of each case of the baseline
    #[arg(long, value_name = "NUMBER", default_value_t = 10)]
    #[arg(value_parser = value_parser!(u64).range(1..=1000))]
    seeds: u64,
    /// The ports of a switch in the large fat tree. The targets are for 40, which gives 16,000 hosts
    #[arg(long, value_name = "NUMBER", default_value_t = 40)]
    ports: u32,
}

pub fn run(Options { seeds, ports }: Options, output: Output) -> Result<(), Failure> {
    let large = Topology::from_spec(&format!("fat-tree:{ports}")).map_err(Failure::bad_input)?;
    let results = with_bar(|progress| fabric::measure(seeds, &large, progress))?;
    let setting = format!(
        "Baseline: ECMP with the preset conweave-ns3 against ConWeave's ns-3 simulator; means of \
         {seeds} seeds.\nThe rest: the preset mlx5 and model cards, on one core. Memory is the \
         whole process's peak.\nThe large tree is fat-tree:{ports}, of {} hosts.",
        results.hosts
    );
    print_rows(output, &results, &rows(&results), &setting)
}

fn rows(Fabric { baseline, speed, hosts, idle, scale, .. }: &Fabric) -> Vec<Row> {
    use Target::{AtLeast, AtMost, None};
    let mut rows = Vec::new();
    for Comparison { name, simulated, ns3, error } in baseline {
        let time = |what: &str, here, there: f64| {
            row(&format!("{name}: {what} (ns-3: {there})"), SIMULATED, here, Unit(" us", 0), None)
        };
        let distance = format!("{name}: distance from ns-3");
        rows.extend([
            time("makespan", simulated.makespan_us, ns3.makespan_us),
            time("mean flow time", simulated.flow_time_us, ns3.flow_time_us),
            row(&distance, SIMULATED, 100.0 * error.abs(), Unit("%", 1), AtMost(15.0)),
        ]);
    }
    for (with_cards, kind, least_speed) in [(false, "No cards", 1e6), (true, "Cards", 4e5)] {
        let pick = |costs: &Costs| if with_cards { costs.with_cards } else { costs.without_cards };
        let [speed, idle, scale] = [speed, idle, scale].map(pick);
        let (idle_kb, scale_gb) =
            (idle.peak_bytes as f64 / *hosts as f64 / 1e3, scale.peak_bytes as f64 / 1e9);
        let row = |what: &str, source, value, unit, target| {
            row(&format!("{kind}: {what}"), source, value, unit, target)
        };
        rows.extend([
            row(
                "data packets a second",
                HOST_CPU,
                speed.packets_per_s,
                NUMBER,
                AtLeast(least_speed),
            ),
            row(
                "large tree, 1 MB permutation",
                HOST_CPU,
                scale.cpu_s,
                Unit(" s", 1),
                AtMost(300.0),
            ),
            row("the same", HOST_MEMORY, scale_gb, Unit(" GB", 2), AtMost(8.0)),
            row("each host that sends one packet", HOST_MEMORY, idle_kb, Unit(" KB", 1), None),
        ]);
    }
    rows
}
