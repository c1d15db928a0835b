//! Spraying between cards that a toy fabric joins.

mod delivery;
mod rerouting;
#[expect(dead_code, reason = "the tests of a pair's life use the rest")]
mod rig;
