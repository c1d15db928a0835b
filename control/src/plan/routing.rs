//! Shortest routes through relays, and as many backups as close no loop and no PFC cycle.
//!
//! A relay joins two links. A frame enters by one port and leaves by the other, or on a backup goes
//! back the way it came. So a route belongs to a port and a prefix, and is a step from that port's
//! buffer to the next.
//!
//! If the shortest routes close a PFC cycle, they are found again by the up*/down* rule: links are
//! ranked outward from the first, and no frame moves inward after it has moved outward. That still
//! joins every two links that have a way between them.

use std::collections::VecDeque;
use std::iter::successors;

use heddle_abi::PortId;
use heddle_abi::policy::SECTION_ENTRIES;
use heddle_driver::config::Prefix;
use heddle_driver::config::relay::{self, Hop, Route};
use indexmap::IndexMap;
use petgraph::algo::{has_path_connecting, toposort};
use petgraph::graphmap::DiGraphMap;

pub struct Relay {
    pub node: relay::Node,
    pub is_lossless: bool,
}

/// A NIC or a router on a link, and addresses that it takes.
pub struct Gateway {
    pub link: usize,
    pub mac: u64,
    pub prefix: Prefix,
}

/// Twice a relay's place, and one more for its fabric port.
type Port = usize;
/// Which buffers' frames go to which.
type Dependencies = DiGraphMap<Port, ()>;

fn other(port: Port) -> Port {
    port ^ 1
}

/// Where a frame goes next.
#[derive(Clone, Copy)]
enum Next {
    Gateway { mac: u64 },
    Relay(Port),
}

/// The routes to one prefix, by the port that receives, the shortest first.
#[derive(Default)]
struct Tree {
    primary: IndexMap<Port, Next>,
    backup: IndexMap<Port, Next>,
}

impl Tree {
    /// The ports that receive a frame, from `port` on.
    fn path(&self, port: Port) -> impl Iterator<Item = Port> {
        successors(Some(port), |port| match self.primary[port] {
            Next::Relay(next) => Some(next),
            Next::Gateway { .. } => None,
        })
    }

    fn steps(&self) -> impl Iterator<Item = (Port, Port)> {
        self.primary.keys().filter_map(|&port| Some((port, self.path(port).nth(1)?)))
    }
}

/// Each relay's routes. `links` has the link of each of its ports, if that is on any.
pub fn routes(
    relays: &[Relay],
    links: &[[Option<usize>; 2]],
    gateways: &[Gateway],
) -> Vec<Vec<Route>> {
    let fabric = Fabric::new(relays, links);
    let mut destinations = IndexMap::<_, Vec<_>>::new();
    gateways.iter().for_each(|it| destinations.entry(it.prefix).or_default().push(it));

    let mut trees = fabric.trees(&destinations, &|_, _| true);
    if toposort(&fabric.pauses(&trees), None).is_err() {
        let ranks = fabric.ranks();
        let is_inward = |port| ranks[fabric.links[other(port)]] < ranks[fabric.links[port]];
        trees = fabric.trees(&destinations, &|from, to| is_inward(from) || !is_inward(to));
    }
    let (mut pauses, mut routes) = (fabric.pauses(&trees), vec![Vec::new(); relays.len()]);
    for (mut tree, (&prefix, gateways)) in trees.into_iter().zip(&destinations) {
        fabric.add_backups(&mut tree, gateways, &mut pauses);
        for (&port, &next) in &tree.primary {
            let backup = tree.backup.get(&port).map(|&next| fabric.hop(port, next));
            let (indev, via) = (Some(PortId::ALL[port % 2]), fabric.hop(other(port), next));
            routes[port / 2].push(Route { prefix, indev, via, backup });
        }
    }
    routes
}

struct Fabric<'a> {
    relays: &'a [Relay],
    /// Each port's link, and each link's ports.
    links: Vec<usize>,
    ports: Vec<Vec<Port>>,
}

impl<'a> Fabric<'a> {
    /// A port that is on no link gets one of its own, for senders that the file does not describe.
    fn new(relays: &'a [Relay], links: &[[Option<usize>; 2]]) -> Self {
        let links = links.as_flattened();
        let mut unused = links.iter().flatten().max().map_or(0, |last| last + 1)..;
        let links = Vec::from_iter(links.iter().filter_map(|link| link.or_else(|| unused.next())));
        let mut ports = vec![Vec::new(); unused.start];
        links.iter().enumerate().for_each(|(port, &link)| ports[link].push(port));
        Self { relays, links, ports }
    }

    /// The other ports on a port's link.
    fn neighbours(&self, port: Port) -> impl Iterator<Item = Port> {
        self.ports[self.links[port]].iter().copied().filter(move |&it| it != port)
    }

    /// It stops once some relay has more routes than a card holds, as the plan is then refused.
    fn trees(
        &self,
        destinations: &IndexMap<Prefix, Vec<&Gateway>>,
        may_follow: &dyn Fn(Port, Port) -> bool,
    ) -> Vec<Tree> {
        let (mut trees, mut counts) = (Vec::new(), vec![0; self.relays.len()]);
        for gateways in destinations.values() {
            let tree = self.tree(gateways, may_follow);
            tree.primary.keys().for_each(|port| counts[port / 2] += 1);
            trees.push(tree);
            if counts.iter().any(|&count| count > 2 * SECTION_ENTRIES) {
                break;
            }
        }
        trees
    }

    /// Searches backward from the gateways, breadth first.
    fn tree(&self, gateways: &[&Gateway], may_follow: &dyn Fn(Port, Port) -> bool) -> Tree {
        let mut tree = Tree::default();
        for &&Gateway { link, mac, .. } in gateways {
            for &exit in &self.ports[link] {
                tree.primary.entry(other(exit)).or_insert(Next::Gateway { mac });
            }
        }
        let mut searched = 0;
        while let Some((&to, _)) = tree.primary.get_index(searched) {
            for from in self.neighbours(to).map(other) {
                if !tree.primary.contains_key(&from)
                    && may_follow(from, to)
                    // A way that leads back to where it began is of use to nobody.
                    && tree.path(to).all(|port| self.links[other(port)] != self.links[from])
                {
                    tree.primary.insert(from, Next::Relay(to));
                }
            }
            searched += 1;
        }
        tree
    }

    /// The order in which a search from the first link reaches each, breadth first.
    fn ranks(&self) -> Vec<usize> {
        let (mut ranks, mut next) = (vec![usize::MAX; self.ports.len()], 0);
        for root in 0..self.ports.len() {
            let mut pending = VecDeque::from([root]);
            while let Some(link) = pending.pop_front() {
                if ranks[link] == usize::MAX {
                    (ranks[link], next) = (next, next + 1);
                    pending.extend(self.ports[link].iter().map(|&port| self.links[other(port)]));
                }
            }
        }
        ranks
    }

    fn can_pause(&self, from: Port, to: Port) -> bool {
        self.relays[from / 2].is_lossless && self.relays[to / 2].is_lossless
    }

    fn pauses(&self, trees: &[Tree]) -> Dependencies {
        trees.iter().flat_map(Tree::steps).filter(|&(from, to)| self.can_pause(from, to)).collect()
    }

    /// Ports with shorter routes choose first, since they carry the frames.
    fn add_backups(&self, tree: &mut Tree, gateways: &[&Gateway], pauses: &mut Dependencies) {
        let closes_cycle = |graph: &Dependencies, from, to| {
            !graph.contains_edge(from, to)
                && graph.contains_node(to)
                && has_path_connecting(graph, to, from, None)
        };
        let mut steps = Dependencies::from_iter(tree.steps());
        for &from in tree.primary.keys() {
            if let Some(gateway) = gateways.iter().find(|it| it.link == self.links[from]) {
                tree.backup.insert(from, Next::Gateway { mac: gateway.mac });
                continue;
            }
            let routed = self.neighbours(from).filter(|to| tree.primary.contains_key(to));
            let mut shortest_first = Vec::from_iter(routed);
            shortest_first.sort_by_key(|to| tree.primary.get_index_of(to));
            let is_safe = |&to: &Port| {
                let can_deadlock = self.can_pause(from, to) && closes_cycle(pauses, from, to);
                !can_deadlock && !closes_cycle(&steps, from, to)
            };
            if let Some(to) = shortest_first.into_iter().find(is_safe) {
                tree.backup.insert(from, Next::Relay(to));
                steps.add_edge(from, to, ());
                if self.can_pause(from, to) {
                    pauses.add_edge(from, to, ());
                }
            }
        }
    }

    fn hop(&self, exit: Port, next: Next) -> Hop {
        let mac = match next {
            Next::Gateway { mac } => mac,
            Next::Relay(port) => self.relays[port / 2].node.macs[port % 2],
        };
        Hop { port: PortId::ALL[exit % 2], mac }
    }
}
