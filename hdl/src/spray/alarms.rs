use rust_hdl::prelude::*;

use super::items::PAIR;
use crate::bundle::bundle;
use crate::parts::{Delay, Ram, Style};

bundle! {
    /// When a pair next needs a look.
    struct Alarm {
        at: Bits<16>,
        is_armed: bool,
    }
}

/// Looks at one pair's alarm a clock, as far as the highest that was ever armed. It waits at one that
/// is due until that is `taken`; its owner then sets it anew.
#[derive(LogicBlock, Default)]
pub struct Alarms {
    pub clock: Signal<In, Clock>,
    pub now: Signal<In, Bits<16>>,
    pub sets: Signal<In, Bit>,
    pub pair: Signal<In, Bits<PAIR>>,
    pub alarm: Signal<In, Alarm>,
    pub rings: Signal<Out, Bit>,
    pub ringing: Signal<Out, Bits<PAIR>>,
    pub taken: Signal<In, Bit>,
    /// One may be armed.
    pub busy: Signal<Out, Bit>,
    setting: DFF<Bit>,
    set_pair: DFF<Bits<PAIR>>,
    set_alarm: DFF<Alarm>,
    alarms: Ram<Alarm, PAIR>,
    reach: DFF<Bits<PAIR>>,
    cursor: DFF<Bits<PAIR>>,
    passing: Delay<Bits<PAIR>, 2>,
    /// One bit for each clock of the RAM's latency.
    reading: DFF<Bits<2>>,
    overdue: Signal<Local, Bits<16>>,
    is_due: DFF<Bit>,
    due: DFF<Bits<PAIR>>,
    armed_this_lap: DFF<Bit>,
    armed_last_lap: DFF<Bit>,
}

impl Alarms {
    pub fn new(pair_bits: usize) -> Self {
        Self { alarms: Ram::new(Style::Block, pair_bits), ..Default::default() }
    }
}

impl Logic for Alarms {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, setting, set_pair, set_alarm, alarms, passing, reading);
        dff_setup!(self, clock, reach, cursor, is_due, due, armed_this_lap, armed_last_lap);
        self.setting.d.next = self.sets.val();
        self.set_pair.d.next = self.pair.val();
        self.set_alarm.d.next = self.alarm.val();
        self.alarms.write.next = self.setting.q.val();
        self.alarms.write_address.next = self.set_pair.q.val();
        self.alarms.write_data.next = self.set_alarm.q.val();

        self.alarms.read_address.next = self.cursor.q.val();
        self.passing.d.next = self.cursor.q.val();
        self.overdue.next = self.now.val() - self.alarms.read_data.val().at;
        self.reading.d.next = 0.into();
        if self.is_due.q.val() {
            self.is_due.d.next = !self.taken.val();
            self.cursor.d.next = self.due.q.val() + 1;
            if self.due.q.val() == self.reach.q.val() {
                self.cursor.d.next = 0.into();
            }
        } else {
            self.reading.d.next = (self.reading.q.val() << 1) | 1;
            self.cursor.d.next = self.cursor.q.val() + 1;
            if self.cursor.q.val() == self.reach.q.val() {
                self.cursor.d.next = 0.into();
            }
            self.due.d.next = self.passing.q.val();
            if self.reading.q.val().get_bit(1) {
                self.is_due.d.next =
                    self.alarms.read_data.val().is_armed && !self.overdue.val().get_bit(15);
                self.armed_this_lap.d.next =
                    self.armed_this_lap.q.val() || self.alarms.read_data.val().is_armed;
                if self.passing.q.val() == 0 {
                    self.armed_last_lap.d.next = self.armed_this_lap.q.val();
                    self.armed_this_lap.d.next = self.alarms.read_data.val().is_armed;
                }
            }
        }
        if self.setting.q.val() && self.set_alarm.q.val().is_armed {
            self.armed_this_lap.d.next = true;
            if self.set_pair.q.val() > self.reach.q.val() {
                self.reach.d.next = self.set_pair.q.val();
            }
        }
        self.rings.next = self.is_due.q.val();
        self.ringing.next = self.due.q.val();
        self.busy.next = self.armed_this_lap.q.val() || self.armed_last_lap.q.val();
    }
}
