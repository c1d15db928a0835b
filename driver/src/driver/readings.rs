//! What the card's registers tell: its counters, clock, links and identity.

use std::time::Duration;

use heddle_abi::registers::Links;
use heddle_abi::shell::{REVISION, SERIAL};
use heddle_abi::{Layout, PortId, Register, Serial};

use super::Driver;
use crate::bus::Bus;
use crate::registers::Registers;
use crate::{CounterId, Counters, InputError, Result};

impl<B: Bus> Driver<B> {
    /// Reads all the counters, with a register read for each.
    pub fn counters(&mut self) -> Result<Counters> {
        self.guard(|it| Counters::read(&mut it.rings.bus, it.unattributed_misses, it.reroutes))
    }

    /// Reads one counter, with a duration in nanoseconds.
    pub fn counter(&mut self, port: PortId, counter: impl Into<CounterId>) -> Result<u64> {
        let id = counter.into();
        id.check()?;
        self.guard(|driver| id.read(&mut driver.rings.bus, port))
    }

    /// Reads the counter with this name, with a duration in microseconds.
    pub fn counter_by_name(&mut self, port: PortId, name: &str) -> Result<u64> {
        let id = CounterId::from_name(name).ok_or_else(|| InputError::CounterName(name.into()))?;
        self.counter(port, id).map(|value| id.shown(value))
    }

    /// Reads the card's clock.
    pub fn time(&mut self) -> Result<Duration> {
        self.guard(|driver| driver.rings.bus.card_time())
    }

    /// Reads which links are up.
    pub fn links(&mut self) -> Result<Links> {
        self.guard(|driver| driver.rings.bus.get(Register::Links).map(Links::from_word))
    }

    /// Reads the first 15 hexadecimal digits of the commit that the card's bitstream was built from.
    /// A simulated core has none.
    pub fn revision(&mut self) -> Result<Option<u64>> {
        self.guard(|driver| Ok(Some(driver.rings.bus.read_live(REVISION)?).filter(|&it| it != 0)))
    }

    /// Reads the card's serial number, as 24 hexadecimal digits.
    pub fn serial(&mut self) -> Result<String> {
        self.guard(|driver| {
            let [low, high] = SERIAL.map(|offset| driver.rings.bus.read_live(offset));
            Ok(Serial::from_halves([low?, high?]).to_string())
        })
    }
}
