//! The core's build parameters.

use crate::layout::host_type;

/// The bytes of one beat of a port.
pub const BEAT_BYTES: usize = 64;
/// The bytes of one cell of the relay buffer.
pub const CELL_BYTES: usize = 256;
/// The core's clock.
pub const CLOCK_HZ: u64 = 300_000_000;

host_type! {
    /// What a core was built with. Each size is a power of two.
    struct Sizes {
        /// Slots in the flow table, and as many records: 6 to 17.
        table_bits: u8 = 8,
        /// Cells of 256 bytes in each port's relay buffer: 7 to 13.
        cell_bits: u8 = 8,
        /// Reports that wait on the card for PCIe or for room in their ring: 3 to 12.
        report_bits: u8 = 8,
        /// It drops all RoCE from power-up until its first policy.
        closed: bool,
    }
}

/// A size that no core can have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name} is {value}, but must be from {least} to {most}")]
pub struct SizeError {
    name: &'static str,
    value: u8,
    least: u8,
    most: u8,
}

impl Sizes {
    /// The product.
    pub const FULL: Self = Self { table_bits: 17, cell_bits: 13, report_bits: 9, closed: false };
    /// A core whose limits a test reaches quickly.
    pub const SMALL: Self = Self { table_bits: 8, cell_bits: 7, report_bits: 4, closed: false };

    /// Returns the sizes if a core can have them.
    pub fn checked(self) -> Result<Self, SizeError> {
        for (name, value, least, most) in [
            ("table_bits", self.table_bits, 6, 17),
            ("cell_bits", self.cell_bits, 7, 13),
            ("report_bits", self.report_bits, 3, 12),
        ] {
            if !(least..=most).contains(&value) {
                return Err(SizeError { name, value, least, most });
            }
        }
        Ok(self)
    }

    /// Slots in the flow table.
    pub const fn table_slots(&self) -> usize {
        1 << self.table_bits
    }

    /// Cells in each port's relay buffer.
    pub const fn buffer_cells(&self) -> usize {
        1 << self.cell_bits
    }

    /// A frame is mirrored only if fewer than this many of its port's cells wait for the host.
    pub const fn mirror_cells(&self) -> usize {
        self.buffer_cells() / 32
    }

    /// Reports that can wait on the card.
    pub const fn report_queue(&self) -> usize {
        1 << self.report_bits
    }
}
