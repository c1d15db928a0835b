//! The machine's NUMA nodes and their cores, as Linux tells them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;
use std::{fmt, fs, io};

use serde::{Deserialize, Serialize};

use crate::sys;

const SYSFS_NODES: &str = "/sys/devices/system/node";
/// The firmware's distance from a node to itself, and Linux's guess at any other.
const LOCAL: u16 = 10;
const REMOTE: u16 = 20;

/// A NUMA node, by Linux's number.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct NodeId(pub u16);

impl fmt::Display for NodeId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// A core and its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The node.
    pub node: NodeId,
    /// The core, by Linux's number.
    pub core: usize,
}

/// Cores, their nodes, and the distances between those.
#[derive(Clone, Debug)]
pub struct Machine {
    places: Vec<Place>,
    distances: BTreeMap<(NodeId, NodeId), u16>,
}

impl Machine {
    /// This machine, with the cores that this process may use. Without NUMA, all are on node 0.
    pub fn read() -> io::Result<Self> {
        Self::read_from(Path::new(SYSFS_NODES), sys::allowed_cores()?)
    }

    /// A machine for simulations, with every other node twice as far as a core's own.
    pub fn uniform(nodes: u16, cores_per_node: usize) -> Self {
        let place = |core| Place { node: NodeId((core / cores_per_node) as u16), core };
        let places = (0..usize::from(nodes) * cores_per_node).map(place).collect();
        Self { places, distances: BTreeMap::new() }
    }

    fn read_from(sysfs: &Path, cores: impl IntoIterator<Item = usize>) -> io::Result<Self> {
        let nodes = match read_numbers(&sysfs.join("online")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            nodes => nodes?.into_iter().map(NodeId).collect(),
        };
        let (mut homes, mut distances) = (BTreeMap::new(), BTreeMap::new());
        for &from in &nodes {
            let read = |file| read_numbers(&sysfs.join(format!("node{from}/{file}")));
            homes.extend(read("cpulist")?.into_iter().map(|core| (usize::from(core), from)));
            distances.extend(nodes.iter().map(|&to| (from, to)).zip(read("distance")?));
        }
        let place = |core| Place { node: homes.get(&core).copied().unwrap_or_default(), core };
        Ok(Self { places: cores.into_iter().map(place).collect(), distances })
    }

    /// The cores, in ascending order.
    pub fn places(&self) -> &[Place] {
        &self.places
    }

    /// The nodes of those cores, in ascending order.
    pub fn nodes(&self) -> Vec<NodeId> {
        nodes_of(&self.places)
    }

    /// The firmware's distance, as a multiple of a node's to itself.
    pub fn distance(&self, from: NodeId, to: NodeId) -> f64 {
        let guess = if from == to { LOCAL } else { REMOTE };
        f64::from(*self.distances.get(&(from, to)).unwrap_or(&guess)) / f64::from(LOCAL)
    }
}

/// The nodes of `places`, each once, in ascending order.
pub fn nodes_of(places: &[Place]) -> Vec<NodeId> {
    let mut nodes: Vec<_> = places.iter().map(|place| place.node).collect();
    nodes.sort();
    nodes.dedup();
    nodes
}

/// The node of the core that runs the calling thread. Only the first call enters the kernel.
#[inline]
pub fn current_node() -> NodeId {
    static EVERY_CORE: LazyLock<Vec<Place>> = LazyLock::new(|| {
        let machine = Machine::read_from(Path::new(SYSFS_NODES), 0..sys::MOST_CORES);
        machine.map(|machine| machine.places).unwrap_or_default()
    });
    sys::current_core().and_then(|core| EVERY_CORE.get(core)).map_or(NodeId(0), |place| place.node)
}

/// Keeps the calling thread on one core.
pub fn pin_thread(core: usize) -> io::Result<()> {
    sys::run_on(core).map_err(|error| {
        io::Error::new(error.kind(), format!("cannot pin a thread to core {core}: {error}"))
    })
}

/// The node of a device such as `/sys/class/infiniband/mlx5_0/device`, if the firmware names one.
pub fn node_of_device(sysfs_device: &Path) -> Option<NodeId> {
    read_number(&sysfs_device.join("numa_node")).map(NodeId)
}

/// The huge pages of this size that a node has set aside and nobody uses.
pub(crate) fn free_huge_pages(node: NodeId, page_bytes: usize) -> usize {
    let file = format!("node{node}/hugepages/hugepages-{}kB/free_hugepages", page_bytes >> 10);
    read_number(&Path::new(SYSFS_NODES).join(file)).unwrap_or(0)
}

fn read_number<T: std::str::FromStr>(path: &Path) -> Option<T> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}

fn read_numbers(path: &Path) -> io::Result<Vec<u16>> {
    let numbers = fs::read_to_string(path).and_then(|text| parse_list(&text));
    numbers.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}

/// The members of one of the kernel's lists, such as `0-3,8` or `10 21`.
pub fn parse_list(text: &str) -> io::Result<Vec<u16>> {
    let mut numbers = Vec::new();
    for item in text.split([',', ' ', '\n']).filter(|item| !item.is_empty()) {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let (Ok(first), Ok(last)) = (first.parse::<u16>(), last.parse()) else {
            let cause = format!("`{item}` is not a number");
            return Err(io::Error::new(io::ErrorKind::InvalidData, cause));
        };
        numbers.extend(first..=last);
    }
    Ok(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sysfs(files: &[(&str, &str)]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }
        folder
    }

    #[test]
    fn nodes_may_have_gaps_and_lack_cores() {
        let folder = sysfs(&[
            ("online", "0,2-3"),
            ("node0/cpulist", "0-1,4"),
            ("node0/distance", "10 21 30"),
            ("node2/cpulist", "2-3,5"),
            ("node2/distance", "21 10 30"),
            ("node3/cpulist", ""),
            ("node3/distance", "30 30 10"),
        ]);
        let machine = Machine::read_from(folder.path(), [1, 3, 4]).unwrap();
        let places: Vec<_> = machine.places().iter().map(|it| (it.node.0, it.core)).collect();
        assert_eq!(places, [(0, 1), (2, 3), (0, 4)]);
        assert_eq!(machine.nodes(), [NodeId(0), NodeId(2)]);
        assert_eq!([0, 2, 3].map(|to| machine.distance(NodeId(2), NodeId(to))), [2.1, 1.0, 3.0]);
    }

    #[test]
    fn a_kernel_without_numa_has_one_node() {
        assert_eq!(Machine::read_from(sysfs(&[]).path(), 0..4).unwrap().nodes(), [NodeId(0)]);
    }

    #[test]
    fn a_bad_list_is_named() {
        let error = Machine::read_from(sysfs(&[("online", "0-x")]).path(), 0..1).unwrap_err();
        assert!(error.to_string().ends_with("online: `0-x` is not a number"), "{error}");
    }

    #[test]
    fn a_device_may_have_no_node() {
        let folder = sysfs(&[("a/numa_node", "1"), ("b/numa_node", "-1")]);
        let nodes = ["a", "b", "c"].map(|device| node_of_device(&folder.path().join(device)));
        assert_eq!(nodes, [Some(NodeId(1)), None, None]);
    }

    #[test]
    fn a_pinned_thread_is_at_its_place_and_still_sees_every_core() {
        let places = Machine::read().unwrap().places;
        let on_each_core = move || {
            for place in &places {
                pin_thread(place.core).unwrap();
                assert_eq!((current_node(), sys::current_core()), (place.node, Some(place.core)));
                assert_eq!(Machine::read().unwrap().places, places);
            }
        };
        std::thread::spawn(on_each_core).join().unwrap();
        assert!(pin_thread(100_000).unwrap_err().to_string().contains("core 100000"));
    }
}
