//! What the demo has to tell.

use std::time::Duration;

use heddle_driver::units::micros;
use serde::Serialize;

/// A link that degrades.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// This node's, to its rack's switch. No path avoids it.
    Cable(&'static str),
    /// The one between the racks through this spine.
    Spine(usize),
}

/// Something that has happened.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum News {
    /// The policy is being tried on one rack.
    Trial {
        /// That rack.
        rack: String,
    },
    /// Every node has it.
    RolledOut {
        /// Its number.
        revision: u64,
    },
    /// The job runs on sound links.
    Healthy(Observed),
    /// A link begins to lose frames.
    Degraded {
        /// Which.
        link: Link,
        /// The share that it loses.
        loss: f64,
    },
    /// What has been done about it since.
    Coping(Observed),
    /// It loses no more.
    Recovered {
        /// Which.
        link: Link,
    },
}

/// What has happened in the last few seconds.
#[derive(Clone, Debug, Serialize)]
pub struct Observed {
    /// The steps that the job has completed.
    pub steps: u64,
    /// The mean simulated time of their traffic.
    #[serde(rename = "step_us", with = "micros")]
    pub step: Duration,
    /// What each node sends in that time.
    pub step_gbps: f64,
    /// The packets that have reached a NIC out of order.
    pub reordered: u64,
    /// The frames that cards have sent again. This and the next three are the orchestrator's.
    pub repairs: u64,
    /// The packets that NICs have sent again.
    pub retransmissions: u64,
    /// The node that has made the most repairs, and how many.
    pub most_repairs: Option<(String, u64)>,
    /// The nodes that now have any trouble.
    pub troubled: u32,
    /// Each spine's share of the frames between the racks, in the last half of the time.
    pub spines: Vec<f64>,
}
