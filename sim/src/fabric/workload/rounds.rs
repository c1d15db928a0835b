//! Repetition.

use std::time::Duration;

use super::draft::Draft;
use super::hosts::Pair;
use super::options::Options;
use super::{Fault, MAX_MESSAGES, MAX_START};

/// How often a pattern repeats.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rounds {
    pub count: u32,
    /// The time between their starts. With none, each waits for the one before.
    every: Option<Duration>,
}

impl Rounds {
    /// Reads `rounds=` and `every=`.
    pub fn read(options: &mut Options) -> Result<Self, Fault> {
        let count = options.number("rounds", 1..=MAX_MESSAGES)?;
        let every = options.time("every")?;
        if every.is_some() && count.is_none() {
            return Err(Fault::Unfit("`every=` needs `rounds=`, to say how many".into()));
        }
        let rounds = Self { count: count.unwrap_or(1) as u32, every };
        if rounds.start(rounds.count - 1) > MAX_START {
            return Err(Fault::Late);
        }
        Ok(rounds)
    }

    /// The earliest start of a round.
    pub fn start(self, round: u32) -> Duration {
        self.every.unwrap_or_default() * round
    }

    /// Whether another round waits for this one.
    pub fn is_awaited(self, round: u32) -> bool {
        self.every.is_none() && round + 1 < self.count
    }

    /// The messages of all rounds.
    pub fn times(self, messages: usize) -> u64 {
        u64::from(self.count).saturating_mul(messages as u64)
    }

    /// Gives each pair a connection, and a message on it in each round.
    pub fn draw(self, draft: &mut Draft, pairs: impl Iterator<Item = Pair>, bytes: u64) {
        let connections: Vec<_> = pairs.map(|(src, dst)| draft.connect(src, dst)).collect();
        let mut awaits = None;
        for round in 0..self.count {
            let signals = self.is_awaited(round).then(|| draft.gate());
            for &connection in &connections {
                let message = draft.send(connection, bytes, self.start(round));
                (message.awaits, message.signals) = (awaits, signals);
            }
            awaits = signals;
        }
    }
}
