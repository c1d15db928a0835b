use heddle_abi::policy::SECTION_ENTRIES;
use rust_hdl::prelude::*;

use super::MatcherBus;
use super::sequencer::Trial;
use crate::abi::Section;
use crate::parts::Delay;

/// One flag of each rule, all at once. They are those of the policy that a key met `EARLIER` + 1
/// clocks ago.
#[derive(LogicBlock, Default)]
pub struct Flags<const EARLIER: usize> {
    pub clock: Signal<In, Clock>,
    pub bus: Signal<In, MatcherBus>,
    /// That of the entry on the bus.
    pub flag: Signal<In, Bit>,
    pub all: Signal<Out, Bits<SECTION_ENTRIES>>,
    trial: Signal<Local, Trial>,
    staged: DFF<Bits<SECTION_ENTRIES>>,
    coming_bank: Delay<Bit, EARLIER>,
    bank: DFF<Bit>,
    in_force: DFF<Bits<SECTION_ENTRIES>>,
}

impl<const EARLIER: usize> Logic for Flags<EARLIER> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, coming_bank, bank);
        dff_setup!(self, clock, staged, in_force);
        // Entries come from the last to the first. What stays above the last matches nothing.
        self.trial.next = self.bus.val().trial;
        if self.trial.val().valid && self.trial.val().section == Section::Rules {
            self.staged.d.next = (self.staged.q.val() << 1).replace_bit(0, self.flag.val());
        }
        self.coming_bank.d.next = self.bus.val().bank;
        self.bank.d.next = self.coming_bank.q.val();
        if self.coming_bank.q.val() != self.bank.q.val() {
            self.in_force.d.next = self.staged.q.val();
        }
        self.all.next = self.in_force.q.val();
    }
}
