use rust_hdl::prelude::*;

use crate::abi::PortSettings;
use crate::time::{Countdown, SPAN};

/// Follows the pauses that a port receives for one priority, and contains a storm of them. The queue
/// is `blocked` three clocks after its pause is `named`.
#[derive(LogicBlock, Default)]
pub struct Obedience {
    pub clock: Signal<In, Clock>,
    pub elapsed: Signal<In, Bits<SPAN>>,
    pub settings: Signal<In, PortSettings>,
    pub lossless: Signal<In, Bit>,
    /// A PFC frame gives this priority its `quanta`.
    pub named: Signal<In, Bit>,
    pub quanta: Signal<In, Bits<16>>,
    /// Its queue holds a frame.
    pub waiting: Signal<In, Bit>,
    pub blocked: Signal<Out, Bit>,
    pub paused_for: Signal<Out, Bits<SPAN>>,
    pub storm_begins: Signal<Out, Bit>,
    wide_quanta: Signal<Local, Bits<SPAN>>,
    span: DFF<Bits<SPAN>>,
    renewed: DFF<Bit>,
    xoff: DFF<Bit>,
    pause: Countdown,
    blocking: DFF<Bit>,
    stalled: DFF<Bit>,
    in_storm: DFF<Bit>,
    /// Until a stall is a storm; in a storm, until it is over.
    watch: Countdown,
}

impl Logic for Obedience {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, span, renewed, xoff, pause, blocking, stalled, watch);
        dff_setup!(self, clock, in_storm);
        self.wide_quanta.next = bit_cast::<SPAN, 16>(self.quanta.val());
        self.span.d.next =
            (self.wide_quanta.val() << 2) + self.wide_quanta.val() + (self.wide_quanta.val() >> 3);
        self.renewed.d.next = self.named.val();
        self.xoff.d.next = self.named.val() && self.quanta.val().any();
        self.pause.elapsed.next = self.elapsed.val();
        self.pause.load.next = self.renewed.q.val();
        self.pause.span.next = self.span.q.val();
        self.paused_for.next = self.pause.spent.val();
        self.blocking.d.next =
            self.pause.running.val() && self.lossless.val() && !self.in_storm.q.val();
        self.blocked.next = self.blocking.q.val();

        self.stalled.d.next =
            self.blocking.q.val() && self.waiting.val() && self.settings.val().storm_ns.any();
        self.storm_begins.next =
            !self.in_storm.q.val() && self.stalled.q.val() && !self.watch.running.val();
        self.watch.elapsed.next = self.elapsed.val();
        self.watch.span.next = self.settings.val().storm_ns;
        if self.storm_begins.val() || (self.in_storm.q.val() && self.xoff.q.val()) {
            self.in_storm.d.next = true;
            self.watch.load.next = true;
            self.watch.span.next = self.settings.val().recovery_ns;
        } else if self.in_storm.q.val() {
            self.in_storm.d.next = self.watch.running.val();
            self.watch.load.next = !self.watch.running.val();
        } else {
            self.watch.load.next = !self.stalled.q.val();
        }
    }
}
