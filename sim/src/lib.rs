//! Simulated cards, capture replay, the fabric simulator and benchmarks.

pub mod bench;
pub mod benchmark;
pub mod capture;
pub mod draft;
pub mod fabric;
pub mod replay;
pub mod traffic;
