//! A netlist as paths: where they start and end, and the steps between.

use std::{fmt, iter};

use rustc_hash::FxHashMap;

use super::Error;
use super::netlist::Direction::{Input, Output};
use super::netlist::{Bit, Cell, Net, Netlist};
use super::primitive::{CARRY_BITS, Primitive};

/// The bits of a carry chain that count as one level.
const CHAIN_BITS: usize = 64;

/// A register, memory or port as the source names it, with the bit if that is known.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub path: &'a str,
    bit: Option<usize>,
}

impl Name<'_> {
    /// For what Yosys made itself, such as the register that selects a memory's bank.
    pub const NONE: Self = Self { path: "(unnamed)", bit: None };
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path)?;
        self.bit.map_or(Ok(()), |bit| write!(f, "[{bit}]"))
    }
}

/// What is known of one net.
#[derive(Clone, Default)]
pub struct Node<'a> {
    pub name: Option<Name<'a>>,
    /// The cell that drives it.
    pub driver: Option<Primitive>,
    /// The nets that reach it through that cell, each with the levels between.
    pub sources: Vec<(Net, u32)>,
}

/// An input that a clock samples, or an output port.
pub struct End<'a> {
    pub net: Net,
    pub name: Name<'a>,
    /// It is the data input of a register.
    pub stores: bool,
}

/// A cell, for its cost.
pub struct Part<'a> {
    pub primitive: Primitive,
    /// Only a cell that holds state keeps a name.
    pub name: Option<Name<'a>>,
    pub output: Option<Net>,
}

pub struct Graph<'a> {
    pub nodes: Vec<Node<'a>>,
    pub ends: Vec<End<'a>>,
    pub parts: Vec<Part<'a>>,
}

impl<'a> Graph<'a> {
    pub fn new(netlist: &'a Netlist) -> Result<Self, Error> {
        let nets = netlist.wires.values().flat_map(|wire| &wire.bits).filter_map(Bit::net);
        let nodes = vec![Node::default(); nets.max().map_or(0, |last| last + 1)];
        let mut graph = Self { nodes, ends: vec![], parts: vec![] };
        graph.name_nets(netlist);
        let chains = Chains::new(netlist);
        for (name, cell) in &netlist.cells {
            graph.add_cell(name, cell, &chains)?;
        }
        for (path, port) in netlist.ports.iter().filter(|(_, port)| port.direction != Input) {
            let ends = named(path, &port.bits).map(|(net, name)| End { net, name, stores: false });
            graph.ends.extend(ends);
        }
        Ok(graph)
    }

    /// Gives each net its best name: an input port's, a register's, or any from the source.
    fn name_nets(&mut self, netlist: &'a Netlist) {
        let inputs = netlist.ports.iter().filter(|(_, port)| port.direction == Input);
        let wires = netlist.wires.iter().filter(|(path, _)| !path.starts_with('$'));
        let registers = wires.clone().filter(|(_, wire)| wire.attributes.register.is_some());
        let wires = registers.chain(wires).map(|(path, wire)| (path, &wire.bits));
        for (path, bits) in inputs.map(|(path, port)| (path, &port.bits)).chain(wires) {
            for (net, name) in named(path, bits) {
                self.nodes[net].name.get_or_insert(name);
            }
        }
    }

    fn add_cell(&mut self, path: &'a str, cell: &Cell, chains: &Chains) -> Result<(), Error> {
        let (inputs, outputs): (Vec<_>, Vec<_>) =
            (cell.pins(Input).collect(), cell.pins(Output).collect());
        // A memory keeps its name, to which Yosys adds the numbers of the cell.
        let memory = path.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit());
        let memory = (!path.starts_with('$')).then_some(Name { path: memory, bit: None });
        let name = memory.or_else(|| outputs.iter().find_map(|pin| self.nodes[pin.net].name));
        let Some(primitive) = Primitive::of(&cell.kind) else {
            let name = name.unwrap_or(Name::NONE).to_string();
            return Err(Error::UnknownCell { name, kind: cell.kind.clone() });
        };
        let name = name.filter(|_| primitive.launch_levels().is_some());
        let carry_is_free = primitive == Primitive::Carry && chains.continues_level(cell);
        for &output in &outputs {
            let sources = inputs.iter().filter_map(|&input| {
                let levels = primitive.levels(input, output)?;
                Some((input.net, if carry_is_free && input.port == "CI" { 0 } else { levels }))
            });
            let node = &mut self.nodes[output.net];
            *node = Node {
                name: name.or(node.name),
                driver: Some(primitive),
                sources: sources.collect(),
            };
        }
        let is_register = primitive == Primitive::FlipFlop || cell.kind.starts_with("SRL");
        self.ends.extend(inputs.iter().filter(|&&pin| primitive.samples(pin)).map(|pin| End {
            net: pin.net,
            name: name.unwrap_or(Name::NONE),
            stores: is_register && pin.port == "D",
        }));
        self.parts.push(Part { primitive, name, output: outputs.last().map(|pin| pin.net) });
        Ok(())
    }
}

fn named<'a>(path: &'a str, bits: &'a [Bit]) -> impl Iterator<Item = (Net, Name<'a>)> {
    let name = move |bit| Name { path, bit: (bits.len() > 1).then_some(bit) };
    bits.iter().enumerate().filter_map(move |(bit, wire)| Some((wire.net()?, name(bit))))
}

/// Every carry cell, by the net of its last carry out.
struct Chains<'a>(FxHashMap<Net, &'a Cell>);

impl<'a> Chains<'a> {
    fn new(netlist: &'a Netlist) -> Self {
        let cells = netlist.cells.values();
        let cells = cells.filter(|cell| Primitive::of(&cell.kind) == Some(Primitive::Carry));
        let links = cells.filter_map(|cell| {
            let out =
                cell.pins(Output).find(|pin| (pin.port, pin.bit) == ("CO", CARRY_BITS - 1))?;
            Some((out.net, cell))
        });
        Self(links.collect())
    }

    /// Whether the cell extends a chain within the bits that the chain's level covers.
    fn continues_level(&self, cell: &Cell) -> bool {
        let before =
            |cell: &Cell| self.0.get(&cell.pins(Input).find(|pin| pin.port == "CI")?.net).copied();
        let earlier = iter::successors(before(cell), |cell| before(cell)).take(self.0.len());
        !(earlier.count() * CARRY_BITS).is_multiple_of(CHAIN_BITS)
    }
}
