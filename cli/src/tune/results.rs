//! What the command prints: the verdict, the figures behind it, and a winner's settings.

use std::ops::Range;

use heddle_driver::units::{format_bytes, format_share};
use heddle_sim::fabric::tune::{Figures, Objective, PartFigures, Tuner, Tuning};
use serde::Serialize;

use super::recipe::Recipe;
use crate::output::table;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Verdict {
    Better,
    DidNotHold,
    NothingBetter,
}

#[derive(Serialize)]
pub struct Results {
    verdict: Verdict,
    /// Why a win did not hold.
    reason: Option<String>,
    objective: Objective,
    small_bytes: u64,
    goodput_loss: f64,
    runs: usize,
    searched_seeds: Vec<u64>,
    held_out_seeds: Vec<u64>,
    start: Figures,
    candidate: Option<Figures>,
    /// Only of a win that held.
    settings: Option<Recipe>,
}

/// A figure's name, its value and its decimals.
type Figure = (String, f64, usize);

impl Results {
    pub fn new(tuner: &Tuner, tuning: Tuning) -> Self {
        let Tuning { objective, searched, held_out, runs, start, winner } = tuning;
        let (verdict, reason, settings) = match winner.as_ref().map(|it| (&it.flaw, &it.settings)) {
            None => (Verdict::NothingBetter, None, None),
            Some((Some(flaw), _)) => (Verdict::DidNotHold, Some(flaw.to_string()), None),
            Some((None, tuned)) => {
                (Verdict::Better, None, Some(Recipe::new(&tuner.scenario, tuned)))
            }
        };
        let [searched_seeds, held_out_seeds] = [searched, held_out].map(Range::collect);
        Self {
            verdict,
            reason,
            objective,
            small_bytes: tuner.goal.small,
            goodput_loss: tuner.goal.goodput_loss,
            runs,
            searched_seeds,
            held_out_seeds,
            start,
            candidate: winner.map(|winner| winner.figures),
            settings,
        }
    }

    pub fn text(&self) -> String {
        let mut blocks = vec![self.heading(), self.table(), self.verdict()];
        if let Some(recipe) = &self.settings {
            let (first, count) = (self.held_out_seeds[0], self.held_out_seeds.len());
            blocks.push(recipe.text());
            blocks.push(format!(
                "To see it in `heddle fabric`, add to the same scenario:\n  \
                 --balance ecmp --seed {first} --seeds {count} --set {}",
                recipe.set.join(",")
            ));
            blocks.push(
                "Nothing was applied. These are simulated figures: try one rack first.".into(),
            );
        }
        blocks.join("\n\n")
    }

    fn heading(&self) -> String {
        let aim = match self.objective {
            Objective::Tail => {
                format!("the p99 time of messages up to {}", format_bytes(self.small_bytes))
            }
            Objective::Makespan => "the makespan".into(),
        };
        let span = |seeds: &[u64]| format!("seeds {} to {}", seeds[0], seeds[seeds.len() - 1]);
        format!(
            "Goal      Cut {aim}, for at most {} of goodput\n\
             Searched  {}\n\
             Checked   {}; times and rates below are means over them, and counts are sums",
            format_share(self.goodput_loss),
            span(&self.searched_seeds),
            span(&self.held_out_seeds),
        )
    }

    fn table(&self) -> String {
        let after = self.candidate.as_ref().map(figures);
        let rows = figures(&self.start).into_iter().map(|(name, old, decimals)| {
            let new = after.iter().flatten().find(|figure| figure.0 == name);
            let mut row = vec![name, format!("{old:.decimals$}")];
            if let Some(&(_, new, _)) = new {
                row.push(format!("{new:.decimals$}"));
                row.extend((old > 0.0).then(|| format!("{:+.1}%", 100.0 * (new / old - 1.0))));
            }
            row
        });
        let header = ["", "Start", "Best found", "Change"];
        table(&header[..if after.is_some() { 4 } else { 2 }], 1, rows)
    }

    fn verdict(&self) -> String {
        let finishes = self.start.unfinished == 0;
        match (self.verdict, finishes) {
            (Verdict::Better, true) => {
                "Better: the win held on seeds that were not searched.".into()
            }
            (Verdict::Better, false) => {
                "Better: every message finishes. With the starting settings \
                some do not, and their figures leave those out."
                    .into()
            }
            (Verdict::NothingBetter, true) => {
                "Nothing better was found. Keep your settings.".into()
            }
            (Verdict::NothingBetter, false) => "Nothing better was found, and some messages never \
                finish: `heddle fabric` shows why."
                .into(),
            (Verdict::DidNotHold, _) => format!(
                "The win did not hold on seeds that were not searched: {}. Keep your settings.",
                self.reason.as_deref().unwrap_or_default()
            ),
        }
    }
}

fn figures(of: &Figures) -> Vec<Figure> {
    let mut all = Vec::new();
    if let Some(small) = &of.small {
        all.push(("Small messages: p99, us".into(), small.p99_us, 1));
        all.push(("Small messages: p50, us".into(), small.p50_us, 1));
    }
    for PartFigures { name, p99_us, goodput_gbps, .. } in &of.parts {
        all.push((format!("{name}: p99, us"), *p99_us, 1));
        all.push((format!("{name}: goodput, Gb/s"), *goodput_gbps, 2));
    }
    all.push(("Goodput, Gb/s".into(), of.goodput_gbps, 2));
    all.push(("Makespan, us".into(), of.makespan_us, 1));
    let counts = [
        ("Pauses", of.pauses),
        ("Dropped packets", of.dropped),
        ("Unfinished messages", of.unfinished),
        ("Deadlocks", of.deadlocks),
    ];
    all.extend(counts.map(|(name, count)| (name.into(), count as f64, 0)));
    all
}
