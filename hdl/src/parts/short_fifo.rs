use rust_hdl::prelude::*;

use super::LutRam;

/// A queue of fewer than 2^A items in LUTs. An item is at the `head` one clock after its push.
///
/// The user pushes only below that `level`, and pops only when `valid`.
#[derive(LogicBlock, Default)]
pub struct ShortFifo<T: Synth, const A: usize> {
    pub clock: Signal<In, Clock>,
    pub clear: Signal<In, Bit>,
    pub push: Signal<In, Bit>,
    pub item: Signal<In, T>,
    pub pop: Signal<In, Bit>,
    pub valid: Signal<Out, Bit>,
    pub head: Signal<Out, T>,
    pub level: Signal<Out, Bits<A>>,
    items: LutRam<T, A>,
    writing: DFF<Bits<A>>,
    reading: DFF<Bits<A>>,
    held: DFF<Bits<A>>,
    occupied: DFF<Bit>,
}

impl<T: Synth, const A: usize> Logic for ShortFifo<T, A> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, items);
        dff_setup!(self, clock, writing, reading, held, occupied);
        self.items.write.next = self.push.val();
        self.items.write_address.next = self.writing.q.val();
        self.items.write_data.next = self.item.val();
        self.items.read_address.next = self.reading.q.val();
        self.head.next = self.items.read_data.val();
        self.valid.next = self.occupied.q.val();
        self.level.next = self.held.q.val();

        if self.push.val() {
            self.writing.d.next = self.writing.q.val() + 1;
        }
        if self.pop.val() {
            self.reading.d.next = self.reading.q.val() + 1;
        }
        if self.push.val() && !self.pop.val() {
            self.held.d.next = self.held.q.val() + 1;
            self.occupied.d.next = true;
        }
        if self.pop.val() && !self.push.val() {
            self.held.d.next = self.held.q.val() - 1;
            self.occupied.d.next = self.held.q.val() != 1;
        }
        if self.clear.val() {
            self.writing.d.next = 0.into();
            self.reading.d.next = 0.into();
            self.held.d.next = 0.into();
            self.occupied.d.next = false;
        }
    }
}
