//! The NIC or switch at the far end of a cable: as slow to obey PFC as the standard allows.

use std::collections::VecDeque;
use std::iter::Peekable;
use std::time::Duration;

use heddle_abi::headers::MAX_FRAME;
use heddle_abi::settings::{PRIORITIES, WIRE_OVERHEAD};

use super::clock::{Cycles, Pacer};
use super::wires::LINE_RATE;
use crate::traffic;

/// What light takes over a metre of fibre.
pub(crate) const NANOS_PER_METRE: u64 = 5;
/// The MACs, PHYs and FEC of both ends, in one direction.
const PHY_QUANTA: u16 = 220;
/// How long a station of 100 Gb/s may go on starting frames after a pause has reached it.
const REACTION_QUANTA: u16 = 394;
const QUANTUM_BITS: u64 = 512;

/// How long a pause of so many quanta lasts.
pub fn pause_time(quanta: u16) -> Cycles {
    Cycles::from_nanos((u64::from(quanta) * QUANTUM_BITS * 1_000_000_000).div_ceil(LINE_RATE))
}

/// One of a far end's queues.
pub struct Stream {
    priority: u8,
    pacer: Pacer,
    /// The same, but on a clock that runs only as fast as the streams are served.
    turn: Pacer,
    frames: Peekable<Box<dyn Iterator<Item = Vec<u8>>>>,
}

impl Stream {
    /// Sends `frames` as fast as it can, but not while `priority` is paused.
    pub fn new(priority: u8, frames: impl IntoIterator<Item = Vec<u8>> + 'static) -> Self {
        let frames: Box<dyn Iterator<Item = _>> = Box::new(frames.into_iter());
        let pacer = Pacer::new(LINE_RATE);
        Self { priority, pacer, turn: pacer, frames: frames.peekable() }
    }

    /// Holds it to a rate on the wire.
    pub fn at(self, bits_per_second: u64) -> Self {
        let pacer = Pacer::new(bits_per_second);
        Self { pacer, turn: pacer, ..self }
    }
}

/// A receiver's buffer, which all that the card sends but PFC fills.
#[derive(Clone, Copy, Debug)]
pub struct Sink {
    /// The priority that it pauses.
    pub priority: u8,
    /// The rate at which it drains.
    pub bits_per_second: u64,
    /// It pauses the card above this many bytes...
    pub xoff: usize,
    /// ...until this many are left.
    pub xon: usize,
}

/// What is at the other end of a port's cable.
#[derive(Default)]
pub struct FarEnd {
    /// The cable's length.
    pub metres: u32,
    /// What it sends. Streams that it cannot all serve share the wire in proportion to their rates.
    pub streams: Vec<Stream>,
    /// For how long the streams send, if not to their ends.
    pub span: Option<Duration>,
    /// Frames that go before the streams', each at a time since the connection, in order.
    pub script: Vec<(Duration, Vec<u8>)>,
    /// Its buffer, if it cannot take line rate.
    pub sink: Option<Sink>,
}

/// A [`Sink`] at work.
struct Buffer {
    sink: Sink,
    /// Free when the buffer is empty.
    drain: Pacer,
    /// When each frame on the cable is in, and its bytes.
    coming: VecDeque<(Cycles, usize)>,
    /// When to repeat the XOFF in force.
    refresh_at: Option<Cycles>,
}

impl Buffer {
    /// When it will hold no more than `bytes`, if nothing comes.
    fn down_to(&self, bytes: usize) -> Cycles {
        self.drain.free_at() - Pacer::new(self.sink.bits_per_second).send(Cycles(0), bytes)
    }

    fn next_work(&self) -> Cycles {
        let frame = self.coming.front().map_or(Cycles::NEVER, |&(at, _)| at);
        self.refresh_at.map_or(frame, |at| frame.min(at).min(self.down_to(self.sink.xon)))
    }

    /// The quanta to tell the card, if any.
    fn step(&mut self, now: Cycles) -> Option<u16> {
        while let Some(&(at, bytes)) = self.coming.front().filter(|(at, _)| *at <= now) {
            self.drain.send(at, bytes);
            self.coming.pop_front();
        }
        match self.refresh_at {
            Some(_) if self.down_to(self.sink.xon) <= now => self.refresh_at.take().map(|_| 0),
            Some(at) if now < at => None,
            None if self.down_to(self.sink.xoff) <= now => None,
            _ => {
                self.refresh_at = Some(now + pause_time(u16::MAX / 2));
                Some(u16::MAX)
            }
        }
    }
}

/// A [`FarEnd`] at work.
pub(crate) struct Peer {
    /// From its MAC to the card's, or back.
    flight: Cycles,
    streams: Vec<Stream>,
    /// When the last frame's turn came, on the clock of turns.
    last_turn: Cycles,
    stops_at: Cycles,
    script: VecDeque<(Cycles, Vec<u8>)>,
    buffer: Option<Buffer>,
    /// The card's pauses that have yet to take effect: when, which priority and how many quanta.
    pauses: VecDeque<(Cycles, u8, u16)>,
    paused_until: [Cycles; PRIORITIES],
}

impl Peer {
    pub fn new(far_end: FarEnd, now: Cycles) -> Self {
        let FarEnd { metres, mut streams, span, script, sink } = far_end;
        streams.retain_mut(|stream| stream.frames.peek().is_some());
        streams.iter_mut().for_each(|stream| _ = stream.pacer.send(now, 0));
        Self {
            flight: Cycles::from_nanos(u64::from(metres) * NANOS_PER_METRE)
                + pause_time(PHY_QUANTA),
            streams,
            last_turn: Cycles(0),
            stops_at: span.map_or(Cycles::NEVER, |span| now + span.into()),
            script: script.into_iter().map(|(at, frame)| (now + at.into(), frame)).collect(),
            buffer: sink.map(|sink| Buffer {
                sink,
                drain: Pacer::new(sink.bits_per_second),
                coming: VecDeque::new(),
                refresh_at: None,
            }),
            pauses: VecDeque::new(),
            paused_until: Default::default(),
        }
    }

    /// Takes a frame whose last bit leaves the card at `end`.
    pub fn receive(&mut self, end: Cycles, frame: &[u8]) {
        let arrives = end + self.flight;
        if let Some(pauses) = traffic::pauses_in(frame) {
            let obeyed = arrives + pause_time(REACTION_QUANTA);
            self.pauses.extend(pauses.map(|(priority, quanta)| (obeyed, priority, quanta)));
        } else if let Some(buffer) = &mut self.buffer {
            buffer.coming.push_back((arrives, frame.len() + WIRE_OVERHEAD));
        }
    }

    fn ready_at(&self, stream: &Stream) -> Cycles {
        stream.pacer.free_at().max(self.paused_until[usize::from(stream.priority)])
    }

    /// `wire_free` is when its last frame has passed the card's end of the cable.
    pub fn next_work(&self, wire_free: Cycles) -> Cycles {
        let streams = self.streams.iter().map(|stream| self.ready_at(stream));
        let frame = streams.chain(self.script.front().map(|&(at, _)| at)).min();
        let work = [
            frame.map(|at| at.max(wire_free - self.flight)),
            self.pauses.front().map(|&(at, ..)| at),
            self.buffer.as_ref().map(Buffer::next_work),
        ];
        work.into_iter().flatten().fold(Cycles::NEVER, Cycles::min)
    }

    /// The frame that it starts now, if any, and when that reaches the card.
    pub fn step(&mut self, now: Cycles, wire_free: Cycles) -> Option<(Cycles, Vec<u8>)> {
        while let Some(&(at, priority, quanta)) = self.pauses.front().filter(|it| it.0 <= now) {
            self.paused_until[usize::from(priority)] = at + pause_time(quanta);
            self.pauses.pop_front();
        }
        if now >= self.stops_at {
            self.streams.clear();
        }
        let arrives = now + self.flight;
        if let Some(buffer) = &mut self.buffer
            && let Some(quanta) = buffer.step(now)
        {
            return Some((arrives, traffic::pfc(&[(buffer.sink.priority, quanta)])));
        }
        if wire_free > arrives {
            return None;
        }
        if self.script.front().is_some_and(|&(at, _)| at <= now) {
            return self.script.pop_front().map(|(_, frame)| (arrives, frame));
        }
        self.next_of_a_stream(now).map(|frame| (arrives, frame))
    }

    fn next_of_a_stream(&mut self, now: Cycles) -> Option<Vec<u8>> {
        let ready = (0..self.streams.len()).filter(|&at| self.ready_at(&self.streams[at]) <= now);
        let at = ready.min_by_key(|&at| self.streams[at].turn.free_at())?;
        // A stream makes up for having waited behind one frame of each, and for no more.
        let patience = Pacer::new(LINE_RATE).send(Cycles(0), self.streams.len() * MAX_FRAME);
        let stream = &mut self.streams[at];
        let frame = stream.frames.next()?;
        stream.pacer.send(now - patience, frame.len() + WIRE_OVERHEAD);
        self.last_turn = self.last_turn.max(stream.turn.free_at());
        stream.turn.send(self.last_turn, frame.len() + WIRE_OVERHEAD);
        if stream.frames.peek().is_none() {
            self.streams.remove(at);
        }
        Some(frame)
    }
}
