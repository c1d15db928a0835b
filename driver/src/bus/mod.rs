//! All that the driver can see of a card: registers, DMA memory and an interrupt.

mod memory;

use std::time::Duration;

pub use memory::DmaMemory;
pub(crate) use memory::{DmaBuffers, Loan, prefetch};

/// A way to reach one card. Dropping it stops the card's DMA before any memory is unmapped.
pub trait Bus {
    /// Reads the register at `offset` in BAR0, after all earlier writes. A dead card gives all ones.
    fn read(&mut self, offset: u32) -> u64;

    /// Posts a write to the register at `offset`, after all earlier writes to DMA memory.
    fn write(&mut self, offset: u32, value: u64);

    /// Resets the PCIe function: rings, DMA and the interrupt, but not forwarding or the tables.
    fn reset(&mut self) -> Result<(), BusError>;

    /// Maps `lines` new, zeroed lines for the card, page-aligned and contiguous in its address
    /// space. The bus does not load or store them until the card does.
    fn map(&mut self, lines: usize) -> Result<DmaMemory, BusError>;

    /// Waits for an interrupt. Returns false if none came within `timeout`.
    fn wait(&mut self, timeout: Duration) -> Result<bool, BusError>;

    /// A monotonic clock. On a simulated bus it is the simulation's.
    fn now(&self) -> Duration;
}

/// Why a bus could not do as asked.
#[derive(Debug, thiserror::Error)]
pub enum BusError {
    /// The memory could not be pinned.
    #[error(
        "the card's rings and buffers need {needed} bytes of locked memory, but RLIMIT_MEMLOCK is {limit}: \
         raise it with `ulimit -l` or LimitMEMLOCK="
    )]
    LockedMemory {
        /// The bytes mapped so far, and those asked for.
        needed: u64,
        /// The limit, in bytes.
        limit: u64,
    },
}
