//! What a frame is, and where its headers are.

use std::net::Ipv4Addr;

use heddle_abi::headers::{
    Aeth, Arp, Bth, CONGESTION_EXPERIENCED, CmDisconnect, CmReply, CmRequest, Deth, Discovery,
    Ethernet, Ipv4, Ipv6, MAX_FRAME, MAX_TAGS, MIN_FRAME, MIN_PATH_MTU, Mad, Pfc, ROCE_PORT, Reth,
    Udp, VlanTag, arp, cm, discovery, ether_type, pfc, protocol,
};
use heddle_abi::opcode::{TRAITS, UD_SEND_ONLY, XRCETH_BYTES};
use heddle_abi::{
    Class, Connect, ConnectStep, Fields, Gid, Nak, PortId, Qpn, Sample, Transport, icrc,
};

/// Every header up to the BTH ends within this many bytes.
const HEAD_BYTES: usize = 128;

/// What the parser says of a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parsed {
    /// What it is. If it is damaged, the rest is zero.
    pub class: Class,
    /// What rules match on.
    pub fields: Fields,
    /// What it adds to its flow's record. Zero unless it is well-formed RoCEv2.
    pub sample: Sample,
    /// What it tells of a connection.
    pub connect: Connect,
    /// Where its headers are.
    pub offsets: Offsets,
    /// What else its tags and IP header say.
    pub traits: Traits,
    /// It came in a card-to-card frame.
    pub was_wrapped: bool,
}

/// What a frame's tags and IP header say beside its `Fields`. What it lacks is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traits {
    /// Its VLAN tags: 0 to 2.
    pub tags: u8,
    /// The outer tag's priority.
    pub pcp: u8,
    /// The TTL or hop limit.
    pub ttl: u8,
    /// The ECN field.
    pub ecn: u8,
    /// It is IPv4 with more fragments, or at a fragment offset.
    pub fragment: bool,
    /// It is IPv4 with options.
    pub options: bool,
}

/// What an ARP request or a neighbour solicitation asks.
#[derive(Default)]
pub(crate) struct Solicitation {
    pub target: Gid,
    /// Its sender's address is unspecified, or is its target.
    pub probe: bool,
}

/// Places in a frame, in bytes from its start. A part that the frame lacks is at zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Offsets {
    /// What follows the EtherType behind the tags: the IP header, if `has_ip`.
    pub ip: usize,
    /// The UDP or TCP header, if `has_ports`.
    pub udp: usize,
    /// The BTH, if `has_bth`.
    pub bth: usize,
    /// The ICRC, if `has_bth`.
    pub icrc: usize,
    /// Where the IP header says that the datagram ends, if `has_ip`.
    pub end: usize,
}

/// What both IP versions tell of their payload.
struct Datagram {
    payload_at: usize,
    end: usize,
    starts_payload: bool,
}

/// Parses a frame without FCS, and checks its ICRC.
pub fn parse(frame: &[u8], port: PortId) -> Parsed {
    let mut parsed = parse_headers(frame, port);
    let at = parsed.offsets;
    if parsed.fields.has_bth
        && icrc::compute(&frame[at.ip..at.icrc]) != frame[at.icrc..][..icrc::BYTES]
    {
        parsed.sample.icrc_error = true;
        parsed.connect = Connect::default();
    }
    parsed
}

/// As [`parse`], but takes the ICRC to be good, and so reads no payload.
pub fn parse_headers(frame: &[u8], port: PortId) -> Parsed {
    let mut parsed = Parsed::default();
    parsed.class = match frame.len() {
        ..MIN_FRAME => Class::Undersize,
        MIN_FRAME..=MAX_FRAME => {
            parsed.fields.port = port;
            parsed.ethernet(frame)
        }
        _ => Class::Oversize,
    };
    parsed
}

impl Parsed {
    /// What the frame says, if it is PFC.
    #[inline]
    pub(crate) fn pfc(&self, frame: &[u8]) -> Option<Pfc> {
        if self.class != Class::Pause || self.fields.has_vlan {
            return None;
        }
        let (header, body) = (Ethernet::read(frame)?, Pfc::read(&frame[self.offsets.ip..])?);
        (header.dst_mac == pfc::MAC && body.opcode == pfc::OPCODE).then_some(body)
    }

    /// Whether it is ARP, or ICMPv6 with the hop limit of neighbour discovery.
    #[inline]
    pub fn may_solicit(&self) -> bool {
        let discovers = (ether_type::IPV6, protocol::ICMPV6, discovery::HOP_LIMIT);
        self.fields.ether_type == ether_type::ARP
            || (self.fields.ether_type, self.fields.protocol, self.traits.ttl) == discovers
    }

    /// What the frame asks, if it is an ARP request or a neighbour solicitation.
    #[inline]
    pub(crate) fn solicitation(&self, frame: &[u8]) -> Option<Solicitation> {
        if !self.may_solicit() {
            return None;
        }
        let (fields, at) = (&self.fields, self.offsets.ip);
        if fields.ether_type == ether_type::ARP {
            let Arp { format, operation, sender, target, .. } = Arp::read(&frame[at..])?;
            let (probe, target) = (sender == 0 || sender == target, Ipv4Addr::from(target).into());
            let asks = (format, operation) == (arp::FORMAT, arp::REQUEST);
            return asks.then_some(Solicitation { target, probe });
        }
        let Discovery { kind, code, target, .. } =
            Discovery::read(&head(frame, &mut [0; HEAD_BYTES])[at + Ipv6::BYTES..])?;
        let probe = fields.src == Gid::default() || fields.src == target;
        ((kind, code) == (discovery::SOLICITATION, 0)).then_some(Solicitation { target, probe })
    }

    fn ethernet(&mut self, frame: &[u8]) -> Class {
        let zeros = &mut [0; HEAD_BYTES];
        let head = head(frame, zeros);
        let (fields, mut at) = (&mut self.fields, Ethernet::BYTES);
        fields.ether_type = Ethernet::read(head).unwrap_or_default().ether_type;
        for _ in 0..MAX_TAGS {
            if ether_type::TAGS.contains(&fields.ether_type) {
                let tag = VlanTag::read(&head[at..]).unwrap_or_default();
                if !fields.has_vlan {
                    (fields.has_vlan, fields.vlan, self.traits.pcp) = (true, tag.vlan, tag.pcp);
                }
                self.traits.tags += 1;
                fields.ether_type = tag.ether_type;
                at += VlanTag::BYTES;
            }
        }
        self.offsets.ip = at;

        let datagram = match fields.ether_type {
            ether_type::IPV4 => self.ipv4(&head[at..]),
            ether_type::IPV6 => self.ipv6(&head[at..]),
            ether_type::ROCE_V1 => return Class::RoceV1,
            ether_type::MAC_CONTROL => return Class::Pause,
            other if ether_type::LINK_CONTROL.contains(&other) => return Class::LinkControl,
            _ => None,
        };
        datagram.map_or(Class::Other, |datagram| self.transport(frame, head, &datagram))
    }

    fn ipv4(&mut self, header: &[u8]) -> Option<Datagram> {
        let ip = Ipv4::read(header).filter(|ip| ip.version == 4 && ip.header_words >= 5)?;
        self.fields.src = Ipv4Addr::from(ip.src).into();
        self.fields.dst = Ipv4Addr::from(ip.dst).into();
        (self.fields.protocol, self.fields.dscp) = (ip.protocol, ip.dscp);
        (self.traits.ttl, self.traits.ecn) = (ip.ttl, ip.ecn);
        self.traits.fragment = ip.more_fragments || ip.fragment_offset != 0;
        self.traits.options = ip.header_words != 5;
        Some(Datagram {
            payload_at: self.offsets.ip + 4 * usize::from(ip.header_words),
            end: self.offsets.ip + usize::from(ip.total_length),
            starts_payload: ip.fragment_offset == 0,
        })
    }

    fn ipv6(&mut self, header: &[u8]) -> Option<Datagram> {
        let ip = Ipv6::read(header).filter(|ip| ip.version == 6)?;
        (self.fields.src, self.fields.dst) = (ip.src, ip.dst);
        (self.fields.protocol, self.fields.dscp) = (ip.next_header, ip.dscp);
        (self.traits.ttl, self.traits.ecn) = (ip.hop_limit, ip.ecn);
        let payload_at = self.offsets.ip + Ipv6::BYTES;
        let end = payload_at + usize::from(ip.payload_length);
        Some(Datagram { payload_at, end, starts_payload: true })
    }

    fn transport(&mut self, frame: &[u8], head: &[u8], ip: &Datagram) -> Class {
        let fields = &mut self.fields;
        (fields.has_ip, self.offsets.end) = (true, ip.end);
        fields.has_ports =
            ip.starts_payload && matches!(fields.protocol, protocol::UDP | protocol::TCP);
        if !fields.has_ports {
            return Class::Ip;
        }
        self.offsets.udp = ip.payload_at;
        let udp = Udp::read(&head[ip.payload_at..]).unwrap_or_default();
        (fields.src_port, fields.dst_port) = (udp.src_port, udp.dst_port);
        if fields.protocol != protocol::UDP || udp.dst_port != ROCE_PORT {
            return Class::Ip;
        }

        let bth_at = ip.payload_at + Udp::BYTES;
        let bth = Bth::read(&head[bth_at..]).unwrap_or_default();
        let traits = &TRAITS[usize::from(bth.opcode)];
        let least = Bth::BYTES + usize::from(traits.extension_bytes + bth.pad) + icrc::BYTES;
        let well_formed = !self.traits.options
            && !self.traits.fragment
            && bth.version == 0
            && ip.end <= frame.len()
            && ip.end == ip.payload_at + usize::from(udp.length)
            && ip.end >= bth_at + least;
        if !well_formed {
            return Class::Malformed;
        }

        fields.has_bth = true;
        (fields.opcode, fields.pkey, fields.dest_qp) = (bth.opcode, bth.pkey, bth.dest_qp);
        (self.offsets.bth, self.offsets.icrc) = (bth_at, ip.end - icrc::BYTES);
        let extension = &frame[bth_at + Bth::BYTES..];
        let reth_at = if traits.transport == Transport::Xrc { XRCETH_BYTES } else { 0 };
        self.sample = Sample {
            length: frame.len() as u16,
            icrc_error: false,
            marked: self.traits.ecn == CONGESTION_EXPERIENCED,
            cnp: traits.class == Class::Cnp,
            nak: Aeth::read(extension).filter(|_| traits.has_aeth).map_or(Nak::Absent, Nak::from),
            transport: traits.transport,
            order: traits.order,
            spans: traits.reads
                && Reth::read(&extension[reth_at..]).is_some_and(|reth| reth.length > MIN_PATH_MTU),
            psn: bth.psn,
        };
        if (bth.opcode, bth.dest_qp, udp.length) == (UD_SEND_ONLY, Qpn::MANAGEMENT, cm::UDP_LENGTH)
        {
            self.connect = connect(&extension[Deth::BYTES..]).unwrap_or_default();
        }
        traits.class
    }
}

/// The start of a frame, with zeros past its end.
#[inline(always)]
fn head<'a>(frame: &'a [u8], zeros: &'a mut [u8; HEAD_BYTES]) -> &'a [u8; HEAD_BYTES] {
    frame.first_chunk().unwrap_or_else(|| {
        zeros[..frame.len()].copy_from_slice(frame);
        zeros
    })
}

fn connect(datagram: &[u8]) -> Option<Connect> {
    let mad = Mad::read(datagram).filter(|mad| mad.management_class == cm::CLASS)?;
    let body = &datagram[Mad::BYTES..];
    let (step, (id, qp)) = match mad.attribute {
        cm::REQUEST => {
            (ConnectStep::Request, CmRequest::read(body).map(|m| (m.local_id, m.local_qp))?)
        }
        cm::REPLY => (ConnectStep::Reply, CmReply::read(body).map(|m| (m.remote_id, m.local_qp))?),
        cm::DISCONNECT => {
            (ConnectStep::Disconnect, CmDisconnect::read(body).map(|m| (m.remote_id, m.remote_qp))?)
        }
        _ => return None,
    };
    Some(Connect { step, id, qp })
}
