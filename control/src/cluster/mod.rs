//! The control plane: agents, a controller for each rack, and an orchestrator.
//!
//! ```text
//! agent --uplink--> Controller --> Orchestrator <-- Operator
//!                        `--> Store <--'
//! ```
//!
//! Each arrow above the store is a link to whichever candidate leads. Reports go up the links, and
//! policy, advice and questions come down them. Only the orchestrator's changes are stored.

mod controller;
mod election;
#[cfg(feature = "etcd")]
pub mod lab;
mod link;
mod operator;
mod orchestrator;
mod peer;
mod rollout;
mod settings;
pub mod store;
pub mod uplink;
mod wire;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub use controller::{Controller, ControllerStatus};
pub use link::{Address, Links, Role, TlsFiles, Traffic};
pub use operator::{Document, Operator, Preview, Proposal, Revision, Trial};
pub use orchestrator::{Orchestrator, OrchestratorStatus, RackStatus, Status};
pub use rollout::{Change, Stage, Terms};
pub use settings::{RoleSettings, SetupError, UplinkSettings};

pub use crate::Log;
pub use crate::rpc::Refusal;

/// Raises this process's limit on open files to its hard limit. Each peer takes one, and the usual
/// soft limit is 1,024.
pub fn allow_many_links() {
    let most = getrlimit(Resource::Nofile).maximum;
    // If this fails, a leader says so when it cannot take a call.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
}
