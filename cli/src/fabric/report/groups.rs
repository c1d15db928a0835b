//! Neighbouring nodes that a chart shows as one, so that its size does not grow with the fabric's.

use std::slice::Chunks;

use heddle_sim::fabric::topology::{NodeId, Topology};

use super::style::label;

/// Splits `nodes` into at most `most` groups. Groups that divide them evenly are preferred, as
/// those tend to be racks and pods.
pub fn split(nodes: &[NodeId], most: usize) -> Chunks<'_, NodeId> {
    let least = nodes.len().div_ceil(most).max(1);
    nodes.chunks((least..2 * least).find(|&size| nodes.len().is_multiple_of(size)).unwrap_or(least))
}

/// What a chart calls a group.
pub fn name(group: &[NodeId], topology: &Topology) -> String {
    let name = |node: &NodeId| label(topology.name(*node));
    match group {
        [first, .., last] => format!("{} to {}", name(first), name(last)),
        _ => group.iter().map(name).collect(),
    }
}
