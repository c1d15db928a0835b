//! Sweeps and ageing.

use std::time::Duration;

use heddle_abi::{Command, Event, FlowId, FlowKey, Record};

use super::Driver;
use super::reroute::Gains;
use crate::bus::Bus;
use crate::entries::Entry;
use crate::registers::Registers;
use crate::rings::wrong_answer;
use crate::tally::History;
use crate::{Counts, EndReason, Flow, Result};

impl<B: Bus> Driver<B> {
    /// Brings all counts up to date and reroutes by them. Returns the card's time up to which they are.
    pub(super) fn sweep(&mut self) -> Result<Duration> {
        self.swept_at = self.rings.bus.now();
        let began = self.rings.bus.card_time()?;
        self.exchanges.expire(began);
        // One command for all ids: each begins an epoch, and a record is sent only in the next.
        let count = self.entries.id_limit();
        if count == 0 {
            return Ok(began);
        }
        let received = self.received()?;
        self.rings.ask(Command::SweepRecords { first: FlowId(0), count }, count)?;
        let answers = self.rings.finish()?;
        let now = self.rings.bus.card_time()?;
        self.rest_after(answers.len(), received);
        let mut gains = Gains::default();
        for answer in answers {
            match answer {
                Event::Swept { flow, record } if flow.0 < count => {
                    if let Some(gained) = self.absorb(flow, &record, now) {
                        self.note_gain(&mut gains, flow, gained);
                    }
                }
                other => return Err(wrong_answer("changed records", Some(other))),
            }
        }
        self.reroute(gains, now)?;
        Ok(began)
    }

    /// Counts and returns what a record has gained. That of a free id holds what its last flow left.
    pub(super) fn absorb(&mut self, id: FlowId, record: &Record, now: Duration) -> Option<Counts> {
        let history = self.entries.get(id)?.history.as_deref();
        let gained = history.unwrap_or(&History::default()).gained_by(record)?;
        self.update_history(id, |history| history.absorb(record, now));
        Some(gained)
    }

    /// Gives an adopted flow the bits of its counts that the card does not hold, from what an
    /// earlier driver knew of it. Returns the flow.
    pub fn widen(&mut self, key: &FlowKey, known: Counts) -> Option<Flow> {
        let id = self.find(key)?;
        let counts = &mut self.entries[id].history.as_mut()?.tally.counts;
        *counts = counts.widened(known);
        Some(self.entries[id].flow())
    }

    /// Whether flushes have kept the sweeps that age flows from ever falling due.
    pub(super) fn is_ageing_late(&self) -> bool {
        let patience = self.options.sweep_period.max(self.rest.length).saturating_mul(10);
        self.swept_at.saturating_sub(self.aged_at) > patience
    }

    /// Removes the flows that had been idle for too long at `now`.
    pub(super) fn age(&mut self, now: Duration) -> Result<()> {
        self.aged_at = self.swept_at;
        let cutoff = self.options.idle_timeout.and_then(|timeout| now.checked_sub(timeout));
        let Some(cutoff) = cutoff.filter(|&cutoff| cutoff >= self.oldest_activity) else {
            return Ok(());
        };
        let (mut idle, mut oldest) = (Vec::new(), now);
        for entry in self.entries.iter() {
            let mut since = entry.idle_since();
            if since <= cutoff {
                // One direction can be silent for good, as on UC. It stays with the other.
                since = since.max(self.partner(entry).map_or(since, Entry::idle_since));
            }
            if since <= cutoff {
                idle.push(entry.slot.key);
            } else {
                oldest = oldest.min(since);
            }
        }
        self.oldest_activity = oldest;
        self.end(&idle, EndReason::Idle)?;
        self.rings.finish().map(drop)
    }
}
