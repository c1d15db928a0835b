//! The driver, on each engine of this build.

mod adoption;
mod ageing;
mod faults;
mod learning;
mod ledger;
mod pairing;
mod rig;
mod table;
