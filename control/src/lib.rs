//! All that runs above the driver.
//!
//! An [`agent`] drives a [`host`]'s cards, and answers on a [`socket`] by [`rpc`]; the [`doctor`]
//! asks it. A [`cluster`] gives agents the policy of its [`plan`], hears their [`telemetry`], and
//! divides what their schedulers are [`sharing`]. At each level, [`observe`] sums the reports, and
//! [`monitor`] serves them as metrics and [`views`].

pub mod agent;
#[cfg(feature = "etcd")]
pub mod benchmark;
pub mod cluster;
pub mod doctor;
pub mod host;
pub mod monitor;
pub mod observe;
pub mod plan;
pub mod rpc;
mod serial;
pub mod sharing;
pub mod socket;
pub mod telemetry;
pub mod views;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Takes what an operator should know, a line at a time.
pub type Log = Arc<dyn Fn(&str) + Send + Sync>;

/// One thread's panic is not to end the others, and with them the cards' driving.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
