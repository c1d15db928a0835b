//! The UltraScale+ cells that Yosys maps to: what each costs, and how paths cross it.

use super::netlist::Pin;
use super::{Cost, MOST_LEVELS};

/// The bits of a `CARRY4`, which Yosys uses on every family.
pub const CARRY_BITS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Primitive {
    Lut,
    /// A slice's wide multiplexer, or an inverter, which the next cell absorbs.
    Free,
    Carry,
    /// A multiplier. Yosys leaves a `DSP48E2`'s own registers unused, so paths run through it, and
    /// that takes most of a clock.
    Dsp,
    FlipFlop,
    /// It is written on a clock, and read through a LUT without one.
    LutMemory {
        luts: usize,
        write_address: Option<&'static str>,
    },
    BlockRam {
        halves: usize,
    },
    UltraRam,
}

impl Primitive {
    pub fn of(kind: &str) -> Option<Self> {
        let ram = |luts, address| Self::LutMemory { luts, write_address: Some(address) };
        Some(match kind {
            "LUT1" | "LUT2" | "LUT3" | "LUT4" | "LUT5" | "LUT6" => Self::Lut,
            "INV" | "MUXF7" | "MUXF8" | "MUXF9" => Self::Free,
            "CARRY4" => Self::Carry,
            "DSP48E2" => Self::Dsp,
            "FDRE" | "FDSE" | "FDCE" | "FDPE" => Self::FlipFlop,
            "SRL16E" | "SRLC32E" => Self::LutMemory { luts: 1, write_address: None },
            "RAM64X1S" => ram(1, "A"),
            "RAM64X1D" | "RAM128X1S" => ram(2, "A"),
            "RAM128X1D" | "RAM256X1S" => ram(4, "A"),
            "RAM256X1D" | "RAM512X1S" | "RAM64X8SW" => ram(8, "A"),
            "RAM32M" | "RAM64M" => ram(4, "ADDRD"),
            "RAM32M16" | "RAM64M8" | "RAM32X16DR8" => ram(8, "ADDRH"),
            "RAMB18E2" => Self::BlockRam { halves: 1 },
            "RAMB36E2" => Self::BlockRam { halves: 2 },
            "URAM288" => Self::UltraRam,
            _ => return None,
        })
    }

    pub fn cost(self) -> Cost {
        let none = Cost::default();
        match self {
            Self::Lut => Cost { luts: 1, ..none },
            Self::Free | Self::Carry => none,
            Self::Dsp => Cost { dsps: 1, ..none },
            Self::FlipFlop => Cost { flip_flops: 1, ..none },
            Self::LutMemory { luts, .. } => Cost { luts, ..none },
            Self::BlockRam { halves } => Cost { block_rams: halves as f64 / 2.0, ..none },
            Self::UltraRam => Cost { ultrarams: 1, ..none },
        }
    }

    pub fn is_large_ram(self) -> bool {
        matches!(self, Self::BlockRam { .. } | Self::UltraRam)
    }

    /// The levels from the clock to its outputs, if it holds state.
    pub fn launch_levels(self) -> Option<u32> {
        match self {
            Self::Lut | Self::Free | Self::Carry | Self::Dsp => None,
            Self::LutMemory { .. } => Some(1),
            Self::FlipFlop | Self::BlockRam { .. } | Self::UltraRam => Some(0),
        }
    }

    /// Whether a clock samples this input.
    pub fn samples(self, input: Pin) -> bool {
        match self {
            Self::LutMemory { write_address, .. } => {
                let port = input.port.trim_end_matches(char::is_numeric);
                Some(port) == write_address || !(port.starts_with('A') || port == "DPRA")
            }
            _ => self.launch_levels().is_some(),
        }
    }

    /// The levels from an input to an output, if the one reaches the other within a clock.
    pub fn levels(self, input: Pin, output: Pin) -> Option<u32> {
        let reaches = match self {
            Self::Free => return Some(0),
            Self::Dsp => return Some(MOST_LEVELS),
            Self::Lut => true,
            Self::Carry if input.port == "DI" && output.port == "O" => input.bit < output.bit,
            Self::Carry => input.bit <= output.bit,
            Self::LutMemory { .. } => match (output.port, output.port.strip_prefix("DO")) {
                (_, Some(letter)) => input.port.strip_prefix("ADDR") == Some(letter),
                ("DPO", _) => input.port.starts_with("DPRA"),
                ("Q31", _) => false,
                _ => input.port.starts_with('A'),
            },
            Self::FlipFlop | Self::BlockRam { .. } | Self::UltraRam => false,
        };
        reaches.then_some(1)
    }
}
