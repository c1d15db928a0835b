//! What each match key asks of a frame.

use heddle_abi::headers::{ROCE_PORT, ether_type, protocol};
use heddle_abi::{Fields, PortId, Qpn};
use toml::Value;

use super::addresses::Prefix;
use super::pattern::{Pattern, with};
use super::values::{Masked, Number};

/// What a rule asks of a frame.
pub(super) type Condition = Pattern<Fields>;

impl Condition {
    /// A missing field reads as zero, so each key also asks for its header.
    pub fn ip() -> Self {
        with!(Self::default(), has_ip: true)
    }

    fn ports() -> Self {
        with!(Self::ip(), has_ports: true)
    }

    pub fn roce() -> Self {
        let udp = with!(Self::ports(), protocol: protocol::UDP);
        with!(with!(udp, dst_port: ROCE_PORT), has_bth: true)
    }

    /// Whether it takes only frames that a rule can neither drop nor edit.
    pub fn is_link_control(&self) -> bool {
        let kind = self.value.ether_type;
        kind == ether_type::MAC_CONTROL || ether_type::LINK_CONTROL.contains(&kind)
    }
}

type Reader = fn(&Value) -> Result<Condition, String>;

/// Each key, by its name and then its other names.
const KEYS: [(&[&str], Reader); 13] = [
    (&["indev", "port"], indev),
    (&["vlan_id"], |value| {
        let Masked { value, mask } = Number::VLAN.masked(value)?;
        Ok(with!(Condition::default(), vlan = value as u16, mask as u16))
    }),
    (&["eth_type", "vlan_ethtype"], eth_type),
    (&["src_ip"], |value| {
        let prefix = Prefix::with_any_mask(value)?;
        Ok(with!(
            with!(Condition::ip(), ether_type: prefix.ether_type()),
            src = prefix.address,
            prefix.mask
        ))
    }),
    (&["dst_ip"], |value| {
        let prefix = Prefix::with_any_mask(value)?;
        Ok(with!(
            with!(Condition::ip(), ether_type: prefix.ether_type()),
            dst = prefix.address,
            prefix.mask
        ))
    }),
    (&["ip_proto"], ip_proto),
    (&["dscp"], |value| {
        let Masked { value, mask } = Number::DSCP.masked(value)?;
        Ok(with!(Condition::ip(), dscp = value as u8, mask as u8))
    }),
    (&["ip_tos"], ip_tos),
    (&["src_port"], |value| {
        let Masked { value, mask } = Number::PORT.masked(value)?;
        Ok(with!(Condition::ports(), src_port = value as u16, mask as u16))
    }),
    (&["dst_port"], |value| {
        let Masked { value, mask } = Number::PORT.masked(value)?;
        Ok(with!(Condition::ports(), dst_port = value as u16, mask as u16))
    }),
    (&["opcode"], |value| {
        let Masked { value, mask } = Number::OPCODE.masked(value)?;
        Ok(with!(Condition::roce(), opcode = value as u8, mask as u8))
    }),
    (&["pkey"], |value| {
        let Masked { value, mask } = Number::PKEY.masked(value)?;
        Ok(with!(Condition::roce(), pkey = value as u16, mask as u16))
    }),
    (&["dst_qp", "dest_qp"], |value| {
        let Masked { value, mask } = Number::QP.masked(value)?;
        Ok(with!(Condition::roce(), dest_qp = Qpn(value), Qpn(mask)))
    }),
];

/// What reads the value of `key`.
pub(super) fn reader(key: &str) -> Option<Reader> {
    KEYS.iter().find(|(names, _)| names.contains(&key)).map(|&(_, read)| read)
}

/// The keys, as a list for a message.
pub(super) fn keys() -> String {
    KEYS.map(|(names, _)| names[0]).join(", ")
}

fn indev(value: &Value) -> Result<Condition, String> {
    let port = PortId::ALL[Number::CARD_PORT.exact(value)? as usize];
    Ok(with!(Condition::default(), port: port))
}

fn eth_type(value: &Value) -> Result<Condition, String> {
    let kind = Number::ETHER_TYPE.exact(value)? as u16;
    let condition = with!(Condition::default(), ether_type: kind);
    match kind {
        ether_type::IPV4 | ether_type::IPV6 => Ok(condition),
        _ if ether_type::TAGS.contains(&kind) => {
            Err("the card matches the EtherType behind the tags: use vlan_id".into())
        }
        _ => Ok(with!(condition, has_ip: false)),
    }
}

fn ip_proto(value: &Value) -> Result<Condition, String> {
    let number = Number::PROTOCOL.exact(value)? as u8;
    let condition = with!(Condition::ip(), protocol: number);
    Ok(match number {
        protocol::TCP | protocol::UDP => condition,
        _ => with!(condition, has_ports: false),
    })
}

fn ip_tos(value: &Value) -> Result<Condition, String> {
    const ECN_BITS: u32 = 2;
    let Masked { value, mask } = Number::TOS.masked(value)?;
    let dscp = value >> ECN_BITS;
    if mask.trailing_zeros() < ECN_BITS {
        return Err(format!(
            r#"the card cannot match ECN: use "{value:#x}/0xfc" or dscp = {dscp}"#
        ));
    }
    Ok(with!(Condition::ip(), dscp = dscp as u8, (mask >> ECN_BITS) as u8))
}
