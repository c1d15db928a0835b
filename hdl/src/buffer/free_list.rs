use rust_hdl::prelude::*;

use crate::frame::CELL;
use crate::parts::{Fifo, Parameter, Style};

/// Hands out a cell a clock, and takes one back. Cells that were never used come from a counter,
/// so nothing has to be filled at power-up.
#[derive(LogicBlock, Default)]
pub struct FreeList {
    pub clock: Signal<In, Clock>,
    pub available: Signal<Out, Bit>,
    pub first_free: Signal<Out, Bits<CELL>>,
    /// Only when one is `available`.
    pub take: Signal<In, Bit>,
    pub give: Signal<In, Bit>,
    pub given: Signal<In, Bits<CELL>>,
    pub in_use: Signal<Out, Bits<{ CELL + 1 }>>,
    cells: Parameter<{ CELL + 1 }>,
    fresh: DFF<Bits<{ CELL + 1 }>>,
    recycled: Fifo<Bits<CELL>>,
    taken: DFF<Bit>,
    used: DFF<Bits<{ CELL + 1 }>>,
}

impl FreeList {
    pub fn new(cell_bits: usize) -> Self {
        Self {
            cells: Parameter::new(1_usize << cell_bits),
            recycled: Fifo::new(Style::Block, cell_bits),
            ..Default::default()
        }
    }
}

impl Logic for FreeList {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, recycled, taken);
        dff_setup!(self, clock, fresh, used);
        self.recycled.clear.next = false;
        self.recycled.push.next = self.give.val();
        self.recycled.item.next = self.given.val();
        if (self.fresh.q.val() & self.cells.val()).any() {
            self.available.next = self.recycled.valid.val();
            self.first_free.next = self.recycled.head.val();
        } else {
            self.available.next = true;
            self.first_free.next = self.fresh.q.val().get_bits::<CELL>(0);
        }
        self.recycled.pop.next = self.take.val() && (self.fresh.q.val() & self.cells.val()).any();
        if self.take.val() && !(self.fresh.q.val() & self.cells.val()).any() {
            self.fresh.d.next = self.fresh.q.val() + 1;
        }

        self.taken.d.next = self.take.val();
        if self.taken.q.val() && !self.give.val() {
            self.used.d.next = self.used.q.val() + 1;
        }
        if self.give.val() && !self.taken.q.val() {
            self.used.d.next = self.used.q.val() - 1;
        }
        self.in_use.next = self.used.q.val();
    }
}
