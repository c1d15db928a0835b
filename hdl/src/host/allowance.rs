use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use crate::admit::Intake;
use crate::buffer::{Reading, Release};
use crate::frame::{CELL, Chain};
use crate::parts::Parameter;

/// Counts each port's cells that the host has yet to read, so that it cannot take the room that
/// forwarding needs. `full` follows a frame by two clocks.
#[derive(LogicBlock, Default)]
pub struct Allowance {
    pub clock: Signal<In, Clock>,
    pub intake: Signal<In, Intake>,
    /// That of the host's reader.
    pub reading: Signal<In, Reading>,
    pub full: Signal<Out, Bits<2>>,
    limit: Parameter<CELL>,
    finished: Signal<Local, Release>,
    chain: Signal<Local, Chain>,
    gained: Signal<Local, Bits<CELL>>,
    lost: Signal<Local, Bits<CELL>>,
    cells: [DFF<Bits<CELL>>; 2],
    at_limit: DFF<Bits<2>>,
}

impl Allowance {
    pub fn new(sizes: Sizes) -> Self {
        Self { limit: Parameter::new(sizes.mirror_cells()), ..Default::default() }
    }
}

impl Logic for Allowance {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, at_limit);
        self.finished.next = self.reading.val().release;
        self.chain.next = self.finished.val().chain;
        for port in 0..2 {
            self.gained.next = 0.into();
            self.lost.next = 0.into();
            if self.intake.val().mirrored && self.intake.val().port.index() == port {
                self.gained.next = bit_cast::<CELL, 6>(self.intake.val().cells);
            }
            if self.finished.val().valid && self.reading.val().release_source.index() == port {
                self.lost.next = bit_cast::<CELL, 6>(self.chain.val().cells);
            }
            self.cells[port].clock.next = self.clock.val();
            self.cells[port].d.next =
                self.cells[port].q.val() + self.gained.val() - self.lost.val();
        }
        self.at_limit.d.next = bits::<2>(0)
            .replace_bit(0, self.cells[0].q.val() >= self.limit.val())
            .replace_bit(1, self.cells[1].q.val() >= self.limit.val());
        self.full.next = self.at_limit.q.val();
    }
}
