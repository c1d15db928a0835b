//! The card as its owner sees it: ports, timers, registers and DMA.

use heddle_abi::counters::{COUNTER_BASE, PLACES};
use heddle_abi::flow::ticks;
use heddle_abi::headers::FCS_BYTES;
use heddle_abi::registers::{self, HITS_BASE, Identity, Links};
use heddle_abi::settings::FIRST_DRAW;
use heddle_abi::{Counter, Layout, Line, PortId, Register, Sizes};

use crate::NEVER;
use crate::host::{Host, Mirrored, Request};
use crate::port::{Port, Queued};
use crate::reply::Replies;
use crate::spray::Spray;
use crate::spraying::Spraying;
use crate::tables::Tables;

const REGISTER_BYTES: u32 = 8;

/// A card. It takes a few kilobytes, and more only for the flows, policy and frames that it holds.
pub struct Card {
    pub(crate) tables: Tables,
    pub(crate) ports: [Port; 2],
    pub(crate) link_up: [bool; 2],
    pub(crate) replies: Replies,
    pub(crate) host: Host,
    /// That of the last frame.
    pub(crate) draw: u32,
}

impl Card {
    /// A card at power-up, with both links up.
    pub fn new(sizes: Sizes) -> Self {
        Self {
            tables: Tables::new(sizes),
            ports: Default::default(),
            link_up: [true; 2],
            replies: Replies::default(),
            host: Host::default(),
            draw: FIRST_DRAW,
        }
    }

    /// Says whether a port's link is up. Only routes and the `Links` register heed it.
    pub fn set_link(&mut self, port: PortId, up: bool) {
        self.link_up[port as usize] = up;
    }

    /// When a port may next come to have a frame to send, if nothing else happens before.
    #[inline]
    pub fn next_timer(&self) -> Option<u64> {
        let has_probes = self.tables.spraying.as_ref().is_some_and(|it| it.has_probes());
        let is_held = has_probes || self.host.injector.offer().is_some();
        let timers = self.ports.iter().filter(|port| is_held || port.is_busy()).map(Port::timer);
        let pairs = self.tables.spraying.as_ref().map_or(NEVER, |it| it.pairs.timer());
        Some(timers.fold(self.replies.timer().min(pairs), u64::min)).filter(|&timer| timer != NEVER)
    }

    /// Runs the timers that are due by now. Every call that takes the time does this first.
    #[inline]
    pub fn advance(&mut self, now_ns: u64) {
        for port in &mut self.ports {
            port.advance(now_ns);
        }
        self.replies.advance(now_ns);
        self.advance_pairs(now_ns);
    }

    /// Whether [`Self::transmit`] has a frame for a port, as of the last time that it was told.
    #[inline]
    pub fn has_frame(&self, port: PortId) -> bool {
        self.ports[port as usize].has_frame()
            || self.replies.ready_for(port)
            || self.has_message(port)
            || self.may_inject(port)
    }

    fn may_inject(&self, port: PortId) -> bool {
        self.host.injector.offer().is_some_and(|injection| {
            injection.port == port && !self.ports[port as usize].is_paused(injection.priority)
        })
    }

    /// The frame, without FCS, that a port starts to send now that its wire is free: PFC first,
    /// then a reply, then a message to a card, then injected and queued frames in turn.
    pub fn transmit(&mut self, id: PortId, now_ns: u64) -> Option<Vec<u8>> {
        self.advance(now_ns);
        let may_inject = self.may_inject(id);
        let mut injects = false;
        let frame = if let Some(pause) = self.ports[id as usize].take_pause(now_ns) {
            pause
        } else if let Some(reply) = self.replies.take(id, now_ns) {
            self.ports[id as usize].counters[reply.counter] += 1;
            reply.bytes
        } else if let Some(message) = self.take_message(id) {
            message
        } else {
            let port = &mut self.ports[id as usize];
            injects = may_inject && !(port.injected_last && port.has_frame());
            if injects {
                self.host.take_injected(port, now_ns)?
            } else {
                let queued = port.dequeue()?;
                self.release(queued, now_ns)
            }
        };
        let port = &mut self.ports[id as usize];
        port.injected_last = injects;
        port.counters[Counter::TxPacketsPhy] += 1;
        port.counters[Counter::TxBytesPhy] += (frame.len() + FCS_BYTES) as u64;
        Some(frame)
    }

    /// Gives up the cells of a frame that has left its queue, or leaves them to the host.
    fn release(&mut self, frame: Queued, now_ns: u64) -> Vec<u8> {
        if frame.is_copy {
            self.with_pairs(now_ns, Spray::dequeued);
            return frame.bytes;
        }
        let source = &mut self.ports[frame.source as usize];
        source.give_up(frame.priority, frame.bytes.len(), now_ns);
        source.buffer.free(frame.bytes.len());
        if let Some(bytes) = frame.original {
            source.buffer.fill(bytes.len());
            let mirrored =
                Mirrored { bytes, port: frame.source, dropped: false, seen: ticks(now_ns) };
            self.host.mirror.hand_over(mirrored, &mut self.ports);
        }
        frame.bytes
    }

    /// Reads the register at `offset` in BAR0.
    pub fn read(&mut self, offset: u32, now_ns: u64) -> u64 {
        self.advance(now_ns);
        if !offset.is_multiple_of(REGISTER_BYTES) {
            return 0;
        }
        if let Some(place) = offset.checked_sub(COUNTER_BASE).map(|at| at / REGISTER_BYTES) {
            let port = self.ports.get((place / PLACES) as usize);
            return port.map_or(0, |port| port.counter(place % PLACES, now_ns));
        }
        let Tables { sizes, policy, flows, spraying } = &self.tables;
        if let Some(at) = offset.checked_sub(HITS_BASE) {
            return policy.rules.hits((at / REGISTER_BYTES) as usize);
        }
        let cells = |port: PortId| self.ports[port as usize].buffer.cells_in_use() as u64;
        match register_at(offset) {
            Some(Register::Identity) => Identity::CURRENT.to_word(),
            Some(Register::Sizes) => sizes.to_word(),
            Some(Register::Now) => now_ns,
            Some(Register::Tables) => registers::Tables {
                counts: policy.edition.counts,
                committed: policy.commits > 0,
                slots_written: flows.slots_written,
            }
            .to_word(),
            Some(Register::Digest) => policy.edition.digest,
            Some(Register::HostCells) => cells(PortId::Host),
            Some(Register::FabricCells) => cells(PortId::Fabric),
            Some(Register::Status) => self.host.rings.status_as_sent().to_word(),
            Some(Register::Pairs) => spraying.as_ref().map_or(0, |it| it.pairs.pairs() as u64),
            Some(Register::Links) => {
                let [host, fabric] = self.link_up;
                Links { host, fabric }.to_word()
            }
            _ => 0,
        }
    }

    /// Writes the register at `offset` in BAR0.
    pub fn write(&mut self, offset: u32, value: u64) {
        if offset.is_multiple_of(REGISTER_BYTES)
            && let Some(register) = register_at(offset)
        {
            self.host.write(register, value);
        }
    }

    /// Clears rings, pool, DMA and the interrupt. Earlier reads must not be completed afterwards.
    pub fn function_reset(&mut self) {
        self.host.reset(&mut self.ports);
    }

    /// Works until it needs its host. After `None` it has nothing to do until another call.
    pub fn next_request(&mut self, now_ns: u64) -> Option<Request> {
        self.advance(now_ns);
        let commits = self.tables.policy.commits;
        let request = self.host.next_request(&mut self.tables, &mut self.ports, now_ns);
        if self.tables.policy.commits != commits {
            let settings = &self.tables.policy.settings;
            for (index, port) in self.ports.iter_mut().enumerate() {
                port.configure(settings.ports[index], settings.priorities[index], now_ns);
            }
            let (spray, sizes) = (settings.spray, self.tables.sizes);
            if spray.enabled {
                self.tables.spraying.get_or_insert_with(|| Spraying::new(sizes).into());
            }
            self.with_pairs(now_ns, |pairs| pairs.configure(spray, now_ns));
        }
        request
    }

    /// Takes the next line of its [`Request::Read`]s, or `None` if the host could not read it.
    pub fn read_completed(&mut self, tag: u8, line: Option<Line>) {
        self.host.read_completed(tag, line);
    }
}

fn register_at(offset: u32) -> Option<Register> {
    Register::ALL.get((offset / REGISTER_BYTES) as usize).copied()
}

#[cfg(test)]
mod tests {
    #[test]
    fn ten_thousand_idle_cards_fit_in_80_megabytes() {
        assert!(size_of::<super::Card>() <= 8000, "{}", size_of::<super::Card>());
    }
}
