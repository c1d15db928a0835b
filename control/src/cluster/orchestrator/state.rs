//! The cluster, as the orchestrator knows it in one term. It does no I/O, and time is passed in.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use crate::cluster::link::Outbox;
use crate::cluster::peer::{MOST_STRANGERS, Peer};
use crate::cluster::rollout::{Baseline, Fleet, Ledger, Losses, Members, Rollout, Standing};
use crate::cluster::wire::{FromRack, Orders, Progress, ToRack};
use crate::observe::ClusterView;
use crate::plan::Plan;
use crate::sharing::ClusterWaits;
use crate::telemetry::Policy;

/// A change is compared with this many of a rack's summaries.
const BASELINE_SUMMARIES: usize = 10;
/// A rollback takes this many to reach the nodes, and to show in their reports.
const ROLLBACK_SUMMARIES: usize = 3;

#[derive(Default)]
pub struct State {
    /// As it is stored.
    pub ledger: Ledger,
    /// The plans of the revision in force and of the open change.
    plans: HashMap<u64, Arc<Plan>>,
    rollout: Option<Rollout>,
    racks: HashMap<String, Rack>,
    pub fleet: Fleet,
    pub view: ClusterView,
    pub waits: ClusterWaits,
}

struct Rack {
    peer: Peer<ToRack>,
    /// The revision of its last orders.
    ordered: Option<u64>,
    recent: VecDeque<Losses>,
    /// The next summaries, which still show a change that was rolled back.
    tainted: usize,
}

pub fn members(plan: &Plan) -> Members {
    plan.racks().map(|rack| (rack.into(), plan.nodes(rack).map(Into::into).collect())).collect()
}

impl State {
    /// Acts on a ledger that the store holds. `plans` are those of its revisions that are new here.
    pub fn adopt(
        &mut self,
        ledger: Ledger,
        plans: impl IntoIterator<Item = (u64, Arc<Plan>)>,
        now: Instant,
    ) {
        let open = ledger.open().map(|change| change.revision);
        self.plans.extend(plans);
        self.plans.retain(|&revision, _| revision == ledger.in_force() || Some(revision) == open);
        let begin = |it| Rollout::new(it, &members(&self.plans[&it]), &ledger.baseline, now);
        self.rollout = open.map(|revision| self.rollout.take().unwrap_or_else(|| begin(revision)));
        if self.ledger.open().is_some_and(|was| ledger.rolled_back().contains(&was.revision)) {
            // A second try is not to be compared with the harm of the first.
            for (name, rack) in &mut self.racks {
                rack.recent = self.ledger.baseline.losses.get(name).into_iter().copied().collect();
                rack.tainted = ROLLBACK_SUMMARIES;
            }
        }
        self.ledger = ledger;

        let plan = self.newest_plan();
        let size = |plan: &Plan, rack: &str| plan.nodes(rack).len() as u32;
        self.view.expect(plan.iter().flat_map(|it| it.racks().map(|rack| (rack, size(it, rack)))));
        Vec::from_iter(self.racks.keys().cloned()).iter().for_each(|rack| self.instruct(rack));
    }

    /// Nodes may still know revisions of a store that was lost, and no number is to mean two.
    pub fn next_revision(&self) -> u64 {
        let standings = self.fleet.values().flat_map(|rack| rack.values());
        let known = standings.flat_map(Standing::revisions);
        let plausible = known.filter(|&it| self.ledger.changes.is_empty() && it < u32::MAX.into());
        plausible.max().map_or(self.ledger.next_revision(), |highest| highest + 1)
    }

    pub fn plan(&self, revision: u64) -> Option<Arc<Plan>> {
        self.plans.get(&revision).cloned()
    }

    pub fn newest_plan(&self) -> Option<Arc<Plan>> {
        self.plan(*self.plans.keys().max()?)
    }

    pub fn admit(&mut self, name: &str, outbox: Outbox<ToRack>) -> Result<(), String> {
        if self.racks.contains_key(name) {
            return Err(format!("a controller of rack {name:?} is connected already"));
        }
        let is_planned = self.plans.values().any(|plan| plan.nodes(name).len() > 0);
        if self.racks.len() >= MOST_STRANGERS && !is_planned {
            return Err("the cluster is full, and the policy does not name this rack".into());
        }
        let rack =
            Rack { peer: Peer::new(outbox), ordered: None, recent: VecDeque::new(), tainted: 0 };
        self.racks.insert(name.into(), rack);
        self.fleet.insert(name.into(), Default::default());
        self.instruct(name);
        Ok(())
    }

    pub fn lose(&mut self, name: &str) {
        self.racks.remove(name);
        self.fleet.remove(name);
        self.view.lose(name);
    }

    pub fn peer(&mut self, name: &str) -> Option<&mut Peer<ToRack>> {
        self.racks.get_mut(name).map(|rack| &mut rack.peer)
    }

    pub fn hear(&mut self, name: &str, message: FromRack, now: Instant) {
        let plan = self.newest_plan();
        let Some(rack) = self.racks.get_mut(name) else { return };
        match message {
            FromRack::Answer(answer) => rack.peer.hear(answer),
            FromRack::Progress(progress) => self.hear_progress(name, progress),
            FromRack::Summary(summary, waits) => {
                match rack.tainted.checked_sub(1) {
                    Some(left) => rack.tainted = left,
                    None => rack.recent.push_front(summary.totals.into()),
                }
                rack.recent.truncate(BASELINE_SUMMARIES);
                self.view.hear(name, &summary, now);
                self.waits.hear(name, waits, now);
            }
            FromRack::Locate(addresses) => {
                let rack_of = |address| Some(plan.as_ref()?.rack_of(address)?.into());
                let answers = addresses.into_iter().map(|address| (address, rack_of(address)));
                rack.peer.post(ToRack::Located(answers.collect()));
            }
        }
    }

    fn hear_progress(&mut self, name: &str, Progress { nodes, revision, losses }: Progress) {
        let planned = self.plans.values().map(|plan| plan.nodes(name).len()).sum::<usize>();
        let Some(up) = self.fleet.get_mut(name) else { return };
        for (node, standing) in nodes {
            up.remove(&node);
            let has_room = up.len() < planned + MOST_STRANGERS;
            up.extend(standing.filter(|_| has_room).map(|standing| (node, standing)));
        }
        if let Some(rollout) = &mut self.rollout {
            rollout.hear(name, revision, losses);
        }
    }

    pub fn baseline(&self, plan: &Plan) -> Baseline {
        Baseline::of(&members(plan), &self.fleet, |rack| {
            let mut sum = Losses::default();
            self.racks.get(rack).into_iter().flat_map(|it| &it.recent).for_each(|&it| sum += it);
            sum
        })
    }

    pub fn judge(&mut self, now: Instant) -> Option<Result<(), String>> {
        self.rollout.as_mut()?.judge(&self.ledger, &self.fleet, now)
    }

    /// Sends a rack its orders, unless it has them.
    fn instruct(&mut self, name: &str) {
        let revision = self.ledger.revision_for(name);
        let Some(rack) = self.racks.get_mut(name).filter(|it| it.ordered != Some(revision)) else {
            return;
        };
        let plan = self.plans.get(&revision);
        rack.ordered = Some(revision);
        rack.peer.post(ToRack::Orders(Orders {
            revision,
            policies: plan.map(|plan| policies(plan, name, revision)).unwrap_or_default(),
            rolled_back: self.ledger.rolled_back(),
            watch: self.ledger.change(revision).map(|it| it.terms.watch).unwrap_or_default(),
            qp_budget: plan.and_then(|plan| plan.qp_budget(name)),
        }));
    }
}

fn policies(plan: &Plan, rack: &str, revision: u64) -> Vec<(Arc<Policy>, Vec<String>)> {
    let mut groups = Vec::<(Arc<Policy>, Vec<String>)>::new();
    for (node, policy) in plan.nodes(rack).filter_map(|it| Some((it, plan.policy(it, revision)?))) {
        match groups.iter_mut().rfind(|(known, _)| **known == policy) {
            Some((_, nodes)) => nodes.push(node.into()),
            None => groups.push((policy.into(), vec![node.into()])),
        }
    }
    groups
}
