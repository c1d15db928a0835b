//! A few seconds of one card's life.

use std::time::Duration;

use heddle_abi::PortId;
use heddle_driver::{CounterId, Counts, SprayPair};
use indexmap::IndexMap;

use crate::agent::Key;
use crate::agent::PolicyTerms;

/// A card at one moment.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    /// The time since the watch began.
    pub at: Duration,
    /// The host port's counters and the fabric port's, by name, with durations in microseconds.
    pub counters: [IndexMap<String, u64>; 2],
    pub pairs: Vec<SprayPair>,
}

/// All that symptoms are told from.
#[derive(Clone, Debug, Default)]
pub struct Watch {
    pub terms: PolicyTerms,
    /// In order of time.
    pub samples: Vec<Sample>,
    /// What each flow has carried in that time.
    pub flows: Vec<(Key, Counts)>,
}

impl Watch {
    pub fn seconds(&self) -> f64 {
        self.intervals().map(|(earlier, later)| (later.at - earlier.at).as_secs_f64()).sum()
    }

    /// Each sample but the last, with the next.
    pub fn intervals(&self) -> impl Iterator<Item = (&Sample, &Sample)> {
        self.samples.iter().zip(self.samples.iter().skip(1))
    }

    /// What a counter has gained in each interval. Nothing, where the card has restarted.
    pub fn gains(&self, port: PortId, counter: impl Into<CounterId>) -> impl Iterator<Item = u64> {
        let name = counter.into().name();
        self.intervals().map(move |(earlier, later)| {
            let value = |sample: &Sample| sample.counters[port as usize].get(&name).copied();
            value(later).unwrap_or(0).saturating_sub(value(earlier).unwrap_or(0))
        })
    }

    /// What it has gained in all.
    pub fn gain(&self, port: PortId, counter: impl Into<CounterId>) -> u64 {
        self.gains(port, counter).sum()
    }

    /// The part of the time that a counter of microseconds has run for.
    pub fn share_of_time(&self, port: PortId, counter: impl Into<CounterId>) -> f64 {
        (self.gain(port, counter) as f64 / 1e6 / self.seconds()).min(1.0)
    }
}

#[cfg(test)]
impl Watch {
    /// Two seconds of a card with this `heddle.toml`, in which nothing happens.
    pub fn idle(config: &str) -> Self {
        let sample =
            |tick: u64| Sample { at: Duration::from_millis(100 * tick), ..Sample::default() };
        Self {
            terms: PolicyTerms::of(config),
            samples: (0..=20).map(sample).collect(),
            flows: vec![],
        }
    }

    /// A counter gains these amounts in turn, one in each tenth of a second.
    pub fn with(mut self, port: PortId, counter: impl Into<CounterId>, gains: &[u64]) -> Self {
        let (name, mut value) = (counter.into().name(), 1 << 40);
        for (sample, gain) in self.samples.iter_mut().zip(gains.iter().cycle()) {
            sample.counters[port as usize].insert(name.clone(), value);
            value += gain;
        }
        self
    }

    /// One more flow from 10.0.0.1 to 10.0.0.2.
    pub fn with_flow(mut self, dest_qp: u32, counts: Counts) -> Self {
        let (src, dst) = ([10, 0, 0, 1].into(), [10, 0, 0, 2].into());
        self.flows.push((Key { src, dst, vlan: 0, dest_qp }, counts));
        self
    }
}
