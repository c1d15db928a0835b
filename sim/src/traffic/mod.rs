//! Frames for tests and benchmarks.

mod roce;

use heddle_abi::headers::{Ethernet, MIN_FRAME};

pub use roce::Roce;

/// Locally administered addresses.
const ETHERNET: Ethernet =
    Ethernet { dst_mac: 0x0200_0000_0002, src_mac: 0x0200_0000_0001, ether_type: 0 };

/// An untagged frame without FCS, padded to the least length.
pub fn ethernet(ether_type: u16, payload: &[u8]) -> Vec<u8> {
    let mut frame = [&Ethernet { ether_type, ..ETHERNET }.to_bytes(), payload].concat();
    frame.resize(frame.len().max(MIN_FRAME), 0);
    frame
}

/// The same frame behind one more VLAN tag, whose protocol identifier is `tpid`.
pub fn tagged(frame: &[u8], tpid: u16, vlan: u16) -> Vec<u8> {
    let (addresses, rest) = frame.split_at(Ethernet::BYTES - size_of_val(&tpid));
    [addresses, &tpid.to_be_bytes(), &vlan.to_be_bytes(), rest].concat()
}
