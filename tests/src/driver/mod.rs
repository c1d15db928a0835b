//! The driver, on each engine of this build.

mod adoption;
mod ageing;
mod counters;
pub mod faults;
pub mod frames;
mod hits;
mod learning;
mod ledger;
pub mod pairing;
mod policy;
mod quotas;
mod rerouting;
mod resting;
pub mod rig;
mod table;
mod taps;
