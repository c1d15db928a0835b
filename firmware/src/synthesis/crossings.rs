//! Finds each signal that passes from one clock to another without a synchroniser.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::netlist::Direction::{Input, Output};
use super::netlist::{Bit, Cell, Net, Netlist};
use super::{Error, Yosys};

/// What the check is to know of a design.
pub struct Clocking<'a> {
    /// The top module.
    pub top: &'a str,
    /// A module that has all its pins on its one `clock`. It is not looked into, nor those whose
    /// names begin with its own.
    pub opaque: &'a str,
    /// The clock pin that each other pin of the top is on; none if it may change at any time.
    pub clock_of: fn(&str) -> Option<String>,
}

/// A register, memory or pin that takes a signal of another clock unsafely.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Crossing {
    /// Its name.
    pub to: String,
    /// Its clock.
    pub clock: String,
    /// The other clock.
    pub from_clock: String,
}

/// A signal may cross in two ways. It goes straight from a register into two more that have
/// `ASYNC_REG`, with nothing between or beside them. Or it is read from the RAM of a queue whose
/// count of writes crosses in that way.
pub fn unsafe_crossings(
    yosys: &Yosys,
    verilog: &str,
    clocking: &Clocking,
) -> Result<Vec<Crossing>, Error> {
    let Clocking { top, opaque, .. } = clocking;
    let modules = verilog.split_inclusive("endmodule");
    let (inside, rest): (Vec<_>, Vec<_>) =
        modules.partition(|it| it.contains(&format!("module {opaque}")));
    let outline: String =
        inside.into_iter().filter(|it| it.contains(&format!("module {opaque}("))).collect();
    let script = format!(
        "read_verilog -lib opaque.v\nread_verilog design.v\nhierarchy -check -top {top}\n\
         proc\nsetattr -set register 1 t:$dff %x:+[Q] w:* %i\nflatten\nopt_clean\n\
         write_json -noscopeinfo netlist.json"
    );
    let files = [("opaque.v", outline.as_str()), ("design.v", &rest.concat())];
    let netlist = Netlist::parse(&yosys.run(&script, &files, "netlist.json")?, top)?;
    Ok(Design::new(&netlist, clocking).unsafe_crossings())
}

/// A set of clocks, each named by its net.
type Clocks = BTreeSet<Net>;

/// Something that samples a net.
struct Sink<'a> {
    net: Net,
    clock: Net,
    name: &'a str,
    /// The output of its register, if it is a synchroniser's.
    synchronised: Option<Net>,
}

struct Design<'a> {
    netlist: &'a Netlist,
    /// The clock of each output of a register, and of each input pin.
    launched: FxHashMap<Net, Net>,
    logic: FxHashMap<Net, &'a Cell>,
    /// The clock that writes each memory, unless that is a crossing queue's.
    memories: FxHashMap<&'a str, Net>,
    sinks: Vec<Sink<'a>>,
    /// How many inputs of cells each net drives.
    loads: FxHashMap<Net, usize>,
    cones: FxHashMap<Net, Clocks>,
}

impl<'a> Design<'a> {
    fn new(netlist: &'a Netlist, clocking: &Clocking) -> Self {
        let (launched, logic, memories, loads, cones) = Default::default();
        let mut design = Self { netlist, launched, logic, memories, sinks: vec![], loads, cones };
        let registers = netlist.wires.iter().filter(|(_, wire)| wire.attributes.register.is_some());
        let mut names = FxHashMap::default();
        for (name, wire) in registers {
            let is_synchroniser = wire.attributes.async_reg.is_some();
            names.extend(nets(&wire.bits).map(|net| (net, (name.as_str(), is_synchroniser))));
        }
        for (name, cell) in &netlist.cells {
            design.add_cell(name, cell, &names);
        }
        for (name, port) in &netlist.ports {
            let clock = (clocking.clock_of)(name).and_then(|clock| netlist.ports.get(&clock));
            let clock = clock.and_then(|clock| nets(&clock.bits).next());
            for net in nets(&port.bits) {
                match (port.direction, clock) {
                    // A pin without a clock is one of its own.
                    (Input, _) => drop(design.launched.insert(net, clock.unwrap_or(net))),
                    (_, Some(clock)) => {
                        design.sinks.push(Sink { net, clock, name, synchronised: None })
                    }
                    _ => {}
                }
            }
        }
        design
    }

    fn add_cell(
        &mut self,
        name: &'a str,
        cell: &'a Cell,
        registers: &FxHashMap<Net, (&'a str, bool)>,
    ) {
        cell.pins(Input).for_each(|pin| *self.loads.entry(pin.net).or_default() += 1);
        let Some(clock) = cell.pins(Input).find(|pin| ["CLK", "clock"].contains(&pin.port)) else {
            return self.logic.extend(cell.pins(Output).map(|pin| (pin.net, cell)));
        };
        let (outputs, clock_port, clock) =
            (Vec::from_iter(cell.pins(Output)), clock.port, clock.net);
        self.launched.extend(outputs.iter().map(|pin| (pin.net, clock)));
        if let Some(memory) = cell.memory().filter(|memory| !self.is_crossing_queue(memory)) {
            self.memories.insert(memory, clock);
        }
        for pin in cell.pins(Input).filter(|pin| pin.port != clock_port) {
            let output = outputs.get(pin.bit).filter(|_| pin.port == "D").map(|output| output.net);
            let register = output.and_then(|output| registers.get(&output));
            let name = register.map_or(cell.memory().unwrap_or(name), |(name, _)| name);
            let synchronised = output.filter(|_| register.is_some_and(|&(_, is_marked)| is_marked));
            self.sinks.push(Sink { net: pin.net, clock, name, synchronised });
        }
    }

    fn is_crossing_queue(&self, memory: &str) -> bool {
        let count = memory
            .strip_suffix("items.words")
            .map(|it| it.to_owned() + "written.crossed.metastable");
        count.is_some_and(|count| self.netlist.wires.contains_key(&count))
    }

    /// The clocks whose registers and pins reach a net through logic alone.
    fn cone(&mut self, net: Net) -> Clocks {
        if let Some(&clock) = self.launched.get(&net) {
            return [clock].into();
        }
        let Some(&cell) = self.logic.get(&net) else { return Clocks::new() };
        if !self.cones.contains_key(&net) {
            // Each output of a cell is taken to depend on all its inputs. This also ends a loop.
            self.cones.extend(cell.pins(Output).map(|pin| (pin.net, Clocks::new())));
            let mut clocks =
                Clocks::from_iter(cell.memory().and_then(|it| self.memories.get(it).copied()));
            cell.pins(Input).for_each(|pin| clocks.extend(self.cone(pin.net)));
            self.cones.extend(cell.pins(Output).map(|pin| (pin.net, clocks.clone())));
        }
        self.cones[&net].clone()
    }

    fn unsafe_crossings(mut self) -> Vec<Crossing> {
        let sinks = std::mem::take(&mut self.sinks);
        let second_stages = sinks.iter().filter(|sink| sink.synchronised.is_some());
        let second_stages = FxHashSet::from_iter(second_stages.map(|sink| (sink.net, sink.clock)));
        let mut found = BTreeSet::new();
        for Sink { net, clock, name, synchronised } in sinks {
            let is_safe = self.launched.contains_key(&net)
                && synchronised.is_some_and(|output| {
                    self.loads.get(&output) == Some(&1) && second_stages.contains(&(output, clock))
                });
            for other in self.cone(net).into_iter().filter(|&other| other != clock && !is_safe) {
                found.insert(Crossing {
                    to: name.into(),
                    clock: self.pin(clock),
                    from_clock: self.pin(other),
                });
            }
        }
        found.into_iter().collect()
    }

    fn pin(&self, net: Net) -> String {
        let mut ports = self.netlist.ports.iter();
        let port = ports.find(|(_, port)| nets(&port.bits).any(|own| own == net));
        port.map_or("a derived clock".into(), |(name, _)| name.clone())
    }
}

fn nets(bits: &[Bit]) -> impl Iterator<Item = Net> {
    bits.iter().filter_map(Bit::net)
}
