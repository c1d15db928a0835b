//! The job's QPs, one for each connection. A NIC's take turns, each no faster than its rate.

use std::collections::VecDeque;
use std::mem;

use heddle_abi::headers::{CONGESTION_EXPERIENCED, Ethernet, Ipv4};

use super::wire::{Outgoing, Wire};
use crate::bench::LINE_RATE;
use crate::fabric::NEVER;
use crate::fabric::frames::MOST_QPS;
use crate::fabric::nic::{Effect, Qp, RateLimiter, Rules};
use crate::fabric::packet::{End, Role};
use crate::fabric::segments::Verb;
use crate::fabric::settings::Settings;
use crate::fabric::workload::{Connection, Message};

const SETTINGS: Settings = Settings::MLX5;

/// What has happened since the job last asked.
#[derive(Default)]
pub struct News {
    pub replies: Vec<Outgoing>,
    /// Messages, once for each of their requests.
    pub delivered: Vec<u32>,
    pub completed: Vec<u32>,
    pub reordered: u64,
    pub has_failed: bool,
}

struct Opened {
    qp: Qp,
    limiter: RateLimiter,
    /// When its rate lets it send again, if that is what it waits for.
    paced_until: Option<u64>,
    cnp_at: u64,
}

impl Opened {
    fn new() -> Self {
        let limiter = RateLimiter::new(LINE_RATE);
        Self { qp: Qp::default(), limiter, paced_until: None, cnp_at: NEVER }
    }
}

pub struct Qps<'a> {
    connections: &'a [Connection],
    rules: Rules,
    wire: Wire,
    /// By connection.
    opened: Vec<Opened>,
    /// The number of the first connection's QP.
    first: usize,
    /// By NIC: the connections that it sends on, the next first.
    turns: Vec<VecDeque<usize>>,
    effects: Vec<Effect>,
    news: News,
}

impl<'a> Qps<'a> {
    pub fn new(connections: &'a [Connection], nics: usize) -> Self {
        let sent_by =
            |nic| (0..connections.len()).filter(move |&at| connections[at].src.index() == nic);
        Self {
            connections,
            rules: Rules::new(Verb::Write, &SETTINGS),
            wire: Wire::new(SETTINGS.transport.mtu),
            opened: connections.iter().map(|_| Opened::new()).collect(),
            first: 0,
            turns: (0..nics).map(|nic| sent_by(nic).collect()).collect(),
            effects: Vec::new(),
            news: News::default(),
        }
    }

    /// Gives every connection a new QP, with a new number. Returns the first.
    pub fn replace(&mut self) -> usize {
        self.opened.fill_with(Opened::new);
        self.first = (self.first + self.opened.len()) % (MOST_QPS as usize - self.opened.len());
        self.first
    }

    /// Returns the number of requests that the message takes.
    pub fn post(&mut self, id: u32, message: &Message) -> Option<u32> {
        self.opened[message.connection as usize].qp.post(id, message.bytes, &self.rules)
    }

    /// A NIC's next frame of data.
    pub fn send(&mut self, nic: usize, now: u64) -> Option<Vec<u8>> {
        let turns = &mut self.turns[nic];
        let turn = turns.iter().position(|&at| {
            let Opened { qp, paced_until, .. } = &self.opened[at];
            paced_until.is_none() && qp.can_send(Role::Requester, &self.rules)
        })?;
        let at = turns[turn];
        turns.rotate_left(turn + 1);

        let (end, opened) = (self.end(at, Role::Requester), &mut self.opened[at]);
        let segment = opened.qp.send(Role::Requester, now, &self.rules, &mut self.effects)?;
        let (_, frame) = self.wire.encode(&self.connections[at], end, &segment);
        let bytes = SETTINGS.framing.wire_bytes(frame.len() as u32);
        opened.limiter.sent(bytes.into(), &SETTINGS.dcqcn);
        let rate = opened.limiter.rate(now, &SETTINGS.dcqcn);
        // At line rate, the wire paces it.
        opened.paced_until =
            (rate < LINE_RATE as f64).then(|| now + (f64::from(bytes) * 8e9 / rate) as u64);
        self.apply_effects(at, Role::Requester, now);
        Some(frame)
    }

    pub fn receive(&mut self, nic: usize, frame: &[u8], now: u64) {
        let Some((to, segment)) = self.wire.decode(nic, frame) else { return };
        let at = to.qp().wrapping_sub(self.first);
        // A replaced QP's frames can still be on their way.
        let Some(Opened { qp, .. }) = self.opened.get_mut(at) else { return };
        let ip = Ipv4::read(&frame[Ethernet::BYTES..]);
        let is_marked = ip.is_some_and(|ip| ip.ecn == CONGESTION_EXPERIENCED);
        qp.receive(to.role(), (&segment, is_marked), now, &self.rules, &mut self.effects);
        self.apply_effects(at, to.role(), now);
    }

    pub fn run_timers(&mut self, now: u64) {
        for at in 0..self.opened.len() {
            let opened = &mut self.opened[at];
            opened.paced_until.take_if(|until| *until <= now);
            if opened.qp.deadline() <= now {
                opened.qp.time_out(&self.rules, &mut self.effects);
            }
            if opened.cnp_at <= now {
                opened.cnp_at = NEVER;
                opened.qp.owed_cnp(now, &self.rules, &mut self.effects);
            }
            // A timeout sends nothing, so any reply is the responder's.
            self.apply_effects(at, Role::Responder, now);
        }
    }

    pub fn next_timer(&self) -> u64 {
        let timers = |it: &Opened| [it.qp.deadline(), it.cnp_at, it.paced_until.unwrap_or(NEVER)];
        self.opened.iter().flat_map(timers).fold(NEVER, u64::min)
    }

    pub fn take_news(&mut self) -> News {
        mem::take(&mut self.news)
    }

    fn end(&self, connection: usize, role: Role) -> End {
        End::new((self.first + connection) as u32, role)
    }

    fn apply_effects(&mut self, at: usize, role: Role, now: u64) {
        let (end, opened) = (self.end(at, role), &mut self.opened[at]);
        for effect in self.effects.drain(..) {
            match effect {
                Effect::Reply(segment) => {
                    self.news.replies.push(self.wire.encode(&self.connections[at], end, &segment));
                }
                Effect::CnpAt(time) => opened.cnp_at = time,
                Effect::Congestion => opened.limiter.notify(now, &SETTINGS.dcqcn),
                Effect::Delivered(message) => self.news.delivered.push(message),
                Effect::Completed(message) => self.news.completed.push(message),
                Effect::Failed(_) => self.news.has_failed = true,
                Effect::Reordered => self.news.reordered += 1,
                _ => {}
            }
        }
    }
}
