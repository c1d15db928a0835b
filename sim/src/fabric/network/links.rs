//! What becomes of a frame that has taken the wire: its delay, its loss, and its capture.

use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use heddle_abi::PortId;
use rand::Rng;

use super::{Event, Network, PS, picos};
use crate::capture::{Precision, Writer};
use crate::fabric::packet::Body;
use crate::fabric::topology::NodeId;
use crate::fabric::{FabricError, NEVER, Scenario, frames};
use crate::traffic;

/// Times are picoseconds.
struct Link {
    delay: u64,
    /// It has a card, a tap or a fault.
    is_special: bool,
}

struct Tap {
    link: usize,
    path: PathBuf,
    writer: Writer,
}

pub struct Links {
    all: Vec<Link>,
    taps: Vec<Tap>,
}

impl Links {
    pub fn new(scenario: &Scenario) -> Result<Self, FabricError> {
        let taps =
            scenario.taps.iter().map(|tap| match Writer::create(&tap.path, Precision::Nano) {
                Ok(writer) => Ok(Tap { link: tap.link, path: tap.path.clone(), writer }),
                Err(source) => Err(FabricError::Tap { path: tap.path.clone(), source }),
            });
        let all = scenario.topology.links().iter().enumerate().map(|(index, link)| Link {
            delay: picos(link.delay),
            is_special: link.loss > 0.0
                || link.failure.is_some()
                || scenario.taps.iter().any(|tap| tap.link == index)
                || index < scenario.topology.hosts()
                    && scenario.engine(NodeId(index as u32)).is_some(),
        });
        Ok(Self { all: all.collect(), taps: taps.collect::<Result<_, _>>()? })
    }

    pub fn delay(&self, link: u32) -> u64 {
        self.all[link as usize].delay
    }

    pub fn finish(self) -> Result<(), FabricError> {
        self.taps.into_iter().try_for_each(|Tap { path, writer, .. }| {
            writer.finish().map_err(|source| FabricError::Tap { path, source })
        })
    }
}

impl Network<'_> {
    /// A NIC's or a switch's port sends a packet, over this span of picoseconds.
    #[inline]
    pub(super) fn carry(&mut self, port: u32, wire: Range<u64>, id: u32) {
        if self.links.all[port as usize / 2].is_special
            && port.is_multiple_of(2)
            && self.cards.is_on(port / 2)
        {
            let frame = self.take_frame(id);
            return self.feed_card(port / 2, PortId::Host, wire.start, frame);
        }
        self.cross(port, wire, id);
    }

    /// A packet takes one of the topology's links. A card is at the host's end of that.
    #[inline]
    pub(super) fn cross(&mut self, port: u32, wire: Range<u64>, id: u32) {
        let Link { delay, is_special } = self.links.all[port as usize / 2];
        self.ports[port].busy += wire.end - wire.start;
        if is_special {
            if self.is_tapped(port) {
                let frame = self.frame_of(id).into_owned();
                self.capture(port, &frame);
            }
            if self.is_lost(port, wire.end + delay) {
                return self.drop_packet(id);
            }
            if self.faces_card(port) {
                let frame = self.take_frame(id);
                return self.feed_card(port / 2, PortId::Fabric, wire.start + delay, frame);
            }
        }
        let arrival = Event::Arrive { port: port ^ 1, packet: id };
        self.agenda.add((wire.end + delay).div_ceil(PS), arrival);
    }

    /// As [`Self::cross`], for PFC.
    pub(super) fn carry_pause(&mut self, port: u32, wire: Range<u64>, class: u8, quanta: u16) {
        let (delay, priority) = (self.links.delay(port / 2), self.classes.priority(class));
        let frame = || traffic::pfc(&[(priority, quanta)]);
        if self.is_tapped(port) {
            self.capture(port, &frame());
        }
        if self.is_lost(port, wire.end + delay) {
            return;
        }
        if self.faces_card(port) {
            self.counts.pauses += u64::from(quanta != 0);
            self.feed_card(port / 2, PortId::Fabric, wire.start + delay, frame());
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

    fn is_tapped(&self, port: u32) -> bool {
        self.links.taps.iter().any(|tap| tap.link == port as usize / 2)
    }

    fn capture(&mut self, port: u32, frame: &[u8]) {
        let now = Duration::from_nanos(self.now);
        for tap in self.links.taps.iter_mut().filter(|tap| tap.link == port as usize / 2) {
            if let Err(source) = tap.writer.write(now, frame, frame.len()) {
                self.error.get_or_insert(FabricError::Tap { path: tap.path.clone(), source });
            }
        }
    }

    fn frame_of(&mut self, id: u32) -> std::borrow::Cow<'_, [u8]> {
        let packet = self.packets[id];
        if let Body::Segment(to, segment) = packet.body {
            let envelope = self.hosts.envelope(to, self.classes.dscp(packet.class));
            return self.encoder.encode(&packet, to, &segment, envelope).into();
        }
        let frame = self.packets.frame(id);
        if packet.marked {
            frames::mark(frame);
        }
        frame.as_slice().into()
    }

    /// Ends a packet, and returns its bytes.
    fn take_frame(&mut self, id: u32) -> Vec<u8> {
        let frame = match self.frame_of(id) {
            std::borrow::Cow::Owned(frame) => frame,
            std::borrow::Cow::Borrowed(_) => std::mem::take(self.packets.frame(id)),
        };
        self.packets.remove(id);
        frame
    }
}
