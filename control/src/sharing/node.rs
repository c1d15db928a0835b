//! A node's schedulers, as its agent knows them.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::mem;
use std::time::{Duration, Instant};

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::{
    Advice, Client, Listing, PeerWeight, QueueRecord, SchedulerReport, SchedulerSummary, fair,
    weights,
};
use crate::observe::QueueRow;
use crate::telemetry::Report;

/// The most schedulers that an agent keeps.
pub const MOST_SCHEDULERS: usize = 256;
/// The most waits, and the most weights, of a node's report.
const MOST_LISTED: u32 = 256;
/// How long a silent scheduler still counts.
const PATIENCE: Duration = Duration::from_secs(10);

/// There is no room for another of a user's schedulers.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the agent follows {MOST_SCHEDULERS} schedulers, and this user has its share: close one")]
pub struct TooMany;

/// A scheduler, as of its last report.
#[derive(Debug, Serialize, Deserialize)]
pub struct SchedulerStatus {
    /// What it and its peers call it.
    pub name: String,
    /// Whose it is.
    pub client: Client,
    /// The QPs that it holds.
    pub qps: u32,
    /// Those that it wants beside them.
    pub qps_awaited: u32,
    /// Its share of the rack's budget, if there is one.
    pub most_qps: Option<u32>,
    /// The size of the regions that it has listed.
    pub registered_bytes: u64,
}

/// What an agent keeps of its schedulers' reports, and of its rack's advice.
#[derive(Default)]
pub struct NodeShare {
    /// By user and name.
    schedulers: BTreeMap<(u32, String), Scheduler>,
    most_qps: Option<u32>,
    weights: Vec<PeerWeight>,
}

#[derive(Default)]
struct Scheduler {
    /// What the node's next report will say.
    next: SchedulerSummary,
    regions: Option<Vec<Listing>>,
    records: Vec<QueueRecord>,
    has_weights: bool,
    /// When it is forgotten, unless it reports again.
    expires: Option<Instant>,
}

impl NodeShare {
    /// Takes a scheduler's report, and gives its advice.
    pub fn hear(
        &mut self,
        client: Client,
        report: SchedulerReport,
        now: Instant,
    ) -> Result<Advice, TooMany> {
        let key = (client.uid, report.identity.name());
        if self.schedulers.len() >= MOST_SCHEDULERS && !self.schedulers.contains_key(&key) {
            self.make_room(client.uid)?;
        }
        let scheduler = self.schedulers.entry(key.clone()).or_default();
        scheduler.update(key.1.clone(), client, report, now);
        let wants_regions = scheduler.regions.is_none();
        let weights =
            (!mem::replace(&mut scheduler.has_weights, true)).then(|| self.weights.clone());
        let place = self.schedulers.range(..key).count();
        Ok(Advice { most_qps: self.shares().map(|shares| shares[place]), weights, wants_regions })
    }

    /// Puts what is new into the node's report, and forgets the schedulers that have gone.
    pub fn fill(&mut self, report: &mut Report, now: Instant) {
        let room = |length: fn(&SchedulerSummary) -> u32| {
            fair::by_owner(fair::shares, MOST_LISTED, self.demands(length))
        };
        let (waits, weights) =
            (room(|it| it.waits.len() as u32), room(|it| it.weights.len() as u32));
        let summaries = self.schedulers.values_mut().enumerate().map(|(place, scheduler)| {
            let mut summary = scheduler.take_summary();
            summary.waits.truncate(waits[place] as usize);
            summary.weights.truncate(weights[place] as usize);
            summary
        });
        report.schedulers = summaries.collect();
        self.schedulers.retain(|_, scheduler| scheduler.expires > Some(now));
    }

    /// Takes the rack's advice. It stays in force until the next.
    pub fn advise(&mut self, advice: Advice) {
        self.most_qps = advice.most_qps;
        if let Some(weights) = advice.weights {
            self.weights = weights;
            self.schedulers.values_mut().for_each(|scheduler| scheduler.has_weights = false);
        }
        if advice.wants_regions {
            self.schedulers.values_mut().for_each(|it| it.next.regions.clone_from(&it.regions));
        }
    }

    /// The schedulers of one user, or of all.
    pub fn statuses(&self, user: Option<u32>) -> Vec<SchedulerStatus> {
        let shares = self.shares();
        let all = self.schedulers.values().enumerate().map(|(place, it)| SchedulerStatus {
            name: it.next.name.clone(),
            client: it.next.client,
            qps: it.next.qps,
            qps_awaited: it.next.qps_awaited,
            most_qps: shares.as_ref().map(|shares| shares[place]),
            registered_bytes: (it.regions.iter().flatten())
                .fold(0, |sum, region| region.bytes.saturating_add(sum)),
        });
        all.filter(|it| user.is_none_or(|uid| uid == it.client.uid)).collect()
    }

    /// Gives each flow its QP's queue record. A scheduler is believed only about its own user's flows.
    pub fn annotate(&self, rows: &mut [QueueRow]) {
        let records = self.schedulers.iter().flat_map(|((uid, name), scheduler)| {
            scheduler.records.iter().map(move |it| ((Some(*uid), it.peer, it.peer_qp), (name, it)))
        });
        let records = BTreeMap::from_iter(records);
        for row in rows {
            let record = records.get(&(row.uid, row.destination, Some(row.destination_qp)));
            row.scheduled = record.map(|&(name, record)| (name.clone(), record.clone()));
        }
    }

    /// Each scheduler's QPs, if the rack has a budget.
    fn shares(&self) -> Option<Vec<u32>> {
        let demands = self.demands(SchedulerSummary::demand);
        self.most_qps.map(|most| fair::by_owner(fair::allowances, most, demands))
    }

    fn demands(&self, of: fn(&SchedulerSummary) -> u32) -> impl Iterator<Item = (u32, u32)> {
        self.schedulers.iter().map(move |(&(uid, _), scheduler)| (uid, of(&scheduler.next)))
    }

    /// Drops a scheduler of the user who has most, if `uid` would still have no more than that one.
    fn make_room(&mut self, uid: u32) -> Result<(), TooMany> {
        let keys = Vec::from_iter(self.schedulers.keys());
        let own = keys.iter().filter(|key| key.0 == uid).count();
        let most = keys.chunk_by(|a, b| a.0 == b.0).max_by_key(|keys| keys.len());
        let dropped = most.filter(|keys| keys.len() > own + 1).ok_or(TooMany)?[0].clone();
        self.schedulers.remove(&dropped);
        Ok(())
    }
}

impl Scheduler {
    fn update(&mut self, name: String, client: Client, mut report: SchedulerReport, now: Instant) {
        report.shorten();
        report.weights.retain(weights::is_plausible);
        report.waits.retain(|wait| wait.on.bytes().all(|letter| letter.is_ascii_graphic()));
        report.waits.iter_mut().for_each(|wait| wait.waiter = name.clone());
        // A scheduler that has missed an answer sends its regions again.
        self.has_weights &= report.regions.is_none();
        if report.regions.is_some() && report.regions != self.regions {
            self.regions.clone_from(&report.regions);
            self.next.regions = report.regions;
        }
        // Counts this small can be summed over a cluster.
        let add = |a: u64, b: u64| a.saturating_add(b).min(u32::MAX.into());
        self.next = SchedulerSummary {
            name,
            client,
            activity: self.next.activity.zip(report.activity, add),
            qps: report.qps,
            qps_awaited: report.qps_awaited,
            credit_use: if report.credit_use > 0.0 { report.credit_use.min(1.0) } else { 0.0 },
            regions_digest: self.regions.as_ref().map_or(0, |it| FxBuildHasher.hash_one(it)),
            regions: self.next.regions.take(),
            weights: report.weights,
            waits: report.waits,
        };
        self.records = report.records;
        self.expires = (!report.is_last).then(|| now + PATIENCE);
    }

    /// Its state stays, and its news is given once.
    fn take_summary(&mut self) -> SchedulerSummary {
        let SchedulerSummary { activity, regions, weights, .. } = &mut self.next;
        let (activity, regions, weights) =
            (mem::take(activity), regions.take(), mem::take(weights));
        SchedulerSummary { activity, regions, weights, ..self.next.clone() }
    }
}
