//! Searches for ECN and DCQCN settings, and checks them on seeds that it did not search.
//!
//! Runs go to rayon's threads in batches whose content the seed alone decides, so the answer is
//! the same on any number of cores.

mod goal;
mod judge;
mod search;
mod space;
#[cfg(test)]
mod tests;
mod trials;

use std::ops::Range;

use super::settings::Settings;
use super::workload::Pattern;
use super::{FabricError, Scenario};
pub use goal::{Goal, Objective};
pub use judge::Flaw;
use search::Search;
use space::Space;
use trials::Trials;
pub use trials::{Figures, PartFigures};

/// The seeds that the search sees, and those on which its winner is checked.
const SEARCH_SEEDS: usize = 8;
const CHECK_SEEDS: usize = 10;

/// A search to be made.
#[derive(Clone, Copy, Debug)]
pub struct Tuner<'a> {
    /// The fabric, the starting settings and the first seed.
    pub scenario: Scenario<'a>,
    /// What each seed draws its workload from.
    pub pattern: &'a Pattern,
    /// What counts as better.
    pub goal: Goal,
    /// About how many candidates to try.
    pub candidates: usize,
    /// Keys that are not searched.
    pub keep: &'a [String],
}

/// What a search comes to.
#[derive(Clone, Debug, PartialEq)]
pub struct Tuning {
    /// What it set out to cut.
    pub objective: Objective,
    /// The seeds that it searched.
    pub searched: Range<u64>,
    /// The seeds that it did not, from which all figures here come.
    pub held_out: Range<u64>,
    /// The simulations that it took.
    pub runs: usize,
    /// How the starting settings fare.
    pub start: Figures,
    /// The best candidate, if any beat the starting settings in the search.
    pub winner: Option<Winner>,
}

/// The best candidate.
#[derive(Clone, Debug, PartialEq)]
pub struct Winner {
    /// Settings that an mlx5 NIC takes.
    pub settings: Settings,
    /// How they fare.
    pub figures: Figures,
    /// Why the win did not hold, if it did not.
    pub flaw: Option<Flaw>,
}

impl Tuner<'_> {
    /// The most simulations that it can run at once.
    pub const WIDTH: usize = search::WIDTH;

    /// The most simulations that it takes.
    pub fn most_runs(&self) -> usize {
        search::most_runs(self.candidates) + 2 * CHECK_SEEDS
    }

    /// Searches. `progress` is called after each simulation, from any thread.
    pub fn run(&self, progress: &(dyn Fn() + Sync)) -> Result<Tuning, FabricError> {
        let first = self.scenario.seed;
        let end = first.checked_add((SEARCH_SEEDS + CHECK_SEEDS) as u64).ok_or_else(|| {
            FabricError::Unfit(format!("there are too few seeds after {first}: take a lower one"))
        })?;
        let space = Space::new(&self.scenario, self.keep)?;
        let mut trials = Trials::new(self, progress)?;
        let best = Search::new(&space, &mut trials, first).run(self.candidates)?;

        let held_out = SEARCH_SEEDS..SEARCH_SEEDS + CHECK_SEEDS;
        let start = trials.start_figures(held_out.clone())?;
        let check = |settings| {
            let comparison = trials.compare(&[settings], held_out)?.remove(0);
            let flaw = comparison.flaw().or_else(|| comparison.doubt());
            Ok::<_, FabricError>(Winner { settings, figures: comparison.figures(), flaw })
        };
        let winner = best.map(check).transpose()?;
        let split = first + SEARCH_SEEDS as u64;
        let (objective, runs) = (trials.objective(), trials.runs());
        Ok(Tuning { objective, searched: first..split, held_out: split..end, runs, start, winner })
    }
}
