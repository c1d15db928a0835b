//! The frames that NICs send, and what a test reads from those in the fabric.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_abi::spray::{Kind, PORT, Trailer};
use heddle_abi::{Gid, PortId, Psn};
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

/// These frames with PSNs that count up.
pub fn numbered(frames: impl IntoIterator<Item = Roce>) -> impl Iterator<Item = Roce> {
    frames.into_iter().zip(0..).map(|(frame, psn)| frame.psn(Psn(psn)))
}

/// The trailer of a card-to-card frame.
pub fn trailer_of(frame: &[u8]) -> Option<Trailer> {
    let is_to_card = parse_headers(frame, PortId::Fabric).fields.dst_port == PORT;
    Trailer::read(frame.last_chunk::<{ Trailer::BYTES }>().filter(|_| is_to_card)?)
}

pub fn kind_of(frame: &[u8]) -> Option<Kind> {
    trailer_of(frame).map(|trailer| trailer.kind)
}
