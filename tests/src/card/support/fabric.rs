//! Policies and traffic for the tests of queues, pauses, marks and routes.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_abi::policy::{Hop, RouteKey, RouteOutcome};
use heddle_abi::settings::{PRIORITIES, PrioritySettings, Trust};
use heddle_abi::{Match, Policy, PortId};
use heddle_sim::bench::Bench;
use heddle_sim::traffic::{Roce, pfc};

use super::checker::inspect;

pub const ALL: [u8; PRIORITIES] = [0, 1, 2, 3, 4, 5, 6, 7];
pub const PORT_MACS: [u64; 2] = [0x0200_0000_0A00, 0x0200_0000_0A01];
pub const NEXT_MACS: [u64; 2] = [0x0200_0000_0B00, 0x0200_0000_0B01];
/// More cells than a small core has.
const NEVER: u16 = 1000;

pub const fn micros(count: u64) -> Duration {
    Duration::from_micros(count)
}

/// Priorities by the top bits of the DSCP, all strict. These obey PFC, and never send it.
pub fn obeying(lossless: &[u8]) -> Policy {
    let mut policy = Policy::default();
    policy.settings.card.trust = Trust::Dscp;
    (0..64).for_each(|dscp| policy.settings.card.set_priority(dscp, dscp / 8));
    for (port, mac) in policy.settings.ports.iter_mut().zip(PORT_MACS) {
        (port.mac, port.ends_pauses) = (mac, true);
    }
    for &priority in lossless {
        adjust(&mut policy, priority, |it| (it.lossless, it.xoff, it.xon) = (true, NEVER, NEVER));
    }
    policy
}

/// Changes a priority on both ports.
pub fn adjust(policy: &mut Policy, priority: u8, change: impl Fn(&mut PrioritySettings)) {
    policy.settings.priorities.iter_mut().for_each(|port| change(&mut port[usize::from(priority)]));
}

/// A route for every frame.
pub fn route(primary: PortId, backup: Option<PortId>) -> Match<RouteKey, RouteOutcome> {
    let hop = |port: PortId| Hop { mac: NEXT_MACS[port as usize], port, valid: true };
    let (primary, backup) = (hop(primary), backup.map(hop).unwrap_or_default());
    Match {
        outcome: RouteOutcome { primary, backup, routed: true, sprays: false },
        ..Match::default()
    }
}

/// A packet of a priority. That of 3 has DSCP 26.
pub fn data(priority: u8, length: usize) -> Roce {
    Roce { dscp: 8 * priority + 2, ..Roce::new(RC_SEND_ONLY).frame_length(length) }
}

pub fn priority_of(frame: &[u8]) -> u8 {
    inspect(frame).dscp / 8
}

pub fn send_many(bench: &Bench, port: PortId, packet: &Roce, count: usize) {
    let frame = packet.build();
    (0..count).for_each(|_| bench.send(port, &frame));
}

/// Runs until all that was sent is in and has its verdict.
pub fn let_in(bench: &Bench) {
    let backlog = bench.backlog(PortId::Host).max(bench.backlog(PortId::Fabric));
    bench.advance(backlog + Duration::from_nanos(200));
}

/// Gives the fabric port a PFC frame, and runs until it has had its effect.
pub fn tell(bench: &Bench, priorities: &[u8], quanta: u16) {
    let pauses: Vec<_> = priorities.iter().map(|&priority| (priority, quanta)).collect();
    bench.send(PortId::Fabric, &pfc(&pauses));
    let_in(bench);
}

/// A frame that the card has sent.
pub struct Sent {
    pub port: PortId,
    pub at: Duration,
    pub frame: Vec<u8>,
}

/// Records what the card sends, with no need to settle.
pub struct Tap(Rc<RefCell<Vec<Sent>>>);

impl Tap {
    pub fn on(bench: &Bench) -> Self {
        let sent = Rc::new(RefCell::new(Vec::new()));
        let writer = Rc::clone(&sent);
        bench.watch(move |it| {
            if it.outbound {
                let (port, at, frame) = (it.port, it.start.into(), it.frame.to_vec());
                writer.borrow_mut().push(Sent { port, at, frame });
            }
        });
        Self(sent)
    }

    /// Takes what `port` has sent since the last call for it.
    pub fn take(&self, port: PortId) -> Vec<Sent> {
        self.0.borrow_mut().extract_if(.., |sent| sent.port == port).collect()
    }

    /// The same, as the priorities of data frames.
    pub fn priorities(&self, port: PortId) -> Vec<u8> {
        self.take(port).iter().map(|sent| priority_of(&sent.frame)).collect()
    }
}
