//! Header edits. They patch each checksum by the difference, so a damaged frame stays damaged.

use heddle_abi::headers::{CONGESTION_EXPERIENCED, Ethernet, Ipv4, Ipv6, Udp, ether_type};
use heddle_abi::{Action, icrc};

use crate::{Offsets, Parsed};

/// The addresses of a relayed frame's next hop.
#[derive(Clone, Copy)]
pub struct Relay {
    pub src_mac: u64,
    pub dst_mac: u64,
}

/// The fields of an IP header that the card changes.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Mutable {
    dscp: u8,
    ecn: u8,
    ttl: u8,
}

/// Makes the edits that are asked for and that the frame allows.
#[inline]
pub fn apply(frame: &mut [u8], parsed: &Parsed, action: &Action, relay: Option<Relay>, mark: bool) {
    let Parsed { fields, traits, offsets, .. } = parsed;
    if let Some(Relay { src_mac, dst_mac }) = relay {
        let header = Ethernet { src_mac, dst_mac, ..Ethernet::read(frame).unwrap_or_default() };
        frame[..Ethernet::BYTES].copy_from_slice(&header.to_bytes());
    }
    let old = Mutable { dscp: fields.dscp, ecn: traits.ecn, ttl: traits.ttl };
    let new = Mutable {
        dscp: if action.set_dscp { action.dscp } else { old.dscp },
        ecn: if mark { CONGESTION_EXPERIENCED } else { old.ecn },
        ttl: old.ttl - u8::from(relay.is_some()),
    };
    if fields.has_ip && new != old {
        set_ip(&mut frame[offsets.ip..], fields.ether_type, new);
    }
    if action.set_src_port && fields.has_bth && action.src_port != fields.src_port {
        set_src_port(frame, offsets, action.src_port);
    }
}

fn set_ip(header: &mut [u8], ether_type: u16, Mutable { dscp, ecn, ttl }: Mutable) {
    if ether_type == ether_type::IPV4 {
        let old = Ipv4::read(header).unwrap_or_default();
        let new = Ipv4 { dscp, ecn, ttl, ..old };
        // The TTL is the high byte of one word, and the traffic class the low byte of another.
        let share = |ip: Ipv4| u16::from_be_bytes([ip.ttl, ip.dscp << 2 | ip.ecn]);
        let checksum = patch(old.checksum, &[(share(old), share(new))]);
        header[..Ipv4::BYTES].copy_from_slice(&Ipv4 { checksum, ..new }.to_bytes());
    } else {
        // Behind two tags, a short frame ends before its IPv6 header does.
        let (mut whole, known) = ([0; Ipv6::BYTES], header.len().min(Ipv6::BYTES));
        whole[..known].copy_from_slice(&header[..known]);
        let new = Ipv6 { dscp, ecn, hop_limit: ttl, ..Ipv6::read(&whole).unwrap_or_default() };
        header[..known].copy_from_slice(&new.to_bytes()[..known]);
    }
}

fn set_src_port(frame: &mut [u8], at: &Offsets, src_port: u16) {
    let old = Udp::read(&frame[at.udp..]).unwrap_or_default();
    let mut new = Udp { src_port, ..old };
    let before = icrc::compute(&frame[at.ip..at.icrc]);
    frame[at.udp..at.bth].copy_from_slice(&new.to_bytes());
    let after = icrc::compute(&frame[at.ip..at.icrc]);

    let mut changes = [(old.src_port, src_port); 1 + icrc::BYTES];
    for index in 0..icrc::BYTES {
        let (place, byte) = (at.icrc + index - at.udp, &mut frame[at.icrc + index]);
        let in_word = |byte: u8| u16::from(byte) << if place % 2 == 0 { 8 } else { 0 };
        let patched = *byte ^ before[index] ^ after[index];
        changes[1 + index] = (in_word(*byte), in_word(patched));
        *byte = patched;
    }
    if old.checksum != 0 {
        new.checksum = match patch(old.checksum, &changes) {
            0 => 0xFFFF,
            checksum => checksum,
        };
        frame[at.udp..at.bth].copy_from_slice(&new.to_bytes());
    }
}

/// Addition in ones' complement.
fn add(a: u16, b: u16) -> u16 {
    let (sum, carry) = a.overflowing_add(b);
    sum + u16::from(carry)
}

/// The Internet checksum of an even number of bytes.
pub fn checksum(bytes: &[u8]) -> u16 {
    !bytes.as_chunks().0.iter().fold(0, |sum, &word| add(sum, u16::from_be_bytes(word)))
}

/// RFC 1624, equation 3, for pairs of an old and a new word.
pub fn patch(checksum: u16, changes: &[(u16, u16)]) -> u16 {
    !changes.iter().fold(!checksum, |sum, &(old, new)| add(add(sum, !old), new))
}

#[cfg(test)]
mod tests {
    #[test]
    fn patch_gives_the_result_of_rfc_1624_section_4() {
        assert_eq!(super::patch(0xDD2F, &[(0x5555, 0x3285)]), 0x0000);
    }
}
