//! What two cards tell each other, and what a card tells its host of that.
//!
//! A card-to-card frame is UDP to [`PORT`] between the addresses of two NICs. It ends in a
//! [`Trailer`]. Before that comes a RoCEv2 packet, a [`Feedback`] and its [`Echo`]es, or zeros.
//! Amounts of data are in units of [`UNIT_BYTES`], and times in ticks of 1,024 ns.

mod tuning;

use crate::layout::{Field, host_type};
use crate::{Gid, Layout, Sizes};
pub use tuning::{life, receiver, sender};

/// Hands spraying's layouts to `$emit`.
#[macro_export]
macro_rules! spray_layouts {
    ($emit:ident) => {
        $emit! {
            /// What a card-to-card frame is.
            enum Kind {
                /// None of the others: dropped.
                Unknown,
                /// A NIC's frame.
                Data,
                /// As large as any data. It offers a stream, with a new epoch.
                Probe,
                /// What has arrived of a stream. It also accepts a probe.
                Feedback,
                /// Its sender has ended its own stream, and asks for the end of the one with this epoch.
                Leave,
                /// That stream has ended.
                Left,
            }
        }
        $emit! {
            /// The end of every card-to-card frame. All but data leave most of it zero.
            header Trailer {
                /// As the NIC sent it. It comes first because it is nearly always zero, and so pads a
                /// frame that is too short without its trailer.
                udp_checksum: u16 = 16,
                /// As the NIC sent it.
                src_port: u16 = 16,
                /// The frame's place in its stream.
                sequence: u16 = 16,
                /// The units sent on its path, with its own.
                sent: u16 = 16,
                /// When it was sent.
                time: u16 = 16,
                /// Its path.
                path: u8 = 4,
                /// As the NIC sent it. Switches may hash it, so the frame's own is zero.
                flow_label: u32 = 20,
                /// What the far NIC is to see. The frame's own is ECT(0).
                ecn: u8 = 2,
                /// Answer with feedback at once.
                urgent: bool,
                /// What the frame is.
                kind: Kind,
                /// The version of this protocol.
                version: u8 = 2,
                /// Names the stream.
                epoch: u16 = 16,
            }
        }
        $emit! {
            /// The start of feedback. An `Echo` for each path follows.
            header Feedback {
                /// Counts the stream's feedback.
                serial: u16 = 16,
                /// The first frame that has not been delivered.
                release: u16 = 16,
                /// Counts the units that met congestion.
                marked: u16 = 16,
                /// The `time` of the frame that arrived last.
                time: u16 = 16,
            }
        }
        $emit! {
            /// The newest arrival on one path.
            header Echo {
                /// Its `sent`.
                sent: u16 = 16,
                /// By how much later frames had overtaken it, in 4,096 bytes.
                late: u8 = 8,
            }
        }
        $emit! {
            /// Spraying. Times are ticks.
            struct SpraySettings {
                /// The card takes card-to-card frames, and sprays where a route says so.
                enabled: bool,
                /// It ends every pair, and starts none.
                draining: bool,
                /// The one priority that is sprayed.
                priority: u8 = 3,
                /// A probe's UDP payload has 56 bytes, and 64 for each of these.
                probe_beats: u8 = 7,
                /// Between the probes for which frames wait, and between requests to leave.
                retry: u16 = 14,
                /// How long a plain frame may take to arrive, but for pauses of the fabric port. No stream
                /// starts sooner after one.
                settle: u16 = 14,
                /// A stream that makes no progress for this long is given up.
                silence: u16 = 14,
                /// The most cells of frames that wait for an earlier one.
                early_limit: u16 = 14,
                /// A frame that finds more beats than this queued for the NIC counts as marked.
                mark_depth: u16 = 16,
            }
        }
        $emit! {
            /// Two NICs.
            struct PairKey {
                /// The address of this card's.
                local: Gid = 128,
                /// The other's.
                remote: Gid = 128,
                /// The outer VLAN id; 0 if there is no tag.
                vlan: u16 = 12,
            }
        }
        $emit! {
            /// What becomes of the frames that the NIC sends to a peer.
            enum Phase {
                /// There is no such pair.
                Vacant,
                /// They pass as they are.
                Plain,
                /// They wait for the answer to a probe.
                Probing,
                /// They wait for earlier, plain frames to arrive.
                Settling,
                /// They are sprayed.
                Spraying,
                /// They wait for earlier, sprayed frames to arrive.
                Ending,
            }
        }
        $emit! {
            /// A pair, as the host sees it.
            struct PairState {
                /// Its NICs.
                key: PairKey,
                /// What it does.
                phase: Phase,
                /// The units that it may have in flight.
                window: u16 = 14,
                /// The smoothed round trip, in eighths of a tick.
                round_trip: u32 = 17,
                /// The units that are sent and not released.
                kept: u16 = 16,
                /// The units that are not sent yet.
                waiting: u16 = 16,
            }
        }
        $emit! {
            /// One path of a pair, as the host sees it. Counts start with the pair, and wrap.
            struct PathState {
                /// Its UDP source port.
                port: u16 = 16,
                /// As in its last `Echo`, less one for each feedback since.
                late: u8 = 8,
                /// What was sent on it.
                sent: Passed,
                /// The frames that were lost on it, and sent again.
                repairs: u32 = 32,
                /// What arrived on the peer's path of this number, and was delivered.
                received: Passed,
            }
        }
        $emit! {
            /// Frames that have passed through one end of a path.
            struct Passed {
                /// Their number.
                frames: u64 = 40,
                /// Their units.
                units: u64 = 44,
                /// The ticks that they waited in the card: for the window, or for earlier frames.
                held: u64 = 44,
            }
        }
    };
}
spray_layouts!(host_type);

/// The UDP destination port of card-to-card frames. It is near RoCEv2's, and not registered.
pub const PORT: u16 = 4797;
/// What a [`Trailer`] says.
pub const VERSION: u8 = 1;
/// The paths of a pair. Each is one UDP source port, and so first in, first out.
pub const PATHS: usize = 16;
/// The UDP payload of feedback.
pub const FEEDBACK_BYTES: usize = Feedback::BYTES + PATHS * Echo::BYTES + Trailer::BYTES;
/// That of any other message, but for a probe's padding. With a path MTU added, it is that of the
/// largest data: a BTH, an XRCETH, a RETH, immediate data, the ICRC and the trailer.
pub const NOTICE_BYTES: usize = 56;
/// The bytes of a unit.
pub const UNIT_BYTES: usize = 64;
/// The bits that every source port of a path has, as those of RoCEv2 do.
pub const PORT_RANGE: u16 = 0xC000;
/// The most frames of a stream that are sent and not released.
pub const MOST_KEPT_FRAMES: u16 = 512;
/// The sprayed frames that may wait in the fabric port's queue. Paths are chosen no earlier.
pub const MOST_QUEUED: usize = 4;
/// The places for a pair in the directory.
pub const WAYS: usize = 8;
/// The bits of a pair's hash that choose its places. Those above tell the pairs there apart.
pub const SET_BITS: usize = 9;
/// The bits of a pair's hash.
pub const HASH_BITS: usize = 24;

/// The units of a stored frame, whether or not that has its trailer yet.
pub const fn units(length: usize) -> u16 {
    length.div_ceil(UNIT_BYTES) as u16
}

impl PairKey {
    /// A linear hash of [`HASH_BITS`]: part of a CRC.
    pub fn hash(&self) -> u32 {
        let crc = |key: &Self| {
            let words = key.pack().0.map(u64::to_le_bytes);
            crc32fast::hash(&words.as_flattened()[..Self::BITS.div_ceil(8)])
        };
        (crc(self) ^ crc(&Self::default())) % (1 << HASH_BITS)
    }
}

impl Sizes {
    /// The pairs that a card holds.
    pub const fn pairs(&self) -> usize {
        self.buffer_cells() / 8
    }

    /// The streams that can have frames waiting for an earlier one, at one time.
    pub const fn reorder_rings(&self) -> usize {
        self.pairs() / 8
    }

    /// The sets of [`WAYS`] places in the directory.
    pub const fn pair_sets(&self) -> usize {
        self.pairs() / 2
    }
}
