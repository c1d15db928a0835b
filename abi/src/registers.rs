//! BAR0. Every register is 64 bits wide, and is read and written whole.

use heck::ToSnakeCase;

use crate::layout::host_type;
use crate::{Class, PortId};

/// Hands the registers' layouts to `$emit`.
#[macro_export]
macro_rules! register_layouts {
    ($emit:ident) => {
        $emit! {
            /// The registers. Each is at 8 times its number. Those that are only written read as
            /// zero, as does any other offset, and a function reset clears them.
            enum Register {
                /// Read: an `Identity`.
                Identity,
                /// Read: the `Sizes`.
                Sizes,
                /// Read: the card's clock, in nanoseconds.
                Now,
                /// Read: what the `Tables` hold.
                Tables,
                /// Read: the digest that came with the rules in force; 0 at power-up.
                Digest,
                /// Read: the cells in use in the host port's relay buffer.
                HostCells,
                /// Read: the cells in use in the fabric port's relay buffer.
                FabricCells,
                /// Read: the `Status` as last sent to host memory.
                Status,
                /// Write: the command ring's address, a multiple of 4,096.
                CommandBase,
                /// Write: the event ring's address, a multiple of 4,096.
                EventBase,
                /// Write: the report ring's address, a multiple of 4,096.
                ReportBase,
                /// Write: the address of the line that receives the `Status`, a multiple of 4,096.
                StatusBase,
                /// Write: the `RingSizes`. This starts DMA, which only a function reset stops.
                Start,
                /// Write: the number of commands that the host has written.
                CommandTail,
                /// Write: the number of events that the host has read.
                EventHead,
                /// Write: the number of reports that the host has read.
                ReportHead,
                /// Write: the last `Status` that the host saw. The card interrupts once, as soon
                /// as it has sent a different one.
                Arm,
            }
        }
        $emit! {
            /// What the card is.
            struct Identity {
                /// The version of this interface.
                version: u16 = 16,
                /// "HEDDLE" in ASCII.
                magic: u64 = 48,
            }
        }
        $emit! {
            /// What an earlier driver left on the card.
            struct Tables {
                /// The number of rules in force.
                rules: u8 = 7,
                /// A slot has been written since power-up.
                slots_written: bool,
            }
        }
        $emit! {
            /// The lines of each ring, as a power of two from 3 to 15.
            struct RingSizes {
                /// The command ring.
                command_bits: u8 = 4,
                /// The event ring.
                event_bits: u8 = 4,
                /// The report ring.
                report_bits: u8 = 4,
            }
        }
        $emit! {
            /// A port's counters, beside those of the classes. They count from power-up, and at
            /// 64 bits do not wrap.
            enum Counter {
                /// Frames received, damaged ones too.
                RxPacketsPhy,
                /// Their bytes, with FCS.
                RxBytesPhy,
                /// Frames sent.
                TxPacketsPhy,
                /// Their bytes, with FCS.
                TxBytesPhy,
                /// Frames that came faster than any wire carries them. Dropped without a class.
                RxOverruns,
                /// Frames that would have been forwarded, but found the relay buffer full.
                RxDiscardsPhy,
                /// Frames that a rule or their flow's action dropped.
                RxActionDrops,
                /// RoCEv2 frames with a bad ICRC.
                RxIcrcErrors,
                /// RoCEv2 frames with a good ICRC whose flow is in the table.
                FlowHits,
                /// RoCEv2 frames with a good ICRC whose flow is not.
                FlowMisses,
                /// Those misses whose report found no room, or no driver.
                LostReports,
                /// Connection managers' messages whose report found no room, or no driver.
                LostConnects,
            }
        }
    };
}
register_layouts!(host_type);

/// The size of BAR0.
pub const BAR_BYTES: u32 = 0x1000;
/// The offset of the host port's first counter. The fabric port's follow all of them.
pub const COUNTER_BASE: u32 = 0x200;
/// Each port has this many places for its [`Counter`]s, then as many for its [`Class`]es.
pub const COUNTER_GROUP: u32 = 16;

impl Identity {
    /// What a card with this interface says.
    pub const CURRENT: Self = Self { version: 1, magic: u64::from_be_bytes(*b"\0\0HEDDLE") };
}

impl Register {
    /// Its place in BAR0.
    pub const fn offset(self) -> u32 {
        8 * self as u32
    }

    /// The register that counts the cells in use in a port's relay buffer.
    pub const fn cells(port: PortId) -> Self {
        match port {
            PortId::Host => Self::HostCells,
            PortId::Fabric => Self::FabricCells,
        }
    }
}

const fn counter_offset(port: PortId, place: u32) -> u32 {
    COUNTER_BASE + 8 * (2 * COUNTER_GROUP * port as u32 + place)
}

impl Counter {
    /// Its place in BAR0.
    pub const fn offset(self, port: PortId) -> u32 {
        counter_offset(port, self as u32)
    }

    /// Its name for people.
    pub fn name(self) -> String {
        format!("{self:?}").to_snake_case()
    }
}

impl Class {
    /// The place of its counter in BAR0.
    pub const fn offset(self, port: PortId) -> u32 {
        counter_offset(port, COUNTER_GROUP + self as u32)
    }

    /// Its counter's name for people.
    pub fn name(self) -> String {
        format!("Rx{self:?}").to_snake_case()
    }
}
