//! The frames that go into cards and come out of them.

use std::mem;
use std::ops::Range;

use heddle_abi::PortId;

use super::{Card, NIC_CABLE, PIPELINE};
use crate::bench::{Cycles, Departure, Engine};
use crate::fabric::NEVER;
use crate::fabric::frames::{self, Decoded};
use crate::fabric::network::ports::PAUSE_BYTES;
use crate::fabric::network::{Event, Network, PS, picos};
use crate::fabric::packet::{Body, Packet};
use crate::traffic;

/// What a card is sent.
#[derive(Clone, Copy)]
pub enum Sent {
    Packet(u32),
    Pause { priority: u8, quanta: u16 },
}

/// A frame on a card's cable. It gets its bytes only when the card needs them, so that they are
/// made, checked and put away again while they are in the cache.
#[derive(Clone, Copy)]
pub struct Coming {
    sent: Sent,
    /// When its first bit comes, by the card's clock.
    start: Cycles,
    /// The card has no use for it before this time of the run.
    needed: u64,
}

impl Card {
    fn next_need(&self) -> u64 {
        self.coming.iter().filter_map(|it| it.front()).fold(NEVER, |at, it| at.min(it.needed))
    }
}

impl Network<'_> {
    /// A frame's first bit reaches a card at this time, in picoseconds; or leaves its NIC.
    pub fn send_to_card(&mut self, host: u32, port: PortId, at: u64, sent: Sent) {
        let card = match self.cards.of(host) {
            Ok(card) => card,
            Err(error) => {
                self.error.get_or_insert(error);
                return;
            }
        };
        let at = if port == PortId::Host { at + picos(NIC_CABLE) } else { at };
        let (mut start, mut needed) = (card.origin + Cycles::from_nanos(at / PS), at / PS);
        if card.engine == Engine::Model {
            // It takes a frame at its end. The last few beats leave room for rounding.
            let early_bytes = match sent {
                Sent::Packet(id) => u64::from(self.packets[id].wire_bytes) - PAUSE_BYTES,
                Sent::Pause { .. } => 0,
            };
            start = start + PIPELINE;
            needed += PIPELINE.as_nanos() + self.ports[2 * host].time_of(early_bytes) / PS;
        }
        card.coming[port as usize].push_back(Coming { sent, start, needed });
        self.wake_card(host, needed);
    }

    #[inline]
    fn wake_card(&mut self, host: u32, at: u64) {
        let at = at.max(self.now);
        if let Some(card) = self.cards.built[host as usize].as_mut().filter(|it| at < it.wake_at) {
            card.wake_at = at;
            self.agenda.add(at, Event::Card { host });
        }
    }

    /// Runs a card as far ahead as no frame that is yet to be sent can reach it.
    pub fn run_card(&mut self, host: u32) {
        let (now, ahead) = (self.now, picos(NIC_CABLE).min(self.links.delay(host)) / PS);
        let card = self.cards.built[host as usize].take_if(|card| card.wake_at == now);
        let Some(mut card) = card else { return };
        let ahead = ahead + if card.engine == Engine::Model { PIPELINE.as_nanos() } else { 0 };
        self.feed(&mut card, now + ahead);
        let (origin, mut departures) = (card.origin, mem::take(&mut self.cards.departures));
        let work = card.bench.run_until(origin + Cycles::from_nanos(now + ahead), &mut departures);
        let wake_at = work.map_or(NEVER, |work| (work - origin).as_nanos()).min(card.next_need());
        self.cards.effort += if card.engine == Engine::Rtl { 50 * ahead as usize } else { 4 };
        card.wake_at = NEVER;
        self.cards.built[host as usize] = Some(card);
        self.wake_card(host, wake_at);
        for Departure { port, start, end, frame } in departures.drain(..) {
            let [start, end] = [start, end].map(|time| (time - origin).as_nanos() * PS);
            self.leave_card(host, port, start..end.max(now * PS), &frame);
            self.buffers.give(frame);
        }
        self.cards.departures = departures;
    }

    /// Gives a card the bytes that it needs to run until a time.
    fn feed(&mut self, card: &mut Card, until: u64) {
        for (port, coming) in PortId::ALL.into_iter().zip(&mut card.coming) {
            while let Some(&Coming { sent, start, needed }) = coming.front()
                && needed <= until
            {
                coming.pop_front();
                let frame = match sent {
                    Sent::Packet(id) => {
                        let frame = self.frame_of(id);
                        self.packets.remove(id);
                        frame
                    }
                    Sent::Pause { priority, quanta } => traffic::pfc(&[(priority, quanta)]),
                };
                card.bench.feed(port, frame, start);
            }
        }
    }

    fn leave_card(&mut self, host: u32, port: PortId, wire: Range<u64>, frame: &[u8]) {
        let at_nic = wire.end + picos(NIC_CABLE);
        if let Some(pauses) = traffic::pauses_in(frame) {
            for (priority, quanta) in pauses {
                match (self.classes.with_priority(priority), port) {
                    (Some(class), PortId::Host) => self.hear_pause(2 * host, at_nic, class, quanta),
                    (Some(class), _) => self.carry_pause(2 * host, wire.clone(), class, quanta),
                    (None, _) => {}
                }
            }
            return;
        }
        let hosts = self.scenario.topology.hosts();
        let Some(packet) = frames::route(frame, hosts, &self.classes, self.framing) else {
            return self.counts.dropped += 1;
        };
        if port == PortId::Fabric {
            let packet = self.packets.add_frame(packet, frame);
            return self.cross(2 * host, wire, packet);
        }
        // Nothing changes a frame between card and NIC, so it is read while its bytes are at hand.
        match self.codec.decode(frame) {
            Decoded::Segment(to, segment) => {
                let packet =
                    self.packets.add(Packet { body: Body::Segment(to, segment), ..packet });
                self.agenda.add(at_nic / PS, Event::Arrive { port: 2 * host, packet });
            }
            Decoded::Damaged => self.counts.dropped += 1,
            Decoded::Other => {}
        }
    }
}
