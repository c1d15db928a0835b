//! `heddle fabric`.

mod cards;
mod comparison;

pub mod progress;
mod report;
mod results;
pub mod runs;
pub mod scenario;
mod scheduling;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use heddle_driver::units;
use heddle_files::Draft;
use heddle_sim::fabric::topology::Topology;
use heddle_sim::fabric::{Balance, Tap};

use crate::files;
use crate::output::{Failure, Output, note};
use cards::CardArguments;
use comparison::BALANCES;
use results::Results;
use runs::Plan;
use scenario::{ScenarioArguments, Setup};
use scheduling::SchedulerArguments;

const MAX_SEEDS: u64 = 10_000;

#[derive(clap::Args)]
pub struct Arguments {
    /// The ways of spreading traffic to compare [default: ecmp,heddle]
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = balance_parser())]
    balance: Vec<Balance>,
    /// Run each on this many seeds
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MAX_SEEDS))]
    seeds: u64,
    /// The first seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Stop each run at this simulated time, as in 5ms
    #[arg(long, value_name = "TIME", value_parser = units::duration)]
    until: Option<Duration>,
    /// The runs that go on at once [default: one a core]
    #[arg(long, value_name = "N", value_parser = runs::jobs)]
    jobs: Option<NonZeroUsize>,
    /// Write the comparison and charts as one HTML page
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Save a link's frames, as in leaf0-spine3=link.pcap; may be repeated
    #[arg(long, value_name = "LINK=FILE")]
    pcap: Vec<String>,
    #[command(flatten)]
    scenario: ScenarioArguments,
    #[command(flatten)]
    cards: CardArguments,
    #[command(flatten)]
    scheduler: SchedulerArguments,
}

fn balance_parser() -> impl TypedValueParser<Value = Balance> {
    let names = BALANCES.map(|(_, name, help)| PossibleValue::new(name).help(help));
    PossibleValuesParser::new(names).try_map(|typed| {
        let known = BALANCES.iter().find(|(_, name, _)| name.eq_ignore_ascii_case(&typed));
        known.map(|known| known.0).ok_or("no balancer has this name")
    })
}

pub fn run(arguments: Arguments, output: Output) -> Result<(), Failure> {
    let plan = arguments.plan(arguments.scenario.load()?).map_err(Failure::bad_input)?;
    arguments.check_outputs(&plan).map_err(Failure::bad_input)?;
    plan.check()?;
    let runs = plan.run(arguments.jobs)?;
    let results = Results::new(&arguments.scenario, &plan, &runs);
    output.print(&results, || results.text())?;
    if let Some(file) = &arguments.report {
        let written = report::write(file, &results, &plan.setup.topology);
        written.with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(())
}

impl Arguments {
    fn plan(&self, setup: Setup) -> anyhow::Result<Plan> {
        let topology = &setup.topology;
        let last = self.seed.checked_add(self.seeds - 1);
        let seeds = self.seed..=last.context("the last seed would pass 2^64: lower --seed")?;
        let cards = self.cards.load(topology)?;
        let taps = self.pcap.iter().map(|typed| tap(typed, topology)).collect::<Result<_, _>>()?;
        let mut asked = Vec::new();
        for &balance in &self.balance {
            if !asked.contains(&balance) {
                asked.push(balance);
            }
        }
        let mut balances = self.cards.balances(asked, topology);
        if self.scheduler.is_given() && !balances.contains(&Balance::Scheduler) {
            if self.balance.is_empty() {
                balances.push(Balance::Scheduler);
            } else {
                note("warning: no run has the scheduler, as --balance leaves it out");
            }
        }
        let scheduling = self.scheduler.load();
        Ok(Plan { setup, balances, seeds, cards, scheduling, until: self.until, taps })
    }

    fn check_outputs(&self, plan: &Plan) -> anyhow::Result<()> {
        let is_special = |tap: &&Tap| tap.path.exists() && !tap.path.is_file();
        if let Some(tap) = plan.taps.iter().find(is_special).filter(|_| plan.has_several_runs()) {
            bail!(
                "--pcap {}: several runs need a file each: name a plain file",
                tap.path.display()
            );
        }
        let mut inputs = self.scenario.files(&plan.setup);
        inputs.extend(self.cards.config.as_deref().map(|file| ("the configuration", file)));
        let taps = plan.runs().flat_map(|(balance, seed)| plan.taps_of(balance, seed));
        let mut outputs = Vec::from_iter(taps.map(|tap| ("--pcap", tap.path)));
        outputs.extend(self.report.clone().map(|file| ("--report", file)));
        files::check_outputs(
            inputs,
            outputs.iter().map(|(option, file)| (*option, file.as_path())),
        )?;
        outputs.iter().try_for_each(|(_, file)| {
            Draft::probe(file).with_context(|| format!("cannot write {}", file.display()))
        })
    }
}

fn tap(typed: &str, topology: &Topology) -> anyhow::Result<Tap> {
    let halves = typed.split_once('=').filter(|(_, file)| !["", "-"].contains(file));
    let (link, file) = halves.with_context(|| {
        format!("--pcap {typed:?}: expected LINK=FILE, such as host0=host0.pcap")
    })?;
    Ok(Tap { link: topology.link_between(link)?, path: file.into() })
}
