//! Pairs the frames that leave a card with those that entered it.
//!
//! Frames pass each other in the card's queues, and it sends frames of its own. So a frame is
//! known again by its length and by the header bytes that no edit changes. Frames that are alike
//! in those are paired in the order of their verdicts.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};

use heddle_abi::headers::{Bth, Ipv4, Ipv6, MAX_TAGS, Udp, VlanTag, ether_type};
use heddle_abi::{Fate, PortId};
use heddle_model::Verdict;
use rustc_hash::FxHasher;

use super::clock::Cycles;

/// When a frame passed each point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Times {
    /// Its first bit reached the receiving MAC.
    pub first_bit_in: Cycles,
    /// The core took its last beat.
    pub last_beat_in: Cycles,
    /// The core gave its verdict.
    pub verdict: Cycles,
    /// The core offered its first beat to a port, unless it was dropped.
    pub first_beat_out: Option<Cycles>,
}

/// What became of a frame.
#[derive(Clone, Copy, Debug)]
pub struct Outcome<'a> {
    /// The port that received it.
    pub port: PortId,
    /// Its flow is in the table.
    pub hit: bool,
    /// The card's verdict.
    pub fate: Fate,
    /// The port that sent it on, if one did.
    pub egress: Option<PortId>,
    /// What left; nothing if it was dropped.
    pub output: Option<&'a [u8]>,
    /// When.
    pub times: Times,
}

/// Names a frame's journey.
#[derive(Clone, Copy)]
pub(crate) struct Ticket(u64);

/// A frame that has left, and its place among all that have.
type Departure = (u64, Vec<u8>);

struct Journey {
    port: PortId,
    likeness: u64,
    times: Times,
    verdict: Option<Verdict>,
    output: Option<Departure>,
}

#[derive(Default)]
pub(crate) struct Journeys {
    /// In the order of sending.
    open: VecDeque<Journey>,
    closed: u64,
    /// By egress port: the likeness of each frame that it has yet to send.
    awaited: [VecDeque<(u64, Ticket)>; 2],
    /// By egress port: the frames that belong to no open journey.
    unpaired: [Vec<Departure>; 2],
    departures: u64,
}

impl Journeys {
    pub fn len(&self) -> usize {
        self.open.len()
    }

    pub fn begin(&mut self, port: PortId, frame: &[u8], first_bit_in: Cycles) -> Ticket {
        let (likeness, times) = (likeness(frame), Times { first_bit_in, ..Times::default() });
        self.open.push_back(Journey { port, likeness, times, verdict: None, output: None });
        Ticket(self.closed + self.open.len() as u64 - 1)
    }

    fn find(&mut self, ticket: Ticket) -> Option<&mut Journey> {
        self.open.get_mut(ticket.0.checked_sub(self.closed)? as usize)
    }

    pub fn judge(&mut self, ticket: Ticket, last_beat_in: Cycles, now: Cycles, verdict: Verdict) {
        let Some(journey) = self.find(ticket) else { return };
        journey.times = Times { last_beat_in, verdict: now, ..journey.times };
        journey.verdict = Some(verdict);
        let likeness = journey.likeness;
        if verdict.fate.leaves() {
            self.awaited[verdict.egress as usize].push_back((likeness, ticket));
        }
    }

    /// Takes a frame that has left. If it ends no journey, it is kept only if `keep` says so, and
    /// else handed back.
    pub fn end(
        &mut self,
        port: PortId,
        began: Cycles,
        frame: Vec<u8>,
        keep: bool,
    ) -> Option<Vec<u8>> {
        self.departures += 1;
        let (place, likeness) = (self.departures, likeness(&frame));
        let awaited = &mut self.awaited[port as usize];
        let found = awaited.iter().position(|&(awaited, _)| awaited == likeness);
        match found.and_then(|at| awaited.remove(at)).and_then(|(_, ticket)| self.find(ticket)) {
            Some(journey) => {
                (journey.times.first_beat_out, journey.output) = (Some(began), Some((place, frame)))
            }
            None if keep => self.unpaired[port as usize].push((place, frame)),
            None => return Some(frame),
        }
        None
    }

    /// Hands over the oldest frame's outcome, if it is known. Also returns the output's buffer.
    pub fn take_outcome<T>(
        &mut self,
        take: impl FnOnce(Outcome<'_>) -> T,
    ) -> Option<(T, Option<Vec<u8>>)> {
        let oldest = self.open.front()?;
        let Verdict { fate, egress, hit } =
            oldest.verdict.filter(|verdict| !verdict.fate.leaves() || oldest.output.is_some())?;
        let Journey { port, times, output, .. } = self.open.pop_front()?;
        self.closed += 1;
        let (egress, bytes) = (fate.leaves().then_some(egress), output.map(|(_, bytes)| bytes));
        Some((take(Outcome { port, hit, fate, egress, output: bytes.as_deref(), times }), bytes))
    }

    /// Closes every journey. What has left is then unpaired.
    pub fn forget(&mut self) {
        self.closed += self.open.len() as u64;
        self.awaited.iter_mut().for_each(VecDeque::clear);
        for Journey { verdict, output, .. } in self.open.drain(..) {
            if let Some(verdict) = verdict {
                self.unpaired[verdict.egress as usize].extend(output);
            }
        }
    }

    /// In the order of leaving.
    pub fn take_unpaired(&mut self, port: PortId) -> Vec<Vec<u8>> {
        let unpaired = &mut self.unpaired[port as usize];
        unpaired.sort_by_key(|&(place, _)| place);
        unpaired.drain(..).map(|(_, frame)| frame).collect()
    }
}

/// A hash that leaves out an IP frame's MAC addresses, traffic class, TTL, source port, checksums
/// and ICRC.
fn likeness(frame: &[u8]) -> u64 {
    const MACS: usize = 12;
    let bytes = |at: usize, count: usize| {
        let rest = frame.get(at..).unwrap_or_default();
        &rest[..count.min(rest.len())]
    };
    let is = |at, kind: u16| bytes(at, 2) == kind.to_be_bytes();
    let is_tag = |at: &usize| ether_type::TAGS.iter().any(|&kind| is(*at, kind));
    let tags = (MACS..).step_by(VlanTag::BYTES).take(MAX_TAGS).take_while(is_tag).count();
    let type_at = MACS + tags * VlanTag::BYTES;
    let ip = type_at + 2;

    let mut hasher = FxHasher::default();
    (frame.len(), bytes(MACS, ip - MACS)).hash(&mut hasher);
    let udp = if is(type_at, ether_type::IPV4) {
        (bytes(ip + 2, 6), bytes(ip + 9, 1), bytes(ip + 12, 8)).hash(&mut hasher);
        ip + bytes(ip, 1).first().map_or(0, |byte| 4 * usize::from(byte & 0xF)).max(Ipv4::BYTES)
    } else if is(type_at, ether_type::IPV6) {
        (bytes(ip + 2, 5), bytes(ip + 8, 32)).hash(&mut hasher);
        ip + Ipv6::BYTES
    } else {
        bytes(0, ip + Ipv6::BYTES).hash(&mut hasher);
        return hasher.finish();
    };
    (bytes(udp + 2, 4), bytes(udp + Udp::BYTES, Bth::BYTES)).hash(&mut hasher);
    hasher.finish()
}
