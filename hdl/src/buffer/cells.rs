use rust_hdl::prelude::*;

use super::{CELL_BEAT_BITS, Location, READERS};
use crate::bundle::bundle;
use crate::frame::CELL;
use crate::parts::{Delay, Ram, Style};
use crate::pins::BEAT;

const BANKS: usize = 1 << CELL_BEAT_BITS;

bundle! {
    /// A reader wants to start on a cell.
    struct CellRequest {
        valid: bool,
        /// It started on the frame's previous cell four clocks ago, and must leave no gap.
        urgent: bool,
        cell: Bits<CELL>,
    }
}

/// The cells' memory, which several readers share at full rate.
///
/// Each beat of a cell is in a bank of its own, and a read moves from bank to bank a clock apart. So
/// readers collide only if they start in the same clock, and one start is granted in each. Two urgent
/// requests never meet, since they would have met four clocks before. Others take turns, the host last.
#[derive(LogicBlock, Default)]
pub struct Cells {
    pub clock: Signal<In, Clock>,
    pub write: Signal<In, Bit>,
    pub location: Signal<In, Location>,
    pub written: Signal<In, Bits<BEAT>>,
    pub requests: [Signal<In, CellRequest>; READERS],
    /// In the same clock.
    pub granted: [Signal<Out, Bit>; READERS],
    /// The cell that was granted a clock ago.
    pub started: Signal<Out, Bits<CELL>>,
    pub data: [Signal<Out, Bits<BEAT>>; READERS],
    first: Signal<Local, CellRequest>,
    second: Signal<Local, CellRequest>,
    host: Signal<Local, CellRequest>,
    first_went_last: DFF<Bit>,
    takes_first: Signal<Local, Bit>,
    start: DFF<Bits<CELL>>,
    passing: Signal<Local, Bits<CELL>>,
    addresses: [DFF<Bits<CELL>>; BANKS],
    banks: Vec<Ram<Bits<BEAT>, CELL>>,
    late_grants: [Delay<Bit, 3>; READERS],
    /// The bank that holds each reader's beat of this clock.
    turns: [DFF<Bits<CELL_BEAT_BITS>>; READERS],
}

impl Cells {
    pub fn new(cell_bits: usize) -> Self {
        let banks = (0..BANKS).map(|_| Ram::new(Style::Ultra, cell_bits)).collect();
        Self { banks, ..Default::default() }
    }
}

impl Logic for Cells {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, start);
        dff_setup!(self, clock, first_went_last);
        self.first.next = self.requests[0].val();
        self.second.next = self.requests[1].val();
        self.host.next = self.requests[2].val();
        self.takes_first.next = self.first.val().valid
            && (!self.second.val().valid
                || self.first.val().urgent
                || (!self.second.val().urgent && !self.first_went_last.q.val()));
        self.granted[0].next = self.takes_first.val();
        self.granted[1].next = self.second.val().valid && !self.takes_first.val();
        self.granted[2].next =
            self.host.val().valid && !self.first.val().valid && !self.second.val().valid;
        self.start.d.next = self.host.val().cell;
        if self.takes_first.val() {
            self.start.d.next = self.first.val().cell;
            self.first_went_last.d.next = true;
        } else if self.second.val().valid {
            self.start.d.next = self.second.val().cell;
            self.first_went_last.d.next = false;
        }
        self.started.next = self.start.q.val();

        self.passing.next = self.start.q.val();
        for bank in 0..BANKS {
            self.addresses[bank].clock.next = self.clock.val();
            self.addresses[bank].d.next = self.passing.val();
            self.passing.next = self.addresses[bank].q.val();
            self.banks[bank].clock.next = self.clock.val();
            self.banks[bank].read_address.next = self.addresses[bank].q.val();
            self.banks[bank].write.next =
                self.write.val() && self.location.val().beat.index() == bank;
            self.banks[bank].write_address.next = self.location.val().cell;
            self.banks[bank].write_data.next = self.written.val();
        }

        for i in 0..READERS {
            self.late_grants[i].clock.next = self.clock.val();
            self.late_grants[i].d.next = self.granted[i].val();
            self.turns[i].clock.next = self.clock.val();
            self.turns[i].d.next = self.turns[i].q.val() + 1;
            if self.late_grants[i].q.val() {
                self.turns[i].d.next = 0.into();
            }
            match self.turns[i].q.val().index() {
                0 => self.data[i].next = self.banks[0].read_data.val(),
                1 => self.data[i].next = self.banks[1].read_data.val(),
                2 => self.data[i].next = self.banks[2].read_data.val(),
                _ => self.data[i].next = self.banks[3].read_data.val(),
            }
        }
    }
}
