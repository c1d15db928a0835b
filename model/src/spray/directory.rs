//! Which peers have a pair, and who gets one when all are taken.

use std::collections::VecDeque;
use std::mem;

use heddle_abi::Sizes;
use heddle_abi::spray::life::CONTEST;
use heddle_abi::spray::{PairKey, SET_BITS, WAYS};
use rustc_hash::FxHashMap;

use super::{PairId, Tick};
use crate::NEVER;

struct Entry<T> {
    key: PairKey,
    hash: u32,
    /// The NIC's frames since the last contest ended.
    frames: u32,
    pair: T,
}

/// A peer without a pair, whose frames are counted for a while.
struct Contest {
    hash: u32,
    frames: u32,
    ends: Tick,
}

pub struct Directory<T> {
    sizes: Sizes,
    entries: Vec<Option<Entry<T>>>,
    ids: FxHashMap<PairKey, PairId>,
    vacated: VecDeque<PairId>,
    contest: Option<Contest>,
    /// The hash of the peer for which the last free pair is kept.
    winner: Option<u32>,
}

impl<T> Directory<T> {
    pub fn new(sizes: Sizes) -> Self {
        let (entries, ids, vacated) = Default::default();
        Self { sizes, entries, ids, vacated, contest: None, winner: None }
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn ids(&self) -> Vec<PairId> {
        (0..self.entries.len()).filter(|&id| self.entries[id].is_some()).collect()
    }

    pub fn find(&self, key: &PairKey) -> Option<PairId> {
        self.ids.get(key).copied()
    }

    pub fn get(&self, id: PairId) -> Option<&T> {
        Some(&self.entries.get(id)?.as_ref()?.pair)
    }

    pub fn get_mut(&mut self, id: PairId) -> Option<&mut T> {
        Some(&mut self.entries.get_mut(id)?.as_mut()?.pair)
    }

    /// Counts a frame toward a pair that exists.
    pub fn used(&mut self, id: PairId) -> &mut T {
        let entry = self.entries[id].as_mut().expect("the pair was just found");
        entry.frames = entry.frames.saturating_add(1);
        &mut entry.pair
    }

    pub fn insert(&mut self, key: PairKey, pair: impl FnOnce() -> T) -> Option<PairId> {
        let hash = key.hash();
        let is_reserved = self.winner.is_some_and(|winner| winner != hash);
        if self.len() + usize::from(is_reserved) >= self.sizes.pairs() || !self.has_place(hash) {
            return None;
        }
        self.winner.take_if(|winner| *winner == hash);
        if self.entries.len() < self.sizes.pairs() {
            self.vacated.push_front(self.entries.len());
            self.entries.push(None);
        }
        let id = self.vacated.pop_front()?;
        self.entries[id] = Some(Entry { key, hash, frames: 0, pair: pair() });
        self.ids.insert(key, id);
        Some(id)
    }

    /// Whether a hash's set has a free way, and no pair that it would be taken for.
    fn has_place(&self, hash: u32) -> bool {
        let set = |hash: u32| hash as usize % self.sizes.pair_sets();
        let hashes = self.entries.iter().flatten().map(|entry| entry.hash);
        let mut neighbours = hashes.filter(|&other| set(other) == set(hash));
        neighbours.clone().count() < WAYS
            && neighbours.all(|other| other >> SET_BITS != hash >> SET_BITS)
    }

    pub fn remove(&mut self, id: PairId) {
        if let Some(entry) = self.entries[id].take() {
            self.ids.remove(&entry.key);
            self.vacated.push_back(id);
        }
    }

    /// Counts a frame to a peer that found no pair. The first begins a contest, so the busier a
    /// peer is, the likelier it is to be the challenger.
    pub fn challenge(&mut self, key: &PairKey, now: Tick) {
        if self.len() + 1 < self.sizes.pairs() {
            return;
        }
        let hash = key.hash();
        let contest = self.contest.get_or_insert(Contest {
            hash,
            frames: 0,
            ends: now + Tick::from(CONTEST),
        });
        contest.frames += u32::from(contest.hash == hash);
    }

    /// When the contest ends.
    #[inline]
    pub fn timer(&self) -> Tick {
        self.contest.as_ref().map_or(NEVER, |contest| contest.ends)
    }

    /// Returns the quietest pair, if the challenger was more than twice as busy.
    pub fn end_contest(&mut self) -> Option<PairId> {
        let contest = self.contest.take()?;
        let frames = |(id, entry): (_, &mut Option<Entry<T>>)| {
            Some((mem::take(&mut entry.as_mut()?.frames), id))
        };
        let (fewest, quietest) = self.entries.iter_mut().enumerate().filter_map(frames).min()?;
        self.winner = (contest.frames / 2 > fewest).then_some(contest.hash);
        (self.winner.is_some() && self.len() == self.sizes.pairs()).then_some(quietest)
    }
}
