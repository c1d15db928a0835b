//! Finds switches that wait for each other's pauses to end.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Event, Network, micros};
use crate::fabric::nanos;
use crate::fabric::outcome::Deadlock;

impl Network<'_> {
    /// A fabric that can still deliver anything does so within this time: a QP at the lowest rate
    /// sends, and one that has lost a packet times out.
    pub(super) fn patience(&self) -> u64 {
        let settings = &self.scenario.settings;
        let slowest = 8_000_000_000 * u64::from(settings.transport.mtu) / settings.dcqcn.min_rate;
        2 * (slowest + nanos(settings.transport.timeout))
    }

    /// Ends the run if nothing is delivered any more and a cycle of pauses is the cause. With any
    /// other cause, the QPs run out of retries.
    pub(super) fn check(&mut self) {
        if self.now - self.ledger.last_progress >= self.patience() {
            self.deadlock = self.find_deadlock();
        }
        self.agenda.add(self.now + self.patience(), Event::Check);
    }

    pub(super) fn find_deadlock(&self) -> Option<Deadlock> {
        self.classes.data().find_map(|class| {
            let cycle = self.find_cycle(class)?;
            let since = cycle.iter().map(|&port| self.ports[(port, class)].paused_since).max()?;
            let topology = self.scenario.topology;
            let node = |port: usize| topology.links()[port / 2].ends[port % 2];
            Some(Deadlock {
                since_us: micros(since),
                priority: self.classes.priority(class),
                cycle: cycle
                    .iter()
                    .map(|&port| topology.name(node(port as usize)).into())
                    .collect(),
            })
        })
    }

    /// Ports of which each is paused until the next sends.
    fn find_cycle(&self, class: u8) -> Option<Vec<u32>> {
        // By port: the ports at which the packets that it has sent wait.
        let mut waits_for = FxHashMap::<u32, Vec<u32>>::default();
        let mut stuck = FxHashSet::default();
        for port in (0..self.ports.count()).filter(|&port| self.ports[port].switch().is_some()) {
            let lane = &self.ports[(port, class)];
            for id in lane.packets(&self.packets) {
                let waits = waits_for.entry(self.packets[id].ingress ^ 1).or_default();
                waits.extend((waits.last() != Some(&port)).then_some(port));
            }
            // A pause that has outlasted its quanta is being repeated.
            let is_held = self.ports[port].paused >> class & 1 == 1
                && self.now - lane.paused_since > self.ports[port].pause_time(u16::MAX);
            if is_held && lane.queued != 0 && self.ports[(port ^ 1, class)].pausing {
                stuck.insert(port);
            }
        }
        loop {
            let holds = |port: &u32| {
                waits_for.get(port).is_some_and(|waits| waits.iter().all(|it| stuck.contains(it)))
            };
            let still: FxHashSet<_> = stuck.iter().copied().filter(holds).collect();
            if still.len() == std::mem::replace(&mut stuck, still.clone()).len() {
                break;
            }
        }
        let mut path = vec![stuck.into_iter().min()?];
        loop {
            let next = waits_for[path.last()?][0];
            match path.iter().position(|&port| port == next) {
                Some(start) => return Some(path.split_off(start)),
                None => path.push(next),
            }
        }
    }
}
