//! What a node's reports say of its schedulers. They are summed, as any user may start and name one.

use std::time::{Duration, Instant};

use heddle_scheduler::report::Activity;

use super::{Metrics, Share, Trouble, Troubles};
use crate::sharing::SchedulerSummary;

const MOST_MISSES: Share = Share::percent(5.0);
const MOST_CREDIT_USE: f32 = 0.8;
/// A pool misses while it grows, and a burst takes all credits: only what lasts is trouble.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, Default)]
pub struct Schedulers {
    running: usize,
    totals: Activity,
    qps: u64,
    /// The highest.
    credit_use: f32,
    /// Since when each of [`Self::TROUBLES`] has held.
    since: [Option<Instant>; 2],
    pub troubles: Troubles,
}

impl Schedulers {
    const TROUBLES: [Trouble; 2] = [Trouble::PoolMisses, Trouble::FewCredits];

    pub fn hear(&mut self, summaries: &[SchedulerSummary], now: Instant) {
        let add = |sum: Activity, more| sum.zip(more, u64::saturating_add);
        let gained = summaries.iter().map(|it| it.activity).fold(Activity::default(), add);
        self.running = summaries.len();
        self.totals = add(self.totals, gained);
        self.qps = summaries.iter().map(|it| u64::from(it.qps)).sum();
        self.credit_use = summaries.iter().map(|it| it.credit_use).fold(0.0, f32::max).min(1.0);

        let (hits, misses) = (gained.pool_hits as f64, gained.pool_misses as f64);
        let holds =
            [Share::of(misses, hits + misses) > MOST_MISSES, self.credit_use > MOST_CREDIT_USE];
        for (since, holds) in self.since.iter_mut().zip(holds) {
            *since = holds.then(|| since.unwrap_or(now));
        }
        let lasts = self.since.map(|since| since.is_some_and(|since| now - since >= PATIENCE));
        self.troubles = Troubles::among(Self::TROUBLES.into_iter().zip(lasts));
    }

    pub fn add_to(&self, metrics: Metrics) -> Metrics {
        let Activity { pool_hits, pool_misses, qp_errors } = self.totals;
        let credit_use = "The highest share of a scheduler's budget of bytes that is in flight.";
        metrics
            .gauge("schedulers", "The schedulers that report.", self.running as f64)
            .gauge("scheduler_qps", "The QPs that they hold.", self.qps as f64)
            .gauge("scheduler_credit_use_ratio", credit_use, self.credit_use.into())
            .counter("scheduler_pool_hits", "Buffers from memory that was registered.", pool_hits)
            .counter("scheduler_pool_misses", "Buffers for which a pool had to grow.", pool_misses)
            .counter("scheduler_qp_errors", "QPs that completed with an error.", qp_errors)
    }
}
