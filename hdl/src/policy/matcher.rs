//! The masked, ordered rules.

mod sequencer;
mod slice;
mod store;

use heddle_abi::sizes::RULES;
use rust_hdl::prelude::*;

use crate::abi::{Action, Fields};
use crate::parts::{Delay, LutRam};
use sequencer::Place;
pub use sequencer::{RULE, RuleSet};
use slice::{DIGIT, Slice};
use store::RuleStore;
pub use store::{RuleReply, RuleRequest};

/// The clocks that the [`RuleMatcher`] takes.
pub const LATENCY: usize = 5;

const SLICES: usize = Fields::BITS.div_ceil(DIGIT);
const DIGITS: usize = SLICES * DIGIT;

// The kernel cannot name it.
const _: () = assert!(DIGIT == 5);

#[derive(LogicBlock)]
struct Slices {
    pub clock: Signal<In, Clock>,
    pub fields: Signal<In, Fields>,
    pub bank: Signal<In, Bit>,
    /// The rules that accept every digit, one clock later.
    pub matching: Signal<Out, Bits<RULES>>,
    pub compiling: Signal<In, slice::Compiling>,
    pub value: Signal<In, Fields>,
    pub mask: Signal<In, Fields>,
    digits: Signal<Local, Bits<DIGITS>>,
    value_digits: Signal<Local, Bits<DIGITS>>,
    mask_digits: Signal<Local, Bits<DIGITS>>,
    remaining: Signal<Local, Bits<RULES>>,
    slices: Vec<Slice>,
}

impl Default for Slices {
    fn default() -> Self {
        Self {
            clock: Default::default(),
            fields: Default::default(),
            bank: Default::default(),
            matching: Default::default(),
            compiling: Default::default(),
            value: Default::default(),
            mask: Default::default(),
            digits: Default::default(),
            value_digits: Default::default(),
            mask_digits: Default::default(),
            remaining: Default::default(),
            slices: (0..SLICES).map(|_| Slice::default()).collect(),
        }
    }
}

impl Logic for Slices {
    #[hdl_gen]
    fn update(&mut self) {
        self.digits.next = bit_cast::<DIGITS, { Fields::BITS }>(self.fields.val().into());
        self.value_digits.next = bit_cast::<DIGITS, { Fields::BITS }>(self.value.val().into());
        self.mask_digits.next = bit_cast::<DIGITS, { Fields::BITS }>(self.mask.val().into());
        self.remaining.next = !bits::<RULES>(0);
        for i in 0..SLICES {
            self.slices[i].clock.next = self.clock.val();
            self.slices[i].digit.next = self.digits.val().get_bits::<DIGIT>(5 * i);
            self.slices[i].bank.next = self.bank.val();
            self.slices[i].compiling.next = self.compiling.val();
            self.slices[i].value.next = self.value_digits.val().get_bits::<DIGIT>(5 * i);
            self.slices[i].mask.next = self.mask_digits.val().get_bits::<DIGIT>(5 * i);
            self.remaining.next = self.remaining.val() & self.slices[i].accepting.val();
        }
        self.matching.next = self.remaining.val();
    }
}

/// Gives the action of the first rule that matches, or none, for a frame a clock.
#[derive(LogicBlock, Default)]
pub struct RuleMatcher {
    pub clock: Signal<In, Clock>,
    pub fields: Signal<In, Fields>,
    pub action: Signal<Out, Action>,
    pub request: Signal<In, RuleRequest>,
    pub reply: Signal<Out, RuleReply>,
    store: RuleStore,
    slices: Slices,
    matching: DFF<Bits<RULES>>,
    /// Only the lowest bit of `matching`.
    first_matching: DFF<Bits<RULES>>,
    late_bank: Delay<Bit, 3>,
    number: Signal<Local, Bits<RULE>>,
    matched: DFF<Bit>,
    place: DFF<Place>,
    actions: LutRam<Action, { Place::BITS }>,
    chosen: DFF<Action>,
}

impl Logic for RuleMatcher {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, store, slices, matching, first_matching, late_bank, matched, place);
        clock!(self, clock, actions, chosen);
        self.store.request.next = self.request.val();
        self.reply.next = self.store.reply.val();
        self.slices.compiling.next = self.store.compiling.val();
        self.slices.value.next = self.store.value.val().fields;
        self.slices.mask.next = self.store.mask.val().fields;
        self.actions.write.next = self.store.compiling.val().tries;
        self.actions.write_address.next = self.store.place.val().into();
        self.actions.write_data.next = self.store.value.val().action;

        self.slices.fields.next = self.fields.val();
        self.slices.bank.next = self.store.bank.val();
        self.late_bank.d.next = self.store.bank.val();
        self.matching.d.next = self.slices.matching.val();
        self.first_matching.d.next = self.matching.q.val() & !(self.matching.q.val() - 1);

        self.number.next = 0.into();
        for i in 0..RULES {
            if self.first_matching.q.val().get_bit(i) {
                self.number.next = self.number.val() | i.to_bits::<RULE>();
            }
        }
        self.matched.d.next = self.first_matching.q.val().any();
        self.place.d.next.rule = self.number.val();
        self.place.d.next.bank = self.late_bank.q.val();

        self.actions.read_address.next = self.place.q.val().into();
        self.chosen.d.next = 0.into();
        if self.matched.q.val() {
            self.chosen.d.next = self.actions.read_data.val();
        }
        self.action.next = self.chosen.q.val();
    }
}
