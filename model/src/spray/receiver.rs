//! The receiving end of a stream: it restores the order, and tells the sender what it sees.

use std::collections::VecDeque;

use heddle_abi::spray::receiver::{LEAST_UNITS, REPORT_RELEASED, REPORT_TICKS, REPORT_UNITS};
use heddle_abi::spray::{Echo, Feedback, Kind, MOST_KEPT_FRAMES, PATHS, Passed, Trailer, units};
use heddle_abi::{Counter, Sizes};

use super::{Addresses, Context, Effect, Message, Tick};
use crate::NEVER;
use crate::port::cells;
use crate::stored::Stowed;

/// The units of one step of lateness.
const LATE_UNITS: u32 = 64;

/// A wrapped frame that has its cells.
pub struct Arrival {
    pub bytes: Vec<u8>,
    pub priority: u8,
    /// The fabric has marked it, or the NIC is far behind.
    pub is_congested: bool,
}

/// What all streams share for the frames that wait for an earlier one.
pub struct Room {
    free_rings: usize,
    cells: usize,
}

impl Room {
    pub fn new(sizes: Sizes) -> Self {
        Self { free_rings: sizes.reorder_rings(), cells: 0 }
    }
}

struct Early {
    arrival: Arrival,
    path: u8,
    came: Tick,
}

fn unstow((mut early, stowed): (Early, Stowed)) -> Early {
    stowed.give_back(&mut early.arrival.bytes);
    early
}

#[derive(Default)]
struct Stream {
    epoch: u16,
    /// As it is next sent.
    feedback: Feedback,
    echoes: [Echo; PATHS],
    /// That of its feedback.
    port: u16,
    /// One past the highest sequence number that has come.
    frontier: u16,
    /// From the first missing frame on. It is empty if none waits.
    early: VecDeque<Option<(Early, Stowed)>>,
    stalled_since: Tick,
    unreported: u16,
    report_at: Option<Tick>,
    /// Feedback follows when no frame waits any more.
    owes_report: bool,
}

#[derive(Default)]
pub struct Receiver {
    stream: Option<Stream>,
    passed: [Passed; PATHS],
}

/// Counts a card-to-card frame that is of no use, and frees what it wraps.
pub fn refuse(arrival: Option<Arrival>, reason: Counter, context: &mut Context) {
    context.count(reason);
    context.effects.extend(arrival.map(Effect::Discard));
}

impl Receiver {
    pub fn passed(&self, path: usize) -> Passed {
        self.passed[path]
    }

    /// Accepts a probe. One that is repeated changes only the path of the answer.
    pub fn open(&mut self, probe: &Trailer, context: &mut Context) {
        if self.stream.as_ref().is_some_and(|stream| stream.epoch != probe.epoch) {
            self.close(context);
        }
        let stream = self.stream.get_or_insert_default();
        (stream.epoch, stream.feedback.time) = (probe.epoch, probe.time);
        (stream.port, stream.report_at) = (context.draw_port(), Some(context.now));
    }

    pub fn close(&mut self, context: &mut Context) {
        let Some(Stream { early, .. }) = self.stream.take() else { return };
        context.room.free_rings += usize::from(!early.is_empty());
        for Early { arrival, .. } in early.into_iter().flatten().map(unstow) {
            context.room.cells -= cells(arrival.bytes.len());
            refuse(Some(arrival), Counter::RxSprayDiscards, context);
        }
    }

    pub fn arrive(&mut self, arrival: Arrival, trailer: &Trailer, context: &mut Context) {
        let Some(stream) = self.stream.as_mut().filter(|stream| stream.epoch == trailer.epoch)
        else {
            return refuse(Some(arrival), Counter::RxSprayStrays, context);
        };
        let ahead = trailer.sequence.wrapping_sub(stream.feedback.release);
        let is_new =
            ahead < MOST_KEPT_FRAMES && stream.early.get(ahead.into()).is_none_or(Option::is_none);
        stream.observe(&arrival, trailer, is_new, context.now);
        let early = Early { arrival, path: trailer.path, came: context.now };
        let mut reports = trailer.urgent || stream.unreported >= REPORT_UNITS;
        if !is_new {
            // Its sender may have missed feedback.
            (stream.port, reports) = (context.draw_port(), true);
            refuse(Some(early.arrival), Counter::RxSprayDuplicates, context);
        } else if ahead == 0 {
            reports |= stream.deliver(early, &mut self.passed, context) >= REPORT_RELEASED.into();
        } else {
            stream.hold(early, ahead.into(), context);
        }
        reports |= stream.owes_report && stream.early.is_empty();
        stream.owes_report = (stream.owes_report || trailer.urgent) && !stream.early.is_empty();
        if reports {
            stream.report_at = Some(context.now);
        }
    }

    /// Runs its timers, and returns when they are next due.
    pub fn review(&mut self, addresses: &Addresses, context: &mut Context) -> Tick {
        let Some(stream) = &mut self.stream else { return NEVER };
        let gives_up_at = match stream.early.is_empty() {
            true => NEVER,
            false => stream.stalled_since + Tick::from(context.settings.silence),
        };
        if context.now >= gives_up_at {
            self.close(context);
            return NEVER;
        }
        if stream.report_at.take_if(|at| *at <= context.now).is_some() {
            stream.unreported = 0;
            stream.feedback.serial = stream.feedback.serial.wrapping_add(1);
            let Stream { epoch, feedback, echoes, port, .. } = *stream;
            let trailer = Trailer { kind: Kind::Feedback, epoch, ..Trailer::default() };
            context.cause(Effect::Send(*addresses, Message { port, trailer, feedback, echoes }));
        }
        stream.report_at.unwrap_or(NEVER).min(gives_up_at)
    }
}

impl Stream {
    /// Notes what a frame tells of its path.
    fn observe(&mut self, arrival: &Arrival, trailer: &Trailer, is_new: bool, now: Tick) {
        let units = units(arrival.bytes.len());
        let after = trailer.sequence.wrapping_add(1);
        if is_new && after.wrapping_sub(self.frontier) as i16 > 0 {
            self.frontier = after;
        }
        let echo = &mut self.echoes[usize::from(trailer.path)];
        if trailer.sent.wrapping_sub(echo.sent) as i16 > 0 {
            // A repair is late through no fault of its path.
            let overtaken =
                if trailer.urgent || !is_new { 0 } else { self.frontier.wrapping_sub(after) };
            let late = u32::from(overtaken) * u32::from(units) / LATE_UNITS;
            *echo = Echo { sent: trailer.sent, late: late.min(u8::MAX.into()) as u8 };
        }
        if arrival.is_congested {
            self.feedback.marked = self.feedback.marked.wrapping_add(units);
        }
        self.feedback.time = trailer.time;
        self.unreported += units.max(LEAST_UNITS);
        self.report_at.get_or_insert(now + Tick::from(REPORT_TICKS));
    }

    /// Delivers the frame that is next, and those that waited for it. Returns their units.
    fn deliver(&mut self, next: Early, passed: &mut [Passed; PATHS], context: &mut Context) -> u32 {
        let had_ring = self.early.pop_front().is_some();
        let (mut next, mut released) = (Some(next), 0);
        while let Some(Early { arrival, path, came }) = next {
            let (passed, units) = (&mut passed[usize::from(path)], units(arrival.bytes.len()));
            passed.frames += 1;
            passed.units += u64::from(units);
            passed.held += context.now - came;
            released += u32::from(units);
            self.feedback.release = self.feedback.release.wrapping_add(1);
            context.cause(Effect::Deliver(arrival));
            next = self.early.front_mut().and_then(Option::take).map(unstow);
            if let Some(Early { arrival, .. }) = &next {
                context.room.cells -= cells(arrival.bytes.len());
                self.early.pop_front();
            }
        }
        context.room.free_rings += usize::from(had_ring && self.early.is_empty());
        self.stalled_since = context.now;
        released
    }

    fn hold(&mut self, mut early: Early, ahead: usize, context: &mut Context) {
        let (room, needs_ring) = (&mut context.room, self.early.is_empty());
        if room.cells >= context.settings.early_limit.into() || needs_ring && room.free_rings == 0 {
            return refuse(Some(early.arrival), Counter::RxSprayDiscards, context);
        }
        if needs_ring {
            (room.free_rings, self.stalled_since) = (room.free_rings - 1, context.now);
        }
        room.cells += cells(early.arrival.bytes.len());
        self.early.resize_with(self.early.len().max(ahead + 1), || None);
        let stowed = Stowed::take_from(&mut early.arrival.bytes);
        self.early[ahead] = Some((early, stowed));
    }
}
