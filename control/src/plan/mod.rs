//! `cluster.toml`: a cluster's racks, nodes, cards and cabling, and the policy of each.
//!
//! `text` reads the file, `topology` finds who is where, `cabling` and `routing` work out the
//! relays' routes, and `policies` merges each card's `layers` into its `heddle.toml`.

mod addresses;
mod cabling;
mod diff;
mod layers;
mod names;
mod policies;
mod routing;
mod text;
mod topology;

use std::net::IpAddr;
use std::path::Path;

use heddle_driver::config::{MAX_BYTES, Mistake, read_text};
use heddle_files::{check_length, unmarked};

pub use diff::Diff;
/// Why a plan was refused, with the file, line and column.
pub use heddle_driver::config::ConfigError as PlanError;
pub use names::abbreviate;
use text::Document;
use topology::Topology;

use crate::telemetry::Policy;

/// A cluster's document, of which every card's configuration is known to be good.
#[derive(Clone, Debug)]
pub struct Plan {
    text: String,
    topology: Topology,
    /// Each node's, with no revision.
    policies: Vec<Policy>,
}

impl Plan {
    /// Reads a file.
    pub fn load(file: &Path) -> Result<Self, PlanError> {
        Self::parse(&read_text(file)?, file)
    }

    /// Reads the text of a file. Errors call it `file`.
    pub fn parse(text: &str, file: &Path) -> Result<Self, PlanError> {
        check_length(text.len() as u64, MAX_BYTES)
            .map_err(|cause| PlanError::Read { file: file.into(), cause })?;
        let text = unmarked(text);
        let refuse = |mistake: Mistake| mistake.refuse(file, text);
        let document = Document::read(text).map_err(refuse)?;
        let topology = Topology::new(&document).map_err(refuse)?;
        let policies = policies::compile(&document, &topology, text, file)?;
        Ok(Self { text: text.into(), topology, policies })
    }

    /// The document, as it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The racks, in the document's order.
    pub fn racks(&self) -> impl ExactSizeIterator<Item = &str> {
        self.topology.racks.keys().map(String::as_str)
    }

    /// A rack's nodes, in the document's order. An unknown rack has none.
    pub fn nodes<'a>(&'a self, rack: &str) -> impl ExactSizeIterator<Item = &'a str> + use<'a> {
        let nodes = self.topology.racks.get(rack).map_or(&[][..], |rack| &rack.nodes);
        nodes.iter().map(|&node| self.topology.node_name(node))
    }

    /// The nodes of all racks.
    pub fn node_count(&self) -> usize {
        self.topology.nodes.len()
    }

    /// The rack that a node is in.
    pub fn rack_of_node(&self, node: &str) -> Option<&str> {
        Some(self.topology.rack_name(self.topology.nodes.get(node)?.rack))
    }

    /// The QPs that a rack's schedulers may hold in all, if that is limited.
    pub fn qp_budget(&self, rack: &str) -> Option<u32> {
        self.topology.racks.get(rack)?.qp_budget
    }

    /// What a node is to apply. Nodes with the same configuration share its text.
    pub fn policy(&self, node: &str, revision: u64) -> Option<Policy> {
        Some(Policy { revision, ..self.policies[self.topology.nodes.get_index_of(node)?].clone() })
    }

    /// The rack of the longest prefix that holds an address.
    pub fn rack_of(&self, address: IpAddr) -> Option<&str> {
        Some(self.topology.rack_name(self.topology.addresses.find(address)?.rack))
    }

    /// The node of that prefix, unless it is a whole rack's.
    pub fn node_of(&self, address: IpAddr) -> Option<&str> {
        Some(self.topology.node_name(self.topology.addresses.find(address)?.node?))
    }

    /// What changes if `new` replaces `old`.
    pub fn diff(old: Option<&Self>, new: &Self) -> Diff {
        Diff::new(old, new)
    }
}
