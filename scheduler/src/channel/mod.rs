//! Channels: messages, writes and reads between two processes, striped over several QPs.
//!
//! A receive opens its buffer to the peer through a memory window on each QP. The sender writes its
//! slices there, and then says so in a record. A short message travels in the record itself.

mod connection;
pub(crate) mod control;
mod courier;
mod event;
mod lane;
mod openings;
mod operations;
mod replacement;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use connection::{Connection, Terms};
pub use event::{Access, Event, Grant, GrantId};
pub(crate) use lane::{Lane, RECEIVES, REQUESTS};
use operations::Kind;

use crate::memory::Buffer;
use crate::report::QueueRecord;
use crate::runtime::{Resources, Runtime};
use crate::{Error, Result, numa};

/// One end of a channel. Any thread may use it.
///
/// Each call takes its buffer, and returns at once. The buffer comes back in an [`Event`] when the
/// NIC and the peer are done with it, so none can be reused while in flight. Dropping the channel
/// ends all that is under way.
pub struct Channel {
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) key: u64,
}

impl Channel {
    /// Sends all of a buffer as one message, into the peer's next receive. The peer gets it only
    /// after this end's earlier writes have landed.
    pub fn send(&self, buffer: Buffer) {
        self.begin(Kind::Send, buffer);
    }

    /// Offers a buffer for the peer's next message.
    pub fn receive(&self, buffer: Buffer) {
        self.open(buffer, None);
    }

    /// Lets the peer of this channel, and no other, reach a buffer until it is revoked.
    pub fn grant(&self, buffer: Buffer, access: Access) -> GrantId {
        self.open(buffer, Some(access))
    }

    /// Takes back a grant. What the peer has under way on it may fail.
    pub fn revoke(&self, id: GrantId) {
        self.runtime.shared.lock().on_channel(self.key, |channel, _| channel.revoke(id));
    }

    /// Writes all of a buffer to a grant, from `offset` on. Writes and reads that are under way
    /// together may take effect in any order.
    pub fn write(&self, buffer: Buffer, grant: Grant, offset: u64) {
        self.begin(Kind::Write(grant, offset), buffer);
    }

    /// Fills a buffer from a grant, from `offset` on.
    pub fn read(&self, buffer: Buffer, grant: Grant, offset: u64) {
        self.begin(Kind::Read(grant, offset), buffer);
    }

    /// The next event, or none within `timeout`. A channel that has ended first gives back every
    /// buffer, and then fails with the cause.
    pub fn wait(&self, timeout: Duration) -> Result<Option<Event>> {
        let (began, mut engine) = (Instant::now(), self.runtime.shared.lock());
        loop {
            let (channel, resources) = engine.parts(self.key);
            if let Some((event, happened)) = channel.events.pop_front() {
                if happened > began {
                    resources.placer.note_latency(
                        numa::current_node(),
                        channel.place.node,
                        happened.elapsed(),
                    );
                }
                return Ok(Some(event));
            } else if let Some(error) = &channel.failure {
                return Err(error.clone());
            }
            let Some(left) = timeout.checked_sub(began.elapsed()) else { return Ok(None) };
            channel.waiters += 1;
            let news = channel.news.clone();
            engine = news.wait_timeout(engine, left).expect("no holder of the lock panics").0;
            engine.parts(self.key).0.waiters -= 1;
        }
    }

    /// The state of each of its QPs.
    pub fn records(&self) -> Vec<QueueRecord> {
        self.runtime.shared.lock().records(self.key)
    }

    /// Gives one of its lanes a new QP, and so most likely another path. No message is lost.
    pub fn replace_qp(&self, lane: usize) {
        self.runtime.shared.lock().on_channel(self.key, |channel, resources| {
            if lane < channel.lanes.len() { channel.renew(resources, lane) } else { Ok(()) }
        });
    }

    fn begin(&self, kind: Kind, buffer: Buffer) {
        let is_foreign = matches!(kind, Kind::Write(grant, _) | Kind::Read(grant, _) if grant.channel != self.key);
        let refusal = is_foreign.then(|| Error::Invalid("the grant is another channel's".into()));
        self.with(buffer, |channel, _, buffer| {
            channel.operations.add(kind, buffer, refusal);
            Ok(())
        });
    }

    fn open(&self, buffer: Buffer, access: Option<Access>) -> GrantId {
        let mut id = GrantId(0);
        self.with(buffer, |channel, resources, buffer| {
            let outcome;
            (id, outcome) = channel.open(resources, buffer, access);
            outcome
        });
        id
    }

    /// Hands over a buffer, which heats the channel's records from this thread's node.
    fn with(
        &self,
        buffer: Buffer,
        work: impl FnOnce(&mut Connection, &mut Resources, Buffer) -> Result<()>,
    ) {
        assert!(buffer.is_of(&self.runtime.pool), "the buffer is from another scheduler's pool");
        let user = numa::current_node();
        self.runtime.shared.lock().on_channel(self.key, |channel, resources| {
            if channel.failure.is_none() {
                resources.placer.note(self.key, user, buffer.size() as u64);
            }
            work(channel, resources, buffer)
        });
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.runtime.shared.lock().remove(self.key);
    }
}
