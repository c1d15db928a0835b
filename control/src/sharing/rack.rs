//! A rack's schedulers, as its controller knows them.

use std::collections::BTreeMap;
use std::mem;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::weights::{self, Votes};
use super::{Advice, Client, Listing, MOST_SCHEDULERS, NodeWait, PeerWeight, Wait, fair};
use crate::telemetry::Report;

/// The most waits that a rack passes on.
const MOST_WAITS: u32 = 1024;
/// How often the rack's weights are worked out.
const WEIGHING_PERIOD: Duration = Duration::from_secs(5);

/// A scheduler's entry in its rack's directory of registered memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SchedulerRegions {
    /// Where it runs.
    pub node: String,
    /// Its name.
    pub scheduler: String,
    /// Whose it is.
    pub client: Client,
    /// Its regions, the largest first.
    pub regions: Vec<Listing>,
}

/// A rack's directory of regions, its QP budget, its learned weights and its waits. A new leader
/// builds it again from the nodes' next reports.
#[derive(Default)]
pub struct RackShare {
    nodes: BTreeMap<String, Node>,
    budget: Option<u32>,
    /// The nodes' shares are those of the present budget and demands.
    is_divided: bool,
    weights: Vec<PeerWeight>,
    weighed_at: Option<Instant>,
}

#[derive(Default)]
struct Node {
    demand: u32,
    most_qps: Option<u32>,
    /// Each scheduler's entry and its digest, by name.
    directory: BTreeMap<String, (SchedulerRegions, u64)>,
    votes: Votes,
    waits: Vec<Wait>,
    /// What it was last told of `most_qps`.
    told: Option<Option<u32>>,
    has_weights: bool,
    owes_regions: bool,
}

impl RackShare {
    /// Sets the QPs that the rack's schedulers may hold in all.
    pub fn set_budget(&mut self, budget: Option<u32>) {
        self.is_divided &= mem::replace(&mut self.budget, budget) == budget;
    }

    /// Takes a node's report.
    pub fn hear(&mut self, name: &str, report: &Report, now: Instant) {
        self.is_divided &= self.nodes.contains_key(name);
        let node = self.nodes.entry(name.into()).or_default();
        let schedulers = &report.schedulers[..report.schedulers.len().min(MOST_SCHEDULERS)];
        let demand = fair::sum(schedulers.iter().map(|it| it.demand()));
        self.is_divided &= mem::replace(&mut node.demand, demand) == demand;
        node.votes.hear(schedulers, now);
        node.waits = schedulers.iter().flat_map(|it| it.waits.iter().cloned()).collect();

        let mut known = mem::take(&mut node.directory);
        node.owes_regions = false;
        for it in schedulers {
            let entry = match it.regions.clone() {
                Some(regions) => {
                    let (node, scheduler) = (name.into(), it.name.clone());
                    let entry = SchedulerRegions { node, scheduler, client: it.client, regions };
                    Some((entry, it.regions_digest))
                }
                None => known.remove(&it.name),
            };
            node.owes_regions |= entry.as_ref().map_or(0, |entry| entry.1) != it.regions_digest;
            node.directory.extend(entry.map(|entry| (it.name.clone(), entry)));
        }
        if self.weighed_at.is_none_or(|at| now >= at + WEIGHING_PERIOD) {
            self.weigh(now);
        }
    }

    /// Forgets a node whose link has ended. If it comes back, it is told everything again.
    pub fn lose(&mut self, name: &str) {
        self.is_divided &= self.nodes.remove(name).is_none();
    }

    /// What a node should be told, if it has not been told so already.
    pub fn advice(&mut self, name: &str) -> Option<Advice> {
        if !mem::replace(&mut self.is_divided, true) {
            self.divide();
        }
        let node = self.nodes.get_mut(name)?;
        let advice = Advice {
            most_qps: node.most_qps,
            weights: (!mem::replace(&mut node.has_weights, true)).then(|| self.weights.clone()),
            wants_regions: mem::take(&mut node.owes_regions),
        };
        let is_new_share = node.told.replace(node.most_qps) != Some(node.most_qps);
        (is_new_share || advice.weights.is_some() || advice.wants_regions).then_some(advice)
    }

    /// The directory, by node and scheduler.
    pub fn regions(&self) -> impl Iterator<Item = &SchedulerRegions> {
        self.nodes.values().flat_map(|node| node.directory.values().map(|(entry, _)| entry))
    }

    /// Who waits for whom. If there are too many, each node has its share.
    pub fn waits(&self) -> Vec<NodeWait> {
        let lengths = Vec::from_iter(self.nodes.values().map(|node| node.waits.len() as u32));
        let nodes = self.nodes.iter().zip(fair::shares(MOST_WAITS, &lengths));
        let waits = nodes.flat_map(|((name, node), room)| {
            let kept = node.waits[..room as usize].iter().cloned();
            kept.map(|wait| NodeWait { node: name.clone(), wait })
        });
        waits.collect()
    }

    fn divide(&mut self) {
        let demands = Vec::from_iter(self.nodes.values().map(|node| node.demand));
        let shares = self.budget.map(|budget| fair::allowances(budget, &demands));
        for (place, node) in self.nodes.values_mut().enumerate() {
            node.most_qps = shares.as_ref().map(|shares| shares[place]);
        }
    }

    fn weigh(&mut self, now: Instant) {
        self.weighed_at = Some(now);
        let weights = weights::agree(self.nodes.values().map(|node| &node.votes), now);
        if weights != self.weights {
            self.weights = weights;
            self.nodes.values_mut().for_each(|node| node.has_weights = false);
        }
    }
}
