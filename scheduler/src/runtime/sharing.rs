//! The scheduler's part in its rack: what it reports, and waiting for its share of QPs.

use std::sync::MutexGuard;
use std::time::{Duration, Instant};

use super::Shared;
use super::engine::Engine;
use crate::report::{Activity, PeerWeight, Report};
use crate::{Card, CardError, Error, Reporter, Result};

/// A channel's weights are news for this long after a completion.
const FRESH: Duration = Duration::from_secs(1);

/// Reports, and follows the advice. The agent is asked outside the lock, as it may be slow.
pub(super) fn exchange(
    shared: &Shared,
    card: &mut dyn Card,
    reporter: &mut Reporter,
    is_last: bool,
) -> Result<(), CardError> {
    let whole = Report { is_last, ..shared.lock().report() };
    if let Some(advice) = reporter.send(card, whole, Instant::now())? {
        shared.lock().resources.guidance.follow(advice);
        shared.advised.notify_all();
    }
    Ok(())
}

/// Takes the lock once the rack's budget has room for `qps` more. Meanwhile they count as demand.
pub(super) fn await_share(
    shared: &Shared,
    qps: usize,
    patience: Duration,
) -> Result<MutexGuard<'_, Engine>> {
    let too_small = |engine: &Engine| {
        engine.resources.guidance.share_below(engine.resources.lanes_in_use + qps)
    };
    let mut engine = shared.lock();
    engine.resources.lanes_awaited += qps;
    let waited = shared.advised.wait_timeout_while(engine, patience, |it| too_small(it).is_some());
    let mut engine = waited.expect("no holder of the lock panics").0;
    engine.resources.lanes_awaited -= qps;
    match too_small(&engine) {
        Some(share) => Err(Error::OverBudget { share, held: engine.resources.lanes_in_use, qps }),
        None => Ok(engine),
    }
}

impl Engine {
    /// With all its regions, and its activity since it began.
    fn report(&self) -> Report {
        let (resources, pool) = (&self.resources, self.resources.pool.statistics());
        let (mut records, mut weights) = (Vec::new(), Vec::new());
        for (&key, channel) in &self.channels {
            let own = self.records(key);
            if resources.now().saturating_sub(channel.quiet_since) < FRESH {
                weights.extend(PeerWeight::learned_by(&own));
            }
            records.extend(own);
        }
        Report {
            identity: resources.waits.identity.clone(),
            activity: Activity {
                pool_hits: pool.hits,
                pool_misses: pool.misses,
                qp_errors: resources.qp_errors,
            },
            qps: resources.lanes_in_use as u32,
            qps_awaited: resources.lanes_awaited as u32,
            regions: Some(resources.pool.listings()),
            weights,
            waits: resources.waits.own(),
            records,
            ..Report::default()
        }
    }
}
