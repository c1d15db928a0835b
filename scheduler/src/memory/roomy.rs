//! The pages in which lines are worth looking for. It is only a hint.

use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use super::bitmap::Bitmap;

/// A lock-free set of pages.
pub struct Roomy {
    pages: Bitmap,
    /// While a region fills, there is no such page whenever the last has filled. This spares a
    /// search of the whole region each time.
    count: AtomicIsize,
}

impl Roomy {
    /// None of so many pages.
    pub fn new(pages: usize) -> Self {
        Self { pages: Bitmap::taken(pages), count: AtomicIsize::new(0) }
    }

    /// One of them, for now.
    #[inline]
    pub fn any(&self) -> Option<usize> {
        (self.count.load(Relaxed) > 0).then(|| self.pages.find_run(1))?
    }

    #[inline]
    pub fn insert(&self, page: usize) {
        if !self.pages.is_free(page) && self.pages.give_one(page) {
            self.count.fetch_add(1, Relaxed);
        }
    }

    #[inline]
    pub fn remove(&self, page: usize) {
        if self.pages.take(page..page + 1) {
            self.count.fetch_sub(1, Relaxed);
        }
    }
}
