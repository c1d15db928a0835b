//! The events to come: a wheel of nanoseconds for the near ones, and a heap for the rest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem;

const SLOTS: usize = 1 << 13;
const WORDS: usize = SLOTS / 64;

/// Events of one nanosecond come in an order that depends only on the calls made.
pub struct Agenda<E> {
    now: u64,
    slots: Box<[Vec<E>; SLOTS]>,
    occupied: [u64; WORDS],
    /// Emptied lists, so that memory follows the slots in use and stays in the cache.
    spare: Vec<Vec<E>>,
    far: BinaryHeap<Reverse<(u64, E)>>,
}

impl<E: Copy + Ord> Agenda<E> {
    pub fn new() -> Self {
        let slots = Box::new([const { Vec::new() }; SLOTS]);
        Self { now: 0, slots, occupied: [0; WORDS], spare: Vec::new(), far: BinaryHeap::new() }
    }

    /// Adds an event at a time that is not past.
    #[inline]
    pub fn add(&mut self, at: u64, event: E) {
        debug_assert!(at >= self.now);
        if at - self.now >= SLOTS as u64 {
            return self.far.push(Reverse((at, event)));
        }
        let slot = at as usize % SLOTS;
        if self.slots[slot].is_empty() {
            self.occupied[slot / 64] |= 1 << (slot % 64);
            self.slots[slot] = self.spare.pop().unwrap_or_default();
        }
        self.slots[slot].push(event);
    }

    /// Replaces `due` with the events of the next nanosecond that has any, and returns its time.
    /// That is the same time again if events have been added to it.
    pub fn next(&mut self, due: &mut Vec<E>) -> Option<u64> {
        let far = self.far.peek().map(|&Reverse((at, _))| at);
        self.now = self.next_on_wheel().into_iter().chain(far).min()?;
        let slot = self.now as usize % SLOTS;
        due.clear();
        if !self.slots[slot].is_empty() {
            self.occupied[slot / 64] &= !(1 << (slot % 64));
            self.spare.push(mem::replace(due, mem::take(&mut self.slots[slot])));
        }
        while self.far.peek().is_some_and(|&Reverse((at, _))| at == self.now) {
            due.extend(self.far.pop().map(|Reverse((_, event))| event));
        }
        Some(self.now)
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
