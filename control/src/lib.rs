//! The edge agent, and the sockets on which Heddle's processes take requests.

pub mod agent;
pub mod rpc;
pub mod socket;
pub mod telemetry;
