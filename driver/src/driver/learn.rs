//! Learning from the frames that missed.

use heddle_abi::{Fate, FlowId, Report};

use super::Driver;
use crate::bus::Bus;
use crate::registers::Registers;
use crate::tally::{History, widen_time};
use crate::{FlowEvent, FlowSpec, Miss, Result, Traffic};

/// Whether the policy refused a frame, so that its addresses may be forged. A rule's drop counts
/// too, as that fate hides those of the guards and the tenants.
fn is_denied(fate: Fate) -> bool {
    fate.is_trespass() || fate == Fate::ActionDrop
}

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
        for &Report { key, sample, connect, port, hit, seen, fate, tenant, .. } in &reports {
            let seen = widen_time(seen, now);
            let teaches = self.options.learn && !sample.icrc_error && !is_denied(fate);
            if !hit {
                self.count_miss(Miss { key, sample, port, seen, fate, tenant }, teaches)?;
            }
            if teaches && let Some(change) = self.exchanges.follow(key, tenant, connect, seen) {
                self.follow_connection(change, seen)?;
            }
        }
        Ok(reports.len())
    }

    fn count_miss(&mut self, miss: Miss, teaches: bool) -> Result<()> {
        let mut id = self.find(&miss.key).filter(|_| !miss.fate.is_trespass());
        if id.is_none() && teaches {
            id = self.admit(FlowSpec { tenant: miss.tenant, ..miss.key.into() }, miss.seen)?;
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
            history.add(miss);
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
