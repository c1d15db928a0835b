//! A learning switch with several paths through it.

use std::hash::BuildHasher;

use heddle_abi::headers::{Ethernet, protocol};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::PathStatus;
use super::port::Place;
use super::setup::{Balance, End, Setup};
use crate::bench::Cycles;
use crate::fabric::packet::mix;

/// With more addresses than this, it forgets them all.
const MOST_ADDRESSES: usize = 65_536;

pub(super) struct Path {
    pub status: PathStatus,
    /// When its last frame comes out. The next does not pass that, even if the delay has shrunk.
    last_exit: Cycles,
}

/// How a card is joined to the switch.
pub(super) struct Cable {
    leaf: Option<String>,
    /// The share of its frames that it loses, either way.
    pub loss: f64,
}

pub(super) struct Switch {
    ports: Vec<Place>,
    addresses: FxHashMap<u64, Place>,
    pub paths: Vec<Path>,
    /// By card.
    pub cables: Vec<Cable>,
    balance: Balance,
    /// By card: the frames sprayed so far.
    turns: Vec<u64>,
    random: SmallRng,
}

impl Switch {
    pub fn new(setup: &Setup) -> Self {
        let paths = setup.switch.paths.iter().map(|path| Path {
            status: PathStatus { delay: path.delay, loss: path.loss, ..PathStatus::default() },
            last_exit: Cycles(0),
        });
        let cables = setup.cards.values().map(|card| Cable { leaf: card.leaf.clone(), loss: 0.0 });
        Self {
            ports: setup.ends().filter(|(_, end)| **end == End::Switch).map(|it| it.0).collect(),
            addresses: FxHashMap::default(),
            paths: paths.collect(),
            cables: cables.collect(),
            balance: setup.switch.balance,
            turns: vec![0; setup.cards.len()],
            random: SmallRng::seed_from_u64(0),
        }
    }

    /// Takes a frame at `now`. Returns the ports that it leaves by, and when.
    pub fn forward(&mut self, from: Place, now: Cycles, frame: &[u8]) -> Vec<(Place, Cycles)> {
        let Some(Ethernet { dst_mac, src_mac, .. }) = Ethernet::read(frame) else { return vec![] };
        if self.addresses.len() == MOST_ADDRESSES {
            self.addresses.clear();
        }
        self.addresses.insert(src_mac, from);
        let known = self.addresses.get(&dst_mac).copied();
        let Some(exit) = self.cross(from, known, now, frame) else { return vec![] };
        let is_taken = |port: &&Place| **port != from && known.is_none_or(|known| known == **port);
        self.ports.iter().filter(is_taken).map(|&port| (port, exit)).collect()
    }

    /// When a frame has crossed, unless it is lost. Only UDP takes a path, so that a fault leaves
    /// ARP and programs' own connections alone.
    fn cross(
        &mut self,
        from: Place,
        to: Option<Place>,
        now: Cycles,
        frame: &[u8],
    ) -> Option<Cycles> {
        let fields = heddle_model::parse_headers(frame, from.port).fields;
        if !fields.has_ports || fields.protocol != protocol::UDP {
            return Some(now);
        }
        let (near, far) = (&self.cables[from.card], to.map(|to| &self.cables[to.card]));
        let mut worn = [near].into_iter().chain(far).filter(|cable| cable.loss > 0.0);
        if worn.any(|cable| self.random.random_bool(cable.loss)) {
            return None;
        }
        if near.leaf.is_some() && far.is_some_and(|far| far.leaf == near.leaf) {
            return Some(now);
        }
        let choice = match self.balance {
            Balance::Ecmp => {
                let ports = u64::from(fields.src_port) << 16 | u64::from(fields.dst_port);
                mix(FxBuildHasher.hash_one((fields.src, fields.dst)), ports)
            }
            Balance::Spray => {
                self.turns[from.card] += 1;
                self.turns[from.card]
            }
        };
        let chosen = (choice % self.paths.len() as u64) as usize;
        let Path { status, last_exit } = &mut self.paths[chosen];
        status.frames += 1;
        if status.cut || self.random.random_bool(status.loss) {
            status.lost += 1;
            return None;
        }
        *last_exit = (now + status.delay.into()).max(*last_exit);
        Some(*last_exit)
    }
}
