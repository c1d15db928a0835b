//! Memory that the host shares with the card.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use heddle_abi::{Iova, Line};

/// Lines that the card reaches at [`Self::iova`]. Clones share them.
///
/// The card writes at any time, so every access is atomic. Loads acquire and stores release, which
/// orders lines with the indices that cover them.
#[derive(Clone)]
pub struct DmaMemory {
    lines: Arc<[[AtomicU64; 8]]>,
    iova: Iova,
}

impl DmaMemory {
    /// Zeroed memory that a bus has given the address `iova`.
    pub fn new(lines: usize, iova: Iova) -> Self {
        Self { lines: (0..lines).map(|_| Default::default()).collect(), iova }
    }

    /// The card's address for the first line.
    pub fn iova(&self) -> Iova {
        self.iova
    }

    /// The number of lines.
    pub fn lines(&self) -> usize {
        self.lines.len()
    }

    /// Reads a line. Each of its words is read whole.
    #[inline]
    pub fn load(&self, index: usize) -> Line {
        Line(self.lines[index].each_ref().map(|word| word.load(Ordering::Acquire)))
    }

    /// Writes a line.
    #[inline]
    pub fn store(&self, index: usize, line: &Line) {
        for (word, value) in self.lines[index].iter().zip(line.0) {
            word.store(value, Ordering::Release);
        }
    }
}
