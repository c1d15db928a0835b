//! `heddle bench spray`.

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser};
use heddle_sim::bench::{BenchError, Engine};
use heddle_sim::benchmark::spray::{self, CASES, Case, Figure, Measured, Outcome};

use super::rows::{CYCLES, NUMBER, Row, SIMULATED, Source, Target, Unit, print_rows, row};
use super::{Seeds, with_bar};
use crate::engine::EngineName;
use crate::output::{Failure, Output};

/// How far the RTL may be from the model, as a percentage.
const MOST_DISTANCE: f64 = 3.0;

#[derive(Args)]
pub struct Options {
    /// The cases to run [default: all, or on the RTL pair, pair-1024 and small-fabric]
    #[arg(long = "case", value_name = "NAME", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = case_keys())]
    keys: Vec<String>,
    /// What stands in for the cards. The RTL is also compared with the model
    #[arg(long, value_enum, ignore_case = true, default_value = "model")]
    engine: EngineName,
    #[command(flatten)]
    seeds: Seeds,
}

fn case_keys() -> PossibleValuesParser {
    PossibleValuesParser::new(CASES.iter().map(|case| PossibleValue::new(case.key).help(case.name)))
}

pub fn run(Options { keys, engine, seeds }: Options, output: Output) -> Result<(), Failure> {
    let engine = Engine::from(engine);
    if !Engine::BUILT.contains(&engine) {
        return Err(Failure::bad_input(BenchError::NoRtl));
    }
    let is_chosen = |case: &Case| match keys[..] {
        [] => engine == Engine::Model || case.suits_rtl,
        _ => keys.iter().any(|key| key.eq_ignore_ascii_case(case.key)),
    };
    let cases = Vec::from_iter(CASES.iter().copied().filter(is_chosen));
    let (first, last) = seeds.first_and_last();
    let outcomes = with_bar(|progress| spray::measure(&cases, engine, first..=last, progress))?;
    let (source, cards) =
        if engine == Engine::Rtl { (CYCLES, "RTL") } else { (SIMULATED, "model") };
    let setting = format!(
        "Means of seeds {first} to {last}, with {cards} cards and mlx5 NICs, pair set-up included.\n\
         The fabric is leaf-spine:8x8x8, or 8x4x8 for 2:1, unless the case names another."
    );
    print_rows(output, &outcomes, &rows(&outcomes, source), &setting)
}

fn rows(outcomes: &[Outcome], source: Source) -> Vec<Row> {
    let mut rows = Vec::new();
    for Outcome { name, figures, .. } in outcomes {
        rows.extend(figures.iter().flat_map(|figure| figure_rows(name, figure, source)));
    }
    let reordered = outcomes.iter().map(|outcome| outcome.reordered as f64).sum();
    let name = "All cases: packets that reach a NIC out of order";
    rows.push(row(name, source, reordered, NUMBER, Target::Exactly(0.0)));
    rows
}

fn figure_rows(case: &str, measured: &Measured, source: Source) -> Vec<Row> {
    let Measured { goal, heddle, ecmp, gain, model } = *measured;
    let (what, unit @ Unit(suffix, decimals)) = match goal.figure {
        Figure::OverIdeal => ("time over ideal", Unit("", 3)),
        Figure::LineShare => ("share of line rate", Unit("%", 1)),
        Figure::Goodput => ("goodput", Unit(" Gb/s", 1)),
        Figure::MeanTime => ("mean time", Unit(" us", 1)),
        Figure::P99Time => ("p99 time", Unit(" us", 1)),
        Figure::Timeouts => ("NIC timeouts", Unit("", 1)),
    };
    let row = |tail: &str, value, unit, target: Option<Target>| {
        row(&format!("{case}: {what}{tail}"), source, value, unit, target.unwrap_or(Target::None))
    };
    let ecmp = ecmp.map_or("does not finish".into(), |ecmp| format!("{ecmp:.decimals$}{suffix}"));
    let target = goal.most.map(Target::AtMost).or(goal.least.map(Target::AtLeast));
    let mut rows = vec![row(&format!(" (ECMP: {ecmp})"), heddle, unit, target)];
    if let Some((gain, least)) = gain.zip(goal.least_gain) {
        rows.push(row(", gain on ECMP", gain, Unit("x", 2), Some(Target::AtLeast(least))));
    }
    if let Some(model) = model.filter(|_| goal.figure != Figure::Timeouts) {
        let (distance, most) =
            (100.0 * (heddle / model - 1.0).abs(), Target::AtMost(MOST_DISTANCE));
        rows.push(row(", distance from the model", distance, Unit("%", 1), Some(most)));
    }
    rows
}
