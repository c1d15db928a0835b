//! The secret that shows queue records.

use std::fs::File;
use std::io::{self, Read};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

/// Any local user can reach a port on loopback, and queue records name other users' processes. So
/// only a browser that has the key is shown them.
#[derive(Clone, Copy)]
pub struct Key(u128);

impl Key {
    /// A new one, from the kernel's generator.
    pub fn random() -> io::Result<Self> {
        let mut bytes = [0; size_of::<u128>()];
        File::open("/dev/urandom")?.read_exact(&mut bytes)?;
        Ok(Self(u128::from_ne_bytes(bytes)))
    }

    /// The address of a dashboard that listens there, with the key. A browser puts what follows
    /// `#` in no request line, so no proxy logs it.
    pub fn address(self, mut listening: SocketAddr) -> String {
        match listening.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => listening.set_ip(Ipv4Addr::LOCALHOST.into()),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => listening.set_ip(Ipv6Addr::LOCALHOST.into()),
            _ => {}
        }
        format!("http://{listening}/#key={:032x}", self.0)
    }

    /// Compares numbers, as the time to compare texts would tell how much of a guess is right.
    pub(super) fn is(self, offered: &str) -> bool {
        u128::from_str_radix(offered, 16) == Ok(self.0)
    }
}
