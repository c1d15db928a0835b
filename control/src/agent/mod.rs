//! The edge agent: it drives a host's cards, keeps them configured, and answers questions about them.
//!
//! An [`Agent`] is what a cluster sees of a node. A [`Host`] runs one on real cards, each on a
//! thread of its own, and adds the socket, the kernel's names for QPs, the history and the dashboard.

mod card;
mod client;
mod configs;
mod flow;
mod history;
mod host;
mod naming;
mod node;
mod protocol;
mod requests;
mod settings;
mod state;
mod terms;

use crate::Log;

pub use client::{AgentCard, flows, frames};
pub use configs::Configs;
pub use flow::{Filter, FlowRecord, Flows, Key};
pub use host::{Host, Setup, StartError};
pub use naming::Kernel;
pub use node::{Agent, Card};
pub use protocol::*;
pub use settings::HostFile;
pub use terms::PolicyTerms;

/// Where an agent listens unless it is told otherwise.
pub const DEFAULT_SOCKET: &str = "/run/heddle.sock";

/// The memory that an agent pins for each card, which counts toward `RLIMIT_MEMLOCK`.
pub fn locked_bytes() -> u64 {
    card::Driven::options().locked_bytes()
}
