//! The two directions of a connection. Each one's slot holds the other's QP, so that the next
//! driver knows the pair too.

use std::time::Duration;

use heddle_abi::{FlowId, FlowKey, Qpn};
use rustc_hash::FxHashSet;

use super::Driver;
use crate::bus::Bus;
use crate::entries::{Entry, UNPAIRED};
use crate::exchanges::Change;
use crate::registers::Registers;
use crate::{EndReason, FlowEvent, FlowSpec, Outcome, Pair, Result};

impl<B: Bus> Driver<B> {
    /// Records pairs that the caller knows of, and installs the directions that are not in the
    /// table, whatever the quotas. Flows keep their counts, and leave any other pair. Each is
    /// [`Outcome::Added`], or [`Outcome::Full`] if a direction found no room.
    pub fn pair(&mut self, pairs: &[Pair]) -> Result<Vec<Outcome>> {
        pairs.iter().try_for_each(|pair| pair.check())?;
        self.program(|driver| {
            let now = driver.rings.bus.card_time()?;
            let install = |driver: &mut Self, key: FlowKey| {
                let tenant = driver.senders(&key).next().unwrap_or(0);
                driver.stage(FlowSpec { tenant, ..key.into() }, now)
            };
            let outcomes = pairs.iter().map(|&pair| driver.join(pair, install)).collect();
            driver.publish_staged().and(outcomes)
        })
    }

    /// Ends the pairs that these flows are in. Each is [`Outcome::Removed`], or
    /// [`Outcome::Absent`] if it was in none.
    pub fn unpair(&mut self, keys: &[FlowKey]) -> Result<Vec<Outcome>> {
        keys.iter().try_for_each(|&key| FlowSpec::from(key).check())?;
        self.program(|driver| keys.iter().map(|key| driver.split(key)).collect())
    }

    pub(super) fn follow_connection(&mut self, change: Change, now: Duration) -> Result<()> {
        match change {
            Change::Disconnected(key) => self.split(&key).map(drop),
            Change::Repeated(pair, _) if self.holders(pair).next().is_some() => Ok(()),
            Change::Connected(pair, tenants) | Change::Repeated(pair, tenants) => {
                for Pair { key, .. } in pair.directions() {
                    if let Some(stale) = self.find(&key) {
                        self.restart(
                            stale,
                            self.entries[stale].spec(),
                            EndReason::Reconnected,
                            now,
                        )?;
                    }
                }
                let install = |driver: &mut Self, key: FlowKey| {
                    let tenant =
                        if key == pair.key { tenants.requester } else { tenants.responder };
                    driver.admit(FlowSpec { tenant, ..key.into() }, now)
                };
                self.join(pair, install).map(drop)
            }
        }
    }

    /// The other direction of a flow's connection.
    pub(super) fn partner(&self, entry: &Entry) -> Option<&Entry> {
        self.holder(entry.pair()?.reversed()).map(|id| &self.entries[id])
    }

    /// Records a pair, and asks `install` for each direction that is not in the table. Old pairs
    /// go first, so no slot ever names a flow that names a third.
    pub(super) fn join(
        &mut self,
        pair: Pair,
        install: impl Fn(&mut Self, FlowKey) -> Result<Option<FlowId>>,
    ) -> Result<Outcome> {
        if self.holders(pair).count() == 2 {
            return Ok(Outcome::Added);
        }
        for direction in pair.directions() {
            if self.holder(direction).is_none() {
                self.split(&direction.key)?;
            }
        }
        let mut outcome = Outcome::Added;
        for Pair { key, src_qp } in pair.directions() {
            let id = match self.find(&key) {
                None => install(self, key)?,
                found => found,
            };
            match id {
                Some(id) => self.set_src_qp(id, src_qp)?,
                None => outcome = Outcome::Full,
            }
        }
        self.stream.push(FlowEvent::Paired(pair));
        Ok(outcome)
    }

    /// Ends the pair that a flow is in.
    fn split(&mut self, key: &FlowKey) -> Result<Outcome> {
        let Some(pair) = self.find(key).and_then(|id| self.entries[id].pair()) else {
            return Ok(Outcome::Absent);
        };
        self.dissolve(pair)?;
        Ok(Outcome::Removed)
    }

    /// Ends the pairs of flows that have left the layout. They keep `src_qp` for their last event.
    pub(super) fn leave_pairs(&mut self, ids: impl IntoIterator<Item = FlowId>) -> Result<()> {
        let mut dissolved = FxHashSet::default();
        for id in ids {
            if let Some(pair) = self.entries[id].pair()
                && !dissolved.remove(&pair.reversed())
            {
                dissolved.insert(pair);
                self.dissolve(pair)?;
            }
        }
        Ok(())
    }

    fn dissolve(&mut self, pair: Pair) -> Result<()> {
        for direction in pair.directions() {
            if let Some(id) = self.holder(direction) {
                self.set_src_qp(id, UNPAIRED)?;
            }
        }
        self.stream.push(FlowEvent::Unpaired(pair));
        Ok(())
    }

    pub(super) fn set_src_qp(&mut self, id: FlowId, src_qp: Qpn) -> Result<()> {
        self.entries[id].slot.src_qp = src_qp;
        self.rewrite(id)
    }

    /// The flow `direction.key`, if it is in this pair.
    fn holder(&self, direction: Pair) -> Option<FlowId> {
        self.find(&direction.key).filter(|&id| self.entries[id].pair() == Some(direction))
    }

    fn holders(&self, pair: Pair) -> impl Iterator<Item = FlowId> {
        pair.directions().into_iter().filter_map(|direction| self.holder(direction))
    }
}
