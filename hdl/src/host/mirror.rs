use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use super::allowance::Allowance;
use super::pool::{BUFFER, BufferAddress, Completion, Pool};
use super::writer::LineWrite;
use crate::abi::{HostFrame, TICK_BITS};
use crate::admit::Intake;
use crate::buffer::{CellFacts, Reader, Reading};
use crate::bundle::bundle;
use crate::frame::{Handover, Node, Outgoing};
use crate::parts::{Delay, Fifo, Merge, ShortFifo, Style};
use crate::pins::BEAT;

/// Those who hand frames over: each port's egress, then the dispatcher.
pub const HANDOVERS: usize = 3;

bundle! {
    /// A frame that waits for the host.
    struct Waiting {
        node: Node,
        seen: Bits<TICK_BITS>,
        dropped: bool,
    }
}

bundle! {
    enum MirrorStep {
        Choosing,
        Locating,
        Starting,
        Copying,
    }
}

/// Writes mirrored frames from the relay buffers into the host's pool, one at a time, in the clocks
/// that the ports leave free. A frame that finds no buffer on offer is released unwritten, so it never
/// waits for the host's software.
#[derive(LogicBlock, Default)]
pub struct Mirror {
    pub clock: Signal<In, Clock>,
    pub running: Signal<In, Bit>,
    pub ticks: Signal<In, Bits<TICK_BITS>>,
    pub pool: Signal<In, Pool>,
    pub offers: Signal<In, Bit>,
    pub offered_buffer: Signal<In, Bits<BUFFER>>,
    pub handovers: [Signal<In, Handover>; HANDOVERS],
    pub reading: Signal<Out, Reading>,
    pub granted: Signal<In, Bit>,
    pub facts: Signal<In, CellFacts>,
    pub data: Signal<In, Bits<BEAT>>,
    pub intake: Signal<In, Intake>,
    /// By port: no more of its cells may wait for the host.
    pub full: Signal<Out, Bits<2>>,
    pub has_line: Signal<Out, Bit>,
    pub line: Signal<Out, LineWrite>,
    pub line_taken: Signal<In, Bit>,
    /// The frame of the `completion` is in its buffer, or else it is lost.
    pub completes: Signal<Out, Bit>,
    pub loses: Signal<Out, Bit>,
    pub completion: Signal<Out, Completion>,
    pub busy: Signal<Out, Bit>,
    handover: Signal<Local, Handover>,
    newcomer: Signal<Local, Waiting>,
    waiting: Merge<Waiting, HANDOVERS>,
    buffers: Fifo<Bits<BUFFER>>,
    step: DFF<MirrorStep>,
    current: DFF<Waiting>,
    node: Signal<Local, Node>,
    buffer: DFF<Bits<BUFFER>>,
    /// It has a buffer, and no function reset has taken that back.
    wanted: DFF<Bit>,
    place: BufferAddress,
    located: DFF<Bit>,
    address: DFF<Bits<64>>,
    /// Lines of the buffer that are left.
    room: DFF<Bits<10>>,
    reader: Reader,
    arriving: Delay<Bit, 2>,
    arriving_last: Delay<Bit, 2>,
    lines: ShortFifo<Outgoing, 5>,
    has_room: DFF<Bit>,
    kept_bits: Signal<Local, Bits<9>>,
    writes: Signal<Local, Bit>,
    pops: Signal<Local, Bit>,
    frame: Signal<Local, HostFrame>,
    allowance: Allowance,
}

impl Mirror {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            // The allowance of cells lets fewer frames wait than this holds.
            waiting: Merge::new(BUFFER),
            buffers: Fifo::new(Style::Block, BUFFER),
            allowance: Allowance::new(sizes),
            ..Default::default()
        }
    }
}

impl Logic for Mirror {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(
            self,
            clock,
            waiting,
            buffers,
            place,
            located,
            reader,
            arriving,
            arriving_last,
            lines,
            has_room,
            allowance
        );
        dff_setup!(self, clock, step, current, buffer, wanted, address, room);
        self.newcomer.next.seen = self.ticks.val();
        for i in 0..HANDOVERS {
            self.handover.next = self.handovers[i].val();
            self.newcomer.next.node = self.handover.val().node;
            self.newcomer.next.dropped = self.handover.val().dropped;
            self.waiting.pushes[i].next = self.handover.val().valid;
            self.waiting.items[i].next = self.newcomer.val();
        }
        self.waiting.clear.next = false;
        self.waiting.pop.next =
            self.step.q.val() == MirrorStep::Choosing && self.waiting.valid.val();
        self.buffers.clear.next = !self.running.val();
        self.buffers.push.next = self.offers.val() && !self.buffers.full.val();
        self.buffers.item.next = self.offered_buffer.val();
        self.buffers.pop.next = self.step.q.val() == MirrorStep::Choosing
            && self.waiting.valid.val()
            && self.buffers.valid.val();
        self.place.pool.next = self.pool.val();
        self.place.buffer.next = self.buffer.q.val();
        self.located.d.next = self.step.q.val() == MirrorStep::Locating;

        self.node.next = self.current.q.val().node;
        self.reader.offered.next = self.step.q.val() == MirrorStep::Starting;
        self.reader.offer.next = self.node.val();
        self.reader.offer.next.mirror = false;
        self.has_room.d.next = !self.lines.level.val().get_bit(4);
        self.reader.room.next = self.has_room.q.val();
        self.reading.next = self.reader.reading.val();
        self.reader.granted.next = self.granted.val();
        self.reader.facts.next = self.facts.val();
        self.allowance.intake.next = self.intake.val();
        self.allowance.reading.next = self.reader.reading.val();
        self.full.next = self.allowance.full.val();
        self.arriving.d.next = self.reader.fetch.val().valid;
        self.arriving_last.d.next = self.reader.fetch.val().last;
        self.lines.clear.next = false;
        self.lines.push.next = self.arriving.q.val();
        self.lines.item.next.data = self.data.val();
        self.lines.item.next.last = self.arriving_last.q.val();
        self.lines.item.next.last_byte = bit_cast::<6, 14>(self.node.val().last_byte);

        // The rest of a last line is cleared, as the cell holds there what is not this frame's.
        self.kept_bits.next = bit_cast::<9, 6>(self.lines.head.val().last_byte) << 3;
        self.line.next.data = self.lines.head.val().data;
        if self.lines.head.val().last {
            self.line.next.data =
                self.lines.head.val().data & !(!bits::<BEAT>(255) << self.kept_bits.val());
        }
        self.line.next.address = self.address.q.val();
        self.writes.next = self.wanted.q.val() && self.room.q.val().any();
        self.has_line.next = self.lines.valid.val() && self.writes.val();
        self.pops.next = self.lines.valid.val() && (self.line_taken.val() || !self.writes.val());
        self.lines.pop.next = self.pops.val();
        if self.line_taken.val() {
            self.address.d.next = self.address.q.val() + 64;
            self.room.d.next = self.room.q.val() - 1;
        }

        self.frame.next.length = self.node.val().last_byte + 1;
        self.frame.next.port = self.node.val().source;
        self.frame.next.dropped = self.current.q.val().dropped;
        self.frame.next.seen = self.current.q.val().seen;
        self.completion.next.frame = self.frame.val();
        self.completion.next.buffer = self.buffer.q.val();
        self.completion.next.injected = false;
        self.completes.next = self.pops.val() && self.lines.head.val().last && self.wanted.q.val();
        self.loses.next = self.pops.val() && self.lines.head.val().last && !self.wanted.q.val();

        match self.step.q.val() {
            MirrorStep::Choosing => {
                self.current.d.next = self.waiting.head.val();
                self.buffer.d.next = self.buffers.head.val();
                self.wanted.d.next = self.buffers.valid.val();
                if self.waiting.valid.val() {
                    self.step.d.next = MirrorStep::Locating;
                }
            }
            MirrorStep::Locating => {
                if self.located.q.val() {
                    self.step.d.next = MirrorStep::Starting;
                }
            }
            MirrorStep::Starting => {
                self.address.d.next = self.place.address.val();
                self.room.d.next = self.place.size.val().get_bits::<10>(6);
                self.step.d.next = MirrorStep::Copying;
            }
            MirrorStep::Copying => {
                if self.pops.val() && self.lines.head.val().last {
                    self.step.d.next = MirrorStep::Choosing;
                }
            }
        }
        if !self.running.val() {
            self.wanted.d.next = false;
        }
        self.busy.next = self.step.q.val() != MirrorStep::Choosing;
    }
}
