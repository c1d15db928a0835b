//! When a scheduler reports, what it leaves out, and the advice that it goes by.

use std::mem;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use crate::memory::Listing;
use crate::report::{Activity, Advice, Report};
use crate::{Card, CardError};

const PERIOD: Duration = Duration::from_secs(1);

/// Turns a scheduler's whole state into reports of what is new.
#[derive(Default)]
pub struct Reporter {
    /// What the agent has acknowledged.
    activity: Activity,
    regions: Option<Vec<Listing>>,
    credit_sum: f32,
    credit_samples: f32,
    tried_at: Option<Instant>,
}

impl Reporter {
    /// Notes the share of the budget that is in flight now.
    pub fn sample_credit(&mut self, share: f32) {
        self.credit_sum += share;
        self.credit_samples += 1.0;
    }

    /// Whether a second has passed since the last try.
    pub fn is_due(&self, now: Instant) -> bool {
        self.tried_at.is_none_or(|at| now.duration_since(at) >= PERIOD)
    }

    /// Sends what is new in `whole`, which has all the regions, and the activity since the start.
    pub fn send(
        &mut self,
        card: &mut dyn Card,
        mut whole: Report,
        now: Instant,
    ) -> Result<Option<Advice>, CardError> {
        self.tried_at = Some(now);
        whole.shorten();
        let (activity, regions) = (whole.activity, whole.regions.clone());
        // After a failure it is not known which regions the agent has.
        let known = self.regions.take();
        let advice = card.share(Report {
            activity: activity.zip(self.activity, u64::saturating_sub),
            credit_use: mem::take(&mut self.credit_sum)
                / mem::take(&mut self.credit_samples).max(1.0),
            regions: whole.regions.filter(|_| regions != known),
            ..whole
        })?;
        self.activity = activity;
        self.regions = regions.filter(|_| advice.as_ref().is_none_or(|it| !it.wants_regions));
        Ok(advice)
    }
}

/// The advice in force. It stays so while the agent is away.
#[derive(Default)]
pub struct Guidance {
    most_qps: Option<u32>,
    weights: FxHashMap<IpAddr, f32>,
}

impl Guidance {
    /// Takes new advice.
    pub fn follow(&mut self, advice: Advice) {
        self.most_qps = advice.most_qps;
        if let Some(weights) = advice.weights {
            self.weights = weights.into_iter().map(|it| (it.peer, it.weight)).collect();
        }
    }

    /// The scheduler's share of its rack's budget, if that is less than `qps`.
    pub fn share_below(&self, qps: usize) -> Option<u32> {
        self.most_qps.filter(|&most| (most as usize) < qps)
    }

    /// The weight at which a new QP to `peer` starts.
    pub fn weight(&self, peer: IpAddr) -> f64 {
        self.weights.get(&peer).map_or(1.0, |&weight| weight.into())
    }
}
