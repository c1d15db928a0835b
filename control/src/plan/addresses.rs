//! Whose each address is.

use std::collections::BTreeSet;
use std::net::IpAddr;

use heddle_driver::config::Prefix;
use rustc_hash::FxHashMap;

/// A rack, and perhaps one of its nodes, by their places in the topology.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Home {
    pub rack: usize,
    pub node: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Addresses {
    homes: FxHashMap<Prefix, Home>,
    lengths: BTreeSet<u32>,
}

impl Addresses {
    /// Fails with the prefix's home if it has another already.
    pub fn add(&mut self, prefix: Prefix, home: Home) -> Result<(), Home> {
        self.lengths.insert(prefix.length());
        let known = *self.homes.entry(prefix).or_insert(home);
        if known == home { Ok(()) } else { Err(known) }
    }

    /// The home of the longest prefix that holds it.
    pub fn find(&self, address: IpAddr) -> Option<Home> {
        let home = |&length| self.homes.get(&Prefix::new(address.to_canonical(), length)?);
        self.lengths.iter().rev().find_map(home).copied()
    }
}
