//! DCQCN at the sender. Its timers are run when it is next used, so an idle QP costs no event.

use crate::fabric::settings::Dcqcn;
use crate::fabric::{NEVER, nanos};

/// A rate this close to its target has reached it.
const CLOSE: f64 = 1e3;

/// Rates are bits a second.
#[derive(Clone, Debug)]
pub struct RateLimiter {
    line_rate: f64,
    rate: f64,
    target: f64,
    alpha: f64,
    /// The end of alpha's period. There is none before the first CNP.
    alpha_due: u64,
    /// A CNP has come in that period.
    notified: bool,
    cut_allowed: u64,
    cut_owed: bool,
    increase_due: u64,
    /// Since the last cut or step of the byte counter.
    bytes: u64,
    timer_steps: u32,
    byte_steps: u32,
}

impl RateLimiter {
    pub fn new(line_rate: u64) -> Self {
        let line_rate = line_rate as f64;
        Self {
            line_rate,
            rate: line_rate,
            target: line_rate,
            alpha: 0.0,
            alpha_due: NEVER,
            notified: false,
            cut_allowed: 0,
            cut_owed: false,
            increase_due: NEVER,
            bytes: 0,
            timer_steps: 0,
            byte_steps: 0,
        }
    }

    /// The rate now.
    #[inline]
    pub fn rate(&mut self, now: u64, dcqcn: &Dcqcn) -> f64 {
        while self.next_change() <= now {
            if self.cut_owed && self.cut_allowed <= self.increase_due {
                self.cut(self.cut_allowed, dcqcn);
            } else {
                self.expire(now, dcqcn);
            }
        }
        self.rate
    }

    /// When a timer next changes the rate.
    #[inline]
    pub fn next_change(&self) -> u64 {
        if self.cut_owed { self.cut_allowed.min(self.increase_due) } else { self.increase_due }
    }

    /// Takes a CNP.
    pub fn notify(&mut self, now: u64, dcqcn: &Dcqcn) {
        self.rate(now, dcqcn);
        if self.alpha_due == NEVER {
            (self.alpha, self.alpha_due) = (dcqcn.initial_alpha, now + nanos(dcqcn.alpha_period));
            self.rate = dcqcn.first_rate.map_or(self.rate, |rate| self.rate.min(rate as f64));
            self.target = self.rate;
        }
        self.age_alpha(now, dcqcn);
        self.cut_owed = true;
        if self.cut_allowed <= now {
            self.cut(now, dcqcn);
        }
        if dcqcn.alpha_per_cnp {
            self.alpha += (1.0 - dcqcn.alpha_kept) * (1.0 - self.alpha);
            self.alpha_due = now + nanos(dcqcn.alpha_period);
        } else {
            self.notified = true;
        }
    }

    /// Runs the byte counter.
    #[inline]
    pub fn sent(&mut self, bytes: u64, dcqcn: &Dcqcn) {
        self.bytes += bytes;
        if self.rate < self.line_rate && dcqcn.increase_bytes.is_some_and(|due| self.bytes >= due) {
            self.increase(dcqcn);
            (self.bytes, self.byte_steps) = (0, self.byte_steps.saturating_add(1));
        }
    }

    fn age_alpha(&mut self, now: u64, dcqcn: &Dcqcn) {
        let Some(late) = now.checked_sub(self.alpha_due) else { return };
        let (period, kept) = (nanos(dcqcn.alpha_period), dcqcn.alpha_kept);
        let notified = f64::from(std::mem::take(&mut self.notified));
        let quiet_periods = i32::try_from(late / period).unwrap_or(i32::MAX);
        self.alpha = (kept * self.alpha + (1.0 - kept) * notified) * kept.powi(quiet_periods);
        self.alpha_due += (late / period + 1) * period;
    }

    fn cut(&mut self, now: u64, dcqcn: &Dcqcn) {
        self.age_alpha(now, dcqcn);
        let has_risen = self.byte_steps > 0 || (dcqcn.clamp_after_timer && self.timer_steps > 0);
        if dcqcn.clamp_target || has_risen {
            self.target = self.rate;
        }
        let left = (1.0 - self.alpha * dcqcn.cut_gain).max(dcqcn.least_left);
        self.rate = (self.rate * left).max(dcqcn.min_rate as f64).min(self.line_rate);
        self.target = self.target.max(self.rate);
        (self.cut_owed, self.cut_allowed) = (false, now + nanos(dcqcn.cut_period));
        self.increase_due = now + nanos(dcqcn.increase_period);
        (self.bytes, self.timer_steps, self.byte_steps) = (0, 0, 0);
    }

    fn expire(&mut self, now: u64, dcqcn: &Dcqcn) {
        let before = self.rate;
        self.increase(dcqcn);
        self.timer_steps = self.timer_steps.saturating_add(1);
        // With steps of zero, a long silence would otherwise take a turn for each period.
        let is_stuck = self.rate == before && self.timer_steps > dcqcn.fast_steps + 1;
        self.increase_due = match self.rate < self.line_rate {
            true => (if is_stuck { now } else { self.increase_due }) + nanos(dcqcn.increase_period),
            false => NEVER,
        };
    }

    fn increase(&mut self, dcqcn: &Dcqcn) {
        let byte_steps = dcqcn.increase_bytes.map_or(self.timer_steps, |_| self.byte_steps);
        let (least, most) = (self.timer_steps.min(byte_steps), self.timer_steps.max(byte_steps));
        let step = if most < dcqcn.fast_steps {
            0.0
        } else if least <= dcqcn.fast_steps {
            dcqcn.additive_step as f64
        } else {
            let times = if dcqcn.hyper_grows { least - dcqcn.fast_steps } else { 1 };
            dcqcn.hyper_step as f64 * f64::from(times)
        };
        self.target = (self.target + step).min(self.line_rate);
        let halfway = self.rate.midpoint(self.target);
        self.rate = if self.target - halfway < CLOSE { self.target } else { halfway };
    }
}

#[cfg(test)]
mod tests;
