//! The reference model as a bench's core.

use std::path::Path;

use heddle_abi::{PortId, Sizes};
use heddle_model::Card;

use super::clock::Cycles;
use super::pcie::{Access, Link};
use super::wires::{Arrival, Wires};
use super::world::Core;
use super::{BenchError, Conditions};

/// The frames that the card is shown at a time, before it receives them.
const FORESIGHT: usize = 64;

pub(super) struct ModelCore {
    card: Card,
    /// The link filled up before the card had said that it has no more requests.
    held_back: bool,
    /// By port.
    received: [usize; 2],
}

impl ModelCore {
    pub fn new(sizes: Sizes) -> Self {
        Self { card: Card::new(sizes), held_back: false, received: [0; 2] }
    }

    fn serve_host(&mut self, now: Cycles, now_ns: u64, link: &mut Link) {
        match link.take_access(now) {
            Some(Access::Read { offset }) => link.answer(now, self.card.read(offset, now_ns)),
            Some(Access::Write { offset, value }) => self.card.write(offset, value),
            None => {}
        }
        if let Some((tag, line)) = link.take_read_data(now) {
            self.card.read_completed(tag, line);
        }
    }

    fn receive(&mut self, port: PortId, now: Cycles, now_ns: u64, wires: &mut Wires) {
        if wires.arriving(port).is_some_and(|arrival| arrival.end <= now)
            && let Some(Arrival { mut bytes, bad_fcs, .. }) = wires.enter(port, now)
        {
            self.received[port as usize] += 1;
            if self.received[port as usize].is_multiple_of(FORESIGHT) {
                self.card.foresee(wires.upcoming(port).take(FORESIGHT));
            }
            let verdict = self.card.receive(port, &mut bytes, bad_fcs, now_ns);
            wires.judge(port, now, verdict);
            if !verdict.fate.leaves() {
                wires.recycle(bytes);
            }
        }
    }

    fn transmit(&mut self, port: PortId, now: Cycles, now_ns: u64, wires: &mut Wires) {
        if self.card.has_frame(port)
            && wires.sending_until(port) <= now
            && let Some(frame) = self.card.transmit(port, now_ns)
        {
            wires.transmit(port, now, frame);
        }
    }
}

impl Core for ModelCore {
    fn next_work(&self, wires: &Wires, link: &Link) -> Cycles {
        let mut next = self.card.next_timer().map_or(Cycles::NEVER, Cycles::from_nanos);
        if self.held_back {
            next = next.min(link.ready_at());
        }
        for port in PortId::ALL {
            if let Some(arrival) = wires.arriving(port) {
                next = next.min(arrival.end);
            }
            if self.card.has_frame(port) {
                next = next.min(wires.sending_until(port));
            }
        }
        next
    }

    fn step(&mut self, now: Cycles, wires: &mut Wires, link: &mut Link) {
        let now_ns = now.as_nanos();
        self.card.advance(now_ns);
        self.serve_host(now, now_ns, link);
        for port in PortId::ALL {
            self.card.set_link(port, wires.link_up[port as usize]);
        }
        for port in PortId::ALL {
            self.receive(port, now, now_ns, wires);
        }
        for port in PortId::ALL {
            self.transmit(port, now, now_ns, wires);
        }
        while link.ready_at() <= now
            && let Some(request) = self.card.next_request(now_ns)
        {
            link.request(now, request);
        }
        self.held_back = link.ready_at() > now;
    }

    fn function_reset(&mut self) {
        self.card.function_reset();
    }

    fn set_conditions(&mut self, _: Conditions) {}

    fn trace(&mut self, _: &Path) -> Result<(), BenchError> {
        Err(BenchError::NoSignals)
    }

    fn model(&mut self) -> Option<&mut Card> {
        Some(&mut self.card)
    }
}
