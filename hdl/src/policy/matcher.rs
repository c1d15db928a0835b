use heddle_abi::policy::SECTION_ENTRIES;
use rust_hdl::prelude::*;

use super::MatcherBus;
use super::first::{First, Found};
use super::sequencer::{ENTRY, Trial};
use super::slice::{DIGIT, Filling, Row, Slice};
use crate::abi::{PAYLOAD, Section};
use crate::bundle::{Unpack, bundle};
use crate::parts::{Delay, LutRam, Parameter, Part};

/// The clocks that a [`Matcher`] takes.
pub const LATENCY: usize = 5;

// The kernel cannot name it.
const _: () = assert!(DIGIT == 5);

bundle! {
    /// Where an outcome is kept.
    struct Pigeonhole {
        entry: Bits<ENTRY>,
        bank: bool,
    }
}

/// One section of the policy. For a key a clock, it gives the outcome of the first entry that
/// matches, or zero.
#[derive(LogicBlock, Default)]
pub struct Matcher<const KEY: usize, O: Unpack + From<LiteralType>> {
    pub clock: Signal<In, Clock>,
    pub key: Signal<In, Bits<KEY>>,
    pub outcome: Signal<Out, O>,
    pub bus: Signal<In, MatcherBus>,
    /// Two clocks after a key: the entries that match it, and those that are not to win.
    pub matching: Signal<Out, Bits<SECTION_ENTRIES>>,
    pub passed_over: Signal<In, Bits<SECTION_ENTRIES>>,
    /// A clock before its outcome.
    pub winner: Signal<Out, Found>,
    section: Parameter<{ Section::BITS }>,
    ours: Signal<Local, Section>,
    trial: Signal<Local, Trial>,
    filling: Signal<Local, Filling>,
    stores: DFF<Bit>,
    row: DFF<Row>,
    digits: Signal<Local, Bits<PAYLOAD>>,
    values: Signal<Local, Bits<PAYLOAD>>,
    masks: Signal<Local, Bits<PAYLOAD>>,
    slices: Vec<Slice>,
    remaining: Signal<Local, Bits<SECTION_ENTRIES>>,
    first: First,
    late_bank: Delay<Bit, { LATENCY - 1 }>,
    found: Signal<Local, Pigeonhole>,
    filled: Signal<Local, Pigeonhole>,
    staged_outcome: Part<O, PAYLOAD, KEY>,
    outcomes: LutRam<O, { Pigeonhole::BITS }>,
    chosen: DFF<O>,
}

impl<const KEY: usize, O: Unpack + From<LiteralType>> Matcher<KEY, O> {
    pub fn new(section: heddle_abi::Section) -> Self {
        Self {
            section: Parameter::new(section as u8),
            slices: (0..KEY.div_ceil(DIGIT)).map(|_| Slice::default()).collect(),
            ..Default::default()
        }
    }
}

impl<const KEY: usize, O: Unpack + From<LiteralType>> Logic for Matcher<KEY, O> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, stores, row, first, late_bank, outcomes, chosen);
        self.ours.next = self.section.val().into();
        self.trial.next = self.bus.val().trial;
        self.filling.next.tries =
            self.trial.val().valid && self.trial.val().section == self.ours.val();
        self.filling.next.digit = self.trial.val().digit;
        self.filling.next.starts = self.trial.val().starts;
        self.filling.next.applies = self.trial.val().applies;
        self.filling.next.stores = self.stores.q.val();
        self.filling.next.row = self.row.q.val();
        self.stores.d.next = self.filling.val().tries && self.trial.val().entry == 0;
        self.row.d.next.digit = self.trial.val().digit;
        self.row.d.next.bank = !self.bus.val().bank;
        self.filled.next.entry = self.trial.val().entry;
        self.filled.next.bank = !self.bus.val().bank;
        self.staged_outcome.of.next = self.bus.val().value;
        self.outcomes.write.next = self.filling.val().tries;
        self.outcomes.write_address.next = self.filled.val().into();
        self.outcomes.write_data.next = self.staged_outcome.is.val();

        self.digits.next = bit_cast::<PAYLOAD, KEY>(self.key.val());
        self.values.next = self.bus.val().value;
        self.masks.next = self.bus.val().mask;
        self.masks.next = bit_cast::<PAYLOAD, KEY>(self.masks.val().get_bits::<KEY>(0));
        self.remaining.next = !bits::<SECTION_ENTRIES>(0);
        for i in 0..self.slices.len() {
            self.slices[i].clock.next = self.clock.val();
            self.slices[i].digit.next = self.digits.val().get_bits::<DIGIT>(5 * i);
            self.slices[i].bank.next = self.bus.val().bank;
            self.slices[i].filling.next = self.filling.val();
            self.slices[i].value.next = self.values.val().get_bits::<DIGIT>(5 * i);
            self.slices[i].mask.next = self.masks.val().get_bits::<DIGIT>(5 * i);
            self.remaining.next = self.remaining.val() & self.slices[i].accepting.val();
        }
        self.late_bank.d.next = self.bus.val().bank;
        self.matching.next = self.remaining.val();
        self.first.among.next = self.remaining.val() & !self.passed_over.val();
        self.winner.next = self.first.is.val();

        self.found.next.entry = self.first.is.val().entry;
        self.found.next.bank = self.late_bank.q.val();
        self.outcomes.read_address.next = self.found.val().into();
        self.chosen.d.next = 0.into();
        if self.first.is.val().valid {
            self.chosen.d.next = self.outcomes.read_data.val();
        }
        self.outcome.next = self.chosen.q.val();
    }
}
