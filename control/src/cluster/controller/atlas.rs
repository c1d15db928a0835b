//! Whose rack an address is in. A controller learns only the addresses that its nodes speak to, so
//! it needs no copy of the whole topology.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

const MOST_KNOWN: usize = 1 << 16;
const MOST_AT_ONCE: usize = 4096;

#[derive(Default)]
pub struct Atlas {
    known: HashMap<IpAddr, Option<String>>,
    wanted: RefCell<HashSet<IpAddr>>,
}

impl Atlas {
    /// An address that is not known yet is noted, to be asked about.
    pub fn rack_of(&self, address: IpAddr) -> Option<&str> {
        let (known, mut wanted) = (self.known.get(&address), self.wanted.borrow_mut());
        if known.is_none() && wanted.len() < MOST_KNOWN {
            wanted.insert(address);
        }
        known?.as_deref()
    }

    pub fn questions(&mut self) -> Vec<IpAddr> {
        self.wanted.get_mut().extract_if(|_| true).take(MOST_AT_ONCE).collect()
    }

    pub fn learn(&mut self, answers: Vec<(IpAddr, Option<String>)>) {
        if self.known.len() > MOST_KNOWN {
            self.known.clear();
        }
        self.known.extend(answers);
    }

    /// After a change of the topology. The old answers serve until the new ones come.
    pub fn doubt(&mut self) {
        self.wanted.get_mut().extend(self.known.keys());
    }
}
