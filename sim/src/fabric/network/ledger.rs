//! The workload's progress: which messages are due, and how each has fared.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::micros;
use crate::fabric::outcome::{Flows, Part, Spread};
use crate::fabric::workload::{GateId, Workload};
use crate::fabric::{NEVER, nanos};

#[derive(Clone)]
struct Progress {
    posted: u64,
    /// When the last of its requests to complete did.
    completed: u64,
    /// Its requests that have yet to reach the receiver, and to complete.
    undelivered: u32,
    incomplete: u32,
    failed: bool,
}

#[derive(Clone, Default)]
struct Gate {
    closed_by: u32,
    waiting: Vec<u32>,
}

pub struct Ledger<'a> {
    workload: &'a Workload,
    messages: Vec<Progress>,
    gates: Vec<Gate>,
    /// The messages that wait only for their time.
    due: BinaryHeap<Reverse<(u64, u32)>>,
    /// The time of the latest `Post` event that it has asked for.
    woken_at: u64,
    requests: u64,
    /// Payload, by connection and in all.
    carried: Vec<u64>,
    pub delivered: u64,
    /// When a message was last posted, or payload accepted.
    last_progress: u64,
}

impl<'a> Ledger<'a> {
    pub fn new(workload: &'a Workload) -> Self {
        let mut gates = vec![Gate::default(); workload.gates()];
        let mut due = Vec::new();
        for (id, message) in (0..).zip(&workload.messages) {
            match message.awaits {
                Some(GateId(gate)) => gates[gate as usize].waiting.push(id),
                None => due.push(Reverse((nanos(message.start), id))),
            }
            if let Some(GateId(gate)) = message.signals {
                gates[gate as usize].closed_by += 1;
            }
        }
        let unposted =
            Progress { posted: NEVER, completed: 0, undelivered: 0, incomplete: 0, failed: false };
        Self {
            workload,
            messages: vec![unposted; workload.messages.len()],
            gates,
            due: due.into(),
            woken_at: 0,
            requests: 0,
            carried: vec![0; workload.connections.len()],
            delivered: 0,
            last_progress: 0,
        }
    }

    /// Whether any message can still complete.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.requests != 0 || self.has_more()
    }

    /// Whether a message waits only for its time.
    #[inline]
    pub fn has_more(&self) -> bool {
        !self.due.is_empty()
    }

    /// For how long requests have waited with no progress.
    pub fn silence(&self, now: u64) -> u64 {
        if self.requests == 0 { 0 } else { now - self.last_progress }
    }

    pub fn take_due(&mut self, now: u64) -> Option<u32> {
        self.due.peek().filter(|&&Reverse((at, _))| at <= now)?;
        let Reverse((_, id)) = self.due.pop()?;
        (self.messages[id as usize].posted, self.last_progress) = (now, now);
        Some(id)
    }

    /// When the next message is due, unless it has said so already.
    pub fn wake_at(&mut self) -> Option<u64> {
        let &Reverse((at, _)) = self.due.peek()?;
        (std::mem::replace(&mut self.woken_at, at) != at).then_some(at)
    }

    /// A QP has taken a stripe as so many requests, or has refused it.
    pub fn add_requests(&mut self, id: u32, requests: Option<u32>) {
        let (message, taken) = (&mut self.messages[id as usize], requests.unwrap_or(0));
        message.undelivered += requests.unwrap_or(1);
        message.incomplete += taken;
        message.failed |= requests.is_none();
        self.requests += u64::from(taken);
    }

    #[inline]
    pub fn accept(&mut self, connection: u32, bytes: u64, now: u64) {
        self.carried[connection as usize] += bytes;
        (self.delivered, self.last_progress) = (self.delivered + bytes, now);
    }

    /// A request has reached its receiver. Returns whether that opens a gate.
    pub fn deliver(&mut self, id: u32) -> bool {
        let (messages, undelivered) =
            (&self.workload.messages, &mut self.messages[id as usize].undelivered);
        *undelivered -= 1;
        let Some(GateId(gate)) = messages[id as usize].signals.filter(|_| *undelivered == 0) else {
            return false;
        };
        let gate = &mut self.gates[gate as usize];
        gate.closed_by -= 1;
        if gate.closed_by == 0 {
            let waiting = std::mem::take(&mut gate.waiting).into_iter();
            self.due.extend(waiting.map(|id| Reverse((nanos(messages[id as usize].start), id))));
        }
        gate.closed_by == 0
    }

    /// A request has completed at this time, or has failed.
    pub fn complete(&mut self, id: u32, at: Option<u64>) {
        let message = &mut self.messages[id as usize];
        message.incomplete -= 1;
        message.failed |= at.is_none();
        message.completed = at.unwrap_or(NEVER);
        self.requests -= 1;
    }

    /// How all messages have fared, and those of each part. `bounds` are their least times.
    pub fn flows(&self, bounds: &[f64]) -> (Flows, Vec<Part>) {
        let all = self.summarise(bounds, |_| true);
        let parts = (0..).zip(&self.workload.parts).map(|(part, name): (usize, _)| {
            let is_alone = self.workload.parts.len() == 1;
            let flows = if is_alone { all } else { self.summarise(bounds, |it| it == part) };
            Part { name: name.clone(), flows }
        });
        (all, parts.collect())
    }

    fn summarise(&self, bounds: &[f64], takes: impl Fn(usize) -> bool) -> Flows {
        let (mut flows, mut times, mut slowdowns) = (Flows::default(), Vec::new(), Vec::new());
        let (mut bytes, mut first, mut last) = (0.0, NEVER, 0);
        for ((message, it), bound) in self.workload.messages.iter().zip(&self.messages).zip(bounds)
        {
            if !takes(message.part.into()) {
                continue;
            }
            flows.messages += 1;
            if it.posted == NEVER || it.failed || it.incomplete != 0 {
                flows.unfinished += 1;
                continue;
            }
            times.push(micros(it.completed - it.posted));
            slowdowns.push((it.completed - it.posted) as f64 / bound);
            (first, last) = (first.min(it.posted), last.max(it.completed));
            bytes += message.bytes as f64;
        }
        Flows {
            goodput_gbps: 8.0 * bytes / last.saturating_sub(first).max(1) as f64,
            flow_time_us: Spread::of(times),
            slowdown: Spread::of(slowdowns),
            ..flows
        }
    }

    pub fn traffic(&self) -> Vec<(u32, u32, u64)> {
        let connections = self.workload.connections.iter().zip(&self.carried);
        connections.map(|(it, &bytes)| (it.src.0, it.dst.0, bytes)).collect()
    }
}
