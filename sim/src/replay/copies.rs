//! Tells a mirror's copy of a packet from a packet that was sent again.
//!
//! The two can be the same byte for byte. But a sender needs a reason to repeat itself: a NAK, an
//! earlier packet that it is resending, or a timeout.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use heddle_abi::flow::{PSN_WINDOW_BITS, Step};
use heddle_abi::{FlowKey, Nak, Order, Psn, Sample, Sequence};
use heddle_driver::{Counts, Tally};
use rustc_hash::FxHashMap;

use super::packet::Packet;

/// A repeat within this time is too soon for an acknowledgement timeout of 8 (1.05 ms) or more.
const SOON: Duration = Duration::from_millis(1);
/// How long a switch may hold a packet between two mirrored ports.
const LONGEST_QUEUE: Duration = Duration::from_millis(10);
/// A NIC sends identical CNPs a few microseconds apart, but not within this time.
const AT_ONCE: Duration = Duration::from_micros(1);
/// A copy is found if at most this many packets lie between it and its original.
const REMEMBERED_PACKETS: usize = 14_000;
const REMEMBERED_REASONS: usize = 256;
/// The mirror is taken to be copying for this many packets after a copy.
const COPYING_PACKETS: u64 = 64;
/// A sender whose IPv4 identification rises by at most this much numbers its packets.
const LARGEST_ID_STEP: u16 = 256;

/// What is remembered of one flow.
#[derive(Clone, Copy, Default)]
pub(super) struct Trail {
    /// Follows the card's, to know which copies that counts as retransmissions.
    sequence: Sequence,
    ip_id: Option<u16>,
    last_gap: Option<Gap>,
}

#[derive(Clone, Copy)]
struct Gap {
    after: Psn,
    before: Psn,
    time: Duration,
}

/// The last time that a packet was seen and was no copy.
#[derive(Clone, Copy)]
struct Sighting {
    number: u64,
    time: Duration,
    hop: u64,
    /// Its sender would have given a retransmission another IPv4 identification.
    numbered: bool,
    marked: bool,
    copied: bool,
}

/// A packet after which others are sent again.
struct Reason {
    number: u64,
    key: FlowKey,
    psn: Psn,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Nak,
    /// If it is numbered, those that follow it are too, and so are no repeats.
    Retransmission {
        numbered: bool,
    },
}

impl Reason {
    fn explains(&self, Packet { key, sample, .. }: &Packet) -> bool {
        const WINDOW: i32 = 1 << PSN_WINDOW_BITS;
        let answers = (key.src, key.dst) == (self.key.dst, self.key.src);
        let ahead = sample.psn.since(self.psn);
        match (self.kind, sample.order) {
            (Kind::Nak, Order::Reliable) => answers && ahead == 0,
            (Kind::Retransmission { numbered: false }, Order::Reliable) => {
                *key == self.key && (1..WINDOW).contains(&ahead)
            }
            (Kind::Retransmission { .. }, Order::Unordered) => {
                answers && (0..WINDOW).contains(&ahead)
            }
            _ => false,
        }
    }
}

#[derive(Default)]
pub(super) struct Copies {
    /// The number of packets judged.
    number: u64,
    /// By fingerprint. When the newer is full, it replaces the older.
    newer: FxHashMap<u64, Sighting>,
    older: FxHashMap<u64, Sighting>,
    reasons: VecDeque<Reason>,
    copying_until: u64,
}

impl Copies {
    /// If the mirror is to blame for what the card counts of a packet, returns those counts. In
    /// them, `packets` is the number of copies.
    pub fn judge(&mut self, packet: &Packet, trail: &mut Trail) -> Option<Counts> {
        let Packet { sample, time, fingerprint, hop, ip_id, .. } = *packet;
        self.number += 1;
        let sequence = trail.sequence;
        let step = trail.sequence.follow(&sample);

        let earlier =
            self.newer.get(&fingerprint).or_else(|| self.older.get(&fingerprint)).copied();
        if let Some(original) = earlier.filter(|original| self.is_copy(packet, original)) {
            // One copy may be from before the switch that marked it.
            let marked = original.marked || sample.marked;
            self.remember(fingerprint, Sighting { marked, copied: true, ..original });
            if !sample.cnp {
                self.copying_until = self.number + COPYING_PACKETS;
            }
            let mut tally = Tally { sequence, ..Tally::default() };
            tally.add(&Sample { marked: original.marked && sample.marked, ..sample });
            return Some(tally.counts);
        }

        let id_step = trail.ip_id.replace(ip_id).map(|last| ip_id.wrapping_sub(last));
        let numbered = matches!(id_step, Some(1..=LARGEST_ID_STEP));
        let (number, marked) = (self.number, sample.marked);
        self.remember(fingerprint, Sighting { number, time, hop, numbered, marked, copied: false });
        match step {
            Step::Gap => {
                trail.last_gap = Some(Gap { after: sequence.psn, before: sample.psn, time })
            }
            Step::Retransmission if earlier.is_none() && self.is_late(packet, trail) => {
                return Some(Counts { retransmissions: 1, ..Counts::default() });
            }
            Step::Retransmission => self.add_reason(packet, Kind::Retransmission { numbered }),
            Step::Ordinary if sample.nak != Nak::Absent => self.add_reason(packet, Kind::Nak),
            Step::Ordinary => {}
        }
        None
    }

    fn is_copy(&self, packet: &Packet, original: &Sighting) -> bool {
        let apart = packet.time.abs_diff(original.time);
        if packet.hop != original.hop {
            return apart <= LONGEST_QUEUE;
        }
        let soon = apart <= if original.numbered { LONGEST_QUEUE } else { SOON };
        if packet.sample.cnp {
            let expected = original.numbered || apart < AT_ONCE || self.is_copying();
            return soon && expected && !original.copied;
        }
        soon && !self.has_reason(packet, original.number)
    }

    /// Whether a request is a copy whose original the mirror lost: it fills a fresh gap unasked.
    fn is_late(&self, packet: &Packet, trail: &Trail) -> bool {
        let fills = |gap: Gap| {
            packet.sample.psn.since(gap.after) > 0
                && packet.sample.psn.since(gap.before) < 0
                && packet.time.abs_diff(gap.time) <= SOON
        };
        self.is_copying() && trail.last_gap.is_some_and(fills) && !self.has_reason(packet, 0)
    }

    fn is_copying(&self) -> bool {
        self.number <= self.copying_until
    }

    /// Whether anything after packet number `since` explains why this one is sent again.
    fn has_reason(&self, packet: &Packet, since: u64) -> bool {
        let mut recent = self.reasons.iter().rev().take_while(|reason| reason.number > since);
        recent.any(|reason| reason.explains(packet))
    }

    fn add_reason(&mut self, packet: &Packet, kind: Kind) {
        if self.reasons.len() == REMEMBERED_REASONS {
            self.reasons.pop_front();
        }
        let (key, psn) = (packet.key, packet.sample.psn);
        self.reasons.push_back(Reason { number: self.number, key, psn, kind });
    }

    fn remember(&mut self, fingerprint: u64, sighting: Sighting) {
        if self.newer.len() == REMEMBERED_PACKETS {
            mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        self.newer.insert(fingerprint, sighting);
    }
}
