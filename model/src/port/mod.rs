//! All that one port has to itself: its buffer, queues, flow control, rate limits and counters.

mod buffer;
mod counters;
mod obey;
mod pauser;
mod policer;
mod queues;
mod stopwatch;

use heddle_abi::headers::{FCS_BYTES, Pfc};
use heddle_abi::settings::{PRIORITIES, PortSettings, PrioritySettings};
use heddle_abi::{Counter, PriorityCounter, Sizes};

pub use buffer::cells;
pub use counters::Counters;
pub use queues::{EXPRESS, Queued};

/// A set of priorities: bit `p` stands for priority `p`.
type Priorities = u8;

/// The members of a set, lowest first.
fn each(mut set: Priorities) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then_some(set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}

/// A port's part of the settings.
#[derive(Default)]
struct Settings {
    port: PortSettings,
    priorities: [PrioritySettings; PRIORITIES],
    lossless: Priorities,
    weighted: Priorities,
}

#[derive(Default)]
pub struct Port {
    pub counters: Counters,
    pub buffer: buffer::Buffer,
    pub policer: policer::Policer,
    /// The last frame that it sent was the host's.
    pub injected_last: bool,
    settings: Settings,
    queues: queues::Queues,
    obedience: obey::Obedience,
    pauser: pauser::Pauser,
}

impl Port {
    pub fn configure(
        &mut self,
        port: PortSettings,
        priorities: [PrioritySettings; PRIORITIES],
        now_ns: u64,
    ) {
        let those = |are: fn(&PrioritySettings) -> bool| {
            priorities.iter().rfold(0, |set, priority| set << 1 | u8::from(are(priority)))
        };
        let (lossless, weighted) = (those(|it| it.lossless), those(|it| it.weight != 0));
        self.settings = Settings { port, priorities, lossless, weighted };
        self.queues.forget_credit(!weighted);
        for priority in 0..PRIORITIES {
            self.buffer.check_thresholds(priority, &self.settings);
        }
        self.review(now_ns);
    }

    /// When a pause, the watchdog or a refresh next falls due.
    #[inline]
    pub fn timer(&self) -> u64 {
        self.obedience.timer().min(self.pauser.timer())
    }

    /// Whether its timers can make it send.
    pub fn is_busy(&self) -> bool {
        self.queues.waiting() != 0 || self.pauser.is_pausing()
    }

    #[inline]
    pub fn advance(&mut self, now_ns: u64) {
        while self.timer() <= now_ns {
            self.review(self.timer());
        }
    }

    fn review(&mut self, now_ns: u64) {
        self.review_obedience(now_ns);
        self.review_pauser(now_ns);
    }

    fn review_obedience(&mut self, now_ns: u64) {
        let storms = self.obedience.review(self.queues.waiting(), &self.settings, now_ns);
        self.counters[Counter::TxPauseStormErrorEvents] += storms;
    }

    fn review_pauser(&mut self, now_ns: u64) {
        self.pauser.review(self.buffer.above_xoff(), self.settings.lossless, now_ns);
    }

    pub fn is_lossless(&self, priority: u8) -> bool {
        self.settings.lossless >> priority & 1 == 1
    }

    pub fn is_paused(&self, priority: u8) -> bool {
        self.obedience.blocked() >> priority & 1 == 1
    }

    /// For how long its peer has paused a priority, in all.
    #[inline]
    pub fn paused_ns(&self, priority: u8, now_ns: u64) -> u64 {
        self.obedience.paused_ns(priority.into(), now_ns)
    }

    /// Takes in a PFC frame that it has received.
    pub fn hear(&mut self, pfc: &Pfc, now_ns: u64) {
        for priority in each(pfc.priorities) {
            self.counters[(priority as u8, PriorityCounter::RxPause)] += 1;
        }
        self.obedience.hear(pfc, &self.settings, now_ns);
        self.review_obedience(now_ns);
    }

    #[inline]
    pub fn count_received(&mut self, priority: u8, length: usize) {
        self.counters[(priority, PriorityCounter::RxPackets)] += 1;
        self.counters[(priority, PriorityCounter::RxBytes)] += (length + FCS_BYTES) as u64;
    }

    /// Whether there is room for a frame. If not, it counts as discarded.
    #[inline]
    pub fn claim_room(&mut self, priority: u8, length: usize, sizes: &Sizes) -> bool {
        let has_room = self.buffer.fits(length, sizes)
            && !self.buffer.is_full(priority.into(), &self.settings);
        if !has_room {
            self.counters[(priority, PriorityCounter::RxBufDiscard)] += 1;
        }
        has_room
    }

    /// That of a priority's queue, in beats.
    pub fn depth(&self, priority: u8) -> u32 {
        self.queues.depth(priority.into())
    }

    /// Pauses its sender for a span, on behalf of a rate limit.
    pub fn hold(&mut self, priority: u8, span_ns: u64, now_ns: u64) {
        self.pauser.hold(priority.into(), now_ns + span_ns);
        self.review_pauser(now_ns);
    }

    /// Gives cells to a frame that it has received, and that joins a queue of either port.
    #[inline]
    pub fn take_up(&mut self, priority: u8, length: usize, now_ns: u64) {
        self.buffer.fill(length);
        self.charge(priority, buffer::cells(length) as isize, now_ns);
    }

    /// That frame has left its queue. Its cells are in use until they are freed.
    #[inline]
    pub fn give_up(&mut self, priority: u8, length: usize, now_ns: u64) {
        self.charge(priority, -(buffer::cells(length) as isize), now_ns);
    }

    #[inline]
    fn charge(&mut self, priority: u8, cells: isize, now_ns: u64) {
        let above_xoff = self.buffer.above_xoff();
        self.buffer.charge(priority.into(), cells, &self.settings);
        if (above_xoff ^ self.buffer.above_xoff()) & self.settings.lossless != 0 {
            self.review_pauser(now_ns);
        }
    }

    /// Whether a frame with this draw is marked on joining a queue.
    #[inline]
    pub fn marks(&self, queue: u8, draw: u32) -> bool {
        let marking = self.settings.priorities[usize::from(queue)].marking;
        let depth = self.queues.depth(queue.into());
        let threshold =
            u32::from(marking.least) + ((u32::from(marking.span) * (draw & 0xFFFF)) >> 16);
        let lucky = draw >> 17 < marking.chance.into();
        marking.most != 0 && (depth > marking.most.into() || (lucky && depth > threshold))
    }

    #[inline]
    pub fn enqueue(&mut self, queue: usize, frame: Queued, now_ns: u64) {
        self.queues.push(queue, frame);
        if self.obedience.blocked() != 0 {
            self.review_obedience(now_ns);
        }
    }

    /// Whether it has a PFC frame or a queued frame that may go.
    #[inline]
    pub fn has_frame(&self) -> bool {
        self.pauser.has_frame() || self.queues.has_ready(self.obedience.blocked())
    }

    #[inline]
    pub fn take_pause(&mut self, now_ns: u64) -> Option<Vec<u8>> {
        let (named, frame) = self.pauser.take(self.settings.port.mac, now_ns)?;
        self.counters[Counter::TxPauseCtrlPhy] += 1;
        for priority in each(named) {
            self.counters[(priority as u8, PriorityCounter::TxPause)] += 1;
        }
        self.review_pauser(now_ns);
        Some(frame)
    }

    #[inline]
    pub fn dequeue(&mut self) -> Option<Queued> {
        let (queue, frame) = self.queues.pop(self.obedience.blocked(), &self.settings)?;
        let priority = if queue == EXPRESS { frame.priority } else { queue as u8 };
        self.counters[(priority, PriorityCounter::TxPackets)] += 1;
        self.counters[(priority, PriorityCounter::TxBytes)] +=
            (frame.bytes.len() + FCS_BYTES) as u64;
        Some(frame)
    }

    /// The counter at one of its places in BAR0.
    pub fn counter(&self, place: u32, now_ns: u64) -> u64 {
        match counters::priority_counter_at(place) {
            Some((priority, PriorityCounter::RxPauseDuration)) => self.paused_ns(priority, now_ns),
            Some((priority, PriorityCounter::TxPauseDuration)) => {
                self.pauser.paused_ns(priority.into(), now_ns)
            }
            _ => self.counters.at(place),
        }
    }
}
