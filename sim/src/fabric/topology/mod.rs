//! Hosts, switches and the links between them.

mod checks;
mod edit;
mod error;
mod files;
mod generators;
mod naming;

use std::collections::VecDeque;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

pub use checks::{DELAYS, MAX_HOSTS, MAX_LINKS, MAX_PORTS, MAX_SWITCHES, RATES};
pub use error::TopologyError;
pub use files::MAX_FILE_BYTES;

/// A host or a switch. Hosts come first, so a host's id is also its number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    /// Its place in a list of nodes.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A cable. Both directions are alike.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    /// What it joins.
    pub ends: [NodeId; 2],
    /// In bits a second.
    pub rate: u64,
    /// One way.
    pub delay: Duration,
    /// The chance that a packet is lost on it.
    pub loss: f64,
    /// Whether it dies.
    pub failure: Option<Failure>,
}

impl Link {
    /// A faultless link of 100 Gb/s and 1 us.
    pub fn new(a: NodeId, b: NodeId) -> Self {
        let (rate, delay) = (100_000_000_000, Duration::from_micros(1));
        Self { ends: [a, b], rate, delay, loss: 0.0, failure: None }
    }
}

/// The death of a link. Times count from the start of the workload's first message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    /// From now on it loses every packet.
    pub at: Duration,
    /// How long the switches take to route around it. With none, it dies silently.
    pub rerouted_after: Option<Duration>,
}

/// A fabric. A host is one NIC port: it has exactly one link, to a switch. Links between switches
/// may be parallel.
#[derive(Clone, Debug, PartialEq)]
pub struct Topology {
    hosts: usize,
    names: Vec<String>,
    links: Vec<Link>,
    /// What users number each node. They rise among the hosts, and among the switches.
    numbers: Vec<u64>,
    /// Each link's place among those that join the same two nodes, if there are several.
    ordinals: Vec<Option<u16>>,
}

impl Topology {
    /// Makes a fabric whose first `hosts` nodes are hosts. Their links are moved to the front and
    /// turned as [`Self::links`] says; the rest keep their order.
    pub fn new(
        hosts: usize,
        names: Vec<String>,
        mut links: Vec<Link>,
    ) -> Result<Self, TopologyError> {
        for link in &mut links {
            if link.ends[1].index() < hosts {
                link.ends.reverse();
            }
            link.delay = link.delay.max(*DELAYS.start());
        }
        links.sort_by_key(|link| link.ends[0].index().min(hosts));
        checks::fabric(hosts, &names, &links).map_err(TopologyError::Unfit)?;
        let numbers = (0..names.len() as u64).collect();
        Ok(Self { hosts, numbers, ordinals: naming::ordinals(&links), names, links })
    }

    /// Makes what a generator describes, such as `leaf-spine:8x8x8`, or else reads that file.
    pub fn from_spec(spec: &str) -> Result<Self, TopologyError> {
        match generators::generate(spec) {
            Some(made) => made.map_err(|cause| TopologyError::Spec { spec: spec.into(), cause }),
            None if matches!(Path::new(spec).try_exists(), Ok(false)) => {
                Err(TopologyError::Unknown(spec.into()))
            }
            None => Self::load(Path::new(spec)),
        }
    }

    /// The number of hosts.
    pub fn hosts(&self) -> usize {
        self.hosts
    }

    /// The hosts, in order.
    pub fn host_ids(&self) -> impl Iterator<Item = NodeId> + Clone + use<> {
        (0..self.hosts as u32).map(NodeId)
    }

    /// The number of hosts and switches.
    pub fn nodes(&self) -> usize {
        self.names.len()
    }

    /// What users call a node. No two have one name.
    pub fn name(&self, node: NodeId) -> &str {
        &self.names[node.index()]
    }

    /// The links. Link `h` is that of host `h`, which is its first end.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// The hosts' links, by host.
    pub fn host_links(&self) -> &[Link] {
        &self.links[..self.hosts]
    }

    /// The switch that a host is cabled to.
    pub fn leaf_of(&self, host: NodeId) -> NodeId {
        self.links[host.index()].ends[1]
    }

    /// Each node's hops from the nearest host: 0 for a host, 1 for a leaf, and at most 255.
    pub fn tiers(&self) -> Vec<u8> {
        let hops = hops_from(0..self.hosts, self.nodes(), &self.links);
        hops.into_iter().flatten().map(|hops| hops.try_into().unwrap_or(u8::MAX)).collect()
    }
}

/// Each node's hops from the nearest of the `sources`, if it has a path to one.
fn hops_from(sources: Range<usize>, nodes: usize, links: &[Link]) -> Vec<Option<u32>> {
    let mut neighbours = vec![Vec::new(); nodes];
    for &Link { ends: [a, b], .. } in links {
        neighbours[a.index()].push(b.index());
        neighbours[b.index()].push(a.index());
    }
    let mut hops = vec![None; nodes];
    hops[sources.clone()].fill(Some(0));
    let mut frontier: VecDeque<usize> = sources.collect();
    while let Some(node) = frontier.pop_front() {
        for &next in &neighbours[node] {
            if hops[next].is_none() {
                hops[next] = hops[node].map(|hops| hops + 1);
                frontier.push_back(next);
            }
        }
    }
    hops
}

#[cfg(test)]
mod tests;
