//! The frames of the job's NICs. Unlike the fabric simulator's switches, a rack's goes by MAC address.

use heddle_abi::headers::Ethernet;
use heddle_abi::opcode::CNP;

use crate::fabric::frames::{Codec, Decoded, Envelope, address};
use crate::fabric::packet::{End, Packet, Role, Segment, mix};
use crate::fabric::workload::Connection;
use crate::traffic;

/// A locally administered address, to which each NIC adds its number.
const FIRST_MAC: u64 = 0x0200_0000_0001;
/// These two are as in the cluster's policy.
const DATA_DSCP: u8 = 26;
const CNP_DSCP: u8 = 48;

/// A frame, and the NIC that sends it.
pub type Outgoing = (usize, Vec<u8>);

pub struct Wire(Codec);

impl Wire {
    pub fn new(mtu: u32) -> Self {
        Self(Codec::new(mtu))
    }

    pub fn encode(&mut self, connection: &Connection, from: End, segment: &Segment) -> Outgoing {
        let [src, dst] = hosts(connection, from.role());
        let packet = Packet { dst, markable: segment.payload != 0, ..Packet::default() };
        let dscp = if segment.opcode == CNP { CNP_DSCP } else { DATA_DSCP };
        let envelope = Envelope { src, src_port: 0xC000 | mix(from.qp() as u64, 0) as u16, dscp };
        let frame = self.0.encode(&packet, from.other(), segment, envelope, Vec::new());
        (src as usize, addressed(frame, src, Some(dst)))
    }

    /// The segment in a frame that a NIC has received, if it is whole and for that NIC.
    pub fn decode(&mut self, nic: usize, frame: &[u8]) -> Option<(End, Segment)> {
        Ethernet::read(frame).filter(|header| header.dst_mac == mac(nic as u32))?;
        match self.0.decode(frame) {
            Decoded::Segment(to, segment) => Some((to, segment)),
            Decoded::Other | Decoded::Damaged => None,
        }
    }
}

/// A gratuitous ARP, from which the switch learns where a NIC is.
pub fn announcement(host: u32) -> Vec<u8> {
    addressed(traffic::arp_request(address(host), address(host)), host, None)
}

/// The host of a connection's end, and that of the other.
pub fn hosts(connection: &Connection, role: Role) -> [u32; 2] {
    let (src, dst) = (connection.src.0, connection.dst.0);
    if role == Role::Requester { [src, dst] } else { [dst, src] }
}

fn mac(host: u32) -> u64 {
    FIRST_MAC + u64::from(host)
}

/// With no `dst`, the frame keeps its broadcast address.
fn addressed(mut frame: Vec<u8>, src: u32, dst: Option<u32>) -> Vec<u8> {
    if let Some(old) = Ethernet::read(&frame) {
        let header = Ethernet { src_mac: mac(src), dst_mac: dst.map_or(old.dst_mac, mac), ..old };
        frame[..Ethernet::BYTES].copy_from_slice(&header.to_bytes());
    }
    frame
}
