//! The headers of the frames that the card makes.

use heddle_abi::Gid;
use heddle_abi::headers::{
    ECN_CAPABLE, Ethernet, INITIAL_TTL, Ipv4, Ipv6, MAX_TAGS, Udp, VlanTag, protocol,
};

use crate::Parsed;
use crate::edit::checksum;

const MAC_BYTES: usize = 6;

/// An Ethernet header with its tags.
#[derive(Clone, Copy)]
pub struct LinkHeader {
    bytes: [u8; Ethernet::BYTES + MAX_TAGS * VlanTag::BYTES],
    length: u8,
}

impl LinkHeader {
    pub fn of(frame: &[u8], parsed: &Parsed) -> Self {
        let bytes = frame.first_chunk().copied().unwrap_or_default();
        Self { bytes, length: parsed.offsets.ip as u8 }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    pub fn dst_mac(&self) -> u64 {
        Ethernet::read(&self.bytes).unwrap_or_default().dst_mac
    }

    /// That of an answer from `src_mac`.
    pub fn turned(mut self, src_mac: u64) -> Self {
        self.bytes.copy_within(MAC_BYTES..2 * MAC_BYTES, 0);
        self.bytes[MAC_BYTES..2 * MAC_BYTES].copy_from_slice(&src_mac.to_be_bytes()[2..]);
        self
    }

    pub fn with_pcp(mut self, pcp: u8) -> Self {
        for tag in self.bytes[Ethernet::BYTES..self.length.into()].as_chunks_mut().0 {
            *tag = VlanTag { pcp, ..VlanTag::read(tag).unwrap_or_default() }.to_bytes();
        }
        self
    }
}

/// Where a UDP datagram goes.
pub struct Envelope {
    pub link: LinkHeader,
    pub src: Gid,
    pub dst: Gid,
    pub ipv6: bool,
    pub dscp: u8,
}

impl Envelope {
    /// All that comes before a payload of so many bytes.
    pub fn headers(&self, src_port: u16, dst_port: u16, payload: usize) -> Vec<u8> {
        let Self { link, src, dst, dscp, .. } = *self;
        let (mut bytes, length) = (link.bytes().to_vec(), (Udp::BYTES + payload) as u16);
        if self.ipv6 {
            let ip = Ipv6 {
                version: 6,
                dscp,
                ecn: ECN_CAPABLE,
                flow_label: 0,
                payload_length: length,
                next_header: protocol::UDP,
                hop_limit: INITIAL_TTL,
                src,
                dst,
            };
            bytes.extend(ip.to_bytes());
        } else {
            let ip = Ipv4 {
                version: 4,
                header_words: 5,
                dscp,
                ecn: ECN_CAPABLE,
                total_length: Ipv4::BYTES as u16 + length,
                dont_fragment: true,
                ttl: INITIAL_TTL,
                protocol: protocol::UDP,
                src: src.0 as u32,
                dst: dst.0 as u32,
                ..Ipv4::default()
            };
            bytes.extend(Ipv4 { checksum: checksum(&ip.to_bytes()), ..ip }.to_bytes());
        }
        bytes.extend(Udp { src_port, dst_port, length, checksum: 0 }.to_bytes());
        bytes
    }
}
