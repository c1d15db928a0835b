//! What no routing and no congestion control can beat.

use super::Scenario;

/// Lower bounds, in nanoseconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bounds {
    /// On the time from the first message's start to the last one's completion.
    pub makespan: f64,
    /// On each message's flow time.
    pub messages: Vec<f64>,
}

/// The bounds of a scenario.
pub fn bounds(_: &Scenario) -> Bounds {
    todo!()
}
