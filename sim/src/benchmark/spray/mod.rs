//! Spraying's benchmark: simulated fabrics with cards, each beside the same fabric with ECMP alone.

mod cases;
mod figure;

use std::ops::RangeInclusive;

use serde::Serialize;

use super::BenchmarkError;
use crate::bench::Engine;
use crate::fabric::outcome::Run;
use crate::fabric::settings::Settings;
use crate::fabric::topology::Topology;
use crate::fabric::workload::{Pattern, host_set};
use crate::fabric::{Balance, Cards, FabricError, Scenario};
pub use cases::{CASES, Case};
pub use figure::{Figure, Goal};

/// The results of one case.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    /// What chooses the case.
    pub key: &'static str,
    /// What it is.
    pub name: &'static str,
    /// Its figures.
    pub figures: Vec<Measured>,
    /// The packets that reached a NIC out of order, in all its runs with cards.
    pub reordered: u64,
}

/// A figure's means over the seeds.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Measured {
    /// The figure, and its targets.
    #[serde(flatten)]
    pub goal: Goal,
    /// With cards.
    pub heddle: f64,
    /// Without, if every run finished.
    pub ecmp: Option<f64>,
    /// How many times as good it is with cards.
    pub gain: Option<f64>,
    /// With model cards, if the cards were the RTL.
    pub model: Option<f64>,
}

/// Runs the cases, on this thread. `progress` is told each one's name, and the share of the work
/// that is done.
pub fn measure(
    cases: &[Case],
    engine: Engine,
    seeds: RangeInclusive<u64>,
    mut progress: impl FnMut(&str, f64),
) -> Result<Vec<Outcome>, BenchmarkError> {
    let measure = |(index, case): (usize, &Case)| {
        let tell = |done| progress(case.name, (index as f64 + done) / cases.len() as f64);
        case.measure(engine, seeds.clone(), tell)
    };
    cases.iter().enumerate().map(measure).collect()
}

impl Case {
    fn measure(
        &self,
        engine: Engine,
        seeds: RangeInclusive<u64>,
        progress: impl FnMut(f64),
    ) -> Result<Outcome, BenchmarkError> {
        let heddle = self.runs(Some(engine), seeds.clone(), progress)?;
        let ecmp = self.runs(None, seeds.clone(), |_| {})?;
        let model = match engine {
            Engine::Rtl => self.runs(Some(Engine::Model), seeds, |_| {})?,
            Engine::Model => Vec::new(),
        };
        let unfinished = heddle.iter().map(|run| run.flows.unfinished).sum();
        let figures = self.goals.iter().map(|&goal| {
            let [heddle, ecmp, model] = [&heddle, &ecmp, &model].map(|runs| goal.figure.mean(runs));
            let heddle = heddle.ok_or(BenchmarkError::Unfinished(unfinished))?;
            let gain = ecmp.and_then(|ecmp| goal.figure.gain(heddle, ecmp));
            Ok(Measured { goal, heddle, ecmp, gain, model })
        });
        let figures = figures.collect::<Result<_, BenchmarkError>>()?;
        let reordered = heddle.iter().map(|run| run.counts.reordered).sum();
        Ok(Outcome { key: self.key, name: self.name, figures, reordered })
    }

    /// A run for each seed, with cards of this engine or with none.
    fn runs(
        &self,
        engine: Option<Engine>,
        seeds: RangeInclusive<u64>,
        mut progress: impl FnMut(f64),
    ) -> Result<Vec<Run>, BenchmarkError> {
        let (topology, pattern, settings) = self.parse()?;
        let cards = self.place_cards(engine, &topology)?;
        let balance = if engine.is_some() { Balance::Heddle } else { Balance::Ecmp };
        let (count, mut done) = (seeds.clone().count() as f64, 0.0);
        let run = |seed| {
            let workload = pattern.draw(&topology, seed);
            let payload = workload.payload();
            let (plain, cards) = (Scenario::new(&topology, &workload), Some(&cards));
            Ok(Scenario { settings, qps: self.qps, balance, cards, seed, ..plain }.run(
                |bytes| {
                    done += bytes as f64 / payload as f64;
                    progress(done / count);
                },
            )?)
        };
        seeds.map(run).collect()
    }

    fn parse(&self) -> Result<(Topology, Pattern, Settings), BenchmarkError> {
        let (mut topology, mut settings) = (Topology::from_spec(self.topology)?, Settings::MLX5);
        if let Some(change) = self.link {
            topology.edit(change)?;
        }
        if let Some(assignment) = self.setting {
            settings.set(assignment).map_err(FabricError::unfit)?;
        }
        let parts = Vec::from_iter(self.parts.iter().copied().map(String::from));
        let pattern = Pattern::from_specs(&parts, &topology)?;
        Ok((topology, pattern, settings))
    }

    fn place_cards(
        &self,
        engine: Option<Engine>,
        topology: &Topology,
    ) -> Result<Cards, FabricError> {
        let named = self
            .cards
            .map(|set| host_set(set, topology))
            .transpose()
            .map_err(FabricError::unfit)?;
        let has_card = |host| named.as_ref().is_none_or(|named| named.contains(&host));
        let engines = topology.host_ids().map(|host| engine.filter(|_| has_card(host)));
        Ok(Cards { engines: engines.collect(), config: None, inspected: None })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_case_is_well_formed() {
        for case in CASES {
            let (topology, ..) = case.parse().unwrap();
            let cards = case.place_cards(Some(Engine::Model), &topology).unwrap();
            assert!(cards.engines.contains(&Some(Engine::Model)), "{}", case.key);
            assert_eq!(CASES.iter().filter(|other| other.key == case.key).count(), 1);
        }
    }
}
