//! A card's thread. It drives the card, and opens it again whenever it is lost.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, Sender};
use std::time::Duration;

use heddle_driver::Result;

use super::station::Job;
use super::{Driven, Station};
use crate::agent::history::History;
use crate::agent::naming::Inquiry;
use crate::agent::state::State;
use crate::agent::{FlowRecord, Log};
use crate::lock;

/// The time between attempts to open a card that is lost.
const RETRY_PERIOD: Duration = Duration::from_secs(1);

/// What a host's cards have in common.
#[derive(Clone)]
pub struct Surroundings {
    pub state: Arc<State>,
    pub history: Arc<History>,
    pub inquiries: Sender<(Arc<Station>, Inquiry)>,
    pub log: Log,
}

pub(super) struct Keeper {
    pub station: Arc<Station>,
    pub inbox: Receiver<Job>,
    pub surroundings: Surroundings,
}

impl Keeper {
    pub fn run(self, first: Sender<Result<()>>) {
        let mut first = Some(first);
        while !self.is_stopping() {
            match self.open() {
                Ok(mut card) => {
                    self.log(&format!(
                        "driving the card, which holds {} flows",
                        card.driver.occupancy()
                    ));
                    first.take().map(|first| first.send(Ok(())));
                    let outcome = self.drive(&mut card).and_then(|()| card.refresh());
                    let cause = outcome.as_ref().err().map(ToString::to_string);
                    // Before it is closed, which takes the kernel a minute if it does not answer.
                    self.give_up(&card, cause);
                }
                Err(error) => {
                    let cause = error.to_string();
                    let earlier = lock(&self.station.known).failure.replace(cause.clone());
                    match first.take() {
                        Some(first) => drop(first.send(Err(error))),
                        None if earlier.as_ref() == Some(&cause) => {}
                        None => self.log(&format!("still no card: {cause}")),
                    }
                    drop(self.inbox.recv_timeout(RETRY_PERIOD));
                }
            }
        }
        self.leave_flows();
    }

    fn open(&self) -> Result<Driven> {
        let mut card = Driven::open(&self.station.address, self.surroundings.history.clone())?;
        // Held until the card takes jobs, so that no configuration is missed.
        let mut known = lock(&self.station.known);
        // A card that was reloaded has forgotten its drain.
        known.may_be_drained &= card.is_draining();
        card.is_drained = known.may_be_drained;
        if let Some(configs) = &known.configs {
            card.configure(configs)?;
        }
        known.serial = Some(card.book.serial.clone());
        let flows = match known.openings {
            0 => self.take_left_flows(&card.book.serial),
            _ => mem::take(&mut known.flows),
        };
        card.adopt(flows);
        known.sizes = card.driver.sizes();
        known.waker = card.waker();
        known.openings += 1;
        known.failure = None;
        Ok(card)
    }

    fn drive(&self, card: &mut Driven) -> Result<()> {
        let is_wanted = &self.station.is_wanted;
        loop {
            card.poll()?;
            is_wanted.store(false, Ordering::SeqCst);
            // One at a time, so that no crowd of clients keeps the card from its sweeps.
            if let Ok(job) = self.inbox.try_recv() {
                job(card);
                card.read_events();
                is_wanted.store(true, Ordering::SeqCst);
            }
            if let Some(inquiry) = card.book.take_inquiry() {
                let _ = self.surroundings.inquiries.send((self.station.clone(), inquiry));
            }
            if self.is_stopping() {
                return Ok(());
            }
            card.driver.wait_unless(|| is_wanted.load(Ordering::SeqCst))?;
        }
    }

    fn give_up(&self, card: &Driven, cause: Option<String>) {
        let mut known = lock(&self.station.known);
        known.may_be_drained = card.is_drained;
        known.flows = card.book.records(&card.driver).collect();
        known.failure = Some(cause.clone().unwrap_or("the agent is stopping".into()));
        self.inbox.try_iter().for_each(drop);
        drop(known);
        cause.inspect(|cause| self.log(&format!("lost the card: {cause}")));
    }

    /// Keeps the flows' owners and times for the next agent.
    fn leave_flows(&self) {
        let known = lock(&self.station.known);
        let Some(serial) = known.serial.clone().filter(|_| !known.flows.is_empty()) else { return };
        let saved = self.surroundings.state.save(&flows_file(&serial), &known.flows);
        drop(known);
        saved.unwrap_or_else(|error| self.log(&format!("cannot keep its flows' owners: {error}")));
    }

    fn take_left_flows(&self, serial: &str) -> Vec<FlowRecord> {
        let (Surroundings { state, log, .. }, file) = (&self.surroundings, flows_file(serial));
        let flows = state.load(&file).and_then(|flows| state.remove(&file).map(|()| flows));
        let flows = flows.inspect_err(|error| {
            log(&format!("card {serial}: its flows' owners are lost: {error}"))
        });
        flows.ok().flatten().unwrap_or_default()
    }

    fn is_stopping(&self) -> bool {
        self.station.is_stopping.load(Ordering::SeqCst)
    }

    fn log(&self, news: &str) {
        (self.surroundings.log)(&format!("card {}: {news}", self.station.name()));
    }
}

fn flows_file(serial: &str) -> String {
    format!("flows-{serial}.json")
}
