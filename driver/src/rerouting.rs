//! When a flow is to leave its route. It does no I/O, and reads no clock.

use std::time::Duration;

use crate::Counts;

/// The longest wait that a receiver-not-ready NAK can ask for.
const LONGEST_RNR_WAIT: Duration = Duration::from_micros(655_360);
/// Congestion that follows a flow to each route lies where no route avoids it, as in an incast. So
/// the hold doubles with each such change, this many times at most.
const MOST_DOUBLINGS: u8 = 6;

/// How often the driver has given a new route, by cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Reroutes {
    /// CNPs came back.
    pub congested: u64,
    /// Requests were sent again, and no NAK had asked for that.
    pub timed_out: u64,
}

impl Reroutes {
    pub(crate) fn count(&mut self, cause: Cause) {
        match cause {
            Cause::Congested => self.congested += 1,
            Cause::TimedOut => self.timed_out += 1,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Congested,
    TimedOut,
}

/// What one sweep tells of an outbound flow.
#[derive(Clone, Copy, Default)]
pub(crate) struct Evidence {
    /// The card's time.
    pub now: Duration,
    /// What the flow has gained.
    pub sent: Counts,
    /// What its other direction has; nothing if it is not paired.
    pub returned: Counts,
    pub wanted: u8,
    pub in_force: u8,
}

#[derive(Clone, Copy)]
pub(crate) struct Timing {
    /// How long a flow is left on a new route.
    pub hold: Duration,
    pub sweep_period: Duration,
}

/// What is remembered of a flow between sweeps. A new driver starts from the default, and so gives
/// a flow that is not on its own port a whole hold.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Watch {
    pub reroutes: Reroutes,
    route: u8,
    /// When it was first seen on that route, unless it began there.
    since: Option<Duration>,
    /// Until then, a NAK explains its retransmissions.
    excused_until: Duration,
    /// Its changes for congestion since it last went a whole hold without a CNP.
    in_vain: u8,
    last_cnp: Duration,
}

impl Watch {
    /// Takes in a sweep, and says why the flow should move, if it should.
    pub fn observe(&mut self, evidence: &Evidence, timing: Timing) -> Option<Cause> {
        let Evidence { now, sent, returned, wanted, in_force } = *evidence;
        // A NAK and what it causes can fall on either side of a sweep.
        let after_next_sweep = now + 2 * timing.sweep_period;
        if returned.rnr_naks > 0 {
            self.excused_until = after_next_sweep + LONGEST_RNR_WAIT;
        } else if returned.sequence_naks > 0 {
            self.excused_until = self.excused_until.max(after_next_sweep);
        }
        if returned.cnps > 0 {
            self.last_cnp = now;
        } else if now >= self.last_cnp + timing.hold {
            self.in_vain = 0;
        }
        if in_force != self.route {
            // These counts are partly the old route's.
            (self.route, self.since) = (in_force, Some(now));
            return None;
        }

        let has_stayed = |hold| self.since.is_none_or(|since| now >= since + hold);
        let doublings = self.in_vain.saturating_sub(1).min(MOST_DOUBLINGS);
        if wanted != in_force || !has_stayed(timing.hold) {
            None
        } else if sent.retransmissions > 0 && now >= self.excused_until {
            Some(Cause::TimedOut)
        } else {
            let is_congested = returned.cnps > 0 && sent.packets > 0;
            (is_congested && has_stayed(timing.hold * (1 << doublings))).then_some(Cause::Congested)
        }
    }

    /// Whether a sweep that shows no trouble would teach it nothing.
    pub fn is_calm(&self, in_force: u8) -> bool {
        self.in_vain == 0 && self.route == in_force
    }

    /// The flow has been given a new route.
    pub fn moved(&mut self, cause: Cause) {
        self.reroutes.count(cause);
        self.in_vain = self.in_vain.saturating_add((cause == Cause::Congested).into());
    }
}

#[cfg(test)]
mod tests {
    use heddle_abi::routing::ROUTES;

    use super::*;

    const PERIOD: Duration = Duration::from_millis(100);
    const TIMING: Timing = Timing { hold: PERIOD.saturating_mul(2), sweep_period: PERIOD };

    /// The sweeps at which a busy flow moves, on a card that takes each route before the next sweep.
    fn moves(sweeps: u32, tell: impl Fn(u32, &mut Evidence)) -> Vec<u32> {
        let (mut watch, mut route) = (Watch::default(), 0);
        let moves_at = |&sweep: &u32| {
            let (now, sent) = (PERIOD * sweep, Counts { packets: 100, ..Counts::default() });
            let mut evidence =
                Evidence { now, sent, wanted: route, in_force: route, ..Evidence::default() };
            tell(sweep, &mut evidence);
            let Some(cause) = watch.observe(&evidence, TIMING) else { return false };
            watch.moved(cause);
            route = (route + 1) % ROUTES;
            true
        };
        (0..sweeps).filter(moves_at).collect()
    }

    #[test]
    fn lasting_congestion_moves_a_flow_ever_more_rarely_up_to_a_limit() {
        let moves = moves(400, |_, it| it.returned.cnps = 1);
        assert_eq!(moves, [0, 3, 8, 17, 34, 67, 132, 261, 390]);
    }

    #[test]
    fn a_hold_without_cnps_brings_back_the_shortest_hold() {
        let moves = moves(28, |sweep, it| it.returned.cnps = (!(18..22).contains(&sweep)).into());
        assert_eq!(moves, [0, 3, 8, 17, 22, 25]);
    }

    #[test]
    fn timeouts_move_a_flow_after_each_hold() {
        assert_eq!(moves(10, |_, it| it.sent.retransmissions = 1), [0, 3, 6, 9]);
    }

    #[test]
    fn a_nak_explains_retransmissions_for_as_long_as_it_can_cause_them() {
        let first_move = |nak: Counts| {
            moves(20, |sweep, it| {
                it.sent.retransmissions = 1;
                it.returned = if sweep == 0 { nak } else { Counts::default() };
            })[0]
        };
        assert_eq!(first_move(Counts { sequence_naks: 1, ..Counts::default() }), 2);
        assert_eq!(first_move(Counts { rnr_naks: 1, ..Counts::default() }), 9);
    }

    #[test]
    fn a_flow_waits_for_the_route_that_it_was_given() {
        assert_eq!(moves(50, |_, it| (it.returned.cnps, it.in_force) = (1, 0)), [0]);
    }
}
