use heddle_abi::headers::MAX_FRAME;
use heddle_abi::sizes::BEAT_BYTES;
use rust_hdl::prelude::*;

use super::{CELL_BEAT_BITS, Location, NewLink, Stored};
use crate::frame::{Beat, CELL, Chain};
use crate::parts::Const;
use crate::pins::BEAT;

/// Gives each beat its place, one clock later. Once a frame finds no free cell, or outgrows the
/// largest frame, the rest of it is not kept.
#[derive(LogicBlock, Default)]
pub struct Writer {
    pub clock: Signal<In, Clock>,
    pub beat: Signal<In, Beat>,
    pub available: Signal<In, Bit>,
    pub free_cell: Signal<In, Bits<CELL>>,
    pub take: Signal<Out, Bit>,
    pub write: Signal<Out, Bit>,
    pub location: Signal<Out, Location>,
    pub data: Signal<Out, Bits<BEAT>>,
    pub new_link: Signal<Out, NewLink>,
    pub stored: Signal<Out, Stored>,
    last_index: Const<9, { (MAX_FRAME.div_ceil(BEAT_BYTES) - 1) as u64 }>,
    /// The frame's last beat so far was kept, and leaves room for another.
    growing: DFF<Bit>,
    index: Signal<Local, Bits<9>>,
    wanted: Signal<Local, Bit>,
    opens_cell: Signal<Local, Bit>,
    kept: Signal<Local, Bit>,
    chain: DFF<Chain>,
    writing: DFF<Bit>,
    placed: DFF<Location>,
    held: DFF<Bits<BEAT>>,
    linking: DFF<NewLink>,
}

impl Logic for Writer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, writing, held, linking);
        dff_setup!(self, clock, growing, chain, placed);
        self.wanted.next = self.beat.val().valid && (self.beat.val().first || self.growing.q.val());
        self.index.next = self.beat.val().index;
        self.placed.d.next.beat = self.index.val().get_bits::<CELL_BEAT_BITS>(0);
        self.opens_cell.next = !self.index.val().get_bits::<CELL_BEAT_BITS>(0).any();
        self.take.next = self.wanted.val() && self.opens_cell.val() && self.available.val();
        self.kept.next = self.wanted.val() && (self.available.val() || !self.opens_cell.val());
        if self.beat.val().valid {
            self.growing.d.next = self.kept.val() && self.index.val() != self.last_index.val();
        }

        if self.take.val() {
            self.placed.d.next.cell = self.free_cell.val();
            self.chain.d.next.cells = self.chain.q.val().cells + 1;
        }
        if self.beat.val().valid && self.beat.val().first {
            self.chain.d.next.head = self.free_cell.val();
            self.chain.d.next.cells = bits::<6>(0).replace_bit(0, self.available.val());
        }
        self.linking.d.next.valid = self.take.val() && !self.beat.val().first;
        self.linking.d.next.from = self.placed.q.val().cell;
        self.linking.d.next.to = self.free_cell.val();
        self.writing.d.next = self.kept.val();
        self.held.d.next = self.beat.val().data;

        self.write.next = self.writing.q.val();
        self.location.next = self.placed.q.val();
        self.data.next = self.held.q.val();
        self.new_link.next = self.linking.q.val();
        self.stored.next.chain = self.chain.q.val();
        self.stored.next.overflowed = !self.writing.q.val();
    }
}
