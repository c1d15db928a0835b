//! Frames for tests and benchmarks.

mod control;
mod roce;

use heddle_abi::headers::{Ethernet, MIN_FRAME};

pub use control::{arp_request, lldp, pause, pauses_in, pfc, solicitation};
pub use roce::Roce;

/// Locally administered addresses.
const ETHERNET: Ethernet =
    Ethernet { dst_mac: 0x0200_0000_0002, src_mac: 0x0200_0000_0001, ether_type: 0 };

/// An untagged frame without FCS, padded to the least length.
pub fn ethernet(ether_type: u16, payload: &[u8]) -> Vec<u8> {
    ethernet_to(ETHERNET.dst_mac, ether_type, payload)
}

fn ethernet_to(dst_mac: u64, ether_type: u16, payload: &[u8]) -> Vec<u8> {
    let mut frame = [&Ethernet { dst_mac, ether_type, ..ETHERNET }.to_bytes(), payload].concat();
    frame.resize(frame.len().max(MIN_FRAME), 0);
    frame
}

/// The same frame behind one more VLAN tag, whose protocol identifier is `tpid`.
pub fn tagged(frame: &[u8], tpid: u16, vlan: u16) -> Vec<u8> {
    let (addresses, rest) = frame.split_at(Ethernet::BYTES - size_of_val(&tpid));
    [addresses, &tpid.to_be_bytes(), &vlan.to_be_bytes(), rest].concat()
}

/// The Internet checksum of `bytes`, beginning from the sum `start`.
pub(crate) fn checksum(start: u32, bytes: &[u8]) -> u16 {
    let word = |pair: &[u8]| u32::from(pair[0]) << 8 | u32::from(*pair.get(1).unwrap_or(&0));
    let fold = |sum: u32| (sum & 0xFFFF) + (sum >> 16);
    !(fold(fold(start + bytes.chunks(2).map(word).sum::<u32>())) as u16)
}
