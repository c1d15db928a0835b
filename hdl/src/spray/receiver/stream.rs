use heddle_abi::spray::receiver::{LEAST_UNITS, REPORT_RELEASED, REPORT_TICKS, REPORT_UNITS};
use heddle_abi::spray::{MOST_KEPT_FRAMES, PORT_RANGE};
use rust_hdl::prelude::*;

use super::sequencer::Doing;
use crate::abi::Feedback;
use crate::bundle::bundle;
use crate::parts::Const;
use crate::spray::alarms::Alarm;
use crate::spray::items::{Duty, Parcel, Report, Task};
use crate::spray::per_pair::{Focus, PerPair};

/// The ticks between looks at a stream that only waits for a missing frame.
const POLL: u64 = 64;

bundle! {
    /// Times are the low bits of ticks.
    struct Reception {
        is_open: bool,
        epoch: Bits<16>,
        /// These four are as its next feedback has them.
        serial: Bits<16>,
        release: Bits<16>,
        marked: Bits<16>,
        time: Bits<16>,
        /// That of its feedback.
        port: Bits<16>,
        /// The highest sequence number that has come.
        highest: Bits<16>,
        stalled_since: Bits<16>,
        /// The units that have come since the last feedback.
        unreported: Bits<11>,
        has_news: bool,
        report_at: Bits<16>,
        /// Feedback follows when no frame waits any more.
        owes_report: bool,
    }
}

/// Places each arrival in its stream, and says when feedback is due. What it says of a task is known
/// after two clocks.
#[derive(LogicBlock, Default)]
pub struct Stream {
    pub clock: Signal<In, Clock>,
    pub now: Signal<In, Bits<16>>,
    pub draw: Signal<In, Bits<16>>,
    pub silence: Signal<In, Bits<14>>,
    pub focus: Signal<In, Focus>,
    pub doing: Signal<In, Doing>,
    pub current: Signal<In, Task>,
    /// The frame that is delivered.
    pub parcel: Signal<In, Parcel>,
    pub has_early: Signal<In, Bit>,
    pub is_parked: Signal<In, Bit>,
    pub is_ours: Signal<Out, Bit>,
    pub is_new: Signal<Out, Bit>,
    pub is_next: Signal<Out, Bit>,
    /// The task is an arrival of this stream, and is observed now.
    pub notes: Signal<Out, Bit>,
    pub late: Signal<Out, Bits<8>>,
    pub has_waited_in_vain: Signal<Out, Bit>,
    /// A clock after it decides, and without the echoes.
    pub report: Signal<Out, Report>,
    pub alarm: Signal<Out, Alarm>,
    most_ahead: Const<16, { MOST_KEPT_FRAMES as u64 }>,
    least_units: Const<8, { LEAST_UNITS as u64 }>,
    report_units: Const<11, { REPORT_UNITS as u64 }>,
    report_released: Const<16, { REPORT_RELEASED as u64 }>,
    report_ticks: Const<16, { REPORT_TICKS as u64 }>,
    poll: Const<16, POLL>,
    port_range: Const<16, { PORT_RANGE as u64 }>,
    it: PerPair<Reception>,
    arrival: Signal<Local, Parcel>,
    span: Signal<Local, Bits<16>>,
    ours: DFF<Bit>,
    ahead: DFF<Bits<16>>,
    overtaken: DFF<Bits<16>>,
    weight: DFF<Bits<8>>,
    in_window: DFF<Bit>,
    at_front: DFF<Bit>,
    lateness: DFF<Bits<32>>,
    is_due: DFF<Bit>,
    in_vain: DFF<Bit>,
    released: DFF<Bits<16>>,
    is_asked: DFF<Bit>,
    reports: Signal<Local, Bit>,
    feedback: Signal<Local, Feedback>,
    reported: DFF<Report>,
}

impl Stream {
    pub fn new(pair_bits: usize) -> Self {
        Self { it: PerPair::new(pair_bits), ..Default::default() }
    }
}

impl Logic for Stream {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, ours, ahead, overtaken, weight, in_window, at_front, lateness);
        clock!(self, clock, is_due, in_vain, reported);
        dff_setup!(self, clock, it, released, is_asked);
        self.it.focus.next = self.focus.val();
        self.arrival.next = self.current.val().parcel;
        self.ours.d.next = self.current.val().exists
            && self.it.q.val().is_open
            && self.it.q.val().epoch == self.current.val().epoch;
        self.ahead.d.next = self.current.val().sequence - self.it.q.val().release;
        self.overtaken.d.next = self.it.q.val().highest - self.current.val().sequence;
        self.weight.d.next = self.arrival.val().units;
        if self.arrival.val().units < self.least_units.val() {
            self.weight.d.next = self.least_units.val();
        }
        self.in_window.d.next = self.ahead.q.val() < self.most_ahead.val();
        self.at_front.d.next = self.ahead.q.val() == 0;
        self.lateness.d.next = bit_cast::<16, 9>(self.overtaken.q.val().get_bits::<9>(0))
            * bit_cast::<16, 8>(self.arrival.val().units);
        self.is_ours.next = self.ours.q.val();
        self.is_new.next = self.in_window.q.val() && !self.is_parked.val();
        self.is_next.next = self.at_front.q.val();
        self.notes.next = self.doing.val().observes
            && self.current.val().duty == Duty::Arrive
            && self.ours.q.val();
        self.late.next = self.lateness.q.val().get_bits::<8>(6);
        // A repair is late through no fault of its path.
        if !self.is_new.val() || self.current.val().urgent || self.overtaken.q.val().get_bit(15) {
            self.late.next = 0.into();
        } else if self.lateness.q.val().get_bits::<3>(14).any() {
            self.late.next = 255.into();
        }

        if self.doing.val().observes {
            self.released.d.next = 0.into();
        }
        if self.notes.val() {
            if self.is_new.val() && self.overtaken.q.val().get_bit(15) {
                self.it.d.next.highest = self.current.val().sequence;
            }
            if self.current.val().is_congested {
                self.it.d.next.marked =
                    self.it.q.val().marked + bit_cast::<16, 8>(self.arrival.val().units);
            }
            self.it.d.next.time = self.current.val().time;
            self.it.d.next.unreported =
                self.it.q.val().unreported + bit_cast::<11, 8>(self.weight.q.val());
            self.it.d.next.has_news = true;
            if !self.it.q.val().has_news {
                self.it.d.next.report_at = self.now.val() + self.report_ticks.val();
            }
            self.it.d.next.owes_report = self.it.q.val().owes_report || self.current.val().urgent;
            self.is_asked.d.next = self.current.val().urgent || !self.is_new.val();
            // The sender of a duplicate may have missed feedback.
            if !self.is_new.val() {
                self.it.d.next.port = self.draw.val() | self.port_range.val();
            }
        }
        if self.doing.val().delivers {
            self.it.d.next.release = self.it.q.val().release + 1;
            self.released.d.next =
                self.released.q.val() + bit_cast::<16, 8>(self.parcel.val().units);
        }
        if self.doing.val().delivers || (self.doing.val().holds && !self.has_early.val()) {
            self.it.d.next.stalled_since = self.now.val();
        }
        if self.doing.val().shuts {
            self.it.d.next = 0.into();
            self.it.d.next.highest = !bits::<16>(0);
        }
        if self.doing.val().accepts {
            self.it.d.next.is_open = true;
            self.it.d.next.epoch = self.current.val().epoch;
            self.it.d.next.time = self.current.val().time;
            self.it.d.next.port = self.draw.val() | self.port_range.val();
            self.is_asked.d.next = true;
        }

        self.span.next = self.now.val() - self.it.q.val().report_at;
        self.is_due.d.next = (self.it.q.val().has_news && !self.span.val().get_bit(15))
            || self.it.q.val().unreported >= self.report_units.val()
            || self.released.q.val() >= self.report_released.val()
            || (self.it.q.val().owes_report && !self.has_early.val());
        self.span.next = self.now.val() - self.it.q.val().stalled_since;
        self.in_vain.d.next =
            self.has_early.val() && self.span.val() >= bit_cast::<16, 14>(self.silence.val());
        self.has_waited_in_vain.next = self.in_vain.q.val();
        self.reports.next =
            self.it.q.val().is_open && (self.is_due.q.val() || self.is_asked.q.val());
        self.feedback.next.serial = self.it.q.val().serial;
        self.feedback.next.release = self.it.q.val().release;
        self.feedback.next.marked = self.it.q.val().marked;
        self.feedback.next.time = self.it.q.val().time;
        self.reported.d.next = 0.into();
        self.reported.d.next.pair = self.focus.val().pair;
        self.reported.d.next.port = self.it.q.val().port;
        self.reported.d.next.epoch = self.it.q.val().epoch;
        self.reported.d.next.feedback = self.feedback.val();
        self.reported.d.next.valid = self.doing.val().decides && self.reports.val();
        self.report.next = self.reported.q.val();
        if self.doing.val().decides {
            self.is_asked.d.next = false;
            self.released.d.next = 0.into();
            self.it.d.next.owes_report = self.it.q.val().owes_report && self.has_early.val();
            if self.reports.val() {
                self.it.d.next.serial = self.it.q.val().serial + 1;
                self.it.d.next.unreported = 0.into();
                self.it.d.next.has_news = false;
            }
        }
        self.alarm.next.is_armed = self.has_early.val();
        self.alarm.next.at = self.now.val() + self.poll.val();
        if self.it.q.val().has_news && !self.reports.val() {
            self.alarm.next.is_armed = true;
            self.alarm.next.at = self.it.q.val().report_at;
        }
    }
}
