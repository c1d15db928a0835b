//! The policy: one in force and one staged.

use std::marker::PhantomData;

use heddle_abi::layout::Field;
use heddle_abi::policy::{
    DestinationOutcome, Edition, Entry, GuardKey, GuardOutcome, NeighbourKey, NeighbourOutcome,
    PeerKey, RouteKey, RouteOutcome, SECTION_ENTRIES, SourceOutcome,
};
use heddle_abi::settings::Settings;
use heddle_abi::{Layout, Line, Match, Section};

use crate::rules::Rules;

/// A section, with its keys packed once and not for every frame.
#[derive(Default)]
pub struct Matcher<K, O> {
    entries: Vec<Match<Line, O>>,
    key: PhantomData<K>,
}

impl<K: Layout, O: Field + Default> Matcher<K, O> {
    pub fn new(entries: &[Entry]) -> Self {
        let pack = |entry: Match<K, O>| Match {
            value: entry.value.pack(),
            mask: entry.mask.pack(),
            outcome: entry.outcome,
        };
        Self { entries: entries.iter().map(Match::from).map(pack).collect(), key: PhantomData }
    }

    pub fn outcomes(&self) -> impl Iterator<Item = O> {
        self.entries.iter().map(|entry| entry.outcome)
    }

    /// The number and the outcome of each entry that matches, in order.
    #[inline(always)]
    pub fn matching(&self, key: K) -> impl Iterator<Item = (usize, O)> {
        let Line(seen) = key.pack();
        let matches = move |(_, entry): &(usize, &Match<Line, O>)| {
            let differs = |word: usize| (seen[word] ^ entry.value.0[word]) & entry.mask.0[word];
            (0..K::BITS.div_ceil(64)).fold(0, |any, word| any | differs(word)) == 0
        };
        self.entries.iter().enumerate().filter(matches).map(|(at, entry)| (at, entry.outcome))
    }

    /// The outcome of the first entry that matches. An empty section does not ask for the key.
    #[inline(always)]
    pub fn outcome(&self, key: impl FnOnce() -> K) -> O {
        if self.entries.is_empty() {
            return O::default();
        }
        self.matching(key()).next().map(|(_, outcome)| outcome).unwrap_or_default()
    }
}

/// Each section's entries as the host wrote them, up to the last that it has written. The rest are
/// zero, which as a match takes every frame and leaves it alone.
type Bank = [Vec<Entry>; Section::ALL.len()];

#[derive(Default)]
pub struct Policy {
    pub rules: Rules,
    pub guards: Matcher<GuardKey, GuardOutcome>,
    pub sources: Matcher<PeerKey, SourceOutcome>,
    pub destinations: Matcher<PeerKey, DestinationOutcome>,
    pub routes: Matcher<RouteKey, RouteOutcome>,
    pub neighbours: Matcher<NeighbourKey, NeighbourOutcome>,
    pub settings: Settings,
    pub edition: Edition,
    /// How many there have been since power-up.
    pub commits: u64,
    in_force: Bank,
    staged: Bank,
}

fn locate(index: u32) -> (usize, usize) {
    (index as usize / SECTION_ENTRIES, index as usize % SECTION_ENTRIES)
}

impl Policy {
    pub fn staged(&mut self, index: u32) -> &mut Entry {
        let (section, entry) = locate(index);
        let entries = &mut self.staged[section];
        entries.resize(entries.len().max(entry + 1), Entry::default());
        &mut entries[entry]
    }

    pub fn in_force(&self, index: u32) -> Entry {
        let (section, entry) = locate(index);
        self.in_force[section].get(entry).copied().unwrap_or_default()
    }

    pub fn commit(&mut self, edition: Edition) {
        std::mem::swap(&mut self.in_force, &mut self.staged);
        // Even a rule that was never written counts its hits.
        let rules = &mut self.in_force[Section::Rules as usize];
        let count = usize::from(edition.counts.rules).min(SECTION_ENTRIES);
        rules.resize(rules.len().max(count), Entry::default());
        let applying = |section: Section| {
            let entries = &self.in_force[section as usize];
            &entries[..entries.len().min(edition.counts.of(section).into())]
        };
        self.rules = Rules::new(applying(Section::Rules));
        self.guards = Matcher::new(applying(Section::Guards));
        self.sources = Matcher::new(applying(Section::Sources));
        self.destinations = Matcher::new(applying(Section::Destinations));
        self.routes = Matcher::new(applying(Section::Routes));
        self.neighbours = Matcher::new(applying(Section::Neighbours));
        self.settings = Settings::from_entries(applying(Section::Settings));
        self.edition = edition;
        self.commits += 1;
    }
}
