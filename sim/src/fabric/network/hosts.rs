//! Joins the QPs to their NICs' ports: whose turn it is, pacing, timers, and what arrives.

use std::collections::VecDeque;
use std::mem;

use heddle_abi::headers::ROCE_PORT;
use heddle_abi::opcode::CNP;
use rustc_hash::FxHashMap;

use super::{Event, Network, PS};
use crate::fabric::classes::{Classes, URGENT};
use crate::fabric::frames::{self, Decoded, Envelope, MOST_QPS};
use crate::fabric::nic::{Effect, Qp, RateLimiter, Rules};
use crate::fabric::packet::{Body, End, Packet, Role, Segment, flow_hash, mix};
use crate::fabric::segments::{frame_length, packets, stripes};
use crate::fabric::{FabricError, MAX_QPS, NEVER, Scenario};

/// A QP, from its first message on.
struct Opened {
    qp: Qp,
    limiter: RateLimiter,
    /// When its last packet of data was due, in picoseconds, and that packet's bits.
    paced_from: u64,
    paced_bits: u32,
    connection: u32,
    /// These three are by role.
    hosts: [u32; 2],
    hashes: [u32; 2],
    /// The end waits for its turn or for a `Pace` event.
    active: [bool; 2],
    /// A `Timer` event is on its way.
    timing: bool,
    src_port: u16,
    class: u8,
}

pub struct Hosts {
    rules: Rules,
    qps: Vec<Opened>,
    /// By connection, and place in it.
    numbers: FxHashMap<(u32, u32), u32>,
    /// By connection: the QP that takes its next stripe.
    next_stripe: Vec<u16>,
    /// By host and class: the ends that wait for the wire.
    turns: Vec<VecDeque<End>>,
    classes: usize,
    effects: Vec<Effect>,
}

impl Hosts {
    pub fn new(scenario: &Scenario, classes: &Classes) -> Result<Self, FabricError> {
        let Scenario { workload, qps, settings, .. } = *scenario;
        if !(1..=MAX_QPS).contains(&qps) {
            return Err(FabricError::Unfit(format!("{qps} QPs is not from 1 to {MAX_QPS}")));
        }
        let mut used = vec![0; workload.connections.len()];
        for message in &workload.messages {
            let used = &mut used[message.connection as usize];
            *used = (u64::from(*used) + packets(message.bytes, settings.transport.mtu))
                .min(qps.into()) as u16;
        }
        let needed: u64 = used.iter().map(|&qps| u64::from(qps)).sum();
        if needed > MOST_QPS {
            let cause = format!("the workload needs {needed} QPs, and the limit is {MOST_QPS}");
            return Err(FabricError::Unfit(cause));
        }
        Ok(Self {
            rules: Rules::new(scenario.verb, &settings),
            qps: Vec::with_capacity(needed as usize),
            numbers: FxHashMap::default(),
            next_stripe: vec![0; used.len()],
            turns: vec![VecDeque::new(); scenario.topology.hosts() * classes.count()],
            classes: classes.count(),
            effects: Vec::new(),
        })
    }

    pub fn envelope(&self, to: End, dscp: u8) -> Envelope {
        let opened = &self.qps[to.qp()];
        Envelope { src: opened.hosts[to.other().role() as usize], src_port: opened.src_port, dscp }
    }

    fn turns(&mut self, host: u32, class: u8) -> &mut VecDeque<End> {
        &mut self.turns[host as usize * self.classes + usize::from(class)]
    }
}

impl Network<'_> {
    pub(super) fn post_due(&mut self) {
        while let Some(message) = self.ledger.take_due(self.now) {
            self.post(message);
        }
        if let Some(at) = self.ledger.wake_at() {
            self.agenda.add(at, Event::Post);
        }
    }

    fn post(&mut self, id: u32) {
        let Scenario { workload, qps, .. } = *self.scenario;
        let (message, rules) = (&workload.messages[id as usize], self.hosts.rules);
        for bytes in stripes(message.bytes, rules.transport.mtu, qps) {
            let next = &mut self.hosts.next_stripe[message.connection as usize];
            let stripe = mem::replace(next, (*next + 1) % qps as u16);
            let qp = self.open(message.connection, stripe.into());
            self.ledger.add_requests(id, self.hosts.qps[qp as usize].qp.post(id, bytes, &rules));
            self.wake(End::new(qp, Role::Requester));
        }
    }

    fn open(&mut self, connection: u32, stripe: u32) -> u32 {
        let Hosts { numbers, qps, rules, .. } = &mut self.hosts;
        *numbers.entry((connection, stripe)).or_insert_with(|| {
            let it = &self.scenario.workload.connections[connection as usize];
            let ends = [it.src.0, it.dst.0];
            let [a, b] = if rules.sender() == Role::Requester { ends } else { [ends[1], ends[0]] };
            let name = u64::from(connection) << 32 | u64::from(stripe);
            let src_port = 0xC000 | mix(mix(self.scenario.seed, name), 0) as u16;
            qps.push(Opened {
                qp: Qp::default(),
                limiter: RateLimiter::new(self.scenario.topology.links()[it.src.index()].rate),
                paced_from: 0,
                paced_bits: 0,
                connection,
                hosts: [a, b],
                hashes: [(a, b), (b, a)].map(|(src, dst)| flow_hash(src, dst, src_port, ROCE_PORT)),
                active: [false; 2],
                timing: false,
                src_port,
                class: self.classes.with_priority(it.priority).unwrap_or_default(),
            });
            qps.len() as u32 - 1
        })
    }

    /// Gives an end a turn, if it has something to send and is not waiting already.
    #[inline]
    fn wake(&mut self, end: End) {
        let (opened, role) = (&mut self.hosts.qps[end.qp()], end.role());
        if !opened.active[role as usize] && opened.qp.can_send(role, &self.hosts.rules) {
            opened.active[role as usize] = true;
            self.paced(end);
        }
    }

    #[inline]
    pub(super) fn paced(&mut self, end: End) {
        let Opened { hosts, class, .. } = self.hosts.qps[end.qp()];
        let host = hosts[end.role() as usize];
        self.hosts.turns(host, class).push_back(end);
        self.ports[2 * host].waiting |= 1 << class;
        self.serve(2 * host);
    }

    /// The packet that a NIC starts at `start`: a reply, or else that of the next QP in turn.
    #[inline]
    pub(super) fn take_from_nic(&mut self, port: u32, class: u8, start: u64) -> Option<u32> {
        let mut packet = self.ports[(port, class)].pop(&self.packets);
        while packet.is_none()
            && let Some(end) = self.hosts.turns(port / 2, class).pop_front()
        {
            packet = self.take_turn(end, start);
        }
        if self.ports[(port, class)].queued == 0 && self.hosts.turns(port / 2, class).is_empty() {
            self.ports[port].waiting &= !(1 << class);
        }
        packet
    }

    #[inline]
    fn take_turn(&mut self, end: End, start: u64) -> Option<u32> {
        let (Hosts { qps, rules, effects, .. }, role) = (&mut self.hosts, end.role());
        let (opened, dcqcn) = (&mut qps[end.qp()], &self.scenario.settings.dcqcn);
        let (is_data, can_send) = (role == rules.sender(), opened.qp.can_send(role, rules));
        if is_data && can_send {
            let gap = f64::from(opened.paced_bits) * 1e12 / opened.limiter.rate(self.now, dcqcn);
            let due = opened.paced_from + gap as u64;
            if due > start {
                let at = due.div_ceil(PS).min(opened.limiter.next_change());
                self.agenda.add(at, Event::Pace(end));
                return None;
            }
            // Only the wait for a whole nanosecond is made up for.
            opened.paced_from = if start - due < PS { due } else { start };
        }
        opened.active[role as usize] = false;
        let segment = can_send.then(|| opened.qp.send(role, self.now, rules, effects))??;
        let class = opened.class;
        let id = self.add_packet(end, segment, class);
        if is_data {
            let (opened, packet) = (&mut self.hosts.qps[end.qp()], &mut self.packets[id]);
            packet.markable = true;
            opened.paced_bits = 8 * u32::from(packet.wire_bytes);
            opened.limiter.sent(packet.wire_bytes.into(), dcqcn);
            self.counts.data_packets += 1;
        }
        self.settle(end);
        Some(id)
    }

    #[inline]
    fn add_packet(&mut self, from: End, segment: Segment, class: u8) -> u32 {
        let (opened, to) = (&self.hosts.qps[from.qp()], from.other());
        let length = frame_length(segment.opcode, segment.payload.into());
        self.packets.add(Packet {
            dst: opened.hosts[to.role() as usize],
            hash: opened.hashes[from.role() as usize],
            wire_bytes: self.framing.wire_bytes(length) as u16,
            class,
            body: Body::Segment(to, segment),
            ..Packet::default()
        })
    }

    /// A packet has reached a NIC.
    #[inline]
    pub(super) fn deliver(&mut self, id: u32) {
        let Packet { body, marked, .. } = self.packets[id];
        let decoded = match body {
            Body::Segment(to, segment) => Decoded::Segment(to, segment),
            _ => frames::decode(&mem::take(self.packets.frame(id))),
        };
        match decoded {
            Decoded::Segment(to, segment) if to.qp() < self.hosts.qps.len() => {
                self.packets.remove(id);
                let Hosts { qps, rules, effects, .. } = &mut self.hosts;
                qps[to.qp()].qp.receive(to.role(), (&segment, marked), self.now, rules, effects);
                self.settle(to);
            }
            Decoded::Other => self.packets.remove(id),
            _ => self.drop_packet(id),
        }
    }

    pub(super) fn timer(&mut self, end: End) {
        let Hosts { qps, rules, effects, .. } = &mut self.hosts;
        let opened = &mut qps[end.qp()];
        opened.timing = false;
        if opened.qp.deadline() <= self.now {
            opened.qp.time_out(rules, effects);
        }
        self.settle(end);
    }

    pub(super) fn send_owed_cnp(&mut self, end: End) {
        let Hosts { qps, rules, effects, .. } = &mut self.hosts;
        qps[end.qp()].qp.owed_cnp(self.now, rules, effects);
        self.settle(end);
    }

    /// Does what a call on a QP's end has asked for.
    #[inline]
    fn settle(&mut self, end: End) {
        if !self.hosts.effects.is_empty() {
            // A reply can start the port, and so another QP, which has effects of its own.
            let mut effects = mem::take(&mut self.hosts.effects);
            effects.drain(..).for_each(|effect| self.apply(end, effect));
            self.hosts.effects = effects;
        }
        let opened = &mut self.hosts.qps[end.qp()];
        if !opened.timing && opened.qp.deadline() != NEVER {
            opened.timing = true;
            let requester = End::new(end.qp() as u32, Role::Requester);
            self.agenda.add(opened.qp.deadline(), Event::Timer(requester));
        }
        self.wake(end);
    }

    #[inline]
    fn apply(&mut self, end: End, effect: Effect) {
        let opened = &mut self.hosts.qps[end.qp()];
        match effect {
            Effect::Reply(segment) => {
                let is_urgent = segment.opcode == CNP || self.hosts.rules.transport.urgent_acks;
                let class = if is_urgent { URGENT } else { opened.class };
                let port = 2 * opened.hosts[end.role() as usize];
                let id = self.add_packet(end, segment, class);
                self.enqueue(port, id);
            }
            Effect::CnpAt(at) => self.agenda.add(at, Event::Cnp(end)),
            Effect::Congestion => {
                self.counts.cnps += 1;
                if end.role() == self.hosts.rules.sender() {
                    opened.limiter.notify(self.now, &self.scenario.settings.dcqcn);
                }
            }
            Effect::Accepted(bytes) => {
                self.ledger.accept(opened.connection, bytes.into(), self.now);
                self.timeline.add_payload(self.now, bytes.into());
            }
            Effect::Delivered(message) => {
                if self.ledger.deliver(message) {
                    self.agenda.add(self.now, Event::Post);
                }
            }
            Effect::Completed(message) => self.ledger.complete(message, Some(self.now)),
            Effect::Failed(message) => self.ledger.complete(message, None),
            Effect::RoundTrip(time) => self.timeline.add_round_trip(self.now, time),
            Effect::Reordered => self.counts.reordered += 1,
            Effect::OutOfSequence => self.counts.out_of_sequence += 1,
            Effect::Retransmitted => self.counts.retransmitted += 1,
            Effect::TimedOut => self.counts.timeouts += 1,
        }
    }
}
