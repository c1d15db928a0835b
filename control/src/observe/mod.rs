//! What each level of the control plane knows of those below it.
//!
//! A [`NodeView`] hears its node's reports, a [`RackView`] those of a rack, and a [`ClusterView`]
//! each rack's [`RackSummary`]. Each draws a [`Picture`] for the dashboard, and gives [`Metrics`].

mod cards;
mod cluster;
mod health;
mod history;
mod metrics;
mod node;
mod peers;
mod picture;
mod rack;
mod roster;
mod schedulers;
mod summary;
mod vitals;

pub use cluster::ClusterView;
pub use health::{Census, Health, Trouble, Troubles};
pub use history::{HISTORY, Sample};
pub use metrics::Metrics;
pub use node::NodeView;
pub use picture::{Member, Path, Picture, Place, QueueRow, Scope};
pub use rack::RackView;
pub use summary::RackSummary;
pub use vitals::{Share, Traffic, Vitals};

/// A key by which `rack2` comes before `rack10`.
pub(crate) fn counting_order(name: &str) -> Vec<(usize, &[u8])> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run)).collect()
}
