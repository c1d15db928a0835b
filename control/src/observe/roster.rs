//! Who reports to a level, and who should.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Census, Health, Member, Trouble};

/// Any more are not heard, unless they are expected.
const MOST_MEMBERS: usize = 4096;
const SILENT_AFTER: Duration = Duration::from_secs(5);
/// For one that is not expected, which may have been taken away on purpose.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(3600);

#[derive(Debug, Default)]
pub struct Entry<T> {
    pub state: T,
    heard: Option<Instant>,
    is_connected: bool,
    /// The nodes that it should have.
    expected: Option<u32>,
}

impl<T> Entry<T> {
    /// Its state, unless it is silent.
    pub fn live(&self, now: Instant) -> Option<&T> {
        let is_fresh = self.heard.is_some_and(|heard| now - heard < SILENT_AFTER);
        (self.is_connected && is_fresh).then_some(&self.state)
    }

    /// What it last said; but of one that is silent, only what cannot have gone stale.
    pub fn shown(&self, last: Member, now: Instant) -> Member {
        if self.live(now).is_some() {
            return Member { is_up: true, ..last };
        }
        let census = Census::of(self.expected.unwrap_or(last.census.total()), Health::Silent);
        let Member { name, totals, .. } = last;
        Member { name, totals, census, troubles: Trouble::Silent.into(), ..Member::default() }
    }
}

#[derive(Debug, Default)]
pub struct Roster<T>(HashMap<Arc<str>, Entry<T>>);

impl<T: Default> Roster<T> {
    /// Its state, unless there is no room for another.
    pub fn hear(&mut self, name: &str, now: Instant) -> Option<&mut T> {
        if !self.0.contains_key(name) && self.0.len() < MOST_MEMBERS {
            self.0.insert(name.into(), Entry::default());
        }
        let entry = self.0.get_mut(name)?;
        (entry.heard, entry.is_connected) = (Some(now), true);
        Some(&mut entry.state)
    }

    pub fn lose(&mut self, name: &str) {
        if let Some(entry) = self.0.get_mut(name) {
            entry.is_connected = false;
        }
    }

    /// Replaces those that are expected, each with its number of nodes.
    pub fn expect(&mut self, members: impl IntoIterator<Item = (impl AsRef<str>, u32)>) {
        self.0.values_mut().for_each(|entry| entry.expected = None);
        for (name, nodes) in members {
            self.0.entry(name.as_ref().into()).or_default().expected = Some(nodes);
        }
        self.0.retain(|_, entry| entry.expected.is_some() || entry.is_connected);
    }

    pub fn forget_the_gone(&mut self, now: Instant) {
        self.0.retain(|_, entry| {
            entry.expected.is_some() || entry.heard.is_some_and(|then| now - then < FORGOTTEN_AFTER)
        });
    }

    pub fn get(&self, name: &str) -> Option<&T> {
        self.0.get(name).map(|entry| &entry.state)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Arc<str>, &Entry<T>)> {
        self.0.iter()
    }

    pub fn sorted(&self) -> Vec<(&Arc<str>, &Entry<T>)> {
        let mut entries = Vec::from_iter(&self.0);
        entries.sort_by_cached_key(|&(name, _)| (crate::observe::counting_order(name), name));
        entries
    }
}
