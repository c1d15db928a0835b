//! Addresses, as people write them. An error is the cause, without the place.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr};

use heddle_abi::Gid;
use heddle_abi::headers::ether_type;
use heddle_abi::policy::RouteKey;
use toml::Value;

use super::pattern::{Pattern, with};
use super::values::{readable, text};

/// The bits that map an IPv4 address to a GID.
const MAPPING: u128 = u128::MAX << Ipv4Addr::BITS;

/// The addresses of one IP version that share some bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(try_from = "Value")]
pub struct Prefix {
    pub(super) address: Gid,
    pub(super) mask: Gid,
}

impl Prefix {
    /// The addresses that share their first `length` bits with this one, if it has so many.
    pub fn new(address: IpAddr, length: u32) -> Option<Self> {
        let free = bits(address).checked_sub(length)?;
        Some(Self::masked(address, u128::MAX.unbounded_shl(free)))
    }

    pub(super) fn masked(address: IpAddr, mask: u128) -> Self {
        Self { address: Gid(Gid::from(address).0 & mask), mask: Gid(mask) }
    }

    /// Reads an address, and perhaps `/` and a prefix length or any mask.
    pub(super) fn with_any_mask(value: &Value) -> Result<Self, String> {
        const EXPECTED: &str =
            r#"expected one IPv4 or IPv6 address or prefix, such as "10.2.0.0/16" or "fd00::/8""#;
        let text = text(value);
        let (address, mask) = text.split_once('/').map_or((&*text, None), |(a, b)| (a, Some(b)));
        let address: IpAddr = address.trim().parse().map_err(|_| EXPECTED)?;
        let Some(mask) = mask.map(str::trim) else { return Ok(Self::masked(address, u128::MAX)) };
        match (mask.parse(), mask.parse()) {
            (Ok(length), _) => Self::new(address, length),
            (_, Ok(IpAddr::V4(mask))) if address.is_ipv4() => {
                Some(Self::masked(address, MAPPING | u128::from(mask.to_bits())))
            }
            (_, Ok(IpAddr::V6(mask))) if address.is_ipv6() => {
                Some(Self::masked(address, mask.to_bits()))
            }
            _ => None,
        }
        .ok_or_else(|| format!("expected a prefix length from 0 to {}, or a mask", bits(address)))
    }

    /// The bits that its addresses share.
    pub fn length(self) -> u32 {
        bits(self.address.into()) - self.mask.0.count_zeros()
    }

    pub(super) fn is_ipv6(self) -> bool {
        IpAddr::from(self.address).is_ipv6()
    }

    pub(super) fn ether_type(self) -> u16 {
        if self.is_ipv6() { ether_type::IPV6 } else { ether_type::IPV4 }
    }

    /// The frames that are bound for it, as a route matches them.
    pub(super) fn as_destination(self) -> Pattern<RouteKey> {
        let of_version = with!(Pattern::<RouteKey>::default(), has_ip: true, ipv6: self.is_ipv6());
        with!(of_version, dst = self.address, self.mask)
    }

    /// Its first address, and the one after its last if there is one.
    pub(super) fn bounds(self) -> impl Iterator<Item = IpAddr> {
        let beyond = (self.address.0 | !self.mask.0).checked_add(1).map(Gid);
        [self.address].into_iter().chain(beyond).map(IpAddr::from)
    }
}

fn bits(address: IpAddr) -> u32 {
    if address.is_ipv4() { Ipv4Addr::BITS } else { u128::BITS }
}

impl TryFrom<Value> for Prefix {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match Self::with_any_mask(&value) {
            Ok(prefix) if prefix.mask.0.leading_ones() == prefix.mask.0.count_ones() => Ok(prefix),
            Ok(_) => Err(format!("{value}: the mask has a gap: give a prefix length")),
            Err(cause) => Err(format!("{value}: {cause}")),
        }
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", IpAddr::from(self.address), self.length())
    }
}

readable! {
    /// One station's IP address.
    struct Address(IpAddr) = address;

    /// One station's MAC address.
    struct Mac(u64) = mac;
}

fn address(value: &Value) -> Result<IpAddr, String> {
    let address = text(value).parse::<IpAddr>().map(|address| address.to_canonical());
    address.ok().filter(|address| !address.is_unspecified() && !address.is_multicast()).ok_or_else(
        || r#"expected one unicast address without a length, such as "10.0.0.1""#.into(),
    )
}

/// Reads a unicast MAC address. An error is the cause.
pub fn mac(value: &Value) -> Result<u64, String> {
    const GROUP: u64 = 1 << 40;
    let digits = text(value).replace([':', '-', '.'], "");
    let is_whole = digits.len() == 12 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    match u64::from_str_radix(&digits, 16) {
        Ok(mac) if is_whole && mac != 0 && mac & GROUP == 0 => Ok(mac),
        _ => Err(r#"expected a unicast MAC address, such as "02:00:00:00:00:01""#.into()),
    }
}
