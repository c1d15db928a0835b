use heddle_abi::policy::SECTION_ENTRIES;
use rust_hdl::prelude::*;

use super::sequencer::ENTRY;
use crate::bundle::bundle;

// The kernel cannot name it.
const _: () = assert!(SECTION_ENTRIES == 64);

bundle! {
    /// One of a section's entries, or none.
    struct Found {
        entry: Bits<ENTRY>,
        valid: bool,
    }
}

/// Finds the lowest of a set of entries, in two clocks.
#[derive(LogicBlock, Default)]
pub struct First {
    pub clock: Signal<In, Clock>,
    pub among: Signal<In, Bits<SECTION_ENTRIES>>,
    pub is: Signal<Out, Found>,
    set: DFF<Bits<SECTION_ENTRIES>>,
    members: Signal<Local, Bits<8>>,
    first_member: Signal<Local, Bits<ENTRY>>,
    found: DFF<Found>,
}

impl Logic for First {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, set, found);
        self.set.d.next = self.among.val();
        // Eight groups of eight entries, because one chain of 64 maps too deep.
        self.found.d.next.entry = 0.into();
        for group in 0..8 {
            self.members.next = self.set.q.val().get_bits::<8>(8 * (7 - group));
            self.first_member.next = 0.into();
            for i in 0..8 {
                if self.members.val().get_bit(7 - i) {
                    self.first_member.next = (7 - i).to_bits::<ENTRY>();
                }
            }
            if self.members.val().any() {
                self.found.d.next.entry =
                    self.first_member.val() | (8 * (7 - group)).to_bits::<ENTRY>();
            }
        }
        self.found.d.next.valid = self.set.q.val().any();
        self.is.next = self.found.q.val();
    }
}
