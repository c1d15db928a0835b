//! The driver, on each engine of this build.

mod adoption;
mod ageing;
mod counters;
pub mod faults;
mod frames;
mod hits;
mod learning;
mod ledger;
mod pairing;
mod policy;
mod quotas;
mod rerouting;
mod resting;
mod rig;
mod table;
mod taps;
