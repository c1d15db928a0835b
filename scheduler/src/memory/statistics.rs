//! What a pool tells of itself.

use serde::{Deserialize, Serialize};

use crate::numa::NodeId;

/// A region, as others may know of it: with no key and no address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Listing {
    /// Its size.
    pub bytes: u64,
    /// Its NUMA node.
    pub node: NodeId,
    /// It is on reserved huge pages.
    pub is_huge: bool,
}

/// A pool's state, and its counts since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PoolStatistics {
    /// Buffers that came from memory that was registered already.
    pub hits: u64,
    /// Requests for which the pool had to grow, or failed to.
    pub misses: u64,
    /// The share of hits among both; 1 before the first request.
    pub hit_rate: f64,
    /// The pool's own regions.
    pub regions: usize,
    /// All that is registered, with the application's memory.
    pub registered_bytes: usize,
    /// What buffers hold of the pool's own regions, with their rounding.
    pub held_bytes: usize,
    /// What is on reserved huge pages. Transparent ones do not count.
    pub huge_page_bytes: usize,
    /// What the kernel refused to place on its node.
    pub unplaced_bytes: usize,
}
