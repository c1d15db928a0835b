//! Ends a run that is stuck, and finds switches that wait for each other's pauses to end.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Event, Network, micros};
use crate::fabric::nanos;
use crate::fabric::outcome::Deadlock;
use crate::fabric::settings::Settings;

/// In nanoseconds.
const LEAST_PATIENCE: u64 = 1_000_000;

impl Network<'_> {
    /// A QP that has lost one packet makes progress within this time, even at the lowest rate.
    pub(super) fn patience(&self) -> u64 {
        let Settings { transport, dcqcn, .. } = &self.scenario.settings;
        let slowest = 8_000_000_000 * u64::from(transport.mtu) / dcqcn.min_rate.max(1);
        (2 * (slowest + nanos(transport.timeout))).max(LEAST_PATIENCE)
    }

    /// Within this time, a QP that may send makes progress or runs out of retries.
    fn endurance(&self) -> u64 {
        let transport = &self.scenario.settings.transport;
        let tries = (0..=transport.retries).map(|retry| transport.wait(retry) + self.patience());
        tries.fold(0, u64::saturating_add)
    }

    /// Gives up if nothing is delivered any more: soon if a cycle of pauses is the cause, and
    /// otherwise once no timer can help. A NIC that stays paused sends nothing, so it has no timer.
    pub(super) fn check(&mut self) {
        let silence = self.ledger.silence(self.now);
        self.is_stuck = (silence >= self.endurance() && !self.ledger.has_more())
            || (silence >= self.patience() && self.find_deadlock().is_some());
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fabric::Scenario;
    use crate::fabric::topology::Topology;
    use crate::fabric::workload::Pattern;

    #[test]
    fn a_nic_that_is_paused_for_ever_from_the_start_ends_the_run() {
        let topology = Topology::from_spec("leaf-spine:1x0x2").unwrap();
        let pattern = Pattern::from_specs(&["permutation:1KB".into()], &topology).unwrap();
        let workload = pattern.draw(&topology, 1);
        let scenario = Scenario::new(&topology, &workload);
        let mut network = Network::new(&scenario).unwrap();
        network.ports[0].paused = u8::MAX;
        let run = network.run(|_| {}).unwrap();
        // Its peer gets no ACK either.
        assert_eq!((run.flows.unfinished, run.counts.timeouts, run.deadlock), (2, 8, None));
        assert!(run.makespan_us < 1e6, "{}", run.makespan_us);
    }
}
