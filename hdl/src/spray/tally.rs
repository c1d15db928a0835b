use rust_hdl::prelude::*;

use super::items::{PATH, PathPlace};
use crate::abi::Passed;
use crate::bundle::bundle;
use crate::parts::TwoPortRam;

bundle! {
    /// A frame has passed through one end of a path, or a pair has been given up.
    struct Passage {
        place: PathPlace,
        units: Bits<8>,
        held: Bits<16>,
        counts: bool,
        clears_pair: bool,
    }
}

/// Keeps what has passed through one end of each path. It counts a frame in five clocks and clears a
/// pair in 17, and takes a `passage` only while it `is_ready`.
#[derive(LogicBlock, Default)]
pub struct Tally {
    pub clock: Signal<In, Clock>,
    pub passage: Signal<In, Passage>,
    pub is_ready: Signal<Out, Bit>,
    pub asked: Signal<In, PathPlace>,
    /// Two clocks later.
    pub answer: Signal<Out, Passed>,
    totals: TwoPortRam<Passed, { PathPlace::BITS }>,
    current: DFF<Passage>,
    place: Signal<Local, PathPlace>,
    /// One bit for each clock until the sum is written.
    counting: DFF<Bits<4>>,
    clearing: DFF<Bit>,
    working: DFF<Bit>,
    sum: DFF<Passed>,
}

impl Tally {
    pub fn new(pair_bits: usize) -> Self {
        Self { totals: TwoPortRam::new(pair_bits + PATH), ..Default::default() }
    }
}

impl Logic for Tally {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, totals, counting, sum);
        dff_setup!(self, clock, current, clearing, working);
        self.totals.read_address.next = self.asked.val().into();
        self.answer.next = self.totals.read_data.val();

        self.place.next = self.current.q.val().place;
        self.totals.shared_address.next = self.place.val().into();
        self.totals.write.next = self.counting.q.val().get_bit(3) || self.clearing.q.val();
        self.totals.write_data.next = self.sum.q.val();
        self.counting.d.next =
            (self.counting.q.val() << 1).replace_bit(0, self.passage.val().counts);
        self.sum.d.next = 0.into();
        if self.counting.q.val().get_bit(2) {
            self.sum.d.next.frames = self.totals.shared_data.val().frames + 1;
            self.sum.d.next.units =
                self.totals.shared_data.val().units + bit_cast::<44, 8>(self.current.q.val().units);
            self.sum.d.next.held =
                self.totals.shared_data.val().held + bit_cast::<44, 16>(self.current.q.val().held);
        }

        if !self.working.q.val() {
            self.place.next = self.passage.val().place;
            if self.passage.val().clears_pair {
                self.place.next.path = 0.into();
            }
            self.current.d.next = self.passage.val();
            self.current.d.next.place = self.place.val();
            self.clearing.d.next = self.passage.val().clears_pair;
            self.working.d.next = self.passage.val().counts || self.passage.val().clears_pair;
        } else if self.clearing.q.val() {
            self.clearing.d.next = !self.place.val().path.all();
            self.working.d.next = !self.place.val().path.all();
            self.place.next.path = self.place.val().path + 1;
            self.current.d.next.place = self.place.val();
        } else {
            self.working.d.next = !self.counting.q.val().get_bit(3);
        }
        self.is_ready.next = !self.working.q.val();
    }
}
