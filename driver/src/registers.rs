//! Checked access to BAR0.

use std::time::Duration;

use heddle_abi::registers::Identity;
use heddle_abi::{Layout, Register, Sizes};

use crate::bus::Bus;
use crate::{Error, Result};

/// The card's registers, on any bus.
pub(crate) trait Registers: Bus {
    /// Reads a register. None holds all ones on a living card.
    fn read_live(&mut self, offset: u32) -> Result<u64> {
        match self.read(offset) {
            u64::MAX => Err(Error::Dead { offset }),
            value => Ok(value),
        }
    }

    fn get(&mut self, register: Register) -> Result<u64> {
        self.read_live(register.offset())
    }

    fn set(&mut self, register: Register, value: u64) {
        self.write(register.offset(), value);
    }

    /// The card's clock.
    fn card_time(&mut self) -> Result<Duration> {
        self.get(Register::Now).map(Duration::from_nanos)
    }

    /// Checks that this is a card that the driver knows, and returns its sizes.
    fn probe(&mut self) -> Result<Sizes> {
        let word = self.get(Register::Identity)?;
        let identity = Identity::from_word(word);
        if identity.magic != Identity::CURRENT.magic {
            return Err(Error::NotHeddle { identity: word });
        }
        if identity != Identity::CURRENT {
            return Err(Error::Version { found: identity.version });
        }
        Ok(Sizes::from_word(self.get(Register::Sizes)?).checked()?)
    }
}

impl<B: Bus> Registers for B {}
