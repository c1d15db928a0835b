use heddle_abi::spray::MOST_KEPT_FRAMES;
use heddle_abi::spray::sender::{
    LONG_WAIT, MOST_DOUBLINGS, MOST_WINDOW, OVERTAKEN, REST, SMALL_WINDOW, UNANSWERED,
};
use rust_hdl::prelude::*;

use super::paths::FLIGHT;
use super::terms::{Doing, Stock, Wish};
use super::window::{WINDOW, Window};
use crate::abi::Feedback;
use crate::bundle::bundle;
use crate::parts::Const;
use crate::spray::per_pair::{Focus, PerPair};

/// The width of a round trip in eighths of a tick, and of the longest wait for feedback.
const EIGHTHS: usize = 17;

bundle! {
    /// What starts afresh with each epoch. Times are the low bits of ticks.
    struct Progress {
        /// The sequence number of the oldest kept frame.
        oldest: Bits<16>,
        serial: Bits<16>,
        marked: Bits<16>,
        round_trip: Bits<EIGHTHS>,
        needs_repair: bool,
        /// How long it waits for feedback, and how often that has been in vain.
        patience: Bits<EIGHTHS>,
        vain_waits: Bits<2>,
        began: Bits<16>,
        last_sent: Bits<16>,
        expecting_since: Bits<16>,
        stalled_since: Bits<16>,
    }
}

/// Says when a pair may send, and when a frame is lost. Its flags follow a change by one clock.
#[derive(LogicBlock, Default)]
pub struct Stream {
    pub clock: Signal<In, Clock>,
    pub now: Signal<In, Bits<16>>,
    pub silence: Signal<In, Bits<14>>,
    pub focus: Signal<In, Focus>,
    pub doing: Signal<In, Doing>,
    pub wished: Signal<In, Wish>,
    pub stock: Signal<In, Stock>,
    pub feedback: Signal<In, Feedback>,
    pub flight: Signal<In, Bits<FLIGHT>>,
    pub echoed: Signal<In, Bits<FLIGHT>>,
    /// These two are of the oldest kept frame.
    pub sent_at: Signal<In, Bits<16>>,
    pub has_passed: Signal<In, Bit>,
    /// The feedback is new, and releases no more than is kept.
    pub is_news: Signal<Out, Bit>,
    /// The frames that are yet to be freed.
    pub releases: Signal<Out, Bits<10>>,
    pub is_open: Signal<Out, Bit>,
    pub needs_repair: Signal<Out, Bit>,
    pub is_unanswered: Signal<Out, Bit>,
    pub is_stalled: Signal<Out, Bit>,
    pub is_window_small: Signal<Out, Bit>,
    /// It has sprayed for longer than a frame may wait.
    pub is_under_way: Signal<Out, Bit>,
    pub oldest: Signal<Out, Bits<16>>,
    pub allowance: Signal<Out, Bits<WINDOW>>,
    pub round_trip: Signal<Out, Bits<EIGHTHS>>,
    most_frames: Const<10, { MOST_KEPT_FRAMES as u64 }>,
    most_units: Const<16, { MOST_WINDOW as u64 }>,
    small_window: Const<WINDOW, { SMALL_WINDOW as u64 }>,
    rest: Const<16, { REST as u64 }>,
    long_wait: Const<16, { LONG_WAIT as u64 }>,
    overtaken: Const<16, { OVERTAKEN as u64 }>,
    unanswered: Const<EIGHTHS, { UNANSWERED as u64 }>,
    most_vain_waits: Const<2, { MOST_DOUBLINGS as u64 + 1 }>,
    it: PerPair<Progress>,
    window: Window,
    span: Signal<Local, Bits<16>>,
    released: Signal<Local, Bits<16>>,
    news: DFF<Bit>,
    opened: DFF<Bit>,
    overdue: DFF<Bit>,
    stalled: DFF<Bit>,
    has_rested: DFF<Bit>,
    under_way: DFF<Bit>,
    newly_marked: DFF<Bits<16>>,
    measured: DFF<Bits<16>>,
    sample: DFF<Bits<EIGHTHS>>,
    smoothed: DFF<Bits<EIGHTHS>>,
    first_patience: DFF<Bits<EIGHTHS>>,
    overtaken_by: DFF<Bits<16>>,
    allowed: DFF<Bits<16>>,
    is_overtaken: DFF<Bit>,
    unfreed: DFF<Bits<10>>,
}

impl Stream {
    pub fn new(pair_bits: usize) -> Self {
        Self { it: PerPair::new(pair_bits), window: Window::new(pair_bits), ..Default::default() }
    }
}

impl Logic for Stream {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, window, news, opened, overdue, stalled, has_rested, under_way);
        clock!(self, clock, newly_marked, measured, sample, smoothed, first_patience);
        clock!(self, clock, overtaken_by, allowed, is_overtaken);
        dff_setup!(self, clock, it, unfreed);
        self.it.focus.next = self.focus.val();
        self.window.focus.next = self.focus.val();
        self.opened.d.next = (self.flight.val()
            < bit_cast::<FLIGHT, WINDOW>(self.window.units.val())
            || self.stock.val().kept_units < bit_cast::<16, WINDOW>(self.window.units.val()))
            && self.stock.val().kept_units < self.most_units.val()
            && self.stock.val().kept_frames < self.most_frames.val();
        self.span.next = self.now.val() - self.it.q.val().expecting_since;
        self.overdue.d.next = bit_cast::<EIGHTHS, 16>(self.span.val()) >= self.it.q.val().patience;
        self.span.next = self.now.val() - self.it.q.val().stalled_since;
        self.stalled.d.next = self.span.val() >= bit_cast::<16, 14>(self.silence.val());
        self.span.next = self.now.val() - self.it.q.val().last_sent;
        self.has_rested.d.next = self.span.val() >= self.rest.val();
        self.span.next = self.now.val() - self.it.q.val().began;
        self.under_way.d.next = self.span.val() > self.long_wait.val();
        self.is_open.next = self.opened.q.val();
        self.needs_repair.next = self.it.q.val().needs_repair;
        self.is_unanswered.next = self.overdue.q.val() && !self.it.q.val().needs_repair;
        self.is_stalled.next = self.stalled.q.val();
        self.is_window_small.next = self.window.units.val() < self.small_window.val();
        self.is_under_way.next = self.under_way.q.val();
        self.oldest.next = self.it.q.val().oldest;
        self.allowance.next = self.window.units.val();
        self.round_trip.next = self.it.q.val().round_trip;

        self.span.next = self.feedback.val().serial - self.it.q.val().serial;
        self.released.next = self.feedback.val().release - self.it.q.val().oldest;
        self.news.d.next = self.span.val().any()
            && !self.span.val().get_bit(15)
            && self.released.val() <= bit_cast::<16, 10>(self.stock.val().kept_frames);
        self.is_news.next = self.news.q.val();
        self.newly_marked.d.next = self.feedback.val().marked - self.it.q.val().marked;
        // No round trip counts as longer than the silence that ends a stream.
        self.measured.d.next = self.now.val() - self.feedback.val().time;
        self.sample.d.next = bit_cast::<EIGHTHS, 16>(self.measured.q.val());
        if self.measured.q.val() > bit_cast::<16, 14>(self.silence.val()) {
            self.sample.d.next = bit_cast::<EIGHTHS, 14>(self.silence.val());
        }
        self.smoothed.d.next =
            self.it.q.val().round_trip - (self.it.q.val().round_trip >> 3) + self.sample.q.val();
        self.first_patience.d.next = self.unanswered.val() + (self.it.q.val().round_trip >> 2);
        self.overtaken_by.d.next = self.feedback.val().time - self.sent_at.val();
        self.allowed.d.next =
            self.overtaken.val() + bit_cast::<16, EIGHTHS>(self.it.q.val().round_trip >> 3);
        self.is_overtaken.d.next = !self.overtaken_by.q.val().get_bit(15)
            && self.overtaken_by.q.val() > self.allowed.q.val();
        self.window.arrived.next = self.echoed.val();
        self.window.marked.next = self.newly_marked.q.val();
        self.window.is_backlogged.next = self.stock.val().has_waiting;
        self.window.adjusts.next = self.doing.val().judges;
        self.window.restarts.next = self.doing.val().starts
            || (self.doing.val().stamps && !self.stock.val().keeps_any && self.has_rested.q.val());

        if self.doing.val().starts {
            self.it.d.next.oldest = 0.into();
            self.it.d.next.round_trip = self.sample.q.val() << 3;
        }
        if self.doing.val().starts || self.doing.val().judges {
            self.it.d.next.serial = self.feedback.val().serial;
            self.it.d.next.marked = self.feedback.val().marked;
        }
        if self.doing.val().learns {
            self.unfreed.d.next = self.released.val().get_bits::<10>(0);
        }
        if self.doing.val().frees {
            self.unfreed.d.next = self.unfreed.q.val() - 1;
            self.it.d.next.oldest = self.it.q.val().oldest + 1;
            self.it.d.next.needs_repair = false;
            self.it.d.next.stalled_since = self.now.val();
        }
        if self.doing.val().judges {
            self.it.d.next.round_trip = self.smoothed.q.val();
            self.it.d.next.needs_repair = self.it.q.val().needs_repair
                || (self.stock.val().keeps_any
                    && (self.has_passed.val() || self.is_overtaken.q.val()));
        }
        if self.doing.val().judges || (self.doing.val().stamps && !self.stock.val().keeps_any) {
            self.it.d.next.expecting_since = self.now.val();
            self.it.d.next.patience = self.first_patience.q.val();
            self.it.d.next.vain_waits = 0.into();
        }
        if self.doing.val().stamps {
            self.it.d.next.last_sent = self.now.val();
            if !self.stock.val().keeps_any {
                self.it.d.next.stalled_since = self.now.val();
            }
        }
        if self.doing.val().blames || self.doing.val().forgoes {
            self.it.d.next.needs_repair = false;
            self.it.d.next.expecting_since = self.now.val();
        }
        if self.doing.val().acts {
            match self.wished.val() {
                Wish::Begin => self.it.d.next.began = self.now.val(),
                Wish::Abandon => self.unfreed.d.next = self.stock.val().kept_frames,
                Wish::Repair => {
                    self.it.d.next.needs_repair = true;
                    if self.it.q.val().vain_waits != self.most_vain_waits.val() {
                        self.it.d.next.vain_waits = self.it.q.val().vain_waits + 1;
                        if self.it.q.val().vain_waits.any() {
                            self.it.d.next.patience = self.it.q.val().patience << 1;
                        }
                    }
                }
                _ => {}
            }
        }
        self.releases.next = self.unfreed.q.val();
    }
}
