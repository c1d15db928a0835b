//! The shortest paths between switches, worked out when a packet first needs them.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::fabric::topology::Topology;

const UNREACHED: u16 = u16::MAX;
/// No list of ports is here. It is zero, so that a new table takes no memory until it is used.
const UNPLACED: u32 = 0;

/// A link out of a switch. Switches are numbered from 0 here.
#[derive(Clone, Copy)]
struct Exit {
    port: u32,
    switch: u32,
}

/// The ways to one leaf.
#[derive(Clone, Default)]
struct Table {
    /// By switch: its hops to the nearest of the leaf's neighbours.
    hops: Rc<[u16]>,
    /// By switch: where its ports toward the leaf are in `choices`, once a packet has needed them.
    places: Box<[u32]>,
}

pub struct Routes {
    exits: Vec<Vec<Exit>>,
    /// By leaf.
    tables: Vec<Table>,
    /// By a leaf's neighbours. The leaves of a pod have the same, and so share one search.
    searches: FxHashMap<Vec<u32>, Rc<[u16]>>,
    /// Lists of ports, each behind its length. Most leaves share a switch's few lists.
    choices: Vec<u32>,
    known: FxHashMap<Vec<u32>, u32>,
}

impl Routes {
    pub fn new(topology: &Topology) -> Self {
        let hosts = topology.hosts();
        let mut exits = vec![Vec::new(); topology.nodes() - hosts];
        for (index, link) in topology.links().iter().enumerate().skip(hosts) {
            let ends = link.ends.map(|node| node.0 - hosts as u32);
            for end in 0..2 {
                let exit = Exit { port: (2 * index + end) as u32, switch: ends[1 - end] };
                exits[ends[end] as usize].push(exit);
            }
        }
        let (tables, choices) = (vec![Table::default(); exits.len()], vec![0]);
        Self { exits, tables, searches: FxHashMap::default(), choices, known: FxHashMap::default() }
    }

    /// Routes around a link from now on.
    pub fn avoid(&mut self, link: u32) {
        self.exits.iter_mut().for_each(|exits| exits.retain(|exit| exit.port / 2 != link));
        self.tables.fill(Table::default());
        self.searches.clear();
    }

    /// The ports of `switch` that lead to another, `leaf`. None do if it is cut off.
    #[inline]
    pub fn toward(&mut self, switch: u32, leaf: u32) -> &[u32] {
        let at = match self.tables[leaf as usize].places.get(switch as usize) {
            None | Some(&UNPLACED) => self.place(switch as usize, leaf),
            Some(&at) => at,
        } as usize;
        &self.choices[at + 1..][..self.choices[at] as usize]
    }

    #[cold]
    fn place(&mut self, switch: usize, leaf: u32) -> u32 {
        if self.tables[leaf as usize].places.is_empty() {
            self.tables[leaf as usize] = self.new_table(leaf);
        }
        let Table { hops, places } = &mut self.tables[leaf as usize];
        let is_closer = |it: &&Exit| it.switch == leaf || hops[it.switch as usize] < hops[switch];
        let ports = self.exits[switch].iter().filter(is_closer).map(|exit| exit.port);
        places[switch] = *self.known.entry(ports.collect()).or_insert_with_key(|ports| {
            let at = self.choices.len() as u32;
            self.choices.push(ports.len() as u32);
            self.choices.extend(ports);
            at
        });
        places[switch]
    }

    fn new_table(&mut self, leaf: u32) -> Table {
        let neighbours = self.exits[leaf as usize].iter().map(|exit| exit.switch).collect();
        let search = self.searches.entry(neighbours);
        let hops = search.or_insert_with_key(|them| hops_from(them, &self.exits)).clone();
        Table { hops, places: vec![UNPLACED; self.exits.len()].into() }
    }
}

/// Each switch's hops from the nearest of the `sources`.
fn hops_from(sources: &[u32], exits: &[Vec<Exit>]) -> Rc<[u16]> {
    let mut hops = vec![UNREACHED; exits.len()];
    sources.iter().for_each(|&source| hops[source as usize] = 0);
    let (mut reached, mut visited) = (sources.to_vec(), 0);
    while let Some(&switch) = reached.get(visited) {
        visited += 1;
        for exit in &exits[switch as usize] {
            if hops[exit.switch as usize] == UNREACHED {
                hops[exit.switch as usize] = hops[switch as usize] + 1;
                reached.push(exit.switch);
            }
        }
    }
    hops.into()
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::fabric::topology::{Link, NodeId};

    /// A ring with random chords, of which some are parallel.
    fn mesh(switches: u32) -> Topology {
        let mut random = SmallRng::seed_from_u64(1);
        let link = |a: u32, b: u32| Link::new(NodeId(a), NodeId(2 + b % switches));
        let mut links = vec![link(0, 0), link(1, 1)];
        for own in 0..switches {
            links.extend([1, random.random_range(1..switches)].map(|by| link(2 + own, own + by)));
        }
        Topology::new(2, (0..2 + switches).map(|node| format!("n{node}")).collect(), links).unwrap()
    }

    #[test]
    fn a_switch_uses_every_port_that_leads_closer_as_links_die() {
        for topology in [mesh(12), Topology::from_spec("fat-tree:4").unwrap()] {
            let mut routes = Routes::new(&topology);
            for link in topology.hosts()..topology.links().len() {
                let exits = routes.exits.clone();
                for leaf in 0..exits.len() as u32 {
                    let hops = hops_from(&[leaf], &exits);
                    for (switch, exits) in (0..).zip(&exits).filter(|it| it.0 != leaf) {
                        let own = hops[switch as usize];
                        let closer = exits.iter().filter(|it| hops[it.switch as usize] < own);
                        let ports = Vec::from_iter(closer.map(|exit| exit.port));
                        assert_eq!(routes.toward(switch, leaf), ports, "{switch} to {leaf}");
                    }
                }
                routes.avoid(link as u32);
            }
        }
    }
}
