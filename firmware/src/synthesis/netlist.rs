//! The parts of Yosys's JSON netlist that the checks need.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::{Error as _, IgnoredAny};

use super::Error;

/// The number of a wire of one bit.
pub type Net = usize;

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Bit {
    Net(Net),
    Constant(IgnoredAny),
}

impl Bit {
    pub fn net(&self) -> Option<Net> {
        match self {
            Self::Net(net) => Some(*net),
            Self::Constant(_) => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Input,
    Output,
    Inout,
}

/// One flattened module.
#[derive(Deserialize)]
pub struct Netlist {
    pub ports: BTreeMap<String, Port>,
    pub cells: BTreeMap<String, Cell>,
    #[serde(rename = "netnames")]
    pub wires: BTreeMap<String, Wire>,
}

#[derive(Deserialize)]
pub struct Port {
    pub direction: Direction,
    pub bits: Vec<Bit>,
}

#[derive(Deserialize)]
pub struct Cell {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default)]
    port_directions: BTreeMap<String, Direction>,
    connections: BTreeMap<String, Vec<Bit>>,
    #[serde(default)]
    parameters: Parameters,
}

#[derive(Default, Deserialize)]
struct Parameters {
    #[serde(rename = "MEMID")]
    memory: Option<String>,
}

#[derive(Deserialize)]
pub struct Wire {
    pub bits: Vec<Bit>,
    pub attributes: Attributes,
}

#[derive(Deserialize)]
pub struct Attributes {
    /// Set by `synth.ys`.
    pub register: Option<IgnoredAny>,
    #[serde(rename = "ASYNC_REG")]
    pub async_reg: Option<IgnoredAny>,
}

/// One bit of a cell's port.
#[derive(Clone, Copy)]
pub struct Pin<'a> {
    pub port: &'a str,
    pub bit: usize,
    pub net: Net,
}

impl Netlist {
    pub fn parse(json: &[u8], top: &str) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Design {
            modules: BTreeMap<String, Netlist>,
        }
        let module = serde_json::from_slice::<Design>(json)?.modules.remove(top);
        Ok(module.ok_or_else(|| serde_json::Error::custom(format!("it lacks module {top}")))?)
    }
}

impl Cell {
    /// The memory that it is a port of, before mapping.
    pub fn memory(&self) -> Option<&str> {
        self.parameters.memory.as_deref().map(|name| name.trim_start_matches('\\'))
    }
    /// Its pins of one direction that are not tied to a constant.
    pub fn pins(&self, direction: Direction) -> impl Iterator<Item = Pin<'_>> {
        let ports = self.connections.iter();
        let ports =
            ports.filter(move |(port, _)| self.port_directions.get(*port) == Some(&direction));
        ports.flat_map(|(port, bits)| {
            let bits = bits.iter().enumerate();
            bits.filter_map(|(bit, wire)| Some(Pin { port, bit, net: wire.net()? }))
        })
    }
}
