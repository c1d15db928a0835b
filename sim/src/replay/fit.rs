//! Makes a captured frame one that a wire can carry, without inventing anything that counts.

use std::net::Ipv4Addr;

use heddle_abi::headers::{
    Arp, Bth, CmRequest, Deth, Discovery, Ipv4, Ipv6, MAX_FRAME, MIN_FRAME, Mad, Udp, arp,
    ether_type,
};
use heddle_abi::opcode::TRAITS;
use heddle_abi::{Class, ConnectStep, Gid, PortId, icrc};
use heddle_model::{Parsed, parse, parse_headers};

use crate::capture::Frame;

/// The byte of a BTH that ends with its version, and the byte of a MAD that is its class.
const BTH_VERSION_AT: usize = 1;
const MAD_CLASS_AT: usize = 1;
const PORTS_BYTES: usize = 4;

/// Why a frame cannot go through the card.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unfit {
    /// It was captured before the NIC split it, or after the NIC joined it.
    Oversize,
    /// The capture cut off headers that rules and flows are matched on.
    Headless,
}

/// A few bits in which the card's copy of a frame differs from the capture's.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Disguise {
    at: usize,
    bits: [u8; icrc::BYTES],
}

impl Disguise {
    /// Changes the lowest bit of one byte.
    fn byte(at: usize) -> Self {
        Self { at, bits: [1, 0, 0, 0] }
    }

    /// Puts it on, or takes it off.
    pub fn toggle(&self, frame: &mut [u8]) {
        frame.iter_mut().skip(self.at).zip(self.bits).for_each(|(byte, bits)| *byte ^= bits);
    }
}

/// A frame as the card gets it.
pub(super) struct Fitted<'a> {
    pub bytes: &'a [u8],
    /// What the card will find, but for the port.
    pub parsed: Parsed,
    pub disguise: Disguise,
    /// Its ICRC was cut off, and the card gets a right one.
    pub hides_icrc: bool,
    /// Its AETH was cut off, and the card gets an ACK.
    pub hides_nak: bool,
}

/// Pads a short frame and fills out a truncated one, in `scratch`.
#[inline]
pub(super) fn fit<'a>(frame: &'a Frame<'_>, scratch: &'a mut Vec<u8>) -> Result<Fitted<'a>, Unfit> {
    match frame.length {
        length if length > MAX_FRAME => Err(Unfit::Oversize),
        MIN_FRAME.. if !frame.is_truncated() => Ok(Fitted::whole(&frame.bytes)),
        _ => fill(frame, scratch),
    }
}

impl<'a> Fitted<'a> {
    /// The address of its sender, if it is IP or ARP.
    #[inline]
    pub fn sender(&self) -> Option<Gid> {
        let Parsed { fields, offsets, .. } = &self.parsed;
        if fields.ether_type != ether_type::ARP {
            return fields.has_ip.then_some(fields.src);
        }
        let header = Arp::read(&self.bytes[offsets.ip..]).filter(|it| it.format == arp::FORMAT)?;
        Some(Ipv4Addr::from(header.sender).into())
    }

    #[inline]
    fn whole(bytes: &'a [u8]) -> Self {
        let (parsed, disguise) = (parse(bytes, PortId::Host), Disguise::default());
        Self { bytes, parsed, disguise, hides_icrc: false, hides_nak: false }
    }
}

fn fill<'a>(frame: &Frame<'_>, bytes: &'a mut Vec<u8>) -> Result<Fitted<'a>, Unfit> {
    let captured = frame.bytes.len();
    bytes.clear();
    bytes.extend_from_slice(&frame.bytes);
    bytes.resize(frame.length.max(MIN_FRAME), 0);
    let parsed = parse_headers(bytes, PortId::Host);
    if frame.is_truncated() && captured < matched_headers_end(&parsed) {
        return Err(Unfit::Headless);
    }
    let (at, end) = (parsed.offsets, parsed.offsets.icrc + icrc::BYTES);
    if !parsed.fields.has_bth || end <= captured {
        return Ok(Fitted::whole(bytes));
    }
    if end > frame.length {
        // Its lengths run past its end, and padding must not mend that.
        let disguise = Disguise::byte(at.bth + BTH_VERSION_AT);
        disguise.toggle(bytes);
        return Ok(Fitted { disguise, ..Fitted::whole(bytes) });
    }

    let (traits, extension_at) = (TRAITS[usize::from(parsed.fields.opcode)], at.bth + Bth::BYTES);
    if traits.reads {
        // A READ of unknown length may use any number of PSNs.
        bytes[captured..end].fill(u8::MAX);
    }
    let mut disguise = Disguise::default();
    let mad_at = extension_at + Deth::BYTES;
    if parsed.connect.step != ConnectStep::Absent
        && captured < mad_at + Mad::BYTES + CmRequest::BYTES
    {
        // The driver must not pair QP numbers that are fill.
        disguise = Disguise::byte(mad_at + MAD_CLASS_AT);
        disguise.toggle(bytes);
    }
    let right = icrc::compute(&bytes[at.ip..at.icrc]);
    if captured > at.icrc {
        let bits = std::array::from_fn(|byte| bytes[at.icrc + byte] ^ right[byte]);
        disguise = Disguise { at: at.icrc, bits };
    }
    bytes[at.icrc..end].copy_from_slice(&right);
    let (parsed, hides_nak) =
        (parse_headers(bytes, PortId::Host), traits.has_aeth && captured == extension_at);
    Ok(Fitted { bytes, parsed, disguise, hides_icrc: true, hides_nak })
}

/// Where the headers end that decide a frame's class, fate and flow.
fn matched_headers_end(parsed: &Parsed) -> usize {
    let Parsed { class, fields, offsets: at, .. } = parsed;
    match fields.ether_type {
        _ if fields.has_bth || *class == Class::Malformed => at.udp + Udp::BYTES + Bth::BYTES,
        _ if fields.has_ports => at.udp + PORTS_BYTES,
        ether_type::IPV4 => at.ip + Ipv4::BYTES,
        ether_type::IPV6 if parsed.may_solicit() => at.ip + Ipv6::BYTES + Discovery::BYTES,
        // Guards see what an extension header names next.
        ether_type::IPV6 => at.ip + Ipv6::BYTES + 1,
        ether_type::ARP => at.ip + Arp::BYTES,
        _ => at.ip,
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use heddle_abi::{Connect, Nak, Qpn};

    use super::*;
    use crate::traffic::Roce;

    fn frame(bytes: &[u8], length: usize) -> Frame<'_> {
        Frame { time: Duration::ZERO, bytes: bytes.into(), length, fcs_damage: None, wrapped: None }
    }

    #[test]
    fn a_frame_cut_anywhere_tells_the_truth_or_nothing() {
        let packets = [
            Roce::new(4).payload(30).with_bad_icrc(),
            Roce::acknowledge(0x62),
            Roce::read(4096),
            Roce::connect_request(7, Qpn(0x12_3456)),
            Roce::connect_reply(8, 7, Qpn(0x12_3456)),
        ];
        for packet in packets.into_iter().flat_map(|packet| [packet.clone().ipv6().vlan(5), packet])
        {
            let whole = packet.build();
            let truth = parse(&whole, PortId::Host);
            for captured in 0..whole.len() {
                let (cut, mut scratch) = (frame(&whole[..captured], whole.len()), Vec::new());
                let fitted = fit(&cut, &mut scratch);
                assert_eq!(fitted.is_ok(), captured >= truth.offsets.bth + Bth::BYTES);
                let Ok(Fitted { bytes, parsed, disguise, hides_icrc, hides_nak }) = fitted else {
                    continue;
                };
                assert_eq!(parsed, parse(bytes, PortId::Host));
                assert_eq!(
                    (parsed.fields, parsed.sample.spans),
                    (truth.fields, truth.sample.spans)
                );
                assert!(hides_icrc && !parsed.sample.icrc_error);
                assert_eq!(
                    parsed.sample.nak,
                    if hides_nak { Nak::Absent } else { truth.sample.nak }
                );
                assert!([truth.connect, Connect::default()].contains(&parsed.connect));
                let mut restored = bytes[..captured].to_vec();
                disguise.toggle(&mut restored);
                assert_eq!(restored, whole[..captured]);
            }
        }
    }

    #[test]
    fn padding_neither_spoils_nor_mends_a_packet() {
        let empty_send = Roce::new(4).build();
        let class = |length| {
            let frame = frame(&empty_send[..length], length);
            fit(&frame, &mut Vec::new()).map(|fitted| fitted.parsed.class)
        };
        assert_eq!(class(58), Ok(Class::Rc));
        assert_eq!(class(57), Ok(Class::Malformed));
        assert_eq!(class(0), Ok(Class::Other));
    }
}
