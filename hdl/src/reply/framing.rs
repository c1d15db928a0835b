use heddle_abi::headers::{self, MIN_FRAME};
use rust_hdl::prelude::*;

use super::Request;
use super::packet::Packet;
use crate::bundle::bundle;
use crate::frame::{Outgoing, Tag};
use crate::parts::{Const, ReverseBytes};
use crate::pins::BEAT;

/// Every reply fits two beats.
const FRAME: usize = 2 * BEAT;
const TAGGED: usize = FRAME - 2 * 48;

bundle! {
    header Frame {
        dst_mac: Bits<48>,
        src_mac: Bits<48>,
        rest: Bits<TAGGED>,
    }
}

bundle! {
    /// What follows the addresses if there are two tags.
    header Tagged {
        outer_tag: Tag,
        inner_tag: Tag,
        packet: Packet,
        rest: Bits<{ TAGGED - 2 * Tag::BITS - Packet::BITS }>,
    }
}

/// Puts a reply's Ethernet header and tags before its packet, and gives out its beats from a clock
/// after the `load`.
#[derive(LogicBlock, Default)]
pub struct ReplyFramer {
    pub clock: Signal<In, Clock>,
    pub load: Signal<In, Bit>,
    pub request: Signal<In, Request>,
    pub packet: Signal<In, Packet>,
    pub length: Signal<In, Bits<7>>,
    pub advance: Signal<In, Bit>,
    pub beat: Signal<Out, Outgoing>,
    ethernet_last_byte: Const<7, { headers::Ethernet::BYTES as u64 - 1 }>,
    least_last_byte: Const<7, { MIN_FRAME as u64 - 1 }>,
    tags: Signal<Local, Tagged>,
    body: Signal<Local, Tagged>,
    tag_bits: Signal<Local, Bits<TAGGED>>,
    body_bits: Signal<Local, Bits<TAGGED>>,
    frame: Signal<Local, Frame>,
    end_byte: DFF<Bits<7>>,
    last_byte: DFF<Bits<7>>,
    bytes: DFF<Bits<FRAME>>,
    in_beat_order: ReverseBytes<BEAT>,
}

impl Logic for ReplyFramer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, end_byte);
        dff_setup!(self, clock, last_byte, bytes);
        self.end_byte.d.next = self.ethernet_last_byte.val()
            + self.length.val()
            + (bit_cast::<7, 2>(self.request.val().tags) << 2);
        self.tags.next = 0.into();
        self.body.next = 0.into();
        self.body.next.packet = self.packet.val();
        self.body_bits.next = self.body.val().into();
        match self.request.val().tags.index() {
            0 => self.body_bits.next = self.body_bits.val() << 64,
            1 => {
                self.tags.next.outer_tag = self.request.val().outer_tag;
                self.body_bits.next = self.body_bits.val() << 32;
            }
            _ => {
                self.tags.next.outer_tag = self.request.val().outer_tag;
                self.tags.next.inner_tag = self.request.val().inner_tag;
            }
        }
        self.tag_bits.next = self.tags.val().into();
        self.frame.next.dst_mac = self.request.val().dst_mac;
        self.frame.next.src_mac = self.request.val().src_mac;
        self.frame.next.rest = self.tag_bits.val() | self.body_bits.val();

        if self.load.val() {
            self.bytes.d.next = self.frame.val().into();
            self.last_byte.d.next = self.end_byte.q.val();
            if self.end_byte.q.val() < self.least_last_byte.val() {
                self.last_byte.d.next = self.least_last_byte.val();
            }
        } else if self.advance.val() {
            self.bytes.d.next = self.bytes.q.val() << 512;
            self.last_byte.d.next = self.last_byte.q.val() & 63;
        }
        self.in_beat_order.of.next = self.bytes.q.val().get_bits::<BEAT>(512);
        self.beat.next.data = self.in_beat_order.is.val();
        self.beat.next.last = !self.last_byte.q.val().get_bit(6);
        self.beat.next.last_byte = self.last_byte.q.val().get_bits::<6>(0);
    }
}
