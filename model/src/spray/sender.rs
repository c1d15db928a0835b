//! The sending end of a stream: it keeps each frame until the receiver releases it.

use std::collections::VecDeque;

use heddle_abi::spray::sender::*;
use heddle_abi::spray::{
    Feedback, Kind, MOST_KEPT_FRAMES, PATHS, PairState, Passed, PathState, Phase, Trailer, units,
};
use heddle_abi::{Counter, PortId};

use super::paths::{Paths, Ticket};
use super::window::Window;
use super::{Context, Effect, Message, Tick, wire};
use crate::port::Queued;
use crate::{NEVER, Stored};

/// The smoothed round trip is kept times this, and moves by one over this of each difference.
const SMOOTHING: u32 = 8;

struct Frame {
    bytes: Stored,
    original: Option<Box<[u8]>>,
    priority: u8,
    /// When it came, or was last sent.
    time: Tick,
    ticket: Ticket,
}

impl Frame {
    fn units(&self) -> u16 {
        units(self.bytes.length())
    }
}

/// What starts afresh with each epoch.
#[derive(Default)]
struct Stream {
    paths: Paths,
    window: Window,
    /// The sequence number of the oldest kept frame.
    oldest: u16,
    latest: Feedback,
    /// In eighths of a tick.
    round_trip: u32,
    needs_repair: bool,
    /// Repairs since the last feedback.
    unanswered: u8,
    began: Tick,
    last_sent: Tick,
    /// When the wait for feedback began.
    expecting_since: Tick,
    /// When the wait for a release began.
    stalled_since: Tick,
}

#[derive(Default)]
pub struct Sender {
    /// The oldest first.
    kept: VecDeque<Frame>,
    waiting: VecDeque<Frame>,
    kept_units: u16,
    waiting_units: u16,
    /// A frame has joined a backlog while the NIC had other peers.
    is_in_the_way: bool,
    stream: Stream,
    passed: [Passed; PATHS],
    repairs: [u32; PATHS],
}

impl Sender {
    pub fn state(&self) -> PairState {
        PairState {
            window: self.stream.window.units(),
            round_trip: self.stream.round_trip,
            kept: self.kept_units,
            waiting: self.waiting_units,
            ..PairState::default()
        }
    }

    pub fn path(&self, index: usize) -> PathState {
        let (path, sent) = (self.stream.paths.each[index], self.passed[index]);
        let repairs = self.repairs[index];
        PathState { port: path.port, late: path.late, sent, repairs, ..PathState::default() }
    }

    pub fn keeps_any(&self) -> bool {
        !self.kept.is_empty()
    }

    /// Readies a stream whose probe has had this answer.
    pub fn start(&mut self, answer: &Feedback, context: &mut Context) {
        let round_trip = SMOOTHING * round_trip(answer, context);
        let paths = Paths::drawn(context);
        self.stream = Stream { paths, latest: *answer, round_trip, ..Stream::default() };
    }

    pub fn begin(&mut self, now: Tick) {
        self.stream.began = now;
    }

    pub fn push(&mut self, frame: Queued, is_shared: bool, now: Tick) {
        let Queued { bytes, original, priority, .. } = frame;
        self.is_in_the_way = is_shared && self.waiting_units > BACKLOG;
        self.waiting_units += units(bytes.len());
        let (bytes, ticket) = (Stored::new(&bytes), Ticket::default());
        self.waiting.push_back(Frame { bytes, original, priority, time: now, ticket });
    }

    /// Lets the waiting frames go as they are. Returns whether there were any.
    pub fn pass_all(&mut self, context: &mut Context) -> bool {
        for Frame { bytes, original, priority, .. } in self.waiting.drain(..) {
            let (bytes, source) = (bytes.to_vec(), PortId::Host);
            context.cause(Effect::Pass(Queued {
                bytes,
                original,
                source,
                priority,
                is_copy: false,
            }));
        }
        std::mem::take(&mut self.waiting_units) != 0
    }

    fn is_open(&self) -> bool {
        let in_flight = self.stream.paths.flight().min(self.kept_units.into());
        in_flight < self.stream.window.units().into()
            && self.kept_units < MOST_WINDOW
            && self.kept.len() < MOST_KEPT_FRAMES.into()
    }

    pub fn has_frame(&self, phase: Phase) -> bool {
        self.stream.needs_repair
            || (phase == Phase::Spraying && !self.waiting.is_empty() && self.is_open())
    }

    /// Sends the frame that it has: a repair before any other.
    pub fn send(&mut self, epoch: u16, context: &mut Context) {
        let (now, is_repair) = (context.now, std::mem::take(&mut self.stream.needs_repair));
        let (index, mark) = if is_repair { self.repair(context) } else { self.keep_next(now) };
        let (frame, stream) = (&mut self.kept[index], &mut self.stream);
        let (ticket, held) = (stream.paths.take(frame.units()), now - frame.time);
        (frame.ticket, frame.time, stream.last_sent) = (ticket, now, now);
        let passed = &mut self.passed[ticket.path];
        passed.frames += 1;
        passed.units += u64::from(frame.units());
        passed.held += if is_repair { 0 } else { held };

        let trailer = Trailer {
            kind: Kind::Data,
            epoch,
            sequence: self.stream.oldest.wrapping_add(index as u16),
            path: ticket.path as u8,
            sent: ticket.sent,
            time: now as u16,
            urgent: is_repair || (self.stream.window.units() < SMALL_WINDOW && !self.is_open()),
            ..Trailer::default()
        };
        let port = self.stream.paths.each[ticket.path].port;
        context.cause(Effect::Spray(wire::wrap(
            self.kept[index].bytes.to_vec(),
            port,
            trailer,
            mark,
        )));
    }

    fn repair(&mut self, context: &mut Context) -> (usize, bool) {
        let lost = self.kept[0].ticket;
        self.stream.paths.blame(lost, context);
        self.stream.expecting_since = context.now;
        self.repairs[lost.path] = self.repairs[lost.path].wrapping_add(1);
        context.count(Counter::TxSprayRepairs);
        (0, false)
    }

    /// Returns the frame's place, and whether it is to slow its QP down.
    fn keep_next(&mut self, now: Tick) -> (usize, bool) {
        let stream = &mut self.stream;
        if self.kept.is_empty() {
            (stream.expecting_since, stream.stalled_since) = (now, now);
            if now >= stream.last_sent + Tick::from(REST) {
                stream.window = Window::default();
            }
        }
        let frame = self.waiting.pop_front().expect("it has a frame");
        let has_waited = now > frame.time.max(stream.began) + Tick::from(LONG_WAIT);
        self.waiting_units -= frame.units();
        self.kept_units += frame.units();
        self.kept.push_back(frame);
        (self.kept.len() - 1, std::mem::take(&mut self.is_in_the_way) && has_waited)
    }

    pub fn learn(&mut self, message: &Message, context: &mut Context) {
        let (feedback, stream) = (message.feedback, &mut self.stream);
        let released = usize::from(feedback.release.wrapping_sub(stream.oldest));
        let is_new = feedback.serial.wrapping_sub(stream.latest.serial) as i16 > 0;
        if !is_new || released > self.kept.len() {
            return;
        }
        let echoed = stream.paths.learn(&message.echoes, context);
        let marked = feedback.marked.wrapping_sub(stream.latest.marked);
        stream.window.adjust(echoed, marked, !self.waiting.is_empty());
        stream.round_trip -= stream.round_trip / SMOOTHING;
        stream.round_trip += round_trip(&feedback, context);
        (stream.latest, stream.unanswered, stream.expecting_since) = (feedback, 0, context.now);
        self.free(released, context);

        let stream = &mut self.stream;
        stream.needs_repair |= self.kept.front().is_some_and(|oldest| {
            let overtaken_by = feedback.time.wrapping_sub(oldest.time as u16) as i16;
            let allowed = u32::from(OVERTAKEN) + stream.round_trip / SMOOTHING;
            stream.paths.has_passed(oldest.ticket) || i32::from(overtaken_by) > allowed as i32
        });
    }

    fn free(&mut self, frames: usize, context: &mut Context) {
        for frame in self.kept.drain(..frames) {
            self.kept_units -= frame.units();
            self.stream.oldest = self.stream.oldest.wrapping_add(1);
            (self.stream.needs_repair, self.stream.stalled_since) = (false, context.now);
            let Frame { bytes, original, priority, .. } = frame;
            context.cause(Effect::Free { length: bytes.length(), priority, original });
        }
    }

    /// Runs its timers, and returns when they are next due; or nothing, if it has given up.
    pub fn review(&mut self, context: &mut Context) -> Option<Tick> {
        if self.kept.is_empty() {
            return Some(NEVER);
        }
        let (now, stream) = (context.now, &mut self.stream);
        let gives_up_at = stream.stalled_since + Tick::from(context.settings.silence);
        if now >= gives_up_at {
            (0..self.kept.len()).for_each(|_| context.count(Counter::TxSprayAbandoned));
            self.free(self.kept.len(), context);
            return None;
        }
        let patience = UNANSWERED + 2 * stream.round_trip / SMOOTHING;
        let doublings = stream.unanswered.saturating_sub(1).min(MOST_DOUBLINGS);
        let repairs_at = stream.expecting_since + Tick::from(patience << doublings);
        if !stream.needs_repair && now >= repairs_at {
            stream.needs_repair = true;
            stream.unanswered = stream.unanswered.saturating_add(1);
        }
        Some(if stream.needs_repair { gives_up_at } else { gives_up_at.min(repairs_at) })
    }
}

/// No round trip counts as longer than the silence that ends a stream.
fn round_trip(feedback: &Feedback, context: &Context) -> u32 {
    (context.now as u16).wrapping_sub(feedback.time).min(context.settings.silence).into()
}
