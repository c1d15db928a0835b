//! BAR0. Every register is 64 bits wide, and is read and written whole.

use crate::PortId;
use crate::layout::host_type;
use crate::policy::Counts;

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
                /// Read: the digest that came with the policy in force; 0 at power-up.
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
                /// Read: the `Links`.
                Links,
                /// Write: the address of the pool of frame buffers, a multiple of 4,096.
                PoolBase,
                /// Write: each buffer has 2 to this power of bytes, from 7 to 14.
                PoolBufferBits,
                /// Write: the number of a buffer that the card may fill. It fills them in the order
                /// of their offers, with as much of a mirrored frame as fits.
                Offer,
                /// Write: an `Injection`.
                Inject,
                /// Read: the number of pairs.
                Pairs,
                /// Write: the `Taps` that are open.
                Taps,
                /// Write: a word of the tap's match. The last twelve count: a `Fields` as its value
                /// and then one as its mask, each with its lowest word first.
                TapWord,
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
                /// The sizes of the policy in force.
                counts: Counts,
                /// A policy has been committed since power-up.
                committed: bool,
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
            /// Which links are up.
            struct Links {
                /// The host port's.
                host: bool,
                /// The fabric port's.
                fabric: bool,
            }
        }
        $emit! {
            /// Which frames are mirrored beside those that rules mirror. As with rules, they are
            /// never damaged or card-to-card.
            struct Taps {
                /// LLDP.
                lldp: bool,
                /// Those that meet the tap's match.
                matching: bool,
            }
        }
        $emit! {
            /// A frame to send from the pool. It passes no rule, and takes turns with the queues.
            struct Injection {
                /// The buffer that holds it.
                buffer: u16 = 10,
                /// Its bytes, without FCS: 60 to 9,212, and no more than a buffer's.
                length: u16 = 14,
                /// The port that sends it.
                port: PortId = 1,
                /// It waits while this priority is paused.
                priority: u8 = 3,
            }
        }
    };
}
register_layouts!(host_type);

/// The size of BAR0.
pub const BAR_BYTES: u32 = 0x2000;
/// The offset of the first rule's count of hits.
pub const HITS_BASE: u32 = 0x400;
/// The most buffers of the pool. As many offers, injections and completions can wait on the card.
pub const POOL_BUFFERS: usize = 1024;

/// The place in BAR0 of a rule's count of hits.
pub const fn hits_offset(rule: usize) -> u32 {
    HITS_BASE + 8 * rule as u32
}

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
