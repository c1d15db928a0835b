//! Why a card cannot be reached, and what to do about it.

use std::error::Error;
use std::path::PathBuf;

use heddle_abi::pci::{DEVICE, VENDOR};

/// What to do about a host with no IOMMU.
pub const IOMMU_FIX: &str =
    "turn on VT-d or AMD-Vi in the firmware, and on Intel boot with intel_iommu=on";

/// Why a bus could not do as asked. A `String` alone names the card.
#[derive(Debug, thiserror::Error)]
pub enum BusError {
    /// The host has no card.
    #[error(
        "no PCI device has the id {VENDOR:04x}:{DEVICE:04x}: check that the card is seated and \
         holds Heddle's bitstream, then power-cycle the host"
    )]
    NoCard,
    /// The host has several, and none was named.
    #[error("there are several cards: name one of {}", .0.join(", "))]
    SeveralCards(Vec<String>),
    /// The address is not a card's.
    #[error(
        "{0} is not a Heddle card: `lspci -D -d {VENDOR:04x}:{DEVICE:04x}` lists them, and a simulated one is unix:SOCKET"
    )]
    NotACard(String),
    /// The card has left the bus since the kernel found it.
    #[error(
        "{0} reads as all ones: check its power and bitstream, then write 1 to \
         /sys/bus/pci/devices/{0}/remove and to /sys/bus/pci/rescan"
    )]
    Absent(String),
    /// Nothing translates the card's DMA.
    #[error("{0} has no IOMMU: {IOMMU_FIX}")]
    NoIommu(String),
    /// VFIO does not have the card.
    #[error(
        "{address} is bound to {}, not vfio-pci: run `driverctl set-override {address} vfio-pci`, \
         or for an unbound card `modprobe vfio-pci && echo {VENDOR:04x} {DEVICE:04x} > \
         /sys/bus/pci/drivers/vfio-pci/new_id`",
        driver.as_deref().unwrap_or("no driver")
    )]
    NotBound {
        /// The card.
        address: String,
        /// The driver that has it.
        driver: Option<String>,
    },
    /// The IOMMU cannot tell the card from a device that the kernel drives.
    #[error(
        "{address} shares its IOMMU group with {}: move the card to another slot, turn on ACS in \
         the firmware, or bind those to vfio-pci too",
        others.join(", ")
    )]
    SharedGroup {
        /// The card.
        address: String,
        /// Those devices, each with its driver.
        others: Vec<String>,
    },
    /// A driver could not be sure that its predecessor's DMA has stopped.
    #[error("the kernel cannot reset {0}: load the bitstream of this release")]
    NoReset(String),
    /// The user may not open the card's group.
    #[error("{} may not be opened: run as root, or give it to this user with chown", .0.display())]
    Forbidden(PathBuf),
    /// A card has one driver at a time.
    #[error("another program has {0} open: stop it first")]
    InUse(String),
    /// A vfio-user socket takes a connection, and says nothing.
    #[error("{0} does not answer: another program has the card, or it is not a `--pcie` socket")]
    Silent(String),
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
    /// The system refused something else.
    #[error("cannot {action}: {cause}")]
    System {
        /// What was tried.
        action: String,
        /// Why it failed.
        cause: Box<dyn Error + Send + Sync>,
    },
}

/// Makes any error a [`BusError::System`].
pub(super) fn cannot<E: Into<Box<dyn Error + Send + Sync>>>(
    action: &str,
) -> impl Fn(E) -> BusError {
    move |cause| BusError::System { action: action.into(), cause: cause.into() }
}
