//! The demo's cluster: its racks, its nodes, and the files that they have in its folder.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::fabric::frames::address;
use crate::fabric::topology::Topology;
use crate::fabric::workload::{Pattern, Workload};
use crate::live::{CardSetup, End, PathSetup, Setup};

/// The racks' names.
pub const RACKS: [&str; 2] = ["a", "b"];
/// The nodes in each.
pub const NODES_PER_RACK: usize = 4;
/// The paths between the racks.
pub const SPINES: usize = 4;
/// The traffic of each of the job's steps, as `heddle fabric --workload` takes it.
pub const STEP: [&str; 2] = ["ring-allreduce:512KB", "all-to-all:32KB"];

const SPINE_DELAY: Duration = Duration::from_micros(2);

/// A host, with one NIC and one card.
#[derive(Clone, Debug)]
pub struct Node {
    /// Its rack's, and its place there: `a1`.
    pub name: String,
    /// Its rack.
    pub rack: &'static str,
    /// That of its NIC.
    pub address: Ipv4Addr,
}

impl Node {
    /// All of them, rack by rack.
    pub fn all() -> Vec<Self> {
        let places =
            RACKS.into_iter().flat_map(|rack| (1..=NODES_PER_RACK).map(move |at| (rack, at)));
        let node =
            |(host, (rack, at))| Self { name: format!("{rack}{at}"), rack, address: address(host) };
        (0..).zip(places).map(node).collect()
    }

    /// Its card's vfio-user socket.
    pub(super) fn pcie(&self, folder: &Path) -> PathBuf {
        folder.join(format!("{}.pcie", self.name))
    }
}

/// Where a node's agent takes requests.
pub(super) fn socket(folder: &Path, node: &str) -> PathBuf {
    folder.join(format!("{node}.sock"))
}

/// The cards, and the switch between them.
pub(super) fn setup(folder: &Path) -> Setup {
    let mut setup = Setup::default();
    setup.switch.paths = vec![PathSetup { delay: SPINE_DELAY, loss: 0.0 }; SPINES];
    for node in Node::all() {
        let card = CardSetup {
            pcie: Some(node.pcie(folder)),
            host: Some(End::Nic),
            fabric: Some(End::Switch),
            leaf: Some(node.rack.into()),
            ..CardSetup::default()
        };
        setup.cards.insert(node.name, card);
    }
    setup
}

/// The messages of a [`STEP`].
pub(super) fn step() -> Workload {
    let shape = format!("leaf-spine:{}x{SPINES}x{NODES_PER_RACK}", RACKS.len());
    let topology = Topology::from_spec(&shape).expect("the demo's topology is valid");
    let pattern = Pattern::from_specs(&STEP.map(String::from), &topology);
    pattern.expect("the demo's workload is valid").draw(&topology, 1)
}

/// The cluster's `cluster.toml`.
pub(super) fn plan() -> String {
    let rack = |rack| {
        let nodes = Node::all().into_iter().filter(|node| node.rack == rack);
        let (names, addresses): (Vec<_>, Vec<_>) =
            nodes.map(|it| (it.name, it.address.to_string())).unzip();
        format!("[[rack]]\nname = {rack:?}\nnodes = {names:?}\naddresses = {addresses:?}\n\n")
    };
    RACKS.map(rack).concat() + include_str!("policy.toml")
}
