use heddle_abi::policy::SECTION_ENTRIES;
use rust_hdl::prelude::*;

use super::slice::DIGIT;
use crate::abi::{Counts, Edition, Section};
use crate::bundle::bundle;
use crate::parts::Delay;

/// The width of an entry's number in its section.
pub const ENTRY: usize = clog2(SECTION_ENTRIES);

bundle! {
    /// One step of a commit: an entry is tried on a digit.
    struct Trial {
        entry: Bits<ENTRY>,
        section: Section,
        digit: Bits<DIGIT>,
        valid: bool,
        /// The entry is the first to be tried on this digit.
        starts: bool,
        /// The entry is one of the section's.
        applies: bool,
    }
}

bundle! {
    enum CommitStep {
        Resting,
        Measure,
        Prepare,
        Run,
        Drain,
    }
}

/// Steps through a commit, in 32 clocks for each entry that matches and about 270 more. It fills the
/// spare bank and then swaps the banks in one clock, so every frame sees the old policy or the new.
#[derive(LogicBlock, Default)]
pub struct Sequencer {
    pub clock: Signal<In, Clock>,
    pub commit: Signal<In, Bit>,
    /// Held until the commit is done.
    pub staged: Signal<In, Edition>,
    pub abort: Signal<In, Bit>,
    pub busy: Signal<Out, Bit>,
    pub trial: Signal<Out, Trial>,
    /// The banks swap at the end of this clock.
    pub swaps: Signal<Out, Bit>,
    pub bank: Signal<Out, Bit>,
    pub in_force: Signal<Out, Edition>,
    pub committed: Signal<Out, Bit>,
    step: DFF<CommitStep>,
    section: DFF<Bits<{ Section::BITS }>>,
    named: Signal<Local, Section>,
    counts: Signal<Local, Bits<{ Counts::BITS }>>,
    count: DFF<Bits<{ ENTRY + 1 }>>,
    highest: DFF<Bits<ENTRY>>,
    top_entry: Signal<Local, Bits<ENTRY>>,
    entry: DFF<Bits<ENTRY>>,
    digit: DFF<Bits<DIGIT>>,
    /// Long enough for the last trial to land.
    drained: Delay<Bit, 4>,
    current_bank: DFF<Bit>,
    current: DFF<Edition>,
    has_swapped: DFF<Bit>,
}

// The kernel cannot name them.
const _: () = assert!(ENTRY == 6 && heddle_abi::Section::Settings as usize == 6);

impl Logic for Sequencer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, drained);
        dff_setup!(self, clock, step, section, count, highest, entry, digit);
        dff_setup!(self, clock, current_bank, current, has_swapped);
        self.named.next = self.section.q.val().into();
        self.counts.next = self.staged.val().counts.into();
        self.trial.next.entry = self.entry.q.val();
        self.trial.next.section = self.named.val();
        self.trial.next.digit = self.digit.q.val();
        self.trial.next.valid = self.step.q.val() == CommitStep::Run;
        self.trial.next.starts = self.entry.q.val() == self.highest.q.val();
        self.trial.next.applies = bit_cast::<7, ENTRY>(self.entry.q.val()) < self.count.q.val();

        // An empty section still has its rows cleared, and so has every setting.
        self.top_entry.next = 0.into();
        if self.named.val() == Section::Settings || self.count.q.val().get_bit(6) {
            self.top_entry.next = 63.into();
        } else if self.count.q.val().any() {
            self.top_entry.next = self.count.q.val().get_bits::<ENTRY>(0) - 1;
        }
        self.drained.d.next = self.step.q.val() == CommitStep::Drain;
        self.swaps.next =
            self.step.q.val() == CommitStep::Drain && self.drained.q.val() && !self.abort.val();

        match self.step.q.val() {
            CommitStep::Measure => {
                for i in 0..7 {
                    if self.section.q.val().index() == i {
                        self.count.d.next = self.counts.val().get_bits::<7>(7 * i);
                    }
                }
                self.step.d.next = CommitStep::Prepare;
            }
            CommitStep::Prepare => {
                self.highest.d.next = self.top_entry.val();
                self.entry.d.next = self.top_entry.val();
                self.digit.d.next = 0.into();
                self.step.d.next = CommitStep::Run;
            }
            CommitStep::Run => {
                self.entry.d.next = self.entry.q.val() - 1;
                if !self.entry.q.val().any() {
                    self.entry.d.next = self.highest.q.val();
                    self.digit.d.next = self.digit.q.val() + 1;
                    if self.named.val() == Section::Settings {
                        self.step.d.next = CommitStep::Drain;
                    } else if self.digit.q.val().all() {
                        self.section.d.next = self.section.q.val() + 1;
                        self.step.d.next = CommitStep::Measure;
                    }
                }
            }
            CommitStep::Drain => {
                if self.swaps.val() {
                    self.current_bank.d.next = !self.current_bank.q.val();
                    self.current.d.next = self.staged.val();
                    self.has_swapped.d.next = true;
                    self.step.d.next = CommitStep::Resting;
                }
            }
            _ => {
                self.section.d.next = 0.into();
                if self.commit.val() {
                    self.step.d.next = CommitStep::Measure;
                }
            }
        }
        if self.abort.val() {
            self.step.d.next = CommitStep::Resting;
        }
        self.busy.next = self.step.q.val() != CommitStep::Resting;
        self.bank.next = self.current_bank.q.val();
        self.in_force.next = self.current.q.val();
        self.committed.next = self.has_swapped.q.val();
    }
}
