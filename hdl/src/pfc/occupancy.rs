use rust_hdl::prelude::*;

use crate::abi::PrioritySettings;
use crate::frame::CELL;
use crate::time::{Countdown, SPAN};

/// The width of a count of one buffer's cells.
pub const CELLS: usize = CELL + 1;

/// Counts the cells that one priority of a port holds, and says when that is too many. Its outputs
/// follow a change by three clocks.
#[derive(LogicBlock, Default)]
pub struct Occupancy {
    pub clock: Signal<In, Clock>,
    pub elapsed: Signal<In, Bits<SPAN>>,
    pub settings: Signal<In, PrioritySettings>,
    pub gained: Signal<In, Bits<6>>,
    /// By who gives them up: each egress port, then the pairs.
    pub lost: [Signal<In, Bits<6>>; 3],
    /// Its tenant is above its rate for `held_for`.
    pub holds: Signal<In, Bit>,
    pub held_for: Signal<In, Bits<SPAN>>,
    /// Its cells if it is lossy, else zero.
    pub lossy_cells: Signal<Out, Bits<CELLS>>,
    pub full: Signal<Out, Bit>,
    pub wants_pause: Signal<Out, Bit>,
    increase: DFF<Bits<6>>,
    decrease: DFF<Bits<7>>,
    freed: DFF<Bits<6>>,
    cells: DFF<Bits<CELLS>>,
    at_limit: DFF<Bit>,
    above_xoff: DFF<Bit>,
    hold: Countdown,
}

impl Logic for Occupancy {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, increase, decrease, freed, cells, at_limit, hold);
        dff_setup!(self, clock, above_xoff);
        self.increase.d.next = self.gained.val();
        self.decrease.d.next =
            bit_cast::<7, 6>(self.lost[0].val()) + bit_cast::<7, 6>(self.lost[1].val());
        self.freed.d.next = self.lost[2].val();
        self.cells.d.next = self.cells.q.val() + bit_cast::<CELLS, 6>(self.increase.q.val())
            - bit_cast::<CELLS, 7>(self.decrease.q.val())
            - bit_cast::<CELLS, 6>(self.freed.q.val());

        self.at_limit.d.next =
            self.settings.val().limit.any() && self.cells.q.val() >= self.settings.val().limit;
        if self.cells.q.val() <= self.settings.val().xon {
            self.above_xoff.d.next = false;
        } else if self.cells.q.val() >= self.settings.val().xoff {
            self.above_xoff.d.next = true;
        }
        self.hold.elapsed.next = self.elapsed.val();
        self.hold.load.next = self.holds.val();
        self.hold.span.next = self.held_for.val();

        self.full.next = self.at_limit.q.val();
        self.wants_pause.next =
            self.settings.val().lossless && (self.above_xoff.q.val() || self.hold.running.val());
        self.lossy_cells.next = self.cells.q.val();
        if self.settings.val().lossless {
            self.lossy_cells.next = 0.into();
        }
    }
}
