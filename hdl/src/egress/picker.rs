use heddle_abi::settings::PRIORITIES;
use rust_hdl::prelude::*;

use super::QUEUES;
use super::credit::Credit;
use super::queue::Movement;

/// Picks the queue that gives the next frame, in one clock and at most every second: the express
/// queue, else the highest strict one, else the highest weighted one that has credit.
///
/// Credit is refilled a little before it runs out, so that the port does not wait for it.
#[derive(LogicBlock, Default)]
pub struct Picker {
    pub clock: Signal<In, Clock>,
    /// The queues that hold a frame and are not paused. The express queue's bit is the highest.
    pub ready: Signal<In, Bits<QUEUES>>,
    pub weights: [Signal<In, Bits<7>>; PRIORITIES],
    pub wanted: Signal<In, Bit>,
    /// No bit, or that of the queue that gives a frame in this clock.
    pub pick: Signal<Out, Bits<QUEUES>>,
    pub picking: Signal<Out, Bit>,
    /// That frame, a clock later.
    pub left: Signal<In, Movement>,
    credits: [Credit; PRIORITIES],
    weighted: DFF<Bits<QUEUES>>,
    has_weight: Signal<Local, Bits<QUEUES>>,
    solvent: Signal<Local, Bits<QUEUES>>,
    ample: Signal<Local, Bits<QUEUES>>,
    refilling: DFF<Bits<QUEUES>>,
    eligible: Signal<Local, Bits<QUEUES>>,
    highest: Signal<Local, Bits<QUEUES>>,
    picked: DFF<Bits<QUEUES>>,
    has_picked: DFF<Bit>,
}

impl Logic for Picker {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, weighted, refilling, picked, has_picked);
        self.has_weight.next = 0.into();
        self.solvent.next = 0.into();
        self.ample.next = 0.into();
        for i in 0..PRIORITIES {
            self.credits[i].clock.next = self.clock.val();
            self.credits[i].weight.next = self.weights[i].val();
            self.credits[i].refills.next = self.refilling.q.val().get_bit(i);
            self.credits[i].leaves.next = self.picked.q.val().get_bit(i);
            self.credits[i].left.next = self.left.val();
            self.has_weight.next =
                self.has_weight.val().replace_bit(i, self.weights[i].val().any());
            self.solvent.next = self.solvent.val().replace_bit(i, self.credits[i].solvent.val());
            self.ample.next = self.ample.val().replace_bit(i, self.credits[i].ample.val());
        }
        self.weighted.d.next = self.has_weight.val();
        self.refilling.d.next = 0.into();
        if (self.ready.val() & self.weighted.q.val() & self.ample.val()) == 0 {
            self.refilling.d.next = self.ready.val() & self.weighted.q.val();
        }

        self.eligible.next = self.ready.val() & !self.weighted.q.val();
        if !self.eligible.val().any() {
            self.eligible.next = self.ready.val() & self.solvent.val();
        }
        self.highest.next = 0.into();
        for i in 0..QUEUES {
            if self.eligible.val().get_bit(i) {
                self.highest.next = bits::<QUEUES>(0).replace_bit(i, true);
            }
        }
        self.picked.d.next = 0.into();
        self.has_picked.d.next = false;
        if self.wanted.val() && !self.has_picked.q.val() {
            self.picked.d.next = self.highest.val();
            self.has_picked.d.next = self.eligible.val().any();
        }
        self.pick.next = self.picked.q.val();
        self.picking.next = self.has_picked.q.val();
    }
}
