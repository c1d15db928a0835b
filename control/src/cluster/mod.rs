//! The control plane: agents, a controller for each rack, and an orchestrator.
//!
//! ```text
//! agent --uplink--> Controller --> Orchestrator <-- Operator
//!                        `--> Store <--'
//! ```
//!
//! Each arrow above the store is a link to whichever candidate leads. Reports go up the links, and
//! policy, advice and questions come down them. Only the orchestrator's changes are stored.

#![allow(dead_code, unused_imports)] // Until the roles use the links.

mod election;
mod link;
mod rollout;
mod settings;
pub mod store;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use election::DEFAULT_LEASE;
pub use link::{Address, Role, Security, Tls, TlsFiles, Traffic};
pub use rollout::{Change, Stage, Terms};
pub use settings::{SetupError, UplinkSettings};

/// Takes a role's news, a line at a time.
pub type Log = Arc<dyn Fn(&str) + Send + Sync>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
