//! Whether a candidate beats the starting settings on the same seeds, and by how much.

use super::Objective;
use super::trials::Figures;
use crate::fabric::outcome::{Run, mean};

/// A smaller share of the objective is not worth a change to a fabric.
const LEAST_GAIN: f64 = 0.02;
/// The standard errors beyond which a difference is not chance: Student's t for ten seeds, at 95%.
const SURE: f64 = 2.26;
/// The standard errors by which a search keeps clear of the goodput's limit.
const MARGIN: f64 = 1.5;
/// In a candidate's cost, 1% of goodput weighs as this many of the objective: within the
/// allowance, where it breaks ties, and beyond it, at the strictest.
const THRIFT: f64 = 0.1;
const PENALTY: f64 = 50.0;
/// The cost of a flaw that no gain makes up for.
const RUIN: f64 = 100.0;

/// Why a candidate is no winner.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Flaw {
    #[error("it deadlocked")]
    Deadlock,
    #[error("it left {0} messages unfinished")]
    Unfinished(u64),
    #[error("it dropped {after} packets, and the starting settings {before}")]
    Drops { before: u64, after: u64 },
    #[error("it gave up {:.1}% of goodput", 100.0 * .0)]
    Goodput(f64),
    #[error("it gained less than {}%", 100.0 * LEAST_GAIN)]
    NoGain,
    #[error("its gain was within the differences between seeds")]
    Chance,
}

#[derive(Clone, Copy)]
pub struct Rules {
    pub objective: Objective,
    pub goodput_loss: f64,
    pub has_lossy_links: bool,
}

/// How a figure has changed, as a share of what it was.
#[derive(Clone, Copy, Default)]
struct Change {
    mean: f64,
    standard_error: f64,
}

impl Change {
    /// Over the seeds on which both sides have the figure.
    fn of(before: &[Run], after: &[Run], figure: impl Fn(&Run) -> Option<f64>) -> Self {
        let pairs = before.iter().zip(after).filter_map(|(old, new)| figure(old).zip(figure(new)));
        let pairs = Vec::from_iter(pairs);
        let scale = mean(pairs.iter().map(|pair| pair.0)).max(f64::MIN_POSITIVE);
        let changes = || pairs.iter().map(|(old, new)| (new - old) / scale);
        let middle = mean(changes());
        let variance = mean(changes().map(|change| (change - middle).powi(2)));
        Self { mean: middle, standard_error: (variance / (pairs.len().max(2) - 1) as f64).sqrt() }
    }
}

pub struct Comparison {
    rules: Rules,
    before: Figures,
    after: Figures,
    objective: Change,
    /// Of the whole, and of each part's large messages: a part that runs by the clock can set the
    /// makespan, and so hide what another loses.
    goodputs: Vec<Change>,
}

impl Comparison {
    pub fn new(rules: Rules, before: &[Run], after: &[Run]) -> Self {
        let objective = Change::of(before, after, |run| match rules.objective {
            Objective::Tail => run.parts[0].flows.flow_time_us.map(|times| times.p99),
            Objective::Makespan => Some(run.makespan_us),
        });
        let goodput = |part: usize| {
            Change::of(before, after, |run| {
                let flows = if part == 0 { run.flows } else { run.parts[part].flows };
                (flows.messages > 0 && flows.unfinished == 0).then_some(flows.goodput_gbps)
            })
        };
        let goodputs = (0..before[0].parts.len()).map(goodput).collect();
        Self { rules, before: Figures::of(before), after: Figures::of(after), objective, goodputs }
    }

    pub fn figures(self) -> Figures {
        self.after
    }

    /// Why it is no winner on these seeds.
    pub fn flaw(&self) -> Option<Flaw> {
        let loss = self.loss(0.0);
        let gains = self.is_rescue() || -self.objective.mean >= LEAST_GAIN;
        self.breakage()
            .or((loss > self.rules.goodput_loss).then_some(Flaw::Goodput(loss)))
            .or((!gains).then_some(Flaw::NoGain))
    }

    /// Why its gain may not show on other seeds.
    pub fn doubt(&self) -> Option<Flaw> {
        let is_sure = -self.objective.mean > SURE * self.objective.standard_error;
        (!is_sure && !self.is_rescue()).then_some(Flaw::Chance)
    }

    /// Ranks candidates, the lowest first. As `strictness` goes from 0 to 1, the goodput's limit
    /// counts for more. It is held with a margin, so that a winner keeps it on other seeds.
    pub fn cost(&self, strictness: f64) -> f64 {
        let excess = (self.loss(MARGIN) - self.rules.goodput_loss).max(0.0);
        let ruin = if self.breakage().is_some() { RUIN } else { 0.0 };
        self.objective.mean.ln_1p()
            + THRIFT * self.loss(0.0)
            + PENALTY.powf(strictness) * excess
            + ruin
    }

    /// The starting settings do not finish, so their times leave out the worst messages, and any
    /// candidate that does finish is better.
    fn is_rescue(&self) -> bool {
        self.before.unfinished > 0
    }

    /// The largest share of goodput that is lost, with a margin of so many standard errors.
    fn loss(&self, margin: f64) -> f64 {
        let losses = self.goodputs.iter().map(|it| margin * it.standard_error - it.mean);
        losses.fold(0.0, f64::max)
    }

    fn breakage(&self) -> Option<Flaw> {
        let (before, after) = (self.before.dropped, self.after.dropped);
        // What a link loses is a Poisson count on each side, whatever the settings.
        let chance =
            if self.rules.has_lossy_links { ((before + after) as f64).sqrt() } else { 0.0 };
        if self.after.deadlocks > 0 {
            Some(Flaw::Deadlock)
        } else if self.after.unfinished > 0 {
            Some(Flaw::Unfinished(self.after.unfinished))
        } else {
            (after as f64 > before as f64 + SURE * chance).then_some(Flaw::Drops { before, after })
        }
    }
}
