//! `heddle fabric`.

mod bench;
mod captures;
mod errors;
mod pairs;
mod report;
mod runs;
mod scheduler;

/// Four hosts on two leaves.
const SMALL: &str = "--topology leaf-spine:2x2x2 --workload permutation:100KB";
