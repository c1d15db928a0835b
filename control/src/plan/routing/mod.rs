//! Shortest routes through relays, and as many backups as close no loop and no PFC cycle.
//!
//! A relay joins two links. A frame enters by one port and leaves by the other, or on a backup goes
//! back the way it came. So a route belongs to a port and a prefix, and is a step from that port's
//! buffer to the next.
//!
//! If the shortest routes close a PFC cycle, they are found again by the up*/down* rule: links are
//! ranked outward from the first, and no frame moves inward after it has moved outward. That still
//! joins every two links that have a way between them.

mod fabric;
mod reach;

use std::iter::successors;

use heddle_abi::PortId;
use heddle_abi::policy::SECTION_ENTRIES;
use heddle_driver::config::Prefix;
use heddle_driver::config::relay::{self, Route};
use indexmap::IndexMap;

use fabric::{Fabric, Next, Port, other};
use reach::Reach;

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

/// Each prefix's gateways.
type Destinations<'a> = IndexMap<Prefix, Vec<&'a Gateway>>;
/// Whether frames may go from one port's buffer to another's.
type Turns<'a> = &'a dyn Fn(Port, Port) -> bool;

/// Each relay's routes. `links` has the link of each of its ports, if that is on any.
pub fn routes(
    relays: &[Relay],
    links: &[[Option<usize>; 2]],
    gateways: &[Gateway],
) -> Vec<Vec<Route>> {
    let (fabric, mut destinations) = (Fabric::new(relays, links), Destinations::new());
    gateways.iter().for_each(|it| destinations.entry(it.prefix).or_default().push(it));

    let ranks = fabric.ranks();
    let is_inward = |port| ranks[fabric.links[other(port)]] < ranks[fabric.links[port]];
    let (trees, mut pauses) = forest(&fabric, &destinations, &|_, _| true)
        .or_else(|| forest(&fabric, &destinations, &|from, to| is_inward(from) || !is_inward(to)))
        .expect("up*/down* closes no cycle");

    // Backups give way to what the operator has written.
    let written = fabric.written_steps();
    for &(_, (from, to)) in written.iter().filter(|it| fabric.can_pause(it.1)) {
        pauses.add(from, to);
    }
    let mut routes = vec![Vec::new(); relays.len()];
    for (tree, (&prefix, gateways)) in trees.iter().zip(&destinations) {
        let mut steps = Reach::new(fabric.links.len());
        let written = written.iter().filter(|it| it.0 == prefix).map(|it| it.1);
        tree.steps().chain(written).for_each(|(from, to)| _ = steps.add(from, to));
        // Shorter routes choose their backups first, since they carry the frames.
        for &(port, next) in &tree.routes {
            let gateway = gateways.iter().find(|it| it.link == fabric.links[port]);
            let backup = gateway
                .map(|it| Next::Gateway { mac: it.mac })
                .or_else(|| tree.detour(&fabric, port, &mut steps, &mut pauses).map(Next::Relay));
            routes[port / 2].push(Route {
                prefix,
                indev: Some(PortId::ALL[port % 2]),
                via: fabric.hop(other(port), next),
                backup: backup.map(|next| fabric.hop(port, next)),
            });
        }
    }
    routes
}

/// Each prefix's tree, and which buffers can pause which, unless those close a cycle.
fn forest(
    fabric: &Fabric,
    destinations: &Destinations,
    turns: Turns,
) -> Option<(Vec<Tree>, Reach)> {
    let (mut trees, mut pauses) = (Vec::new(), Reach::new(fabric.links.len()));
    let mut counts = vec![0; fabric.links.len()];
    for gateways in destinations.values() {
        let tree = Tree::new(fabric, gateways, turns);
        if tree.steps().any(|(from, to)| fabric.can_pause((from, to)) && pauses.add(from, to)) {
            return None;
        }
        tree.routes.iter().for_each(|&(port, _)| counts[port] += 1);
        trees.push(tree);
        // No card holds so many, so the plan will be refused.
        if counts.iter().any(|&count| count > SECTION_ENTRIES) {
            break;
        }
    }
    Some((trees, pauses))
}

/// The routes to one prefix.
struct Tree {
    /// The port that receives and the next hop, the shortest first.
    routes: Vec<(Port, Next)>,
    /// Each port's place among them.
    places: Vec<Option<usize>>,
}

impl Tree {
    /// Searches backward from the gateways, breadth first.
    fn new(fabric: &Fabric, gateways: &[&Gateway], turns: Turns) -> Self {
        let mut tree = Self { routes: Vec::new(), places: vec![None; fabric.links.len()] };
        for &&Gateway { link, mac, .. } in gateways {
            fabric.ports[link]
                .iter()
                .for_each(|&exit| tree.add(other(exit), Next::Gateway { mac }));
        }
        let mut searched = 0;
        while let Some(&(to, _)) = tree.routes.get(searched) {
            for from in fabric.neighbours(to).map(other) {
                // A way that leads back to where it began is of use to nobody.
                let returns = |port| fabric.links[other(port)] == fabric.links[from];
                if tree.places[from].is_none() && turns(from, to) && !tree.path(to).any(returns) {
                    tree.add(from, Next::Relay(to));
                }
            }
            searched += 1;
        }
        tree
    }

    fn add(&mut self, port: Port, next: Next) {
        if self.places[port].is_none() {
            self.places[port] = Some(self.routes.len());
            self.routes.push((port, next));
        }
    }

    /// The ports that receive a frame, from `port` on.
    fn path(&self, port: Port) -> impl Iterator<Item = Port> {
        successors(Some(port), |&port| match self.routes[self.places[port]?].1 {
            Next::Relay(next) => Some(next),
            Next::Gateway { .. } => None,
        })
    }

    fn steps(&self) -> impl Iterator<Item = (Port, Port)> {
        self.routes.iter().filter_map(|&(port, _)| Some((port, self.path(port).nth(1)?)))
    }

    /// Finds the neighbour with the shortest route to which `from` may safely turn frames back, and
    /// adds that step to those of this prefix and to the `pauses` of all.
    fn detour(
        &self,
        fabric: &Fabric,
        from: Port,
        steps: &mut Reach,
        pauses: &mut Reach,
    ) -> Option<Port> {
        let is_safe = |&to: &Port| {
            let can_deadlock = fabric.can_pause((from, to)) && pauses.leads(to, from);
            self.places[to].is_some() && !can_deadlock && !steps.leads(to, from)
        };
        let to = fabric.neighbours(from).filter(is_safe).min_by_key(|&to| self.places[to])?;
        steps.add(from, to);
        if fabric.can_pause((from, to)) {
            pauses.add(from, to);
        }
        Some(to)
    }
}
