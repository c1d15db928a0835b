//! What schedulers share through their agents: QP budgets, learned weights, the directory of their
//! memory regions, and who waits for whom.
//!
//! ```text
//! scheduler --report--> NodeShare --summaries--> RackShare --waits--> ClusterWaits
//!           <--advice--           <---advice----
//! ```
//!
//! Any user of a node may report, so all that is scarce is divided fairly: among a rack's nodes,
//! among a node's users, and then among a user's schedulers.

mod deadlocks;
mod fair;
mod node;
mod rack;
mod weights;

use serde::{Deserialize, Serialize};

pub use deadlocks::{ClusterWaits, Deadlock, NodeWait};
pub use heddle_scheduler::memory::Listing;
pub use heddle_scheduler::report::{
    Activity, Advice, PeerWeight, QueueRecord, Report as SchedulerReport,
};
pub use node::{MOST_SCHEDULERS, NodeShare, SchedulerStatus, TooMany};
pub use rack::{RackShare, SchedulerRegions};

/// A scheduler that waits for another, by name, and the QP's number.
pub type Wait = heddle_scheduler::policy::deadlock::Wait<String, u32>;

/// Who is at the other end of the agent's socket, as the kernel says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Client {
    /// The user.
    pub uid: u32,
    /// The process.
    pub pid: u32,
}

/// A scheduler's part of a node's report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SchedulerSummary {
    /// What it and its peers call it.
    pub name: String,
    /// Whose it is.
    pub client: Client,
    /// What it has done in the report's period.
    pub activity: Activity,
    /// The QPs that it holds.
    pub qps: u32,
    /// Those that it wants beside them.
    pub qps_awaited: u32,
    /// The mean share of its budget of bytes that was in flight, from 0 to 1.
    pub credit_use: f32,
    /// Changes with its regions, so that a lost report is noticed.
    pub regions_digest: u64,
    /// Its regions, if they have changed or were asked for.
    pub regions: Option<Vec<Listing>>,
    /// What it has learned in the period.
    pub weights: Vec<PeerWeight>,
    /// Those that it waits for.
    pub waits: Vec<Wait>,
}

impl SchedulerSummary {
    fn demand(&self) -> u32 {
        self.qps.saturating_add(self.qps_awaited)
    }
}
