//! A match on one line, as tc flower writes it: `dst_ip 10.2.0.0/16 pkey 0x8001`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use heddle_abi::{Fields, Gid, Match, Tap};
use toml::{Spanned, Value};

use super::addresses::Prefix;
use super::rule;
use super::values::Number;
use crate::message::one_line;

/// The match that has no keys.
const ALL: &str = "all";

/// Reads a match whose keys and values are those of a `[[rule]]`, or `all`. The signs of TOML may
/// stand between them. An error is the cause.
pub fn parse_match(text: &str) -> Result<Tap, String> {
    read_match(text).map_err(one_line)
}

fn read_match(text: &str) -> Result<Tap, String> {
    let is_gap = |letter: char| letter.is_whitespace() || "=,{}\"'".contains(letter);
    let words = Vec::from_iter(text.split(is_gap).filter(|word| !word.is_empty()));
    let pairs = match words.as_chunks() {
        ([], [only]) if only.eq_ignore_ascii_case(ALL) => &[],
        ([], []) => return Err(format!("the match is empty: give keys and values, or `{ALL}`")),
        (pairs, []) => pairs,
        (_, [.., last]) => {
            let example = "`src_ip 10.0.0.1 dst_qp 0x11`";
            return Err(format!("`{last}` is left over: give keys and values, as in {example}"));
        }
    };
    let mut table = rule::Table::new();
    for (at, [key, value]) in pairs.iter().enumerate() {
        let (key, value) = (key.to_ascii_lowercase(), Value::from(*value));
        if table.insert(Spanned::new(at..at, key.clone()), Spanned::new(at..at, value)).is_some() {
            return Err(format!("`{key}` is here twice: a frame must meet every key"));
        }
    }
    Ok(rule::condition(&table).map_err(|mistake| mistake.cause)?.gives(()))
}

/// The inverse of [`parse_match`]. It leaves out what other keys imply.
pub fn match_words<O>(Match { value, mask, .. }: &Match<Fields, O>) -> String {
    let is_roce = value.has_bth && mask.has_bth;
    let has_address = mask.src != Gid(0) || mask.dst != Gid(0);
    let has_bth_key = mask.opcode != 0 || mask.pkey != 0 || mask.dest_qp.0 != 0;
    macro_rules! number {
        ($kind:ident, $($field:tt)+) => {
            Number::$kind.show(value.$($field)+ as u32, mask.$($field)+ as u32)
        };
    }
    let keys = [
        ("indev", number!(CARD_PORT, port)),
        ("vlan_id", number!(VLAN, vlan)),
        ("eth_type", number!(ETHER_TYPE, ether_type).filter(|_| !has_address)),
        ("src_ip", address(value.src, mask.src)),
        ("dst_ip", address(value.dst, mask.dst)),
        ("ip_proto", number!(PROTOCOL, protocol).filter(|_| !is_roce)),
        ("dscp", number!(DSCP, dscp)),
        ("src_port", number!(PORT, src_port)),
        ("dst_port", number!(PORT, dst_port).filter(|_| !is_roce)),
        ("opcode", number!(OPCODE, opcode).or((is_roce && !has_bth_key).then(|| "0/0".into()))),
        ("pkey", number!(PKEY, pkey)),
        ("dst_qp", Number::QP.show(value.dest_qp.0, mask.dest_qp.0)),
    ];
    let words = keys.into_iter().filter_map(|(key, value)| Some(format!("{key} {}", value?)));
    let words = Vec::from_iter(words);
    if words.is_empty() { ALL.into() } else { words.join(" ") }
}

fn address(value: Gid, mask: Gid) -> Option<String> {
    let address = IpAddr::from(Gid(value.0 & mask.0));
    Some(match mask.0 {
        0 => return None,
        u128::MAX => address.to_string(),
        bits if bits.leading_ones() == bits.count_ones() => {
            Prefix::masked(address, bits).to_string()
        }
        bits if address.is_ipv4() => format!("{address}/{}", Ipv4Addr::from_bits(bits as u32)),
        bits => format!("{address}/{}", Ipv6Addr::from_bits(bits)),
    })
}
