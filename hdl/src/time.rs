//! The time, in the forms that the core needs.

use heddle_abi::flow::TICK_SHIFT;
use rust_hdl::prelude::*;

use crate::abi::TICK_BITS;
use crate::bundle::bundle;
use crate::parts::Const;

/// The width of a span of nanoseconds.
pub const SPAN: usize = 32;

bundle! {
    /// The time as of a few clocks ago.
    struct Time {
        now: Bits<64>,
        /// Nanoseconds since the clock before, up to the most that fit. A bench may stop the clock
        /// while the core is idle, so timers count this and not clocks.
        elapsed: Bits<SPAN>,
        ticks: Bits<TICK_BITS>,
    }
}

/// Follows `now`, which must not go back.
#[derive(LogicBlock, Default)]
pub struct Timekeeper {
    pub clock: Signal<In, Clock>,
    pub now: Signal<In, Bits<64>>,
    pub current: Signal<Out, Time>,
    tick_shift: Const<6, { TICK_SHIFT as u64 }>,
    sampled: DFF<Bits<64>>,
    step: DFF<Bits<64>>,
    derived: DFF<Time>,
}

impl Logic for Timekeeper {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, sampled, step, derived);
        self.sampled.d.next = self.now.val();
        self.step.d.next = self.now.val() - self.sampled.q.val();
        self.derived.d.next.now = self.sampled.q.val();
        self.derived.d.next.ticks =
            self.sampled.q.val().get_bits::<TICK_BITS>(self.tick_shift.val().index());
        self.derived.d.next.elapsed = self.step.q.val().get_bits::<SPAN>(0);
        if self.step.q.val().get_bits::<SPAN>(32).any() {
            self.derived.d.next.elapsed = !bits::<SPAN>(0);
        }
        self.current.next = self.derived.q.val();
    }
}

/// Counts nanoseconds down to zero. A `load` shows in the next clock.
#[derive(LogicBlock, Default)]
pub struct Countdown {
    pub clock: Signal<In, Clock>,
    pub elapsed: Signal<In, Bits<SPAN>>,
    pub load: Signal<In, Bit>,
    pub span: Signal<In, Bits<SPAN>>,
    pub running: Signal<Out, Bit>,
    /// How much of `elapsed` it ran for.
    pub spent: Signal<Out, Bits<SPAN>>,
    left: DFF<Bits<SPAN>>,
    unfinished: DFF<Bit>,
}

impl Logic for Countdown {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, left, unfinished);
        if self.left.q.val() > self.elapsed.val() {
            self.spent.next = self.elapsed.val();
            self.left.d.next = self.left.q.val() - self.elapsed.val();
            self.unfinished.d.next = true;
        } else {
            self.spent.next = self.left.q.val();
            self.left.d.next = 0.into();
            self.unfinished.d.next = false;
        }
        if self.load.val() {
            self.left.d.next = self.span.val();
            self.unfinished.d.next = self.span.val().any();
        }
        self.running.next = self.unfinished.q.val();
    }
}
