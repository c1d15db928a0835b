//! A card that another process simulates, behind a vfio-user socket.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use heddle_abi::pci::{COMMAND, COMMAND_BUS_MASTER, COMMAND_MEMORY};
use heddle_abi::rings::ALIGNMENT;
use heddle_abi::{Iova, Line};
use memmap2::MmapRaw;
use rustix::fs::{MemfdFlags, memfd_create};
use vfio_bindings::bindings::vfio::{
    VFIO_IRQ_SET_ACTION_TRIGGER, VFIO_IRQ_SET_DATA_EVENTFD, VFIO_PCI_BAR0_REGION_INDEX as BAR0,
    VFIO_PCI_CONFIG_REGION_INDEX as CONFIG, VFIO_PCI_MSIX_IRQ_INDEX as MSIX,
};
use vfio_user::Client;

use super::error::cannot;
use super::interrupt::{Interrupt, Waker};
use super::{Bus, BusError, DmaMemory, FIRST_IOVA, Pages};

/// A server that has a client leaves the next one waiting. A free one answers well within this.
const GREETING_TIME: Duration = Duration::from_secs(5);

/// A [`Bus`] to a vfio-user server, which resets the function when the socket closes.
pub struct VfioUserBus {
    client: Client,
    interrupt: Interrupt,
    next_iova: u64,
    opened: Instant,
}

impl VfioUserBus {
    /// Connects to the server at `socket`.
    pub fn open(socket: &Path) -> Result<Self, BusError> {
        let (name, path) = (socket.display().to_string(), socket.to_owned());
        let (sender, greeting) = mpsc::channel();
        thread::spawn(move || drop(sender.send(Client::new(&path))));
        let mut client = (greeting.recv_timeout(GREETING_TIME))
            .map_err(|_| BusError::Silent(name.clone()))?
            .map_err(cannot(&format!("reach a simulated card at {name}")))?;
        let interrupt = Interrupt::new()?;
        let trigger = VFIO_IRQ_SET_DATA_EVENTFD | VFIO_IRQ_SET_ACTION_TRIGGER;
        (client.set_irqs(MSIX, trigger, 0, 1, &[interrupt.event.as_raw_fd()]))
            .map_err(cannot("enable MSI-X"))?;
        Ok(Self { client, interrupt, next_iova: FIRST_IOVA, opened: Instant::now() })
    }
}

impl Bus for VfioUserBus {
    fn read(&mut self, offset: u32) -> u64 {
        let mut bytes = [0; 8];
        let answer = self.client.region_read(BAR0, offset.into(), &mut bytes);
        answer.map_or(u64::MAX, |()| u64::from_le_bytes(bytes))
    }

    fn write(&mut self, offset: u32, value: u64) {
        // As on PCIe, a write is lost in silence, and the next read tells.
        let _ = self.client.region_write(BAR0, offset.into(), &value.to_le_bytes());
    }

    fn reset(&mut self) -> Result<(), BusError> {
        let enabled = [COMMAND_MEMORY | COMMAND_BUS_MASTER];
        (self.client.reset())
            .and_then(|()| self.client.region_write(CONFIG, COMMAND as u64, &enabled))
            .map_err(cannot("reset the card"))
    }

    fn map(&mut self, lines: usize) -> Result<DmaMemory, BusError> {
        let (iova, bytes) = (self.next_iova, (lines * Line::BYTES).next_multiple_of(ALIGNMENT));
        let allocate = || {
            let file = File::from(memfd_create("heddle-dma", MemfdFlags::CLOEXEC)?);
            file.set_len(bytes as u64)?;
            MmapRaw::map_raw(&file).map(|map| (file, map))
        };
        let (file, map) = allocate().map_err(cannot("allocate DMA memory"))?;
        (self.client.dma_map(0, iova, bytes as u64, file.as_raw_fd()))
            .map_err(cannot("share memory with the card"))?;
        self.next_iova += bytes as u64;
        Ok(Pages::new(map, Iova(iova)).take(lines))
    }

    fn wait(&mut self, timeout: Duration) -> Result<bool, BusError> {
        self.interrupt.wait(timeout)
    }

    fn now(&self) -> Duration {
        self.opened.elapsed()
    }

    fn waker(&self) -> Option<Waker> {
        Some(self.interrupt.waker())
    }
}
