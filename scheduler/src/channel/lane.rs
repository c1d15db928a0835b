//! One QP of a channel, with all that the NIC may touch through it.

#![allow(unsafe_code, reason = "this file keeps the promises of posting")]

use std::collections::VecDeque;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::courier::{ENVELOPE_BYTES, Envelope};
use super::{Access, GrantId};
use crate::memory::{Buffer, Pool};
use crate::numa::Place;
use crate::policy::Slice;
use crate::verbs::{
    Bounds, CompletionQueue, Device, Endpoint, Local, Path, QueuePair, Request, Window,
};
use crate::{Error, Result};

/// The requests that a QP can have posted.
pub const REQUESTS: usize = 64;
/// Its receives, and the most envelopes that it has under way.
pub const RECEIVES: usize = 16;

/// What a request is for.
pub enum Job {
    Envelope(#[expect(dead_code, reason = "the NIC reads it")] Buffer),
    /// With the time at which it was chosen.
    Slice(Slice, Duration),
    Bind(GrantId),
    Invalidate(GrantId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// The peer has been told of it.
    Offered,
    /// It can receive.
    Connected,
    /// So can the peer's.
    Up,
}

/// A channel drops its lanes before any buffer that they were given.
pub struct Lane {
    // In the order of dropping: a bound window holds its QP, and the QP uses the buffers.
    windows: FxHashMap<GrantId, Window>,
    spare_windows: Vec<Window>,
    pair: QueuePair,
    /// The first `posted` of these are, and the rest wait for their turn.
    jobs: VecDeque<(Request, Job)>,
    posted: usize,
    is_soft_roce: bool,
    envelopes: usize,
    receives: VecDeque<Buffer>,
    /// Names this QP in completions, for good. It is even, and the id of a receive is one more.
    pub token: u64,
    pub phase: Phase,
    pub peer_qp: Option<u32>,
    pub flow_label: u32,
    /// Where its buffers and its polling thread are.
    pub place: Place,
    /// It takes no more data, and is replaced even if its channel moves back.
    pub is_leaving: bool,
    /// The binds that must complete before the peer may use it for data.
    pub rebinding: usize,
    /// The CE marks that cards have seen on its packets.
    pub ce_marks: u64,
    /// The bytes of data that it has carried.
    pub bytes: u64,
}

impl Lane {
    /// A QP at this place. Its label and first PSN are taken from `random`.
    pub fn new(
        device: &Device,
        queue: &CompletionQueue,
        (pool, place): (&Pool, Place),
        token: u64,
        random: u64,
    ) -> Result<Self> {
        let mut lane = Self {
            windows: FxHashMap::default(),
            spare_windows: Vec::new(),
            pair: QueuePair::new(device, queue, [REQUESTS, RECEIVES], (random >> 40) as u32)?,
            jobs: VecDeque::new(),
            posted: 0,
            is_soft_roce: device.hardware.is_none(),
            envelopes: 0,
            receives: VecDeque::new(),
            token,
            phase: Phase::Offered,
            peer_qp: None,
            flow_label: Self::label(random),
            place,
            is_leaving: false,
            rebinding: 0,
            ce_marks: 0,
            bytes: 0,
        };
        (0..RECEIVES).try_for_each(|_| lane.expect(pool.get_on(place.node, ENVELOPE_BYTES)?))?;
        Ok(lane)
    }

    /// The kernel folds a label's top 6 bits into its low 14 to make the UDP source port. With none of
    /// those, labels that differ give ports that do. Zero would have it choose.
    pub fn label(random: u64) -> u32 {
        (random % 0x3FFF) as u32 + 1
    }

    /// The token of the lane that has posted a request or a receive with this id.
    pub fn token_of(id: u64) -> u64 {
        id & !1
    }

    pub fn endpoint(&self) -> Endpoint {
        self.pair.endpoint()
    }

    pub fn connect(&mut self, path: &Path, peer: Endpoint) -> Result<()> {
        (self.phase, self.peer_qp) = (Phase::Connected, Some(peer.qp));
        self.pair.connect(path, peer, self.flow_label)
    }

    /// The requests that are not complete.
    pub fn load(&self) -> usize {
        self.jobs.len()
    }

    pub fn takes_envelope(&self) -> bool {
        self.phase == Phase::Up && self.envelopes < RECEIVES
    }

    pub fn send(&mut self, envelope: &Envelope, mut buffer: Buffer) -> Result<()> {
        let length = postcard::to_slice(envelope, &mut buffer).expect("any fits").len();
        self.envelopes += 1;
        self.submit(Request::Send(Local::of(&buffer, 0, length as u32)), Job::Envelope(buffer))
    }

    /// Takes the envelope whose receive has completed.
    pub fn receive(&mut self, bytes: u32) -> Result<Envelope> {
        let buffer = self.receives.pop_front().expect("each completion has its receive");
        let envelope = postcard::from_bytes(&buffer[..bytes as usize]);
        self.expect(buffer)?;
        envelope.map_err(|error| {
            Error::Protocol(format!("sent a record that cannot be read ({error})"))
        })
    }

    /// The caller keeps the buffer, untouched, until the window is closed or the lane dropped.
    pub fn open(
        &mut self,
        device: &Device,
        id: GrantId,
        (buffer, bounds): (&Buffer, &Bounds),
        access: Access,
    ) -> Result<()> {
        let mut window = self.spare_windows.pop().map_or_else(|| Window::new(device), Ok)?;
        let request = window.bind(buffer, bounds, access);
        self.windows.insert(id, window);
        self.submit(request, Job::Bind(id))
    }

    /// The key of this opening, until its window is closed.
    pub fn key(&self, id: GrantId) -> Option<u32> {
        self.windows.get(&id).map(Window::key)
    }

    /// Starts to close the opening's window, if it has one here.
    pub fn close(&mut self, id: GrantId) -> Result<()> {
        self.key(id)
            .map_or(Ok(()), |key| self.submit(Request::Invalidate(key), Job::Invalidate(id)))
    }

    /// The caller keeps the request's buffer, untouched, until the job is finished or the lane dropped.
    pub fn submit(&mut self, request: Request, job: Job) -> Result<()> {
        self.jobs.push_back((request, job));
        self.post()
    }

    /// The oldest job, which is the one that a completion is for.
    pub fn oldest(&self) -> Option<&Job> {
        self.jobs.front().map(|(_, job)| job)
    }

    /// Takes the oldest job, which has succeeded.
    pub fn finish(&mut self) -> Result<Job> {
        let (_, job) = self.jobs.pop_front().expect("each completion has its request");
        self.posted -= 1;
        match job {
            Job::Envelope(_) => self.envelopes -= 1,
            Job::Slice(slice, _) => self.bytes += u64::from(slice.bytes),
            Job::Invalidate(id) => self.spare_windows.extend(self.windows.remove(&id)),
            Job::Bind(_) => {}
        }
        self.post().map(|()| job)
    }

    /// Its jobs, the oldest first.
    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().map(|(_, job)| job)
    }

    fn post(&mut self) -> Result<()> {
        while let Some(&(request, _)) = self.jobs.get(self.posted)
            && self.may_post(request)
        {
            // SAFETY: the lane holds an envelope's buffer and each window until then, and `open`
            // and `submit` ask the same of the other buffers' holders.
            unsafe { self.pair.post(self.token, request) }?;
            self.posted += 1;
        }
        Ok(())
    }

    /// When Soft-RoCE sends a request again, it also repeats any bind behind it. That fails, and
    /// after a second timeout the QP completes nothing more. Its own wait for the requests ahead of
    /// an invalidation can miss their end. So both wait here.
    fn may_post(&self, request: Request) -> bool {
        let Some(last) = self.posted.checked_sub(1) else { return true };
        let must_wait = match (self.jobs[last].0, request) {
            (Request::Bind(_), Request::Bind(_)) => false,
            (_, Request::Bind(_) | Request::Invalidate(_)) => self.is_soft_roce,
            _ => false,
        };
        self.posted < REQUESTS && !must_wait
    }

    fn expect(&mut self, buffer: Buffer) -> Result<()> {
        let place = Local::of(&buffer, 0, ENVELOPE_BYTES as u32);
        self.receives.push_back(buffer);
        // SAFETY: the lane holds it, untouched, until its completion.
        unsafe { self.pair.post_receive(self.token + 1, place) }
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // A queued bind must not run on a window that has gone.
        self.pair.halt();
    }
}
