//! `heddle tune`.

mod recipe;
mod results;

use std::num::NonZeroUsize;

use heddle_driver::units;
use heddle_sim::fabric::tune::{Goal, Objective, Tuner};

use crate::fabric::progress::Progress;
use crate::fabric::runs::{jobs, pool};
use crate::fabric::scenario::{ScenarioArguments, failure};
use crate::output::{Failure, Output};
use results::Results;

const MAX_CANDIDATES: i64 = 10_000;

#[derive(clap::Args)]
pub struct Arguments {
    /// What to cut [default: tail, or makespan if there are no small messages]
    #[arg(long, value_enum, ignore_case = true)]
    objective: Option<ObjectiveName>,
    /// The largest message that counts as small
    #[arg(long, value_name = "SIZE", value_parser = units::bytes)]
    #[arg(default_value = "64KiB")]
    small: u64,
    /// The most goodput to give up
    #[arg(long, value_name = "SHARE", value_parser = units::share)]
    #[arg(default_value = "3%")]
    goodput_loss: f64,
    /// Leave these settings as they start, as in kmin,kmax,pmax
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    keep: Vec<String>,
    /// How many candidates to try
    #[arg(long, value_name = "N", default_value_t = 480)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=MAX_CANDIDATES))]
    candidates: u32,
    /// The first seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The runs that go on at once; the answer does not depend on it [default: one a core]
    #[arg(long, value_name = "N", value_parser = jobs)]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    scenario: ScenarioArguments,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ObjectiveName {
    /// The p99 time of the small messages
    Tail,
    /// The time until the last message completes
    Makespan,
}

pub fn run(arguments: Arguments, output: Output) -> Result<(), Failure> {
    let Arguments { small, goodput_loss, seed, .. } = arguments;
    let objective = arguments.objective.map(|name| match name {
        ObjectiveName::Tail => Objective::Tail,
        ObjectiveName::Makespan => Objective::Makespan,
    });
    let setup = arguments.scenario.load()?;
    let workload = setup.draw(seed);
    let tuner = Tuner {
        scenario: setup.scenario(&workload, seed),
        pattern: &setup.pattern,
        goal: Goal { objective, small, goodput_loss },
        candidates: arguments.candidates as usize,
        keep: &arguments.keep,
    };
    let progress = Progress::new(tuner.most_runs() as u64);
    let tuning =
        pool(arguments.jobs, Tuner::WIDTH)?.install(|| tuner.run(&|| progress.count_run()));
    drop(progress);
    let results = Results::new(&tuner, tuning.map_err(failure)?);
    output.print(&results, || results.text())
}
