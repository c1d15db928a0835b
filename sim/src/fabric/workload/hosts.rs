//! Sets of hosts.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

use super::Fault;
use super::options::Options;
use crate::fabric::topology::{NodeId, Topology};

/// A sender and a receiver.
pub(super) type Pair = (NodeId, NodeId);

/// The sets that `hosts=`, `from=` and `to=` give. None is empty.
pub(super) struct Ends {
    pub all: Vec<NodeId>,
    pub from: Option<Vec<NodeId>>,
    pub to: Option<Vec<NodeId>>,
}

impl Ends {
    pub fn read(options: &mut Options) -> Result<Self, Fault> {
        Ok(Self { all: all(options)?, from: options.hosts("from")?, to: options.hosts("to")? })
    }

    /// The senders and the receivers, where all hosts are both unless an option says otherwise.
    pub fn or_all(self) -> Result<(Vec<NodeId>, Vec<NodeId>), Fault> {
        let (from, to) =
            (self.from.unwrap_or_else(|| self.all.clone()), self.to.unwrap_or(self.all));
        if from.len() == 1 && from == to { Err(Fault::Alone) } else { Ok((from, to)) }
    }
}

/// The hosts that `hosts=` gives, or else the fabric's: at least two.
pub(super) fn all(options: &mut Options) -> Result<Vec<NodeId>, Fault> {
    let hosts = options.hosts("hosts")?.unwrap_or_else(|| options.topology.host_ids().collect());
    if hosts.len() < 2 { Err(Fault::Alone) } else { Ok(hosts) }
}

/// The host that a file or an option means by this number.
pub(super) fn numbered(text: &str, topology: &Topology) -> Result<NodeId, String> {
    let host = text.parse().ok().and_then(|number| topology.host_numbered(number));
    host.ok_or_else(|| format!("`{text}` is the number of none of the {} hosts", topology.hosts()))
}

/// Reads a set such as `0-31+40+48-63/2`, in the order given.
pub fn set(text: &str, topology: &Topology) -> Result<Vec<NodeId>, String> {
    let mut hosts = IndexSet::new();
    for term in text.split('+') {
        let malformed = || format!("`{term}` is not a host or a range, such as 5, 0-31 or 0-63/8");
        let (range, step) = term.split_once('/').unwrap_or((term, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let [first, last, step] = [first, last, step].map(str::trim);
        let (Ok(low), Ok(high), Ok(step @ 1..)) =
            (first.parse::<u64>(), last.parse(), step.parse())
        else {
            return Err(malformed());
        };
        numbered(first, topology)?;
        numbered(last, topology)?;
        if low > high {
            return Err(format!("`{term}` runs backwards; write {high}-{low}"));
        }
        // A topology file may number switches between its hosts.
        for number in (low..=high).step_by(step) {
            if topology.host_numbered(number).is_some_and(|host| !hosts.insert(host)) {
                return Err(format!("host {number} is named twice"));
            }
        }
    }
    Ok(hosts.into_iter().collect())
}

pub(super) fn without(hosts: &[NodeId], others: &[NodeId]) -> Vec<NodeId> {
    let others = FxHashSet::from_iter(others);
    hosts.iter().filter(|host| !others.contains(host)).copied().collect()
}

/// The hosts of each leaf.
pub(super) fn racks(hosts: &[NodeId], topology: &Topology) -> Vec<Vec<NodeId>> {
    let mut racks = IndexMap::<_, Vec<_>>::new();
    for &host in hosts {
        racks.entry(topology.leaf_of(host)).or_default().push(host);
    }
    racks.into_values().collect()
}

/// The hosts in a cycle in which no neighbours share a leaf, unless one leaf has more than half.
pub(super) fn across_racks(hosts: &[NodeId], topology: &Topology) -> Vec<NodeId> {
    let mut racks = racks(hosts, topology);
    racks.sort_by_key(|rack| Reverse(rack.len()));
    let (stride, hosts) = (racks.first().map_or(0, Vec::len), racks.concat());
    (0..stride).flat_map(|first| hosts[first..].iter().step_by(stride)).copied().collect()
}
