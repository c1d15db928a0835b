//! Taking over a card from a driver that may have died after any command.

use std::time::Duration;

use heddle_abi::hash::KeyHash;
use heddle_abi::registers::Tables;
use heddle_abi::{Command, Event, FlowId, FlowKey, Layout, Register, Slot};

use super::Driver;
use crate::bus::Bus;
use crate::entries::{Entry, UNPAIRED};
use crate::policy::HeldPolicy;
use crate::registers::Registers;
use crate::rings::wrong_answer;
use crate::{Error, FlowEvent, Pair, Result};

impl<B: Bus> Driver<B> {
    /// Reads back the policy, flows and counts, and finishes what was left half done. It commits
    /// no policy: that would open a closed card, or let tenants reach each other.
    pub(super) fn adopt(&mut self) -> Result<()> {
        let tables = Tables::from_word(self.rings.bus.get(Register::Tables)?);
        self.policy = HeldPolicy::read(&mut self.rings, tables)?;
        let slots = self.read_slots(tables)?;
        if self.options.wipe {
            return slots.into_iter().try_for_each(|(index, _)| self.write_slot(index));
        }
        if slots.is_empty() {
            return Ok(());
        }
        let now = self.rings.bus.card_time()?;
        for copy in self.lay_out(&slots, now)? {
            self.write_slot(copy)?;
        }
        let ids: Vec<_> = self.entries.iter().map(|entry| entry.slot.flow).collect();
        self.read_records(&ids, |driver, id, record, now| {
            driver.entries.set_tenant(id, record.tenant);
            driver.absorb(id, record, now);
        })?;
        for id in ids {
            self.mend_pair(id, now)?;
        }
        self.publish_staged()
    }

    /// The valid slots, by rising index.
    fn read_slots(&mut self, tables: Tables) -> Result<Vec<(u32, Slot)>> {
        if !tables.slots_written {
            return Ok(Vec::new());
        }
        let count = self.sizes.table_slots() as u32;
        self.rings.ask(Command::ReadSlots { first: 0, count }, count)?;
        let mut unread = 0..count;
        let slots = self.rings.finish()?.into_iter().map(|answer| match answer {
            Event::Slot { index, slot } if slot.valid && unread.contains(&index) => {
                unread.start = index + 1;
                Ok((index, slot))
            }
            other => Err(wrong_answer("slots", Some(other))),
        });
        slots.collect()
    }

    /// Makes the driver's table from the card's. Returns the slots that hold a second copy of a
    /// flow, as a move that was cut short leaves one.
    fn lay_out(&mut self, slots: &[(u32, Slot)], now: Duration) -> Result<Vec<u32>> {
        let mut by_id = vec![None::<&Slot>; self.sizes.table_slots()];
        let mut copies = Vec::new();
        for (index, slot) in slots {
            let (index, hash) = (*index, KeyHash::of(&slot.key));
            let refuse = |problem| Err(Error::Unadoptable { index, problem });
            if !hash.slots(&self.sizes).contains(&index) {
                return refuse("holds a key that does not hash to it");
            }
            let has_key = |id: FlowId| by_id[id.0 as usize].is_some_and(|it| it.key == slot.key);
            let is_known = self.layout.find(hash, has_key).is_some();
            let Some(owner) = by_id.get_mut(slot.flow.0 as usize) else {
                return refuse("names a record that the card does not have");
            };
            match (owner.replace(slot), is_known) {
                (None, false) => self.layout.set(index, slot.flow, hash),
                (Some(first), _) if first == slot => copies.push(index),
                (_, true) => return refuse("disagrees with another that holds its key"),
                (Some(_), false) => return refuse("names the record of another flow"),
            }
        }
        for &slot in by_id.into_iter().flatten() {
            self.entries.restore(Entry::new(slot, now));
        }
        Ok(copies)
    }

    /// Tells the stream of a flow's pair, once for both directions, and completes it if only this
    /// direction was written.
    fn mend_pair(&mut self, id: FlowId, now: Duration) -> Result<()> {
        let Some(pair) = self.entries[id].pair() else { return Ok(()) };
        let reverse @ Pair { key, .. } = pair.reversed();
        match self.find(&key).and_then(|other| Some((other, self.entries[other].pair()?))) {
            None if pair.check().is_ok() => {
                // A quota may have kept the other direction out, and quotas are not known yet.
                let may_install = !self.has_tenants();
                let install = |driver: &mut Self, key: FlowKey| {
                    if may_install { driver.stage(key.into(), now) } else { Ok(None) }
                };
                self.join(pair, install).map(drop)
            }
            Some((other, theirs)) if theirs == reverse => {
                if id <= other {
                    self.stream.push(FlowEvent::Paired(pair));
                }
                Ok(())
            }
            _ => self.set_src_qp(id, UNPAIRED),
        }
    }
}
