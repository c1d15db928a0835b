//! Frames by their addresses. Only those that the card edits or answers have true checksums.

use std::net::IpAddr;

use heddle_abi::Gid;
use heddle_abi::headers::{Ipv4, Ipv6, Udp, ether_type, protocol};
use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_sim::traffic::{Roce, ethernet, tagged};

pub fn address(text: &str) -> IpAddr {
    text.parse().unwrap()
}

pub fn send(src: &str, dst: &str) -> Roce {
    Roce::new(RC_SEND_ONLY).between(address(src), address(dst)).payload(64)
}

pub fn on_vlan(vlan: u16, frame: &[u8]) -> Vec<u8> {
    tagged(frame, ether_type::TAGS[0], vlan)
}

pub fn to_mac(mac: u64, frame: &[u8]) -> Vec<u8> {
    [&mac.to_be_bytes()[2..], &frame[6..]].concat()
}

/// `payload` begins with any options that `edit` makes room for.
pub fn ipv4(src: &str, protocol: u8, payload: &[u8], edit: impl Fn(&mut Ipv4)) -> Vec<u8> {
    let mut header = Ipv4 {
        version: 4,
        header_words: 5,
        total_length: (Ipv4::BYTES + payload.len()) as u16,
        ttl: 64,
        protocol,
        src: Gid::from(address(src)).0 as u32,
        dst: 0x0A01_0002,
        ..Ipv4::default()
    };
    edit(&mut header);
    ethernet(ether_type::IPV4, &[&header.to_bytes(), payload].concat())
}

/// A packet of the source's IP version.
pub fn ip(src: &str, protocol: u8, payload: &[u8]) -> Vec<u8> {
    if address(src).is_ipv4() {
        return ipv4(src, protocol, payload, |_| {});
    }
    let header = Ipv6 {
        version: 6,
        payload_length: payload.len() as u16,
        next_header: protocol,
        hop_limit: 64,
        src: address(src).into(),
        dst: address("fd00:1::2").into(),
        ..Ipv6::default()
    };
    ethernet(ether_type::IPV6, &[&header.to_bytes(), payload].concat())
}

pub fn udp(src: &str, dst_port: u16) -> Vec<u8> {
    let header = Udp { src_port: 50_000, dst_port, length: Udp::BYTES as u16, checksum: 0 };
    ip(src, protocol::UDP, &header.to_bytes())
}

/// A membership report, with Router Alert.
pub fn igmp(src: &str) -> Vec<u8> {
    ipv4(src, 2, &[0x94, 4, 0, 0, 0x16, 0, 0, 0, 239, 1, 1, 1], |header| header.header_words = 6)
}

/// A listener report, behind hop-by-hop options with Router Alert.
pub fn mld(src: &str) -> Vec<u8> {
    ip(src, 0, &[protocol::ICMPV6, 0, 5, 2, 0, 0, 1, 0, 143, 0, 0, 0, 0, 0, 0, 0])
}
