//! The scheduler's slow work: the card's flows, reporting, moving records, and looking for deadlocks.

use std::mem;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::engine::Engine;
use super::flows::Flows;
use super::{Shared, sharing};
use crate::{Card, Reporter};

pub(super) struct Steward {
    shared: Arc<Shared>,
    card: Option<Box<dyn Card>>,
    flows: Flows,
    reporter: Reporter,
    /// Why the last report failed, if it did.
    report_failure: Option<String>,
}

impl Steward {
    /// Makes the first report, so that the first channel has the rack's advice.
    pub fn new(shared: Arc<Shared>, card: Option<Box<dyn Card>>) -> Self {
        let (flows, reporter) = Default::default();
        let mut steward = Self { shared, card, flows, reporter, report_failure: None };
        steward.report(false);
        steward
    }

    pub fn run(mut self, period: Duration) {
        let shared = self.shared.clone();
        loop {
            let is_last = shared.is_stopping();
            let retired = mem::take(&mut shared.lock().resources.retired);
            let card = self.card.as_deref_mut();
            let failure = card.and_then(|card| self.flows.follow(&shared, card, &retired).err());
            if is_last || self.reporter.is_due(Instant::now()) {
                self.report(is_last);
            }
            let mut engine = shared.lock();
            engine.card_failure = failure.map(|it| it.to_string()).or(self.report_failure.clone());
            if is_last {
                return;
            }
            self.reporter.sample_credit(engine.resources.dispatcher.credit_use());
            engine.move_records();
            engine.spread_waits();
            drop(engine);
            thread::park_timeout(period);
        }
    }

    fn report(&mut self, is_last: bool) {
        if let Some(card) = self.card.as_deref_mut() {
            let outcome = sharing::exchange(&self.shared, card, &mut self.reporter, is_last);
            self.report_failure = outcome.err().map(|error| error.to_string());
        }
    }
}

impl Engine {
    /// Each channel's lanes then follow it.
    fn move_records(&mut self) {
        for (key, place) in self.resources.placer.end_window() {
            self.on_channel(key, |channel, _| {
                channel.place = place;
                Ok(())
            });
        }
    }
}
