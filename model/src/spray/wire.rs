//! Card-to-card frames as bytes.

use heddle_abi::headers::{
    Bth, CONGESTION_EXPERIENCED, ECN_CAPABLE, Ipv4, Ipv6, MAX_FRAME, MIN_FRAME, ROCE_PORT, Udp,
    ether_type, protocol,
};
use heddle_abi::settings::Settings;
use heddle_abi::sizes::BEAT_BYTES;
use heddle_abi::spray::{
    Echo, FEEDBACK_BYTES, Feedback, Kind, NOTICE_BYTES, PATHS, PORT, PairKey, Trailer, VERSION,
};
use heddle_abi::{Class, PortId, icrc};

use crate::datagram::{Envelope, LinkHeader};
use crate::{Parsed, edit, parse_headers};

/// What a card borrows from its NIC's frames, to reach the peer.
#[derive(Clone, Copy)]
pub struct Addresses {
    pub key: PairKey,
    link: LinkHeader,
    ipv6: bool,
    dscp: u8,
}

/// All of a card-to-card frame that is not a NIC's.
#[derive(Default)]
pub struct Message {
    /// Its UDP source port.
    pub port: u16,
    pub trailer: Trailer,
    pub feedback: Feedback,
    pub echoes: [Echo; PATHS],
}

impl Addresses {
    /// Those of a frame from the NIC that leaves with this DSCP.
    pub fn of(frame: &[u8], parsed: &Parsed, dscp: u8) -> Self {
        let fields = &parsed.fields;
        Self {
            key: PairKey { local: fields.src, remote: fields.dst, vlan: fields.vlan },
            link: LinkHeader::of(frame, parsed),
            ipv6: fields.ether_type == ether_type::IPV6,
            dscp,
        }
    }

    /// Those of an answer to a frame from the fabric.
    pub fn answering(frame: &[u8], parsed: &Parsed) -> Self {
        let heard = Self::of(frame, parsed, parsed.fields.dscp);
        let key = PairKey { local: heard.key.remote, remote: heard.key.local, ..heard.key };
        Self { key, link: heard.link.turned(heard.link.dst_mac()), ..heard }
    }
}

impl Parsed {
    /// Whether it is meant for a card that sprays.
    #[inline]
    pub(crate) fn is_to_card(&self) -> bool {
        let fields = &self.fields;
        self.class == Class::Ip && (fields.protocol, fields.dst_port) == (protocol::UDP, PORT)
    }

    /// Whether it is RoCEv2 to one NIC, with room for a trailer.
    #[inline]
    pub(crate) fn can_be_wrapped(&self, frame: &[u8]) -> bool {
        let wrapped = self.offsets.icrc + icrc::BYTES + Trailer::BYTES;
        self.fields.has_bth && is_for_one_nic(frame, self) && wrapped <= MAX_FRAME
    }
}

/// Whether a frame is unicast, with at most one tag.
fn is_for_one_nic(frame: &[u8], parsed: &Parsed) -> bool {
    frame[0] & 1 == 0 && parsed.traits.tags <= 1
}

impl Message {
    /// What a card-to-card frame says, if it is well-formed and of this version.
    pub fn read(frame: &[u8], parsed: &Parsed) -> Option<Self> {
        let (at, traits) = (parsed.offsets, parsed.traits);
        let (udp, payload) = (Udp::read(frame.get(at.udp..)?)?, frame.get(at.udp + Udp::BYTES..)?);
        let trailer = Trailer::read(payload.last_chunk::<{ Trailer::BYTES }>()?)?;
        let least = match trailer.kind {
            Kind::Unknown => return None,
            Kind::Feedback => FEEDBACK_BYTES,
            _ => Bth::BYTES + icrc::BYTES + Trailer::BYTES,
        };
        let is_whole = !traits.options
            && !traits.fragment
            && is_for_one_nic(frame, parsed)
            && at.end == frame.len()
            && usize::from(udp.length) == Udp::BYTES + payload.len()
            && payload.len() >= least;
        let mut message = Self { port: udp.src_port, trailer, ..Self::default() };
        if is_whole && trailer.kind == Kind::Feedback {
            message.feedback = Feedback::read(payload)?;
            for (echo, bytes) in
                message.echoes.iter_mut().zip(payload[Feedback::BYTES..].chunks(Echo::BYTES))
            {
                *echo = Echo::read(bytes)?;
            }
        }
        (is_whole && trailer.version == VERSION).then_some(message)
    }

    /// A probe goes as the data would. The others go as CNPs do, past the queues.
    pub fn build(&self, to: &Addresses, settings: &Settings) -> Vec<u8> {
        let (card, kind) = (&settings.card, self.trailer.kind);
        let (link, dscp) = match kind {
            Kind::Probe => (to.link, to.dscp),
            _ => (to.link.with_pcp(card.cnp_pcp), card.cnp_dscp),
        };
        let length = match kind {
            Kind::Probe => NOTICE_BYTES + BEAT_BYTES * usize::from(settings.spray.probe_beats),
            Kind::Feedback => FEEDBACK_BYTES,
            _ => NOTICE_BYTES,
        };
        let PairKey { local: src, remote: dst, .. } = to.key;
        let envelope = Envelope { link, src, dst, ipv6: to.ipv6, dscp };
        let mut frame = envelope.headers(self.port, PORT, length);
        let trailer_at = frame.len() + length - Trailer::BYTES;
        frame.extend(self.feedback.to_bytes());
        frame.extend(self.echoes.iter().flat_map(|echo| echo.to_bytes()));
        frame.resize(trailer_at, 0);
        frame.extend(Trailer { version: VERSION, ..self.trailer }.to_bytes());
        frame
    }
}

/// Wraps a frame that [can be](Parsed::can_be_wrapped), and perhaps marks what it wraps.
pub fn wrap(mut frame: Vec<u8>, src_port: u16, trailer: Trailer, mark: bool) -> Vec<u8> {
    let parsed = parse_headers(&frame, PortId::Host);
    frame.truncate(parsed.offsets.end);
    let outer = Udp { src_port, dst_port: PORT, length: 0, checksum: 0 };
    let (inner, flow_label) =
        exchange(&mut frame, &parsed, outer, ECN_CAPABLE, 0, Trailer::BYTES as i16);
    let ecn =
        if mark && parsed.traits.ecn != 0 { CONGESTION_EXPERIENCED } else { parsed.traits.ecn };
    let (src_port, udp_checksum) = (inner.src_port, inner.checksum);
    let trailer = Trailer { src_port, udp_checksum, flow_label, ecn, version: VERSION, ..trailer };
    frame.extend(trailer.to_bytes());
    frame
}

/// Restores the NIC's frame from well-formed data, with what routers have changed.
pub fn unwrap(frame: &mut Vec<u8>) {
    let (parsed, end) = (parse_headers(frame, PortId::Fabric), frame.len() - Trailer::BYTES);
    let Trailer { src_port, udp_checksum: checksum, flow_label, ecn, .. } =
        Trailer::read(&frame[end..]).unwrap_or_default();
    let inner = Udp { src_port, dst_port: ROCE_PORT, length: 0, checksum };
    exchange(frame, &parsed, inner, ecn, flow_label, -(Trailer::BYTES as i16));
    frame.truncate(end.max(MIN_FRAME));
}

/// Unwraps a frame that a spraying card has mirrored from its fabric port, if it is wrapped.
pub fn unwrap_mirrored(frame: &mut Vec<u8>) {
    let parsed = parse_headers(frame, PortId::Fabric);
    let message = parsed.is_to_card().then(|| Message::read(frame, &parsed)).flatten();
    if message.is_some_and(|message| message.trailer.kind == Kind::Data) {
        unwrap(frame);
    }
}

/// Gives a datagram these ports, checksum, ECN field and flow label, and adds to its lengths.
/// Returns its old UDP header and flow label.
fn exchange(
    frame: &mut [u8],
    parsed: &Parsed,
    udp: Udp,
    ecn: u8,
    flow_label: u32,
    growth: i16,
) -> (Udp, u32) {
    let (at, grow) = (parsed.offsets, |length: u16| length.wrapping_add_signed(growth));
    let old_udp = Udp::read(&frame[at.udp..]).unwrap_or_default();
    let udp = Udp { length: grow(old_udp.length), ..udp };
    frame[at.udp..][..Udp::BYTES].copy_from_slice(&udp.to_bytes());
    let header = &mut frame[at.ip..at.udp];
    if parsed.fields.ether_type == ether_type::IPV6 {
        let old = Ipv6::read(header).unwrap_or_default();
        let new = Ipv6 { ecn, flow_label, payload_length: grow(old.payload_length), ..old };
        header.copy_from_slice(&new.to_bytes());
        return (old_udp, old.flow_label);
    }
    let old = Ipv4::read(header).unwrap_or_default();
    let new = Ipv4 { ecn, total_length: grow(old.total_length), ..old };
    let changes = [(old.ecn.into(), ecn.into()), (old.total_length, new.total_length)];
    header
        .copy_from_slice(&Ipv4 { checksum: edit::patch(old.checksum, &changes), ..new }.to_bytes());
    (old_udp, 0)
}
