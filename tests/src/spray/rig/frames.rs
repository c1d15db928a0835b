//! The frames that NICs send, and what a test reads from those in the fabric.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_abi::spray::{Kind, PORT, Trailer};
use heddle_abi::{Gid, PortId};
use heddle_model::parse_headers;
use heddle_sim::traffic::Roce;

/// That of the sprayed priority.
pub const DSCP: u8 = 26;
pub const PRIORITY: u8 = 3;

/// One of a host's addresses. The fabric routes by the host's number.
pub fn address(host: usize, alias: u16) -> Ipv4Addr {
    let [high, low] = alias.to_be_bytes();
    Ipv4Addr::new(10, host as u8, high, low)
}

pub fn address6(host: usize) -> Ipv6Addr {
    Ipv6Addr::new(0xFD00, 0, 0, 0, 0, 0, host as u16, 1)
}

pub fn host_of(address: Gid) -> usize {
    (address.0 >> 16) as u8 as usize
}

/// An empty SEND of the sprayed priority.
pub fn send_between(src: impl Into<IpAddr>, dst: impl Into<IpAddr>) -> Roce {
    Roce { dscp: DSCP, pcp: PRIORITY, ..Roce::new(RC_SEND_ONLY) }.between(src, dst)
}

/// The same, between the first addresses of two hosts.
pub fn send(from: usize, to: usize) -> Roce {
    send_between(address(from, 1), address(to, 1))
}

/// The full packets that a NIC sends in this time.
pub fn load(from: usize, to: usize, span: Duration) -> Vec<Roce> {
    const PACKET_NS: u128 = 335;
    vec![send(from, to).payload(4096); (span.as_nanos() / PACKET_NS) as usize]
}

/// The trailer of a card-to-card frame.
pub fn trailer_of(frame: &[u8]) -> Option<Trailer> {
    let is_to_card = parse_headers(frame, PortId::Fabric).fields.dst_port == PORT;
    Trailer::read(frame.last_chunk::<{ Trailer::BYTES }>().filter(|_| is_to_card)?)
}

pub fn kind_of(frame: &[u8]) -> Option<Kind> {
    trailer_of(frame).map(|trailer| trailer.kind)
}

/// The ones' complement sum of a header.
pub fn ip_sum(header: &[u8]) -> u16 {
    let words = header.chunks(2).map(|it| u32::from(u16::from_be_bytes([it[0], it[1]])));
    ((words.sum::<u32>() - 1) % 0xFFFF + 1) as u16
}
