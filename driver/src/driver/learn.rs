//! Learning from the frames that missed.

use heddle_abi::{FlowId, Report};

use super::Driver;
use crate::bus::Bus;
use crate::registers::Registers;
use crate::tally::{History, widen_time};
use crate::{FlowEvent, Miss, Result, Traffic};

impl<B: Bus> Driver<B> {
    /// Handles the reports in the ring, and does not wait for the installs.
    pub(super) fn learn_from_ring(&mut self) -> Result<usize> {
        let reports = self.read_reports()?;
        self.publish_staged()?;
        Ok(reports)
    }

    /// Handles every report that the card has made so far, and waits for the installs.
    pub(super) fn learn_from_all(&mut self) -> Result<usize> {
        // Any more than this are of later frames, which may never stop coming.
        let most = self.rings.report_lines() + self.sizes.report_queue();
        let mut reports = 0;
        loop {
            reports += match self.options.traffic {
                Traffic::Live => self.learn_from_ring()?,
                Traffic::Paused => self.read_reports()?,
            };
            if reports >= most || !self.rings.reports_remain()? {
                break;
            }
        }
        self.publish_staged()?;
        self.rings.finish()?;
        Ok(reports)
    }

    fn read_reports(&mut self) -> Result<usize> {
        let reports = self.rings.take_reports()?;
        if reports.is_empty() {
            return Ok(0);
        }
        let now = self.rings.bus.card_time()?;
        for &Report { key, sample, connect, hit, seen, .. } in &reports {
            let seen = widen_time(seen, now);
            if !hit {
                self.count_miss(Miss { key, sample, seen })?;
            }
            if self.options.learn
                && !sample.icrc_error
                && let Some(change) = self.exchanges.follow(key, connect, seen)
            {
                self.follow_connection(change, seen)?;
            }
        }
        Ok(reports.len())
    }

    fn count_miss(&mut self, miss: Miss) -> Result<()> {
        let mut id = self.find(&miss.key);
        if id.is_none() && self.options.learn && !miss.sample.icrc_error {
            id = self.stage(miss.key.into(), miss.seen)?;
        }
        match id {
            Some(id) => self.attribute(id, &miss),
            None if miss.sample.icrc_error => self.stream.push(FlowEvent::Corrupt(miss)),
            None => {
                self.unattributed_misses += 1;
                self.stream.push(FlowEvent::Unattributed(miss));
            }
        }
        Ok(())
    }

    fn attribute(&mut self, id: FlowId, miss: &Miss) {
        let is_live = self.options.traffic == Traffic::Live;
        self.update_history(id, |history| {
            history.add(&miss.sample, miss.seen);
            // The next frame's report may be lost, or may come after the record is written.
            history.tally.sequence.open |= is_live;
        });
    }

    /// Adds frames to a flow, and tells the stream. A staged flow is told of when it is published.
    pub(super) fn update_history(&mut self, id: FlowId, update: impl FnOnce(&mut History)) {
        let entry = &mut self.entries[id];
        let is_first = entry.history.is_none();
        update(entry.history.get_or_insert_default());
        match (entry.slot.valid, is_first) {
            (true, true) => self.stream.push(FlowEvent::New(entry.flow())),
            (true, false) => self.stream.mark_changed(id),
            (false, _) => {}
        }
    }
}
