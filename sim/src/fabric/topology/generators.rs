//! Regular fabrics from a few numbers, such as `leaf-spine:8x8x8,rate=400G`.

use heddle_driver::units;

use super::edit::Change;
use super::{Link, MAX_HOSTS, NodeId, Topology, checks};
use crate::fabric::options::OptionList;

/// The generators, for a message.
pub(super) const FORMS: &str =
    "leaf-spine:LEAVESxSPINESxHOSTS, fat-tree:PORTS, rail:POOLSxSPINESxSERVERS";

/// The NICs of a server, and so the leaves of a pool, in a rail-optimised fabric.
const RAILS: usize = 8;

/// Makes what a spec describes, if it starts with a generator's name.
pub(super) fn generate(spec: &str) -> Option<Result<Topology, String>> {
    let (name, rest) = spec.split_once(':')?;
    let (sizes, options) = rest.split_once(',').unwrap_or((rest, ""));
    let name = name.trim().to_ascii_lowercase().replace(['-', '_', ' '], "");
    Some(match name.as_str() {
        "leafspine" | "spineleaf" => leaf_spine(sizes, options),
        "fattree" => fat_tree(sizes, options, None),
        "fattree2" | "twotier" | "2tier" => fat_tree(sizes, options, Some(2)),
        "fattree3" | "threetier" | "3tier" => fat_tree(sizes, options, Some(3)),
        "rail" | "rails" | "railoptimised" | "railoptimized" => rail(sizes, options),
        _ => return None,
    })
}

fn leaf_spine(sizes: &str, options: &str) -> Result<Topology, String> {
    let [leaves, spines, down] = numbers(sizes, "LEAVESxSPINESxHOSTS, such as 8x8x8")?;
    Clos { pods: 1, leaves, spines, down, up: 0, rails: 1 }.build(OptionList::new(options))
}

fn rail(sizes: &str, options: &str) -> Result<Topology, String> {
    let [pools, spines, down] = numbers(sizes, "POOLSxSPINESxSERVERS, such as 2x8x8")?;
    Clos { pods: 1, leaves: pools * RAILS, spines, down, up: 0, rails: RAILS }
        .build(OptionList::new(options))
}

/// `named_tiers` is what the generator's name says, if it does.
fn fat_tree(sizes: &str, options: &str, named_tiers: Option<u8>) -> Result<Topology, String> {
    let [ports] = numbers(sizes, "the ports of a switch, such as 8")?;
    if ports % 2 == 1 {
        return Err(format!("half of a switch's ports face down, so {ports} must be even"));
    }
    let mut options = OptionList::new(options);
    let read = |typed: &str| {
        (typed.parse().ok().filter(|tiers| (2..=3).contains(tiers))).ok_or("expected 2 or 3".into())
    };
    let tiers = if named_tiers.is_some() { named_tiers } else { options.take("tiers", read)? };
    let half = ports / 2;
    match tiers {
        Some(2) => Clos { pods: 1, leaves: ports, spines: half, down: half, up: 0, rails: 1 },
        _ => Clos { pods: ports, leaves: half, spines: half, down: half, up: half, rails: 1 },
    }
    .build(options)
}

/// Reads `8x8x8`. The limit on each number keeps their products from overflowing.
fn numbers<const N: usize>(sizes: &str, expected: &str) -> Result<[usize; N], String> {
    let numbers: Option<Vec<usize>> =
        sizes.split(['x', 'X', '×', '*']).map(|size| size.trim().parse().ok()).collect();
    let numbers: [usize; N] = (numbers.and_then(|numbers| numbers.try_into().ok()))
        .ok_or_else(|| format!("expected {expected}, not {sizes:?}"))?;
    match numbers.iter().find(|&&number| number > MAX_HOSTS) {
        Some(number) => {
            Err(format!("{number} is too many: a fabric has at most {MAX_HOSTS} hosts"))
        }
        None => Ok(numbers),
    }
}

/// Pods in which every leaf is cabled to every spine. Spine `s` of each pod is cabled to the same
/// cores, which no other spine reaches.
struct Clos {
    pods: usize,
    /// Of a pod.
    leaves: usize,
    /// Of a pod.
    spines: usize,
    /// The hosts of a leaf.
    down: usize,
    /// The cores of a spine.
    up: usize,
    /// The hosts of a server, which are on as many successive leaves.
    rails: usize,
}

impl Clos {
    fn build(&self, mut options: OptionList) -> Result<Topology, String> {
        let access = Change::read(&mut options)?.applied_to(&Link::new(NodeId(0), NodeId(0)))?;
        let rate = options.take("uplink", units::rate)?.unwrap_or(access.rate);
        options.finish()?;
        let uplink = Link { rate, ..access };
        checks::cable(&uplink)?;

        let (leaves, spines) = (self.pods * self.leaves, self.pods * self.spines);
        let (hosts, cores) = (leaves * self.down, self.spines * self.up);
        let link_count = hosts + leaves * self.spines + spines * self.up;
        checks::size(hosts, leaves + spines + cores, link_count)?;

        let (first_spine, first_core) = (hosts + leaves, hosts + leaves + spines);
        let mut links = Vec::with_capacity(link_count);
        let mut join = |like: &Link, ends: [usize; 2]| {
            links.push(Link { ends: ends.map(|end| NodeId(end as u32)), ..*like });
        };
        for host in 0..hosts {
            let pool = host / (self.rails * self.down);
            join(&access, [host, hosts + pool * self.rails + host % self.rails]);
        }
        for leaf in 0..leaves {
            let first = first_spine + leaf / self.leaves * self.spines;
            (first..first + self.spines).for_each(|spine| join(&uplink, [hosts + leaf, spine]));
        }
        for spine in 0..spines {
            let first = first_core + spine % self.spines * self.up;
            (first..first + self.up).for_each(|core| join(&uplink, [first_spine + spine, core]));
        }

        let names = [("host", hosts), ("leaf", leaves), ("spine", spines), ("core", cores)]
            .into_iter()
            .flat_map(|(kind, count)| (0..count).map(move |index| format!("{kind}{index}")));
        Topology::new(hosts, names.collect(), links).map_err(|why| why.to_string())
    }
}
