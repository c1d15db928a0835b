//! The ports of NICs and switches: their queues, and whose turn it is on the wire.
//!
//! Link `l` has the ports `2l` and `2l + 1`, so host `h` has port `2h`.

use std::ops::{Index, IndexMut};

use super::{Event, Network, PS};
use crate::fabric::Scenario;
use crate::fabric::classes::{Classes, URGENT};
use crate::fabric::packet::Packets;

const NO_SWITCH: u32 = u32::MAX;
const FRACTION_BITS: u32 = 16;
const QUANTUM_BYTES: u64 = 64;
/// The wire's bytes for a PFC frame.
pub const PAUSE_BYTES: u64 = 84;

pub struct Port {
    /// In picoseconds, as are the next two.
    free_at: u64,
    pub busy: u64,
    /// With a fraction.
    byte_time: u64,
    switch: u32,
    /// Sets of classes: those with something to send, those that the far end has paused, and
    /// those whose pause or release it is yet to be told.
    pub waiting: u8,
    pub paused: u8,
    pub notices: u8,
    /// The class of data that sent last.
    turn: u8,
    /// It is among the woken, or a `Free` event is on its way.
    armed: bool,
}

impl Port {
    /// The switch that it belongs to, counted from 0, unless it is a NIC's.
    #[inline]
    pub fn switch(&self) -> Option<u32> {
        (self.switch != NO_SWITCH).then_some(self.switch)
    }

    /// The picoseconds that so many bytes take.
    #[inline]
    pub fn time_of(&self, bytes: u64) -> u64 {
        ((u128::from(bytes) * u128::from(self.byte_time)).div_ceil(1 << FRACTION_BITS)) as u64
    }

    /// The nanoseconds that a pause lasts.
    pub fn pause_time(&self, quanta: u16) -> u64 {
        self.time_of(u64::from(quanta) * QUANTUM_BYTES) / PS
    }

    /// The urgent class, or else the next class of data in turn.
    #[inline]
    fn pick(&mut self) -> Option<u8> {
        let ready = self.waiting & !self.paused;
        if ready >> URGENT & 1 == 1 {
            return Some(URGENT);
        }
        let later = ready & !1 << self.turn;
        let class =
            (ready != 0).then(|| if later != 0 { later } else { ready }.trailing_zeros())?;
        self.turn = class as u8;
        Some(self.turn)
    }
}

/// One class of one port.
#[derive(Clone, Default)]
pub struct Lane {
    head: u32,
    tail: u32,
    /// The bytes that wait to leave by it.
    pub queued: u32,
    /// The bytes in its switch that came in by it: in the shared buffer, and in its headroom.
    pub shared: u32,
    pub headroom_used: u32,
    /// It has paused the far end.
    pub pausing: bool,
    /// A `Refresh` event is on its way.
    pub refreshing: bool,
    pub paused_since: u64,
    pub paused_until: u64,
}

impl Lane {
    /// The packets that wait, the oldest first.
    pub fn packets<'a>(&self, packets: &'a Packets) -> impl Iterator<Item = u32> + use<'a> {
        let tail = self.tail;
        let behind = move |&id: &u32| (id != tail).then(|| packets[id].next);
        std::iter::successors((self.queued != 0).then_some(self.head), behind)
    }

    #[inline]
    pub fn pop(&mut self, packets: &Packets) -> Option<u32> {
        let id = (self.queued != 0).then_some(self.head)?;
        self.head = packets[id].next;
        self.queued -= u32::from(packets[id].wire_bytes);
        Some(id)
    }
}

pub struct Ports {
    ports: Vec<Port>,
    lanes: Vec<Lane>,
    classes: usize,
    /// Those that the current event has given work.
    woken: Vec<u32>,
}

impl Ports {
    pub fn new(scenario: &Scenario, classes: &Classes) -> Self {
        let hosts = scenario.topology.hosts() as u32;
        let ports = Vec::from_iter(scenario.topology.links().iter().flat_map(|link| {
            link.ends.map(|node| Port {
                free_at: 0,
                busy: 0,
                byte_time: (8_000_000_000_000u64 << FRACTION_BITS).div_ceil(link.rate),
                switch: node.0.checked_sub(hosts).unwrap_or(NO_SWITCH),
                waiting: 0,
                paused: 0,
                notices: 0,
                turn: 0,
                armed: false,
            })
        }));
        let lanes = vec![Lane::default(); ports.len() * classes.count()];
        Self { ports, lanes, classes: classes.count(), woken: Vec::new() }
    }

    pub fn count(&self) -> u32 {
        self.ports.len() as u32
    }

    /// Has a port look for work once the current event is handled. Sending can give other ports
    /// work in turn, so no handler sends by itself.
    #[inline]
    pub fn wake(&mut self, port: u32) {
        if !std::mem::replace(&mut self[port].armed, true) {
            self.woken.push(port);
        }
    }

    /// The share of the time until `now` in which each link's two ports sent.
    pub fn loads(&self, now: u64) -> Vec<[f32; 2]> {
        let load = |port: &Port| (port.busy as f32 / (now * PS).max(1) as f32).min(1.0);
        self.ports.as_chunks().0.iter().map(|ends: &[Port; 2]| ends.each_ref().map(load)).collect()
    }
}

impl Index<u32> for Ports {
    type Output = Port;

    #[inline]
    fn index(&self, port: u32) -> &Port {
        &self.ports[port as usize]
    }
}

impl IndexMut<u32> for Ports {
    #[inline]
    fn index_mut(&mut self, port: u32) -> &mut Port {
        &mut self.ports[port as usize]
    }
}

impl Index<(u32, u8)> for Ports {
    type Output = Lane;

    #[inline]
    fn index(&self, (port, class): (u32, u8)) -> &Lane {
        &self.lanes[port as usize * self.classes + usize::from(class)]
    }
}

impl IndexMut<(u32, u8)> for Ports {
    #[inline]
    fn index_mut(&mut self, (port, class): (u32, u8)) -> &mut Lane {
        &mut self.lanes[port as usize * self.classes + usize::from(class)]
    }
}

impl Network<'_> {
    #[inline]
    pub(super) fn enqueue(&mut self, port: u32, id: u32) {
        let (class, bytes) = (self.packets[id].class, self.packets[id].wire_bytes);
        let lane = &mut self.ports[(port, class)];
        match lane.queued {
            0 => lane.head = id,
            _ => self.packets[lane.tail].next = id,
        }
        lane.tail = id;
        lane.queued += u32::from(bytes);
        self.ports[port].waiting |= 1 << class;
        self.ports.wake(port);
    }

    #[inline]
    pub(super) fn serve_woken(&mut self) {
        while let Some(port) = self.ports.woken.pop() {
            self.serve(port);
        }
    }

    /// Sends what an armed port may by now, and arranges to be back for the rest. A port that has
    /// nothing more to send needs no event when its wire is free.
    #[inline]
    pub(super) fn serve(&mut self, id: u32) {
        loop {
            let port = &mut self.ports[id];
            if (port.notices | port.waiting & !port.paused) == 0 {
                port.armed = false;
                return;
            }
            if port.free_at >= (self.now + 1) * PS {
                return self.agenda.add(port.free_at / PS, Event::Free { port: id });
            }
            self.send_next(id);
        }
    }

    #[inline]
    fn send_next(&mut self, id: u32) {
        let port = &mut self.ports[id];
        let start = port.free_at.max(self.now * PS);
        if port.notices != 0 {
            let class = port.notices.trailing_zeros() as u8;
            port.notices &= port.notices - 1;
            port.free_at = start + port.time_of(PAUSE_BYTES);
            let wire = start..port.free_at;
            let quanta = if self.ports[(id, class)].pausing { u16::MAX } else { 0 };
            return self.carry_pause(id, wire, class, quanta);
        }
        let Some(class) = port.pick() else { return };
        let packet = match port.switch() {
            Some(switch) => self.take_from_switch(switch, id, class),
            None => self.take_from_nic(id, class, start),
        };
        if let Some(packet) = packet {
            let port = &mut self.ports[id];
            let end = start + port.time_of(self.packets[packet].wire_bytes.into());
            port.free_at = end;
            self.carry(id, start..end, packet);
        }
    }
}
