use heddle_abi::Sizes;
use heddle_abi::headers::{CONGESTION_EXPERIENCED, ECN_CAPABLE};
use heddle_abi::spray::{MOST_QUEUED, VERSION};
use rust_hdl::prelude::*;

use super::items::Sending;
use crate::abi::{Kind, Trailer};
use crate::bundle::bundle;
use crate::frame::{CELL, Node, Rewrap, Shape, Wrapping};
use crate::parts::{Const, Delay, Ram, Repeat, ReverseBytes, ShortFifo, Style};
use crate::patch::Edited;
use crate::priority::PRIORITY;
use crate::rewrap::{Outer, Rewrapper, TRAILER};

// The kernel cannot name it.
const _: () = assert!(MOST_QUEUED == 4);

bundle! {
    /// What wraps a frame, but for its path's port. It waits beside the frame's first cell.
    struct Recipe {
        flips: Rewrap,
        end: Bits<14>,
    }
}

/// Makes the copies of kept frames, at most one in four clocks, and knows which are yet to be read.
#[derive(LogicBlock, Default)]
pub struct Outbox {
    pub clock: Signal<In, Clock>,
    pub edited: Signal<In, Edited>,
    /// Only while it `has_room`.
    pub sending: Signal<In, Sending>,
    pub has_room: Signal<Out, Bit>,
    pub has_copy: Signal<Out, Bit>,
    pub copy: Signal<Out, Node>,
    pub copy_taken: Signal<In, Bit>,
    pub wrapping: Signal<Out, Wrapping>,
    pub wrapped: Signal<In, Bit>,
    /// One clock later: whether a copy of each of these frames is yet to be read.
    pub heads: [Signal<In, Bits<CELL>>; 2],
    pub is_queued: [Signal<Out, Bit>; 2],
    capable: Const<2, { ECN_CAPABLE as u64 }>,
    congested: Const<2, { CONGESTION_EXPERIENCED as u64 }>,
    version: Const<2, { VERSION as u64 }>,
    to_last_byte: Const<14, { TRAILER - 1 }>,
    outer: Signal<Local, Outer>,
    rewrapper: Rewrapper,
    late_edit: Delay<Edited, 2>,
    shape: Signal<Local, Shape>,
    recipes: Ram<Recipe, CELL>,
    late_sending: Delay<Sending, 2>,
    flips: Signal<Local, Rewrap>,
    packet_end: Signal<Local, Bits<14>>,
    ecn: Signal<Local, Bits<2>>,
    trailer: DFF<Trailer>,
    flipping: DFF<Rewrap>,
    /// Takes the trailer's first byte to its offset modulo 16.
    rotation: DFF<Bits<7>>,
    is_made: DFF<Bit>,
    node: DFF<Node>,
    in_beat_order: ReverseBytes<128>,
    twice: Repeat<128, 256>,
    wrappings: ShortFifo<Wrapping, 3>,
    copies: ShortFifo<Node, 3>,
    /// Copies must leave in order, so all in hand take one queue.
    queue: DFF<Bits<PRIORITY>>,
    queued_heads: [DFF<Bits<CELL>>; MOST_QUEUED],
    occupied: DFF<Bits<MOST_QUEUED>>,
    filling: DFF<Bits<2>>,
    emptying: DFF<Bits<2>>,
    now_occupied: Signal<Local, Bits<MOST_QUEUED>>,
    is_found: Signal<Local, Bit>,
    was_found: [DFF<Bit>; 2],
}

impl Outbox {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            rewrapper: Rewrapper::wrapping(),
            recipes: Ram::new(Style::Ultra, sizes.cell_bits.into()),
            ..Default::default()
        }
    }
}

impl Logic for Outbox {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, rewrapper, late_edit, recipes, late_sending, trailer, flipping);
        clock!(self, clock, rotation, is_made, node, wrappings, copies, occupied);
        dff_setup!(self, clock, queue, filling, emptying);
        self.outer.next = 0.into();
        self.outer.next.ecn = self.capable.val();
        self.rewrapper.wanted.next = self.outer.val();
        self.rewrapper.old.next = self.edited.val().outer;
        self.rewrapper.shape.next = self.edited.val().shape;
        self.rewrapper.ip_checksum.next = self.edited.val().ip_checksum;
        self.late_edit.d.next = self.edited.val();
        self.shape.next = self.late_edit.q.val().shape;
        self.recipes.write.next = self.late_edit.q.val().valid;
        self.recipes.write_address.next = self.late_edit.q.val().head;
        self.recipes.write_data.next.flips = self.rewrapper.flips.val();
        self.recipes.write_data.next.end = self.shape.val().end;

        // What flips a field to zero is its value.
        self.recipes.read_address.next = self.sending.val().head;
        self.late_sending.d.next = self.sending.val();
        self.flips.next = self.recipes.read_data.val().flips;
        self.packet_end.next = self.recipes.read_data.val().end;
        self.ecn.next = self.flips.val().ecn ^ self.capable.val();
        self.trailer.d.next.udp_checksum = self.flips.val().udp_checksum;
        self.trailer.d.next.src_port = self.flips.val().src_port;
        self.trailer.d.next.flow_label = self.flips.val().flow_label;
        self.trailer.d.next.ecn = self.ecn.val();
        if self.late_sending.q.val().marks && self.ecn.val().any() {
            self.trailer.d.next.ecn = self.congested.val();
        }
        self.trailer.d.next.sequence = self.late_sending.q.val().sequence;
        self.trailer.d.next.sent = self.late_sending.q.val().sent;
        self.trailer.d.next.time = self.late_sending.q.val().time;
        self.trailer.d.next.path = self.late_sending.q.val().path;
        self.trailer.d.next.urgent = self.late_sending.q.val().urgent;
        self.trailer.d.next.epoch = self.late_sending.q.val().epoch;
        self.trailer.d.next.kind = Kind::Data;
        self.trailer.d.next.version = self.version.val();
        self.flipping.d.next = self.flips.val();
        self.flipping.d.next.src_port = self.flips.val().src_port ^ self.late_sending.q.val().port;
        self.rotation.d.next = bits::<7>(0) - (self.packet_end.val().get_bits::<7>(0) << 3);
        self.is_made.d.next = self.late_sending.q.val().valid;
        self.node.d.next = 0.into();
        self.node.d.next.head = self.late_sending.q.val().head;
        self.node.d.next.last_byte = self.packet_end.val() + self.to_last_byte.val();
        self.node.d.next.priority = self.queue.q.val();
        self.node.d.next.is_copy = true;

        self.in_beat_order.of.next = self.trailer.q.val().into();
        self.twice.of.next = self.in_beat_order.is.val();
        self.wrappings.clear.next = false;
        self.wrappings.push.next = self.is_made.q.val();
        self.wrappings.item.next.flips = self.flipping.q.val();
        self.wrappings.item.next.trailer =
            self.twice.is.val().get_bits::<128>(self.rotation.q.val().index());
        self.wrappings.pop.next = self.wrapped.val();
        self.wrapping.next = self.wrappings.head.val();
        self.copies.clear.next = false;
        self.copies.push.next = self.is_made.q.val();
        self.copies.item.next = self.node.q.val();
        self.copies.pop.next = self.copy_taken.val();
        self.has_copy.next = self.copies.valid.val();
        self.copy.next = self.copies.head.val();

        if !self.occupied.q.val().any() {
            self.queue.d.next = self.sending.val().priority;
        }
        self.now_occupied.next = self.occupied.q.val();
        for i in 0..MOST_QUEUED {
            self.queued_heads[i].clock.next = self.clock.val();
            self.queued_heads[i].d.next = self.queued_heads[i].q.val();
            if self.wrapped.val() && self.emptying.q.val().index() == i {
                self.now_occupied.next = self.now_occupied.val().replace_bit(i, false);
            }
            if self.sending.val().valid && self.filling.q.val().index() == i {
                self.now_occupied.next = self.now_occupied.val().replace_bit(i, true);
                self.queued_heads[i].d.next = self.sending.val().head;
            }
        }
        self.occupied.d.next = self.now_occupied.val();
        if self.sending.val().valid {
            self.filling.d.next = self.filling.q.val() + 1;
        }
        if self.wrapped.val() {
            self.emptying.d.next = self.emptying.q.val() + 1;
        }
        self.has_room.next = !self.occupied.q.val().all();
        for asker in 0..2 {
            self.is_found.next = false;
            for i in 0..MOST_QUEUED {
                self.is_found.next = self.is_found.val()
                    || (self.occupied.q.val().get_bit(i)
                        && self.queued_heads[i].q.val() == self.heads[asker].val());
            }
            self.was_found[asker].clock.next = self.clock.val();
            self.was_found[asker].d.next = self.is_found.val();
            self.is_queued[asker].next = self.was_found[asker].q.val();
        }
    }
}
