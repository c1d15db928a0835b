//! Whether a change goes on or goes back. It does no I/O, and time is passed in.
//!
//! ```text
//! Trial --> Spreading --> Done
//!   `-----------`--> RolledBack
//! ```

mod fleet;
mod ledger;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::time::{Duration, Instant};

pub use fleet::{Fleet, Losses, Standing};
pub use ledger::{Baseline, Change, Ledger, Stage, Terms};

/// The nodes that a revision has, by rack.
pub type Members = BTreeMap<String, Vec<String>>;

impl Baseline {
    pub fn of(members: &Members, fleet: &Fleet, losses: impl Fn(&str) -> Losses) -> Self {
        let mut baseline = Self::default();
        for (rack, nodes) in members {
            let Some(up) = fleet.get(rack) else { continue };
            let down =
                BTreeSet::from_iter(nodes.iter().filter(|it| !up.contains_key(*it)).cloned());
            if down.len() < nodes.len() {
                baseline.down.insert(rack.clone(), down);
            }
            let losses = Some(losses(rack)).filter(|it| it.drops > 0 || it.lossless_drops > 0);
            baseline.losses.extend(losses.map(|losses| (rack.clone(), losses)));
        }
        baseline
    }

    pub fn was_up(&self, rack: &str, node: &str) -> bool {
        self.down.get(rack).is_some_and(|down| !down.contains(node))
    }
}

/// The judge of an open change. A new leader makes its own from the ledger.
pub struct Rollout {
    revision: u64,
    /// The nodes that were up when the change began. No others are waited for.
    witnesses: Members,
    /// Each rack's, under the change.
    losses: BTreeMap<String, Losses>,
    /// How long in this stage some witness has been without the change. It adds up, so that a node
    /// that keeps restarting cannot hold a change open for ever.
    waited: Duration,
    judged: Instant,
}

impl Rollout {
    pub fn new(revision: u64, members: &Members, baseline: &Baseline, now: Instant) -> Self {
        let witnesses = members.iter().map(|(rack, nodes)| {
            (rack.clone(), nodes.iter().filter(|it| baseline.was_up(rack, it)).cloned().collect())
        });
        let (witnesses, losses) = (witnesses.collect(), BTreeMap::new());
        Self { revision, witnesses, losses, waited: Duration::ZERO, judged: now }
    }

    /// Takes the losses of a rack's nodes that have `revision`.
    pub fn hear(&mut self, rack: &str, revision: u64, losses: Losses) {
        if revision == self.revision {
            *self.losses.entry(rack.into()).or_default() += losses;
        }
    }

    /// The verdict on the present stage, once there is one: see [`Ledger::conclude`].
    pub fn judge(
        &mut self,
        ledger: &Ledger,
        fleet: &Fleet,
        now: Instant,
    ) -> Option<Result<(), String>> {
        let Terms { patience, allows_drops, .. } = ledger.open()?.terms;
        let elapsed = now.saturating_duration_since(mem::replace(&mut self.judged, now));
        let rise = || self.rise(&ledger.baseline).filter(|_| !allows_drops);
        if let Some(fault) = self.rejection(fleet).or_else(rise) {
            return Some(Err(fault));
        }

        let (revision, mut are_proven) = (self.revision, true);
        let racks = self.witnesses.iter().filter(|(it, _)| ledger.revision_for(it) == revision);
        let witnesses = racks.flat_map(|(rack, nodes)| {
            let up = fleet.get(rack);
            nodes.iter().map(move |node| (rack, node, up.and_then(|up| up.get(node))))
        });
        // Lazily, as this runs many times while a large cluster is busy with the change.
        let mut missing = witnesses.filter(|(.., standing)| {
            let current = standing.filter(|it| it.revision == revision);
            current.inspect(|it| are_proven &= it.is_proven).is_none()
        });
        let Some((rack, node, _)) = missing.next() else {
            return are_proven.then(|| {
                self.waited = Duration::ZERO;
                Ok(())
            });
        };
        self.waited += elapsed;
        (self.waited > patience).then(|| {
            Err(match missing.count() {
                0 => format!("node {node} of rack {rack} went silent"),
                more => format!("node {node} of rack {rack} and {more} more went silent"),
            })
        })
    }

    fn rejection(&self, fleet: &Fleet) -> Option<String> {
        fleet.iter().find_map(|(rack, nodes)| {
            nodes.iter().find_map(|(node, standing)| {
                let (_, why) = standing.rejection.as_ref().filter(|it| it.0 == self.revision)?;
                Some(format!("node {node} of rack {rack} rejected it: {why}"))
            })
        })
    }

    /// A rack that was down has nothing to be compared with.
    fn rise(&self, baseline: &Baseline) -> Option<String> {
        let mut racks = self.losses.iter().filter(|(rack, _)| baseline.down.contains_key(*rack));
        racks.find_map(|(rack, losses)| {
            let rise = losses.rise(baseline.losses.get(rack).copied().unwrap_or_default())?;
            Some(format!("in rack {rack}, {rise}"))
        })
    }
}
