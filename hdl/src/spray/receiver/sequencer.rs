//! What the receiver does with a task, step by step.

use rust_hdl::prelude::*;

use crate::bundle::bundle;
use crate::spray::items::{Duty, PAIR, Task};
use crate::spray::per_pair::Focus;

bundle! {
    enum Step {
        Idle,
        Load,
        /// The task is compared with the stream.
        Observe,
        /// Its frame is next, or one that waited for it is.
        Deliver,
        Hold,
        Discard,
        /// The next place in the ring is read...
        Look,
        /// ...and the frame there is taken out.
        Unpark,
        /// The stream ends, with the frames that wait in it.
        Flush,
        Shut,
        Accept,
        Weigh,
        Decide,
    }
}

bundle! {
    /// What happens in this clock. At most one is set.
    struct Doing {
        observes: bool,
        delivers: bool,
        holds: bool,
        discards: bool,
        looks: bool,
        unparks: bool,
        flushes: bool,
        shuts: bool,
        accepts: bool,
        decides: bool,
    }
}

bundle! {
    /// What the sequencer needs to know of the pair in focus.
    struct Readings {
        /// The task's epoch is the stream's.
        is_ours: bool,
        /// Its frame has not come before.
        is_new: bool,
        is_next: bool,
        /// Frames wait for an earlier one.
        has_early: bool,
        may_hold: bool,
        /// There is a frame at the ring's place.
        is_parked: bool,
        has_waited_in_vain: bool,
    }
}

/// A frame that is next takes seven clocks, and one that has to wait fourteen in all. Another pair
/// takes three to load.
#[derive(LogicBlock, Default)]
pub struct Sequencer {
    pub clock: Signal<In, Clock>,
    pub is_idle: Signal<Out, Bit>,
    /// These three count only while it is idle.
    pub begins: Signal<In, Bit>,
    pub offer: Signal<In, Task>,
    pub is_at_hand: Signal<In, Bit>,
    pub readings: Signal<In, Readings>,
    pub may_deliver: Signal<In, Bit>,
    pub may_discard: Signal<In, Bit>,
    pub can_tally: Signal<In, Bit>,
    pub current: Signal<Out, Task>,
    pub focus: Signal<Out, Focus>,
    pub doing: Signal<Out, Doing>,
    pub is_flushing: Signal<Out, Bit>,
    step: DFF<Step>,
    in_hand: DFF<Task>,
    pair: DFF<Bits<PAIR>>,
    /// One bit for each clock until a RAM has answered.
    pause: DFF<Bits<2>>,
    flushing: DFF<Bit>,
}

impl Logic for Sequencer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, pause);
        dff_setup!(self, clock, step, in_hand, pair, flushing);
        self.is_idle.next = self.step.q.val() == Step::Idle;
        self.current.next = self.in_hand.q.val();
        self.is_flushing.next = self.flushing.q.val();
        self.focus.next.pair = self.pair.q.val();
        self.focus.next.is_loading = self.step.q.val() == Step::Load;
        self.focus.next.loads = self.step.q.val() == Step::Load && !self.pause.q.val().get_bit(0);
        self.doing.next.observes =
            self.step.q.val() == Step::Observe && !self.pause.q.val().get_bit(0);
        self.doing.next.delivers = self.step.q.val() == Step::Deliver && self.may_deliver.val();
        self.doing.next.holds = self.step.q.val() == Step::Hold;
        self.doing.next.discards = self.step.q.val() == Step::Discard && self.may_discard.val();
        self.doing.next.looks = self.step.q.val() == Step::Look && !self.pause.q.val().get_bit(0);
        self.doing.next.unparks =
            self.step.q.val() == Step::Unpark && !self.pause.q.val().get_bit(0);
        self.doing.next.flushes = self.step.q.val() == Step::Flush;
        self.doing.next.shuts = self.step.q.val() == Step::Shut && self.can_tally.val();
        self.doing.next.accepts = self.step.q.val() == Step::Accept;
        self.doing.next.decides = self.step.q.val() == Step::Decide;

        self.pause.d.next = self.pause.q.val() >> 1;
        match self.step.q.val() {
            Step::Load => {
                if !self.pause.q.val().get_bit(0) {
                    self.pause.d.next = 3.into();
                    self.step.d.next = Step::Observe;
                }
            }
            Step::Observe => {
                if !self.pause.q.val().get_bit(0) {
                    if self.in_hand.q.val().duty == Duty::Visit {
                        self.step.d.next = Step::Decide;
                    } else if self.in_hand.q.val().duty == Duty::Open && self.readings.val().is_ours
                    {
                        self.step.d.next = Step::Accept;
                    } else if self.in_hand.q.val().duty != Duty::Arrive {
                        self.step.d.next = Step::Flush;
                    } else if !self.readings.val().is_ours || !self.readings.val().is_new {
                        self.step.d.next = Step::Discard;
                    } else if self.readings.val().is_next {
                        self.step.d.next = Step::Deliver;
                    } else if self.readings.val().may_hold {
                        self.step.d.next = Step::Hold;
                    } else {
                        self.step.d.next = Step::Discard;
                    }
                }
            }
            Step::Deliver => {
                self.pause.d.next = 3.into();
                if self.may_deliver.val() && self.readings.val().has_early {
                    self.step.d.next = Step::Look;
                } else if self.may_deliver.val() {
                    self.step.d.next = Step::Weigh;
                }
            }
            Step::Discard => {
                if self.may_discard.val() && self.flushing.q.val() {
                    self.step.d.next = Step::Flush;
                } else if self.may_discard.val() {
                    self.step.d.next = Step::Weigh;
                }
            }
            Step::Look => {
                if !self.pause.q.val().get_bit(0) {
                    self.pause.d.next = 3.into();
                    if self.readings.val().is_parked {
                        self.step.d.next = Step::Unpark;
                    } else if self.flushing.q.val() {
                        self.step.d.next = Step::Flush;
                    } else {
                        self.step.d.next = Step::Decide;
                    }
                }
            }
            Step::Unpark => {
                if !self.pause.q.val().get_bit(0) && self.flushing.q.val() {
                    self.step.d.next = Step::Discard;
                } else if !self.pause.q.val().get_bit(0) {
                    self.step.d.next = Step::Deliver;
                }
            }
            Step::Flush => {
                self.flushing.d.next = true;
                self.pause.d.next = 3.into();
                self.step.d.next = Step::Shut;
                if self.readings.val().has_early {
                    self.step.d.next = Step::Look;
                }
            }
            Step::Shut => {
                self.flushing.d.next = false;
                if self.can_tally.val() && self.in_hand.q.val().duty == Duty::Open {
                    self.step.d.next = Step::Accept;
                } else if self.can_tally.val() {
                    self.step.d.next = Step::Weigh;
                }
            }
            Step::Weigh => self.step.d.next = Step::Decide,
            Step::Decide => {
                self.step.d.next = Step::Idle;
                if self.in_hand.q.val().duty == Duty::Visit
                    && self.readings.val().has_waited_in_vain
                {
                    self.step.d.next = Step::Flush;
                }
            }
            Step::Idle => {
                self.in_hand.d.next = self.offer.val();
                self.pause.d.next = 3.into();
                if self.begins.val() {
                    self.pair.d.next = self.offer.val().pair;
                    self.step.d.next = Step::Load;
                    if self.is_at_hand.val() {
                        self.step.d.next = Step::Observe;
                    }
                }
            }
            _ => self.step.d.next = Step::Weigh,
        }
    }
}
