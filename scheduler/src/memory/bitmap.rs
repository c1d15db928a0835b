//! A lock-free bitmap, from which threads take runs of bits.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// The bits of a [`Word`].
pub const WORD_BITS: usize = u64::BITS as usize;

/// A set bit is free. Taking acquires and giving releases, which orders the memory that bits stand for.
#[derive(Default)]
pub struct Word(AtomicU64);

impl Word {
    /// Takes the first run of `count` bits, from 1 to 64, and returns where it starts.
    #[inline]
    pub fn take_run(&self, count: usize) -> Option<usize> {
        loop {
            let first = first_run(self.0.load(Relaxed), count)?;
            if self.take(first..first + count) {
                return Some(first);
            }
        }
    }

    /// Takes all of these bits or none.
    #[inline]
    pub fn take(&self, bits: Range<usize>) -> bool {
        let mask = mask(bits);
        self.0
            .fetch_update(Acquire, Relaxed, |free| (free & mask == mask).then_some(free ^ mask))
            .is_ok()
    }

    /// Frees these bits.
    #[inline]
    pub fn give(&self, bits: Range<usize>) {
        self.0.fetch_or(mask(bits), Release);
    }

    /// The number of free bits.
    pub fn free(&self) -> usize {
        self.0.load(Relaxed).count_ones() as usize
    }
}

#[inline]
fn mask(bits: Range<usize>) -> u64 {
    u64::MAX >> (WORD_BITS - (bits.end - bits.start)) << bits.start
}

/// Where the first run of `count` set bits starts.
#[inline]
fn first_run(word: u64, count: usize) -> Option<usize> {
    let (mut starts, mut length) = (word, 1);
    while length < count {
        let step = length.min(count - length);
        starts &= starts >> step;
        length += step;
    }
    (starts != 0).then(|| starts.trailing_zeros() as usize)
}

/// Any number of bits.
pub struct Bitmap {
    words: Box<[Word]>,
    /// The word at which a search starts: that of the last find, or a lower one with a newly free bit.
    hint: AtomicUsize,
}

impl Bitmap {
    /// A bitmap with every bit taken.
    pub fn taken(bits: usize) -> Self {
        let words = (0..bits.div_ceil(WORD_BITS)).map(|_| Word::default()).collect();
        Self { words, hint: AtomicUsize::new(0) }
    }

    /// Where a run of `count` free bits starts, for now.
    #[inline]
    pub fn find_run(&self, count: usize) -> Option<usize> {
        let hint = self.hint.load(Relaxed);
        let first = self.find_from(hint, count).or_else(|| self.find_from(0, count))?;
        if first / WORD_BITS != hint {
            self.hint.store(first / WORD_BITS, Relaxed);
        }
        Some(first)
    }

    #[inline]
    fn find_from(&self, first_word: usize, count: usize) -> Option<usize> {
        // The free bits that end the words before this one.
        let mut carried = 0;
        for index in first_word..self.words.len() {
            let word = self.words[index].0.load(Relaxed);
            if word == 0 {
                carried = 0;
                continue;
            }
            if carried + word.trailing_ones() as usize >= count {
                return Some(index * WORD_BITS - carried);
            }
            if count < WORD_BITS
                && let Some(bit) = first_run(word, count)
            {
                return Some(index * WORD_BITS + bit);
            }
            carried = word.leading_ones() as usize + if word == u64::MAX { carried } else { 0 };
        }
        None
    }

    /// Takes a run of `count` bits, at least 1, and returns where it starts.
    #[inline]
    pub fn take_run(&self, count: usize) -> Option<usize> {
        loop {
            let first = self.find_run(count)?;
            if self.take(first..first + count) {
                return Some(first);
            }
        }
    }

    /// Takes all of these bits or none. Every thread takes words in ascending order, so of two that
    /// collide, one goes on.
    #[inline]
    pub fn take(&self, bits: Range<usize>) -> bool {
        for (index, part) in parts(bits.clone()) {
            if !self.words[index].take(part) {
                self.give(bits.start..index * WORD_BITS);
                return false;
            }
        }
        true
    }

    /// Frees these bits.
    #[inline]
    pub fn give(&self, bits: Range<usize>) {
        self.lower_hint(bits.start / WORD_BITS);
        parts(bits).for_each(|(index, part)| self.words[index].give(part));
    }

    /// Frees one bit, and returns whether it was taken.
    #[inline]
    pub fn give_one(&self, bit: usize) -> bool {
        let (index, mask) = (bit / WORD_BITS, 1 << (bit % WORD_BITS));
        self.lower_hint(index);
        self.words[index].0.fetch_or(mask, Release) & mask == 0
    }

    #[inline]
    fn lower_hint(&self, word: usize) {
        if word < self.hint.load(Relaxed) {
            self.hint.store(word, Relaxed);
        }
    }

    /// Whether this bit is free, for now.
    #[inline]
    pub fn is_free(&self, bit: usize) -> bool {
        self.words[bit / WORD_BITS].0.load(Relaxed) >> (bit % WORD_BITS) & 1 == 1
    }

    /// The number of free bits.
    pub fn free(&self) -> usize {
        self.words.iter().map(Word::free).sum()
    }
}

/// Each word that `bits` touch, and which of its own bits they are.
#[inline]
fn parts(mut bits: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
    std::iter::from_fn(move || {
        let (index, first) = (bits.start / WORD_BITS, bits.start % WORD_BITS);
        let count = bits.len().min(WORD_BITS - first);
        bits.start += count;
        (count > 0).then_some((index, first..first + count))
    })
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn a_run_is_given_exactly_when_there_is_one() {
        const BITS: usize = 500;
        let mut random = SmallRng::seed_from_u64(1);
        let (bitmap, mut free, mut held) = (Bitmap::taken(BITS), [true; BITS], Vec::new());
        bitmap.give(0..BITS);
        for _ in 0..5000 {
            let most = [4, 70, 300][random.random_range(0..3)];
            let count = random.random_range(1..most);
            if let Some(first) = bitmap.take_run(count) {
                assert!(!free[first..first + count].contains(&false));
                free[first..first + count].fill(false);
                held.push(first..first + count);
            } else {
                assert!(free.split(|&free| !free).all(|run| run.len() < count));
                let run = held.swap_remove(random.random_range(0..held.len()));
                free[run.clone()].fill(true);
                bitmap.give(run);
            }
            assert!((0..BITS).all(|bit| bitmap.is_free(bit) == free[bit]));
        }
    }

    #[test]
    fn a_run_that_meets_a_taken_bit_is_undone() {
        let bitmap = Bitmap::taken(256);
        bitmap.give(0..200);
        assert!(!bitmap.take(10..201) && !bitmap.take(195..256));
        assert_eq!(bitmap.free(), 200);
    }
}
