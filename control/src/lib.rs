//! The edge agent, and the sockets on which Heddle's processes take requests.

pub mod agent;
pub mod cluster;
pub mod doctor;
pub mod host;
pub mod monitor;
pub mod observe;
pub mod plan;
pub mod rpc;
pub mod sharing;
pub mod socket;
pub mod telemetry;
pub mod views;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// One thread's panic is not to end the others, and with them the cards' driving.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
