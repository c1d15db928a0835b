//! What a controller tells the orchestrator each second.
//!
//! A rack may send to every other, and a summary has room for a few paths. So they take turns, in
//! rounds, and the sickest go at once.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Census, Place, Traffic, Troubles, Vitals};
use crate::telemetry::Totals;

/// The paths in a summary.
const AT_ONCE: usize = 6;
/// Those of them that may go out of turn.
const URGENT: usize = 2;
/// The paths in a round: the sick ones, and then the busiest.
const IN_A_ROUND: usize = 64;

/// A rack in a period. Its size does not depend on the number of its nodes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RackSummary {
    /// The time since the last summary.
    pub period: Duration,
    /// The sum of the reports that came in that time.
    pub totals: Totals,
    /// Its nodes' health.
    pub census: Census,
    /// All that is wrong with any of them.
    pub troubles: Troubles,
    /// The one that most needs a look.
    pub worst: Option<Arc<str>>,
    /// Its present rates.
    pub vitals: Vitals,
    /// Its traffic to some racks.
    pub paths: Vec<(Place, Traffic)>,
    /// Every path has now had its turn, and any other has ended.
    pub ends_round: bool,
}

/// The controller's end: the paths that wait for their turn, last first.
#[derive(Debug, Default)]
pub struct Turns(Vec<Place>);

impl Turns {
    /// The paths for the next summary, and whether they end a round.
    pub fn take(&mut self, mut paths: HashMap<Place, Traffic>) -> (Vec<(Place, Traffic)>, bool) {
        let mut ranked = Vec::from_iter(&paths);
        ranked.sort_unstable_by_key(|&(to, traffic)| (Reverse(traffic.rank()), to));
        if self.0.is_empty() {
            self.0.extend(ranked.iter().take(IN_A_ROUND).rev().map(|&(to, _)| to.clone()));
        }
        let sick = ranked.iter().take(URGENT).filter(|(_, traffic)| traffic.is_unwell());
        self.0.extend(sick.rev().map(|&(to, _)| to.clone()));
        let mut told = Vec::new();
        while told.len() < AT_ONCE
            && let Some(to) = self.0.pop()
        {
            told.extend(paths.remove_entry(&to));
        }
        (told, self.0.is_empty())
    }
}

/// The orchestrator's end: each path, and whether it has been told in this round.
#[derive(Debug, Default)]
pub struct KnownPaths(HashMap<Place, (Traffic, bool)>);

impl KnownPaths {
    pub fn hear(&mut self, summary: &RackSummary) {
        for (to, traffic) in summary.paths.iter().take(AT_ONCE) {
            self.0.insert(to.clone(), (*traffic, true));
        }
        // Controllers that keep failing may never end a round.
        if summary.ends_round || self.0.len() > 4 * IN_A_ROUND {
            self.0.retain(|_, (_, is_told)| std::mem::take(is_told));
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Place, Traffic)> {
        self.0.iter().map(|(to, &(traffic, _))| (to, traffic))
    }
}
