//! Protocol headers as they are on the wire.

use crate::layout::host_type;
use crate::{Gid, Psn, Qpn};

/// Hands the wire headers to `$emit`.
#[macro_export]
macro_rules! header_layouts {
    ($emit:ident) => {
        $emit! {
            /// Ethernet II. With a VLAN tag, `ether_type` is the tag's protocol identifier.
            header Ethernet { dst_mac: u64 = 48, src_mac: u64 = 48, ether_type: u16 = 16, }
        }
        $emit! {
            /// What follows a VLAN tag's protocol identifier.
            header VlanTag { pcp: u8 = 3, dei: bool, vlan: u16 = 12, ether_type: u16 = 16, }
        }
        $emit! {
            /// IPv4, without options.
            header Ipv4 {
                version: u8 = 4, header_words: u8 = 4, dscp: u8 = 6, ecn: u8 = 2,
                total_length: u16 = 16, id: u16 = 16,
                reserved: bool, dont_fragment: bool, more_fragments: bool,
                fragment_offset: u16 = 13,
                ttl: u8 = 8, protocol: u8 = 8, checksum: u16 = 16, src: u32 = 32, dst: u32 = 32,
            }
        }
        $emit! {
            /// IPv6.
            header Ipv6 {
                version: u8 = 4, dscp: u8 = 6, ecn: u8 = 2, flow_label: u32 = 20,
                payload_length: u16 = 16, next_header: u8 = 8, hop_limit: u8 = 8,
                src: Gid = 128, dst: Gid = 128,
            }
        }
        $emit! {
            /// UDP. TCP has its ports in the same place.
            header Udp {
                src_port: u16 = 16, dst_port: u16 = 16, length: u16 = 16, checksum: u16 = 16,
            }
        }
        $emit! {
            /// The base transport header.
            header Bth {
                opcode: u8 = 8, solicited: bool, migration: bool, pad: u8 = 2, version: u8 = 4,
                pkey: u16 = 16, fecn: bool, becn: bool, reserved6: u8 = 6, dest_qp: Qpn = 24,
                ack_request: bool, reserved7: u8 = 7, psn: Psn = 24,
            }
        }
        $emit! {
            /// The RDMA extension header.
            header Reth { address: u64 = 64, rkey: u32 = 32, length: u32 = 32, }
        }
        $emit! {
            /// The acknowledgement extension header.
            header Aeth { reserved: bool, kind: u8 = 2, code: u8 = 5, msn: u32 = 24, }
        }
        $emit! {
            /// The datagram extension header.
            header Deth { qkey: u32 = 32, reserved: u8 = 8, src_qp: Qpn = 24, }
        }
        $emit! {
            /// The common header of a management datagram, which follows a [`Deth`].
            header Mad {
                base_version: u8 = 8, management_class: u8 = 8, class_version: u8 = 8,
                method: u8 = 8, status: u32 = 32, transaction: u64 = 64, attribute: u16 = 16,
                reserved: u16 = 16, modifier: u32 = 32,
            }
        }
        $emit! {
            /// The start of a connection manager's REQ, which follows a [`Mad`].
            header CmRequest {
                local_id: u32 = 32, reserved1: u32 = 32, service: u64 = 64, guid: u64 = 64,
                reserved2: u32 = 32, qkey: u32 = 32, local_qp: Qpn = 24,
            }
        }
        $emit! {
            /// The start of a connection manager's REP.
            header CmReply {
                local_id: u32 = 32, remote_id: u32 = 32, qkey: u32 = 32, local_qp: Qpn = 24,
            }
        }
        $emit! {
            /// The start of a connection manager's DREQ.
            header CmDisconnect { local_id: u32 = 32, remote_id: u32 = 32, remote_qp: Qpn = 24, }
        }
        $emit! {
            /// ARP for IPv4 over Ethernet.
            header Arp {
                format: u64 = 48, operation: u16 = 16,
                sender_mac: u64 = 48, sender: u32 = 32, target_mac: u64 = 48, target: u32 = 32,
            }
        }
        $emit! {
            /// The start of an ICMPv6 neighbour solicitation or advertisement.
            header Discovery {
                kind: u8 = 8, code: u8 = 8, checksum: u16 = 16,
                router: bool, solicited: bool, overrides: bool, reserved: u32 = 29,
                target: Gid = 128,
            }
        }
        $emit! {
            /// A neighbour discovery option that holds a MAC address.
            header MacOption { kind: u8 = 8, length: u8 = 8, mac: u64 = 48, }
        }
        $emit! {
            /// PFC, after its EtherType. Priority 0 has the highest 16 bits of `low_quanta`, and
            /// priority 4 those of `high_quanta`.
            header Pfc {
                opcode: u16 = 16, reserved: u8 = 8, priorities: u8 = 8,
                low_quanta: u64 = 64, high_quanta: u64 = 64,
            }
        }
    };
}
header_layouts!(host_type);

/// The shortest frame, without its FCS.
pub const MIN_FRAME: usize = 60;
/// The longest frame, without its FCS.
pub const MAX_FRAME: usize = 9212;
/// The size of the frame check sequence, which the MAC strips and adds.
pub const FCS_BYTES: usize = 4;
/// The most VLAN tags that the parser looks behind.
pub const MAX_TAGS: usize = 2;
/// The UDP destination port of RoCEv2.
pub const ROCE_PORT: u16 = 4791;
/// The TTL or hop limit of the CNPs and messages that the card makes.
pub const INITIAL_TTL: u8 = 64;
/// Their ECN field, and that of a wrapped frame: ECT(0), as ConnectX NICs send it.
pub const ECN_CAPABLE: u8 = 2;
/// The ECN field of a marked packet.
pub const CONGESTION_EXPERIENCED: u8 = 3;
/// The smallest path MTU. A READ of more may use several PSNs.
pub const MIN_PATH_MTU: u32 = 256;

/// EtherTypes.
pub mod ether_type {
    /// IPv4.
    pub const IPV4: u16 = 0x0800;
    /// ARP.
    pub const ARP: u16 = 0x0806;
    /// IPv6.
    pub const IPV6: u16 = 0x86DD;
    /// RoCEv1.
    pub const ROCE_V1: u16 = 0x8915;
    /// PAUSE and PFC.
    pub const MAC_CONTROL: u16 = 0x8808;
    /// VLAN tags: 802.1Q, 802.1ad, and the value for outer tags that came before it.
    pub const TAGS: [u16; 3] = [0x8100, 0x88A8, 0x9100];
    /// LLDP, which carries DCBX.
    pub const LLDP: u16 = 0x88CC;
    /// LLDP, the slow protocols (LACP) and 802.1X.
    pub const LINK_CONTROL: [u16; 3] = [LLDP, 0x8809, 0x888E];
}

/// IP protocol numbers.
pub mod protocol {
    /// TCP.
    pub const TCP: u8 = 6;
    /// UDP.
    pub const UDP: u8 = 17;
    /// ICMPv6.
    pub const ICMPV6: u8 = 58;
}

/// Values in an [`Arp`]. A request with this format is a solicitation.
pub mod arp {
    /// Ethernet, IPv4, and the lengths of their addresses.
    pub const FORMAT: u64 = 0x0001_0800_0604;
    /// A request.
    pub const REQUEST: u16 = 1;
    /// A reply.
    pub const REPLY: u16 = 2;
}

/// Values in neighbour discovery. ICMPv6 right behind an IPv6 header with this hop limit, of this
/// kind and code 0, is a solicitation.
pub mod discovery {
    /// The hop limit, which shows that no router has forwarded it.
    pub const HOP_LIMIT: u8 = 255;
    /// A neighbour solicitation.
    pub const SOLICITATION: u8 = 135;
    /// A neighbour advertisement.
    pub const ADVERTISEMENT: u8 = 136;
    /// The option with the target's MAC address.
    pub const TARGET_MAC: u8 = 2;
}

/// Values in a [`Pfc`] frame. One counts only if it has both, and no tag.
pub mod pfc {
    /// Its destination.
    pub const MAC: u64 = 0x0180_C200_0001;
    /// Its opcode.
    pub const OPCODE: u16 = 0x0101;
}

/// Values of [`Aeth::kind`].
pub mod aeth_kind {
    /// Receiver not ready.
    pub const NOT_READY: u8 = 1;
    /// A NAK, with its cause in the code.
    pub const NAK: u8 = 3;
}

/// Values in the [`Mad`] of a connection manager's message.
pub mod cm {
    /// The management class.
    pub const CLASS: u8 = 7;
    /// The attribute of a REQ.
    pub const REQUEST: u16 = 0x10;
    /// The attribute of a REP.
    pub const REPLY: u16 = 0x13;
    /// The attribute of a DREQ.
    pub const DISCONNECT: u16 = 0x15;
    /// The UDP length of every such message: UDP, BTH, DETH, a MAD of 256 bytes and the ICRC.
    pub const UDP_LENGTH: u16 = 288;
}
