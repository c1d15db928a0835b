//! The stored history of the policy. It alone decides which revision each rack is to have.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use heddle_driver::units;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Losses;

/// The changes that are kept, beside the one in force.
const KEPT: usize = 32;

/// How far a change has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// One rack has it.
    Trial,
    /// All racks have it, and it can still be rolled back.
    Spreading,
    /// It has passed.
    Done,
    /// Every rack is to have the revision before it.
    RolledBack,
}

/// What a change must pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// How long each node must go on reporting after it takes the change.
    #[serde(rename = "watch_us", with = "units::micros")]
    pub watch: Duration,
    /// How long a stage waits for nodes that are missing or slow.
    #[serde(rename = "patience_us", with = "units::micros")]
    pub patience: Duration,
    /// A rise in drops is what the change is for.
    pub allows_drops: bool,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            watch: Duration::from_secs(1),
            patience: Duration::from_secs(15),
            allows_drops: false,
        }
    }
}

/// One revision of the cluster's document, and what became of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Its number, from 1.
    pub revision: u64,
    /// The operator who made it.
    pub author: String,
    /// When.
    pub time: Timestamp,
    /// How far it has come.
    pub stage: Stage,
    /// The rack that has it first, if one does.
    pub trial_rack: Option<String>,
    /// What it must pass.
    pub terms: Terms,
    /// Why it was rolled back.
    pub reason: Option<String>,
}

impl Change {
    /// Whether its outcome is still unknown.
    pub fn is_open(&self) -> bool {
        matches!(self.stage, Stage::Trial | Stage::Spreading)
    }
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "revision {}, by {}, ", self.revision, self.author.escape_debug())?;
        let [rack, reason] =
            [&self.trial_rack, &self.reason].map(|it| it.as_deref().unwrap_or_default());
        match self.stage {
            Stage::Trial => write!(out, "is on trial in rack {rack}"),
            Stage::Spreading => write!(out, "is going to all racks"),
            Stage::Done => write!(out, "is in force"),
            Stage::RolledBack => write!(out, "was rolled back: {reason}"),
        }
    }
}

/// The cluster as a change found it. A new leader needs this to tell what the change has broken.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Baseline {
    /// The racks that had nodes up, and those of their nodes that were down.
    pub down: BTreeMap<String, BTreeSet<String>>,
    /// The recent losses of the racks that had any.
    pub losses: BTreeMap<String, Losses>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    /// The oldest first. Only the last can be open.
    pub changes: Vec<Change>,
    /// That of the open change.
    pub baseline: Baseline,
}

impl Ledger {
    /// The last revision that has passed; 0 with none.
    pub fn in_force(&self) -> u64 {
        self.changes.iter().rfind(|it| it.stage == Stage::Done).map_or(0, |it| it.revision)
    }

    pub fn open(&self) -> Option<&Change> {
        self.changes.last().filter(|change| change.is_open())
    }

    pub fn change(&self, revision: u64) -> Option<&Change> {
        self.changes.iter().find(|change| change.revision == revision)
    }

    pub fn next_revision(&self) -> u64 {
        self.changes.last().map_or(1, |change| change.revision + 1)
    }

    pub fn revision_for(&self, rack: &str) -> u64 {
        let has_reached =
            |it: &&Change| it.stage == Stage::Spreading || it.trial_rack.as_deref() == Some(rack);
        self.open().filter(has_reached).map_or_else(|| self.in_force(), |it| it.revision)
    }

    pub fn rolled_back(&self) -> Vec<u64> {
        let changes = self.changes.iter().filter(|change| change.stage == Stage::RolledBack);
        changes.map(|change| change.revision).collect()
    }

    /// Adds a change, and gives the revision that is forgotten to make room.
    pub fn begin(&mut self, change: Change, baseline: Baseline) -> Option<u64> {
        self.baseline = baseline;
        self.changes.push(change);
        let oldest = usize::from(self.changes[0].revision == self.in_force());
        (self.changes.len() > KEPT).then(|| self.changes.remove(oldest).revision)
    }

    /// Moves the open change on by one stage, or else rolls it back.
    pub fn conclude(&mut self, verdict: Result<(), String>) {
        let Some(change) = self.changes.last_mut().filter(|it| it.is_open()) else { return };
        change.stage = match (&verdict, change.stage) {
            (Err(_), _) => Stage::RolledBack,
            (Ok(()), Stage::Trial) => Stage::Spreading,
            (Ok(()), _) => Stage::Done,
        };
        change.reason = verdict.err();
        if !change.is_open() {
            self.baseline = Baseline::default();
        }
    }
}
