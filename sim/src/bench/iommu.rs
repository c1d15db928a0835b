//! Host memory as the card sees it.

use heddle_abi::rings::ALIGNMENT;
use heddle_abi::{Iova, Line};
use heddle_driver::bus::{BusError, DmaMemory};

/// Tells the buses of one bench apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Owner(pub u64);

/// A line of mapped memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// Which of the live mappings, in the order in which they were made.
    pub mapping: usize,
    /// Which of its lines.
    pub line: usize,
}

#[derive(Default)]
pub(crate) struct Iommu {
    mappings: Vec<(Owner, DmaMemory)>,
    ever_mapped: u64,
    pub locked_limit: Option<u64>,
}

impl Iommu {
    pub fn map(&mut self, owner: Owner, lines: usize) -> Result<DmaMemory, BusError> {
        let pinned = |lines: usize| (lines * Line::BYTES).next_multiple_of(ALIGNMENT) as u64;
        let mapped = self.mappings.iter().map(|(_, memory)| pinned(memory.lines()));
        let needed = mapped.sum::<u64>() + pinned(lines);
        if let Some(limit) = self.locked_limit.filter(|&limit| needed > limit) {
            return Err(BusError::LockedMemory { needed, limit });
        }
        // Each mapping starts a page below a multiple of 4 GiB, far from the one before. So a
        // lost carry, a cut address or a stale one all fault.
        const STRIDE: u64 = 40_503;
        const PRIME: u64 = 65_521;
        self.ever_mapped += 1;
        let boundary = (self.ever_mapped * STRIDE % PRIME + 1) << 32;
        let memory = DmaMemory::new(lines, Iova(boundary - ALIGNMENT as u64));
        self.mappings.push((owner, memory.clone()));
        Ok(memory)
    }

    pub fn unmap(&mut self, owner: Owner) {
        self.mappings.retain(|(mapper, _)| *mapper != owner);
    }

    /// Finds a line, or fails the test.
    pub fn translate(&self, address: Iova) -> (&DmaMemory, Place) {
        let found = self.mappings.iter().enumerate().find_map(|(mapping, (_, memory))| {
            let offset = usize::try_from(address.0.checked_sub(memory.iova().0)?).ok()?;
            let line = offset / Line::BYTES;
            (offset % Line::BYTES == 0 && line < memory.lines())
                .then_some((memory, Place { mapping, line }))
        });
        found.unwrap_or_else(|| panic!("IOMMU fault: no line is mapped at {:#x}", address.0))
    }
}
