//! Numbers and addresses, as people write them. An error is the cause, without the place.

use std::net::{IpAddr, Ipv4Addr};

use heddle_abi::headers::{ether_type, protocol};
use heddle_abi::layout::{ones, width_of};
use heddle_abi::{Fields, Gid, PortId, opcode};
use toml::Value;

/// The bits of a value that count. The others are zero.
pub(super) struct Masked<T> {
    pub value: T,
    pub mask: T,
}

/// A kind of number: how high it goes, and what it may be called.
pub(super) struct Number {
    most: u32,
    names: &'static [(&'static str, u32)],
}

impl Number {
    pub const CARD_PORT: Self = Self::field("port")
        .named(&[("host", PortId::Host as u32), ("fabric", PortId::Fabric as u32)]);
    pub const VLAN: Self = Self::field("vlan");
    pub const ETHER_TYPE: Self = Self::field("ether_type").named(&[
        ("ip", ether_type::IPV4 as u32),
        ("ipv4", ether_type::IPV4 as u32),
        ("ipv6", ether_type::IPV6 as u32),
        ("arp", 0x0806),
        ("rocev1", ether_type::ROCE_V1 as u32),
    ]);
    pub const PROTOCOL: Self = Self::field("protocol").named(&[
        ("tcp", protocol::TCP as u32),
        ("udp", protocol::UDP as u32),
        ("icmp", 1),
        ("icmpv6", 58),
        ("sctp", 132),
    ]);
    pub const DSCP: Self = Self::field("dscp");
    pub const TOS: Self = Self { most: u8::MAX as u32, names: &[] };
    pub const PORT: Self = Self::field("src_port");
    pub const OPCODE: Self = Self::field("opcode").named(&[("cnp", opcode::CNP as u32)]);
    pub const PKEY: Self = Self::field("pkey");
    pub const QP: Self = Self::field("dest_qp");

    const fn field(name: &str) -> Self {
        Self { most: ones(width_of::<Fields>(name)) as u32, names: &[] }
    }

    const fn named(self, names: &'static [(&'static str, u32)]) -> Self {
        Self { names, ..self }
    }

    /// Reads a number or a name.
    pub fn exact(&self, value: &Value) -> Result<u32, String> {
        self.read(&text(value)).ok_or_else(|| self.expected())
    }

    /// Reads a number or a name, and perhaps `/` and a mask.
    pub fn masked(&self, value: &Value) -> Result<Masked<u32>, String> {
        let text = text(value);
        let (value, mask) = match text.split_once('/') {
            Some((value, mask)) => (self.read(value), self.read(mask)),
            None => (self.read(&text), Some(self.most)),
        };
        let masked = value.zip(mask).map(|(value, mask)| Masked { value: value & mask, mask });
        masked.ok_or_else(|| format!(r#"{}, or "VALUE/MASK""#, self.expected()))
    }

    fn read(&self, text: &str) -> Option<u32> {
        let text = text.trim();
        let named = self.names.iter().find(|&&(name, _)| name == text).map(|&(_, number)| number);
        let written = match text.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16),
            None => text.parse(),
        };
        named.or(written.ok()).filter(|&number| number <= self.most)
    }

    fn expected(&self) -> String {
        let names: String = self.names.iter().map(|(name, _)| format!("{name:?} or ")).collect();
        format!("expected {names}one number from 0 to {0} ({0:#x})", self.most)
    }
}

/// Reads an address, and perhaps `/` and a prefix length or a mask. Returns its EtherType too.
pub(super) fn network(value: &Value) -> Result<(u16, Masked<Gid>), String> {
    /// The bits that map an IPv4 address to a GID.
    const MAPPING: u128 = u128::MAX << Ipv4Addr::BITS;
    let text = text(value);
    let (address, mask) = text.split_once('/').map_or((&*text, None), |(a, b)| (a, Some(b.trim())));
    let address: IpAddr = address.trim().parse().map_err(
        |_| r#"expected one IPv4 or IPv6 address or prefix, such as "10.2.0.0/16" or "fd00::/8""#,
    )?;
    let bits = if address.is_ipv4() { Ipv4Addr::BITS } else { u128::BITS };
    let mask = match mask.map(|mask| (mask.parse::<u32>(), mask.parse::<IpAddr>())) {
        None => u128::MAX,
        Some((Ok(length), _)) if length <= bits => u128::MAX.unbounded_shl(bits - length),
        Some((_, Ok(IpAddr::V4(mask)))) if address.is_ipv4() => MAPPING | mask.to_bits() as u128,
        Some((_, Ok(IpAddr::V6(mask)))) if address.is_ipv6() => mask.to_bits(),
        Some(_) => return Err(format!("expected a prefix length from 0 to {bits}, or a mask")),
    };
    let value = Gid(Gid::from(address).0 & mask);
    let family = if IpAddr::from(value).is_ipv4() { ether_type::IPV4 } else { ether_type::IPV6 };
    Ok((family, Masked { value, mask: Gid(mask) }))
}

/// A value as lower-case text, whether or not it was quoted.
fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_ascii_lowercase)
}
