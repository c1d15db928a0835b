//! From a record to the Ethernet frame that was on the wire.

use std::borrow::Cow;
use std::time::Duration;

use heddle_abi::headers::{Ethernet, FCS_BYTES, MIN_FRAME, ether_type};

use super::mirror::IpPacket;
use super::{Linktype, Record};

/// What some systems write for raw IP, from before link types were the same everywhere.
const OLD_RAW: [Linktype; 2] = [Linktype(12), Linktype(14)];
const MAC_BYTES: usize = 6;

/// An Ethernet frame without its FCS.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    /// When it was captured, since 1970.
    pub time: Duration,
    /// What was captured of it.
    pub bytes: Cow<'a, [u8]>,
    /// Its whole length.
    pub length: usize,
    /// If its FCS was captured, the bits in which that differs from the right one.
    pub fcs_damage: Option<u32>,
    /// What it came in, if it was mirrored.
    pub wrapped: Option<Wrapped<'a>>,
}

/// The outer frame of a mirror's tunnel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wrapped<'a> {
    /// What was captured of it.
    pub bytes: Cow<'a, [u8]>,
    /// Its whole length.
    pub length: usize,
}

impl Frame<'_> {
    /// Whether its end was not captured.
    pub fn is_truncated(&self) -> bool {
        self.bytes.len() < self.length
    }

    /// A copy that outlives its record.
    pub fn to_owned(&self) -> Frame<'static> {
        let wrapped = self.wrapped.as_ref();
        Frame {
            bytes: self.bytes.to_vec().into(),
            wrapped: wrapped.map(|outer| Wrapped { bytes: outer.bytes.to_vec().into(), ..*outer }),
            ..*self
        }
    }
}

/// Finds the frame in each record.
#[derive(Default)]
pub struct Decoder {
    /// The last packet that came without an Ethernet header, behind one.
    rebuilt: Vec<u8>,
}

impl Decoder {
    /// The frame in a record, out of any mirror's tunnel. Nothing if its link type has none.
    pub fn decode<'a>(&'a mut self, record: &Record<'a>) -> Option<Frame<'a>> {
        let (outer, outer_length) = match record.link {
            Linktype::ETHERNET => (record.bytes, record.length),
            link => {
                let (header, replaced) = ethernet_header(link, record.bytes)?;
                self.rebuilt.clear();
                self.rebuilt.extend(header.to_bytes());
                self.rebuilt.extend(&record.bytes[replaced..]);
                (&self.rebuilt[..], record.length - replaced + Ethernet::BYTES)
            }
        };

        let (mut bytes, mut length, mut wrapped) = (outer, outer_length, None);
        let mut ip = IpPacket::find(bytes);
        while let Some(tunnel) = ip
            && let Some(at) = tunnel.inner_frame_at(bytes)
        {
            bytes = &bytes[at..tunnel.end.min(bytes.len())];
            ip = IpPacket::find(bytes);
            // A switch that truncates what it mirrors leaves the true length only inside.
            length = (tunnel.end - at).max(ip.map_or(0, |ip| ip.end));
            wrapped = Some(Wrapped { bytes: outer.into(), length: outer_length });
        }

        let declared = record.declares_fcs && wrapped.is_none();
        let (length, fcs_damage) = without_fcs(bytes, length, ip.map(|ip| ip.end), declared);
        let bytes = bytes[..length.min(bytes.len())].into();
        Some(Frame { time: record.time, bytes, length, fcs_damage, wrapped })
    }
}

/// An Ethernet header for a packet of another link type, and how many bytes it replaces.
fn ethernet_header(link: Linktype, bytes: &[u8]) -> Option<(Ethernet, usize)> {
    let number = |at: usize, width: usize| {
        let field = bytes.get(at..at + width)?;
        Some(field.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    };
    let cooked = |protocol_at, address_at, size| {
        let (ether_type, src_mac) = (number(protocol_at, 2)?, number(address_at, MAC_BYTES)?);
        let header = Ethernet { dst_mac: 0, src_mac, ether_type: ether_type as u16 };
        (size <= bytes.len()).then_some((header, size))
    };
    let ip = |at: usize| {
        let ether_type = match bytes.get(at)? >> 4 {
            4 => ether_type::IPV4,
            6 => ether_type::IPV6,
            _ => return None,
        };
        Some((Ethernet { ether_type, ..Ethernet::default() }, at))
    };
    match link {
        Linktype::LINUX_SLL => cooked(14, 6, 16),
        Linktype::LINUX_SLL2 => cooked(0, 12, 20),
        Linktype::NULL | Linktype::LOOP => ip(4),
        Linktype::RAW | Linktype::IPV4 | Linktype::IPV6 => ip(0),
        _ if OLD_RAW.contains(&link) => ip(0),
        _ => None,
    }
}

/// A frame's length without any FCS, and the damage to one that was captured. Few files declare
/// theirs, so a trailer is an FCS if it is the frame's CRC, or was cut off and has the right size.
fn without_fcs(
    bytes: &[u8],
    length: usize,
    ip_end: Option<usize>,
    declared: bool,
) -> (usize, Option<u32>) {
    if !declared && length < ip_end.unwrap_or(Ethernet::BYTES) + FCS_BYTES {
        return (length, None);
    }
    match bytes.split_last_chunk() {
        Some((frame, &fcs)) if bytes.len() == length => {
            let damage = crc32fast::hash(frame) ^ u32::from_le_bytes(fcs);
            if declared || damage == 0 { (frame.len(), Some(damage)) } else { (length, None) }
        }
        _ if declared
            || ip_end.is_some_and(|end| end >= MIN_FRAME && end + FCS_BYTES == length) =>
        {
            (length.saturating_sub(FCS_BYTES), None)
        }
        _ => (length, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::traffic::Roce;

    /// The lengths captured and whole, and the FCS's damage.
    fn decode(bytes: &[u8], length: usize, declares_fcs: bool) -> (usize, usize, Option<u32>) {
        let (time, link) = (Duration::ZERO, Linktype::ETHERNET);
        let mut decoder = Decoder::default();
        let frame = decoder.decode(&Record { time, link, declares_fcs, bytes, length }).unwrap();
        (frame.bytes.len(), frame.length, frame.fcs_damage)
    }

    #[test]
    fn a_trailer_is_an_fcs_if_it_is_declared_or_right() {
        let frame = Roce::new(4).frame_length(202).build();
        let ending =
            |damage: u32| [&frame[..], &(crc32fast::hash(&frame) ^ damage).to_le_bytes()].concat();
        assert_eq!(decode(&frame, 202, false), (202, 202, None));
        assert_eq!(decode(&ending(0), 206, false), (202, 202, Some(0)));
        assert_eq!(decode(&ending(8), 206, false), (206, 206, None));
        assert_eq!(decode(&ending(8), 206, true), (202, 202, Some(8)));
    }

    #[test]
    fn an_fcs_that_was_cut_off_is_not_in_the_length() {
        let frame = Roce::new(4).frame_length(202).build();
        assert_eq!(decode(&frame[..128], 202, false), (128, 202, None));
        assert_eq!(decode(&frame[..128], 206, false), (128, 202, None));
        assert_eq!(decode(&frame, 206, true), (202, 202, None));
    }
}
