//! Checks of the host, from its `proc` and `sys`. They need no agent, no card and no privilege.

mod memory;
mod placement;

use std::path::{Path, PathBuf};

use heddle_driver::bus;

use super::finding::{Check, Finding};
use super::mtu;
use crate::host::{RdmaDevice, attribute, names_in, rdma_devices};

const KERNEL: Check = Check("kernel");
const IOMMU: Check = Check("iommu");
const CARD: Check = Check("card");
const OLDEST_KERNEL: (u32, u32) = (5, 4);
const PCI_DEVICES: &str = "sys/bus/pci/devices";

/// A host, as seen under a root folder.
pub struct Machine<'a> {
    root: &'a Path,
    /// Each card's PCI address, and what keeps VFIO from opening it.
    cards: Vec<(String, Result<(), bus::BusError>)>,
    nics: Vec<RdmaDevice>,
}

impl<'a> Machine<'a> {
    pub fn read(root: &'a Path) -> Self {
        Self { root, cards: bus::survey(&root.join(PCI_DEVICES)), nics: rdma_devices(root) }
    }

    pub fn check(&self) -> Vec<Finding> {
        let mut findings = vec![self.kernel(), self.iommu()];
        findings.extend(self.cards());
        findings.extend([self.locked_memory(), self.huge_pages(), self.transparent_huge_pages()]);
        findings.extend(self.irq_affinity());
        findings.extend(self.numa());
        findings.extend(self.mtus());
        findings
    }

    pub fn mtu(&self, netdev: &str) -> Option<usize> {
        self.text(&format!("sys/class/net/{netdev}/mtu"))?.parse().ok()
    }

    fn mtus(&self) -> Vec<Finding> {
        let findings = Vec::from_iter(self.nics.iter().filter_map(|nic| {
            let netdev = nic.netdev.as_ref()?;
            Some(mtu::of_nic(netdev, self.mtu(netdev)?).about(&nic.name))
        }));
        if findings.is_empty() {
            vec![mtu::MTU.skip("no RoCE device has an interface")]
        } else {
            findings
        }
    }

    fn text(&self, file: &str) -> Option<String> {
        attribute(self.root.join(file))
    }

    /// The name and the PCI folder of each card and each NIC that has one.
    fn functions(&self) -> Vec<(&str, PathBuf)> {
        let cards =
            self.cards.iter().map(|(card, _)| (&card[..], self.root.join(PCI_DEVICES).join(card)));
        let class = self.root.join("sys/class/infiniband");
        let nics =
            self.nics.iter().map(|nic| (&nic.name[..], class.join(&nic.name).join("device")));
        let mut functions = Vec::from_iter(cards.chain(nics).filter(|(_, folder)| folder.exists()));
        functions.dedup();
        functions
    }

    fn kernel(&self) -> Finding {
        let release = self.text("proc/sys/kernel/osrelease").unwrap_or_default();
        let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(str::parse);
        let (Some(Ok(major)), Some(Ok(minor))) = (numbers.next(), numbers.next()) else {
            return KERNEL.skip("the kernel's release cannot be read");
        };
        let seen = format!("Linux {release}");
        if (major, minor) >= OLDEST_KERNEL {
            return KERNEL.ok(seen);
        }
        let (major, minor) = OLDEST_KERNEL;
        KERNEL.fail(seen, format!("upgrade to Linux {major}.{minor} or later"))
    }

    fn iommu(&self) -> Finding {
        let groups = names_in(self.root.join("sys/kernel/iommu_groups")).len();
        let seen = "no IOMMU is on, and a card cannot be driven without one";
        let fix = bus::IOMMU_FIX;
        match groups {
            0 if self.cards.is_empty() => IOMMU.warn(seen, fix),
            0 => IOMMU.fail(seen, fix),
            _ => IOMMU.ok(format!("on, with {groups} groups")),
        }
    }

    fn cards(&self) -> Vec<Finding> {
        if self.cards.is_empty() {
            return vec![CARD.skip("no card is on the PCI bus")];
        }
        let finding = |(card, state): &(String, Result<(), bus::BusError>)| {
            let finding = match state.as_ref().map_err(ToString::to_string) {
                Ok(()) => CARD.ok("bound to vfio-pci"),
                Err(error) => CARD.error(&error),
            };
            finding.about(card)
        };
        self.cards.iter().map(finding).collect()
    }
}

#[cfg(test)]
mod tests;
