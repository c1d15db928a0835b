use rust_hdl::prelude::*;

/// The width of what a counter can gain in one clock.
pub const AMOUNT: usize = 32;

/// `N` counters. An amount shows two clocks later, and the `value` at a `place` comes in one.
#[derive(LogicBlock)]
pub struct Group<const N: usize> {
    pub clock: Signal<In, Clock>,
    pub amounts: [Signal<In, Bits<AMOUNT>>; N],
    pub place: Signal<In, Bits<5>>,
    pub value: Signal<Out, Bits<64>>,
    gains: [DFF<Bits<AMOUNT>>; N],
    totals: [DFF<Bits<64>>; N],
    gain: Signal<Local, Bits<AMOUNT>>,
    chosen: Signal<Local, Bits<64>>,
    answer: DFF<Bits<64>>,
}

impl<const N: usize> Default for Group<N> {
    fn default() -> Self {
        Self {
            clock: Default::default(),
            amounts: std::array::from_fn(|_| Default::default()),
            place: Default::default(),
            value: Default::default(),
            gains: std::array::from_fn(|_| Default::default()),
            totals: std::array::from_fn(|_| Default::default()),
            gain: Default::default(),
            chosen: Default::default(),
            answer: Default::default(),
        }
    }
}

impl<const N: usize> Logic for Group<N> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, answer);
        self.chosen.next = 0.into();
        for i in 0..N {
            self.gains[i].clock.next = self.clock.val();
            self.gains[i].d.next = self.amounts[i].val();
            self.totals[i].clock.next = self.clock.val();
            self.gain.next = self.gains[i].q.val();
            self.totals[i].d.next =
                self.totals[i].q.val() + bit_cast::<64, AMOUNT>(self.gain.val());
            if self.place.val().index() == i {
                self.chosen.next = self.chosen.val() | self.totals[i].q.val();
            }
        }
        self.answer.d.next = self.chosen.val();
        self.value.next = self.answer.q.val();
    }
}
