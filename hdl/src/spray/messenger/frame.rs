use heddle_abi::headers::{self, ECN_CAPABLE, INITIAL_TTL, ether_type, protocol};
use heddle_abi::spray::{self, VERSION};
use rust_hdl::prelude::*;

use crate::abi::{Feedback, Ipv4, Ipv6, Kind, PairKey, Trailer, Udp};
use crate::bundle::bundle;
use crate::frame::{ECHOES, Tag};
use crate::parts::Const;
use crate::pins::BEAT;
use crate::spray::items::{Addresses, Envelope};

/// Every message fits three beats, but for a probe's whole beats of zeros.
pub const FRAME: usize = 3 * BEAT;
/// The clocks for which the inputs must hold.
pub const LATENCY: usize = 5;
const PAYLOAD: usize = 8 * spray::FEEDBACK_BYTES;
const PACKET: usize = 16 + Ipv6::BITS + Udp::BITS + PAYLOAD;
/// The words of an IPv4 header that never change, added up.
const FIXED_WORDS: u64 =
    0x4500 + ECN_CAPABLE as u64 + 0x4000 + ((INITIAL_TTL as u64) << 8) + protocol::UDP as u64;

// A probe's zeros go in behind the first beat, where only zeros are left of its headers.
const _: () = assert!(spray::NOTICE_BYTES == spray::FEEDBACK_BYTES - spray::Trailer::BYTES);

bundle! {
    /// What a message says.
    struct Content {
        kind: Kind,
        port: Bits<16>,
        epoch: Bits<16>,
        time: Bits<16>,
        feedback: Feedback,
        echoes: Bits<ECHOES>,
        /// The beats of zeros that lengthen a probe.
        filling: Bits<7>,
    }
}

bundle! {
    header FeedbackPayload { feedback: Feedback, echoes: Bits<ECHOES>, trailer: Trailer, }
}

bundle! {
    header NoticePayload {
        zeros: Bits<{ PAYLOAD - 2 * Trailer::BITS }>,
        trailer: Trailer,
        rest: Bits<{ Trailer::BITS }>,
    }
}

bundle! {
    header OverIpv4 {
        ether_type: Bits<16>,
        ip: Ipv4,
        udp: Udp,
        payload: Bits<PAYLOAD>,
        rest: Bits<{ Ipv6::BITS - Ipv4::BITS }>,
    }
}

bundle! {
    header OverIpv6 { ether_type: Bits<16>, ip: Ipv6, udp: Udp, payload: Bits<PAYLOAD>, }
}

bundle! {
    header Untagged {
        dst_mac: Bits<48>,
        src_mac: Bits<48>,
        packet: Bits<PACKET>,
        rest: Bits<{ FRAME - 96 - PACKET }>,
    }
}

bundle! {
    header Tagged {
        dst_mac: Bits<48>,
        src_mac: Bits<48>,
        tag: Tag,
        packet: Bits<PACKET>,
        rest: Bits<{ FRAME - 96 - Tag::BITS - PACKET }>,
    }
}

/// Lays out a message, big-endian and without a probe's beats of zeros.
#[derive(LogicBlock, Default)]
pub struct MessageFrame {
    pub clock: Signal<In, Clock>,
    pub addresses: Signal<In, Addresses>,
    pub content: Signal<In, Content>,
    pub frame: Signal<Out, Bits<FRAME>>,
    pub last_byte: Signal<Out, Bits<8>>,
    ipv4_type: Const<16, { ether_type::IPV4 as u64 }>,
    ipv6_type: Const<16, { ether_type::IPV6 as u64 }>,
    udp_protocol: Const<8, { protocol::UDP as u64 }>,
    card_port: Const<16, { spray::PORT as u64 }>,
    ttl: Const<8, { INITIAL_TTL as u64 }>,
    capable: Const<2, { ECN_CAPABLE as u64 }>,
    version: Const<2, { VERSION as u64 }>,
    feedback_length: Const<16, { (headers::Udp::BYTES + spray::FEEDBACK_BYTES) as u64 }>,
    notice_length: Const<16, { (headers::Udp::BYTES + spray::NOTICE_BYTES) as u64 }>,
    ipv4_bytes: Const<16, { headers::Ipv4::BYTES as u64 }>,
    before_ipv4_udp: Const<8, { (headers::Ethernet::BYTES + headers::Ipv4::BYTES - 1) as u64 }>,
    before_ipv6_udp: Const<8, { (headers::Ethernet::BYTES + headers::Ipv6::BYTES - 1) as u64 }>,
    fixed_words: Const<19, { FIXED_WORDS + headers::Ipv4::BYTES as u64 }>,
    key: Signal<Local, PairKey>,
    envelope: Signal<Local, Envelope>,
    src: Signal<Local, Bits<32>>,
    dst: Signal<Local, Bits<32>>,
    unfilled: DFF<Bits<16>>,
    udp_length: DFF<Bits<16>>,
    total_length: DFF<Bits<16>>,
    before_udp: DFF<Bits<8>>,
    end_byte: DFF<Bits<8>>,
    source_sum: DFF<Bits<19>>,
    target_sum: DFF<Bits<19>>,
    addresses_sum: DFF<Bits<19>>,
    sum: DFF<Bits<19>>,
    folded: DFF<Bits<17>>,
    checksum: DFF<Bits<16>>,
    trailer: Signal<Local, Trailer>,
    of_feedback: Signal<Local, FeedbackPayload>,
    of_notice: Signal<Local, NoticePayload>,
    payload: DFF<Bits<PAYLOAD>>,
    udp: Signal<Local, Udp>,
    ipv4: Signal<Local, Ipv4>,
    ipv6: Signal<Local, Ipv6>,
    over_ipv4: Signal<Local, OverIpv4>,
    over_ipv6: Signal<Local, OverIpv6>,
    packet: Signal<Local, Bits<PACKET>>,
    without_tag: Signal<Local, Untagged>,
    with_tag: Signal<Local, Tagged>,
}

impl Logic for MessageFrame {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, unfilled, udp_length, total_length, before_udp, end_byte, source_sum);
        clock!(self, clock, target_sum, addresses_sum, sum, folded, checksum, payload);
        self.key.next = self.addresses.val().key;
        self.envelope.next = self.addresses.val().envelope;
        self.unfilled.d.next = self.notice_length.val();
        if self.content.val().kind == Kind::Feedback {
            self.unfilled.d.next = self.feedback_length.val();
        }
        self.udp_length.d.next =
            self.unfilled.q.val() + (bit_cast::<16, 7>(self.content.val().filling) << 6);
        self.total_length.d.next = self.udp_length.q.val() + self.ipv4_bytes.val();
        self.before_udp.d.next = self.before_ipv4_udp.val();
        if self.envelope.val().ipv6 {
            self.before_udp.d.next = self.before_ipv6_udp.val();
        }
        self.end_byte.d.next = self.before_udp.q.val()
            + self.unfilled.q.val().get_bits::<8>(0)
            + bits::<8>(0).replace_bit(2, self.envelope.val().is_tagged);
        self.last_byte.next = self.end_byte.q.val();

        self.src.next = bit_cast::<32, 128>(self.key.val().local);
        self.dst.next = bit_cast::<32, 128>(self.key.val().remote);
        self.source_sum.d.next = bit_cast::<19, 16>(self.src.val().get_bits::<16>(0))
            + bit_cast::<19, 16>(self.src.val().get_bits::<16>(16))
            + self.fixed_words.val();
        self.target_sum.d.next = bit_cast::<19, 16>(self.dst.val().get_bits::<16>(0))
            + bit_cast::<19, 16>(self.dst.val().get_bits::<16>(16))
            + (bit_cast::<19, 6>(self.envelope.val().dscp) << 2);
        self.addresses_sum.d.next = self.source_sum.q.val() + self.target_sum.q.val();
        self.sum.d.next = self.addresses_sum.q.val() + bit_cast::<19, 16>(self.udp_length.q.val());
        self.folded.d.next = bit_cast::<17, 16>(self.sum.q.val().get_bits::<16>(0))
            + bit_cast::<17, 3>(self.sum.q.val().get_bits::<3>(16));
        self.checksum.d.next = self.folded.q.val().get_bits::<16>(0)
            + bit_cast::<16, 1>(self.folded.q.val().get_bits::<1>(16));

        self.trailer.next = 0.into();
        self.trailer.next.kind = self.content.val().kind;
        self.trailer.next.version = self.version.val();
        self.trailer.next.epoch = self.content.val().epoch;
        self.of_feedback.next.feedback = self.content.val().feedback;
        self.of_feedback.next.echoes = self.content.val().echoes;
        self.of_feedback.next.trailer = self.trailer.val();
        self.trailer.next.time = self.content.val().time;
        self.of_notice.next = 0.into();
        self.of_notice.next.trailer = self.trailer.val();
        self.payload.d.next = self.of_notice.val().into();
        if self.content.val().kind == Kind::Feedback {
            self.payload.d.next = self.of_feedback.val().into();
        }

        self.udp.next = 0.into();
        self.udp.next.src_port = self.content.val().port;
        self.udp.next.dst_port = self.card_port.val();
        self.udp.next.length = self.udp_length.q.val();
        self.ipv4.next = 0.into();
        self.ipv4.next.version = 4.into();
        self.ipv4.next.header_words = 5.into();
        self.ipv4.next.dscp = self.envelope.val().dscp;
        self.ipv4.next.ecn = self.capable.val();
        self.ipv4.next.total_length = self.total_length.q.val();
        self.ipv4.next.dont_fragment = true;
        self.ipv4.next.ttl = self.ttl.val();
        self.ipv4.next.protocol = self.udp_protocol.val();
        self.ipv4.next.checksum = !self.checksum.q.val();
        self.ipv4.next.src = self.src.val();
        self.ipv4.next.dst = self.dst.val();
        self.over_ipv4.next = 0.into();
        self.over_ipv4.next.ether_type = self.ipv4_type.val();
        self.over_ipv4.next.ip = self.ipv4.val();
        self.over_ipv4.next.udp = self.udp.val();
        self.over_ipv4.next.payload = self.payload.q.val();
        self.ipv6.next = 0.into();
        self.ipv6.next.version = 6.into();
        self.ipv6.next.dscp = self.envelope.val().dscp;
        self.ipv6.next.ecn = self.capable.val();
        self.ipv6.next.payload_length = self.udp_length.q.val();
        self.ipv6.next.next_header = self.udp_protocol.val();
        self.ipv6.next.hop_limit = self.ttl.val();
        self.ipv6.next.src = self.key.val().local;
        self.ipv6.next.dst = self.key.val().remote;
        self.over_ipv6.next.ether_type = self.ipv6_type.val();
        self.over_ipv6.next.ip = self.ipv6.val();
        self.over_ipv6.next.udp = self.udp.val();
        self.over_ipv6.next.payload = self.payload.q.val();
        self.packet.next = self.over_ipv4.val().into();
        if self.envelope.val().ipv6 {
            self.packet.next = self.over_ipv6.val().into();
        }

        self.without_tag.next = 0.into();
        self.without_tag.next.dst_mac = self.envelope.val().dst_mac;
        self.without_tag.next.src_mac = self.envelope.val().src_mac;
        self.without_tag.next.packet = self.packet.val();
        self.with_tag.next = 0.into();
        self.with_tag.next.dst_mac = self.envelope.val().dst_mac;
        self.with_tag.next.src_mac = self.envelope.val().src_mac;
        self.with_tag.next.tag = self.envelope.val().tag;
        self.with_tag.next.packet = self.packet.val();
        self.frame.next = self.without_tag.val().into();
        if self.envelope.val().is_tagged {
            self.frame.next = self.with_tag.val().into();
        }
    }
}
