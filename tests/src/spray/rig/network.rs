//! NICs, their cards and one switch, in step on one clock.

use std::collections::HashSet;
use std::time::Duration;

use heddle_abi::spray::Kind;
use heddle_abi::{Fields, PortId};
use heddle_model::parse_headers;
use heddle_sim::bench::{Bench, Cabled, Cycles, Departure};
use heddle_sim::traffic::pauses_in;

use super::Crossing;
use super::frames::{PRIORITY, host_of, trailer_of};
use super::outlet::Outlet;

/// Nothing that happens in a step reaches a card before the next.
const STEP: Cycles = Cycles::from_nanos(100);
const LEAST_DELAY_NS: u64 = 2000;
/// By how much a source port can add to that.
const DELAY_SPREAD_NS: u64 = 4000;

type Meddler = Box<dyn FnMut(&mut Crossing)>;

pub struct Card {
    pub bench: Bench,
    cables: Cabled,
    /// One moment by the network's clock, and by the card's.
    plugged_in: (Cycles, Cycles),
}

impl Card {
    pub fn new(bench: Bench, now: Cycles) -> Self {
        let cables = Cabled::new(bench.clone());
        Self { plugged_in: (now, cables.now()), bench, cables }
    }

    fn own_time(&self, time: Cycles) -> Cycles {
        time - self.plugged_in.0 + self.plugged_in.1
    }

    fn network_time(&self, time: Cycles) -> Cycles {
        time - self.plugged_in.1 + self.plugged_in.0
    }
}

#[derive(Default)]
pub struct Host {
    pub card: Option<Card>,
    /// What sends to each of the card's ports: the NIC, and the switch.
    pub outlets: [Outlet; 2],
    /// All that has reached the NIC, but for PFC.
    pub received: Vec<Vec<u8>>,
}

#[derive(Default)]
pub struct Network {
    pub now: Cycles,
    pub hosts: Vec<Host>,
    pub meddler: Option<Meddler>,
    /// Each frame that has entered the switch, as it was then.
    pub crossings: Vec<Crossing>,
    /// The sender, epoch and sequence number of each sprayed frame.
    sprayed: HashSet<(usize, u16, u16)>,
}

impl Network {
    pub fn is_empty(&self) -> bool {
        self.hosts.iter().flat_map(|host| &host.outlets).all(|outlet| outlet.len() == 0)
    }

    pub fn run_until(&mut self, end: Cycles) {
        while self.now < end {
            self.step();
        }
    }

    /// A register read runs one card on alone. This brings the rest up to it.
    pub fn catch_up(&mut self) {
        let cards = self.hosts.iter().filter_map(|host| host.card.as_ref());
        let latest = cards.map(|card| card.network_time(card.cables.now())).max();
        self.run_until(latest.unwrap_or_default());
    }

    pub fn step(&mut self) {
        let (now, end) = (self.now, self.now + STEP);
        for index in 0..self.hosts.len() {
            let Host { card, outlets, .. } = &mut self.hosts[index];
            let mut sent = Vec::new();
            for (port, outlet) in PortId::ALL.into_iter().zip(outlets) {
                while let Some((start, frame)) = outlet.pop(now, end) {
                    match card {
                        Some(card) => {
                            let start = card.own_time(start).max(card.cables.now());
                            card.cables.feed(port, frame, start);
                        }
                        None => sent.push(Departure { port: port.other(), start, end, frame }),
                    }
                }
            }
            if let Some(card) = card {
                card.cables.run_until(card.own_time(end), &mut sent);
                sent.iter_mut().for_each(|it| it.end = card.network_time(it.end));
            }
            sent.into_iter().for_each(|departure| self.take(index, departure));
        }
        self.now = end;
    }

    fn take(&mut self, from: usize, Departure { port, end, frame, .. }: Departure) {
        let host = &mut self.hosts[from];
        if let Some(pauses) = pauses_in(&frame) {
            for (_, quanta) in pauses.filter(|&(priority, _)| priority == PRIORITY) {
                host.outlets[port as usize].pause(end, quanta);
            }
        } else if port == PortId::Host {
            host.received.push(frame);
        } else {
            self.switch(from, end, frame);
        }
    }

    fn switch(&mut self, from: usize, at: Cycles, frame: Vec<u8>) {
        let Fields { dst, src_port, .. } = parse_headers(&frame, PortId::Fabric).fields;
        let hash = u64::from(src_port).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        let delay = Duration::from_nanos(LEAST_DELAY_NS + hash % DELAY_SPREAD_NS);
        let (to, data) = (host_of(dst), trailer_of(&frame).filter(|it| it.kind == Kind::Data));
        let queue =
            self.hosts.get(to).map_or(0, |host| host.outlets[PortId::Fabric as usize].len());
        let is_first_try =
            data.is_some_and(|it| self.sprayed.insert((from, it.epoch, it.sequence)));
        let mut crossing =
            Crossing { at: at.into(), from, to, queue, is_first_try, delay, copies: 1, frame };
        self.crossings.push(crossing.clone());
        if let Some(meddle) = &mut self.meddler {
            meddle(&mut crossing);
        }
        let Some(host) = self.hosts.get_mut(crossing.to) else { return };
        for frame in std::iter::repeat_n(crossing.frame, crossing.copies) {
            host.outlets[PortId::Fabric as usize].push(at + crossing.delay.into(), frame);
        }
    }
}
