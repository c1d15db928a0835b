//! What becomes of a frame that has taken the wire: its delay, its loss, and its capture.

use std::ops::Range;

use heddle_abi::PortId;
use rand::Rng;

use super::cards::Sent;
use super::{Event, Network, PS, picos};
use crate::fabric::packet::Body;
use crate::fabric::topology::NodeId;
use crate::fabric::{NEVER, Scenario, frames};
use crate::traffic;

/// Times are picoseconds.
struct Link {
    delay: u64,
    /// It has a card, a tap or a fault.
    is_special: bool,
}

pub struct Links(Vec<Link>);

impl Links {
    pub fn new(scenario: &Scenario) -> Self {
        let links = scenario.topology.links().iter().enumerate().map(|(index, link)| Link {
            delay: picos(link.delay),
            is_special: link.loss > 0.0
                || link.failure.is_some()
                || scenario.taps.iter().any(|tap| tap.link == index)
                || index < scenario.topology.hosts()
                    && scenario.engine(NodeId(index as u32)).is_some(),
        });
        Self(links.collect())
    }

    pub fn delay(&self, link: u32) -> u64 {
        self.0[link as usize].delay
    }
}

impl Network<'_> {
    /// A NIC's or a switch's port sends a packet, over this span of picoseconds.
    #[inline]
    pub(super) fn carry(&mut self, port: u32, wire: Range<u64>, id: u32) {
        if port.is_multiple_of(2) && self.cards.is_on(port / 2) {
            return self.send_to_card(port / 2, PortId::Host, wire.start, Sent::Packet(id));
        }
        self.cross(port, wire, id);
    }

    /// A packet takes one of the topology's links. A card is at the host's end of that.
    #[inline]
    pub(super) fn cross(&mut self, port: u32, wire: Range<u64>, id: u32) {
        let Link { delay, is_special } = self.links.0[port as usize / 2];
        self.ports[port].busy += wire.end - wire.start;
        if is_special {
            if self.taps.is_on(port / 2) {
                let frame = self.frame_of(id);
                self.capture(port, wire.start, frame);
            }
            if self.is_lost(port, wire.end + delay) {
                return self.drop_packet(id);
            }
            if self.faces_card(port) {
                let at = wire.start + delay;
                return self.send_to_card(port / 2, PortId::Fabric, at, Sent::Packet(id));
            }
        }
        let arrival = Event::Arrive { port: port ^ 1, packet: id };
        self.agenda.add((wire.end + delay).div_ceil(PS), arrival);
    }

    /// As [`Self::cross`], for PFC.
    pub(super) fn carry_pause(&mut self, port: u32, wire: Range<u64>, class: u8, quanta: u16) {
        let (delay, priority) = (self.links.delay(port / 2), self.classes.priority(class));

        if self.taps.is_on(port / 2) {
            self.capture(port, wire.start, traffic::pfc(&[(priority, quanta)]));
        }
        if self.is_lost(port, wire.end + delay) {
            return;
        }
        if self.faces_card(port) {
            self.counts.pauses += u64::from(quanta != 0);
            let pause = Sent::Pause { priority, quanta };
            self.send_to_card(port / 2, PortId::Fabric, wire.start + delay, pause);
        } else {
            self.hear_pause(port ^ 1, wire.end + delay, class, quanta);
        }
    }

    pub(super) fn drop_packet(&mut self, id: u32) {
        self.counts.dropped += 1;
        self.packets.remove(id);
    }

    fn faces_card(&self, port: u32) -> bool {
        !port.is_multiple_of(2) && self.cards.is_on(port / 2)
    }

    fn is_lost(&mut self, port: u32, arrival: u64) -> bool {
        let link = &self.scenario.topology.links()[port as usize / 2];
        arrival > link.failure.map_or(NEVER, |failure| picos(failure.at))
            || (link.loss > 0.0 && self.random.random::<f64>() < link.loss)
    }

    fn capture(&mut self, port: u32, start: u64, frame: Vec<u8>) {
        if let Err(error) = self.taps.add(port / 2, start / PS, frame, self.now) {
            self.error.get_or_insert(error);
        }
    }

    /// A packet's bytes as they are on the wire.
    pub(super) fn frame_of(&mut self, id: u32) -> Vec<u8> {
        let packet = self.packets[id];
        let mut frame = self.buffers.take(packet.wire_bytes.into());
        if let Body::Segment(to, segment) = packet.body {
            let envelope = self.hosts.envelope(to, self.classes.dscp(packet.class));
            return self.codec.encode(&packet, to, &segment, envelope, frame);
        }
        self.packets.frame(id).restore(&mut frame);
        if packet.marked {
            frames::mark(&mut frame);
        }
        frame
    }
}
