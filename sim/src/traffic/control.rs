//! Builders of flow control and address resolution frames.

use std::net::{Ipv4Addr, Ipv6Addr};

use heddle_abi::Gid;
use heddle_abi::headers::{
    self, Arp, Discovery, Ethernet, Ipv6, MacOption, Pfc, arp, discovery, ether_type, protocol,
};
use heddle_abi::settings::PRIORITIES;

use super::{ETHERNET, checksum, ethernet_to};

/// Where a priority's quanta are among the 128 bits of all.
fn quanta_at(priority: u8) -> usize {
    16 * (PRIORITIES - 1 - usize::from(priority))
}

/// A PFC frame that gives each of these priorities its quanta.
pub fn pfc(pauses: &[(u8, u16)]) -> Vec<u8> {
    let (mut priorities, mut all) = (0, 0);
    for &(priority, quanta) in pauses {
        priorities |= 1 << priority;
        all |= u128::from(quanta) << quanta_at(priority);
    }
    let (opcode, low_quanta, high_quanta) = (headers::pfc::OPCODE, (all >> 64) as u64, all as u64);
    let header = Pfc { opcode, reserved: 0, priorities, low_quanta, high_quanta };
    ethernet_to(headers::pfc::MAC, ether_type::MAC_CONTROL, &header.to_bytes())
}

/// The inverse of [`pfc`], if the frame is PFC.
pub fn pauses_in(frame: &[u8]) -> Option<impl Iterator<Item = (u8, u16)> + use<>> {
    let ethernet = Ethernet::read(frame)?;
    if (ethernet.dst_mac, ethernet.ether_type) != (headers::pfc::MAC, ether_type::MAC_CONTROL) {
        return None;
    }
    let header = Pfc::read(&frame[Ethernet::BYTES..])?;
    let all = u128::from(header.low_quanta) << 64 | u128::from(header.high_quanta);
    let named =
        (0..PRIORITIES as u8).filter(move |priority| header.priorities >> priority & 1 == 1);
    let pauses = named.map(move |priority| (priority, (all >> quanta_at(priority)) as u16));
    (header.opcode == headers::pfc::OPCODE).then_some(pauses)
}

/// An 802.3x PAUSE frame, which is for the whole link.
pub fn pause(quanta: u16) -> Vec<u8> {
    const OPCODE: u16 = 1;
    let body = [OPCODE, quanta].map(u16::to_be_bytes);
    ethernet_to(headers::pfc::MAC, ether_type::MAC_CONTROL, body.as_flattened())
}

/// An LLDP frame with only the TLVs that each must have.
pub fn lldp() -> Vec<u8> {
    const NEAREST_BRIDGE: u64 = 0x0180_C200_000E;
    let (chassis, port, time_to_live) = (b"\x02\x02\x07c", b"\x04\x02\x07p", b"\x06\x02\0\x78");
    ethernet_to(NEAREST_BRIDGE, ether_type::LLDP, [*chassis, *port, *time_to_live].as_flattened())
}

/// A broadcast ARP request.
pub fn arp_request(sender: Ipv4Addr, target: Ipv4Addr) -> Vec<u8> {
    const BROADCAST: u64 = 0xFFFF_FFFF_FFFF;
    let request = Arp {
        format: arp::FORMAT,
        operation: arp::REQUEST,
        sender_mac: ETHERNET.src_mac,
        sender: sender.into(),
        target_mac: 0,
        target: target.into(),
    };
    ethernet_to(BROADCAST, ether_type::ARP, &request.to_bytes())
}

/// A neighbour solicitation to the target's solicited-node group.
pub fn solicitation(sender: Ipv6Addr, target: Ipv6Addr) -> Vec<u8> {
    const SOLICITED_NODES: u128 = 0xFF02 << 112 | 0x1_FF00_0000;
    const MULTICAST_MACS: u64 = 0x3333 << 32;
    const SOURCE_MAC: u8 = 1;
    let (src, target) = (Gid(sender.into()), Gid(target.into()));
    let group = SOLICITED_NODES | target.0 & 0xFF_FFFF;
    let mut question = Discovery { kind: discovery::SOLICITATION, target, ..Discovery::default() };
    let own_mac = MacOption { kind: SOURCE_MAC, length: 1, mac: ETHERNET.src_mac }.to_bytes();
    // RFC 4861, 4.3: a probe for a duplicate address has no such option.
    let option = if sender.is_unspecified() { &[][..] } else { &own_mac };
    let ip = Ipv6 {
        version: 6,
        payload_length: (Discovery::BYTES + option.len()) as u16,
        next_header: protocol::ICMPV6,
        hop_limit: discovery::HOP_LIMIT,
        src,
        dst: Gid(group),
        ..Ipv6::default()
    };
    let pseudo_header = u32::from(ip.next_header) + u32::from(ip.payload_length);
    let addresses = [src.0, group].map(u128::to_be_bytes);
    let covered = [addresses.as_flattened(), &question.to_bytes(), option].concat();
    question.checksum = checksum(pseudo_header, &covered);
    let packet = [&ip.to_bytes()[..], &question.to_bytes(), option].concat();
    ethernet_to(MULTICAST_MACS | u64::from(group as u32), ether_type::IPV6, &packet)
}
