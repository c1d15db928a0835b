//! What the parser says of a frame.

use crate::headers::{Aeth, aeth_kind};
use crate::layout::host_type;
use crate::{FlowKey, Gid, PortId, Psn, Qpn};

/// Hands the parser's layouts to `$emit`.
#[macro_export]
macro_rules! frame_layouts {
    ($emit:ident) => {
        $emit! {
            /// What a frame is. Each class has a counter on each port.
            enum Class {
                /// None of the others.
                Other,
                /// LLDP, LACP or 802.1X. No rule applies to it.
                LinkControl,
                /// PAUSE or PFC. No rule applies to it.
                Pause,
                /// IPv4 or IPv6 that is not UDP to port 4791.
                Ip,
                /// RoCEv1.
                RoceV1,
                /// UDP to port 4791 with IPv4 options, more fragments, a BTH version other than
                /// 0, an IP length past the frame's end, a UDP length that disagrees with it, or
                /// no room for the opcode's headers, the pad and the ICRC.
                Malformed,
                /// RoCEv2, reliable connection.
                Rc,
                /// RoCEv2, unreliable connection.
                Uc,
                /// RoCEv2, unreliable datagram.
                Ud,
                /// RoCEv2, extended reliable connection.
                Xrc,
                /// RoCEv2, congestion notification.
                Cnp,
                /// RoCEv2 with a reliable-datagram, vendor or reserved opcode.
                RoceOther,
                /// UDP to the port of card-to-card frames, while spraying is enabled. No rule applies
                /// to it. A NIC's frame inside it has a class and a fate of its own, in its turn.
                CardToCard,
                /// Flagged as bad by the MAC, whatever its length. Dropped.
                BadFcs,
                /// Shorter than 64 bytes with FCS. Dropped.
                Undersize,
                /// Longer than 9,216 bytes with FCS. Dropped.
                Oversize,
            }
        }
        $emit! {
            /// What becomes of a frame. Each has a counter on each port. It leaves in the first three
            /// cases only; of the others, the first that applies holds. Link control and pause frames
            /// can only be `Forwarded` or `Discarded`; or link control `NoRoute`, and a pause `PauseEnded`.
            enum Fate {
                /// It leaves by the other port.
                Forwarded,
                /// It takes its route's primary hop.
                Relayed,
                /// It takes its route's backup hop.
                RelayedOnBackup,
                /// Its class says so.
                Damaged,
                /// It is PAUSE or PFC, on a port where those end.
                PauseEnded,
                /// It is RoCE of either version, well-formed or not, and a card that was built closed
                /// has had no policy yet.
                ClosedDrop,
                /// A rule drops it; or its flow's action does, and none of the next three applies.
                ActionDrop,
                /// A guard drops it.
                GuardDrop,
                /// Its source's entry drops it.
                SourceDrop,
                /// It is RoCEv2 to a tenant that is barred to its source. Frames of this fate, of the
                /// two before it and of `ClosedDrop` always miss the flow table.
                TenantDrop,
                /// It is a solicitation that the card answers.
                Answered,
                /// It is routed, but is not IP or has no hop whose link is up.
                NoRoute,
                /// It is routed, and its TTL is 0 or 1.
                TtlExpired,
                /// The relay buffer, or its priority's part of it, is full.
                Discarded,
                /// Its tenant is too far above its rate.
                RateDrop,
                /// It is one solicitation too many.
                SolicitationDrop,
                /// It is card-to-card, and ends here.
                Taken,
                /// It is card-to-card, but came in by the host port, is of another version, or is not
                /// well-formed.
                StrayDrop,
            }
        }
        $emit! {
            /// What rules match on. A field that the frame lacks is zero, and so are header
            /// bytes past its end.
            struct Fields {
                /// The port that received it.
                port: PortId = 1,
                /// It has a VLAN tag.
                has_vlan: bool,
                /// Its EtherType and version say IPv6, or IPv4 with a header of 5 words or more.
                has_ip: bool,
                /// It is UDP or TCP, at fragment offset 0 and behind no IPv6 extension header.
                has_ports: bool,
                /// It is well-formed RoCEv2.
                has_bth: bool,
                /// The EtherType behind at most two tags.
                ether_type: u16 = 16,
                /// The outer tag's VLAN id.
                vlan: u16 = 12,
                /// The source address.
                src: Gid = 128,
                /// The destination address.
                dst: Gid = 128,
                /// The IPv4 protocol or IPv6 next header.
                protocol: u8 = 8,
                /// The DSCP.
                dscp: u8 = 6,
                /// The source port.
                src_port: u16 = 16,
                /// The destination port.
                dst_port: u16 = 16,
                /// The BTH opcode.
                opcode: u8 = 8,
                /// The partition key.
                pkey: u16 = 16,
                /// The destination QP.
                dest_qp: Qpn = 24,
            }
        }
        $emit! {
            /// A RoCEv2 transport service.
            enum Transport {
                /// A CNP or an unknown opcode, which does not tell.
                Unknown,
                /// Reliable connection.
                Rc,
                /// Unreliable connection.
                Uc,
                /// Unreliable datagram.
                Ud,
                /// Extended reliable connection.
                Xrc,
            }
        }
        $emit! {
            /// What a packet's PSN says about its flow.
            enum Order {
                /// Nothing: a response echoes the other side's PSNs, and datagrams share theirs.
                Unordered,
                /// A UC request: it can be lost, but is never sent again.
                Unreliable,
                /// An RC or XRC request.
                Reliable,
            }
        }
        $emit! {
            /// The kind of a negative acknowledgement.
            enum Nak {
                /// Not a NAK.
                Absent,
                /// Receiver not ready.
                NotReady,
                /// PSN sequence error.
                OutOfSequence,
                /// Invalid request. This and the following kinds are fatal to the QP.
                InvalidRequest,
                /// Remote access error.
                RemoteAccess,
                /// Remote operational error.
                RemoteOperation,
                /// Any other NAK code.
                Reserved,
            }
        }
        $emit! {
            /// What a RoCEv2 frame adds to its flow's record.
            struct Sample {
                /// The frame's bytes, without FCS.
                length: u16 = 14,
                /// Its ICRC is wrong, so nothing else here can be trusted.
                icrc_error: bool,
                /// It carries a CE mark.
                marked: bool,
                /// It is a CNP.
                cnp: bool,
                /// What its AETH says, if it has one.
                nak: Nak,
                /// Its transport service.
                transport: Transport,
                /// What its PSN means.
                order: Order,
                /// It is a READ request for over 256 bytes, so it may use several PSNs.
                spans: bool,
                /// Its PSN.
                psn: Psn = 24,
            }
        }
        $emit! {
            /// A connection manager's message: a UD SEND without immediate data to QP 1, of UDP
            /// length 288 and management class 7.
            enum ConnectStep {
                /// None of these.
                Absent,
                /// REQ.
                Request,
                /// REP.
                Reply,
                /// DREQ.
                Disconnect,
            }
        }
        $emit! {
            /// What a connection manager's message tells. All zero for any other frame.
            struct Connect {
                /// Which message it is.
                step: ConnectStep,
                /// The sender's communication id in a REQ; the receiver's in a REP or DREQ.
                id: u32 = 32,
                /// The sender's QP in a REQ or REP; the receiver's in a DREQ.
                qp: Qpn = 24,
            }
        }
    };
}
frame_layouts!(host_type);

impl Class {
    /// Whether it is well-formed RoCEv2.
    pub fn is_roce(self) -> bool {
        (Self::Rc..=Self::RoceOther).contains(&self)
    }

    /// Whether the card drops it unread.
    pub fn is_damaged(self) -> bool {
        self >= Self::BadFcs
    }
}

impl Fate {
    /// Whether the frame is sent on.
    pub fn leaves(self) -> bool {
        self <= Self::RelayedOnBackup
    }

    /// Whether the frame neither leaves nor was the card's to take.
    pub fn is_loss(self) -> bool {
        !self.leaves() && !matches!(self, Self::PauseEnded | Self::Answered | Self::Taken)
    }

    /// Whether the frame had no right to come. Its addresses may be forged, so it misses the flow
    /// table whatever that holds, and cannot touch another's record.
    pub fn is_trespass(self) -> bool {
        matches!(self, Self::ClosedDrop | Self::GuardDrop | Self::SourceDrop | Self::TenantDrop)
    }
}

impl Fields {
    /// The flow of a RoCEv2 frame.
    pub fn key(&self) -> FlowKey {
        FlowKey { src: self.src, dst: self.dst, vlan: self.vlan, dest_qp: self.dest_qp }
    }
}

impl From<Aeth> for Nak {
    fn from(aeth: Aeth) -> Self {
        match (aeth.kind, aeth.code) {
            (aeth_kind::NOT_READY, _) => Self::NotReady,
            (aeth_kind::NAK, 0) => Self::OutOfSequence,
            (aeth_kind::NAK, 1) => Self::InvalidRequest,
            (aeth_kind::NAK, 2) => Self::RemoteAccess,
            (aeth_kind::NAK, 3) => Self::RemoteOperation,
            (aeth_kind::NAK, _) => Self::Reserved,
            _ => Self::Absent,
        }
    }
}

impl Nak {
    /// Whether it puts the QP in the error state.
    pub fn is_fatal(self) -> bool {
        self >= Self::InvalidRequest
    }
}
