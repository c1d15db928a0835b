use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use crate::admit::Placement;
use crate::egress::QUEUE;
use crate::frame::{AsStored, CELL, Chain, GivenUp, Handover, Node};
use crate::parts::{Fifo, ShortFifo, Style};
use crate::priority::PRIORITY;

/// Gives the pairs' frames back to the dispatcher, in the clocks that the pipeline leaves free: to be
/// sent, or to be released.
#[derive(LogicBlock, Default)]
pub struct Returns {
    pub clock: Signal<In, Clock>,
    pub undiverted: Signal<In, Placement>,
    pub dispatched: Signal<Out, Placement>,
    pub has_copy: Signal<In, Bit>,
    pub copy: Signal<In, Node>,
    pub copy_taken: Signal<Out, Bit>,
    /// A frame from the NIC goes on as it is. There is room for three after `may_pass` falls.
    pub passed: Signal<In, Handover>,
    pub may_pass: Signal<Out, Bit>,
    /// A kept frame is no longer needed. It is released once no copy of it is queued.
    pub freed: Signal<In, Handover>,
    pub next_freed: Signal<Out, Bits<CELL>>,
    pub is_queued: Signal<In, Bit>,
    pub given_up: Signal<Out, GivenUp>,
    /// A wrapped frame is of no use. As with `passed`.
    pub discarded: Signal<In, Handover>,
    pub may_discard: Signal<Out, Bit>,
    /// A frame from the NIC is no longer the pairs'.
    pub is_done: Signal<Out, Bit>,
    passes: ShortFifo<Node, 3>,
    frees: Fifo<Node>,
    /// The first of those has been there for a clock, so `is_queued` tells of it.
    is_checked: DFF<Bit>,
    discards: ShortFifo<Node, 3>,
    has_room: Signal<Local, Bit>,
    chosen: DFF<Placement>,
    node: Signal<Local, Node>,
    as_stored: AsStored,
    chain: Signal<Local, Chain>,
    waiting: ShortFifo<Placement, 3>,
    giving_up: DFF<GivenUp>,
}

impl Returns {
    pub fn new(sizes: Sizes) -> Self {
        Self { frees: Fifo::new(Style::Block, sizes.cell_bits.into()), ..Default::default() }
    }
}

impl Logic for Returns {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, passes, frees, is_checked, discards, chosen, waiting, giving_up);
        self.passes.clear.next = false;
        self.passes.push.next = self.passed.val().valid;
        self.passes.item.next = self.passed.val().node;
        self.may_pass.next = !self.passes.level.val().get_bit(2);
        self.frees.clear.next = false;
        self.frees.push.next = self.freed.val().valid;
        self.frees.item.next = self.freed.val().node;
        self.next_freed.next = self.frees.head.val().head;
        self.discards.clear.next = false;
        self.discards.push.next = self.discarded.val().valid;
        self.discards.item.next = self.discarded.val().node;
        self.may_discard.next = !self.discards.level.val().get_bit(2);

        self.has_room.next = !self.waiting.level.val().get_bit(2);
        self.copy_taken.next = false;
        self.passes.pop.next = false;
        self.frees.pop.next = false;
        self.discards.pop.next = false;
        self.is_checked.d.next = self.frees.valid.val();
        self.chosen.d.next = 0.into();
        self.chosen.d.next.egress = 1.into();
        if self.has_copy.val() {
            self.copy_taken.next = self.has_room.val();
            self.chosen.d.next.node = self.copy.val();
            self.chosen.d.next.leaves = true;
            self.chosen.d.next.valid = self.has_room.val();
        } else if self.passes.valid.val() {
            self.passes.pop.next = self.has_room.val();
            self.chosen.d.next.node = self.passes.head.val();
            self.chosen.d.next.leaves = true;
            self.chosen.d.next.valid = self.has_room.val();
        } else if self.is_checked.q.val() && !self.is_queued.val() {
            self.frees.pop.next = self.has_room.val();
            self.is_checked.d.next = !self.has_room.val();
            self.chosen.d.next.node = self.frees.head.val();
            self.chosen.d.next.was_sent = true;
            self.chosen.d.next.valid = self.has_room.val();
        } else {
            self.discards.pop.next = self.has_room.val() && self.discards.valid.val();
            self.chosen.d.next.node = self.discards.head.val();
            self.chosen.d.next.valid = self.has_room.val() && self.discards.valid.val();
        }

        self.node.next = self.chosen.q.val().node;
        self.as_stored.node.next = self.chosen.q.val().node;
        self.chain.next.head = self.node.val().head;
        self.chain.next.cells = self.as_stored.cells.val();
        self.waiting.clear.next = false;
        self.waiting.push.next = self.chosen.q.val().valid;
        self.waiting.item.next = self.chosen.q.val();
        self.waiting.item.next.chain = self.chain.val();
        self.waiting.item.next.queue = bit_cast::<QUEUE, PRIORITY>(self.node.val().priority);
        self.is_done.next =
            self.chosen.q.val().valid && self.node.val().source == 0 && !self.node.val().is_copy;
        self.giving_up.d.next.priority = self.node.val().priority;
        self.giving_up.d.next.cells = 0.into();
        if self.chosen.q.val().valid && self.chosen.q.val().was_sent {
            self.giving_up.d.next.cells = self.as_stored.cells.val();
        }
        self.given_up.next = self.giving_up.q.val();

        self.waiting.pop.next = self.waiting.valid.val() && !self.undiverted.val().valid;
        self.dispatched.next = 0.into();
        if self.undiverted.val().valid {
            self.dispatched.next = self.undiverted.val();
        } else if self.waiting.valid.val() {
            self.dispatched.next = self.waiting.head.val();
        }
    }
}
