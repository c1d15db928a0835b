//! Finding a card, and what stands between it and VFIO.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use heddle_abi::pci::{DEVICE, VENDOR};

use crate::bus::BusError;

const VFIO_DRIVER: &str = "vfio-pci";
/// The drivers that do no DMA, and so may share a group with VFIO.
pub(super) const HARMLESS_DRIVERS: [&str; 3] = [VFIO_DRIVER, "pci-stub", "pcieport"];

/// A PCI function's folder.
#[derive(Debug)]
pub(super) struct Function {
    pub path: PathBuf,
}

impl Function {
    /// The card with this address, or the only one, among those in `devices`.
    pub fn find(devices: &Path, address: Option<&str>) -> Result<Self, BusError> {
        let mut cards = Vec::from_iter(Self::cards(devices));
        let Some(typed) = address else {
            return match cards.len() {
                0 | 1 => cards.pop().ok_or(BusError::NoCard),
                _ => Err(BusError::SeveralCards(cards.iter().map(Self::address).collect())),
            };
        };
        let named = cards.into_iter().find(|card| is_called(&card.address(), typed));
        named.ok_or_else(|| BusError::NotACard(typed.into()))
    }

    pub fn address(&self) -> String {
        name(&self.path)
    }

    /// Refuses a card that VFIO could not open, with the first thing to mend.
    pub fn check(&self) -> Result<(), BusError> {
        let (address, driver) = (self.address(), self.driver());
        // The other attributes are the kernel's copies. This one is read from the card.
        let mut vendor = [0; 2];
        let read = File::open(self.path.join("config")).and_then(|mut it| it.read(&mut vendor));
        if read.is_ok() && vendor == [u8::MAX; 2] {
            Err(BusError::Absent(address))
        } else if !self.path.join("iommu_group").exists() {
            Err(BusError::NoIommu(address))
        } else if driver.as_deref() != Some(VFIO_DRIVER) {
            Err(BusError::NotBound { address, driver })
        } else if !self.path.join("reset").exists() {
            Err(BusError::NoReset(address))
        } else {
            Ok(())
        }
    }

    /// The error for a group that VFIO has refused.
    pub fn shared_group(&self) -> BusError {
        let others = Self::all(&self.path.join("iommu_group/devices")).filter_map(|other| {
            let driver = other.driver().filter(|it| !HARMLESS_DRIVERS.contains(&it.as_str()))?;
            Some(format!("{} ({driver})", other.address()))
        });
        BusError::SharedGroup { address: self.address(), others: others.collect() }
    }

    /// By rising address. A host without PCI has no such folder.
    fn all(folder: &Path) -> impl Iterator<Item = Self> + use<> {
        let mut paths = Vec::from_iter(entries(folder));
        paths.sort();
        paths.into_iter().map(|path| Self { path })
    }

    pub fn cards(devices: &Path) -> impl Iterator<Item = Self> + use<> {
        Self::all(devices).filter(Self::is_card)
    }

    fn is_card(&self) -> bool {
        [("vendor", VENDOR), ("device", DEVICE)].into_iter().all(|(attribute, id)| {
            let text = fs::read_to_string(self.path.join(attribute));
            text.is_ok_and(|text| text.trim() == format!("{id:#06x}"))
        })
    }

    pub fn driver(&self) -> Option<String> {
        self.path.join("driver").read_link().ok().map(|driver| name(&driver))
    }
}

/// Whether what was `typed` is this address, in any letter case, with or without the domain 0.
pub fn is_called(address: &str, typed: &str) -> bool {
    [typed, &format!("0000:{typed}")].iter().any(|it| it.eq_ignore_ascii_case(address))
}

/// None for a folder that has gone or is another user's.
pub(super) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub(super) fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn add(devices: &Path, address: &str, device: u16) -> PathBuf {
        let path = devices.join(address);
        fs::create_dir_all(path.join("iommu_group")).unwrap();
        fs::write(path.join("vendor"), format!("{VENDOR:#06x}\n")).unwrap();
        fs::write(path.join("device"), format!("{device:#06x}\n")).unwrap();
        path
    }

    #[test]
    fn a_card_is_found_by_its_id_or_by_its_address_as_typed() {
        let devices = tempfile::tempdir().unwrap();
        let find = |address| Function::find(devices.path(), address).map(|card| card.address());
        add(devices.path(), "0000:00:01.0", !DEVICE);
        assert!(matches!(find(None), Err(BusError::NoCard)));
        add(devices.path(), "0000:3b:00.0", DEVICE);
        assert_eq!(find(None).unwrap(), "0000:3b:00.0");

        add(devices.path(), "0001:3b:00.0", DEVICE);
        let several = find(None).unwrap_err().to_string();
        assert!(several.ends_with("name one of 0000:3b:00.0, 0001:3b:00.0"), "{several}");
        assert_eq!(find(Some("3B:00.0")).unwrap(), "0000:3b:00.0");
        assert_eq!(find(Some("0001:3b:00.0")).unwrap(), "0001:3b:00.0");
        for other in ["00:01.0", "../0000:3b:00.0", ""] {
            assert!(matches!(find(Some(other)), Err(BusError::NotACard(_))), "{other}");
        }
    }

    #[test]
    fn another_driver_is_named_and_a_card_without_a_reset_is_refused() {
        let devices = tempfile::tempdir().unwrap();
        let card = Function { path: add(devices.path(), "0000:3b:00.0", DEVICE) };
        symlink("../drivers/xclmgmt", card.path.join("driver")).unwrap();
        assert!(card.check().unwrap_err().to_string().contains("bound to xclmgmt, not vfio-pci"));

        fs::remove_file(card.path.join("driver")).unwrap();
        symlink("../drivers/vfio-pci", card.path.join("driver")).unwrap();
        assert!(matches!(card.check(), Err(BusError::NoReset(_))));
        fs::write(card.path.join("reset"), "").unwrap();
        card.check().unwrap();
    }
}
