//! The pauses that a port receives, and the watchdog that contains a storm of them.

use heddle_abi::headers::Pfc;
use heddle_abi::settings::{PRIORITIES, pause_ns};

use super::stopwatch::Stopwatch;
use super::{Priorities, Settings, each};
use crate::NEVER;

/// What the watchdog makes of a priority.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Watch {
    #[default]
    Calm,
    /// Its queue holds frames and is paused. If that lasts until then, it is a storm.
    Stalled(u64),
    /// Its pauses are ignored until then.
    Storm(u64),
}

#[derive(Default)]
pub struct Obedience {
    pauses: [Stopwatch; PRIORITIES],
    watches: [Watch; PRIORITIES],
    /// The priorities that are paused or watched.
    live: Priorities,
    blocked: Priorities,
    timer: Option<u64>,
}

impl Obedience {
    /// The priorities whose queues may not send.
    pub fn blocked(&self) -> Priorities {
        self.blocked
    }

    pub fn timer(&self) -> u64 {
        self.timer.unwrap_or(NEVER)
    }

    pub fn paused_ns(&self, priority: usize, now_ns: u64) -> u64 {
        self.pauses[priority].elapsed_ns(now_ns)
    }

    /// A [`Self::review`] must follow.
    pub(super) fn hear(&mut self, pfc: &Pfc, settings: &Settings, now_ns: u64) {
        let all_quanta = u128::from(pfc.low_quanta) << 64 | u128::from(pfc.high_quanta);
        self.live |= pfc.priorities;
        for priority in each(pfc.priorities) {
            let quanta = (all_quanta >> (16 * (PRIORITIES - 1 - priority))) as u16;
            self.pauses[priority].run(now_ns, now_ns + u64::from(pause_ns(quanta)));
            if let (Watch::Storm(until), 1..) = (&mut self.watches[priority], quanta) {
                *until = now_ns + u64::from(settings.port.recovery_ns);
            }
        }
    }

    /// Follows the time, the settings and the queues that are `waiting` with a frame. Returns how
    /// many storms begin.
    pub(super) fn review(&mut self, waiting: Priorities, settings: &Settings, now_ns: u64) -> u64 {
        let after = |span_ns: u32| now_ns + u64::from(span_ns);
        let (live, mut storms, mut timer) = (self.live, 0, NEVER);
        (self.live, self.blocked) = (0, 0);
        for priority in each(live) {
            let (bit, paused_until) = (1 << priority, self.pauses[priority].until());
            let obeyed = paused_until > now_ns && settings.lossless & bit != 0;
            let stalled = obeyed && waiting & bit != 0 && settings.port.storm_ns != 0;
            let watch = &mut self.watches[priority];
            *watch = match *watch {
                Watch::Storm(until) if until > now_ns => Watch::Storm(until),
                _ if !stalled => Watch::Calm,
                Watch::Stalled(until) if until > now_ns => Watch::Stalled(until),
                Watch::Stalled(_) => {
                    storms += 1;
                    Watch::Storm(after(settings.port.recovery_ns))
                }
                Watch::Calm | Watch::Storm(_) => Watch::Stalled(after(settings.port.storm_ns)),
            };
            if let Watch::Stalled(until) | Watch::Storm(until) = *watch {
                (self.live, timer) = (self.live | bit, timer.min(until));
            }
            if paused_until > now_ns {
                (self.live, timer) = (self.live | bit, timer.min(paused_until));
            }
            if obeyed && !matches!(watch, Watch::Storm(_)) {
                self.blocked |= bit;
            }
        }
        self.timer = Some(timer);
        storms
    }
}
