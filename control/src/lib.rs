//! The edge agent, and the sockets on which Heddle's processes take requests.

pub mod agent;
pub mod cluster;
pub mod host;
pub mod monitor;
pub mod observe;
pub mod plan;
pub mod rpc;
pub mod sharing;
pub mod socket;
pub mod telemetry;
pub mod views;
