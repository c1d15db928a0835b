//! What travels by DMA.
//!
//! There are three rings of [`Line`](crate::Line)s. The host writes *commands*, which the card runs in order.
//! The card answers them with *events*, and waits for room. It also writes *reports* of frames,
//! and loses them rather than wait. Indices count lines from zero and wrap at 65,536; a ring may
//! be filled to its last line. The card sends its own indices in a [`Status`], after the lines
//! that they cover.

mod lines;

use crate::layout::host_type;
use crate::{Connect, Fate, FlowKey, PortId, Sample};
pub use lines::{Command, Event};

/// Hands the rings' layouts to `$emit`.
#[macro_export]
macro_rules! ring_layouts {
    ($emit:ident) => {
        $emit! {
            /// What a command does. An event carries the operation that it answers.
            enum Operation {
                /// No command: a fault, as is any unknown number.
                Invalid,
                /// Writes the `Slot` in the payload to slot `index`.
                WriteSlot,
                /// Answers with each valid `Slot` among the `count` from `index`.
                ReadSlots,
                /// Writes the `Record` in the payload to record `index`, which no slot may name.
                WriteRecord,
                /// Answers with the `count` records from `index`. They include every frame that
                /// was looked up before this command.
                ReadRecords,
                /// Adds one to the card's epoch; then as `ReadRecords`, but answers only with
                /// records of the old or the new epoch. So it leaves out most that are unchanged.
                SweepRecords,
                /// Stages the payload as the value of the policy's entry `index`.
                WritePolicyValue,
                /// Stages the payload as its mask.
                WritePolicyMask,
                /// Answers with the values of the `count` entries in force from `index`.
                ReadPolicyValues,
                /// Answers with their masks.
                ReadPolicyMasks,
                /// Swaps the staged policy with that in force, between two frames. The payload is its
                /// `Edition`.
                CommitPolicy,
                /// Only an event: buffer `index` holds a mirrored frame. The payload is a `HostFrame`.
                FrameReceived,
                /// Only an event: the injection from buffer `index` is over. The payload is a
                /// `HostFrame`.
                FrameSent,
                /// Answers with the `PairState` of each of the `count` pairs from `index` that is not
                /// vacant.
                ReadPairs,
                /// Answers with the `count` `PathState`s from `index`. A pair's are at 16 times its
                /// number.
                ReadPaths,
            }
        }
        $emit! {
            /// The first word of a command or event. The payload starts at the second.
            struct Envelope {
                /// What to do.
                operation: Operation,
                /// The first slot, record, entry, buffer, pair or path.
                index: u32 = 24,
                /// How many: 1 in a write or an event. With `index`, it must stay in the table.
                count: u32 = 24,
            }
        }
        $emit! {
            /// A frame in a buffer of the pool.
            struct HostFrame {
                /// Its bytes, without FCS, even if the buffer holds fewer.
                length: u16 = 14,
                /// The port that received it, or that was to send it.
                port: PortId = 1,
                /// It was not sent: a mirrored frame was dropped, or an injection had a bad length or
                /// could not be read.
                dropped: bool,
                /// When it left its queue, was dropped or was injected, in ticks of 1,024 ns.
                seen: u32 = 28,
            }
        }
        $emit! {
            /// A RoCEv2 frame that missed the table, or a connection manager's message with a good
            /// ICRC.
            struct Report {
                /// Its flow.
                key: FlowKey,
                /// What it adds to that flow.
                sample: Sample,
                /// What it tells of a connection.
                connect: Connect,
                /// The port that received it.
                port: PortId = 1,
                /// Its flow is in the table, so its record has counted it.
                hit: bool,
                /// Its UDP source port, as received.
                src_port: u16 = 16,
                /// When it came, in ticks of 1,024 ns.
                seen: u32 = 28,
                /// What became of it.
                fate: Fate,
                /// Its sender's tenant, or 0.
                tenant: u8 = 5,
            }
        }
        $emit! {
            /// Why the card has stopped running commands. Only a function reset clears it.
            enum Fault {
                /// It has not.
                Absent,
                /// The next command has an unknown operation, or reaches outside its table.
                BadCommand,
                /// The next command could not be read from host memory.
                DmaRead,
            }
        }
        $emit! {
            /// The card's side of the rings: the first word of the status line.
            struct Status {
                /// The number of commands that are done, with all their events written.
                command_head: u16 = 16,
                /// The number of events written.
                event_tail: u16 = 16,
                /// The number of reports written.
                report_tail: u16 = 16,
                /// Why commands have stopped.
                fault: Fault,
            }
        }
    };
}
ring_layouts!(host_type);

/// The bit at which a command's or event's payload starts.
pub const PAYLOAD_AT: usize = 64;
/// Rings and the status line start at multiples of this.
pub const ALIGNMENT: usize = 4096;
