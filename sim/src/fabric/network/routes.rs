//! The shortest paths between switches, worked out for each leaf when a packet first heads there.

use rustc_hash::FxHashMap;

use crate::fabric::topology::Topology;

const UNREACHED: u32 = u32::MAX;

/// A link out of a switch. Switches are numbered from 0 here.
#[derive(Clone, Copy)]
struct Exit {
    port: u32,
    switch: u32,
}

pub struct Routes {
    exits: Vec<Vec<Exit>>,
    /// By leaf, then by switch: where its ports toward that leaf are in `choices`.
    tables: Vec<Box<[u32]>>,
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
        let tables = vec![Box::default(); exits.len()];
        Self { exits, tables, choices: Vec::new(), known: FxHashMap::default() }
    }

    /// Routes around a link from now on.
    pub fn avoid(&mut self, link: u32) {
        self.exits.iter_mut().for_each(|exits| exits.retain(|exit| exit.port / 2 != link));
        self.tables.fill(Box::default());
    }

    /// The ports of `switch` that lead to another, `leaf`. None do if it is cut off.
    #[inline]
    pub fn toward(&mut self, switch: u32, leaf: u32) -> &[u32] {
        if self.tables[leaf as usize].is_empty() {
            self.fill_table(leaf);
        }
        let at = self.tables[leaf as usize][switch as usize] as usize;
        &self.choices[at + 1..][..self.choices[at] as usize]
    }

    #[cold]
    fn fill_table(&mut self, leaf: u32) {
        let hops = self.hops_to(leaf);
        let mut ports = Vec::new();
        let table = self.exits.iter().zip(&hops).map(|(exits, &own)| {
            ports.clear();
            let closer = exits.iter().filter(|exit| hops[exit.switch as usize] < own);
            ports.extend(closer.map(|exit| exit.port));
            self.known.get(&ports).copied().unwrap_or_else(|| {
                let at = self.choices.len() as u32;
                self.choices.push(ports.len() as u32);
                self.choices.extend(&ports);
                self.known.insert(ports.clone(), at);
                at
            })
        });
        self.tables[leaf as usize] = table.collect();
    }

    fn hops_to(&self, leaf: u32) -> Vec<u32> {
        let mut hops = vec![UNREACHED; self.exits.len()];
        hops[leaf as usize] = 0;
        let (mut reached, mut visited) = (vec![leaf as usize], 0);
        while let Some(&switch) = reached.get(visited) {
            visited += 1;
            for next in self.exits[switch].iter().map(|exit| exit.switch as usize) {
                if hops[next] == UNREACHED {
                    hops[next] = hops[switch] + 1;
                    reached.push(next);
                }
            }
        }
        hops
    }
}
