//! Each node's policy: merged, checked as its agent will check it, and written out.

use std::path::Path;
use std::sync::Arc;

use heddle_abi::Sizes;
use heddle_driver::config::relay::{self, Cycle};
use heddle_driver::config::{Config, MAX_BYTES, Mistake};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use toml::Spanned;
use toml::de::DeTable;

use super::PlanError;
use super::cabling::{self, Cabling};
use super::layers::Layer;
use super::routing::Relay;
use super::text::Document;
use super::topology::Topology;
use crate::telemetry::Policy;

/// The most bytes of all distinct configurations.
const MOST_BYTES: usize = 32 << 20;

/// The policy of each of the topology's nodes.
pub fn compile(
    document: &Document,
    topology: &Topology,
    text: &str,
    file: &Path,
) -> Result<Vec<Policy>, PlanError> {
    let mut compiler = Compiler {
        layers: &document.layers,
        text,
        file,
        known: FxHashMap::default(),
        bytes: 0,
        lossless_relays: Vec::new(),
    };
    let mut policies = Vec::with_capacity(topology.nodes.len());
    for (node, name) in topology.nodes.keys().enumerate() {
        let common = compiler.shared(topology.layers_of_node(node), name)?;
        policies.push(Policy { common, ..Policy::default() });
    }
    let mut routed = compiler.routed(document, topology)?;
    for (number, card) in topology.cards.values().enumerate() {
        let own = match routed.remove(&number) {
            Some(own) => own,
            None if card.layers.is_empty() => continue,
            None => compiler.shared(topology.layers_of_card(number), &card.serial)?,
        };
        policies[card.node].cards.push((card.serial.clone(), own));
    }
    policies.iter_mut().for_each(|policy| policy.cards.sort());
    compiler.check_relays()?;
    Ok(policies)
}

struct Compiler<'a> {
    layers: &'a [Layer<'a>],
    text: &'a str,
    file: &'a Path,
    /// What each stack of layers has come to.
    known: FxHashMap<Vec<usize>, Arc<str>>,
    bytes: usize,
    /// Each with the place of its `relay` in the file.
    lossless_relays: Vec<(relay::Node, usize)>,
}

impl<'a> Compiler<'a> {
    /// The configuration of `owner`, and of all others with the same layers.
    fn shared(&mut self, layers: Vec<usize>, owner: &str) -> Result<Arc<str>, PlanError> {
        if let Some(known) = self.known.get(&layers) {
            return Ok(known.clone());
        }
        let text = self.write(self.merge(&layers, None, owner)?, owner)?;
        self.known.insert(layers, text.clone());
        Ok(text)
    }

    /// The configuration of each card that is on a link, with its computed routes.
    fn routed(
        &mut self,
        document: &Document,
        topology: &Topology,
    ) -> Result<FxHashMap<usize, Arc<str>>, PlanError> {
        let refuse = |mistake: Mistake| mistake.refuse(self.file, self.text);
        let cabling = Cabling::read(document, topology).map_err(refuse)?;
        let merge = |this: &Self, card, layer| {
            this.merge(&topology.layers_of_card(card), Some(layer), topology.serial(card))
        };
        let mut relays = Vec::new();
        for (card, place) in cabling.cards() {
            let merged = merge(self, card, cabling::layer(&[], place))?;
            let (is_lossless, serial) = (merged.contains_key("pfc"), topology.serial(card));
            let node = self.check(&merged, serial)?.relay().cloned();
            let node = node.expect("the layer has a `relay`");
            relays.push(Relay { node: relay::Node { name: serial.into(), ..node }, is_lossless });
        }
        let routes = cabling.routes(&relays).map_err(refuse)?;
        let written = cabling.cards().zip(routes).map(|((card, place), routes)| {
            let merged = merge(self, card, cabling::layer(&routes, place))?;
            Ok((card, self.write(merged, topology.serial(card))?))
        });
        written.collect()
    }

    fn merge(
        &self,
        layers: &[usize],
        last: Option<Layer<'a>>,
        owner: &str,
    ) -> Result<DeTable<'a>, PlanError> {
        let mut merged = DeTable::new();
        for layer in layers.iter().map(|&layer| &self.layers[layer]).chain(&last) {
            layer.cover(&mut merged).map_err(|mistake| self.refuse(mistake, owner))?;
        }
        Ok(merged)
    }

    fn check(&self, merged: &DeTable, owner: &str) -> Result<Config, PlanError> {
        let fit = |text| {
            let config =
                Config::from_document(Spanned::new(0..0, merged.clone()), text, self.file)?;
            config.plan(Sizes::FULL).map(|_| config)
        };
        // Counting a long file's lines costs more than all the rest, and only an error needs them.
        fit("").or_else(|_| fit(self.text)).map_err(|error| blame(error, owner))
    }

    fn write(&mut self, merged: DeTable, owner: &str) -> Result<Arc<str>, PlanError> {
        let config = self.check(&merged, owner)?;
        if let (Some(node), Some(section)) = (config.relay(), merged.get("relay"))
            && merged.contains_key("pfc")
        {
            let node = relay::Node { name: owner.into(), ..node.clone() };
            self.lossless_relays.push((node, section.span().start));
        }
        let table = toml::Table::deserialize(toml::Deserializer::from(Spanned::new(0..0, merged)));
        let text = table.map_err(|error| self.refuse(error.into(), owner))?.to_string();
        self.bytes += text.len();
        if text.len() as u64 > MAX_BYTES || self.bytes > MOST_BYTES {
            let cause = format!(
                "a configuration has at most {MAX_BYTES} bytes, and all that differ {MOST_BYTES} \
                 together: give more nodes the same one"
            );
            return Err(self.refuse(Mistake { offset: 0, cause }, owner));
        }
        Ok(text.into())
    }

    /// No pause passes a lossy relay, so only the lossless ones can close a cycle.
    fn check_relays(self) -> Result<(), PlanError> {
        let (nodes, places): (Vec<_>, Vec<_>) = self.lossless_relays.into_iter().unzip();
        relay::check(&nodes).map_err(|cycle| {
            let (Cycle::Loop { links, .. } | Cycle::Pfc(links)) = &cycle;
            let first = nodes.iter().position(|node| node.name == links[0].from.0);
            let offset = first.map_or(0, |first| places[first]);
            Mistake { offset, cause: cycle.to_string() }.refuse(self.file, self.text)
        })
    }

    fn refuse(&self, mistake: Mistake, owner: &str) -> PlanError {
        blame(mistake.refuse(self.file, self.text), owner)
    }
}

/// A line may be right for some nodes and wrong for others.
fn blame(mut error: PlanError, owner: &str) -> PlanError {
    if let PlanError::Invalid { cause, .. } = &mut error {
        *cause += &format!(" (in the policy of {owner})");
    }
    error
}
