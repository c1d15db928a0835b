//! The deepest path to every net.

use std::iter;

use rustc_hash::FxHashSet;

use super::Error;
use super::graph::{End, Graph, Name};
use super::netlist::Net;
use super::primitive::Primitive;

/// The words among which one LUT selects.
const WORDS_PER_LUT: usize = 4;

/// The deepest of some paths to a net.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub levels: u32,
    pub start: Net,
}

impl Arrival {
    fn deeper(self, other: Self) -> Self {
        if other.levels >= self.levels { other } else { self }
    }
}

pub struct Timing {
    /// Every net, after all that reach it.
    pub order: Vec<Net>,
    pub deepest: Vec<Arrival>,
    /// The deepest path from a block RAM or an UltraRAM.
    from_ram: Vec<Option<Arrival>>,
}

impl Timing {
    pub fn new(graph: &Graph) -> Result<Self, Error> {
        let order = topological_order(graph)?;
        let launch = |(start, driver): (Net, Option<Primitive>)| Arrival {
            levels: driver.and_then(Primitive::launch_levels).unwrap_or(0),
            start,
        };
        let drivers = graph.nodes.iter().map(|node| node.driver).enumerate();
        let mut deepest: Vec<_> = drivers.clone().map(launch).collect();
        let mut from_ram: Vec<_> = drivers
            .map(|net| net.1.is_some_and(Primitive::is_large_ram).then(|| launch(net)))
            .collect();
        for &net in &order {
            for &(source, levels) in &graph.nodes[net].sources {
                let extend = |path: Arrival| Arrival { levels: path.levels + levels, ..path };
                deepest[net] = deepest[net].deeper(extend(deepest[source]));
                from_ram[net] = from_ram[net]
                    .into_iter()
                    .chain(from_ram[source].map(extend))
                    .reduce(Arrival::deeper);
            }
        }
        Ok(Self { order, deepest, from_ram })
    }

    /// The path from a large RAM to `end`, unless it is just the RAM's way to its output register.
    ///
    /// Yosys selects among the blocks of a deep memory in LUTs, where a vendor's tool uses the
    /// blocks' own cascade. So the path may have the levels of a multiplexer of its RAM bits.
    pub fn unregistered(&self, graph: &Graph, end: &End) -> Option<Arrival> {
        let path = self.from_ram[end.net]?;
        let (mut cone, mut open, mut ram_bits) = (FxHashSet::default(), vec![end.net], 0);
        while let Some(net) = open.pop() {
            let sources = graph.nodes[net].sources.iter().map(|&(source, _)| source);
            ram_bits += usize::from(graph.nodes[net].sources.is_empty());
            open.extend(sources.filter(|&net| self.from_ram[net].is_some() && cone.insert(net)));
        }
        let multiplexer =
            path.levels == 0 || ram_bits > WORDS_PER_LUT.saturating_pow(path.levels - 1);
        (!(end.stores && multiplexer)).then_some(path)
    }
}

fn topological_order(graph: &Graph) -> Result<Vec<Net>, Error> {
    let mut readers = vec![0_usize; graph.nodes.len()];
    graph.nodes.iter().flat_map(|node| &node.sources).for_each(|&(net, _)| readers[net] += 1);
    let mut order: Vec<_> = (0..readers.len()).filter(|&net| readers[net] == 0).collect();
    let mut next = 0;
    while let Some(&net) = order.get(next) {
        next += 1;
        for &(source, _) in &graph.nodes[net].sources {
            readers[source] -= 1;
            if readers[source] == 0 {
                order.push(source);
            }
        }
    }
    if order.len() < readers.len() {
        return Err(Error::Loop { through: name_in_loop(graph, &readers).to_string() });
    }
    order.reverse();
    Ok(order)
}

/// Each net that sorting left has a reader that it left too, so following those enters a loop.
fn name_in_loop<'a>(graph: &Graph<'a>, readers: &[usize]) -> Name<'a> {
    let left = || (0..readers.len()).filter(|&net| readers[net] > 0);
    let mut reader = vec![0; readers.len()];
    for net in left() {
        graph.nodes[net].sources.iter().for_each(|&(source, _)| reader[source] = net);
    }
    let walk = iter::successors(left().next(), |&net| Some(reader[net]));
    let mut in_loop = walk.skip(readers.len()).take(readers.len());
    in_loop.find_map(|net| graph.nodes[net].name).unwrap_or(Name::NONE)
}
