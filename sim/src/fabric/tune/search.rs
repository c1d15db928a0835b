//! An evolutionary search in which only promising candidates earn more seeds.

use std::ops::Range;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::SEARCH_SEEDS;
use super::space::{KNOBS, Space};
use super::trials::Trials;
use crate::fabric::FabricError;
use crate::fabric::settings::Settings;

/// A generation's candidates run on one seed, and the best of them on a few.
const GENERATION: usize = 16;
const PROMOTED: usize = 3;
const FEW_SEEDS: usize = 3;
/// The best so far, which breed, and at the end run on all the search's seeds.
const PARENTS: usize = 6;
/// One generation in so many, at the start, is drawn from the whole space.
const EXPLORING: usize = 5;
/// The draws after which a small space counts as used up.
const DRAWS: usize = 100 * GENERATION;
/// Changes are undone as long as the cost stays this close to the best.
const SIMPLICITY: f64 = 0.015;

/// The largest batch is that of the finalists.
pub const WIDTH: usize = PARENTS * (SEARCH_SEEDS - FEW_SEEDS);

pub fn most_runs(candidates: usize) -> usize {
    let generation = GENERATION + PROMOTED * (FEW_SEEDS - 1);
    let ending = WIDTH + KNOBS * SEARCH_SEEDS;
    SEARCH_SEEDS + candidates.div_ceil(GENERATION) * generation + ending
}

pub struct Search<'a, 'b> {
    space: &'a Space,
    trials: &'a mut Trials<'b>,
    random: SmallRng,
    tried: Vec<Settings>,
    /// The best first.
    parents: Vec<Settings>,
}

impl<'a, 'b> Search<'a, 'b> {
    pub fn new(space: &'a Space, trials: &'a mut Trials<'b>, seed: u64) -> Self {
        let (random, origin) = (SmallRng::seed_from_u64(seed), vec![space.origin]);
        Self { space, trials, random, tried: origin.clone(), parents: origin }
    }

    /// The best settings that beat the start, if any do.
    pub fn run(mut self, candidates: usize) -> Result<Option<Settings>, FabricError> {
        self.trials.start_figures(0..SEARCH_SEEDS)?;
        let generations = candidates.div_ceil(GENERATION);
        for generation in 0..generations {
            let children = self.generation(generation < generations.div_ceil(EXPLORING));
            let seed = generation % FEW_SEEDS;
            let promoted = self.best(children, seed..seed + 1, PROMOTED)?;
            self.parents =
                self.best([&self.parents[..], &promoted].concat(), 0..FEW_SEEDS, PARENTS)?;
        }
        for finalist in self.best(self.parents.clone(), 0..SEARCH_SEEDS, PARENTS)? {
            if let Some(cost) = self.winning_cost(finalist)? {
                return self.simplify(finalist, cost).map(Some);
            }
        }
        Ok(None)
    }

    /// Candidates that have not been tried.
    fn generation(&mut self, explores: bool) -> Vec<Settings> {
        let known = self.tried.len();
        for _ in 0..DRAWS {
            let child = match explores {
                true => self.space.draw(&mut self.random),
                false => {
                    let [main, other] = [self.parent(), self.parent()];
                    self.space.breed([&main, &other], &mut self.random)
                }
            };
            if child.check().is_ok() && !self.tried.contains(&child) {
                self.tried.push(child);
            }
            if self.tried.len() == known + GENERATION {
                break;
            }
        }
        self.tried[known..].to_vec()
    }

    /// The better of two at random.
    fn parent(&mut self) -> Settings {
        let [one, other] = [(); 2].map(|()| self.random.random_range(0..self.parents.len()));
        self.parents[one.min(other)]
    }

    /// So many of the candidates, the best first.
    fn best(
        &mut self,
        candidates: Vec<Settings>,
        seeds: Range<usize>,
        count: usize,
    ) -> Result<Vec<Settings>, FabricError> {
        let comparisons = self.trials.compare(&candidates, seeds)?;
        let mut ranked = Vec::from_iter(comparisons.iter().map(|it| it.cost()).zip(candidates));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(ranked.into_iter().take(count).map(|(_, settings)| settings).collect())
    }

    fn winning_cost(&mut self, settings: Settings) -> Result<Option<f64>, FabricError> {
        let comparison = self.trials.compare(&[settings], 0..SEARCH_SEEDS)?.remove(0);
        Ok(comparison.flaw().is_none().then(|| comparison.cost()))
    }

    /// Undoes the changes that do not earn their place, so that there are fewer to apply.
    fn simplify(&mut self, mut best: Settings, mut least: f64) -> Result<Settings, FabricError> {
        for knob in 0..KNOBS {
            if let Some(simpler) = self.space.undo(&best, knob)
                && let Some(cost) = self.winning_cost(simpler)?
                && cost <= least + SIMPLICITY
            {
                (best, least) = (simpler, least.min(cost));
            }
        }
        Ok(best)
    }
}
