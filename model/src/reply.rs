//! The frames that the card answers with: CNPs, ARP replies and neighbour advertisements.

use std::collections::VecDeque;

use heddle_abi::headers::{
    Arp, Bth, Discovery, Ethernet, Ipv6, MIN_FRAME, MacOption, ROCE_PORT, arp, discovery,
    ether_type, protocol,
};
use heddle_abi::opcode::{self, CNP_RESERVED};
use heddle_abi::settings::CardSettings;
use heddle_abi::{Counter, PortId, Qpn, icrc};

use crate::datagram::{Envelope, LinkHeader};
use crate::edit::checksum;
use crate::port::Counters;
use crate::{NEVER, Parsed};

/// The replies that can wait, and the one that is being made.
const MOST_REPLIES: usize = 15 + 1;
/// How long the card takes to make one.
const MAKING_NS: u64 = 100;

pub struct Reply {
    pub bytes: Vec<u8>,
    /// What counts it when it is sent.
    pub counter: Counter,
    port: PortId,
}

/// The replies of both ports. The card makes and sends one at a time.
#[derive(Default)]
pub struct Replies {
    waiting: VecDeque<Reply>,
    /// When the first will have been made, unless it has.
    made_at: Option<u64>,
}

impl Replies {
    pub fn push(&mut self, reply: Reply, counters: &mut Counters, now_ns: u64) {
        match self.waiting.len() {
            MOST_REPLIES => return counters[Counter::LostReplies] += 1,
            0 => self.made_at = Some(now_ns + MAKING_NS),
            _ => {}
        }
        self.waiting.push_back(reply);
    }

    pub fn timer(&self) -> u64 {
        self.made_at.unwrap_or(NEVER)
    }

    #[inline]
    pub fn advance(&mut self, now_ns: u64) {
        self.made_at.take_if(|at| *at <= now_ns);
    }

    #[inline]
    pub fn ready_for(&self, port: PortId) -> bool {
        self.waiting.front().is_some_and(|reply| reply.port == port && self.made_at.is_none())
    }

    #[inline]
    pub fn take(&mut self, port: PortId, now_ns: u64) -> Option<Reply> {
        if !self.ready_for(port) {
            return None;
        }
        self.made_at = (self.waiting.len() > 1).then_some(now_ns + MAKING_NS);
        self.waiting.pop_front()
    }
}

/// The CNP for a RoCEv2 frame that `src_qp` sent.
pub fn cnp(frame: &[u8], parsed: &Parsed, src_qp: Qpn, card: &CardSettings) -> Reply {
    let (fields, ip_at, link) = (&parsed.fields, parsed.offsets.ip, LinkHeader::of(frame, parsed));
    let envelope = Envelope {
        link: link.turned(link.dst_mac()).with_pcp(card.cnp_pcp),
        src: fields.dst,
        dst: fields.src,
        ipv6: fields.ether_type == ether_type::IPV6,
        dscp: card.cnp_dscp,
    };
    let length = Bth::BYTES + CNP_RESERVED + icrc::BYTES;
    let mut bytes = envelope.headers(fields.src_port, ROCE_PORT, length);
    let (opcode, pkey) = (opcode::CNP, fields.pkey);
    bytes.extend(Bth { opcode, pkey, becn: true, dest_qp: src_qp, ..Bth::default() }.to_bytes());
    bytes.extend([0; CNP_RESERVED]);
    bytes.extend(icrc::compute(&bytes[ip_at..]));
    Reply { bytes, counter: Counter::NpCnpSent, port: fields.port }
}

/// The answer to a solicitation, whose target has the address `mac`.
pub fn answer(frame: &[u8], parsed: &Parsed, mac: u64, router: bool) -> Reply {
    let mut bytes = LinkHeader::of(frame, parsed).turned(mac).bytes().to_vec();
    if parsed.fields.ether_type == ether_type::ARP {
        let request = Arp::read(&frame[parsed.offsets.ip..]).unwrap_or_default();
        let reply = Arp {
            format: arp::FORMAT,
            operation: arp::REPLY,
            sender_mac: mac,
            sender: request.target,
            target_mac: Ethernet::read(frame).unwrap_or_default().src_mac,
            target: request.sender,
        };
        bytes.extend(reply.to_bytes());
        bytes.resize(MIN_FRAME, 0);
    } else {
        let target = parsed.solicitation(frame).unwrap_or_default().target;
        let ip = Ipv6 {
            version: 6,
            payload_length: (Discovery::BYTES + MacOption::BYTES) as u16,
            next_header: protocol::ICMPV6,
            hop_limit: discovery::HOP_LIMIT,
            src: target,
            dst: parsed.fields.src,
            ..Ipv6::default()
        };
        let (kind, solicited, overrides) = (discovery::ADVERTISEMENT, true, true);
        let message = Discovery { kind, router, solicited, overrides, target, ..<_>::default() };
        let option = MacOption { kind: discovery::TARGET_MAC, length: 1, mac }.to_bytes();
        // The pseudo-header sums as an IPv6 header with only these fields does, if the protocol is
        // in the low byte of its word.
        let pseudo = Ipv6 { version: 0, next_header: 0, hop_limit: protocol::ICMPV6, ..ip };
        let checksum = checksum(&[&pseudo.to_bytes()[..], &message.to_bytes(), &option].concat());
        bytes.extend(ip.to_bytes());
        bytes.extend(Discovery { checksum, ..message }.to_bytes());
        bytes.extend(option);
    }
    Reply { bytes, counter: Counter::TxNeighbourAnswers, port: parsed.fields.port }
}
