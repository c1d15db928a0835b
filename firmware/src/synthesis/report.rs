//! What a design costs, and where it breaks the limits.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::Serialize;

use super::graph::{End, Graph, Name};
use super::timing::{Arrival, Timing};

/// The most LUT levels between registers.
pub const MOST_LEVELS: u32 = 6;
/// The most LUTs that the card may take: a tenth of an Alveo U55C's.
pub const MOST_LUTS: usize = 130_000;
/// The most UltraRAMs that the core may take.
pub const MOST_ULTRARAMS: usize = 520;

/// The resources of a design or a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Cost {
    /// LUTs, with those that are RAMs or shift registers.
    pub luts: usize,
    /// Flip-flops.
    pub flip_flops: usize,
    /// Block RAMs of 36 Kb. One of 18 Kb is a half.
    pub block_rams: f64,
    /// UltraRAMs.
    pub ultrarams: usize,
    /// DSP slices.
    pub dsps: usize,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.luts += other.luts;
        self.flip_flops += other.flip_flops;
        self.block_rams += other.block_rams;
        self.ultrarams += other.ultrarams;
        self.dsps += other.dsps;
    }
}

/// The deepest of a group of paths.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Path {
    /// Its LUT levels.
    pub levels: u32,
    /// The register, memory or port at which it starts.
    pub from: String,
    /// The one at which it ends.
    pub to: String,
    /// The pins at which the group's paths end.
    pub endpoints: usize,
}

/// An instance in the top module, or in its core. Logic belongs to a block whose registers it feeds.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Block {
    /// The instance's name, or `(top)` for the rest.
    pub name: String,
    /// Its resources.
    #[serde(flatten)]
    pub cost: Cost,
    /// The deepest path that ends in it.
    pub deepest: Option<Path>,
}

/// The result of synthesis.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    /// The resources of the whole.
    #[serde(flatten)]
    pub cost: Cost,
    /// The levels of the deepest path.
    pub lut_levels: u32,
    /// The blocks, by name.
    pub blocks: Vec<Block>,
    /// Each register with paths of more than [`MOST_LEVELS`], deepest first.
    pub too_deep: Vec<Path>,
    /// Each register, memory or port that a block RAM or UltraRAM reaches without a register between.
    pub unregistered_rams: Vec<Path>,
}

impl Report {
    pub(super) fn new(graph: &Graph, timing: &Timing) -> Self {
        let paths = || graph.ends.iter().map(|end| (end, timing.deepest[end.net]));
        let too_deep = paths().filter(|(_, path)| path.levels > MOST_LEVELS);
        let unregistered =
            graph.ends.iter().filter_map(|end| Some((end, timing.unregistered(graph, end)?)));

        let mut deepest = deepest_by(graph, paths(), block_of);
        let mut costs = costs_by_block(graph, timing);
        for &name in deepest.keys() {
            costs.entry(name).or_default();
        }
        let mut cost = Cost::default();
        costs.values().for_each(|&block| cost += block);
        let block = |(name, cost): (&str, _)| Block {
            name: name.into(),
            cost,
            deepest: deepest.remove(name),
        };
        Self {
            cost,
            lut_levels: paths().map(|(_, path)| path.levels).max().unwrap_or(0),
            blocks: costs.into_iter().map(block).collect(),
            too_deep: by_register(graph, too_deep),
            unregistered_rams: by_register(graph, unregistered),
        }
    }

    /// A sentence for each limit that the design breaks.
    pub fn broken_limits(&self) -> Vec<String> {
        let (levels, Cost { luts, ultrarams, .. }) = (self.lut_levels, self.cost);
        let depth = (levels > MOST_LEVELS).then(|| {
            format!("a path has {levels} LUT levels, over the limit of {MOST_LEVELS}: pipeline it")
        });
        let memory = (ultrarams > MOST_ULTRARAMS).then(|| {
            format!("{ultrarams} UltraRAMs are over the limit of {MOST_ULTRARAMS}: shrink a memory")
        });
        let logic = (luts > MOST_LUTS).then(|| format!("{luts} LUTs are over the limit of {MOST_LUTS}: move a wide queue or delay to block RAM"));
        let outputs = self.unregistered_rams.first().map(|Path { from, to, .. }| {
            format!("the RAM {from} reaches {to} unregistered: add a register at its output")
        });
        [depth, logic, memory, outputs].into_iter().flatten().collect()
    }
}

const TOP: &str = "(top)";
/// It is nearly all of a card, so its blocks are shown instead.
const CORE: &str = "core.";

fn block_of<'a>(name: Name<'a>) -> &'a str {
    let skipped = if name.path.starts_with(CORE) { CORE.len() } else { 0 };
    name.path[skipped..].find('.').map_or(TOP, |end| &name.path[..skipped + end])
}

/// Mapping drops the names of logic, so it inherits the block of an end that it reaches.
fn costs_by_block<'a>(graph: &Graph<'a>, timing: &Timing) -> BTreeMap<&'a str, Cost> {
    let mut owners = vec![None; graph.nodes.len()];
    for end in &graph.ends {
        owners[end.net].get_or_insert(block_of(end.name));
    }
    for &net in timing.order.iter().rev() {
        for &(source, _) in &graph.nodes[net].sources {
            owners[source] = owners[source].or(owners[net]);
        }
    }
    let mut costs = BTreeMap::<_, Cost>::new();
    for part in &graph.parts {
        let block = part.name.map(block_of).or_else(|| owners[part.output?]);
        *costs.entry(block.unwrap_or(TOP)).or_default() += part.primitive.cost();
    }
    costs
}

fn by_register<'a>(
    graph: &Graph,
    paths: impl Iterator<Item = (&'a End<'a>, Arrival)>,
) -> Vec<Path> {
    let mut paths: Vec<_> = deepest_by(graph, paths, |name| name.path).into_values().collect();
    paths.sort_by_key(|path| Reverse(path.levels));
    paths
}

fn deepest_by<'a>(
    graph: &Graph,
    paths: impl Iterator<Item = (&'a End<'a>, Arrival)>,
    group_of: impl Fn(Name<'a>) -> &'a str,
) -> BTreeMap<&'a str, Path> {
    let mut groups = BTreeMap::new();
    for (end, path) in paths {
        let (endpoints, deepest) = groups.entry(group_of(end.name)).or_insert((0, (end, path)));
        *endpoints += 1;
        if path.levels > deepest.1.levels {
            *deepest = (end, path);
        }
    }
    let describe = |(group, (endpoints, (end, path))): (_, (_, (&End, Arrival)))| {
        let from = graph.nodes[path.start].name.unwrap_or(Name::NONE).to_string();
        (group, Path { levels: path.levels, from, to: end.name.to_string(), endpoints })
    };
    groups.into_iter().map(describe).collect()
}
