//! A driver's way to a card whose traffic goes on meanwhile.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use heddle_driver::bus::{Bus, BusError, DmaMemory};
use heddle_sim::bench::BenchBus;

use super::network::Network;

pub struct LiveBus {
    pub card: BenchBus,
    pub network: Rc<RefCell<Network>>,
}

impl Bus for LiveBus {
    fn read(&mut self, offset: u32) -> u64 {
        let value = self.card.read(offset);
        self.network.borrow_mut().catch_up();
        value
    }

    fn write(&mut self, offset: u32, value: u64) {
        self.card.write(offset, value);
    }

    fn reset(&mut self) -> Result<(), BusError> {
        self.card.reset()
    }

    fn map(&mut self, lines: usize) -> Result<DmaMemory, BusError> {
        self.card.map(lines)
    }

    fn wait(&mut self, timeout: Duration) -> Result<bool, BusError> {
        let (network, deadline) = (&mut self.network.borrow_mut(), self.now() + timeout);
        while !self.card.wait(Duration::ZERO)? {
            if self.card.now() >= deadline {
                return Ok(false);
            }
            network.step();
        }
        Ok(true)
    }

    fn now(&self) -> Duration {
        self.card.now()
    }
}
