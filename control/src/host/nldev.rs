//! The few questions that Heddle puts to the kernel's RDMA netlink.

use std::io;

use rustix::io::Errno;

use super::netlink::{Attributes, Kernel, Question};

macro_rules! uapi {
    ($($name:ident = $value:literal,)*) => {
        $(pub const $name: u16 = $value;)*
        #[cfg(test)]
        pub const UAPI: &[(&str, u16)] = &[$((stringify!($name), $name)),*];
    };
}

// As in <rdma/rdma_netlink.h>, where each name begins with `RDMA_NLDEV_`.
uapi! {
    CMD_GET = 1,
    CMD_RES_QP_GET = 10,
    CMD_RES_PD_GET = 14,
    ATTR_DEV_INDEX = 1,
    ATTR_DEV_NAME = 2,
    ATTR_PORT_INDEX = 3,
    ATTR_RES_QP = 19,
    ATTR_RES_QP_ENTRY = 20,
    ATTR_RES_LQPN = 21,
    ATTR_RES_RQPN = 22,
    ATTR_RES_PID = 28,
    ATTR_RES_PDN = 60,
}

/// A message's type is this plus its command.
pub const NLDEV: u16 = 5 << 10;

#[derive(Clone)]
pub struct Device {
    pub name: String,
    index: u32,
    ports: u32,
}

#[derive(Clone, Copy)]
pub struct Qp {
    pub number: u32,
    pub peer_number: Option<u32>,
    pub creator: Option<Creator>,
}

/// What leads to the process that made a QP.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Creator {
    /// What the kernel calls the pid is the id of the thread.
    Thread(u32),
    /// That thread has ended, or cannot be seen from here: this is the QP's protection domain.
    Domain { device: u32, number: u32 },
}

pub struct Nldev(pub Box<dyn Kernel + Send>);

impl Nldev {
    pub fn devices(&mut self) -> io::Result<Vec<Device>> {
        let mut devices = Vec::new();
        self.ask(CMD_GET, true, &[], |device| devices.extend(Device::decode(device)))?;
        Ok(devices)
    }

    pub fn qps(&mut self, device: &Device) -> io::Result<Vec<Qp>> {
        let mut qps = Vec::new();
        self.ask(CMD_RES_QP_GET, true, &[(ATTR_DEV_INDEX, device.index)], |part| {
            let entries = part.all(ATTR_RES_QP).flat_map(|table| table.all(ATTR_RES_QP_ENTRY));
            qps.extend(entries.filter_map(|entry| Qp::decode(device, entry)));
        })?;
        Ok(qps)
    }

    /// The kernel wants the QP's port too, so each is tried.
    pub fn qp(&mut self, device: &Device, number: u32) -> io::Result<Option<Qp>> {
        let mut qp = None;
        for port in 1..=device.ports {
            let which =
                [(ATTR_DEV_INDEX, device.index), (ATTR_PORT_INDEX, port), (ATTR_RES_LQPN, number)];
            self.ask(CMD_RES_QP_GET, false, &which, |entry| qp = Qp::decode(device, entry))?;
            if qp.is_some() {
                break;
            }
        }
        Ok(qp)
    }

    /// The id of a thread of the process.
    pub fn thread(&mut self, creator: Creator) -> io::Result<Option<u32>> {
        match creator {
            Creator::Thread(id) => Ok(Some(id)),
            Creator::Domain { device, number } => {
                let mut id = None;
                let which = [(ATTR_DEV_INDEX, device), (ATTR_RES_PDN, number)];
                self.ask(CMD_RES_PD_GET, false, &which, |domain| id = thread_of(domain))?;
                Ok(id)
            }
        }
    }

    /// What is not there is answered with nothing.
    fn ask(
        &mut self,
        command: u16,
        is_dump: bool,
        attributes: &[(u16, u32)],
        mut hear: impl FnMut(Attributes),
    ) -> io::Result<()> {
        let question = Question { kind: NLDEV + command, is_dump, attributes };
        self.0.ask(&question, &mut hear).or_else(|error| match Errno::from_io_error(&error) {
            // No RDMA, no such device, no such resource, or one of another port.
            Some(
                Errno::PROTONOSUPPORT
                | Errno::AFNOSUPPORT
                | Errno::INVAL
                | Errno::NOENT
                | Errno::AGAIN,
            ) => Ok(()),
            _ => Err(error),
        })
    }
}

impl Device {
    fn decode(device: Attributes) -> Option<Self> {
        Some(Self {
            name: device.text(ATTR_DEV_NAME)?.to_owned(),
            index: device.number(ATTR_DEV_INDEX)?,
            ports: device.number(ATTR_PORT_INDEX)?,
        })
    }
}

impl Qp {
    fn decode(device: &Device, entry: Attributes) -> Option<Self> {
        // The kernel's own QPs have neither a thread nor a domain.
        let domain =
            || Some(Creator::Domain { device: device.index, number: entry.number(ATTR_RES_PDN)? });
        Some(Self {
            number: entry.number(ATTR_RES_LQPN)?,
            // It is 0 until the QP is ready to receive.
            peer_number: entry.number(ATTR_RES_RQPN).filter(|&number| number != 0),
            creator: thread_of(entry).map(Creator::Thread).or_else(domain),
        })
    }
}

/// Older kernels give 0 where newer ones give nothing.
fn thread_of(resource: Attributes) -> Option<u32> {
    resource.number(ATTR_RES_PID).filter(|&id| id != 0)
}
