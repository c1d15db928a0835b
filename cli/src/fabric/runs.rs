//! Runs each balancer on each seed, on all cores.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::thread;
use std::time::Duration;

use heddle_sim::fabric::outcome::{Detail, Run};
use heddle_sim::fabric::workload::Workload;
use heddle_sim::fabric::{Balance, Cards, FabricError, Scenario, Scheduling, Tap};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::comparison::name;
use super::progress::Progress;
use super::scenario::{Setup, failure};
use crate::output::Failure;

/// As much as the main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Reads `--jobs`.
pub fn jobs(text: &str) -> Result<NonZeroUsize, String> {
    const MOST: usize = 1024;
    let jobs = text.parse().ok().filter(|jobs: &NonZeroUsize| jobs.get() <= MOST);
    jobs.ok_or_else(|| format!("expected a number from 1 to {MOST}"))
}

/// Threads for so many runs at once: `jobs` of them, or one a core.
pub fn pool(jobs: Option<NonZeroUsize>, runs: usize) -> Result<ThreadPool, Failure> {
    let jobs = jobs.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    Ok(ThreadPoolBuilder::new().num_threads(jobs.min(runs)).stack_size(STACK_BYTES).build()?)
}

pub struct Plan {
    pub setup: Setup,
    pub balances: Vec<Balance>,
    pub seeds: RangeInclusive<u64>,
    pub cards: Cards,
    pub scheduling: Scheduling,
    pub until: Option<Duration>,
    /// As they were typed. With several runs, each has files of its own.
    pub taps: Vec<Tap>,
}

impl Plan {
    /// Each run's balancer and seed, in the order of the results.
    pub fn runs(&self) -> impl Iterator<Item = (Balance, u64)> {
        let seeds = |&balance| self.seeds.clone().map(move |seed| (balance, seed));
        self.balances.iter().flat_map(seeds)
    }

    pub fn has_several_runs(&self) -> bool {
        self.runs().nth(1).is_some()
    }

    /// A run's captures: `link.pcap` if it is the only run, and otherwise `link-ecmp-1.pcap`.
    pub fn taps_of(&self, balance: Balance, seed: u64) -> Vec<Tap> {
        let mut taps = self.taps.clone();
        for Tap { path, .. } in taps.iter_mut().filter(|_| self.has_several_runs()) {
            let mut file = path.file_stem().unwrap_or_default().to_owned();
            file.push(format!("-{}-{seed}", name(balance)));
            if let Some(extension) = path.extension() {
                file.extend([".".as_ref(), extension]);
            }
            path.set_file_name(file);
        }
        taps
    }

    /// Refuses what a balancer cannot run, before any other has taken its time.
    pub fn check(&self) -> Result<(), Failure> {
        let seed = *self.seeds.start();
        let workload = self.setup.draw(seed);
        let check = |&balance| self.scenario(&workload, balance, seed).check();
        self.balances.iter().try_for_each(check).map_err(failure)
    }

    /// Only the runs of the first seed keep their [`Detail`].
    pub fn run(&self, jobs: Option<NonZeroUsize>) -> Result<Vec<Run>, Failure> {
        let runs = Vec::from_iter(self.runs());
        let pool = pool(jobs, runs.len())?;
        let progress = Progress::new(runs.len() as u64);
        let runs = runs.into_par_iter().with_max_len(1);
        let runs = runs.map(|(balance, seed)| self.run_one(balance, seed, &progress));
        let runs: Result<_, _> = pool.install(|| runs.collect());
        runs.map_err(failure)
    }

    fn run_one(&self, balance: Balance, seed: u64, bar: &Progress) -> Result<Run, FabricError> {
        let (workload, taps) = (self.setup.draw(seed), self.taps_of(balance, seed));
        let scenario = Scenario { taps: &taps, ..self.scenario(&workload, balance, seed) };
        let run = bar.watch(&workload, |delivered| scenario.run(delivered))?;
        Ok(if seed == *self.seeds.start() { run } else { Run { detail: Detail::default(), ..run } })
    }

    fn scenario<'a>(&'a self, workload: &'a Workload, balance: Balance, seed: u64) -> Scenario<'a> {
        let (cards, scheduling, until) = (Some(&self.cards), self.scheduling, self.until);
        Scenario { balance, cards, scheduling, until, ..self.setup.scenario(workload, seed) }
    }
}
