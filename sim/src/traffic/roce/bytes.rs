//! A RoCEv2 frame's bytes.

use std::net::IpAddr;

use heddle_abi::headers::{
    Bth, Ethernet, Ipv4, Ipv6, MIN_FRAME, ROCE_PORT, Udp, VlanTag, ether_type, protocol,
};
use heddle_abi::icrc;
use heddle_abi::opcode::TRAITS;

use super::Roce;
use crate::traffic::{ETHERNET, checksum};

impl Roce {
    /// The bytes of its headers and ICRC.
    pub fn overhead(&self) -> usize {
        let ip = if self.ipv4_addresses().is_some() { Ipv4::BYTES } else { Ipv6::BYTES };
        Ethernet::BYTES + self.vlans.len() * VlanTag::BYTES + ip + self.udp_overhead()
    }

    fn udp_overhead(&self) -> usize {
        let needed = usize::from(TRAITS[usize::from(self.bth.opcode)].extension_bytes);
        Udp::BYTES + Bth::BYTES + self.extension.len().max(needed) + icrc::BYTES
    }

    fn ipv4_addresses(&self) -> Option<(u32, u32)> {
        match (self.src.into(), self.dst.into()) {
            (IpAddr::V4(src), IpAddr::V4(dst)) => Some((src.into(), dst.into())),
            _ => None,
        }
    }

    /// The frame, without FCS and padded to the least length.
    pub fn build(&self) -> Vec<u8> {
        let pad = if self.padded { self.payload.len().wrapping_neg() % 4 } else { 0 };
        let mut frame = Vec::with_capacity(self.overhead() + self.payload.len() + MIN_FRAME);
        let mut udp = self.write_headers(&mut frame, self.payload.len(), pad);
        let (ip_at, udp_at) = (
            Ethernet::BYTES + self.vlans.len() * VlanTag::BYTES,
            self.overhead() - self.udp_overhead(),
        );
        frame.extend(&self.payload);
        frame.resize(frame.len() + pad, 0);
        let mut icrc = icrc::compute(&frame[ip_at..]);
        icrc[0] ^= u8::from(self.bad_icrc);
        frame.extend(icrc);

        if self.udp_checksum {
            // Both IP versions end with the addresses.
            let addresses = 2 * if self.ipv4_addresses().is_some() { 4 } else { 16 };
            let pseudo_header = u32::from(protocol::UDP) + u32::from(udp.length);
            udp.checksum = match checksum(pseudo_header, &frame[udp_at - addresses..]) {
                0 => 0xFFFF,
                checksum => checksum,
            };
            frame[udp_at..][..Udp::BYTES].copy_from_slice(&udp.to_bytes());
        }
        frame.resize(frame.len().max(MIN_FRAME), 0);
        frame
    }

    /// Writes into an empty buffer all that comes before a payload of this length and padding.
    pub(crate) fn write_headers(&self, frame: &mut Vec<u8>, payload: usize, pad: usize) -> Udp {
        let length = (self.udp_overhead() + payload + pad) as u16;
        let udp = Udp { src_port: self.src_port, dst_port: ROCE_PORT, length, checksum: 0 };
        self.write_ethernet(frame);
        self.write_ip(frame, length);
        frame.extend(udp.to_bytes());
        frame.extend(Bth { pad: pad as u8, ..self.bth }.to_bytes());
        frame.extend(&self.extension);
        frame.resize(self.overhead() - icrc::BYTES, 0);
        udp
    }

    fn write_ethernet(&self, frame: &mut Vec<u8>) {
        let ip = if self.ipv4_addresses().is_some() { ether_type::IPV4 } else { ether_type::IPV6 };
        let behind = |tags| if tags < self.vlans.len() { ether_type::TAGS[0] } else { ip };
        frame.extend(
            Ethernet { dst_mac: self.dst_mac, ether_type: behind(0), ..ETHERNET }.to_bytes(),
        );
        for (index, &vlan) in self.vlans.iter().enumerate() {
            let tag = VlanTag { pcp: self.pcp, dei: false, vlan, ether_type: behind(index + 1) };
            frame.extend(tag.to_bytes());
        }
    }

    fn write_ip(&self, frame: &mut Vec<u8>, payload_length: u16) {
        const HOPS: u8 = 64;
        let Self { dscp, ecn, .. } = *self;
        if let Some((src, dst)) = self.ipv4_addresses() {
            let ip = Ipv4 {
                version: 4,
                header_words: 5,
                dscp,
                ecn,
                total_length: Ipv4::BYTES as u16 + payload_length,
                id: self.ip_id,
                dont_fragment: true,
                ttl: HOPS,
                protocol: protocol::UDP,
                src,
                dst,
                ..Ipv4::default()
            };
            frame.extend(Ipv4 { checksum: checksum(0, &ip.to_bytes()), ..ip }.to_bytes());
        } else {
            let ip = Ipv6 {
                version: 6,
                dscp,
                ecn,
                flow_label: self.ip_id.into(),
                payload_length,
                next_header: protocol::UDP,
                hop_limit: HOPS,
                src: self.src,
                dst: self.dst,
            };
            frame.extend(ip.to_bytes());
        }
    }
}
