//! Changes to the flow table. After any one command, every flow on the card is still found.

use std::time::Duration;

use heddle_abi::hash::KeyHash;
use heddle_abi::{Command, Event, FlowId, FlowKey, Record, Slot};

use super::Driver;
use crate::bus::Bus;
use crate::entries::Entry;
use crate::registers::Registers;
use crate::rings::wrong_answer;
use crate::{EndReason, FlowEvent, FlowSpec, Outcome, Result};

/// The flows whose cells are fetched together, so that their cache misses overlap. At four cache
/// lines each, they fit a core's nearest cache.
const GROUP: usize = 64;

impl<B: Bus> Driver<B> {
    /// Installs flows, or changes those that are there. They are in force when this returns.
    /// No quota refuses them. Each is [`Outcome::Added`], [`Outcome::Changed`] or [`Outcome::Full`].
    pub fn insert(&mut self, flows: &[FlowSpec]) -> Result<Vec<Outcome>> {
        self.apply(flows, |driver, spec, hash, now| {
            let Some((id, index)) = driver.place(Entry::staged(*spec, now), hash)? else {
                return Ok(Outcome::Full);
            };
            driver.publish(id, index)?;
            Ok(Outcome::Added)
        })
    }

    /// Changes flows that are in the table. Each is [`Outcome::Changed`] or [`Outcome::Absent`].
    pub fn change(&mut self, flows: &[FlowSpec]) -> Result<Vec<Outcome>> {
        self.apply(flows, |_, _, _, _| Ok(Outcome::Absent))
    }

    /// Removes flows, whose final counts go to the stream. Each is [`Outcome::Removed`] or
    /// [`Outcome::Absent`]. While learning is on, a flow that sends again comes back.
    pub fn remove(&mut self, keys: &[FlowKey]) -> Result<Vec<Outcome>> {
        keys.iter().try_for_each(|&key| FlowSpec::from(key).check())?;
        self.program(|driver| driver.end(keys, EndReason::Removed))
    }

    /// Changes the flows that are in the table, and hands the others to `absent`.
    fn apply(
        &mut self,
        flows: &[FlowSpec],
        absent: impl Fn(&mut Self, &FlowSpec, KeyHash, Duration) -> Result<Outcome>,
    ) -> Result<Vec<Outcome>> {
        flows.iter().try_for_each(FlowSpec::check)?;
        self.program(|driver| {
            let now = driver.rings.bus.card_time()?;
            let mut outcomes = Vec::with_capacity(flows.len());
            let mut hashes = Vec::with_capacity(GROUP);
            for group in flows.chunks(GROUP) {
                hashes.clear();
                for spec in group {
                    let hash = KeyHash::of(&spec.key);
                    driver.layout.foresee(hash);
                    hashes.push(hash);
                }
                for (spec, &hash) in group.iter().zip(&hashes) {
                    outcomes.push(match driver.find_hashed(&spec.key, hash) {
                        Some(id) => {
                            driver.entries[id].change(spec, now);
                            driver.rewrite(id)?;
                            Outcome::Changed
                        }
                        None => absent(driver, spec, hash, now)?,
                    });
                }
            }
            Ok(outcomes)
        })
    }

    pub(super) fn find(&self, key: &FlowKey) -> Option<FlowId> {
        self.find_hashed(key, KeyHash::of(key))
    }

    #[inline(always)]
    fn find_hashed(&self, key: &FlowKey, hash: KeyHash) -> Option<FlowId> {
        self.layout.find(hash, |id| self.entries[id].slot.key == *key)
    }

    /// Gives a new flow an id and a slot, if there is room. The card may still have the copy of a
    /// moved flow in that slot, so the caller must write it next.
    #[inline(always)]
    fn place(&mut self, entry: Entry, hash: KeyHash) -> Result<Option<(FlowId, u32)>> {
        let Some(index) = self.layout.make_room(hash) else { return Ok(None) };
        for step in 0..self.layout.moved().len() {
            self.write_slot(self.layout.moved()[step])?;
        }
        let id = self.entries.add(entry);
        self.layout.set(index, id, hash);
        Ok(Some((id, index)))
    }

    /// Places a new flow, but keeps it from the card until [`Self::publish_staged`], so that its
    /// record can start from all the frames that missed.
    pub(super) fn stage(&mut self, spec: FlowSpec, now: Duration) -> Result<Option<FlowId>> {
        let placed = self.place(Entry::staged(spec, now), KeyHash::of(&spec.key))?;
        let Some((id, index)) = placed else { return Ok(None) };
        if !self.layout.moved().is_empty() {
            self.write_slot(index)?;
        }
        self.staged.push(id);
        Ok(Some(id))
    }

    pub(super) fn publish_staged(&mut self) -> Result<()> {
        for id in std::mem::take(&mut self.staged) {
            // A flow can end while it is staged, and another take its id.
            let Some(entry) = self.entries.get(id).filter(|entry| !entry.slot.valid) else {
                continue;
            };
            if let Some(flow) = entry.traffic() {
                self.stream.push(FlowEvent::New(flow));
            }
            self.publish(id, self.layout.slot_of(id))?;
        }
        self.rings.ring_doorbell();
        Ok(())
    }

    /// Writes a flow's record, and then the slot that lets frames reach it.
    #[inline(always)]
    fn publish(&mut self, flow: FlowId, index: u32) -> Result<()> {
        let entry = &mut self.entries[flow];
        entry.slot.valid = true;
        let tenant = entry.spec().tenant;
        let write = |seed| Command::WriteRecord { flow, record: Record { tenant, ..seed } };
        match &mut entry.history {
            Some(history) => self.rings.push(write(history.seed()))?,
            // Apart, so that most of the line is a constant.
            None => self.rings.push(write(Record::default()))?,
        }
        self.rings.push(Command::WriteSlot { index, slot: entry.slot })
    }

    /// Tells the card of a change to a flow's entry.
    pub(super) fn rewrite(&mut self, id: FlowId) -> Result<()> {
        if self.entries[id].slot.valid { self.write_slot(self.layout.slot_of(id)) } else { Ok(()) }
    }

    /// Makes a slot of the card what the driver has there.
    pub(super) fn write_slot(&mut self, index: u32) -> Result<()> {
        let slot = self.layout.occupant(index).map_or(Slot::default(), |id| self.entries[id].slot);
        self.rings.push(Command::WriteSlot { index, slot })
    }

    /// Removes flows from the table.
    pub(super) fn end(&mut self, keys: &[FlowKey], reason: EndReason) -> Result<Vec<Outcome>> {
        let mut ended = Vec::new();
        let mut outcomes = Vec::with_capacity(keys.len());
        for key in keys {
            let found = self.find(key);
            if let Some(id) = found {
                let index = self.layout.slot_of(id);
                self.layout.clear(index);
                ended.push((id, index));
            }
            outcomes.push(if found.is_some() { Outcome::Removed } else { Outcome::Absent });
        }
        self.leave_pairs(ended.iter().map(|&(id, _)| id))?;
        for &(_, index) in &ended {
            self.write_slot(index)?;
        }
        self.retire(&ended.iter().map(|&(id, _)| id).collect::<Vec<_>>(), reason)?;
        Ok(outcomes)
    }

    /// Ends a flow and begins a new one with its key. One write swaps the old record for the new,
    /// so no frame escapes the action.
    pub(super) fn restart(
        &mut self,
        old: FlowId,
        spec: FlowSpec,
        reason: EndReason,
        now: Duration,
    ) -> Result<()> {
        if self.entries.is_full() || !self.entries[old].slot.valid {
            self.end(&[spec.key], reason)?;
            return self.stage(spec, now).map(drop);
        }
        let index = self.layout.slot_of(old);
        let new = self.entries.add(Entry::staged(spec, now));
        self.layout.set(index, new, KeyHash::of(&spec.key));
        self.leave_pairs([old])?;
        self.publish(new, index)?;
        self.retire(&[old], reason)
    }

    /// Reads the final records of flows that no slot names any more, and only then frees their ids.
    fn retire(&mut self, ids: &[FlowId], reason: EndReason) -> Result<()> {
        let on_card: Vec<_> =
            ids.iter().copied().filter(|&id| self.entries[id].slot.valid).collect();
        self.read_records(&on_card, |driver, id, record, now| _ = driver.absorb(id, record, now))?;
        for &id in ids {
            let entry = self.entries.remove(id);
            if let Some(flow) = entry.traffic() {
                if !entry.slot.valid {
                    self.stream.push(FlowEvent::New(flow));
                }
                self.stream.push(FlowEvent::Ended(flow, reason));
            }
        }
        Ok(())
    }

    /// Hands `take` each of these flows' records, and the card's time after they were read.
    pub(super) fn read_records(
        &mut self,
        ids: &[FlowId],
        take: impl Fn(&mut Self, FlowId, &Record, Duration),
    ) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        for run in ids.chunk_by(|a, b| a.0 + 1 == b.0) {
            let count = run.len() as u32;
            self.rings.ask(Command::ReadRecords { first: run[0], count }, count)?;
        }
        let mut answers = self.rings.finish()?.into_iter();
        let now = self.rings.bus.card_time()?;
        for &id in ids {
            match answers.next() {
                Some(Event::Record { flow, record }) if flow == id => take(self, id, &record, now),
                other => return Err(wrong_answer(&format!("record {}", id.0), other)),
            }
        }
        Ok(())
    }
}
