use rust_hdl::prelude::*;

use super::{Fifo, ShortFifo, Style};

/// Joins `N` sources that cannot wait into one queue, the first source first. Each has a queue of
/// its own, and a push to a full one is lost. An item is at the `head` five clocks after its push.
#[derive(LogicBlock, Default)]
pub struct Merge<T: Synth, const N: usize> {
    pub clock: Signal<In, Clock>,
    pub clear: Signal<In, Bit>,
    pub pushes: Vec<Signal<In, Bit>>,
    pub items: Vec<Signal<In, T>>,
    pub pop: Signal<In, Bit>,
    pub valid: Signal<Out, Bit>,
    pub head: Signal<Out, T>,
    queues: Vec<Fifo<T>>,
    has_room: Signal<Local, Bit>,
    joined: ShortFifo<T, 2>,
}

impl<T: Synth, const N: usize> Merge<T, N> {
    /// Each source's queue holds 2^`depth_bits` items.
    pub fn new(depth_bits: usize) -> Self {
        Self {
            pushes: (0..N).map(|_| Signal::default()).collect(),
            items: (0..N).map(|_| Signal::default()).collect(),
            queues: (0..N).map(|_| Fifo::new(Style::Block, depth_bits)).collect(),
            ..Default::default()
        }
    }
}

impl<T: Synth, const N: usize> Logic for Merge<T, N> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, joined);
        self.has_room.next = !self.joined.level.val().all();
        self.joined.push.next = false;
        self.joined.item.next = self.queues[0].head.val();
        for i in 0..N {
            self.queues[i].clock.next = self.clock.val();
            self.queues[i].clear.next = self.clear.val();
            self.queues[i].push.next = self.pushes[i].val() && !self.queues[i].full.val();
            self.queues[i].item.next = self.items[i].val();
            self.queues[i].pop.next = false;
            if self.has_room.val() && self.queues[i].valid.val() {
                self.has_room.next = false;
                self.queues[i].pop.next = true;
                self.joined.push.next = true;
                self.joined.item.next = self.queues[i].head.val();
            }
        }
        self.joined.clear.next = self.clear.val();
        self.joined.pop.next = self.pop.val();
        self.valid.next = self.joined.valid.val();
        self.head.next = self.joined.head.val();
    }
}
