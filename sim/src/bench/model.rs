//! The reference model as a bench's core.

use std::path::Path;

use heddle_abi::{PortId, Sizes};
use heddle_model::Card;

use super::clock::Cycles;
use super::pcie::{Access, Link};
use super::wires::{Arrival, Wires};
use super::world::Core;
use super::{BenchError, Conditions};

pub(super) struct ModelCore {
    card: Card,
    /// The link filled up before the card had said that it has no more requests.
    held_back: bool,
}

impl ModelCore {
    pub fn new(sizes: Sizes) -> Self {
        Self { card: Card::new(sizes), held_back: false }
    }

    fn receive(&mut self, now: Cycles, port: PortId, wires: &mut Wires) -> Option<()> {
        let lane = &mut wires.lanes[port as usize];
        lane.arriving.front().filter(|arrival| arrival.end <= now)?;
        let Arrival { mut bytes, bad_fcs, start, .. } = lane.arriving.pop_front()?;
        let verdict = self.card.receive(port, &mut bytes, bad_fcs, now.as_nanos());
        lane.entered.push_back((start.free_at(), now));
        lane.verdicts.push_back((now, verdict));
        match verdict.drop {
            true => wires.recycle(bytes),
            false => lane.left.push_back((now, bytes)),
        }
        Some(())
    }
}

impl Core for ModelCore {
    fn next_work(&self, wires: &Wires, link: &Link) -> Cycles {
        let requests = if self.held_back { link.ready_at() } else { Cycles::NEVER };
        let frames = wires.lanes.iter().filter_map(|lane| lane.arriving.front());
        frames.map(|arrival| arrival.end).fold(requests, Cycles::min)
    }

    fn step(&mut self, now: Cycles, wires: &mut Wires, link: &mut Link) {
        match link.take_access(now) {
            Some(Access::Read { offset }) => {
                link.answer(now, self.card.read(offset, now.as_nanos()))
            }
            Some(Access::Write { offset, value }) => self.card.write(offset, value),
            None => {}
        }
        if let Some(line) = link.take_read_data(now) {
            self.card.read_completed(line);
        }
        for port in PortId::ALL {
            self.receive(now, port, wires);
        }
        while link.ready_at() <= now
            && let Some(request) = self.card.next_request()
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
}
