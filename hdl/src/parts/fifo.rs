use rust_hdl::prelude::*;

use super::{Parameter, Ram, ShortFifo, Style};

/// Wide enough for the level of the deepest queue.
const COUNT: usize = 14;

/// A queue in block RAM or UltraRAM. An item is at the `head` four clocks after its push, and it
/// gives one a clock.
///
/// The user pushes only when it is not `full`, and pops only when `valid`.
#[derive(LogicBlock, Default)]
pub struct Fifo<T: Synth> {
    pub clock: Signal<In, Clock>,
    pub clear: Signal<In, Bit>,
    pub push: Signal<In, Bit>,
    pub item: Signal<In, T>,
    pub pop: Signal<In, Bit>,
    pub valid: Signal<Out, Bit>,
    pub head: Signal<Out, T>,
    pub full: Signal<Out, Bit>,
    capacity: Parameter<COUNT>,
    items: Ram<T, COUNT>,
    writing: DFF<Bits<COUNT>>,
    reading: DFF<Bits<COUNT>>,
    held: DFF<Bits<COUNT>>,
    fetch: Signal<Local, Bit>,
    /// One bit for each clock of the RAM's latency.
    fetching: DFF<Bits<2>>,
    prefetched: ShortFifo<T, 3>,
}

impl<T: Synth> Fifo<T> {
    /// A queue of 2^`depth_bits` items.
    pub fn new(style: Style, depth_bits: usize) -> Self {
        assert!(depth_bits < COUNT);
        Self {
            capacity: Parameter::new(1_usize << depth_bits),
            items: Ram::new(style, depth_bits),
            ..Default::default()
        }
    }
}

impl<T: Synth> Logic for Fifo<T> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, items, prefetched, fetching);
        dff_setup!(self, clock, writing, reading, held);
        self.items.write.next = self.push.val();
        self.items.write_address.next = self.writing.q.val();
        self.items.write_data.next = self.item.val();
        if self.push.val() {
            self.writing.d.next = self.writing.q.val() + 1;
        }

        // Three prefetched items, two on their way and this one fit the short queue.
        self.fetch.next =
            self.reading.q.val() != self.writing.q.val() && !self.prefetched.level.val().get_bit(2);
        self.items.read_address.next = self.reading.q.val();
        self.fetching.d.next = (self.fetching.q.val() << 1).replace_bit(0, self.fetch.val());
        if self.fetch.val() {
            self.reading.d.next = self.reading.q.val() + 1;
        }

        self.prefetched.clear.next = self.clear.val();
        self.prefetched.push.next = self.fetching.q.val().get_bit(1);
        self.prefetched.item.next = self.items.read_data.val();
        self.prefetched.pop.next = self.pop.val();
        self.valid.next = self.prefetched.valid.val();
        self.head.next = self.prefetched.head.val();

        if self.push.val() && !self.pop.val() {
            self.held.d.next = self.held.q.val() + 1;
        }
        if self.pop.val() && !self.push.val() {
            self.held.d.next = self.held.q.val() - 1;
        }
        self.full.next = (self.held.q.val() & self.capacity.val()).any();

        if self.clear.val() {
            self.writing.d.next = 0.into();
            self.reading.d.next = 0.into();
            self.held.d.next = 0.into();
            self.fetching.d.next = 0.into();
        }
    }
}
