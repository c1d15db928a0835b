use heddle_abi::spray::sender::{CUT, FIRST_WINDOW, GAIN, LEAST_WINDOW, MOST_WINDOW};
use rust_hdl::prelude::*;

use super::paths::FLIGHT;
use crate::bundle::bundle;
use crate::parts::Const;
use crate::spray::per_pair::{Focus, PerPair};

/// The width of a window.
pub const WINDOW: usize = 14;
/// That of any sum on the way to a new one.
const WIDE: usize = FLIGHT + 2;

// The kernel cannot name them.
const _: () = assert!(CUT == 4 && GAIN == 64 && LEAST_WINDOW == GAIN && MOST_WINDOW == 1 << 13);
const _: () = assert!(WIDE == 22);

bundle! {
    struct Opening {
        units: Bits<WINDOW>,
        /// It doubles each round trip, until the first mark.
        is_starting: bool,
    }
}

/// How much a stream may have in flight. The feedback must have held for four clocks when it `adjusts`.
#[derive(LogicBlock, Default)]
pub struct Window {
    pub clock: Signal<In, Clock>,
    pub focus: Signal<In, Focus>,
    pub restarts: Signal<In, Bit>,
    pub adjusts: Signal<In, Bit>,
    pub arrived: Signal<In, Bits<FLIGHT>>,
    pub marked: Signal<In, Bits<16>>,
    /// A window that holds nothing back does not grow.
    pub is_backlogged: Signal<In, Bit>,
    pub units: Signal<Out, Bits<WINDOW>>,
    first: Const<WINDOW, { FIRST_WINDOW as u64 }>,
    least: Const<WIDE, { LEAST_WINDOW as u64 }>,
    most: Const<WIDE, { MOST_WINDOW as u64 }>,
    it: PerPair<Opening>,
    size: Signal<Local, Bits<WINDOW>>,
    difference: Signal<Local, Bits<WIDE>>,
    unmarked: DFF<Bits<WIDE>>,
    halvings: DFF<Bits<3>>,
    is_starting: DFF<Bit>,
    gain: DFF<Bits<WIDE>>,
    sum: DFF<Bits<WIDE>>,
    adjusted: DFF<Bits<WINDOW>>,
}

impl Window {
    pub fn new(pair_bits: usize) -> Self {
        Self { it: PerPair::new(pair_bits), ..Default::default() }
    }
}

impl Logic for Window {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, unmarked, halvings, is_starting, gain, sum, adjusted);
        dff_setup!(self, clock, it);
        self.it.focus.next = self.focus.val();
        self.size.next = self.it.q.val().units;
        self.units.next = self.size.val();
        self.difference.next =
            bit_cast::<WIDE, FLIGHT>(self.arrived.val()) - bit_cast::<WIDE, 16>(self.marked.val());
        self.unmarked.d.next = self.difference.val();
        if self.difference.val().get_bit(21) || !self.is_backlogged.val() {
            self.unmarked.d.next = 0.into();
        }
        self.is_starting.d.next = self.it.q.val().is_starting && !self.marked.val().any();
        self.halvings.d.next = 0.into();
        for i in 1..8_usize {
            if self.size.val().get_bit(6 + i) {
                self.halvings.d.next = i.to_bits::<3>();
            }
        }

        self.gain.d.next = self.unmarked.q.val() >> self.halvings.q.val();
        if self.is_starting.q.val() {
            self.gain.d.next = self.unmarked.q.val();
        }
        self.sum.d.next = bit_cast::<WIDE, WINDOW>(self.size.val()) + self.gain.q.val()
            - (bit_cast::<WIDE, 16>(self.marked.val()) << 2);
        self.adjusted.d.next = self.sum.q.val().get_bits::<WINDOW>(0);
        if self.sum.q.val().get_bit(21) || self.sum.q.val() < self.least.val() {
            self.adjusted.d.next = self.least.val().get_bits::<WINDOW>(0);
        } else if self.sum.q.val() > self.most.val() {
            self.adjusted.d.next = self.most.val().get_bits::<WINDOW>(0);
        }

        if self.adjusts.val() {
            self.it.d.next.units = self.adjusted.q.val();
            self.it.d.next.is_starting = self.is_starting.q.val();
        }
        if self.restarts.val() {
            self.it.d.next.units = self.first.val();
            self.it.d.next.is_starting = true;
        }
    }
}
