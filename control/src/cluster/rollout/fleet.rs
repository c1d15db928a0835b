//! What is known of each node's policy, and of each rack's drops.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::telemetry::Totals;

/// Fewer drops than this are no evidence.
const FEWEST_DROPS: u64 = 100;
/// Drops have risen if their share of frames has doubled, and grown by this as well.
const LEAST_RISE: f64 = 0.001;

/// The nodes that are up, by rack and name.
pub type Fleet = BTreeMap<String, BTreeMap<String, Standing>>;

/// How a node that is up stands with its policy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    /// That of the policy in force; 0 with none.
    pub revision: u64,
    /// It has gone on reporting for the whole watch since it took that policy.
    pub is_proven: bool,
    /// The revision that it could not take, and why.
    pub rejection: Option<(u64, String)>,
}

impl Standing {
    /// The revision that it has, and any that it has rejected.
    pub fn revisions(&self) -> impl Iterator<Item = u64> {
        [self.revision].into_iter().chain(self.rejection.as_ref().map(|it| it.0))
    }
}

/// Some frames, and how many of them were dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Losses {
    pub packets: u64,
    pub drops: u64,
    pub lossless_drops: u64,
}

impl From<Totals> for Losses {
    fn from(Totals { packets, drops, lossless_drops, .. }: Totals) -> Self {
        Self { packets, drops, lossless_drops }
    }
}

impl AddAssign for Losses {
    fn add_assign(&mut self, more: Self) {
        self.packets = self.packets.saturating_add(more.packets);
        self.drops = self.drops.saturating_add(more.drops);
        self.lossless_drops = self.lossless_drops.saturating_add(more.lossless_drops);
    }
}

impl Losses {
    /// Drops are of all frames and packets are RoCEv2 alone, so there can be more of the first.
    fn share(self) -> f64 {
        self.drops as f64 / self.packets.max(self.drops).max(1) as f64
    }

    /// How these are worse than `before`, if they are.
    pub fn rise(self, before: Self) -> Option<String> {
        if self.lossless_drops > 0 && before.lossless_drops == 0 {
            return Some(format!("{} lossless frames were dropped", self.lossless_drops));
        }
        let has_risen =
            self.drops >= FEWEST_DROPS && self.share() > 2.0 * before.share() + LEAST_RISE;
        let [before, now] = [before, self].map(|it| 100.0 * it.share());
        has_risen.then(|| format!("drops rose from {before:.2}% to {now:.2}% of frames"))
    }
}
