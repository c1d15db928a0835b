//! A training job on the fabric simulator's NICs. Each step computes, and then runs a workload.
//!
//! Computing costs the host nothing, so its length decides how much of a core the demo takes.

mod qps;
#[cfg(test)]
mod tests;
mod wire;

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::bench::Cycles;
use crate::fabric::NEVER;
use crate::fabric::network::ledger::Ledger;
use crate::fabric::packet::Role;
use crate::fabric::workload::Workload;
use crate::live::Nics;
use qps::Qps;

/// The time between two steps' traffic.
const COMPUTE: Duration = Duration::from_millis(200);

/// What the job has done so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// Whether it may begin.
    pub is_launched: bool,
    /// The steps that it has completed.
    pub steps: u64,
    /// The simulated time that their traffic took.
    pub busy: Duration,
    /// The packets that reached a NIC out of order.
    pub reordered: u64,
}

/// The [`Progress`] of a job, for other threads.
#[derive(Default)]
pub struct Board(Mutex<Progress>);

impl Board {
    pub fn lock(&self) -> MutexGuard<'_, Progress> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What the job does when it next wakes.
#[derive(Clone, Copy)]
enum Next {
    Announce,
    Greet(Role),
    Step,
}

enum Phase<'a> {
    Asleep { until: u64, next: Next },
    Sending { since: u64, ledger: Ledger<'a> },
}

pub struct Job<'a> {
    workload: &'a Workload,
    board: &'a Board,
    phase: Phase<'a>,
    qps: Qps<'a>,
    /// By NIC: the frames that go ahead of data.
    urgent: Vec<VecDeque<Vec<u8>>>,
}

impl<'a> Job<'a> {
    pub fn new(workload: &'a Workload, nics: usize, board: &'a Board) -> Self {
        Self {
            workload,
            board,
            phase: Phase::Asleep { until: 0, next: Next::Announce },
            qps: Qps::new(&workload.connections, nics),
            urgent: vec![VecDeque::new(); nics],
        }
    }

    fn wake(&mut self, next: Next, now: u64) -> Phase<'a> {
        let (frames, then) = match next {
            Next::Announce if !self.board.lock().is_launched => (Vec::new(), Next::Announce),
            Next::Announce => {
                let frames = (0..self.urgent.len() as u32).map(wire::announcement);
                (frames.collect(), Next::Greet(Role::Requester))
            }
            Next::Greet(role @ Role::Requester) => {
                (self.qps.greetings(role), Next::Greet(Role::Responder))
            }
            Next::Greet(role) => (self.qps.greetings(role), Next::Step),
            Next::Step => return Phase::Sending { since: now, ledger: Ledger::new(self.workload) },
        };
        self.queue(frames);
        sleep(now, then)
    }

    fn queue(&mut self, frames: impl IntoIterator<Item = wire::Outgoing>) {
        frames.into_iter().for_each(|(nic, frame)| self.urgent[nic].push_back(frame));
    }

    /// Acts on what the QPs have to tell.
    fn settle(&mut self, now: u64) {
        let news = self.qps.take_news();
        self.queue(news.replies);
        if news.reordered != 0 {
            self.board.lock().reordered += news.reordered;
        }
        let Phase::Sending { since, ledger } = &mut self.phase else { return };
        if news.has_failed {
            // As a launcher would, when a rank dies.
            self.qps.replace();
            self.phase = sleep(now, Next::Greet(Role::Requester));
            return;
        }
        news.delivered.into_iter().for_each(|message| _ = ledger.deliver(message));
        news.completed.into_iter().for_each(|message| ledger.complete(message, Some(now)));
        while let Some(id) = ledger.take_due(now) {
            ledger.add_requests(id, self.qps.post(id, &self.workload.messages[id as usize]));
        }
        if !ledger.is_open() {
            let mut progress = self.board.lock();
            progress.steps += 1;
            progress.busy += Duration::from_nanos(now - *since);
            self.phase = sleep(now, Next::Step);
        }
    }
}

fn sleep<'a>(now: u64, next: Next) -> Phase<'a> {
    Phase::Asleep { until: now + COMPUTE.as_nanos() as u64, next }
}

impl Nics for Job<'_> {
    fn advance(&mut self, now: Cycles) {
        let now = now.as_nanos();
        match self.phase {
            Phase::Asleep { until, .. } if now < until => {}
            Phase::Asleep { next, .. } => self.phase = self.wake(next, now),
            Phase::Sending { .. } => self.qps.run_timers(now),
        }
        self.settle(now);
    }

    fn send(&mut self, nic: usize, now: Cycles) -> Option<Vec<u8>> {
        self.urgent[nic].pop_front().or_else(|| self.qps.send(nic, now.as_nanos()))
    }

    fn receive(&mut self, nic: usize, now: Cycles, frame: &[u8]) {
        self.qps.receive(nic, frame, now.as_nanos());
    }

    fn next_timer(&self) -> Cycles {
        let at = match self.phase {
            Phase::Asleep { until, .. } => until,
            Phase::Sending { .. } => self.qps.next_timer(),
        };
        if at == NEVER { Cycles::NEVER } else { Cycles::from_nanos(at) }
    }
}
