//! The flow table's entries and the state that the card keeps for each flow.

use crate::layout::{host_type, ones, width_of};
use crate::{FlowId, Gid, Nak, Order, Psn, Qpn, Routing, Sample, Transport};

/// Hands the flow table's layouts to `$emit`.
#[macro_export]
macro_rules! flow_layouts {
    ($emit:ident) => {
        $emit! {
            /// A flow: all RoCEv2 from one address to one QP.
            struct FlowKey {
                /// The source address.
                src: Gid = 128,
                /// The destination address.
                dst: Gid = 128,
                /// The outer VLAN id; 0 if there is no tag.
                vlan: u16 = 12,
                /// The destination QP.
                dest_qp: Qpn = 24,
            }
        }
        $emit! {
            /// What to do with a frame. All zero forwards it unchanged. A frame is dropped if its
            /// rule or its flow says so; where both set a field, the flow's value holds.
            struct Action {
                /// Drop it.
                drop: bool,
                /// Replace the UDP source port, if it is well-formed RoCEv2.
                set_src_port: bool,
                /// The new source port. In a slot without `set_src_port`, its low three bits are
                /// the route that is wanted for the flow.
                src_port: u16 = 16,
                /// Replace the DSCP, if it is IP.
                set_dscp: bool,
                /// The new DSCP.
                dscp: u8 = 6,
            }
        }
        $emit! {
            /// A slot of the flow table. While a flow moves, two slots may hold it, and must
            /// then have the same id and action.
            struct Slot {
                /// The flow.
                key: FlowKey,
                /// The slot is in use.
                valid: bool,
                /// The index of the flow's record.
                flow: FlowId = 17,
                /// What to do with its frames.
                action: Action,
                /// Kept for the next driver: the flow does not age.
                pinned: bool,
                /// The sender's own QP, to which CNPs go; or 0 if it is not known.
                src_qp: Qpn = 24,
            }
        }
        $emit! {
            /// Where a flow's requests stand.
            struct Sequence {
                /// A request has been seen.
                known: bool,
                /// The next PSN cannot be foretold, so a jump ahead is no gap.
                open: bool,
                /// The highest PSN.
                psn: Psn = 24,
            }
        }
        $emit! {
            /// A flow's state. Counters wrap; none does within 0.45 s at a port's full rate.
            struct Record {
                /// Frames with a good ICRC.
                packets: u32 = 26,
                /// Their bytes, without FCS.
                bytes: u64 = 34,
                /// Those with a CE mark.
                ce_marks: u32 = 26,
                /// Those that are CNPs.
                cnps: u32 = 26,
                /// Those that are sequence-error NAKs.
                sequence_naks: u32 = 26,
                /// Those that are receiver-not-ready NAKs.
                rnr_naks: u32 = 26,
                /// Those that are any other NAK.
                fatal_naks: u32 = 26,
                /// Reliable requests at the highest PSN or less than 65,536 behind it.
                retransmissions: u32 = 26,
                /// Requests 2 to 65,536 ahead of the highest PSN, unless the sequence was open.
                gaps: u32 = 26,
                /// Frames with a bad ICRC. They change only this and `epoch`.
                icrc_errors: u32 = 26,
                /// The kind of the last fatal NAK.
                last_fatal: Nak,
                /// The last transport service that a frame told.
                transport: Transport,
                /// The time of the last frame, in ticks of 1,024 ns.
                last_seen: u32 = 28,
                /// The number of sweeps that had begun at the last frame, good or bad.
                epoch: u8 = 5,
                /// Where its requests stand.
                sequence: Sequence,
                /// The low bits of the tick of the card's last CNP for it. It sends no other while
                /// the same bits of the time are less than `cnp_ticks` past this.
                last_cnp: u16 = 15,
                /// Kept for the next driver: the flow's tenant.
                tenant: u8 = 5,
                /// The routes in force.
                routing: Routing,
                /// The last frame with a good ICRC came in by the fabric port.
                inbound: bool,
            }
        }
    };
}
flow_layouts!(host_type);

/// A tick is 2 to this power of nanoseconds.
pub const TICK_SHIFT: usize = 10;

/// A PSN further than 2 to this power from the highest one begins a new connection.
pub const PSN_WINDOW_BITS: usize = 16;

/// The card's clock as records and reports hold it.
pub fn ticks(now_ns: u64) -> u32 {
    (now_ns >> TICK_SHIFT & ones(const { width_of::<Record>("last_seen") })) as u32
}

/// How a packet fits its flow's [`Sequence`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// It is next, starts a connection, or has no place in the sequence.
    Ordinary,
    /// It was sent before.
    Retransmission,
    /// Packets before it are missing.
    Gap,
}

impl Sequence {
    /// Follows one packet with a good ICRC. The card does so for installed flows, and the driver
    /// for the packets that missed.
    pub fn follow(&mut self, sample: &Sample) -> Step {
        const WINDOW: i32 = 1 << PSN_WINDOW_BITS;
        if sample.order == Order::Unordered {
            return Step::Ordinary;
        }
        let ahead = sample.psn.since(self.psn);
        if self.known && sample.order == Order::Reliable && (1 - WINDOW..=0).contains(&ahead) {
            return Step::Retransmission;
        }
        let gap = self.known && !self.open && (2..=WINDOW).contains(&ahead);
        *self = Self { known: true, open: sample.spans, psn: sample.psn };
        if gap { Step::Gap } else { Step::Ordinary }
    }
}
