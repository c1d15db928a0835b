//! Simulated cards, capture replay and benchmarks.

pub mod bench;
pub mod benchmark;
pub mod capture;
pub mod replay;
pub mod traffic;
