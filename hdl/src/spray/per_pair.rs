use rust_hdl::prelude::*;

use super::items::PAIR;
use crate::bundle::bundle;
use crate::parts::{Ram, Style};

bundle! {
    /// The pair that a state machine works on.
    struct Focus {
        pair: Bits<PAIR>,
        /// For the three clocks after it changes...
        is_loading: bool,
        /// ...of which this is the last.
        loads: bool,
    }
}

/// A register for each pair. That of the pair in focus acts as a flip-flop, and the others rest in RAM.
#[derive(LogicBlock, Default)]
pub struct PerPair<T: Synth> {
    pub clock: Signal<In, Clock>,
    pub focus: Signal<In, Focus>,
    pub d: Signal<In, T>,
    pub q: Signal<Out, T>,
    held: DFF<T>,
    resting: Ram<T, PAIR>,
}

impl<T: Synth> PerPair<T> {
    pub fn new(pair_bits: usize) -> Self {
        Self { resting: Ram::new(Style::Block, pair_bits), ..Default::default() }
    }
}

impl<T: Synth> Logic for PerPair<T> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, held, resting);
        self.resting.read_address.next = self.focus.val().pair;
        self.resting.write.next = !self.focus.val().is_loading;
        self.resting.write_address.next = self.focus.val().pair;
        self.resting.write_data.next = self.held.q.val();
        self.held.d.next = self.d.val();
        if self.focus.val().loads {
            self.held.d.next = self.resting.read_data.val();
        }
        self.q.next = self.held.q.val();
    }
}
