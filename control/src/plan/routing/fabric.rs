//! Relays and links as a graph.

use std::collections::VecDeque;

use heddle_abi::PortId;
use heddle_driver::config::Prefix;
use heddle_driver::config::relay::{Hop, Route};
use rustc_hash::FxHashMap;

use super::Relay;

/// Twice a relay's place, and one more for its fabric port.
pub type Port = usize;

pub fn other(port: Port) -> Port {
    port ^ 1
}

/// Where a frame goes next.
#[derive(Clone, Copy)]
pub enum Next {
    Gateway { mac: u64 },
    Relay(Port),
}

pub struct Fabric<'a> {
    relays: &'a [Relay],
    /// Each port's link.
    pub links: Vec<usize>,
    /// Each link's ports.
    pub ports: Vec<Vec<Port>>,
}

impl<'a> Fabric<'a> {
    /// A port that is on no link gets one of its own, for senders that the file does not describe.
    pub fn new(relays: &'a [Relay], links: &[[Option<usize>; 2]]) -> Self {
        let links = links.as_flattened();
        let mut unused = links.iter().flatten().max().map_or(0, |last| last + 1)..;
        let links = Vec::from_iter(links.iter().filter_map(|link| link.or_else(|| unused.next())));
        let mut ports = vec![Vec::new(); unused.start];
        links.iter().enumerate().for_each(|(port, &link)| ports[link].push(port));
        Self { relays, links, ports }
    }

    /// The other ports on a port's link.
    pub fn neighbours(&self, port: Port) -> impl Iterator<Item = Port> {
        self.ports[self.links[port]].iter().copied().filter(move |&it| it != port)
    }

    /// The order in which a search from the first link reaches each, breadth first.
    pub fn ranks(&self) -> Vec<usize> {
        let (mut ranks, mut next) = (vec![usize::MAX; self.ports.len()], 0);
        for root in 0..self.ports.len() {
            let mut pending = VecDeque::from([root]);
            while let Some(link) = pending.pop_front() {
                if ranks[link] == usize::MAX {
                    (ranks[link], next) = (next, next + 1);
                    pending.extend(self.ports[link].iter().map(|&port| self.links[other(port)]));
                }
            }
        }
        ranks
    }

    /// Whether frames in the first one's buffer wait while the second's is full.
    pub fn can_pause(&self, (from, to): (Port, Port)) -> bool {
        self.relays[from / 2].is_lossless && self.relays[to / 2].is_lossless
    }

    /// The steps of the routes that the operator has written.
    pub fn written_steps(&self) -> Vec<(Prefix, (Port, Port))> {
        let macs = self.relays.iter().flat_map(|relay| relay.node.macs);
        let (owners, mut steps) = (FxHashMap::from_iter(macs.zip(0..)), Vec::new());
        for from in 0..self.links.len() {
            let takes = |route: &&Route| route.indev.is_none_or(|it| it as usize == from % 2);
            for route in self.relays[from / 2].node.routes.iter().filter(takes) {
                let hops = route.backup.iter().chain([&route.via]);
                let ends = hops.filter_map(|hop| owners.get(&hop.mac));
                steps.extend(ends.map(|&to| (route.prefix, (from, to))));
            }
        }
        steps
    }

    pub fn hop(&self, exit: Port, next: Next) -> Hop {
        let mac = match next {
            Next::Gateway { mac } => mac,
            Next::Relay(port) => self.relays[port / 2].node.macs[port % 2],
        };
        Hop { port: PortId::ALL[exit % 2], mac }
    }
}
