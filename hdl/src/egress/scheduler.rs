use heddle_abi::Sizes;
use heddle_abi::settings::{PRIORITIES, WIRE_OVERHEAD};
use rust_hdl::prelude::*;

use super::picker::Picker;
use super::queue::{Movement, Queue};
use super::{DEPTH, Dequeued, QUEUES};
use crate::admit::Placement;
use crate::frame::{AsStored, CELL, NODE, Node};
use crate::parts::{Const, Ram, ShortFifo, Style};
use crate::priority::PRIORITY;

/// A frame's size, in the same clock.
#[derive(LogicBlock, Default)]
struct Measure {
    pub node: Signal<In, Node>,
    pub movement: Signal<Out, Movement>,
    overhead: Const<14, { WIRE_OVERHEAD as u64 + 1 }>,
    last_byte: Signal<Local, Bits<14>>,
}

impl Logic for Measure {
    #[hdl_gen]
    fn update(&mut self) {
        self.last_byte.next = self.node.val().last_byte;
        self.movement.next.node = self.node.val();
        self.movement.next.beats = self.last_byte.val().get_bits::<8>(6) + 1;
        self.movement.next.wire_bytes = self.last_byte.val() + self.overhead.val();
    }
}

/// A port's queues, as linked lists of the frames of both buffers. It takes a frame a clock and gives
/// one every second clock; when idle, four clocks after it came.
///
/// It gives up a frame only when the reader is about to run dry, so that a pause, or a more urgent
/// frame, waits for little more than the frame being sent.
#[derive(LogicBlock, Default)]
pub struct Scheduler {
    pub clock: Signal<In, Clock>,
    pub placement: Signal<In, Placement>,
    pub weights: [Signal<In, Bits<7>>; PRIORITIES],
    pub paused: Signal<In, Bits<PRIORITIES>>,
    pub waiting: Signal<Out, Bits<PRIORITIES>>,
    pub depths: [Signal<Out, Bits<DEPTH>>; PRIORITIES],
    pub dequeued: Signal<Out, Dequeued>,
    pub offered: Signal<Out, Bit>,
    pub offer: Signal<Out, Node>,
    pub accept: Signal<In, Bit>,
    /// The reader takes a beat.
    pub advancing: Signal<In, Bit>,
    newcomer: Measure,
    joining: DFF<Movement>,
    joins: DFF<Bits<QUEUES>>,
    queues: [Queue; QUEUES],
    /// For each frame, the next in its queue.
    links: Ram<Node, NODE>,
    occupied: Signal<Local, Bits<QUEUES>>,
    tail: Signal<Local, Bits<NODE>>,
    head: Signal<Local, Bits<{ Node::BITS }>>,
    candidate: Signal<Local, Bits<{ Node::BITS }>>,
    picker: Picker,
    leaver: Measure,
    left: DFF<Movement>,
    left_from: DFF<Bits<QUEUES>>,
    left_node: Signal<Local, Node>,
    as_stored: AsStored,
    /// Beats that have left the queues and that the reader has not taken.
    backlog: DFF<Bits<9>>,
    added: Signal<Local, Bits<9>>,
    advanced: DFF<Bit>,
    next_frames: ShortFifo<Node, 4>,
}

impl Scheduler {
    pub fn new(sizes: Sizes) -> Self {
        // A node's number is its source port, below its first cell.
        let links = Ram::new(Style::Block, usize::from(sizes.cell_bits) + NODE - CELL);
        Self { links, ..Default::default() }
    }
}

impl Logic for Scheduler {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(
            self,
            clock,
            joining,
            joins,
            links,
            picker,
            left,
            left_from,
            backlog,
            advanced,
            next_frames
        );
        self.newcomer.node.next = self.placement.val().node;
        self.joining.d.next = self.newcomer.movement.val();
        self.joins.d.next = 0.into();
        if self.placement.val().valid {
            self.joins.d.next = bits::<QUEUES>(1) << self.placement.val().queue;
        }

        self.occupied.next = 0.into();
        self.tail.next = 0.into();
        self.head.next = 0.into();
        for i in 0..QUEUES {
            self.queues[i].clock.next = self.clock.val();
            self.queues[i].joins.next = self.joins.q.val().get_bit(i);
            self.queues[i].joining.next = self.joining.q.val();
            self.queues[i].leaves.next = self.picker.pick.val().get_bit(i);
            self.queues[i].left.next = self.left.q.val();
            self.queues[i].successor.next = self.links.read_data.val();
            self.occupied.next = self.occupied.val().replace_bit(i, self.queues[i].waiting.val());
            if self.joins.q.val().get_bit(i) {
                self.tail.next = self.tail.val() | self.queues[i].tail.val();
            }
            self.candidate.next = self.queues[i].head.val().into();
            if self.picker.pick.val().get_bit(i) {
                self.head.next = self.head.val() | self.candidate.val();
            }
        }
        self.links.write.next = (self.joins.q.val() & self.occupied.val()) != 0;
        self.links.write_address.next = self.tail.val();
        self.links.write_data.next = self.joining.q.val().node;
        self.links.read_address.next = self.head.val().get_bits::<NODE>(0);
        self.waiting.next = self.occupied.val().get_bits::<PRIORITIES>(0);
        for i in 0..PRIORITIES {
            self.depths[i].next = self.queues[i].depth.val();
            self.picker.weights[i].next = self.weights[i].val();
        }

        self.picker.ready.next =
            self.occupied.val() & !bit_cast::<QUEUES, PRIORITIES>(self.paused.val());
        self.picker.left.next = self.left.q.val();
        self.leaver.node.next = self.head.val().into();
        self.left.d.next = self.leaver.movement.val();
        self.left_from.d.next = self.picker.pick.val();
        self.next_frames.clear.next = false;
        self.next_frames.push.next = self.picker.picking.val();
        self.next_frames.item.next = self.head.val().into();
        self.next_frames.pop.next = self.accept.val();
        self.offered.next = self.next_frames.valid.val();
        self.offer.next = self.next_frames.head.val();

        self.added.next = 0.into();
        if self.left_from.q.val() != 0 {
            self.added.next = bit_cast::<9, 8>(self.left.q.val().beats);
        }
        self.advanced.d.next = self.advancing.val();
        self.backlog.d.next = self.backlog.q.val() + self.added.val()
            - bits::<9>(0).replace_bit(0, self.advanced.q.val());
        // The frame that has just left is not in the backlog yet.
        self.picker.wanted.next =
            self.backlog.q.val().get_bits::<6>(3) == 0 && self.added.val().get_bits::<6>(3) == 0;

        self.left_node.next = self.left.q.val().node;
        self.as_stored.node.next = self.left.q.val().node;
        self.dequeued.next.valid = self.left_from.q.val() != 0;
        self.dequeued.next.node = self.left_node.val();
        self.dequeued.next.cells = self.as_stored.cells.val();
        if self.left_node.val().is_copy {
            self.dequeued.next.cells = 0.into();
        }
        self.dequeued.next.priority = self.left_node.val().priority;
        for i in 0..PRIORITIES {
            if self.left_from.q.val().get_bit(i) {
                self.dequeued.next.priority = i.to_bits::<PRIORITY>();
            }
        }
    }
}
