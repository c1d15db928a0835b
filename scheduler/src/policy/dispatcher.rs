//! Decides which slice of whose work goes on which QP, and when.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZeroU32;
use std::time::Duration;

use super::lane::{Lane, LaneState};
use super::limits::{Limits, MAX_LANES, Weights};
use super::stripes::{Stripes, Work};
use super::tenants::{TenantId, Tenants};
use super::window::Signals;

/// A channel of one [`Dispatcher`]. No later channel has the name of one that was removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChannelId {
    slot: u32,
    serial: u32,
}

/// A piece of [`Work`] to post as one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    /// The channel that it was offered to.
    pub channel: ChannelId,
    /// The QP that takes it, from 0.
    pub lane: usize,
    /// The work's.
    pub id: u64,
    /// Where it starts, counted as the work's offset is.
    pub offset: u64,
    /// Its length.
    pub bytes: u32,
}

#[derive(Debug)]
struct Channel {
    id: ChannelId,
    tenant: TenantId,
    /// It is in its tenant's ring.
    is_waiting: bool,
    stripes: Stripes,
}

/// Shares a NIC among tenants, their channels, and the channels' lanes.
///
/// Each slice from [`next`](Self::next) comes back once, to [`complete`](Self::complete) or
/// [`abandon`](Self::abandon). Calls about a removed channel, or a lane that it lacks, do nothing.
/// Times are counted from any one start.
#[derive(Debug)]
pub struct Dispatcher {
    limits: Limits,
    tenants: Tenants,
    channels: Vec<Option<Channel>>,
    vacant: Vec<u32>,
    serial: u32,
    lanes: usize,
    /// The lanes that rest, by when they end.
    resting: BinaryHeap<Reverse<(u64, ChannelId, usize)>>,
    in_flight: u64,
}

impl Dispatcher {
    /// One with no tenants.
    pub fn new(limits: Limits) -> Self {
        Self {
            limits: limits.workable(),
            tenants: Tenants::default(),
            channels: Vec::new(),
            vacant: Vec::new(),
            serial: 0,
            lanes: 0,
            resting: BinaryHeap::new(),
            in_flight: 0,
        }
    }

    /// Adds a tenant. While the budget holds them back, tenants send in proportion to weight.
    pub fn add_tenant(&mut self, weight: NonZeroU32) -> TenantId {
        self.tenants.add(weight)
    }

    /// Adds a channel, whose lanes are all usable.
    ///
    /// # Panics
    /// Unless it has from 1 to [`MAX_LANES`] lanes, and the tenant is this dispatcher's.
    pub fn add_channel(&mut self, tenant: TenantId, lanes: usize) -> ChannelId {
        assert!((1..=MAX_LANES).contains(&lanes), "{lanes} lanes is not from 1 to {MAX_LANES}");
        self.tenants.add_channel(tenant);
        self.lanes += lanes;
        self.resting.reserve(self.lanes - self.resting.len());
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.channels.push(None);
            self.channels.len() as u32 - 1
        });
        self.serial = self.serial.wrapping_add(1);
        let id = ChannelId { slot, serial: self.serial };
        let stripes = Stripes::new(lanes, &self.limits);
        self.channels[slot as usize] = Some(Channel { id, tenant, is_waiting: false, stripes });
        id
    }

    /// Removes a channel, with its queued work and what it has in flight.
    pub fn remove_channel(&mut self, channel: ChannelId) {
        let slot = self.channels.get_mut(channel.slot as usize);
        let Some(removed) = slot.and_then(|it| it.take_if(|it| it.id == channel)) else { return };
        self.tenants.remove_channel(removed.tenant, channel.slot);
        self.resting.retain(|&Reverse((_, it, _))| it != channel);
        self.in_flight -= removed.stripes.in_flight;
        self.lanes -= removed.stripes.lanes.len();
        self.vacant.push(channel.slot);
    }

    /// Queues work behind the channel's other work.
    #[inline]
    pub fn offer(&mut self, channel: ChannelId, work: Work) {
        self.change(channel, |stripes, _| stripes.offer(work));
    }

    /// The next slice to post, if the budget and a window have room for one.
    #[inline]
    pub fn next(&mut self, now: Duration) -> Option<Slice> {
        self.end_rests(now);
        if self.in_flight + u64::from(self.limits.slice_bytes) > self.limits.budget {
            return None;
        }
        loop {
            let channel = self.channels[self.tenants.first()? as usize].as_mut()?;
            // Its lanes may have closed while it waited.
            let cut = channel.stripes.cut(nanos(now), &self.limits);
            let bytes = cut.map_or(0, |(_, work)| work.bytes as u32);
            channel.is_waiting = channel.stripes.is_ready(&self.limits);
            self.tenants.end_turn(bytes, channel.is_waiting);
            if let Some((lane, Work { id, offset, .. })) = cut {
                self.in_flight += u64::from(bytes);
                return Some(Slice { channel: channel.id, lane, id, offset, bytes });
            }
        }
    }

    /// When [`next`](Self::next) may give a slice though nothing else has happened.
    pub fn next_wake(&self) -> Option<Duration> {
        self.resting.peek().map(|&Reverse((at, ..))| Duration::from_nanos(at))
    }

    /// A slice has completed, `delay` after it was posted.
    #[inline]
    pub fn complete(&mut self, slice: Slice, delay: Duration, now: Duration) {
        let now = nanos(now);
        let rest = self.release(slice, |stripes, limits| {
            // A clock too coarse to time it would make every other delay look endless.
            (!delay.is_zero()).then(|| stripes.learn(slice.lane, nanos(delay), now, limits))?
        });
        if let Some(rest) = rest.flatten() {
            self.resting.push(Reverse((now.saturating_add(rest), slice.channel, slice.lane)));
        }
    }

    /// A slice has failed. The caller offers it again if it wants.
    pub fn abandon(&mut self, slice: Slice) {
        self.release(slice, |_, _| ());
    }

    /// Stops or starts giving a lane work. One that becomes usable is a new QP, and starts afresh.
    pub fn set_usable(&mut self, channel: ChannelId, lane: usize, usable: bool) {
        self.change_lane(channel, lane, |lane, limits| {
            if usable && !lane.is_usable {
                lane.renew(limits);
            }
            lane.is_usable = usable;
        });
    }

    /// Gives a new QP the weight that others have learned for its peer, and not that of a perfect path.
    pub fn assume_weight(&mut self, channel: ChannelId, lane: usize, weight: f64) {
        self.change_lane(channel, lane, |lane, limits| {
            if limits.weights == Weights::Learned && weight.is_finite() {
                lane.weight = weight.max(1.0);
            }
        });
    }

    /// The share of the budget that is in flight.
    pub fn credit_use(&self) -> f32 {
        self.in_flight as f32 / self.limits.budget as f32
    }

    /// Takes the card's report on a lane. Reports without congestion count too: they end caution.
    pub fn signal(&mut self, channel: ChannelId, lane: usize, signals: Signals, now: Duration) {
        self.change_lane(channel, lane, |lane, limits| {
            lane.window.signal(signals, nanos(now), limits);
            lane.fit_window(limits);
        });
    }

    /// A lane's state. One that does not exist is all zeros.
    pub fn lane(&self, channel: ChannelId, lane: usize) -> LaneState {
        let found = self.channels.get(channel.slot as usize).and_then(Option::as_ref);
        let lane = found.filter(|it| it.id == channel).and_then(|it| it.stripes.lanes.get(lane));
        lane.map(Lane::state).unwrap_or_default()
    }

    #[inline]
    fn end_rests(&mut self, now: Duration) {
        while let Some(&Reverse((at, channel, lane))) = self.resting.peek()
            && at <= nanos(now)
        {
            self.resting.pop();
            self.change_lane(channel, lane, |lane, _| lane.is_resting = false);
        }
    }

    /// Takes a slice out of flight, and if it was there, goes on with `then`.
    #[inline]
    fn release<T>(
        &mut self,
        slice: Slice,
        then: impl FnOnce(&mut Stripes, &Limits) -> T,
    ) -> Option<T> {
        let result = self.change(slice.channel, |stripes, limits| {
            stripes.release(slice.lane, slice.bytes, limits).then(|| then(stripes, limits))
        })??;
        self.in_flight -= u64::from(slice.bytes);
        Some(result)
    }

    fn change_lane(&mut self, id: ChannelId, lane: usize, change: impl FnOnce(&mut Lane, &Limits)) {
        self.change(id, |stripes, limits| stripes.change(lane, limits, |it| change(it, limits)));
    }

    /// Changes a channel, and lets it wait for a turn if that leaves it ready.
    #[inline]
    fn change<T>(
        &mut self,
        id: ChannelId,
        change: impl FnOnce(&mut Stripes, &Limits) -> T,
    ) -> Option<T> {
        let channel = self.channels.get_mut(id.slot as usize)?.as_mut().filter(|it| it.id == id)?;
        let result = change(&mut channel.stripes, &self.limits);
        if !channel.is_waiting && channel.stripes.is_ready(&self.limits) {
            channel.is_waiting = true;
            self.tenants.enqueue(channel.tenant, id.slot);
        }
        Some(result)
    }
}

#[inline]
fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}
