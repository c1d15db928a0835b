//! From a port's queues to its MAC.

mod credit;
mod editor;
pub mod picker;
pub mod queue;
mod scheduler;
mod sender;

use heddle_abi::Sizes;
use heddle_abi::settings::PRIORITIES;
use rust_hdl::prelude::*;

use crate::abi::Marking;
use crate::admit::Placement;
use crate::buffer::{CellFacts, Reader, Reading};
use crate::bundle::bundle;
use crate::frame::{Handover, Node, Offer, Outgoing, Wrapping};
use crate::parts::ShortFifo;
use crate::pins::BEAT;
use crate::priority::PRIORITY;
pub use sender::Sender;

/// One for each priority, then the express queue.
pub const QUEUES: usize = PRIORITIES + 1;
/// The width of a queue's number.
pub const QUEUE: usize = clog2(QUEUES);
/// The width of a queue's depth in beats, which can be all of both buffers.
pub const DEPTH: usize = 17;

bundle! {
    /// The queues that two frames are about to join.
    struct QueueQuestion {
        for_settings: Bits<PRIORITY>,
        for_depth: Bits<PRIORITY>,
    }
}

bundle! {
    /// The answer to a [`QueueQuestion`].
    struct QueueView {
        marking: Marking,
        depth: Bits<DEPTH>,
        lossless: bool,
    }
}

bundle! {
    /// A frame has left its queue.
    struct Dequeued {
        node: Node,
        valid: bool,
        /// Those that it gives up.
        cells: Bits<6>,
        /// That of its queue.
        priority: Bits<PRIORITY>,
    }
}

bundle! {
    /// What has left each port's queues.
    struct BothDequeued {
        host: Dequeued,
        fabric: Dequeued,
    }
}

/// Queues frames, reads them from either relay buffer, and edits them. When idle, it offers a frame's
/// first beat 12 clocks after its placement.
///
/// While its offer is not taken, the reader stops with enough beats in hand to cover its own latency,
/// so a frame never has a gap.
#[derive(LogicBlock, Default)]
pub struct Egress {
    pub clock: Signal<In, Clock>,
    pub placement: Signal<In, Placement>,
    pub weights: [Signal<In, Bits<7>>; PRIORITIES],
    pub paused: Signal<In, Bits<PRIORITIES>>,
    pub waiting: Signal<Out, Bits<PRIORITIES>>,
    pub depths: [Signal<Out, Bits<DEPTH>>; PRIORITIES],
    pub dequeued: Signal<Out, Dequeued>,
    pub reading: Signal<Out, Reading>,
    pub granted: Signal<In, Bit>,
    pub facts: Signal<In, CellFacts>,
    pub data: Signal<In, Bits<BEAT>>,
    /// A frame that has been read, and is now the host's.
    pub mirrored: Signal<Out, Handover>,
    pub wrapping: Signal<In, Wrapping>,
    /// The copy that this is for has been read.
    pub wrapped: Signal<Out, Bit>,
    pub offer: Signal<Out, Offer>,
    pub taken: Signal<In, Bit>,
    scheduler: scheduler::Scheduler,
    reader: Reader,
    editor: editor::Editor,
    ready: ShortFifo<Outgoing, 5>,
    has_room: DFF<Bit>,
}

impl Egress {
    pub fn new(sizes: Sizes) -> Self {
        Self { scheduler: scheduler::Scheduler::new(sizes), ..Default::default() }
    }
}

impl Logic for Egress {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, scheduler, reader, editor, ready, has_room);
        self.scheduler.placement.next = self.placement.val();
        self.scheduler.paused.next = self.paused.val();
        self.waiting.next = self.scheduler.waiting.val();
        self.dequeued.next = self.scheduler.dequeued.val();
        for i in 0..PRIORITIES {
            self.scheduler.weights[i].next = self.weights[i].val();
            self.depths[i].next = self.scheduler.depths[i].val();
        }
        self.scheduler.accept.next = self.reader.accept.val();
        self.scheduler.advancing.next = self.reader.advancing.val();

        self.reader.offered.next = self.scheduler.offered.val();
        self.reader.offer.next = self.scheduler.offer.val();
        self.has_room.d.next = !self.ready.level.val().get_bit(4);
        self.reader.room.next = self.has_room.q.val();
        self.reading.next = self.reader.reading.val();
        self.reader.granted.next = self.granted.val();
        self.reader.facts.next = self.facts.val();
        self.mirrored.next = self.reader.mirrored.val();

        self.editor.fetch.next = self.reader.fetch.val();
        self.editor.note.next = self.reader.note.val();
        self.editor.wrapping.next = self.wrapping.val();
        self.wrapped.next = self.reader.fetch.val().valid
            && self.reader.fetch.val().last
            && self.reader.fetch.val().is_copy;
        self.editor.data.next = self.data.val();
        self.ready.clear.next = false;
        self.ready.push.next = self.editor.valid.val();
        self.ready.item.next = self.editor.beat.val();
        self.ready.pop.next = self.taken.val();
        self.offer.next.valid = self.ready.valid.val();
        self.offer.next.beat = self.ready.head.val();
    }
}
