//! Numbers, names and lists, as people write them. An error is the cause, without the place.

use std::collections::BTreeMap;

use heddle_abi::headers::{ether_type, protocol};
use heddle_abi::layout::{ones, width_of};
use heddle_abi::{Fields, PortId, opcode};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::Mistake;
use crate::units::integer;

/// The bits of a value that count. The others are zero.
pub(super) struct Masked<T> {
    pub value: T,
    pub mask: T,
}

/// A kind of number: how high it goes, and what it may be called.
pub(super) struct Number {
    most: u32,
    names: &'static [(&'static str, u32)],
    /// People write it in hexadecimal.
    is_hex: bool,
}

impl Number {
    pub const CARD_PORT: Self = Self::field("port")
        .named(&[("host", PortId::Host as u32), ("fabric", PortId::Fabric as u32)]);
    pub const VLAN: Self = Self::field("vlan");
    pub const ETHER_TYPE: Self = Self::field("ether_type").hex().named(&[
        ("ipv4", ether_type::IPV4 as u32),
        ("ip", ether_type::IPV4 as u32),
        ("ipv6", ether_type::IPV6 as u32),
        ("arp", ether_type::ARP as u32),
        ("rocev1", ether_type::ROCE_V1 as u32),
        ("lldp", ether_type::LLDP as u32),
    ]);
    pub const PROTOCOL: Self = Self::field("protocol").named(&[
        ("tcp", protocol::TCP as u32),
        ("udp", protocol::UDP as u32),
        ("icmp", 1),
        ("icmpv6", protocol::ICMPV6 as u32),
        ("sctp", 132),
    ]);
    pub const DSCP: Self = Self::field("dscp");
    pub const TOS: Self = Self { most: u8::MAX as u32, names: &[], is_hex: true };
    pub const PORT: Self = Self::field("src_port");
    pub const OPCODE: Self = Self::field("opcode").hex().named(&[("cnp", opcode::CNP as u32)]);
    pub const PKEY: Self = Self::field("pkey").hex();
    pub const QP: Self = Self::field("dest_qp").hex();

    const fn field(name: &str) -> Self {
        Self { most: ones(width_of::<Fields>(name)) as u32, names: &[], is_hex: false }
    }

    const fn hex(self) -> Self {
        Self { is_hex: true, ..self }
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

    /// The inverse of [`Self::masked`], if any bit counts.
    pub fn show(&self, value: u32, mask: u32) -> Option<String> {
        let (value, mask) = (value & mask, mask & self.most);
        Some(match self.names.iter().find(|&&(_, number)| number == value) {
            _ if mask == 0 => return None,
            _ if mask != self.most => format!("{value:#x}/{mask:#x}"),
            Some(&(name, _)) => name.into(),
            None if self.is_hex => format!("{value:#x}"),
            None => value.to_string(),
        })
    }

    fn read(&self, text: &str) -> Option<u32> {
        let text = text.trim();
        let named = self.names.iter().find(|&&(name, _)| name == text).map(|&(_, number)| number);
        named.or(integer(text)).filter(|&number| number <= self.most)
    }

    fn expected(&self) -> String {
        let names: String = self.names.iter().map(|(name, _)| format!("{name:?} or ")).collect();
        format!("expected {names}one number from 0 to {0} ({0:#x})", self.most)
    }
}

/// A value as lower-case text, whether or not it was quoted.
pub(super) fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_ascii_lowercase())
}

/// Declares types that are each read from a TOML value by a function.
macro_rules! readable {
    ($($(#[$doc:meta])* struct $name:ident($inner:ty) = $read:expr;)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
        #[serde(try_from = "toml::Value")]
        pub(in crate::config) struct $name(pub $inner);

        impl TryFrom<toml::Value> for $name {
            type Error = String;

            fn try_from(value: toml::Value) -> Result<Self, String> {
                let read: fn(&toml::Value) -> Result<$inner, String> = $read;
                read(&value).map(Self).map_err(|cause| format!("{value}: {cause}"))
            }
        }
    )+};
}
pub(super) use readable;

/// Reads a whole number in a range.
pub(super) fn within(value: &Value, what: &str, least: u32, most: u32) -> Result<u32, String> {
    let number = integer(&text(value)).filter(|number| (least..=most).contains(number));
    number.ok_or_else(|| format!("expected {what} from {least} to {most}"))
}

readable! {
    /// On or off.
    struct Flag(bool) = |value| match text(value).as_str() {
        "true" | "on" | "yes" => Ok(true),
        "false" | "off" | "no" => Ok(false),
        _ => Err("expected true or false".into()),
    };

    /// One of the card's ports.
    struct Port(PortId) = |value| Ok(PortId::ALL[Number::CARD_PORT.exact(value)? as usize]);

    /// A priority, and so a traffic class.
    struct Priority(u8) = |value| Ok(within(value, "a priority", 0, 7)? as u8);

    /// A DSCP.
    struct Dscp(u8) = |value| Ok(within(value, "a DSCP", 0, Number::DSCP.most)? as u8);

    /// The outer tag's VLAN id, or 0 for none.
    struct Vlan(u16) = |value| Ok(within(value, "a VLAN id", 0, 4094)? as u16);
}

/// One value, or a list of them.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value", bound = "T: TryFrom<Value, Error = String>")]
pub(super) struct List<T>(pub Vec<T>);

impl<T: TryFrom<Value, Error = String>> TryFrom<Value> for List<T> {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let items = if let Value::Array(items) = value { items } else { vec![value] };
        items.into_iter().map(T::try_from).collect::<Result<_, _>>().map(Self)
    }
}

/// A list that may be left out.
pub(super) type Listed<T> = Option<Spanned<List<T>>>;

/// The items of a list. One that was left out has none.
pub(super) fn items<T>(list: &Listed<T>) -> &[T] {
    list.as_ref().map_or(&[], |list| &list.get_ref().0)
}

/// What a tenant or a node is called. Letter case does not tell two apart.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Name(pub String);

impl Name {
    pub fn is(&self, other: &str) -> bool {
        self.0.to_lowercase() == other.to_lowercase()
    }
}

impl TryFrom<Value> for Name {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        const LONGEST: usize = 255;
        match value.as_str().map(str::trim) {
            Some(name) if name.len() > LONGEST => {
                Err(format!("a name has at most {LONGEST} bytes"))
            }
            Some(name) if !name.is_empty() && !name.contains(char::is_control) => {
                Ok(Self(name.into()))
            }
            _ => Err(format!("{value}: expected a name of one line, in quotes")),
        }
    }
}

/// A table whose keys are values too.
pub(super) type Keyed<T> = BTreeMap<Spanned<String>, T>;

/// Reads a table's keys.
pub(super) fn keyed<K: TryFrom<Value, Error = String> + PartialEq, T>(
    table: &Keyed<T>,
) -> Result<Vec<(Spanned<K>, &T)>, Mistake> {
    let mut entries: Vec<(Spanned<K>, &T)> = Vec::new();
    for (typed, value) in table {
        let key = K::try_from(typed.get_ref().as_str().into())
            .map_err(|cause| Mistake::at(typed, cause))?;
        if entries.iter().any(|(earlier, _)| *earlier.get_ref() == key) {
            return Err(Mistake::at(typed, format!("`{typed}` is here twice: remove one")));
        }
        entries.push((Spanned::new(typed.span(), key), value));
    }
    Ok(entries)
}
