use heddle_abi::spray::sender::{LEAST_TOLERANCE, TOLERANCE_AFTER_LOSS, TOLERANCE_STEP};
use rust_hdl::prelude::*;

use super::terms::Doing;
use crate::parts::Const;
use crate::spray::per_pair::{Focus, PerPair};

/// The lateness at which a pair's path may be redrawn. It follows a change by one clock.
#[derive(LogicBlock, Default)]
pub struct Tolerance {
    pub clock: Signal<In, Clock>,
    pub focus: Signal<In, Focus>,
    pub doing: Signal<In, Doing>,
    /// A feedback may redraw a path...
    pub falls: Signal<In, Bit>,
    /// ...and does.
    pub rises: Signal<In, Bit>,
    pub late: Signal<Out, Bits<8>>,
    least: Const<8, { LEAST_TOLERANCE as u64 }>,
    step: Const<8, { TOLERANCE_STEP as u64 }>,
    last_with_room: Const<8, { (u8::MAX - TOLERANCE_STEP) as u64 }>,
    after_loss: Const<8, { TOLERANCE_AFTER_LOSS as u64 }>,
    it: PerPair<Bits<8>>,
}

impl Tolerance {
    pub fn new(pair_bits: usize) -> Self {
        Self { it: PerPair::new(pair_bits), ..Default::default() }
    }
}

impl Logic for Tolerance {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, it);
        self.it.focus.next = self.focus.val();
        self.late.next = self.it.q.val();
        if self.falls.val() && self.it.q.val() > self.least.val() {
            self.it.d.next = self.it.q.val() - 1;
        }
        if self.rises.val() {
            self.it.d.next = self.it.q.val() + self.step.val();
            if self.it.q.val() > self.last_with_room.val() {
                self.it.d.next = 255.into();
            }
        }
        if self.doing.val().blames && self.it.q.val() < self.after_loss.val() {
            self.it.d.next = self.after_loss.val();
        }
        if self.doing.val().starts {
            self.it.d.next = self.least.val();
        }
    }
}
