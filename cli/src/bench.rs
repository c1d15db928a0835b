//! `heddle bench`: the product's figures, measured.

use anyhow::anyhow;
use clap::{Args, Subcommand};
use heddle_sim::bench::BenchError;
use heddle_sim::benchmark::{self, BenchmarkError, Fill, Plan};
use indicatif::{ProgressBar, ProgressStyle};

use crate::output::{Failure, Output, note, table};

#[derive(Subcommand)]
pub enum Bench {
    /// Measure throughput, latency and the flow table on the full-size RTL
    Datapath(Datapath),
}

#[derive(Args)]
pub struct Datapath {
    /// Run every frame size from 64 to 9,216 bytes, not a sample
    #[arg(long)]
    every_size: bool,
    /// The seed of keys, actions and traffic
    #[arg(long, value_name = "NUMBER", default_value_t = 1)]
    seed: u64,
}

pub fn run(Bench::Datapath(options): Bench, output: Output) -> Result<(), Failure> {
    const STEPS: u64 = 1000;
    let plan = if options.every_size { Plan::every_size } else { Plan::sample }(options.seed);
    note(format_args!(
        "simulating {} frame sizes on the RTL; this takes minutes",
        plan.lengths.len()
    ));
    let bar = ProgressBar::new(STEPS)
        .with_style(ProgressStyle::with_template("{bar:30} {percent:>3}% {msg}")?);
    let results = benchmark::datapath(&plan, |step, share| {
        bar.set_message(step.to_owned());
        bar.set_position((share * STEPS as f64) as u64);
    });
    bar.finish_and_clear();
    let results = results.map_err(|error| match error {
        BenchmarkError::Bench(BenchError::NoRtl) => Failure::bad_input(anyhow!(
            "this benchmark measures the RTL, which this build lacks: build with the feature `rtl`"
        )),
        _ => error.into(),
    })?;

    let rows = rows(&results);
    output.print(&results, || text(&results, &rows))?;
    // The host's figures depend on this machine, so they fail nothing.
    let missed = rows.iter().filter(|row| row.source != HOST && row.misses_target());
    match &missed.map(|row| row.name.as_str()).collect::<Vec<_>>()[..] {
        [] => Ok(()),
        names => Err(anyhow!("these miss their targets: {}", names.join("; ")).into()),
    }
}

const CYCLES: &str = "RTL cycles";
const COUNT: &str = "RTL count";
const HOST: &str = "host wall time";

#[derive(Clone, Copy)]
enum Target {
    None,
    AtLeast(f64),
    AtMost(f64),
}

/// What follows a figure, and its decimals.
#[derive(Clone, Copy)]
struct Unit(&'static str, usize);

struct Row {
    name: String,
    source: &'static str,
    value: f64,
    unit: Unit,
    target: Target,
}

impl Row {
    fn misses_target(&self) -> bool {
        match self.target {
            Target::None => false,
            Target::AtLeast(least) => self.value < least,
            Target::AtMost(most) => self.value > most,
        }
    }

    fn cells(&self) -> [String; 5] {
        let Unit(unit, decimals) = self.unit;
        let (target, verdict) = match (self.target, self.misses_target()) {
            (Target::None, _) => (String::new(), ""),
            (Target::AtLeast(target) | Target::AtMost(target), misses) => {
                (format!("{target}{unit}"), if misses { "MISSED" } else { "met" })
            }
        };
        let value = format!("{:.decimals$}{unit}", self.value);
        [self.name.clone(), self.source.into(), value, target, verdict.into()]
    }
}

fn rows(it: &benchmark::Datapath) -> Vec<Row> {
    use Target::{AtLeast, AtMost, None};
    let [mpps, percent, frames] = [Unit(" Mpps", 1), Unit("%", 2), Unit("", 0)];
    let [ns, rate] = [Unit(" ns", 1), Unit(" M/s", 1)];
    let row = |name: &str, source, value, unit, target| Row {
        name: name.into(),
        source,
        value,
        unit,
        target,
    };
    let worst = it.worst_size.map_or(String::new(), |size| format!(" ({size} bytes)"));
    let mut rows = vec![
        row("Throughput at 64 bytes", CYCLES, it.mpps_64b, mpps, AtLeast(297.6)),
        row(
            &format!("Line rate at the worst size{worst}"),
            CYCLES,
            100.0 * it.worst_size_line_rate,
            percent,
            AtLeast(100.0),
        ),
        row("Frames lost", COUNT, it.lost_frames as f64, frames, AtMost(0.0)),
        row("Misses of installed flows", COUNT, it.missed_frames as f64, frames, AtMost(0.0)),
        row("Last beat in to verdict", CYCLES, it.classify_ns, ns, AtMost(80.0)),
        row(
            "Last beat in to first beat out, egress idle",
            CYCLES,
            it.forward_ns,
            ns,
            AtMost(160.0),
        ),
        row("The same at line rate", CYCLES, it.forward_loaded_ns, ns, None),
        row("First bit to first bit, 64 bytes", CYCLES, it.first_bit_64b_ns, ns, None),
        row("First bit to first bit, worst size", CYCLES, it.first_bit_ns, ns, None),
    ];
    for (keys, fill) in [("random", it.random_keys), ("sequential", it.sequential_keys)] {
        let Fill { table_load, card_installs_per_s: card, host_installs_per_s: host, .. } = fill;
        rows.extend([
            row(
                &format!("Table load, {keys} keys"),
                COUNT,
                100.0 * table_load,
                percent,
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
    rows
}

fn text(results: &benchmark::Datapath, rows: &[Row]) -> String {
    let benchmark::Datapath { sizes_measured, flows, table_slots, seed, .. } = results;
    format!(
        "{}\n\nBoth ports loaded; {sizes_measured} frame sizes, each with 1 flow and with {flows}; \
         {table_slots} slots; seed {seed}.\n\
         Cycles are simulated at 300 MHz, without MAC and PHY. Nothing here ran on hardware.",
        table(&["figure", "source", "measured", "target", ""], 2, rows.iter().map(Row::cells)),
    )
}
