//! Header edits. They patch each checksum by the difference, so a damaged frame stays damaged.

use heddle_abi::headers::{Ipv4, Ipv6, Udp, ether_type};
use heddle_abi::{Action, icrc};

use crate::{Offsets, Parsed};

/// Makes the edits that `action` asks for and the frame allows.
pub fn apply(frame: &mut [u8], parsed: &Parsed, action: &Action) {
    let fields = &parsed.fields;
    if action.set_dscp && fields.has_ip && action.dscp != fields.dscp {
        set_dscp(&mut frame[parsed.offsets.ip..], fields.ether_type, action.dscp);
    }
    if action.set_src_port && fields.has_bth && action.src_port != fields.src_port {
        set_src_port(frame, &parsed.offsets, action.src_port);
    }
}

fn set_dscp(header: &mut [u8], ether_type: u16, dscp: u8) {
    if ether_type == ether_type::IPV4 {
        let old = Ipv4::read(header).unwrap_or_default();
        let new = Ipv4 { dscp, ..old };
        let first_word = |ip: Ipv4| u16::from_be_bytes([ip.to_bytes()[0], ip.to_bytes()[1]]);
        let checksum = patch(old.checksum, &[(first_word(old), first_word(new))]);
        header[..Ipv4::BYTES].copy_from_slice(&Ipv4 { checksum, ..new }.to_bytes());
    } else {
        // Behind two tags, a short frame ends before its IPv6 header does.
        let mut whole = [0; Ipv6::BYTES];
        whole[..2].copy_from_slice(&header[..2]);
        let new = Ipv6 { dscp, ..Ipv6::read(&whole).unwrap_or_default() };
        header[..2].copy_from_slice(&new.to_bytes()[..2]);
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

/// RFC 1624, equation 3, for pairs of an old and a new word.
fn patch(checksum: u16, changes: &[(u16, u16)]) -> u16 {
    let add = |a: u16, b: u16| {
        let (sum, carry) = a.overflowing_add(b);
        sum + u16::from(carry)
    };
    !changes.iter().fold(!checksum, |sum, &(old, new)| add(add(sum, !old), new))
}

#[cfg(test)]
mod tests {
    #[test]
    fn patch_gives_the_result_of_rfc_1624_section_4() {
        assert_eq!(super::patch(0xDD2F, &[(0x5555, 0x3285)]), 0x0000);
    }
}
