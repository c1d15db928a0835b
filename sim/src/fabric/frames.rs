//! Packets as real frames, and back. All are untagged IPv4, and host 0 is 10.0.0.1.

use std::net::Ipv4Addr;

use crc32fast::Hasher;
use heddle_abi::headers::{
    Aeth, Bth, CONGESTION_EXPERIENCED, Ethernet, Ipv4, MIN_FRAME, ROCE_PORT, Reth, Udp, aeth_kind,
    ether_type,
};
use heddle_abi::opcode::{CNP, RC_ACKNOWLEDGE, TRAITS};
use heddle_abi::{Qpn, icrc};

use super::classes::Classes;
use super::packet::{End, Packet, Segment, flow_hash};
use super::settings::Framing;
use crate::traffic::{self, Roce};

const FIRST_ADDRESS: u32 = Ipv4Addr::new(10, 0, 0, 1).to_bits();
const FIRST_QPN: u32 = 0x100;
/// The QPs whose ends can all have a number of their own.
pub const MOST_QPS: u64 = (Qpn::MAX.0 - FIRST_QPN) as u64 / 2;
const ECT: u8 = 2;
/// An ACK's code for no limit on credits.
const NO_CREDITS: u8 = 0x1F;

const UDP_AT: usize = Ethernet::BYTES + Ipv4::BYTES;
const BTH_AT: usize = UDP_AT + Udp::BYTES;
const EXTENSION_AT: usize = BTH_AT + Bth::BYTES;

/// That of a host.
pub fn address(host: u32) -> Ipv4Addr {
    Ipv4Addr::from_bits(FIRST_ADDRESS + host)
}

/// The number that an end has on its NIC.
pub fn qpn(end: End) -> Qpn {
    Qpn(FIRST_QPN + end.0)
}

/// What a segment's headers say beside it.
#[derive(Clone, Copy)]
pub struct Envelope {
    pub src: u32,
    pub src_port: u16,
    pub dscp: u8,
}

/// Makes and reads frames. A payload is one repeated byte, which changes with the PSN so that the ICRC shows
/// if a card mixes up two.
pub struct Codec {
    headers: Roce,
    mtu: usize,
    /// By that byte, once it has been used: the CRC of a full payload.
    crcs: [Option<u32>; 256],
}

impl Codec {
    pub fn new(mtu: u32) -> Self {
        Self { headers: Roce::new(CNP), mtu: mtu as usize, crcs: [None; 256] }
    }

    /// Writes a frame into an empty buffer.
    pub fn encode(
        &mut self,
        packet: &Packet,
        to: End,
        segment: &Segment,
        on: Envelope,
        mut frame: Vec<u8>,
    ) -> Vec<u8> {
        let roce = &mut self.headers;

        (roce.src, roce.dst, roce.src_port) =
            (address(on.src).into(), address(packet.dst).into(), on.src_port);
        roce.dscp = on.dscp;
        roce.ecn =
            if packet.marked { CONGESTION_EXPERIENCED } else { ECT * u8::from(packet.markable) };
        roce.ip_id = segment.attempt;
        roce.bth = Bth {
            opcode: segment.opcode,
            becn: segment.becn || segment.opcode == CNP,
            dest_qp: qpn(to),
            ack_request: segment.ack_request,
            psn: segment.psn,
            ..roce.bth
        };
        roce.extension.clear();
        if TRAITS[usize::from(segment.opcode)].has_aeth {
            let (kind, code) = if segment.nak { (aeth_kind::NAK, 0) } else { (0, NO_CREDITS) };
            roce.extension.extend(Aeth { kind, code, ..Aeth::default() }.to_bytes());
        } else if segment.length != 0 {
            roce.extension.extend(Reth { length: segment.length, ..Reth::default() }.to_bytes());
        }
        let payload = usize::from(segment.payload);
        let pad = payload.wrapping_neg() % 4;
        roce.write_headers(&mut frame, payload, pad);
        let payload_at = frame.len();
        frame.resize(payload_at + payload, segment.psn.0 as u8 | 0x80);
        frame.resize(frame.len() + pad, 0);
        let icrc = self.icrc(&frame, payload_at, payload);
        frame.extend(icrc);
        frame.resize(frame.len().max(MIN_FRAME), 0);
        frame
    }

    /// That of a frame whose payload is one repeated byte.
    fn icrc(&mut self, frame: &[u8], payload_at: usize, length: usize) -> [u8; icrc::BYTES] {
        // Joining two CRCs takes a step for each bit that is set in the length.
        if length != self.mtu || payload_at + length != frame.len() || !length.is_power_of_two() {
            return icrc::compute(&frame[Ethernet::BYTES..]);
        }
        let (headers, payload) = (&frame[Ethernet::BYTES..payload_at], &frame[payload_at..]);
        let known =
            self.crcs[usize::from(payload[0])].get_or_insert_with(|| crc32fast::hash(payload));
        let mut crc = Hasher::new_with_initial(u32::from_le_bytes(icrc::compute(headers)));
        crc.combine(&Hasher::new_with_initial_len(*known, length as u64));
        crc.finalize().to_le_bytes()
    }
}

fn ip_header(frame: &[u8]) -> Option<Ipv4> {
    let is_ip = Ethernet::read(frame)?.ether_type == ether_type::IPV4;
    Ipv4::read(&frame[Ethernet::BYTES..]).filter(|_| is_ip)
}

/// What a switch makes of a frame, unless it is for no host.
pub fn route(frame: &[u8], hosts: usize, classes: &Classes, framing: Framing) -> Option<Packet> {
    let (ip, udp) = (ip_header(frame)?, Udp::read(&frame[UDP_AT..])?);
    let [src, dst] = [ip.src, ip.dst].map(|address| address.wrapping_sub(FIRST_ADDRESS));
    ((dst as usize) < hosts).then(|| Packet {
        dst,
        hash: flow_hash(src, dst, udp.src_port, udp.dst_port),
        wire_bytes: framing.wire_bytes(frame.len() as u32) as u16,
        class: classes.with_dscp(ip.dscp),
        markable: ip.ecn != 0,
        marked: ip.ecn == CONGESTION_EXPERIENCED,
        ..Packet::default()
    })
}

/// Gives a frame the mark that a switch has given its packet.
pub fn mark(frame: &mut [u8]) {
    if let Some(old) = ip_header(frame) {
        let ip = Ipv4 { ecn: CONGESTION_EXPERIENCED, checksum: 0, ..old };
        let ip = Ipv4 { checksum: traffic::checksum(0, &ip.to_bytes()), ..ip };
        frame[Ethernet::BYTES..UDP_AT].copy_from_slice(&ip.to_bytes());
    }
}

/// What a NIC makes of a frame.
#[derive(Debug, PartialEq, Eq)]
pub enum Decoded {
    Segment(End, Segment),
    /// It is not RoCE.
    Other,
    Damaged,
}

impl Codec {
    pub fn decode(&mut self, frame: &[u8]) -> Decoded {
        let headers = ip_header(frame).zip(frame.get(UDP_AT..).and_then(Udp::read));
        match headers {
            Some((ip, udp)) if udp.dst_port == ROCE_PORT => {
                self.decode_roce(frame, &ip, &udp).unwrap_or(Decoded::Damaged)
            }
            _ => Decoded::Other,
        }
    }

    fn decode_roce(&mut self, frame: &[u8], ip: &Ipv4, udp: &Udp) -> Option<Decoded> {
        let (frame, sent_icrc) =
            frame.get(..UDP_AT + usize::from(udp.length))?.split_last_chunk()?;
        let (bth, rest) = (Bth::read(frame.get(BTH_AT..)?)?, frame.get(EXTENSION_AT..)?);
        let extension = usize::from(TRAITS[usize::from(bth.opcode)].extension_bytes);
        let has_reth = extension == Reth::BYTES && bth.opcode != CNP;
        let segment = Segment {
            opcode: bth.opcode,
            psn: bth.psn,
            payload: rest.len().checked_sub(extension + usize::from(bth.pad))? as u16,
            length: if has_reth { Reth::read(rest)?.length } else { 0 },
            attempt: ip.id,
            ack_request: bth.ack_request,
            nak: bth.opcode == RC_ACKNOWLEDGE && Aeth::read(rest)?.kind == aeth_kind::NAK,
            becn: bth.becn && bth.opcode != CNP,
        };
        let to = End(bth.dest_qp.0.checked_sub(FIRST_QPN)?);
        let (payload_at, length) = (EXTENSION_AT + extension, usize::from(segment.payload));
        let payload = &frame[payload_at..][..length];
        let is_whole = payload.split_first().is_none_or(|(_, rest)| *rest == payload[..length - 1])
            && self.icrc(frame, payload_at, length) == *sent_icrc
            && traffic::checksum(0, &frame[Ethernet::BYTES..UDP_AT]) == 0;
        is_whole.then_some(Decoded::Segment(to, segment))
    }
}

#[cfg(test)]
mod tests {
    use heddle_abi::opcode::RC_READ_REQUEST;
    use heddle_abi::{PortId, Psn};

    use super::*;
    use crate::fabric::segments::{Verb, frame_length};
    use crate::fabric::workload::Workload;

    fn segments() -> Vec<Segment> {
        let plain = Segment { psn: Psn(0xFF_FFFF), attempt: 9, ..Segment::default() };
        let mut all = vec![
            Segment { opcode: CNP, ..Segment::default() },
            Segment { opcode: RC_ACKNOWLEDGE, becn: true, ..plain },
            Segment { opcode: RC_ACKNOWLEDGE, nak: true, ..plain },
            Segment { opcode: RC_READ_REQUEST, length: 1 << 30, ack_request: true, ..plain },
        ];
        for verb in [Verb::Write, Verb::Send, Verb::Read] {
            for (first, last) in [(true, false), (false, false), (false, true), (true, true)] {
                let opcode = verb.opcode(first, last);
                let length = if first && verb == Verb::Write { 5000 } else { 0 };
                all.extend([0, 1, 4096].map(|payload| Segment {
                    opcode,
                    payload,
                    length,
                    ..plain
                }));
            }
        }
        all
    }

    #[test]
    fn every_segment_survives_as_a_frame_that_the_card_accepts() {
        let classes = Classes::of(&Workload::default()).unwrap();
        let packet = Packet { dst: 300, markable: true, ..Packet::default() };
        let envelope = Envelope { src: 7, src_port: 0xC123, dscp: 26 };
        let mut codec = Codec::new(4096);
        for segment in segments() {
            let mut frame =
                Codec::new(4096).encode(&packet, End(5), &segment, envelope, Vec::new());
            assert_eq!(frame.len() as u32, frame_length(segment.opcode, segment.payload.into()));
            for marked in [false, true] {
                assert_eq!(codec.decode(&frame), Decoded::Segment(End(5), segment));
                let parsed = heddle_model::parse(&frame, PortId::Host);
                assert!(parsed.class.is_roce(), "{segment:?}");
                assert_eq!((parsed.sample.icrc_error, parsed.sample.marked), (false, marked));
                let routed = route(&frame, 301, &classes, Framing::ETHERNET).unwrap();
                assert_eq!((routed.dst, routed.marked), (300, marked));
                assert_eq!(routed.hash, flow_hash(7, 300, 0xC123, ROCE_PORT));
                mark(&mut frame);
            }
            for at in [Some(EXTENSION_AT - 1), (segment.payload == 4096).then_some(2000)]
                .into_iter()
                .flatten()
            {
                let mut damaged = frame.clone();
                damaged[at] ^= 1;
                assert_eq!(codec.decode(&damaged), Decoded::Damaged);
            }
        }
    }
}
