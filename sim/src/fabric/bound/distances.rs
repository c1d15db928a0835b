//! The least time that a frame takes from one place to another.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Add;

use indexmap::IndexSet;

use crate::fabric::topology::{Link, Topology};
use crate::fabric::workload::Connection;

/// What some links in a row cost, when each stores a frame before it forwards it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Distance {
    pub delay: f64,
    pub per_byte: f64,
}

impl Distance {
    pub fn of(link: &Link) -> Self {
        Self { delay: link.delay.as_nanos() as f64, per_byte: 8e9 / link.rate as f64 }
    }

    pub fn time(self, frame: f64) -> f64 {
        self.delay + frame * self.per_byte
    }
}

impl Add for Distance {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { delay: self.delay + other.delay, per_byte: self.per_byte + other.per_byte }
    }
}

/// For each connection, no path between its leaves has less delay, or less time a byte. All paths
/// count, as switches may route around a failure.
pub fn between_leaves(topology: &Topology, connections: &[Connection]) -> Vec<Distance> {
    let graph = Graph::new(topology);
    let leaf = |host| topology.leaf_of(host).index() - topology.hosts();
    // Leaves that are cabled alike, as those of a pod are, share one search.
    let mut kinds = IndexSet::new();
    let cabling = |exits: &Vec<Exit>| {
        let key = |exit: &Exit| (exit.to, exit.cost.delay.to_bits(), exit.cost.per_byte.to_bits());
        exits.iter().map(key).collect::<Vec<_>>()
    };
    let kind_of: Vec<_> = graph.exits.iter().map(|it| kinds.insert_full(cabling(it)).0).collect();
    let mut leaving = vec![Vec::new(); kinds.len()];
    for (index, connection) in (0_u32..).zip(connections) {
        if leaf(connection.src) != leaf(connection.dst) {
            leaving[kind_of[leaf(connection.src)]].push(index);
        }
    }
    let mut distances = vec![Distance::default(); connections.len()];
    for leaving in leaving.iter().filter(|leaving| !leaving.is_empty()) {
        let from = leaf(connections[leaving[0] as usize].src);
        let targets = || leaving.iter().map(|&index| leaf(connections[index as usize].dst));
        let delays = graph.least(from, targets(), |cost| cost.delay);
        let per_byte = graph.least(from, targets(), |cost| cost.per_byte);
        for (&index, to) in leaving.iter().zip(targets()) {
            distances[index as usize] = Distance { delay: delays[to], per_byte: per_byte[to] };
        }
    }
    distances
}

#[derive(Clone, Copy)]
struct Exit {
    to: usize,
    cost: Distance,
}

/// The switches, numbered from 0.
struct Graph {
    exits: Vec<Vec<Exit>>,
    /// No link has less of either.
    shortest: Distance,
}

impl Graph {
    fn new(topology: &Topology) -> Self {
        let hosts = topology.hosts();
        let mut exits = vec![Vec::new(); topology.nodes() - hosts];
        let mut shortest = Distance { delay: f64::INFINITY, per_byte: f64::INFINITY };
        for link in &topology.links()[hosts..] {
            let ([a, b], cost) = (link.ends.map(|end| end.index() - hosts), Distance::of(link));
            exits[a].push(Exit { to: b, cost });
            exits[b].push(Exit { to: a, cost });
            shortest.delay = shortest.delay.min(cost.delay);
            shortest.per_byte = shortest.per_byte.min(cost.per_byte);
        }
        exits.iter_mut().for_each(|exits| exits.sort_by_key(|exit| exit.to));
        Self { exits, shortest }
    }

    /// Dijkstra's search, over paths of at least one link: so the answer for `from` itself is right
    /// for a path to it from a switch that is cabled like it. It ends once no further link can
    /// shorten the way to any of the `targets`, so only their answers hold.
    fn least(
        &self,
        from: usize,
        targets: impl Iterator<Item = usize>,
        weight: impl Fn(Distance) -> f64,
    ) -> Vec<f64> {
        let mut targets = targets.peekable();
        let mut least = vec![f64::INFINITY; self.exits.len()];
        // Floats that are not negative sort as their bits do.
        let mut frontier = BinaryHeap::from([Reverse((0, from))]);
        while let Some(Reverse((bits, switch))) = frontier.pop() {
            let so_far = f64::from_bits(bits);
            while targets.next_if(|&to| least[to] <= so_far + weight(self.shortest)).is_some() {}
            if targets.peek().is_none() {
                break;
            } else if so_far > least[switch] {
                continue;
            }
            for exit in &self.exits[switch] {
                let total = so_far + weight(exit.cost);
                if total < least[exit.to] {
                    least[exit.to] = total;
                    frontier.push(Reverse((total.to_bits(), exit.to)));
                }
            }
        }
        least
    }
}
