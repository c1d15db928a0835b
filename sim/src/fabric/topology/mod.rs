//! Hosts, switches and the links between them.

use std::time::Duration;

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
}

impl Topology {
    /// The number of hosts.
    pub fn hosts(&self) -> usize {
        self.hosts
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

    /// The switch that a host is cabled to.
    pub fn leaf_of(&self, host: NodeId) -> NodeId {
        self.links[host.index()].ends[1]
    }
}
