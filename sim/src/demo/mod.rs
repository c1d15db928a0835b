//! All of Heddle in one process: simulated cards and NICs, under real agents and a real control plane.
#![allow(dead_code)]
mod floor;
mod job;
pub mod layout;

/// The `heddle.toml` that is rolled out to every card.
const POLICY: &str = include_str!("policy.toml");

/// Why the demo could not go on.
#[derive(Debug, thiserror::Error)]
pub enum DemoError {
    /// The cards did not start.
    #[error(transparent)]
    Cards(#[from] crate::live::LiveError),
    /// They do not answer.
    #[error(transparent)]
    Call(#[from] heddle_control::rpc::CallError),
}
