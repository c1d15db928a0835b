//! What is measured of a case's runs, and what it should come to.

use serde::Serialize;

use crate::fabric::outcome::Run;

/// A figure of one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Figure {
    /// The makespan over the ideal time.
    OverIdeal,
    /// The ideal time as a percentage of the makespan. For one flow, its share of line rate.
    LineShare,
    /// That of the workload's last part, in Gb/s.
    Goodput,
    /// That part's mean flow time, in microseconds.
    MeanTime,
    /// Its 99th percentile.
    P99Time,
    /// Expiries of a QP's timer.
    Timeouts,
}

/// A figure, and its targets with cards.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Goal {
    /// The figure.
    pub figure: Figure,
    /// The least that it may be.
    pub least: Option<f64>,
    /// The most.
    pub most: Option<f64>,
    /// How many times as good as ECMP's it must be.
    pub least_gain: Option<f64>,
}

impl Figure {
    pub(super) const fn shown(self) -> Goal {
        Goal { figure: self, least: None, most: None, least_gain: None }
    }

    /// A run that left messages unfinished has only its counts.
    fn of(self, run: &Run) -> Option<f64> {
        let part = run.parts.last()?.flows;
        Some(match self {
            Self::Timeouts => run.counts.timeouts as f64,
            _ if run.flows.unfinished > 0 => return None,
            Self::OverIdeal => run.makespan_us / run.ideal_us,
            Self::LineShare => 100.0 * run.ideal_us / run.makespan_us,
            Self::Goodput => part.goodput_gbps,
            Self::MeanTime => part.flow_time_us?.mean,
            Self::P99Time => part.flow_time_us?.p99,
        })
    }

    /// Its mean, if there are runs and each has it.
    pub(super) fn mean(self, runs: &[Run]) -> Option<f64> {
        let sum: f64 = runs.iter().map(|run| self.of(run)).sum::<Option<_>>()?;
        (!runs.is_empty()).then(|| sum / runs.len() as f64)
    }

    /// How many times as good as `other` a value is. Counts are not compared.
    pub(super) fn gain(self, value: f64, other: f64) -> Option<f64> {
        match self {
            Self::LineShare | Self::Goodput => Some(value / other),
            Self::OverIdeal | Self::MeanTime | Self::P99Time => Some(other / value),
            Self::Timeouts => None,
        }
    }
}

impl Goal {
    pub(super) const fn at_least(self, least: f64) -> Self {
        Self { least: Some(least), ..self }
    }

    pub(super) const fn at_most(self, most: f64) -> Self {
        Self { most: Some(most), ..self }
    }

    pub(super) const fn gains(self, times: f64) -> Self {
        Self { least_gain: Some(times), ..self }
    }
}
