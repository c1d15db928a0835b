//! One end of a channel at work.

use std::collections::VecDeque;
use std::net::{IpAddr, TcpStream};
use std::sync::{Arc, Condvar};
use std::time::{Duration, Instant};

use super::control::{self, Control};
use super::courier::{Courier, ENVELOPE_BYTES, Envelope, Record};
use super::lane::{Job, Lane, Phase};
use super::openings::Openings;
use super::operations::Operations;
use super::{Access, Event, Grant, GrantId};
use crate::memory::Buffer;
use crate::numa::Place;
use crate::policy::{ChannelId, Slice};
use crate::runtime::Resources;
use crate::verbs::{Completion, Path, Status};
use crate::{Error, Result};

/// What the greetings have settled.
pub struct Terms {
    pub stream: TcpStream,
    pub local: IpAddr,
    pub path: Path,
    pub peer_name: String,
    pub lanes: usize,
}

pub struct Connection {
    /// First, so that the NIC has let go of the buffers below when they are dropped.
    pub lanes: Vec<Lane>,
    /// By lane: which QP it is on, and for which the peer has sent every key.
    pub generations: Vec<u32>,
    pub(super) ready: Vec<u32>,
    pub operations: Operations,
    pub openings: Openings,
    pub(super) courier: Courier,
    pub key: u64,
    pub id: ChannelId,
    pub terms: Terms,
    pub place: Place,
    /// The QPs that have failed since the peer was last heard from.
    pub(super) failures: usize,
    pub failure: Option<Error>,
    /// Each with the time at which it happened.
    pub events: VecDeque<(Event, Instant)>,
    pub news: Arc<Condvar>,
    /// The threads that wait for an event, and since when nothing has completed.
    pub waiters: usize,
    pub quiet_since: Duration,
}

impl Connection {
    pub fn new(key: u64, id: ChannelId, terms: Terms, place: Place) -> Self {
        Self {
            lanes: Vec::new(),
            generations: vec![0; terms.lanes],
            ready: vec![0; terms.lanes],
            operations: Operations::default(),
            openings: Openings::default(),
            courier: Courier::default(),
            key,
            id,
            terms,
            place,
            failures: 0,
            failure: None,
            events: VecDeque::new(),
            news: Arc::default(),
            waiters: 0,
            quiet_since: Duration::ZERO,
        }
    }

    /// If this fails, the reader of the stream finds out.
    pub fn tell(&self, message: &Control) {
        if control::write(&self.terms.stream, message).is_err() {
            let _ = self.terms.stream.shutdown(std::net::Shutdown::Both);
        }
    }

    /// Opens a buffer to the peer: as a receive if it has no `access`.
    pub fn open(
        &mut self,
        resources: &Resources,
        buffer: Buffer,
        access: Option<Access>,
    ) -> (GrantId, Result<()>) {
        let id = self.openings.add(buffer, access);
        let mut up = self.lanes.iter_mut().enumerate().filter(|(_, lane)| lane.phase == Phase::Up);
        (
            id,
            up.try_for_each(|(number, lane)| {
                self.openings.bind(id, &resources.device, number, lane).map(drop)
            }),
        )
    }

    pub fn revoke(&mut self, id: GrantId) -> Result<()> {
        self.openings.revoke(id, &mut self.lanes, &mut self.courier)
    }

    /// Posts a slice that the dispatcher has chosen.
    pub fn post(&mut self, resources: &mut Resources, slice: Slice) -> Result<()> {
        match self.operations.request(slice) {
            Some(request) => {
                self.lanes[slice.lane].submit(request, Job::Slice(slice, resources.now()))
            }
            None => {
                resources.dispatcher.abandon(slice);
                self.advance(resources)
            }
        }
    }

    pub fn complete(
        &mut self,
        resources: &mut Resources,
        number: usize,
        completion: Completion,
    ) -> Result<()> {
        let (lane, now) = (&mut self.lanes[number], resources.now());
        let is_receive = completion.id != lane.token;
        if completion.status != Status::Success {
            if let (Status::RemoteAccessError, Some(&Job::Slice(slice, _))) =
                (completion.status, lane.oldest())
            {
                self.operations.note_refused(slice);
            }
            return self.recover(resources, number, completion.status);
        }
        self.quiet_since = now;
        if is_receive {
            // Short packets may get through where data does not.
            if !self.operations.is_moving() {
                self.failures = 0;
            }
            let envelope = lane.receive(completion.bytes)?;
            return self.read(resources, envelope);
        }
        match lane.finish()? {
            Job::Slice(slice, chosen_at) => {
                self.failures = 0;
                resources.dispatcher.complete(slice, now - chosen_at, now);
                self.operations.note_moved(slice);
            }
            Job::Bind(id) => {
                self.openings.note_bound(id, number, lane, &mut self.courier);
                if lane.rebinding == 1 {
                    self.courier
                        .push(Record::Ready { lane: number, generation: self.generations[number] });
                }
                lane.rebinding = lane.rebinding.saturating_sub(1);
            }
            Job::Envelope(_) | Job::Invalidate(_) => {}
        }
        Ok(())
    }

    pub(super) fn read(&mut self, resources: &mut Resources, envelope: Envelope) -> Result<()> {
        self.courier.accept(envelope)?;
        while let Some(record) = self.courier.take() {
            match record {
                Record::Opened(opening) => {
                    if let Some(access) = opening.access {
                        let grant = Grant {
                            channel: self.key,
                            id: opening.id,
                            bytes: opening.bytes,
                            access,
                        };
                        self.events.push_back((Event::Granted(grant), Instant::now()));
                    }
                    self.operations.note_opened(opening);
                }
                Record::Key { id, lane, key } => self.operations.note_key(id, lane, key),
                Record::Ready { lane, generation } => {
                    *self.ready.get_mut(lane).ok_or_else(no_such_lane)? = generation;
                    self.offer_lane(resources, lane);
                }
                Record::Revoked(id) => self.operations.note_revoked(id),
                Record::Eager(bytes) => {
                    self.openings.fill(bytes.len() as u64, Some(&bytes), &mut self.lanes)?
                }
                Record::Written(bytes) => self.openings.fill(bytes, None, &mut self.lanes)?,
            }
        }
        Ok(())
    }

    /// Does all that has become possible, but for posting slices.
    pub fn advance(&mut self, resources: &mut Resources) -> Result<()> {
        self.follow(resources)?;
        let mut events = |event| self.events.push_back((event, Instant::now()));
        if let Some(error) = &self.failure {
            self.operations.abandon(error, &mut events);
            self.openings.abandon(error, &mut events);
        } else {
            self.operations.start(|work| resources.dispatcher.offer(self.id, work));
            self.operations.advance(&mut self.courier, &mut events)?;
            self.openings.announce(&self.lanes, &mut self.courier);
            self.openings.release(&self.lanes, &mut events);
        }
        while let Some(lane) =
            self.lanes.iter_mut().filter(|it| it.takes_envelope()).min_by_key(|it| it.load())
            && let Some(envelope) = self.courier.next()
        {
            lane.send(&envelope, resources.pool.get_on(self.place.node, ENVELOPE_BYTES)?)?;
        }
        if self.waiters > 0 && (!self.events.is_empty() || self.failure.is_some()) {
            self.news.notify_all();
        }
        Ok(())
    }

    /// Ends the channel, and gives back every buffer.
    pub fn fail(&mut self, resources: &mut Resources, error: Error) {
        if self.failure.is_none() {
            let is_own = !matches!(error, Error::Closed | Error::PeerFailed(_));
            let cause = is_own.then(|| error.to_string());
            self.tell(&Control::Goodbye { taken: self.courier.taken(), cause });
            let _ = self.terms.stream.shutdown(std::net::Shutdown::Write);
            self.lanes
                .drain(..)
                .for_each(|lane| resources.retire(self.terms.local, self.terms.path.peer, lane));
            resources.dispatcher.remove_channel(self.id);
            resources.placer.remove(self.key);
            resources.lanes_in_use -= self.terms.lanes;
            self.failure = Some(error);
        }
        self.advance(resources).expect("with no lane, nothing is posted");
    }
}

pub(super) fn no_such_lane() -> Error {
    Error::Protocol("named a lane that the channel does not have".into())
}
