//! Runs settings on seeds, in parallel, and never the same pair twice.

use std::ops::Range;
use std::time::Duration;

use heddle_driver::units;
use rayon::prelude::*;
use serde::Serialize;

use super::judge::{Comparison, Rules};
use super::{Objective, Tuner};
use crate::fabric::outcome::{Detail, Flows, Run, mean};
use crate::fabric::settings::Settings;
use crate::fabric::{FabricError, Scenario};

/// A candidate is stopped when it has taken this many times as long as it may.
const PATIENCE: f64 = 2.0;

/// How some settings fare. Times and rates are means over seeds, and counts are sums.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs, reason = "they are those of a run")]
pub struct Figures {
    pub makespan_us: f64,
    pub goodput_gbps: f64,
    /// The small messages of all parts, if there are any.
    pub small: Option<PartFigures>,
    /// The other messages of each part that has any.
    pub parts: Vec<PartFigures>,
    pub pauses: u64,
    pub dropped: u64,
    pub unfinished: u64,
    pub deadlocks: u64,
}

/// How some messages fare: means over the seeds on which any completed.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs, reason = "they are those of a run")]
pub struct PartFigures {
    pub name: String,
    pub p50_us: f64,
    pub p99_us: f64,
    pub goodput_gbps: f64,
}

impl Figures {
    pub(super) fn of(runs: &[Run]) -> Self {
        let part = |index: usize| {
            let completed = |flows: Flows| Some((flows.flow_time_us?, flows.goodput_gbps));
            let all = Vec::from_iter(runs.iter().filter_map(|it| completed(it.parts[index].flows)));
            (!all.is_empty()).then(|| PartFigures {
                name: runs[0].parts[index].name.clone(),
                p50_us: mean(all.iter().map(|(times, _)| times.p50)),
                p99_us: mean(all.iter().map(|(times, _)| times.p99)),
                goodput_gbps: mean(all.iter().map(|&(_, goodput)| goodput)),
            })
        };
        let sum = |count: fn(&Run) -> u64| runs.iter().map(count).sum();
        Self {
            makespan_us: mean(runs.iter().map(|run| run.makespan_us)),
            goodput_gbps: mean(runs.iter().map(|run| run.flows.goodput_gbps)),
            small: part(0),
            parts: (1..runs[0].parts.len()).filter_map(part).collect(),
            pauses: sum(|run| run.counts.pauses),
            dropped: sum(|run| run.counts.dropped),
            unfinished: sum(|run| run.flows.unfinished),
            deadlocks: sum(|run| run.deadlock.is_some().into()),
        }
    }
}

/// Settings, and a seed counted from the scenario's.
type Trial = (Settings, usize);

pub struct Trials<'a> {
    tuner: &'a Tuner<'a>,
    progress: &'a (dyn Fn() + Sync),
    rules: Rules,
    done: Vec<(Trial, Run)>,
}

impl<'a> Trials<'a> {
    pub fn new(tuner: &'a Tuner<'a>, progress: &'a (dyn Fn() + Sync)) -> Result<Self, FabricError> {
        let Tuner { scenario, goal, .. } = tuner;
        let workload = goal.set_small_apart(scenario.workload.clone());
        let objective = match (goal.objective, workload.messages.iter().any(|it| it.part == 0)) {
            (None | Some(Objective::Tail), true) => Objective::Tail,
            (Some(Objective::Tail), false) => {
                return Err(FabricError::Unfit(format!(
                    "the workload has no small messages (up to {}, and not a collective's), so \
                     there is no tail to cut",
                    units::format_bytes(goal.small)
                )));
            }
            _ => Objective::Makespan,
        };
        let has_lossy_links = scenario.topology.links().iter().any(|link| link.loss > 0.0);
        let rules = Rules { objective, goodput_loss: goal.goodput_loss, has_lossy_links };
        Ok(Self { tuner, progress, rules, done: Vec::new() })
    }

    pub fn objective(&self) -> Objective {
        self.rules.objective
    }

    pub fn runs(&self) -> usize {
        self.done.len()
    }

    pub fn start_figures(&mut self, seeds: Range<usize>) -> Result<Figures, FabricError> {
        let start = self.tuner.scenario.settings;
        self.run_all(&[start], &seeds)?;
        Ok(Figures::of(&self.runs_of(start, &seeds)))
    }

    /// Each candidate beside the starting settings.
    pub fn compare(
        &mut self,
        candidates: &[Settings],
        seeds: Range<usize>,
    ) -> Result<Vec<Comparison>, FabricError> {
        let start = self.tuner.scenario.settings;
        self.run_all(&[start], &seeds)?;
        self.run_all(candidates, &seeds)?;
        let before = self.runs_of(start, &seeds);
        let compare = |&it| Comparison::new(self.rules, &before, &self.runs_of(it, &seeds));
        Ok(candidates.iter().map(compare).collect())
    }

    fn find(&self, trial: Trial) -> Option<&Run> {
        self.done.iter().find(|(done, _)| *done == trial).map(|(_, run)| run)
    }

    fn runs_of(&self, settings: Settings, seeds: &Range<usize>) -> Vec<Run> {
        seeds.clone().filter_map(|seed| self.find((settings, seed))).cloned().collect()
    }

    fn run_all(&mut self, all: &[Settings], seeds: &Range<usize>) -> Result<(), FabricError> {
        let trials = all.iter().flat_map(|&it| seeds.clone().map(move |seed| (it, seed)));
        let new = Vec::from_iter(trials.filter(|&trial| self.find(trial).is_none()));
        let runs = new.par_iter().with_max_len(1).map(|&trial| Ok((trial, self.run(trial)?)));
        let runs: Result<Vec<_>, FabricError> = runs.collect();
        self.done.extend(runs?);
        Ok(())
    }

    fn run(&self, (settings, index): Trial) -> Result<Run, FabricError> {
        let Tuner { scenario, pattern, goal, .. } = self.tuner;
        let seed = scenario.seed + index as u64;
        let workload = &goal.set_small_apart(pattern.draw(scenario.topology, seed));
        let until = self.deadline(index).into_iter().chain(scenario.until).min();
        let run = Scenario { workload, settings, seed, until, taps: &[], ..*scenario }.run(|_| ());
        (self.progress)();
        Ok(Run { detail: Detail::default(), ..run? })
    }

    /// When a candidate has lost for certain, so that a storm of retransmissions costs little.
    fn deadline(&self, seed: usize) -> Option<Duration> {
        let start = self.find((self.tuner.scenario.settings, seed))?;
        let micros = PATIENCE * start.makespan_us / (1.0 - self.rules.goodput_loss);
        Duration::try_from_secs_f64(micros / 1e6).ok().filter(|_| start.flows.unfinished == 0)
    }
}
