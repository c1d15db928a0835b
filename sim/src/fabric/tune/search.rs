//! An evolutionary search in which only promising candidates earn more seeds.

use std::ops::Range;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::SEARCH_SEEDS;
use super::judge::Comparison;
use super::space::{KNOBS, Space};
use super::trials::Trials;
use crate::fabric::FabricError;
use crate::fabric::settings::Settings;

/// A generation's candidates run on one seed, and the best of them on a few.
const GENERATION: usize = 16;
const PROMOTED: usize = 3;
const FEW_SEEDS: usize = 3;
/// Of the best so far: those that are remembered, that breed, and that run on all the search's seeds.
const CONTENDERS: usize = 32;
const PARENTS: usize = 6;
const FINALISTS: usize = 10;
/// One generation in so many, at the start, is of landmarks and then of random draws.
const EXPLORING: usize = 6;
/// The draws after which a small space counts as used up.
const DRAWS: usize = 100 * GENERATION;
/// Changes are undone as long as the cost stays this close to the best.
const SIMPLICITY: f64 = 0.015;

/// The largest batch is that of the finalists.
pub const WIDTH: usize = FINALISTS * (SEARCH_SEEDS - FEW_SEEDS);

pub fn most_runs(candidates: usize) -> usize {
    let generation = GENERATION + PROMOTED * (FEW_SEEDS - 1);
    let ending = WIDTH + KNOBS * SEARCH_SEEDS;
    SEARCH_SEEDS + FEW_SEEDS + candidates.div_ceil(GENERATION) * generation + ending
}

pub struct Search<'a, 'b> {
    space: &'a Space,
    trials: &'a mut Trials<'b>,
    random: SmallRng,
    /// Those that are yet to be tried.
    landmarks: std::vec::IntoIter<Settings>,
    tried: Vec<Settings>,
    /// The best first.
    contenders: Vec<Settings>,
    /// How much the goodput's limit counts, from 0 to 1.
    strictness: f64,
}

impl<'a, 'b> Search<'a, 'b> {
    pub fn new(space: &'a Space, trials: &'a mut Trials<'b>, seed: u64) -> Self {
        let (random, origin) = (SmallRng::seed_from_u64(seed), vec![space.origin]);
        let landmarks = space.landmarks().into_iter();
        Self {
            space,
            trials,
            random,
            landmarks,
            tried: origin.clone(),
            contenders: origin,
            strictness: 0.0,
        }
    }

    /// The best settings that beat the start, if any do.
    pub fn run(mut self, candidates: usize) -> Result<Option<Settings>, FabricError> {
        self.trials.start_figures(0..SEARCH_SEEDS)?;
        let generations = candidates.div_ceil(GENERATION);
        for generation in 0..generations {
            // Early on, a candidate that loses too much goodput may still lead somewhere.
            self.strictness = (2.0 * (generation + 1) as f64 / generations as f64).min(1.0);
            let children = self.generation(generation < generations.div_ceil(EXPLORING));
            let seed = generation % FEW_SEEDS;
            let promoted = self.best(children, seed..seed + 1, PROMOTED)?;
            let contenders = [&self.contenders[..], &promoted].concat();
            self.contenders = self.best(contenders, 0..FEW_SEEDS, CONTENDERS)?;
        }
        self.contenders.truncate(FINALISTS);
        let ranked = self.best(self.contenders.clone(), 0..SEARCH_SEEDS, FINALISTS)?;
        let mut best = ranked[0];
        for finalist in ranked {
            if self.judge(finalist)?.flaw().is_none() {
                best = finalist;
                break;
            }
        }
        let best = self.simplify(best)?;
        Ok(self.judge(best)?.flaw().is_none().then_some(best))
    }

    /// Candidates that have not been tried.
    fn generation(&mut self, explores: bool) -> Vec<Settings> {
        let known = self.tried.len();
        for _ in 0..DRAWS {
            let child = match self.landmarks.next() {
                Some(landmark) => landmark,
                None if explores => self.space.draw(&mut self.random),
                None => {
                    let [main, other] = [self.parent(), self.parent()];
                    self.space.breed([&main, &other], &mut self.random)
                }
            };
            if self.space.allows(&child) && !self.tried.contains(&child) {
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
        let [one, other] =
            [(); 2].map(|()| self.random.random_range(0..PARENTS.min(self.contenders.len())));
        self.contenders[one.min(other)]
    }

    /// So many of the candidates, the best first.
    fn best(
        &mut self,
        candidates: Vec<Settings>,
        seeds: Range<usize>,
        count: usize,
    ) -> Result<Vec<Settings>, FabricError> {
        let comparisons = self.trials.compare(&candidates, seeds)?;
        let mut ranked =
            Vec::from_iter(comparisons.iter().map(|it| it.cost(self.strictness)).zip(candidates));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(ranked.into_iter().take(count).map(|(_, settings)| settings).collect())
    }

    fn judge(&mut self, settings: Settings) -> Result<Comparison, FabricError> {
        Ok(self.trials.compare(&[settings], 0..SEARCH_SEEDS)?.remove(0))
    }

    /// Undoes the changes that do not earn their place, so that there are fewer to apply. That can
    /// also mend a candidate that goes too far.
    fn simplify(&mut self, mut best: Settings) -> Result<Settings, FabricError> {
        let standing = |it: Comparison| (it.flaw().is_some(), it.cost(1.0));
        let (mut is_flawed, mut least) = standing(self.judge(best)?);
        for knob in 0..KNOBS {
            let Some(simpler) = self.space.undo(&best, knob) else { continue };
            let (has_flaw, cost) = standing(self.judge(simpler)?);
            if (has_flaw, cost) <= (is_flawed, least + SIMPLICITY) {
                least = if has_flaw == is_flawed { least.min(cost) } else { cost };
                (best, is_flawed) = (simpler, has_flaw);
            }
        }
        Ok(best)
    }
}
