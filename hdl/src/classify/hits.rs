use heddle_abi::policy::SECTION_ENTRIES;
use rust_hdl::prelude::*;

use crate::parts::LutRam;
use crate::policy::{ENTRY, Found};

/// A count for each rule, in RAM. It takes a `hit` a clock, and gives the `count` that is `asked`
/// for in one.
#[derive(LogicBlock, Default)]
pub struct Hits {
    pub clock: Signal<In, Clock>,
    pub hit: Signal<In, Found>,
    /// That of the policy which `hit` is of. With another, all counts start from zero.
    pub bank: Signal<In, Bit>,
    pub asked: Signal<In, Bits<ENTRY>>,
    pub count: Signal<Out, Bits<64>>,
    counts: LutRam<Bits<64>, ENTRY>,
    /// The same, for the host to read.
    copies: LutRam<Bits<64>, ENTRY>,
    /// A RAM cannot be cleared in a clock, so other rules' words stand for zero.
    taken: DFF<Bits<SECTION_ENTRIES>>,
    marked: Signal<Local, Bits<SECTION_ENTRIES>>,
    last_bank: DFF<Bit>,
    counting: DFF<Found>,
    old: DFF<Bits<64>>,
    sum: Signal<Local, Bits<64>>,
    answer: DFF<Bits<64>>,
}

impl Logic for Hits {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, counts, copies, last_bank, counting, taken, old, answer);
        self.sum.next = self.old.q.val() + 1;
        self.counts.write.next = self.counting.q.val().valid;
        self.counts.write_address.next = self.counting.q.val().entry;
        self.counts.write_data.next = self.sum.val();
        self.copies.write.next = self.counting.q.val().valid;
        self.copies.write_address.next = self.counting.q.val().entry;
        self.copies.write_data.next = self.sum.val();
        self.marked.next = self.taken.q.val();
        for i in 0..SECTION_ENTRIES {
            if self.counting.q.val().valid && self.counting.q.val().entry.index() == i {
                self.marked.next = self.marked.val().replace_bit(i, true);
            }
        }
        self.taken.d.next = self.marked.val();

        self.counting.d.next = self.hit.val();
        self.counts.read_address.next = self.hit.val().entry;
        self.old.d.next = 0.into();
        self.last_bank.d.next = self.bank.val();
        if self.bank.val() != self.last_bank.q.val() {
            self.taken.d.next = 0.into();
        } else if self.counting.q.val().valid && self.counting.q.val().entry == self.hit.val().entry
        {
            self.old.d.next = self.sum.val();
        } else if self.taken.q.val().get_bit(self.hit.val().entry.index()) {
            self.old.d.next = self.counts.read_data.val();
        }

        self.copies.read_address.next = self.asked.val();
        self.answer.d.next = 0.into();
        if self.taken.q.val().get_bit(self.asked.val().index()) {
            self.answer.d.next = self.copies.read_data.val();
        }
        self.count.next = self.answer.q.val();
    }
}
