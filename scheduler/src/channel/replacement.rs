//! Giving a lane a new QP: at the start, after a failure, and to move it.
//!
//! ```text
//! either end: Offer --> the other: Offer, Connected --> Connected --> keys, Ready on both --> data
//! ```

use std::mem;

use super::GrantId;
use super::connection::{Connection, no_such_lane};
use super::control::Control;
use super::courier::{Envelope, Record};
use super::lane::{Job, Phase};
use crate::policy::{Signals, Work};
use crate::runtime::Resources;
use crate::verbs::Status;
use crate::{Error, Result};

/// The QPs that may fail in a row for each lane, with no data moved between.
const FAILURES_PER_LANE: usize = 4;

impl Connection {
    /// Gives every lane its first QP.
    pub fn renew_all(&mut self, resources: &mut Resources) -> Result<()> {
        (0..self.terms.lanes).try_for_each(|number| self.renew(resources, number))
    }

    /// Brings the lanes to the channel's place. Pinned pages cannot migrate, so each gets a new QP:
    /// one at a time and once its data has gone, so that the others keep the link busy.
    pub(super) fn follow(&mut self, resources: &mut Resources) -> Result<()> {
        let Some(number) =
            self.lanes.iter().position(|lane| lane.is_leaving || lane.place != self.place)
        else {
            return Ok(());
        };
        if self.lanes.iter().any(|lane| lane.phase != Phase::Up) {
            return Ok(());
        }
        resources.dispatcher.set_usable(self.id, number, false);
        self.lanes[number].is_leaving = true;
        let is_drained = !self.lanes[number].jobs().any(|job| matches!(job, Job::Slice(..)));
        if is_drained { self.renew(resources, number) } else { Ok(()) }
    }

    pub fn renew(&mut self, resources: &mut Resources, number: usize) -> Result<()> {
        self.replace(resources, number, self.generations[number] + 1)
    }

    pub(super) fn recover(
        &mut self,
        resources: &mut Resources,
        number: usize,
        status: Status,
    ) -> Result<()> {
        resources.qp_errors += 1;
        // A peer's refusal shows that it is there.
        self.failures += usize::from(status != Status::RemoteAccessError);
        if self.failures > FAILURES_PER_LANE * self.terms.lanes {
            return Err(Error::Unreachable {
                failures: self.failures,
                last: format!("{status:?}"),
            });
        }
        self.renew(resources, number)
    }

    /// What the old QP had under way is done again. A slice may so be moved twice, which changes
    /// nothing, and the courier drops a record that comes twice.
    fn replace(&mut self, resources: &mut Resources, number: usize, generation: u32) -> Result<()> {
        let new = resources.new_lane(self.key, number, self.place, &self.lanes)?;
        self.generations[number] = generation;
        self.tell(&Control::Offer { lane: number, generation, endpoint: new.endpoint() });
        resources.dispatcher.set_usable(self.id, number, false);
        let Some(place) = self.lanes.get_mut(number) else {
            self.lanes.push(new);
            return Ok(());
        };
        let old = mem::replace(place, new);
        for job in old.jobs() {
            if let &Job::Slice(slice, _) = job {
                resources.dispatcher.abandon(slice);
                resources.dispatcher.offer(
                    self.id,
                    Work { id: slice.id, offset: slice.offset, bytes: slice.bytes.into() },
                );
            }
        }
        resources.retire(self.terms.local, self.terms.path.peer, old);
        self.openings.forget_lane(number);
        self.courier.start_over();
        Ok(())
    }

    /// Lets the dispatcher use a lane, if it is up and has the peer's keys.
    pub(super) fn offer_lane(&mut self, resources: &mut Resources, number: usize) {
        if self.lanes[number].phase == Phase::Up && self.ready[number] == self.generations[number] {
            resources.dispatcher.set_usable(self.id, number, true);
            let weight = resources.guidance.weight(self.terms.path.peer);
            resources.dispatcher.assume_weight(self.id, number, weight);
        }
    }

    /// Acts on a line of the control connection.
    pub fn obey(&mut self, resources: &mut Resources, message: Control) -> Result<()> {
        match message {
            Control::Offer { lane, .. } | Control::Connected { lane, .. }
                if lane >= self.lanes.len() =>
            {
                return Err(no_such_lane());
            }
            Control::Offer { lane, generation, endpoint } => {
                if generation > self.generations[lane] {
                    self.replace(resources, lane, generation)?;
                }
                if generation == self.generations[lane] && self.lanes[lane].phase == Phase::Offered
                {
                    self.lanes[lane].connect(&self.terms.path, endpoint)?;
                    self.tell(&Control::Connected { lane, generation });
                }
            }
            Control::Connected { lane: number, generation } => {
                let lane = &mut self.lanes[number];
                if generation == self.generations[number] && lane.phase == Phase::Connected {
                    lane.phase = Phase::Up;
                    lane.rebinding =
                        self.openings.bind(GrantId(0), &resources.device, number, lane)?;
                    if lane.rebinding == 0 {
                        self.courier.push(Record::Ready { lane: number, generation });
                    }
                    self.offer_lane(resources, number);
                }
            }
            Control::Marks { qp, packets, ce_marks } => {
                if let Some(lane) = self.lanes.iter().position(|lane| lane.peer_qp == Some(qp)) {
                    self.lanes[lane].ce_marks += ce_marks;
                    let now = resources.now();
                    resources.dispatcher.signal(
                        self.id,
                        lane,
                        Signals { packets, ce_marks, ..Signals::default() },
                        now,
                    );
                }
            }
            Control::Waits(rumours) => resources.waits.hear(rumours),
            Control::Goodbye { taken, cause } => {
                self.read(resources, Envelope { acknowledged: taken, record: None })?;
                self.advance(resources)?;
                return Err(cause.map_or(Error::Closed, Error::PeerFailed));
            }
        }
        Ok(())
    }
}
