use heddle_abi::sizes::RULES;
use rust_hdl::prelude::*;

use super::slice::{Compiling, DIGIT, Row};
use crate::bundle::bundle;
use crate::parts::Delay;

/// The width of a rule's number.
pub const RULE: usize = clog2(RULES);

bundle! {
    /// Where a rule is kept.
    struct Place {
        rule: Bits<RULE>,
        bank: bool,
    }
}

bundle! {
    /// Which rules are in force, or should be.
    struct RuleSet {
        digest: Bits<64>,
        count: Bits<{ RULE + 1 }>,
    }
}

bundle! {
    /// One step of compiling: every rule is tried on every digit.
    struct Trial {
        rule: Bits<RULE>,
        digit: Bits<DIGIT>,
    }
}

/// Steps through a commit. It fills the slices' spare bank in 2,051 clocks, then swaps the banks
/// in one, so that every frame sees the old rules or the new.
#[derive(LogicBlock, Default)]
pub struct Sequencer {
    pub clock: Signal<In, Clock>,
    pub commit: Signal<In, Bit>,
    /// Held until the commit is done.
    pub staged: Signal<In, RuleSet>,
    pub abort: Signal<In, Bit>,
    pub busy: Signal<Out, Bit>,
    pub bank: Signal<Out, Bit>,
    pub in_force: Signal<Out, RuleSet>,
    /// The rule to fetch. Two clocks later it is `tried`, as `compiling` says.
    pub wanted: Signal<Out, Place>,
    pub tried: Signal<Out, Place>,
    pub compiling: Signal<Out, Compiling>,
    active: DFF<Bit>,
    fetching: DFF<Bit>,
    step: DFF<Bits<{ Trial::BITS }>>,
    trial: Signal<Local, Trial>,
    late_trial: Delay<Trial, 2>,
    late_fetching: Delay<Bit, 2>,
    applies: Delay<Bit, 2>,
    stores: DFF<Bit>,
    row: DFF<Row>,
    current_bank: DFF<Bit>,
    current: DFF<RuleSet>,
}

impl Logic for Sequencer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, step, late_trial, late_fetching, applies, stores, row);
        dff_setup!(self, clock, active, fetching, current_bank, current);
        self.step.d.next = 0.into();
        if self.fetching.q.val() {
            self.step.d.next = self.step.q.val() + 1;
            self.fetching.d.next = !self.step.q.val().all();
        }
        self.trial.next = self.step.q.val().into();
        self.wanted.next.rule = self.trial.val().rule;
        self.wanted.next.bank = !self.current_bank.q.val();
        self.late_trial.d.next = self.trial.val();
        self.late_fetching.d.next = self.fetching.q.val();
        self.applies.d.next =
            bit_cast::<{ RULE + 1 }, RULE>(self.trial.val().rule) < self.staged.val().count;

        self.tried.next.rule = self.late_trial.q.val().rule;
        self.tried.next.bank = !self.current_bank.q.val();
        self.stores.d.next = self.late_fetching.q.val() && self.late_trial.q.val().rule.all();
        self.row.d.next.digit = self.late_trial.q.val().digit;
        self.row.d.next.bank = !self.current_bank.q.val();
        self.compiling.next.tries = self.late_fetching.q.val();
        self.compiling.next.digit = self.late_trial.q.val().digit;
        self.compiling.next.applies = self.applies.q.val();
        self.compiling.next.stores = self.stores.q.val();
        self.compiling.next.row = self.row.q.val();

        if self.abort.val() {
            self.active.d.next = false;
            self.fetching.d.next = false;
        } else if self.commit.val() {
            self.active.d.next = true;
            self.fetching.d.next = true;
        } else if self.active.q.val() && self.stores.q.val() && self.row.q.val().digit.all() {
            self.active.d.next = false;
            self.current_bank.d.next = !self.current_bank.q.val();
            self.current.d.next = self.staged.val();
        }
        self.busy.next = self.active.q.val();
        self.bank.next = self.current_bank.q.val();
        self.in_force.next = self.current.q.val();
    }
}
