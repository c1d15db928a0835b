//! The numbers that name things.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::Line;
use crate::layout::{Field, scalar_field};

/// A queue pair number, of 24 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Qpn(pub u32);

impl Qpn {
    /// The QP that connection managers talk to.
    pub const MANAGEMENT: Self = Self(1);
    /// The highest QP number.
    pub const MAX: Self = Self(0xFF_FFFF);
}

impl fmt::Display for Qpn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#08x}", self.0)
    }
}

/// A packet sequence number, of 24 bits. Its derived order only sorts: compare with [`Psn::since`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Psn(pub u32);

impl Psn {
    /// How far it is ahead of `earlier`, across a wrap; negative if it is behind.
    pub fn since(self, earlier: Self) -> i32 {
        (self.0.wrapping_sub(earlier.0) << 8) as i32 >> 8
    }

    /// The PSN `packets` later.
    pub fn plus(self, packets: i32) -> Self {
        Self(self.0.wrapping_add_signed(packets) & 0xFF_FFFF)
    }
}

/// The index of a flow's [`Record`](crate::Record). It stays when the flow's slot moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FlowId(pub u32);

/// An address as the card sees host memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Iova(pub u64);

/// One of the card's two Ethernet ports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PortId {
    /// Port 0, cabled to the NIC.
    #[default]
    Host,
    /// Port 1, cabled to the switch.
    Fabric,
}

impl PortId {
    /// Both ports, by number.
    pub const ALL: [Self; 2] = [Self::Host, Self::Fabric];

    /// The port by which this one's frames leave.
    pub fn other(self) -> Self {
        Self::ALL[1 - self as usize]
    }
}

scalar_field! {
    Qpn: 24, |qpn: Qpn| qpn.0.into(), |word| Qpn(word as u32);
    Psn: 24, |psn: Psn| psn.0.into(), |word| Psn(word as u32);
    FlowId: 17, |flow: FlowId| flow.0.into(), |word| FlowId(word as u32);
    PortId: 1, |port| port as u64, |word| PortId::ALL[word as usize];
}

/// An IP address as RoCE names it: IPv4 is mapped to `::ffff:a.b.c.d`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gid(pub u128);

impl From<Ipv4Addr> for Gid {
    fn from(address: Ipv4Addr) -> Self {
        Self(address.to_ipv6_mapped().into())
    }
}

impl From<IpAddr> for Gid {
    fn from(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(address) => address.into(),
            IpAddr::V6(address) => Self(address.into()),
        }
    }
}

impl From<Gid> for IpAddr {
    fn from(gid: Gid) -> Self {
        Ipv6Addr::from(gid.0).to_canonical()
    }
}

impl fmt::Display for Gid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&IpAddr::from(*self), f)
    }
}

impl fmt::Debug for Gid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Field for Gid {
    const BITS: usize = 128;

    #[inline(always)]
    fn put(self, line: &mut Line, at: usize, _: usize) {
        line.put(at, 64, self.0 as u64);
        line.put(at + 64, 64, (self.0 >> 64) as u64);
    }

    #[inline(always)]
    fn get(line: &Line, at: usize, _: usize) -> Self {
        Self(u128::from(line.get(at, 64)) | u128::from(line.get(at + 64, 64)) << 64)
    }
}
