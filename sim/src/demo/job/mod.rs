//! A training job on the fabric simulator's NICs. Each step computes, and then runs a workload.
//!
//! Computing costs the host nothing, so its length decides how much of a core the demo takes.

mod kernel;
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
use crate::fabric::workload::Workload;
use crate::live::Nics;
pub use kernel::SimulatedKernel;
use qps::Qps;

/// The time between two steps' traffic.
const COMPUTE: Duration = Duration::from_millis(200);

/// What the job has done so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// The steps that it has completed.
    pub steps: u64,
    /// The simulated time that their traffic took.
    pub busy: Duration,
    /// Its payload.
    pub bytes: u64,
    /// The packets that reached a NIC out of order.
    pub reordered: u64,
    /// The number of its first connection's QP. The others follow.
    first_qp: usize,
}

/// The [`Progress`] of a job, for other threads.
#[derive(Default)]
pub struct Board(Mutex<Progress>);

impl Board {
    pub fn lock(&self) -> MutexGuard<'_, Progress> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

enum Phase<'a> {
    Computing { until: u64 },
    Sending { since: u64, ledger: Ledger<'a> },
}

impl Phase<'_> {
    fn computing(now: u64) -> Self {
        Self::Computing { until: now + COMPUTE.as_nanos() as u64 }
    }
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
            phase: Phase::computing(0),
            qps: Qps::new(&workload.connections, nics),
            urgent: (0..nics as u32).map(|host| [wire::announcement(host)].into()).collect(),
        }
    }

    /// Acts on what the QPs have to tell.
    fn settle(&mut self, now: u64) {
        let news = self.qps.take_news();
        news.replies.into_iter().for_each(|(nic, frame)| self.urgent[nic].push_back(frame));
        if news.reordered != 0 {
            self.board.lock().reordered += news.reordered;
        }
        let Phase::Sending { since, ledger } = &mut self.phase else { return };
        if news.has_failed {
            // As a launcher would, when a rank dies.
            self.board.lock().first_qp = self.qps.replace();
            self.phase = Phase::computing(now);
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
            progress.bytes += self.workload.payload();
            progress.busy += Duration::from_nanos(now - *since);
            self.phase = Phase::computing(now);
        }
    }
}

impl Nics for Job<'_> {
    fn advance(&mut self, now: Cycles) {
        let now = now.as_nanos();
        match self.phase {
            Phase::Computing { until } if now < until => {}
            Phase::Computing { .. } => {
                self.phase = Phase::Sending { since: now, ledger: Ledger::new(self.workload) };
            }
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
            Phase::Computing { until } => until,
            Phase::Sending { .. } => self.qps.next_timer(),
        };
        if at == NEVER { Cycles::NEVER } else { Cycles::from_nanos(at) }
    }
}
