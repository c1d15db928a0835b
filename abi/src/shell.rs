//! The registers of the shell: all that a card has around the core. They lie in a part of BAR0 that
//! the core leaves at zero, so that is what a simulated core gives.

use std::fmt;
use std::str::FromStr;

use heck::ToSnakeCase;

use crate::PortId;
use crate::layout::{host_type, ones};

host_type! {
    /// A port's counters in the shell. A card without MACs, as a simulated one is, has them at zero.
    enum ShellCounter {
        /// Times that the receiver lost its signal, or heard of a fault at the far end.
        LinkDownEventsPhy,
        /// Times that the card took this link down, as the other port had lost its own.
        LinkHeldEvents,
        /// RS-FEC codewords that were repaired.
        RxCorrectedCodewordsPhy,
        /// Those that could not be.
        RxUncorrectedCodewordsPhy,
        /// Frames that were lost or cut short between the MAC and the core.
        RxMacOverflows,
        /// Clocks in which the MAC lacked the rest of a frame.
        TxMacUnderflows,
        /// Frames that were discarded because the link was down.
        TxLinkDownDiscards,
    }
}

/// The offset of the host port's first counter.
pub const SHELL_BASE: u32 = 0x800;
/// The places of 8 bytes that each port has.
pub const SHELL_PLACES: u32 = 8;
/// The offset of the register that holds the first 15 hexadecimal digits of the source's commit.
pub const REVISION: u32 = SHELL_BASE + 8 * 2 * SHELL_PLACES;

/// The offsets of the registers that hold the low and the high half of the [`Serial`].
pub const SERIAL: [u32; 2] = [REVISION + 8, REVISION + 16];

/// A card's serial number: its FPGA's device DNA. As text, it is 24 hexadecimal digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Serial(u128);

impl Serial {
    /// Its width.
    pub const BITS: usize = 96;
    /// What each of its registers holds, so that neither is ever all ones.
    pub const HALF: usize = Self::BITS / 2;

    /// The lowest bits of a number.
    pub const fn new(number: u128) -> Self {
        Self(number % (1 << Self::BITS))
    }

    /// The values of its registers.
    pub const fn halves(self) -> [u64; 2] {
        [self.0 as u64 & ones(Self::HALF), (self.0 >> Self::HALF) as u64]
    }

    /// The inverse of [`Self::halves`].
    pub const fn from_halves([low, high]: [u64; 2]) -> Self {
        Self::new((high as u128) << Self::HALF | low as u128)
    }
}

impl fmt::Display for Serial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:024x}", self.0)
    }
}

impl FromStr for Serial {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        let number = u128::from_str_radix(text.strip_prefix("0x").unwrap_or(&text), 16).ok();
        let serial = number.filter(|number| number >> Self::BITS == 0).map(Self);
        serial.ok_or_else(|| "expected a serial number of at most 24 hexadecimal digits".into())
    }
}

impl ShellCounter {
    /// Its place in BAR0.
    pub const fn offset(self, port: PortId) -> u32 {
        SHELL_BASE + 8 * (SHELL_PLACES * port as u32 + self as u32)
    }

    /// Its name for people: mlx5's, where that has one.
    pub fn name(self) -> String {
        format!("{self:?}").to_snake_case()
    }
}
