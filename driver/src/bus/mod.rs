//! All that the driver can see of a card: registers, DMA memory and an interrupt.

mod error;
mod interrupt;
mod memory;
mod prefetch;
mod vfio;
mod vfio_user;

use std::path::Path;
use std::time::Duration;

pub use error::{BusError, IOMMU_FIX};
pub use interrupt::Waker;
pub(crate) use memory::{DmaBuffers, Loan};
pub use memory::{DmaMemory, Pages};
pub(crate) use prefetch::prefetch;
pub use vfio::{VfioBus, cards_in_use, is_called, list, survey};
pub use vfio_user::VfioUserBus;

/// Where the buses' device addresses begin: above the range that x86 keeps for interrupts.
const FIRST_IOVA: u64 = 1 << 32;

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

    /// A way for other threads to end a [`Self::wait`], on a bus that sleeps.
    fn waker(&self) -> Option<Waker> {
        None
    }
}

/// Opens a card by its PCI address, or a simulated one by `unix:` and the path of its vfio-user
/// socket. With no name, it opens the host's only card.
pub fn open(name: Option<&str>) -> Result<Box<dyn Bus>, BusError> {
    Ok(match name.and_then(|name| name.strip_prefix("unix:")).filter(|path| !path.is_empty()) {
        Some(socket) => Box::new(VfioUserBus::open(Path::new(socket))?),
        None => Box::new(VfioBus::open(name)?),
    })
}

impl Bus for Box<dyn Bus> {
    fn read(&mut self, offset: u32) -> u64 {
        (**self).read(offset)
    }

    fn write(&mut self, offset: u32, value: u64) {
        (**self).write(offset, value);
    }

    fn reset(&mut self) -> Result<(), BusError> {
        (**self).reset()
    }

    fn map(&mut self, lines: usize) -> Result<DmaMemory, BusError> {
        (**self).map(lines)
    }

    fn wait(&mut self, timeout: Duration) -> Result<bool, BusError> {
        (**self).wait(timeout)
    }

    fn now(&self) -> Duration {
        (**self).now()
    }

    fn waker(&self) -> Option<Waker> {
        (**self).waker()
    }
}
