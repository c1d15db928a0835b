use heddle_abi::headers;
use rust_hdl::prelude::*;

use crate::abi::{Ethernet, Ipv4, Ipv6, Udp};
use crate::buffer::Fetch;
use crate::bundle::bundle;
use crate::frame::{Note, Outgoing, Patch, Shape};
use crate::packet_end::PacketEnd;
use crate::parts::{Delay, Repeat, ReverseBytes};
use crate::pins::BEAT;

/// Every edited header lies in the first two beats.
const HEAD: usize = 2 * BEAT;
const REST_OF_IPV4: usize =
    HEAD - 8 * (headers::Ethernet::BYTES + headers::Ipv4::BYTES + headers::Udp::BYTES);
const REST_OF_IPV6: usize =
    HEAD - 8 * (headers::Ethernet::BYTES + headers::Ipv6::BYTES + headers::Udp::BYTES);

bundle! {
    /// The head of an untagged IPv4 frame.
    header Ipv4Head {
        ethernet: Ethernet,
        ip: Ipv4,
        udp: Udp,
        rest: Bits<REST_OF_IPV4>,
    }
}

bundle! {
    /// The head of an untagged IPv6 frame.
    header Ipv6Head {
        ethernet: Ethernet,
        ip: Ipv6,
        udp: Udp,
        rest: Bits<REST_OF_IPV6>,
    }
}

bundle! {
    /// What no tag moves.
    header FirstBeat {
        dst_mac: Bits<48>,
        src_mac: Bits<48>,
        rest: Bits<{ BEAT - 2 * 48 }>,
    }
}

/// Flips the bits of each frame's [`Patch`]. The `data` of a `fetch` comes two clocks after it,
/// and the edited beat one clock after that.
#[derive(LogicBlock, Default)]
pub struct Editor {
    pub clock: Signal<In, Clock>,
    pub fetch: Signal<In, Fetch>,
    pub note: Signal<In, Note>,
    pub data: Signal<In, Bits<BEAT>>,
    pub valid: Signal<Out, Bit>,
    pub beat: Signal<Out, Outgoing>,
    asked_shape: Signal<Local, Shape>,
    packet: PacketEnd,
    fetching: DFF<Fetch>,
    noted: DFF<Note>,
    patch: Signal<Local, Patch>,
    shape: Signal<Local, Shape>,
    udp: Signal<Local, Udp>,
    ipv4: Signal<Local, Ipv4>,
    ipv6: Signal<Local, Ipv6>,
    ipv4_head: Signal<Local, Ipv4Head>,
    ipv6_head: Signal<Local, Ipv6Head>,
    tag_bits: Signal<Local, Bits<7>>,
    head: Signal<Local, Bits<HEAD>>,
    macs: Signal<Local, FirstBeat>,
    addresses: Signal<Local, Bits<BEAT>>,
    header_flips: DFF<Bits<BEAT>>,
    icrc_flips: DFF<Bits<32>>,
    last: DFF<Bit>,
    last_byte: DFF<Bits<6>>,
    in_beat_order: ReverseBytes<BEAT>,
    in_every_word: Repeat<32, BEAT>,
    edited: DFF<Outgoing>,
    late_valid: Delay<Bit, 3>,
}

impl Logic for Editor {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, packet, fetching, header_flips, icrc_flips, last, last_byte);
        clock!(self, clock, noted, edited, late_valid);
        self.asked_shape.next = self.note.val().shape;
        self.packet.valid.next = self.fetch.val().valid;
        self.packet.first.next = self.fetch.val().first;
        self.packet.end_offset.next = self.asked_shape.val().end;
        self.fetching.d.next = self.fetch.val();
        self.noted.d.next = self.note.val();
        self.late_valid.d.next = self.fetch.val().valid;

        self.patch.next = self.noted.q.val().patch;
        self.shape.next = self.noted.q.val().shape;
        self.udp.next = 0.into();
        self.udp.next.src_port = self.patch.val().src_port;
        self.udp.next.checksum = self.patch.val().udp_checksum;
        self.ipv4.next = 0.into();
        self.ipv4.next.dscp = self.patch.val().dscp;
        self.ipv4.next.ecn = self.patch.val().ecn;
        self.ipv4.next.ttl = self.patch.val().ttl;
        self.ipv4.next.checksum = self.patch.val().ip_checksum;
        self.ipv4_head.next = 0.into();
        self.ipv4_head.next.ip = self.ipv4.val();
        self.ipv4_head.next.udp = self.udp.val();
        self.ipv6.next = 0.into();
        self.ipv6.next.dscp = self.patch.val().dscp;
        self.ipv6.next.ecn = self.patch.val().ecn;
        self.ipv6.next.hop_limit = self.patch.val().ttl;
        self.ipv6_head.next = 0.into();
        self.ipv6_head.next.ip = self.ipv6.val();
        self.ipv6_head.next.udp = self.udp.val();
        self.head.next = self.ipv4_head.val().into();
        if self.shape.val().ipv6 {
            self.head.next = self.ipv6_head.val().into();
        }
        self.tag_bits.next = bit_cast::<7, 2>(self.shape.val().tags) << 5;
        self.head.next = self.head.val() >> self.tag_bits.val();
        self.macs.next = 0.into();
        self.macs.next.dst_mac = self.patch.val().dst_mac;
        self.macs.next.src_mac = self.patch.val().src_mac;
        self.addresses.next = self.macs.val().into();
        self.header_flips.d.next = 0.into();
        if self.fetching.q.val().first {
            self.header_flips.d.next = self.head.val().get_bits::<BEAT>(512) | self.addresses.val();
        } else if self.fetching.q.val().second {
            self.header_flips.d.next = self.head.val().get_bits::<BEAT>(0);
        }
        self.icrc_flips.d.next = self.patch.val().icrc;
        self.last.d.next = self.fetching.q.val().last;
        self.last_byte.d.next = self.fetching.q.val().last_byte;

        self.in_beat_order.of.next = self.header_flips.q.val();
        self.in_every_word.of.next = self.icrc_flips.q.val();
        self.edited.d.next.data = self.data.val()
            ^ self.in_beat_order.is.val()
            ^ (self.in_every_word.is.val() & self.packet.icrc.val());
        self.edited.d.next.last = self.last.q.val();
        self.edited.d.next.last_byte = self.last_byte.q.val();
        self.beat.next = self.edited.q.val();
        self.valid.next = self.late_valid.q.val();
    }
}
