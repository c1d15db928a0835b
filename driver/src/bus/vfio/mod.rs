//! A card on the PCI bus, through the kernel's VFIO.

mod bar;
mod iommu;
mod sysfs;
mod users;

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use heddle_abi::pci::{COMMAND, COMMAND_BUS_MASTER, COMMAND_MEMORY};
use vfio_bindings::bindings::vfio::VFIO_PCI_CONFIG_REGION_INDEX as CONFIG;
use vfio_ioctls::{VfioContainer, VfioDevice, VfioError};

use super::error::cannot;
use super::interrupt::{Interrupt, Waker};
use super::{Bus, BusError, DmaMemory};
use bar::Bar;
use iommu::Iommu;
use sysfs::Function;
pub use sysfs::is_called;
pub use users::cards_in_use;

const DEVICES: &str = "/sys/bus/pci/devices";

/// The PCI address of each card of this host, in order, whatever driver it is bound to.
pub fn list() -> Result<Vec<String>, BusError> {
    // A host without PCI has no such folder, but one that cannot be read may hide cards.
    match fs::read_dir(DEVICES) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(cannot("list the PCI devices")(error))
        }
        _ => Ok(Function::cards(Path::new(DEVICES)).map(|card| card.address()).collect()),
    }
}

/// The address of each card in a folder of PCI `devices`, and the first thing that would keep VFIO
/// from opening it. No card is disturbed.
pub fn survey(devices: &Path) -> Vec<(String, Result<(), BusError>)> {
    Function::cards(devices).map(|card| (card.address(), card.check())).collect()
}

/// A [`Bus`] to a card that is bound to vfio-pci.
///
/// When it is dropped, or its process dies, the kernel stops the card's DMA and resets the
/// function. Only then does it unmap the memory.
pub struct VfioBus {
    // In the order of closing: the mapping holds the device open, and the device its container.
    bar: Bar,
    device: VfioDevice,
    iommu: Iommu,
    interrupt: Interrupt,
    opened: Instant,
}

impl VfioBus {
    /// Opens the card at a PCI address, with or without its domain, or else the host's only card.
    pub fn open(address: Option<&str>) -> Result<Self, BusError> {
        let function = Function::find(Path::new(DEVICES), address)?;
        function.check()?;
        let explain = |error| explain(&function, error);
        let container = Arc::new(VfioContainer::new(None).map_err(explain)?);
        let device = VfioDevice::new(&function.path, container.clone(), true).map_err(explain)?;
        let interrupt = Interrupt::new()?;
        device.enable_msix(vec![&interrupt.event]).map_err(cannot("enable MSI-X"))?;
        let bar = Bar::map(&device).map_err(cannot("map the card's registers"))?;
        Ok(Self { bar, device, iommu: Iommu::new(container), interrupt, opened: Instant::now() })
    }
}

fn explain(function: &Function, error: VfioError) -> BusError {
    match error {
        VfioError::GroupViable => function.shared_group(),
        VfioError::OpenGroup(cause, group) if cause.kind() == ErrorKind::PermissionDenied => {
            BusError::Forbidden(Path::new("/dev/vfio").join(group))
        }
        VfioError::OpenGroup(cause, _) if cause.kind() == ErrorKind::ResourceBusy => {
            BusError::InUse(function.address())
        }
        VfioError::ContainerSetIOMMU(_) => {
            cannot("use the IOMMU, which must remap interrupts too (intremap=on)")(error)
        }
        _ => cannot(&format!("open {} with VFIO", function.address()))(error),
    }
}

impl Bus for VfioBus {
    fn read(&mut self, offset: u32) -> u64 {
        self.bar.read(offset)
    }

    fn write(&mut self, offset: u32, value: u64) {
        self.bar.write(offset, value);
    }

    fn reset(&mut self) -> Result<(), BusError> {
        // These calls report no error, so the result is read back.
        let (enabled, mut command) = (COMMAND_MEMORY | COMMAND_BUS_MASTER, [0]);
        self.device.reset();
        self.device.region_write(CONFIG, &[enabled], COMMAND as u64);
        self.device.region_read(CONFIG, &mut command, COMMAND as u64);
        match command[0] & enabled == enabled {
            true => Ok(()),
            false => Err(cannot("make the card a bus master")("see the kernel's log")),
        }
    }

    fn map(&mut self, lines: usize) -> Result<DmaMemory, BusError> {
        self.iommu.map(lines)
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
