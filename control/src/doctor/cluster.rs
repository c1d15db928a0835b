//! The check of an agent's place in its cluster.

use super::finding::{Check, Finding};
use crate::agent::Status;

const CONTROLLER: Check = Check("controller");

/// Nothing, unless the agent belongs to a cluster.
pub fn check(status: &Status) -> Option<Finding> {
    let news = status.uplink.as_ref()?;
    Some(if status.joined {
        CONTROLLER.ok(news)
    } else {
        CONTROLLER.warn(
            format!("{news}; the cards keep their policy, but no change reaches them"),
            "check the rack's controllers and etcd, and `[cluster]` in heddle.toml",
        )
    })
}
