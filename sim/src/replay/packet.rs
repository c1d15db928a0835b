//! What replay keeps of a RoCEv2 frame once the card has its bytes.

use std::hash::BuildHasher;
use std::time::Duration;

use heddle_abi::headers::{Aeth, Bth, Ipv4, Ipv6, ether_type};
use heddle_abi::{FlowKey, Sample, icrc};
use heddle_model::Parsed;
use rustc_hash::FxBuildHasher;

use super::fit::Fitted;

#[derive(Clone, Copy)]
pub(super) struct Packet {
    pub key: FlowKey,
    pub sample: Sample,
    /// When it was captured.
    pub time: Duration,
    /// A hash of what no hop changes.
    pub fingerprint: u64,
    /// A hash of what each hop changes: MAC addresses, tags and TTL.
    pub hop: u64,
    /// The IPv4 identification; zero in IPv6.
    pub ip_id: u16,
    pub hides_icrc: bool,
    pub hides_nak: bool,
}

impl Packet {
    /// Sums up a frame, if it is RoCEv2 with a good ICRC.
    #[inline]
    pub fn of(frame: &Fitted<'_>, time: Duration) -> Option<Self> {
        let Fitted { bytes, hides_icrc, hides_nak, .. } = *frame;
        let Parsed { fields, sample, offsets: at, .. } = &frame.parsed;
        if !fields.has_bth || sample.icrc_error {
            return None;
        }
        let (ttl, ip_id) = match fields.ether_type {
            ether_type::IPV4 => Ipv4::read(&bytes[at.ip..]).map(|ip| (ip.ttl, ip.id))?,
            _ => Ipv6::read(&bytes[at.ip..]).map(|ip| (ip.hop_limit, 0))?,
        };
        // The ICRC of a truncated frame depends on where it was cut, which a tag moves.
        let extension_at = at.bth + Bth::BYTES;
        let contents = match hides_icrc {
            true => &bytes[extension_at..at.icrc.min(extension_at + Aeth::BYTES)],
            false => &bytes[at.icrc..][..icrc::BYTES],
        };
        let headers = (fields.src, fields.dst, fields.dest_qp, fields.opcode, sample.psn, ip_id);
        Some(Self {
            key: fields.key(),
            sample: *sample,
            time,
            fingerprint: FxBuildHasher.hash_one((headers, contents)),
            hop: FxBuildHasher.hash_one((&bytes[..at.ip], ttl)),
            ip_id,
            hides_icrc,
            hides_nak,
        })
    }
}
