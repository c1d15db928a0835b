use heddle_abi::Section;
use heddle_abi::policy::SECTION_ENTRIES;
use rust_hdl::prelude::*;

use super::hits::Hits;
use crate::abi::{Class, Fields, PAYLOAD, RuleOutcome};
use crate::counters;
use crate::frame::Descriptor;
use crate::parts::{Delay, Part};
use crate::policy::{ENTRY, First, Flags, Found, LATENCY, Matcher, MatcherBus};

/// The rules. For a frame a clock, it gives the outcome of the first that matches and acts, with a
/// [`Matcher`]'s latency. The frame counts for that rule, and for an earlier one that only counts.
#[derive(LogicBlock, Default)]
pub struct Rules {
    pub clock: Signal<In, Clock>,
    pub descriptor: Signal<In, Descriptor>,
    pub outcome: Signal<Out, RuleOutcome>,
    pub bus: Signal<In, MatcherBus>,
    pub asked: Signal<In, Bits<ENTRY>>,
    /// Those of the rule that was `asked` for, with the latency of a port's counters.
    pub hits: Signal<Out, Bits<64>>,
    matcher: Matcher<{ Fields::BITS }, RuleOutcome>,
    staged: Part<RuleOutcome, PAYLOAD, { Fields::BITS }>,
    counting_only: Flags<1>,
    mirroring: Flags<{ LATENCY - 2 }>,
    first: First,
    is_ruled: Delay<Bit, { LATENCY - 1 }>,
    is_control: Delay<Bit, { LATENCY - 1 }>,
    bank: Delay<Bit, LATENCY>,
    applying: Signal<Local, Bits<SECTION_ENTRIES>>,
    acted: DFF<Found>,
    tried: DFF<Found>,
    /// A frame can count for two rules, but never for two of one kind.
    acted_hits: Hits,
    tried_hits: Hits,
    question: Delay<Bits<ENTRY>, { counters::LATENCY - 2 }>,
    answer: DFF<Bits<64>>,
}

impl Rules {
    pub fn new() -> Self {
        Self { matcher: Matcher::new(Section::Rules), ..Default::default() }
    }
}

impl Logic for Rules {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, matcher, counting_only, mirroring, first, is_ruled, is_control, bank);
        clock!(self, clock, acted, tried, acted_hits, tried_hits, question, answer);
        self.staged.of.next = self.bus.val().value;
        self.counting_only.bus.next = self.bus.val();
        self.counting_only.flag.next = self.staged.is.val().count_only;
        self.mirroring.bus.next = self.bus.val();
        self.mirroring.flag.next = self.staged.is.val().mirror;

        self.matcher.bus.next = self.bus.val();
        self.matcher.key.next = self.descriptor.val().fields.into();
        self.matcher.passed_over.next = self.counting_only.all.val();
        self.first.among.next = self.matcher.matching.val();
        self.outcome.next = self.matcher.outcome.val();

        self.is_ruled.d.next = self.descriptor.val().valid
            && self.descriptor.val().class != Class::CardToCard
            && self.descriptor.val().class != Class::BadFcs
            && self.descriptor.val().class != Class::Undersize
            && self.descriptor.val().class != Class::Oversize;
        self.is_control.d.next = self.descriptor.val().class == Class::LinkControl
            || self.descriptor.val().class == Class::Pause;
        self.bank.d.next = self.bus.val().bank;
        self.applying.next = self.mirroring.all.val();
        if !self.is_control.q.val() {
            self.applying.next = !bits::<SECTION_ENTRIES>(0);
        }
        self.acted.d.next.entry = self.matcher.winner.val().entry;
        self.acted.d.next.valid = self.is_ruled.q.val()
            && self.matcher.winner.val().valid
            && self.applying.val().get_bit(self.matcher.winner.val().entry.index());
        self.tried.d.next.entry = self.first.is.val().entry;
        self.tried.d.next.valid = self.is_ruled.q.val()
            && self.first.is.val() != self.matcher.winner.val()
            && self.applying.val().get_bit(self.first.is.val().entry.index());

        self.question.d.next = self.asked.val();
        self.acted_hits.hit.next = self.acted.q.val();
        self.acted_hits.bank.next = self.bank.q.val();
        self.acted_hits.asked.next = self.question.q.val();
        self.tried_hits.hit.next = self.tried.q.val();
        self.tried_hits.bank.next = self.bank.q.val();
        self.tried_hits.asked.next = self.question.q.val();
        self.answer.d.next = self.acted_hits.count.val() | self.tried_hits.count.val();
        self.hits.next = self.answer.q.val();
    }
}
