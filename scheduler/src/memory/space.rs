//! Which bytes of a region are free. A buffer is a run of pages, or of lines within one page.

use super::bitmap::{Bitmap, WORD_BITS, Word};
use super::roomy::Roomy;

/// A cache line, so that no two buffers share one.
const LINE: usize = 64;
/// A page has one word of lines.
pub const PAGE: usize = LINE * WORD_BITS;
/// The largest buffer that shares its page.
const SMALL: usize = PAGE / 2;

/// Hands out each byte to one holder at a time, without a lock. A byte is free in `pages` or in
/// `lines`, never in both: whoever moves it takes it from one before giving it to the other.
pub struct Space {
    pages: Bitmap,
    lines: Box<[Word]>,
    roomy: Roomy,
}

impl Space {
    /// The whole pages of `bytes`, all free.
    pub fn new(bytes: usize) -> Self {
        let count = bytes / PAGE;
        let pages = Bitmap::taken(count);
        pages.give(0..count);
        Self {
            pages,
            lines: (0..count).map(|_| Word::default()).collect(),
            roomy: Roomy::new(count),
        }
    }

    /// Takes room for `bytes`, and returns its offset.
    #[inline]
    pub fn take(&self, bytes: usize) -> Option<usize> {
        if bytes > SMALL {
            return Some(self.pages.take_run(bytes.div_ceil(PAGE))? * PAGE);
        }
        let count = lines_for(bytes);
        while let Some(page) = self.roomy.any() {
            if let Some(line) = self.lines[page].take_run(count) {
                return Some(page * PAGE + line * LINE);
            }
            self.roomy.remove(page);
        }
        let page = self.pages.take_run(1)?;
        self.give_lines(page, count, WORD_BITS - count);
        Some(page * PAGE)
    }

    /// Frees what [`Self::take`] gave for `bytes`.
    #[inline]
    pub fn give(&self, offset: usize, bytes: usize) {
        let page = offset / PAGE;
        if bytes > SMALL {
            self.pages.give(page..page + bytes.div_ceil(PAGE));
        } else {
            self.give_lines(page, offset % PAGE / LINE, lines_for(bytes));
        }
    }

    #[inline]
    fn give_lines(&self, page: usize, first: usize, count: usize) {
        self.lines[page].give(first..first + count);
        self.roomy.insert(page);
    }

    /// Makes whole again the pages that small buffers have left.
    pub fn merge(&self) {
        for (page, lines) in self.lines.iter().enumerate() {
            if lines.take(0..WORD_BITS) {
                self.pages.give(page..page + 1);
            }
        }
    }

    /// Takes everything for good, if nothing is held.
    pub fn close(&self) -> bool {
        self.merge();
        self.pages.free() == self.lines.len() && self.pages.take(0..self.lines.len())
    }

    /// The bytes that are held, with their rounding.
    pub fn held(&self) -> usize {
        let free =
            self.pages.free() * PAGE + self.lines.iter().map(Word::free).sum::<usize>() * LINE;
        // A page that is being split or merged may have been counted twice.
        (self.lines.len() * PAGE).saturating_sub(free)
    }
}

/// An empty buffer takes a line too, so that its address and key are as good as any.
#[inline]
fn lines_for(bytes: usize) -> usize {
    bytes.div_ceil(LINE).max(1)
}
