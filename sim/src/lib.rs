//! Simulated cards, capture replay and benchmarks.
