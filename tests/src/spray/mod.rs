//! Spraying between cards that a toy fabric joins.

mod churn;
mod delivery;
mod driver;
mod failures;
mod loss;
mod overload;
mod policy;
mod rerouting;
pub mod rig;
mod starting;
mod strays;
mod table;
mod wraps;
