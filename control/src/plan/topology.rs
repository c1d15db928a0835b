//! Which nodes each rack has, which cards each node, and which entries speak of each.

use heddle_driver::config::Mistake;
use indexmap::IndexMap;
use indexmap::map::Entry;

use super::addresses::{Addresses, Home};
use super::text::{CardText, Document, Lists, NodeText, RackText, prefix};
use crate::serial;

const MOST_NODES: usize = 200_000;
/// The most entries that may give one rack, node or card a policy.
const MOST_LAYERS: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Topology {
    pub racks: IndexMap<String, Rack>,
    pub nodes: IndexMap<String, Node>,
    /// By [plain](serial::plain) serial number.
    pub cards: IndexMap<String, Card>,
    pub addresses: Addresses,
}

#[derive(Clone, Debug, Default)]
pub struct Rack {
    pub nodes: Vec<usize>,
    pub qp_budget: Option<u32>,
    layers: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub rack: usize,
    layers: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Card {
    /// As it is first written, in lower case.
    pub serial: String,
    pub node: usize,
    pub layers: Vec<usize>,
}

impl Topology {
    pub fn new(document: &Document) -> Result<Self, Mistake> {
        let mut topology = Self::default();
        if document.racks.is_empty() {
            let cause = "there is no rack: add a `[[rack]]` with its `name` and `nodes`".into();
            return Err(Mistake { offset: 0, cause });
        }
        document
            .racks
            .iter()
            .try_for_each(|(it, layer)| topology.add_racks(document, it, *layer))?;
        document
            .nodes
            .iter()
            .try_for_each(|(it, layer)| topology.add_nodes(document, it, *layer))?;
        document
            .cards
            .iter()
            .try_for_each(|(it, layer)| topology.add_cards(document, it, *layer))?;
        Ok(topology)
    }

    pub fn rack_name(&self, rack: usize) -> &str {
        name_at(&self.racks, rack)
    }

    pub fn node_name(&self, node: usize) -> &str {
        name_at(&self.nodes, node)
    }

    pub fn serial(&self, card: usize) -> &str {
        &self.cards[card].serial
    }

    pub fn find_card(&self, serial: &str) -> Option<usize> {
        self.cards.get_index_of(&serial::plain(serial))
    }

    /// The layers of a node's policy, the widest first.
    pub fn layers_of_node(&self, node: usize) -> Vec<usize> {
        let Node { rack, layers } = &self.nodes[node];
        [&[0], &self.racks[*rack].layers[..], layers].concat()
    }

    pub fn layers_of_card(&self, card: usize) -> Vec<usize> {
        let Card { node, layers, .. } = &self.cards[card];
        [&self.layers_of_node(*node)[..], layers].concat()
    }

    fn add_racks(
        &mut self,
        document: &Document,
        text: &RackText,
        layer: Option<usize>,
    ) -> Result<(), Mistake> {
        if text.nodes.is_some() {
            for name in document.names(&text.name)? {
                self.racks.entry(name).or_default();
            }
        }
        let advice = "give its `nodes`, here or in an earlier entry";
        let racks = find(|it| self.racks.get_index_of(it), document, &text.name, "rack", advice)?;
        if let Some(lists) = &text.nodes {
            for (rack, name) in document.deal(lists, &racks, "racks")? {
                self.add_node(name, rack).map_err(|cause| Mistake::at(lists, cause))?;
            }
        }
        for &rack in &racks {
            let rack = &mut self.racks[rack];
            if rack.nodes.is_empty() {
                return Err(Mistake::at(&text.name, "a rack has at least one node"));
            }
            rack.qp_budget = text.qp_budget.or(rack.qp_budget);
            stack(&mut rack.layers, layer, &text.name)?;
        }
        let home = |_: &Self, rack| Home { rack, node: None };
        self.add_addresses(document, &text.addresses, (&racks, "racks"), home)
    }

    fn add_node(&mut self, name: String, rack: usize) -> Result<(), String> {
        if self.nodes.len() == MOST_NODES {
            return Err(format!("a cluster has at most {MOST_NODES} nodes"));
        }
        match self.nodes.entry(name) {
            Entry::Occupied(known) => {
                let rack = name_at(&self.racks, known.get().rack);
                Err(format!("node {} is in rack {rack} already", known.key()))
            }
            Entry::Vacant(new) => {
                self.racks[rack].nodes.push(new.index());
                new.insert(Node { rack, layers: Vec::new() });
                Ok(())
            }
        }
    }

    fn add_nodes(
        &mut self,
        document: &Document,
        text: &NodeText,
        layer: Option<usize>,
    ) -> Result<(), Mistake> {
        let nodes = self.find_nodes(document, &text.name)?;
        nodes
            .iter()
            .try_for_each(|&node| stack(&mut self.nodes[node].layers, layer, &text.name))?;
        self.add_addresses(document, &text.addresses, (&nodes, "nodes"), Self::home_of)
    }

    fn add_cards(
        &mut self,
        document: &Document,
        text: &CardText,
        layer: Option<usize>,
    ) -> Result<(), Mistake> {
        if let Some(nodes) = &text.node {
            let nodes = self.find_nodes(document, nodes)?;
            for (node, serial) in document.deal(&text.serial, &nodes, "nodes")? {
                let new = Card { serial: serial.to_ascii_lowercase(), node, layers: Vec::new() };
                let known = self.cards.entry(serial::plain(&serial)).or_insert(new).node;
                if known != node {
                    let cause = format!("card {serial} is in {} already", self.node_name(known));
                    return Err(Mistake::at(&text.serial, cause));
                }
            }
        }
        let advice = "give its `node`, here or in an earlier entry";
        let cards = find(|it| self.find_card(it), document, &text.serial, "card", advice)?;
        cards.iter().try_for_each(|&it| stack(&mut self.cards[it].layers, layer, &text.serial))?;
        let nodes = Vec::from_iter(cards.iter().map(|&card| self.cards[card].node));
        self.add_addresses(document, &text.addresses, (&nodes, "cards"), Self::home_of)
    }

    fn find_nodes(&self, document: &Document, lists: &Lists) -> Result<Vec<usize>, Mistake> {
        find(
            |it| self.nodes.get_index_of(it),
            document,
            lists,
            "node",
            "list it among a rack's `nodes`",
        )
    }

    fn home_of(&self, node: usize) -> Home {
        Home { rack: self.nodes[node].rack, node: Some(node) }
    }

    fn add_addresses(
        &mut self,
        document: &Document,
        lists: &Option<Lists>,
        (owners, noun): (&[usize], &str),
        home: fn(&Self, usize) -> Home,
    ) -> Result<(), Mistake> {
        let Some(lists) = lists else { return Ok(()) };
        for (owner, name) in document.deal(lists, owners, noun)? {
            let (prefix, home) = (prefix(name, lists)?, home(self, owner));
            self.addresses.add(prefix, home).map_err(|Home { rack, node }| {
                let other = node.map_or(self.rack_name(rack), |node| self.node_name(node));
                Mistake::at(lists, format!("{prefix} belongs to {other} already"))
            })?;
        }
        Ok(())
    }
}

fn name_at<T>(named: &IndexMap<String, T>, place: usize) -> &str {
    named.get_index(place).expect("a place comes from its map").0
}

/// The places of the names in `lists`.
fn find(
    place_of: impl Fn(&str) -> Option<usize>,
    document: &Document,
    lists: &Lists,
    noun: &str,
    advice: &str,
) -> Result<Vec<usize>, Mistake> {
    let unknown = |name| Mistake::at(lists, format!("there is no {noun} {name}: {advice}"));
    let place = |name: String| place_of(&name).ok_or_else(|| unknown(name));
    document.names(lists)?.into_iter().map(place).collect()
}

fn stack(layers: &mut Vec<usize>, layer: Option<usize>, names: &Lists) -> Result<(), Mistake> {
    layers.extend(layer.filter(|layer| layers.last() != Some(layer)));
    if layers.len() > MOST_LAYERS {
        let cause = format!("at most {MOST_LAYERS} entries may give one name a policy: join some");
        return Err(Mistake::at(names, cause));
    }
    Ok(())
}
