//! The tunnels in which switches send mirrored frames.

use heddle_abi::headers::{Ethernet, Ipv4, Ipv6, Udp, VlanTag, ether_type, protocol};

const GRE: u8 = 47;
const GRE_BYTES: usize = 4;
/// Each of these flags adds a word to GRE's header: checksum, key and sequence number.
const GRE_OPTIONS: u16 = 0xB000;
const GRE_SEQUENCE: u16 = 0x1000;
/// Source routing, and the version.
const GRE_UNSUPPORTED: u16 = 0x4007;

const BRIDGED_ETHERNET: u16 = 0x6558;
/// Type I has no sequence number and no header of its own.
const ERSPAN_I_OR_II: u16 = 0x88BE;
const ERSPAN_II_BYTES: usize = 8;
const ERSPAN_III: u16 = 0x22EB;
const ERSPAN_III_BYTES: usize = 12;
/// In the last 16 bits of type III's header. Zero is Ethernet.
const ERSPAN_III_FRAME_TYPE: u16 = 0x7C00;
const ERSPAN_III_HAS_SUBHEADER: u16 = 1;
const ERSPAN_III_SUBHEADER_BYTES: usize = 8;
/// NVIDIA Spectrum switches put a header of their own before the frame.
const SPECTRUM: u16 = 0x8949;
const SPECTRUM_BYTES: usize = 22;

/// IANA's port, and Linux's default.
const VXLAN_PORTS: [u16; 2] = [4789, 8472];
const VXLAN_BYTES: usize = 8;
const VXLAN_HAS_VNI: u8 = 0x08;

/// The IP packet in a frame. Places are in bytes from the frame's start.
#[derive(Clone, Copy)]
pub(super) struct IpPacket {
    /// Where its length says that it ends.
    pub end: usize,
    payload_at: usize,
    /// Nothing in a fragment after the first.
    protocol: Option<u8>,
}

impl IpPacket {
    #[inline]
    pub fn find(frame: &[u8]) -> Option<Self> {
        let (mut kind, mut at) = (Ethernet::read(frame)?.ether_type, Ethernet::BYTES);
        while ether_type::TAGS.contains(&kind) {
            kind = VlanTag::read(&frame[at..])?.ether_type;
            at += VlanTag::BYTES;
        }
        match kind {
            ether_type::IPV4 => Ipv4::read(&frame[at..]).map(|ip| Self {
                end: at + usize::from(ip.total_length),
                payload_at: at + 4 * usize::from(ip.header_words),
                protocol: (ip.fragment_offset == 0).then_some(ip.protocol),
            }),
            ether_type::IPV6 => Ipv6::read(&frame[at..]).map(|ip| Self {
                end: at + Ipv6::BYTES + usize::from(ip.payload_length),
                payload_at: at + Ipv6::BYTES,
                protocol: Some(ip.next_header),
            }),
            _ => None,
        }
    }

    /// Where the frame that it carries starts, if it is a tunnel's and reaches that far.
    #[inline]
    pub fn inner_frame_at(&self, frame: &[u8]) -> Option<usize> {
        let payload = frame.get(self.payload_at..self.end.min(frame.len()))?;
        let header = match self.protocol? {
            GRE => gre_bytes(payload),
            protocol::UDP => vxlan_bytes(payload),
            _ => None,
        }?;
        (header + Ethernet::BYTES <= payload.len()).then_some(self.payload_at + header)
    }
}

fn gre_bytes(payload: &[u8]) -> Option<usize> {
    let half_word = |at: usize| Some(u16::from_be_bytes(*payload.get(at..)?.first_chunk()?));
    let flags = half_word(0).filter(|flags| flags & GRE_UNSUPPORTED == 0)?;
    let gre = GRE_BYTES + 4 * (flags & GRE_OPTIONS).count_ones() as usize;
    let mirror = match half_word(2)? {
        BRIDGED_ETHERNET => 0,
        ERSPAN_I_OR_II if flags & GRE_SEQUENCE == 0 => 0,
        ERSPAN_I_OR_II => ERSPAN_II_BYTES,
        ERSPAN_III => {
            let last = half_word(gre + ERSPAN_III_BYTES - 2)
                .filter(|last| last & ERSPAN_III_FRAME_TYPE == 0)?;
            let subheaders = usize::from(last & ERSPAN_III_HAS_SUBHEADER);
            ERSPAN_III_BYTES + subheaders * ERSPAN_III_SUBHEADER_BYTES
        }
        SPECTRUM => SPECTRUM_BYTES,
        _ => return None,
    };
    Some(gre + mirror)
}

#[inline]
fn vxlan_bytes(payload: &[u8]) -> Option<usize> {
    let is_vxlan = VXLAN_PORTS.contains(&Udp::read(payload)?.dst_port)
        && payload.get(Udp::BYTES)? & VXLAN_HAS_VNI != 0;
    is_vxlan.then_some(Udp::BYTES + VXLAN_BYTES)
}
