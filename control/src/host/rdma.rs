//! A host's QPs, each with its owner.

use std::io;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::devices::{RdmaDevice, rdma_devices};
use super::netlink::Netlink;
use super::nldev::{Creator, Device, Nldev, Qp};
use super::process::{Owner, Thread};

/// A QP, as the kernel knows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelQp {
    /// The name of its RDMA device.
    pub device: String,
    /// Its number.
    pub number: u32,
    /// The number of the QP that it is connected to.
    pub peer_number: Option<u32>,
    /// None for the kernel's own, and when the process has gone or cannot be seen from this pid
    /// namespace.
    pub owner: Option<Arc<Owner>>,
}

/// The kernel's RDMA subsystem. Asking it needs no privilege, and a host with none has no devices.
pub struct Rdma {
    nldev: Nldev,
}

/// The owners that one call has read. None is kept longer, as ids pass to other processes.
type Known = FxHashMap<Creator, Option<Arc<Owner>>>;

impl Rdma {
    /// Fails if the kernel has RDMA and does not let this process ask about it.
    pub fn open() -> io::Result<Self> {
        let mut nldev = Nldev(Box::new(Netlink::new(rustix::net::netlink::RDMA)));
        nldev.devices()?;
        Ok(Self { nldev })
    }

    /// The RoCE ports. See [`rdma_devices`] for the cost.
    pub fn devices(&mut self) -> io::Result<Vec<RdmaDevice>> {
        Ok(rdma_devices(Path::new("/")))
    }

    /// Every QP of every device. The kernel asks the NIC's driver about each one.
    pub fn qps(&mut self) -> io::Result<Vec<KernelQp>> {
        let (mut qps, mut known) = (Vec::new(), Known::default());
        for device in self.nldev.devices()? {
            for qp in self.nldev.qps(&device)? {
                qps.push(self.describe(&device, qp, &mut known)?);
            }
        }
        Ok(qps)
    }

    /// One QP, at a cost that does not grow with their number.
    pub fn qp(&mut self, device: &str, number: u32) -> io::Result<Option<KernelQp>> {
        let devices = self.nldev.devices()?;
        let Some(device) = devices.iter().find(|one| one.name == device) else {
            return Ok(None);
        };
        let qp = self.nldev.qp(device, number)?;
        qp.map(|qp| self.describe(device, qp, &mut Known::default())).transpose()
    }

    fn describe(&mut self, device: &Device, qp: Qp, known: &mut Known) -> io::Result<KernelQp> {
        Ok(KernelQp {
            device: device.name.clone(),
            number: qp.number,
            peer_number: qp.peer_number,
            owner: self.owner(device, qp, known)?,
        })
    }

    fn owner(
        &mut self,
        device: &Device,
        qp: Qp,
        known: &mut Known,
    ) -> io::Result<Option<Arc<Owner>>> {
        let Some(creator) = qp.creator else {
            return Ok(None);
        };
        if let Some(owner) = known.get(&creator) {
            return Ok(owner.clone());
        }
        let id = self.nldev.thread(creator)?;
        let Some(thread) = id.and_then(|id| Thread::open(id).ok()) else {
            known.insert(creator, None);
            return Ok(None);
        };
        // The id may have passed to a stranger since the kernel gave it. If the kernel gives it
        // again while the thread is held, and the thread can still be read after that, it has not.
        let again = self.nldev.qp(device, qp.number)?;
        if again.and_then(|qp| qp.creator) != Some(creator) || self.nldev.thread(creator)? != id {
            return Ok(None);
        }
        let owner = thread.owner().ok().map(Arc::new);
        known.insert(creator, owner.clone());
        Ok(owner)
    }
}

#[cfg(test)]
mod tests;
