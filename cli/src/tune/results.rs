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
    /// What that win costs, beyond what the goal limits.
    cautions: Vec<String>,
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
        let held = winner.iter().filter(|winner| winner.flaw.is_none());
        let cautions = held.flat_map(|winner| cautions(&start, &winner.figures)).collect();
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
            cautions,
        }
    }

    pub fn text(&self) -> String {
        let verdict = [&[self.verdict()], &self.cautions[..]].concat().join("\nCaution: ");
        let mut blocks = vec![self.heading(), self.table(), verdict];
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

/// Traffic that arrives by the clock keeps its goodput even if each message takes longer, and PFC
/// can make up for a weak DCQCN.
fn cautions(start: &Figures, tuned: &Figures) -> Vec<String> {
    const NOTABLE: f64 = 1.25;
    let mut cautions = Vec::new();
    for old in start.small.iter().chain(&start.parts).filter(|_| start.unfinished == 0) {
        let new = tuned.small.iter().chain(&tuned.parts).find(|new| new.name == old.name);
        if let Some(ratio) = new.map(|new| new.p99_us / old.p99_us).filter(|&it| it > NOTABLE) {
            cautions.push(format!("the p99 time of {} is {ratio:.1} times as long.", old.name));
        }
    }
    if tuned.pauses as f64 > NOTABLE * start.pauses as f64 {
        cautions.push(
            "there are more pauses, which also stop traffic that is not in this workload.".into(),
        );
    }
    cautions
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

#[cfg(test)]
mod tests {
    use heddle_sim::fabric::Scenario;
    use heddle_sim::fabric::settings::Settings;
    use heddle_sim::fabric::topology::Topology;
    use heddle_sim::fabric::tune::{Flaw, Goal, Winner};
    use heddle_sim::fabric::workload::Pattern;

    use super::*;

    /// What is printed of a winner that triples the large messages' time, and adds pauses.
    fn text(flaw: Option<Flaw>) -> String {
        let topology = Topology::from_spec("leaf-spine:1x0x2").unwrap();
        let pattern = &Pattern::from_specs(&["flow:100KB".into()], &topology).unwrap();
        let workload = pattern.draw(&topology, 1);
        let goal = Goal { objective: None, small: 0, goodput_loss: 0.03 };
        let scenario = Scenario::new(&topology, &workload);
        let tuner = Tuner { scenario, pattern, goal, candidates: 0, keep: &[] };
        let tuning = tuner.run(&|| ()).unwrap();
        let mut figures = Figures { pauses: 9, ..tuning.start.clone() };
        figures.parts[0].p99_us *= 3.0;
        let winner = Some(Winner { settings: Settings::RESPONSIVE, figures, flaw });
        Results::new(&tuner, Tuning { winner, ..tuning }).text()
    }

    #[test]
    fn a_win_that_did_not_hold_comes_with_its_reason_and_no_settings() {
        let text = text(Some(Flaw::Deadlock));
        assert!(text.ends_with("not searched: it deadlocked. Keep your settings."), "{text}");
    }

    #[test]
    fn a_win_comes_with_its_price_and_the_switches_settings() {
        let text = text(None);
        for expected in [
            "Caution: the p99 time of flow:100KB is 3.0 times as long",
            "Caution: there are more pauses",
            "traffic-class 3 probability 100\n",
            "-gmin 50000 -gmax 200000 -gdrop 100\n",
        ] {
            assert!(text.contains(expected), "{text}");
        }
    }
}
