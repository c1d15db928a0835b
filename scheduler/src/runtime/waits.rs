//! Who waits for whom, across processes. Each tells those that it waits for all that it knows, so
//! every member of a cycle comes to see it.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::engine::Engine;
use crate::channel::Connection;
use crate::channel::control::Control;
use crate::policy::deadlock::{Cause, Wait, cycles};
use crate::report::Identity;

/// A wait counts after this many periods without a completion, and for as many after its last news.
const PERIODS: u32 = 10;
/// The most processes whose waits are kept.
const MOST_PROCESSES: usize = 4096;

/// Processes that each wait for the next, by a QP's number. Another of their threads may yet end it.
pub type Deadlock = Vec<Wait<String, u32>>;

/// What one process waits for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Rumour {
    waiter: String,
    /// Counts its reports, so that an old one that comes round again is not taken for news.
    round: u64,
    waits: Vec<Wait<String, u32>>,
}

pub struct Waits {
    pub identity: Identity,
    /// The host, the process, and a number that tells its schedulers apart.
    pub name: String,
    patience: Duration,
    round: u64,
    heard: FxHashMap<String, (Rumour, Instant)>,
}

impl Waits {
    pub fn new(period: Duration) -> Self {
        let identity = Identity::draw();
        Self {
            name: identity.name(),
            identity,
            patience: period * PERIODS,
            round: 0,
            heard: FxHashMap::default(),
        }
    }

    pub fn hear(&mut self, rumours: Vec<Rumour>) {
        if self.heard.len() >= MOST_PROCESSES {
            self.heard.retain(|_, (_, at)| at.elapsed() < self.patience);
        }
        for rumour in rumours {
            let known = self.heard.get(&rumour.waiter).map(|(known, _)| known.round);
            if known.map_or(self.heard.len() < MOST_PROCESSES, |known| known < rumour.round) {
                self.heard.insert(rumour.waiter.clone(), (rumour, Instant::now()));
            }
        }
    }

    pub fn own(&self) -> Vec<Wait<String, u32>> {
        self.heard.get(&self.name).map(|(rumour, _)| rumour.waits.clone()).unwrap_or_default()
    }

    pub fn deadlocks(&self) -> Vec<Deadlock> {
        cycles(&Vec::from_iter(self.fresh().flat_map(|rumour| rumour.waits.iter().cloned())))
    }

    fn fresh(&self) -> impl Iterator<Item = &Rumour> {
        self.heard.values().filter(|(_, at)| at.elapsed() < self.patience).map(|(rumour, _)| rumour)
    }
}

impl Engine {
    pub(super) fn spread_waits(&mut self) {
        let (now, waits) = (self.resources.now(), &mut self.resources.waits);
        let is_stuck = |channel: &&Connection| {
            channel.waiters > 0 && now - channel.quiet_since > waits.patience
        };
        let stuck = self.channels.values().filter(is_stuck).filter_map(|channel| {
            let (qp, on) = (channel.lanes.first()?.endpoint().qp, channel.terms.peer_name.clone());
            Some((channel, Wait { waiter: waits.name.clone(), qp, on, cause: cause(channel)? }))
        });
        let (channels, own): (Vec<_>, Vec<_>) = stuck.unzip();
        waits.round += 1;
        waits.hear(vec![Rumour { waiter: waits.name.clone(), round: waits.round, waits: own }]);
        let known = Control::Waits(waits.fresh().cloned().collect());
        channels.into_iter().for_each(|channel| channel.tell(&known));
    }
}

fn cause(channel: &Connection) -> Option<Cause> {
    if channel.operations.lacks_receive() {
        Some(Cause::Receive)
    } else if !channel.operations.is_empty() {
        Some(Cause::Credit)
    } else {
        channel.openings.is_expecting().then_some(Cause::Message)
    }
}
