//! A rack, as its controller knows it in one term. It does no I/O, and time is passed in.

use std::collections::{BTreeSet, HashMap};
use std::mem;
use std::sync::Arc;
use std::time::Instant;

use super::atlas::Atlas;
use crate::cluster::link::{Outbox, SILENCE};
use crate::cluster::peer::{MOST_STRANGERS, Peer};
use crate::cluster::rollout::{Losses, Standing};
use crate::cluster::wire::{Applied, FromNode, FromRack, Order, Orders, Progress, ToNode};
use crate::observe::{Picture, RackView};
use crate::sharing::RackShare;
use crate::telemetry::{Policy, Report};

/// The most characters that are kept of a node's reason to reject a policy.
const LONGEST_REASON: usize = 1000;

pub struct Rack {
    pub view: RackView,
    pub share: RackShare,
    pub atlas: Atlas,
    nodes: HashMap<String, Node>,
    /// Without their policies, which are in `policies`.
    orders: Orders,
    policies: HashMap<String, Arc<Policy>>,
    /// What the orchestrator has not been told.
    changed: BTreeSet<String>,
    losses: Losses,
}

struct Node {
    peer: Peer<ToNode>,
    /// Once it has said which policy it has.
    standing: Option<Standing>,
    applied: Instant,
    reported: Instant,
    /// Its link is up, but its reports have stopped.
    is_mute: bool,
}

impl Rack {
    pub fn new(name: &str) -> Self {
        let (share, atlas, nodes, orders, policies, changed, losses) = Default::default();
        Self { view: RackView::new(name), share, atlas, nodes, orders, policies, changed, losses }
    }

    pub fn admit(
        &mut self,
        name: &str,
        outbox: Outbox<ToNode>,
        now: Instant,
    ) -> Result<(), String> {
        if self.nodes.contains_key(name) {
            return Err(format!("a node named {name:?} is connected already"));
        }
        if self.nodes.len() >= MOST_STRANGERS && !self.policies.contains_key(name) {
            return Err("the rack is full, and the policy does not name this node".into());
        }
        let peer = Peer::new(outbox);
        let node = Node { peer, standing: None, applied: now, reported: now, is_mute: false };
        self.nodes.insert(name.into(), node);
        Ok(())
    }

    pub fn lose(&mut self, name: &str) {
        self.nodes.remove(name);
        self.view.lose(name);
        self.share.lose(name);
        self.changed.insert(name.into());
    }

    pub fn peer(&mut self, name: &str) -> Option<&mut Peer<ToNode>> {
        self.nodes.get_mut(name).map(|node| &mut node.peer)
    }

    pub fn hear(&mut self, name: &str, message: FromNode, now: Instant) {
        let Some(node) = self.nodes.get_mut(name) else { return };
        match message {
            FromNode::Answer(answer) => node.peer.hear(answer),
            FromNode::Report(report) => self.hear_report(name, &report, now),
            FromNode::Applied(Applied { revision, rejection }) => {
                let shorten = |why: String| why.chars().take(LONGEST_REASON).collect();
                let rejection = rejection.map(|(revision, why)| (revision, shorten(why)));
                let before =
                    node.standing.replace(Standing { revision, is_proven: false, rejection });
                node.applied = now;
                self.changed.insert(name.into());
                if before.is_none() || self.orders.rolled_back.contains(&revision) {
                    self.instruct(name);
                }
            }
        }
    }

    fn hear_report(&mut self, name: &str, report: &Report, now: Instant) {
        self.view.hear(name, report, now);
        self.share.hear(name, report, now);
        let Some(node) = self.nodes.get_mut(name) else { return };
        if let Some(advice) = self.share.advice(name) {
            node.peer.post(ToNode::Advice(advice));
        }
        node.reported = now;
        let mut is_news = mem::take(&mut node.is_mute);
        if let Some(standing) =
            node.standing.as_mut().filter(|it| it.revision == self.orders.revision)
        {
            report.cards.iter().for_each(|card| self.losses += card.totals.into());
            if !standing.is_proven && now.duration_since(node.applied) >= self.orders.watch {
                (standing.is_proven, is_news) = (true, true);
            }
        }
        if is_news {
            self.changed.insert(name.into());
        }
    }

    pub fn obey(&mut self, mut orders: Orders) {
        let groups = mem::take(&mut orders.policies).into_iter();
        let policies = groups
            .flat_map(|(policy, nodes)| nodes.into_iter().map(move |it| (it, policy.clone())));
        self.policies = policies.collect();
        self.view.expect(self.policies.keys());
        self.share.set_budget(orders.qp_budget);
        self.atlas.doubt();
        (self.orders, self.losses) = (orders, Losses::default());
        Vec::from_iter(self.nodes.keys().cloned()).iter().for_each(|name| self.instruct(name));
    }

    /// A node that the orders do not name keeps its policy, so that an orchestrator with an empty
    /// store cannot strip a cluster of its rules.
    fn instruct(&mut self, name: &str) {
        let Some(Node { peer, standing: Some(standing), .. }) = self.nodes.get_mut(name) else {
            return;
        };
        let undoing =
            standing.revisions().find(|it| self.orders.rolled_back.contains(it)).map(Order::Undo);
        if let Some(order) = self.policies.get(name).cloned().map(Order::Take).or(undoing) {
            peer.post(ToNode::Order(order));
        }
    }

    /// That of the orders.
    pub fn revision(&self) -> u64 {
        self.orders.revision
    }

    pub fn has_news(&self) -> bool {
        !self.changed.is_empty()
    }

    /// For an orchestrator that knows nothing. It has not heard of the drops in the nodes' watch, so
    /// they are watched again.
    pub fn repeat_all(&mut self, now: Instant) {
        for node in self.nodes.values_mut() {
            node.applied = now;
            node.standing.iter_mut().for_each(|standing| standing.is_proven = false);
        }
        self.changed = self.nodes.keys().cloned().collect();
    }

    pub fn progress(&mut self) -> FromRack {
        let nodes = mem::take(&mut self.changed).into_iter().map(|name| {
            let node = self.nodes.get(&name).filter(|node| !node.is_mute);
            (name, node.and_then(|node| node.standing.clone()))
        });
        let (revision, losses) = (self.orders.revision, mem::take(&mut self.losses));
        FromRack::Progress(Progress { nodes: nodes.collect(), revision, losses })
    }

    /// What the orchestrator hears each second.
    pub fn tick(&mut self, now: Instant) -> Vec<FromRack> {
        for (name, node) in &mut self.nodes {
            if now.duration_since(node.reported) > SILENCE && !mem::replace(&mut node.is_mute, true)
            {
                self.changed.insert(name.clone());
            }
        }
        let summary = self.view.summary(now, |address| self.atlas.rack_of(address));
        let mut messages =
            vec![FromRack::Summary(summary.into(), self.share.waits()), self.progress()];
        let unknown = self.atlas.questions();
        messages.extend((!unknown.is_empty()).then_some(FromRack::Locate(unknown)));
        messages
    }

    pub fn picture(&self, now: Instant) -> Picture {
        self.view.picture(now, |address| self.atlas.rack_of(address))
    }

    pub fn introduce(&self, node: &mut Picture) {
        self.view.introduce(node, |address| self.atlas.rack_of(address));
    }
}
