//! PFC's timers: a switch repeats its pause, and a port obeys one until it runs out.

use super::{Event, Network, PS};
use crate::fabric::classes::URGENT;
use crate::fabric::nanos;

impl Network<'_> {
    pub(super) fn pause_sender(&mut self, port: u32, class: u8) {
        if !self.ports[(port, class)].pausing {
            self.announce(port, class, true);
        }
    }

    pub(super) fn announce(&mut self, port: u32, class: u8, pausing: bool) {
        let lane = &mut self.ports[(port, class)];
        lane.pausing = pausing;
        if pausing && !std::mem::replace(&mut lane.refreshing, true) {
            let halfway = self.now + self.ports[port].pause_time(u16::MAX / 2);
            self.agenda.add(halfway, Event::Refresh { port, class });
        }
        self.ports[port].notices |= 1 << class;
        self.ports.wake(port);
    }

    /// Repeats a pause, or ends it if other ports have made room.
    pub(super) fn refresh(&mut self, port: u32, class: u8) {
        self.ports[(port, class)].refreshing = false;
        if let Some(switch) =
            self.ports[port].switch().filter(|_| self.ports[(port, class)].pausing)
        {
            self.announce(port, class, !self.may_release(switch, port, class));
        }
    }

    /// A port has received PFC at this time, in picoseconds.
    pub(super) fn hear_pause(&mut self, port: u32, at: u64, class: u8, quanta: u16) {
        self.counts.pauses += u64::from(quanta != 0);
        let is_deaf = self.ports[port].switch().is_some() && !self.scenario.settings.switch.pfc;
        if class != URGENT && !is_deaf {
            let at = at.div_ceil(PS) + nanos(self.scenario.settings.pause_reaction);
            self.agenda.add(at, Event::Obey { port, class, quanta });
        }
    }

    pub(super) fn obey(&mut self, port: u32, class: u8, quanta: u16) {
        let until = self.now + self.ports[port].pause_time(quanta);
        if self.ports[port].paused >> class & 1 == 0 {
            self.ports[(port, class)].paused_since = self.now;
        }
        self.ports[port].paused |= 1 << class;
        self.ports[(port, class)].paused_until = until;
        self.agenda.add(until, Event::Resume { port, class });
    }

    pub(super) fn resume(&mut self, port: u32, class: u8) {
        if self.ports[(port, class)].paused_until <= self.now {
            self.ports[port].paused &= !(1 << class);
            self.ports.wake(port);
        }
    }
}
