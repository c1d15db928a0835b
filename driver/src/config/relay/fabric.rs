//! Finds routing loops and PFC cycles among relay nodes.
//!
//! A frame waits in the buffer of the port that received it until the next link may send, which the
//! buffer at that link's far end decides. So each buffer depends on those that its frames go to, and
//! a cycle of such dependencies can stop for good.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::IpAddr;
use std::{cmp, fmt};

use heddle_abi::{Gid, PortId};
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::config::addresses::Prefix;
use crate::config::ports;

/// A card that relays.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    /// What a [`Cycle`] calls it.
    pub name: String,
    /// The MAC addresses of its ports. Another node's hop to one of them is a link to that port.
    pub macs: [u64; 2],
    /// Its routes, in any order.
    pub routes: Vec<Route>,
}

/// Where a node sends the frames for a prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    /// Their destinations.
    pub prefix: Prefix,
    /// The port that receives them, if not both.
    pub indev: Option<PortId>,
    /// Taken if its link is up.
    pub via: Hop,
    /// Taken otherwise.
    pub backup: Option<Hop>,
}

/// A next hop. If no node has its address, frames end there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hop {
    /// The port that sends.
    pub port: PortId,
    /// The MAC address that receives.
    pub mac: u64,
}

/// One direction of a link between nodes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    /// The node and port that send.
    pub from: (String, PortId),
    /// The node and port that receive.
    pub to: (String, PortId),
    /// A route that uses it.
    pub prefix: Prefix,
    /// It is that route's backup.
    pub backup: bool,
}

/// Why a fabric cannot be lossless.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cycle {
    /// Frames for one address can go round these links.
    #[error(
        "frames for {address} can loop: {}. Change one of these routes, or limit it with `indev`",
        list(links)
    )]
    Loop {
        /// Such an address.
        address: IpAddr,
        /// The links, in order.
        links: Vec<Link>,
    },
    /// Each of these links can be paused until the next one sends.
    #[error(
        "these routes close a PFC cycle, which can deadlock: {}. \
         Send one of them another way, or remove [pfc]",
        list(.0)
    )]
    Pfc(Vec<Link>),
}

fn list(links: &[Link]) -> String {
    Vec::from_iter(links.iter().map(Link::to_string)).join(", ")
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [from, to] =
            [&self.from, &self.to].map(|(node, port)| format!("{node}:{}", ports::name(*port)));
        let role = if self.backup { "backup for" } else { "for" };
        write!(f, "{from} -> {to} ({role} {})", self.prefix)
    }
}

impl Route {
    /// Of the routes that take a frame, that with the highest rank has it.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        (self.prefix.mask, self.indev.is_some())
    }
}

/// A node's index, and the port whose buffer it is.
type Buffer = (usize, PortId);

/// The link by which one buffer's frames reach another.
#[derive(Clone, Copy)]
struct Dependency {
    egress: PortId,
    prefix: Prefix,
    backup: bool,
}

type Graph = DiGraphMap<Buffer, Dependency>;

/// Checks that no frame can loop and no pauses can deadlock, whichever links are down.
pub fn check(nodes: &[Node]) -> Result<(), Cycle> {
    let fabric = Fabric::new(nodes);
    // Addresses with the same longest prefix take the same paths, and that changes only at a bound.
    let addresses = BTreeSet::from_iter(fabric.routes.keys().flat_map(|prefix| prefix.bounds()));
    let mut all = Graph::new();
    let mut longest_seen = FxHashSet::default();
    for address in addresses {
        if !longest_seen.insert(fabric.prefixes_of(address).last()) {
            continue;
        }
        let paths = fabric.paths(address);
        if let Some(links) = fabric.cycle(&paths) {
            return Err(Cycle::Loop { address, links });
        }
        for (from, to, &dependency) in paths.all_edges() {
            if all.edge_weight(from, to).is_none_or(|known| known.backup) {
                all.add_edge(from, to, dependency);
            }
        }
    }
    fabric.cycle(&all).map_or(Ok(()), |links| Err(Cycle::Pfc(links)))
}

struct Fabric<'a> {
    nodes: &'a [Node],
    /// The ports that have each MAC address.
    owners: FxHashMap<u64, Vec<Buffer>>,
    /// The routes for each prefix, with each buffer whose frames they apply to.
    routes: FxHashMap<Prefix, Vec<(Buffer, &'a Route)>>,
    /// The masks of those prefixes.
    masks: BTreeSet<Gid>,
}

impl<'a> Fabric<'a> {
    fn new(nodes: &'a [Node]) -> Self {
        let mut owners = FxHashMap::<_, Vec<_>>::default();
        let mut routes = FxHashMap::<_, Vec<_>>::default();
        for (index, node) in nodes.iter().enumerate() {
            for (port, mac) in PortId::ALL.into_iter().zip(node.macs) {
                owners.entry(mac).or_default().push((index, port));
                for route in node.routes.iter().filter(|route| route.indev != Some(port.other())) {
                    routes.entry(route.prefix).or_default().push(((index, port), route));
                }
            }
        }
        let masks = routes.keys().map(|prefix| prefix.mask).collect();
        Self { nodes, owners, routes, masks }
    }

    /// The routed prefixes that hold `address`, the shortest first.
    fn prefixes_of(&self, address: IpAddr) -> impl Iterator<Item = Prefix> {
        (self.masks.iter().map(move |mask| Prefix::masked(address, mask.0)))
            .filter(move |prefix| prefix.is_ipv6() == address.is_ipv6())
            .filter(|prefix| self.routes.contains_key(prefix))
    }

    /// The route that each buffer's frames for `address` take.
    fn routes_to(&self, address: IpAddr) -> BTreeMap<Buffer, &'a Route> {
        let mut best = BTreeMap::new();
        for &(buffer, route) in self.prefixes_of(address).flat_map(|prefix| &self.routes[&prefix]) {
            let known = best.entry(buffer).or_insert(route);
            *known = cmp::max_by_key(*known, route, |route| route.rank());
        }
        best
    }

    /// Every step that a frame for `address` can take.
    fn paths(&self, address: IpAddr) -> Graph {
        let routes = self.routes_to(address);
        // Senders that the fabric does not describe may use any route that leads through a node.
        let entrances = routes
            .iter()
            .filter(|((_, port), route)| route.via.port != *port || route.indev.is_some());
        let mut pending = Vec::from_iter(entrances.map(|(&buffer, _)| buffer));
        let mut paths = Graph::new();
        pending.iter().for_each(|&entrance| _ = paths.add_node(entrance));
        while let Some(from) = pending.pop() {
            let Some(&&Route { prefix, via, backup, .. }) = routes.get(&from) else {
                continue;
            };
            for (hop, backup) in [(via, false)].into_iter().chain(backup.map(|hop| (hop, true))) {
                for &to in self.owners.get(&hop.mac).into_iter().flatten() {
                    if !paths.contains_node(to) {
                        pending.push(to);
                    }
                    paths.add_edge(from, to, Dependency { egress: hop.port, prefix, backup });
                }
            }
        }
        paths
    }

    /// The shortest cycle through the first buffer that is on any.
    fn cycle(&self, graph: &Graph) -> Option<Vec<Link>> {
        let is_cyclic =
            |part: &Vec<Buffer>| part.len() > 1 || graph.contains_edge(part[0], part[0]);
        let start = kosaraju_scc(graph).into_iter().filter(is_cyclic).flatten().min()?;
        let (mut came_from, mut pending) = (FxHashMap::default(), VecDeque::from([start]));
        while !came_from.contains_key(&start) {
            let from = pending.pop_front()?;
            for to in graph.neighbors(from) {
                came_from.entry(to).or_insert_with(|| {
                    pending.push_back(to);
                    from
                });
            }
        }
        let earlier = |to: &Buffer| Some(came_from[to]).filter(|&from| from != start);
        let ends = std::iter::successors(Some(start), earlier);
        let mut links = Vec::from_iter(ends.map(|to| self.link(graph, came_from[&to], to)));
        links.reverse();
        Some(links)
    }

    fn link(&self, graph: &Graph, from: Buffer, to: Buffer) -> Link {
        let Dependency { egress, prefix, backup } = graph[(from, to)];
        let name = |node: usize| self.nodes[node].name.clone();
        Link { from: (name(from.0), egress), to: (name(to.0), to.1), prefix, backup }
    }
}
