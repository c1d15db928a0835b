//! From a port's queue to its MAC.

mod editor;
mod reader;

use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use crate::buffer::{Location, Release};
use crate::frame::{CELL, Departure};
use crate::parts::{Fifo, ShortFifo, Style};
use crate::pins::{BEAT, Transmit};

/// Queues frames, reads them from a relay buffer, edits and sends them. When idle, the first beat
/// leaves nine clocks after the `push`.
///
/// The queue can hold every frame of the buffer. While the MAC stalls, the reader stops with
/// enough beats in hand to cover its own latency, so a frame never has a gap.
#[derive(LogicBlock, Default)]
pub struct Egress {
    pub clock: Signal<In, Clock>,
    pub push: Signal<In, Bit>,
    pub frame: Signal<In, Departure>,
    pub location: Signal<Out, Location>,
    pub data: Signal<In, Bits<BEAT>>,
    pub successor: Signal<In, Bits<CELL>>,
    pub sent: Signal<Out, Release>,
    pub tx: Transmit,
    /// The bytes of the beat that the MAC takes, or zero.
    pub bytes_sent: Signal<Out, Bits<7>>,
    pub frame_sent: Signal<Out, Bit>,
    pub busy: Signal<Out, Bit>,
    queue: Fifo<Departure>,
    reader: reader::Reader,
    editor: editor::Editor,
    ready: ShortFifo<editor::Outgoing, 4>,
    taken: Signal<Local, Bit>,
}

impl Egress {
    pub fn new(sizes: Sizes) -> Self {
        Self { queue: Fifo::new(Style::Ultra, sizes.cell_bits.into()), ..Default::default() }
    }
}

impl Logic for Egress {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, queue, reader, editor, ready);
        self.queue.clear.next = false;
        self.queue.push.next = self.push.val();
        self.queue.item.next = self.frame.val();
        self.queue.pop.next = self.reader.accept.val();

        self.reader.offered.next = self.queue.valid.val();
        self.reader.offer.next = self.queue.head.val();
        self.reader.room.next = !self.ready.level.val().get_bit(3);
        self.reader.successor.next = self.successor.val();
        self.location.next = self.reader.location.val();
        self.sent.next = self.reader.sent.val();

        self.editor.fetch.next = self.reader.fetch.val();
        self.editor.data.next = self.data.val();

        self.taken.next = self.ready.valid.val() && self.tx.tready.val();
        self.ready.clear.next = false;
        self.ready.push.next = self.editor.valid.val();
        self.ready.item.next = self.editor.beat.val();
        self.ready.pop.next = self.taken.val();
        self.tx.tvalid.next = self.ready.valid.val();
        self.tx.tdata.next = self.ready.head.val().data;
        self.tx.tkeep.next = !(!bits::<64>(1) << self.ready.head.val().last_byte);
        self.tx.tlast.next = self.ready.head.val().last;

        self.bytes_sent.next = 0.into();
        if self.taken.val() {
            self.bytes_sent.next = bit_cast::<7, 6>(self.ready.head.val().last_byte) + 1;
        }
        self.frame_sent.next = self.taken.val() && self.ready.head.val().last;
        self.busy.next = self.ready.valid.val();
    }
}
