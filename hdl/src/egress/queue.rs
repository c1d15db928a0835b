use rust_hdl::prelude::*;

use super::DEPTH;
use crate::bundle::bundle;
use crate::frame::{NODE, Node};

bundle! {
    /// A frame that joins or leaves one of a port's queues.
    struct Movement {
        node: Node,
        beats: Bits<8>,
        wire_bytes: Bits<14>,
    }
}

/// The ends of one linked list of frames. A frame that `joins` is `waiting` in the next clock, and one
/// can leave every second clock.
#[derive(LogicBlock, Default)]
pub struct Queue {
    pub clock: Signal<In, Clock>,
    pub joins: Signal<In, Bit>,
    pub joining: Signal<In, Movement>,
    pub leaves: Signal<In, Bit>,
    /// What was at the `head`, a clock after it `leaves`.
    pub left: Signal<In, Movement>,
    /// The frame behind the one that left two clocks ago.
    pub successor: Signal<In, Node>,
    pub waiting: Signal<Out, Bit>,
    pub head: Signal<Out, Node>,
    pub tail: Signal<Out, Bits<NODE>>,
    pub depth: Signal<Out, Bits<DEPTH>>,
    front: DFF<Node>,
    back: DFF<Bits<NODE>>,
    frames: DFF<Bits<{ NODE + 1 }>>,
    occupied: DFF<Bit>,
    empties: Signal<Local, Bit>,
    has_left: DFF<Bit>,
    /// One bit for each clock until the `successor` is this queue's.
    awaiting: DFF<Bits<2>>,
    joiner: Signal<Local, Bits<{ Node::BITS }>>,
    gained: Signal<Local, Bits<DEPTH>>,
    lost: Signal<Local, Bits<DEPTH>>,
    beats: DFF<Bits<DEPTH>>,
}

impl Logic for Queue {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, front, has_left, awaiting, beats);
        dff_setup!(self, clock, back, frames, occupied);
        self.head.next = self.front.q.val();
        if self.awaiting.q.val().get_bit(1) {
            self.head.next = self.successor.val();
        }
        self.empties.next = self.leaves.val() && self.frames.q.val() == 1;
        self.awaiting.d.next = (self.awaiting.q.val() << 1)
            .replace_bit(0, self.leaves.val() && self.frames.q.val() != 1);
        self.front.d.next = self.head.val();
        self.joiner.next = self.joining.val().node.into();
        if self.empties.val() {
            self.occupied.d.next = false;
        }
        if self.joins.val() {
            self.occupied.d.next = true;
            self.back.d.next = self.joiner.val().get_bits::<NODE>(0);
            if self.empties.val() || !self.occupied.q.val() {
                self.front.d.next = self.joining.val().node;
            }
        }
        if self.joins.val() && !self.leaves.val() {
            self.frames.d.next = self.frames.q.val() + 1;
        }
        if self.leaves.val() && !self.joins.val() {
            self.frames.d.next = self.frames.q.val() - 1;
        }

        self.has_left.d.next = self.leaves.val();
        self.gained.next = 0.into();
        self.lost.next = 0.into();
        if self.joins.val() {
            self.gained.next = bit_cast::<DEPTH, 8>(self.joining.val().beats);
        }
        if self.has_left.q.val() {
            self.lost.next = bit_cast::<DEPTH, 8>(self.left.val().beats);
        }
        self.beats.d.next = self.beats.q.val() + self.gained.val() - self.lost.val();

        self.waiting.next = self.occupied.q.val();
        self.tail.next = self.back.q.val();
        self.depth.next = self.beats.q.val();
    }
}
