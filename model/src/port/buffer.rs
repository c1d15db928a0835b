//! Who holds the cells of a port's relay buffer.

use heddle_abi::Sizes;
use heddle_abi::settings::PRIORITIES;
use heddle_abi::sizes::CELL_BYTES;

use super::{Priorities, Settings, each};

/// The cells that a frame takes.
pub fn cells(length: usize) -> usize {
    length.div_ceil(CELL_BYTES)
}

#[derive(Default)]
pub struct Buffer {
    in_use: usize,
    /// Those of frames that the host is yet to get.
    for_host: usize,
    /// Those of frames in a queue, by their priority as received.
    queued: [usize; PRIORITIES],
    above_xoff: Priorities,
}

impl Buffer {
    pub fn cells_in_use(&self) -> usize {
        self.in_use
    }

    pub fn fits(&self, length: usize, sizes: &Sizes) -> bool {
        self.in_use + cells(length) <= sizes.buffer_cells()
    }

    pub fn fill(&mut self, length: usize) {
        self.in_use += cells(length);
    }

    pub fn free(&mut self, length: usize) {
        self.in_use -= cells(length);
    }

    /// Whether a frame that has no cells yet may wait for the host. If so, it counts as waiting.
    pub fn reserve_for_host(&mut self, length: usize, sizes: &Sizes) -> bool {
        let may = self.fits(length, sizes) && self.for_host < sizes.mirror_cells();
        self.for_host += if may { cells(length) } else { 0 };
        may
    }

    /// Frees a frame that has waited for the host.
    pub fn free_from_host(&mut self, length: usize) {
        self.for_host -= cells(length);
        self.free(length);
    }

    #[inline]
    pub(super) fn is_full(&self, priority: usize, settings: &Settings) -> bool {
        let own = &settings.priorities[priority];
        let lossy_cells = || each(!settings.lossless).map(|it| self.queued[it]).sum::<usize>();
        let lossy_limit = usize::from(settings.port.lossy_limit);
        (own.limit != 0 && self.queued[priority] >= own.limit.into())
            || (lossy_limit != 0 && !own.lossless && lossy_cells() >= lossy_limit)
    }

    /// The priorities that have reached XOFF and not yet fallen to XON.
    pub(super) fn above_xoff(&self) -> Priorities {
        self.above_xoff
    }

    #[inline]
    pub(super) fn charge(&mut self, priority: usize, cells: isize, settings: &Settings) {
        self.queued[priority] = self.queued[priority].wrapping_add_signed(cells);
        self.check_thresholds(priority, settings);
    }

    #[inline]
    pub(super) fn check_thresholds(&mut self, priority: usize, settings: &Settings) {
        let (cells, own) = (self.queued[priority], &settings.priorities[priority]);
        if cells <= own.xon.into() {
            self.above_xoff &= !(1 << priority);
        } else if cells >= own.xoff.into() {
            self.above_xoff |= 1 << priority;
        }
    }
}
