//! The events to come: a wheel of nanoseconds for the near ones, and a heap for the rest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem;

const SLOTS: usize = 1 << 13;
const WORDS: usize = SLOTS / 64;

/// Events of one nanosecond come in an order that depends only on the calls made.
pub struct Agenda<E> {
    now: u64,
    occupied: [u64; WORDS],
    /// Each occupied slot's place in `lists`.
    slots: Box<[u16; SLOTS]>,
    lists: Vec<Vec<E>>,
    /// The places of emptied lists, so that memory follows the slots in use and stays in the cache.
    spare: Vec<u16>,
    far: BinaryHeap<Reverse<(u64, E)>>,
}

impl<E: Copy + Ord> Agenda<E> {
    pub fn new() -> Self {
        let (lists, spare) = (vec![Vec::new(); SLOTS], (0..SLOTS as u16).rev().collect());
        let (occupied, slots) = ([0; WORDS], Box::new([0; SLOTS]));
        Self { now: 0, occupied, slots, lists, spare, far: BinaryHeap::new() }
    }

    /// Adds an event at a time that is not past.
    #[inline(always)]
    pub fn add(&mut self, at: u64, event: E) {
        debug_assert!(at >= self.now);
        if at - self.now >= SLOTS as u64 {
            return self.add_far(at, event);
        }
        let slot = at as usize % SLOTS;
        if !self.is_occupied(slot) {
            self.occupied[slot / 64] |= 1 << (slot % 64);
            self.slots[slot] = self.spare.pop().expect("there is a list for each slot");
        }
        self.lists[usize::from(self.slots[slot])].push(event);
    }

    #[inline(never)]
    fn add_far(&mut self, at: u64, event: E) {
        self.far.push(Reverse((at, event)));
    }

    /// Replaces `due` with the events of the next nanosecond that has any, and returns its time.
    /// That is the same time again if events have been added to it.
    pub fn next(&mut self, due: &mut Vec<E>) -> Option<u64> {
        let far = self.far.peek().map(|&Reverse((at, _))| at);
        self.now = self.next_on_wheel().into_iter().chain(far).min()?;
        let slot = self.now as usize % SLOTS;
        due.clear();
        if self.is_occupied(slot) {
            self.occupied[slot / 64] &= !(1 << (slot % 64));
            mem::swap(due, &mut self.lists[usize::from(self.slots[slot])]);
            self.spare.push(self.slots[slot]);
        }
        while self.far.peek().is_some_and(|&Reverse((at, _))| at == self.now) {
            due.extend(self.far.pop().map(|Reverse((_, event))| event));
        }
        Some(self.now)
    }

    #[inline]
    fn is_occupied(&self, slot: usize) -> bool {
        self.occupied[slot / 64] >> (slot % 64) & 1 == 1
    }

    fn next_on_wheel(&self) -> Option<u64> {
        let mut at = self.now;
        while at - self.now < SLOTS as u64 {
            let rest = self.occupied[at as usize / 64 % WORDS] >> (at % 64);
            if rest != 0 {
                return Some(at + u64::from(rest.trailing_zeros()));
            }
            at += 64 - at % 64;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn every_event_comes_once_at_its_time() {
        let (mut agenda, mut random) = (Agenda::new(), SmallRng::seed_from_u64(1));
        let (mut due, mut waiting, mut last) = (Vec::new(), 1, 0);
        agenda.add(0, 0);
        while let Some(now) = agenda.next(&mut due) {
            assert!(now >= last && !due.is_empty() && due.iter().all(|&at| at == now));
            (last, waiting) = (now, waiting - due.len());
            while waiting < 3 && now < 50_000_000 {
                let near = [0, 64, SLOTS as u64 - 2, 3 * SLOTS as u64][random.random_range(0..4)];
                let at = now + near + random.random_range(0..4);
                agenda.add(at, at);
                waiting += 1;
            }
        }
        assert_eq!(waiting, 0);
    }
}
