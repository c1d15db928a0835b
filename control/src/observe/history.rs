//! The last minutes of throughput and latency.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Vitals;

/// How far back a [`Picture`](super::Picture) looks.
pub const HISTORY: Duration = Duration::from_secs(300);
/// A little under the reports' period, so that one that comes early is still kept.
const LEAST_STEP: Duration = Duration::from_millis(800);

/// One moment.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// Seconds before the picture was taken.
    pub age: f32,
    /// Bits a second, sent and received.
    pub rates: [f32; 2],
    /// The mean and the longest, in nanoseconds.
    pub round_trips: Option<[u32; 2]>,
}

#[derive(Debug, Default)]
pub struct History(VecDeque<(Instant, Sample)>);

impl History {
    /// Asks for the vitals only when a sample is due.
    pub fn note(&mut self, now: Instant, vitals: impl FnOnce() -> Vitals) {
        if self.0.back().is_some_and(|&(last, _)| now - last < LEAST_STEP) {
            return;
        }
        while self.0.front().is_some_and(|&(first, _)| now - first >= HISTORY) {
            self.0.pop_front();
        }
        let Vitals { sent, received, round_trips, .. } = vitals();
        let rates = [sent as f32, received as f32];
        self.0.push_back((now, Sample { age: 0.0, rates, round_trips }));
    }

    pub fn samples(&self, now: Instant) -> Vec<Sample> {
        let kept = self.0.iter().filter(|&&(time, _)| now - time < HISTORY);
        kept.map(|&(time, sample)| Sample { age: (now - time).as_secs_f32(), ..sample }).collect()
    }
}
