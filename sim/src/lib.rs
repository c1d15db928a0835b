//! Simulated cards, in process and for other programs; capture replay; the fabric simulator; and benchmarks.

pub mod bench;
pub mod benchmark;
pub mod capture;
pub mod demo;
pub mod draft;
pub mod fabric;
pub mod live;
pub mod replay;
pub mod traffic;
