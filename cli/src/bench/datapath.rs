//! `heddle bench datapath`.

use clap::Args;
use heddle_sim::benchmark::datapath::{self, Datapath, Fill, Plan};

use super::rows::{
    COUNT, CYCLES, HOST, HOST_CPU, NANOSECONDS, NUMBER, PERCENT, Row, Target, Unit, print_rtl_rows,
    row,
};
use super::{announce_rtl, with_bar};
use crate::output::{Failure, Output};

#[derive(Args)]
pub struct Options {
    /// Run every frame size from 64 to 9,216 bytes, not a sample
    #[arg(long)]
    every_size: bool,
    /// The seed of keys, actions and traffic
    #[arg(long, value_name = "NUMBER", default_value_t = 1)]
    seed: u64,
}

pub fn run(options: Options, output: Output) -> Result<(), Failure> {
    let plan = if options.every_size { Plan::every_size } else { Plan::sample }(options.seed);
    announce_rtl(plan.lengths.len());
    let results = with_bar(|progress| datapath::measure(&plan, progress))?;
    let Datapath { sizes_measured, flows, table_slots, seed, .. } = results;
    let setting = format!(
        "Both ports loaded; {sizes_measured} frame sizes, each with 1 flow and with {flows}; \
         {table_slots} slots; seed {seed}."
    );
    print_rtl_rows(output, &results, &rows(&results), &setting)
}

fn rows(it: &Datapath) -> Vec<Row> {
    use Target::{AtLeast, AtMost, None};
    let [mpps, rate] = [Unit(" Mpps", 1), Unit(" M/s", 1)];
    let worst = it.worst_size.map_or(String::new(), |size| format!(" ({size} bytes)"));
    let mut rows = vec![
        row("Throughput at 64 bytes", CYCLES, it.mpps_64b, mpps, AtLeast(297.6)),
        row("The same in software: the model on one core", HOST_CPU, it.model_mpps_64b, mpps, None),
        row("The model with one flow alone", HOST_CPU, it.model_one_flow_mpps_64b, mpps, None),
        row(
            &format!("Line rate at the worst size{worst}"),
            CYCLES,
            100.0 * it.worst_size_line_rate,
            PERCENT,
            AtLeast(100.0),
        ),
        row("Frames lost", COUNT, it.lost_frames as f64, NUMBER, AtMost(0.0)),
        row("Misses of installed flows", COUNT, it.missed_frames as f64, NUMBER, AtMost(0.0)),
        row("Last beat in to verdict", CYCLES, it.classify_ns, NANOSECONDS, AtMost(80.0)),
        row(
            "Last beat in to first beat out, egress idle",
            CYCLES,
            it.forward_ns,
            NANOSECONDS,
            AtMost(160.0),
        ),
        row("The same at line rate", CYCLES, it.forward_loaded_ns, NANOSECONDS, None),
        row("First bit to first bit, 64 bytes", CYCLES, it.first_bit_64b_ns, NANOSECONDS, None),
        row("First bit to first bit, worst size", CYCLES, it.first_bit_ns, NANOSECONDS, None),
    ];
    for (keys, fill) in [("random", it.random_keys), ("sequential", it.sequential_keys)] {
        let Fill { table_load, card_installs_per_s: card, host_installs_per_s: host, .. } = fill;
        rows.extend([
            row(
                &format!("Table load, {keys} keys"),
                COUNT,
                100.0 * table_load,
                PERCENT,
                AtLeast(97.0),
            ),
            row(
                &format!("Installs by the card, {keys} keys"),
                CYCLES,
                card / 1e6,
                rate,
                AtLeast(6.0),
            ),
            row(
                &format!("Installs by one core, {keys} keys"),
                HOST,
                host / 1e6,
                rate,
                AtLeast(6.0),
            ),
            row(
                "The same, sharing it with the RTL simulator",
                HOST,
                fill.host_beside_rtl_installs_per_s / 1e6,
                rate,
                None,
            ),
        ]);
    }
    let name = "Loaded cycles that the RTL simulator runs a second";
    rows.push(row(name, HOST_CPU, it.simulated_cycles_per_s, NUMBER, None));
    rows
}
