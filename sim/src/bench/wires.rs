//! The wires at the card's two ports.

use std::collections::VecDeque;

use heddle_abi::PortId;
use heddle_abi::headers::{FCS_BYTES, MIN_FRAME};
use heddle_abi::settings::WIRE_OVERHEAD;
use heddle_abi::sizes::BEAT_BYTES;
use heddle_model::Verdict;

use super::cabled::Departure;
use super::clock::{Cycles, Pacer};
use super::far_end::Peer;
use super::journeys::{Journeys, Outcome, Ticket};

/// The rate of each port.
pub const LINE_RATE: u64 = 100_000_000_000;

/// A frame on one of a port's two wires, timed at the card.
#[derive(Clone, Copy, Debug)]
pub struct Passage<'a> {
    /// The port.
    pub port: PortId,
    /// The card sends it.
    pub outbound: bool,
    /// When it takes the wire.
    pub start: Cycles,
    /// When the wire is free for the next frame.
    pub end: Cycles,
    /// The frame, without FCS.
    pub frame: &'a [u8],
}

pub(crate) type Watcher = Box<dyn FnMut(Passage<'_>)>;

/// A frame on its way in.
pub(crate) struct Arrival {
    pub bytes: Vec<u8>,
    pub bad_fcs: bool,
    /// The wire as it is when the frame begins.
    #[cfg_attr(not(feature = "rtl"), expect(dead_code, reason = "only the RTL takes beats"))]
    pub start: Pacer,
    /// When its FCS is in.
    pub end: Cycles,
    /// A far end's frames have none.
    ticket: Option<Ticket>,
}

struct Port {
    inbound: Pacer,
    outbound: Pacer,
    arriving: VecDeque<Arrival>,
    /// The frames that wait for a verdict, and the times of their last beats.
    entered: VecDeque<(Option<Ticket>, Cycles)>,
    peer: Option<Peer>,
}

pub(crate) struct Wires {
    ports: [Port; 2],
    journeys: Journeys,
    /// Buffers to use again, so that steady traffic allocates nothing.
    spare: Vec<Vec<u8>>,
    pub link_up: [bool; 2],
    pub watcher: Option<Watcher>,
    pub beats_received: u64,
    pub beats_stored: u64,
    /// Frames that were meant for someone else and did not leave.
    pub dropped: u64,
    /// If there is this list, all that the card sends goes to it.
    pub departures: Option<Vec<Departure>>,
}

/// What a core uses.
impl Wires {
    /// The next frame to come in.
    pub fn arriving(&self, port: PortId) -> Option<&Arrival> {
        self.ports[port as usize].arriving.front()
    }

    /// The frames on their way in, the next first.
    pub fn upcoming(&self, port: PortId) -> impl Iterator<Item = &[u8]> {
        self.ports[port as usize].arriving.iter().map(|arrival| arrival.bytes.as_slice())
    }

    /// The core has the whole of that frame.
    pub fn enter(&mut self, port: PortId, now: Cycles) -> Option<Arrival> {
        let port = &mut self.ports[port as usize];
        let arrival = port.arriving.pop_front()?;
        port.entered.push_back((arrival.ticket, now));
        self.beats_received += arrival.bytes.len().div_ceil(BEAT_BYTES) as u64;
        Some(arrival)
    }

    /// The core judges the oldest frame that entered by `port`.
    pub fn judge(&mut self, port: PortId, now: Cycles, verdict: Verdict) {
        self.dropped += u64::from(verdict.fate.is_loss());
        if let Some((Some(ticket), entered)) = self.ports[port as usize].entered.pop_front() {
            self.journeys.judge(ticket, entered, now, verdict);
        }
    }

    /// When `port` has sent all that it was given.
    pub fn sending_until(&self, port: PortId) -> Cycles {
        self.ports[port as usize].outbound.free_at()
    }

    /// The core sends a frame, which it first offered at `began`.
    pub fn transmit(&mut self, port: PortId, began: Cycles, frame: Vec<u8>) {
        let start = self.sending_until(port).max(began);
        let Port { outbound, peer, .. } = &mut self.ports[port as usize];
        let end = outbound.send(began, frame.len() + WIRE_OVERHEAD);
        if let Some(watch) = &mut self.watcher {
            watch(Passage { port, outbound: true, start, end, frame: &frame });
        }
        if let Some(departures) = &mut self.departures {
            return departures.push(Departure { port, start, end, frame });
        }
        if let Some(peer) = peer {
            peer.receive(end, &frame);
        }
        if let Some(frame) = self.journeys.end(port, began, frame, peer.is_none()) {
            self.recycle(frame);
        }
    }

    pub fn buffer(&mut self) -> Vec<u8> {
        self.spare.pop().unwrap_or_default()
    }

    pub fn recycle(&mut self, mut buffer: Vec<u8>) {
        // Far ends bring buffers of their own, without end.
        const MOST_SPARE: usize = 8192;
        // So does a larger simulation, to each of its thousands of cards.
        const MOST_WHEN_CABLED: usize = 4;
        if self.spare.len() < if self.departures.is_some() { MOST_WHEN_CABLED } else { MOST_SPARE }
        {
            buffer.clear();
            self.spare.push(buffer);
        }
    }
}

/// What the bench uses.
impl Wires {
    pub fn new() -> Self {
        let ports = PortId::ALL.map(|_| Port {
            inbound: Pacer::new(LINE_RATE),
            outbound: Pacer::new(LINE_RATE),
            arriving: VecDeque::new(),
            entered: VecDeque::new(),
            peer: None,
        });
        Self {
            ports,
            journeys: Journeys::default(),
            spare: Vec::new(),
            link_up: [true; 2],
            watcher: None,
            beats_received: 0,
            beats_stored: 0,
            dropped: 0,
            departures: None,
        }
    }

    /// When the wire to `port` has carried all that was queued for it.
    pub fn free_at(&self, port: PortId) -> Cycles {
        self.ports[port as usize].inbound.free_at()
    }

    /// Queues a frame whose outcome can be taken.
    pub fn queue(&mut self, port: PortId, frame: &[u8], bad_fcs: bool, earliest: Cycles) {
        let ticket = self.journeys.begin(port, frame, self.free_at(port).max(earliest));
        let mut bytes = self.buffer();
        bytes.extend_from_slice(frame);
        self.carry(port, bytes, bad_fcs, earliest, Some(ticket));
    }

    pub fn carry(
        &mut self,
        port: PortId,
        bytes: Vec<u8>,
        bad_fcs: bool,
        earliest: Cycles,
        ticket: Option<Ticket>,
    ) {
        let Port { inbound, arriving, .. } = &mut self.ports[port as usize];
        inbound.send(earliest, 0);
        let start = *inbound;
        // No MAC passes up fragments faster than it does whole frames.
        let end = inbound.send(earliest, bytes.len().max(MIN_FRAME) + WIRE_OVERHEAD);
        if let Some(watch) = &mut self.watcher {
            watch(Passage { port, outbound: false, start: start.free_at(), end, frame: &bytes });
        }
        let end = { start }.send(earliest, bytes.len() + FCS_BYTES);
        arriving.push_back(Arrival { bytes, bad_fcs, start, end, ticket });
    }

    pub fn connect(&mut self, port: PortId, peer: Option<Peer>) {
        self.ports[port as usize].peer = peer;
    }

    /// When a far end next has something to do.
    pub fn next_peer_work(&self) -> Cycles {
        let work = |port: &Port| Some(port.peer.as_ref()?.next_work(port.inbound.free_at()));
        self.ports.iter().filter_map(work).fold(Cycles::NEVER, Cycles::min)
    }

    /// Lets each far end start a frame.
    pub fn run_peers(&mut self, now: Cycles) {
        for port in PortId::ALL {
            let Port { inbound, peer, .. } = &mut self.ports[port as usize];
            let sent = peer.as_mut().and_then(|peer| peer.step(now, inbound.free_at()));
            if let Some((arrives, frame)) = sent {
                self.carry(port, frame, false, arrives, None);
            }
        }
    }

    pub fn outcomes_pending(&self) -> usize {
        self.journeys.len()
    }

    /// Hands over the oldest frame's outcome, if it is known.
    pub fn take_outcome<T>(&mut self, take: impl FnOnce(Outcome<'_>) -> T) -> Option<T> {
        let (taken, buffer) = self.journeys.take_outcome(take)?;
        buffer.into_iter().for_each(|buffer| self.recycle(buffer));
        Some(taken)
    }

    /// Takes what a port has sent that is no frame's outcome.
    pub fn take_made(&mut self, port: PortId) -> Vec<Vec<u8>> {
        self.journeys.take_unpaired(port)
    }

    /// Takes all that a port of a settled core has sent, and forgets every outcome.
    pub fn take_sent(&mut self, port: PortId) -> Vec<Vec<u8>> {
        // What overran the core never gets a verdict.
        self.ports.iter_mut().for_each(|port| port.entered.clear());
        self.journeys.forget();
        self.take_made(port)
    }
}
