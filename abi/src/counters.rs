//! A port's counters. They count from power-up, and at 64 bits do not wrap.

use heck::ToSnakeCase;

use crate::layout::host_type;
use crate::{Class, Fate, PortId};

/// Hands the counters' layouts to `$emit`.
#[macro_export]
macro_rules! counter_layouts {
    ($emit:ident) => {
        $emit! {
            /// A port's counters, beside those of each class, fate and priority.
            enum Counter {
                /// Frames received, damaged ones too.
                RxPacketsPhy,
                /// Their bytes, with FCS.
                RxBytesPhy,
                /// Frames sent, the card's own too.
                TxPacketsPhy,
                /// Their bytes, with FCS.
                TxBytesPhy,
                /// Frames that came faster than any wire carries them. Dropped without class or fate.
                RxOverruns,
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
                /// PFC frames that the card made.
                TxPauseCtrlPhy,
                /// Times that the watchdog began to ignore a priority's pauses.
                TxPauseStormErrorEvents,
                /// CNPs that the card made.
                NpCnpSent,
                /// ARP replies and neighbour advertisements that the card made.
                TxNeighbourAnswers,
                /// CNPs and answers that were not made, as 15 were waiting.
                LostReplies,
                /// Frames that were given to the host.
                RxMirrored,
                /// Frames that were not, for want of a pool buffer or of cells to wait in.
                RxOutOfBuffer,
                /// Frames that the host injected.
                TxInjected,
                /// Frames that were sprayed, repairs too.
                TxSprayed,
                /// Those that were repairs.
                TxSprayRepairs,
                /// Probes, feedback and other messages to cards.
                TxSprayMessages,
                /// Streams that were given up for want of progress.
                TxSprayFallbacks,
                /// Sprayed frames that were given up with them. Some may have arrived.
                TxSprayAbandoned,
                /// Frames that passed as they were because no pair was free.
                TxSprayUnpaired,
                /// Card-to-card frames of no pair, of another epoch, or from outside the prefixes.
                RxSprayStrays,
                /// Sprayed frames that had come before.
                RxSprayDuplicates,
                /// Sprayed frames that could not wait for an earlier one, or waited in vain.
                RxSprayDiscards,
            }
        }
        $emit! {
            /// A port's counters for each priority.
            enum PriorityCounter {
                /// Undamaged frames received.
                RxPackets,
                /// Their bytes, with FCS.
                RxBytes,
                /// Those that were discarded for want of room.
                RxBufDiscard,
                /// Those that the card marked with CE.
                RxMarked,
                /// Frames that left this port's queues; from the first queue, by their priority as
                /// received.
                TxPackets,
                /// Their bytes, with FCS.
                TxBytes,
                /// PFC frames received that name it, whether or not it is lossless.
                RxPause,
                /// Nanoseconds for which they paused it.
                RxPauseDuration,
                /// PFC frames that the card made that name it.
                TxPause,
                /// Nanoseconds for which they paused it.
                TxPauseDuration,
            }
        }
    };
}
counter_layouts!(host_type);

/// The offset of the host port's first counter.
pub const COUNTER_BASE: u32 = 0x1000;
/// The places of 8 bytes that each port has. Its [`Counter`]s come first.
pub const PLACES: u32 = 256;
/// The place of its first [`Class`].
pub const CLASS_PLACE: u32 = 32;
/// The place of its first [`Fate`].
pub const FATE_PLACE: u32 = 48;
/// The place of the first [`PriorityCounter`] of its priority 0.
pub const PRIORITY_PLACE: u32 = 128;
/// The places of each priority.
pub const PRIORITY_PLACES: u32 = 16;

const fn offset(port: PortId, place: u32) -> u32 {
    COUNTER_BASE + 8 * (PLACES * port as u32 + place)
}

impl Counter {
    /// Its place in BAR0.
    pub const fn offset(self, port: PortId) -> u32 {
        offset(port, self as u32)
    }

    /// Its name for people.
    pub fn name(self) -> String {
        format!("{self:?}").to_snake_case()
    }
}

impl Class {
    /// The place of its counter in BAR0.
    pub const fn offset(self, port: PortId) -> u32 {
        offset(port, CLASS_PLACE + self as u32)
    }

    /// Its counter's name for people: mlx5's, where that has one.
    pub fn name(self) -> String {
        match self {
            Self::Pause => "rx_mac_control_phy".into(),
            Self::BadFcs => "rx_crc_errors_phy".into(),
            Self::Undersize => "rx_undersize_pkts_phy".into(),
            Self::Oversize => "rx_oversize_pkts_phy".into(),
            _ => format!("Rx{self:?}").to_snake_case(),
        }
    }
}

impl Fate {
    /// The place of its counter in BAR0, on the port that received the frame.
    pub const fn offset(self, port: PortId) -> u32 {
        offset(port, FATE_PLACE + self as u32)
    }

    /// Its counter's name for people: mlx5's, where that has one.
    pub fn name(self) -> String {
        match self {
            Self::Discarded => "rx_discards_phy".into(),
            Self::PauseEnded => "rx_pause_ctrl_phy".into(),
            _ => format!("Rx{self:?}").to_snake_case(),
        }
    }
}

impl PriorityCounter {
    /// Its place in BAR0.
    pub const fn offset(self, port: PortId, priority: u8) -> u32 {
        offset(port, PRIORITY_PLACE + PRIORITY_PLACES * priority as u32 + self as u32)
    }

    /// Its name for people, as mlx5 has it. mlx5 gives durations in microseconds.
    pub fn name(self, priority: u8) -> String {
        format!("{self:?}").to_snake_case().replacen('_', &format!("_prio{priority}_"), 1)
    }
}
