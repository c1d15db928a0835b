//! Keeps the ledger on a thread of its own. With many flows, its cache misses cost as much as the
//! card's, and nothing that the card does waits for it.

use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};
use std::{mem, panic};

use heddle_driver::{Flow, FlowEvent};

use super::ledger::{Accounts, Ledger};
use super::packet::Packet;

const BATCH_ENTRIES: usize = 1024;
const QUEUED_BATCHES: usize = 8;

enum Entry {
    Packet(Packet),
    Event(Box<FlowEvent>),
}

fn enter(ledger: &mut Ledger, batch: &[Entry]) {
    for entry in batch {
        if let Entry::Packet(packet) = entry {
            ledger.foresee(packet);
        }
    }
    for entry in batch {
        match entry {
            Entry::Packet(packet) => ledger.note(packet),
            Entry::Event(event) => ledger.follow(**event),
        }
    }
}

pub(super) struct Clerk {
    batch: Vec<Entry>,
    sender: SyncSender<Vec<Entry>>,
    thread: JoinHandle<Ledger>,
}

impl Clerk {
    pub fn start() -> Self {
        let (sender, batches) = mpsc::sync_channel::<Vec<Entry>>(QUEUED_BATCHES);
        let thread = thread::spawn(move || {
            let mut ledger = Ledger::default();
            batches.into_iter().for_each(|batch| enter(&mut ledger, &batch));
            ledger
        });
        Self { batch: Vec::new(), sender, thread }
    }

    pub fn note(&mut self, packet: &Packet) {
        self.add(Entry::Packet(*packet));
    }

    pub fn follow(&mut self, event: FlowEvent) {
        self.add(Entry::Event(event.into()));
    }

    /// Adds the flows that are still in the table, and returns all accounts.
    pub fn finish(mut self, flows: impl Iterator<Item = Flow>) -> Accounts {
        self.hand_over();
        drop(self.sender);
        let mut ledger = self.thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
        flows.for_each(|flow| ledger.end(flow));
        ledger.close()
    }

    fn add(&mut self, entry: Entry) {
        self.batch.push(entry);
        if self.batch.len() == BATCH_ENTRIES {
            self.hand_over();
        }
    }

    fn hand_over(&mut self) {
        // This fails only if the thread has panicked, which `finish` passes on.
        let _ = self.sender.send(mem::replace(&mut self.batch, Vec::with_capacity(BATCH_ENTRIES)));
    }
}
