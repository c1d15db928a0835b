//! What a controller knows of its rack.

use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::cards::Cards;
use super::history::History;
use super::roster::{Entry, Roster};
use super::summary::Turns;
use super::{Health, Member, Metrics, Path, Picture, Place, RackSummary, Scope, Traffic, Troubles};
use crate::telemetry::{Report, Totals};

/// A rack's nodes and their paths.
///
/// It learns its own nodes' addresses from their reports. Of any other it asks `rack_of`, such as
/// `|address| plan.rack_of(address)`.
#[derive(Debug)]
pub struct RackView {
    name: Arc<str>,
    nodes: Roster<Cards>,
    history: History,
    /// What has been heard since the last summary, and when that was.
    untold: Totals,
    told: Option<Instant>,
    turns: Turns,
}

impl RackView {
    /// Of a rack from which nothing has been heard.
    pub fn new(name: impl AsRef<str>) -> Self {
        Self {
            name: name.as_ref().into(),
            nodes: Roster::default(),
            history: History::default(),
            untold: Totals::default(),
            told: None,
            turns: Turns::default(),
        }
    }

    /// Names the nodes that it should have. Each shows as silent until it reports.
    pub fn expect(&mut self, nodes: impl IntoIterator<Item = impl AsRef<str>>) {
        self.nodes.expect(nodes.into_iter().map(|node| (node, 1)));
    }

    /// Takes a node's next report.
    pub fn hear(&mut self, node: &str, report: &Report, now: Instant) {
        if let Some(cards) = self.nodes.hear(node, now) {
            self.untold += cards.hear(report, now);
        }
    }

    /// Shows a node as silent at once.
    pub fn lose(&mut self, node: &str) {
        self.nodes.lose(node);
    }

    /// The next summary. Call it once a second, as it also keeps the history.
    pub fn summary<'a>(
        &mut self,
        now: Instant,
        rack_of: impl Fn(IpAddr) -> Option<&'a str>,
    ) -> RackSummary {
        self.nodes.forget_the_gone(now);
        let nodes = Vec::from_iter(self.nodes.iter().map(|node| member(node, now)));
        let (paths, ends_round) = self.turns.take(self.traffic_by_rack(now, rack_of));
        let unwell = nodes.iter().filter(|node| node.health() != Health::Well);
        let worst = unwell.max_by_key(|node| (node.urgency(), &node.name));
        let mut summary = RackSummary {
            period: now - self.told.replace(now).unwrap_or(now),
            totals: mem::take(&mut self.untold),
            worst: worst.map(|node| node.name.clone()),
            vitals: nodes.iter().map(|node| node.vitals).sum(),
            paths,
            ends_round,
            ..RackSummary::default()
        };
        for node in nodes {
            summary.census += node.census;
            summary.troubles |= node.troubles;
        }
        self.history.note(now, || summary.vitals);
        summary
    }

    /// The rack as it is now.
    pub fn picture<'a>(
        &self,
        now: Instant,
        rack_of: impl Fn(IpAddr) -> Option<&'a str>,
    ) -> Picture {
        let (nodes, place_of) = (self.nodes.sorted(), self.places(rack_of));
        let mut paths = BTreeMap::<_, Traffic>::new();
        for (from, (_, node)) in nodes.iter().enumerate() {
            for (to, traffic) in peers(node, now) {
                *paths.entry((from, place_of(to).unwrap_or(Place::Elsewhere))).or_default() +=
                    traffic;
            }
        }
        let path = |((from, to), traffic)| Path { from, to, traffic };
        Picture {
            scope: Scope::Rack(self.name.to_string()),
            rack: None,
            members: nodes.into_iter().map(|node| member(node, now)).collect(),
            paths: paths.into_iter().map(path).collect(),
            history: self.history.samples(now),
            schedulers: Troubles::default(),
            records: Vec::new(),
        }
    }

    /// Adds to a node's own picture what only its controller knows: its rack, and who its peers are.
    pub fn introduce<'a>(&self, node: &mut Picture, rack_of: impl Fn(IpAddr) -> Option<&'a str>) {
        let place_of = self.places(rack_of);
        node.rack = Some(self.name.to_string());
        for path in &mut node.paths {
            if let Place::Address(address) = path.to {
                path.to = match place_of(address) {
                    Some(Place::Rack(rack)) => Place::Abroad(rack, address),
                    place => place.unwrap_or(Place::Address(address)),
                };
            }
        }
    }

    /// `heddle_node_*`, for each node.
    pub fn metrics(&self, now: Instant) -> Metrics {
        let nodes = self.nodes.sorted().into_iter().map(|node| member(node, now));
        Metrics::of_nodes(&self.name, &Vec::from_iter(nodes))
    }

    fn traffic_by_rack<'a>(
        &self,
        now: Instant,
        rack_of: impl Fn(IpAddr) -> Option<&'a str>,
    ) -> HashMap<Place, Traffic> {
        let own = self.addresses();
        let mut racks = FxHashMap::<_, Traffic>::default();
        for (to, traffic) in self.nodes.iter().flat_map(|(_, node)| peers(node, now)) {
            let rack = if own.contains_key(&to) { Some(&*self.name) } else { rack_of(to) };
            *racks.entry(rack).or_default() += traffic;
        }
        let place = |rack: Option<&str>| rack.map_or(Place::Elsewhere, |it| Place::Rack(it.into()));
        racks.into_iter().map(|(rack, traffic)| (place(rack), traffic)).collect()
    }

    fn places<'a>(
        &self,
        rack_of: impl Fn(IpAddr) -> Option<&'a str>,
    ) -> impl Fn(IpAddr) -> Option<Place> {
        let own = self.addresses();
        move |address| match own.get(&address) {
            Some(&node) => Some(Place::Node(node.clone())),
            None => rack_of(address).map(|rack| Place::Rack(rack.into())),
        }
    }

    fn addresses(&self) -> FxHashMap<IpAddr, &Arc<str>> {
        let addresses = self.nodes.iter().flat_map(|(name, node)| {
            node.state.iter().flat_map(|card| &card.addresses).map(move |&address| (address, name))
        });
        addresses.collect()
    }
}

fn member((name, node): (&Arc<str>, &Entry<Cards>), now: Instant) -> Member {
    node.shown(node.state.member(name.clone()), now)
}

fn peers(node: &Entry<Cards>, now: Instant) -> impl Iterator<Item = (IpAddr, Traffic)> {
    node.live(now).into_iter().flat_map(Cards::iter).flat_map(|card| card.peers.iter())
}
