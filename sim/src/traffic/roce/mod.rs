//! A builder of RoCEv2 frames.

mod bytes;

use std::net::{IpAddr, Ipv4Addr};

use heddle_abi::headers::{
    Aeth, Bth, CONGESTION_EXPERIENCED, CmDisconnect, CmReply, CmRequest, Deth, Mad, Reth, cm,
};
use heddle_abi::opcode::{RC_ACKNOWLEDGE, RC_READ_REQUEST, UD_SEND_ONLY};
use heddle_abi::{FlowKey, Gid, Psn, Qpn};

use super::ETHERNET;

/// A RoCEv2 frame to be built. Its methods set the common fields; set the others directly.
#[derive(Clone, Debug)]
pub struct Roce {
    /// The destination MAC address.
    pub dst_mac: u64,
    /// The priority in its tags.
    pub pcp: u8,
    /// The VLAN ids of its 802.1Q tags, outermost first.
    pub vlans: Vec<u16>,
    /// The source. The frame is IPv4 if both addresses are.
    pub src: Gid,
    /// The destination.
    pub dst: Gid,
    /// The DSCP.
    pub dscp: u8,
    /// The ECN field.
    pub ecn: u8,
    /// The IPv4 identification, or the IPv6 flow label.
    pub ip_id: u16,
    /// The UDP source port.
    pub src_port: u16,
    /// Whether to fill in the UDP checksum.
    pub udp_checksum: bool,
    /// The BTH. Its pad count is worked out from the payload.
    pub bth: Bth,
    /// The extension headers. Zeros follow, up to what the opcode needs.
    pub extension: Vec<u8>,
    /// The payload.
    pub payload: Vec<u8>,
    /// Whether to pad the payload to a multiple of four bytes, as NICs do.
    pub padded: bool,
    /// Whether to send a wrong ICRC.
    pub bad_icrc: bool,
}

impl Roce {
    /// An empty packet from 10.0.0.1 to QP 0x11 of 10.0.0.2.
    pub fn new(opcode: u8) -> Self {
        Self {
            dst_mac: ETHERNET.dst_mac,
            pcp: 0,
            vlans: Vec::new(),
            src: Ipv4Addr::new(10, 0, 0, 1).into(),
            dst: Ipv4Addr::new(10, 0, 0, 2).into(),
            dscp: 0,
            ecn: 2,
            ip_id: 1,
            src_port: 0xC000,
            udp_checksum: false,
            bth: Bth { opcode, pkey: 0xFFFF, dest_qp: Qpn(0x11), ..Bth::default() },
            extension: Vec::new(),
            payload: Vec::new(),
            padded: true,
            bad_icrc: false,
        }
    }

    /// An RC acknowledgement with this AETH syndrome: 0x20 is an RNR NAK, 0x60 a sequence NAK.
    pub fn acknowledge(syndrome: u8) -> Self {
        let aeth = Aeth { kind: syndrome >> 5, code: syndrome, ..Aeth::default() };
        Self { extension: aeth.to_bytes().into(), ..Self::new(RC_ACKNOWLEDGE) }
    }

    /// An RC READ request for `length` bytes.
    pub fn read(length: u32) -> Self {
        let reth = Reth { length, ..Reth::default() };
        Self { extension: reth.to_bytes().into(), ..Self::new(RC_READ_REQUEST) }
    }

    /// A connection manager's REQ, with the sender's communication id and QP.
    pub fn connect_request(local_id: u32, local_qp: Qpn) -> Self {
        Self::cm(cm::REQUEST, &CmRequest { local_id, local_qp, ..CmRequest::default() }.to_bytes())
    }

    /// A connection manager's REP, to the REQ whose id was `remote_id`.
    pub fn connect_reply(local_id: u32, remote_id: u32, local_qp: Qpn) -> Self {
        Self::cm(cm::REPLY, &CmReply { local_id, remote_id, qkey: 0, local_qp }.to_bytes())
    }

    /// A connection manager's DREQ, with the receiver's communication id and QP.
    pub fn disconnect_request(local_id: u32, remote_id: u32, remote_qp: Qpn) -> Self {
        Self::cm(cm::DISCONNECT, &CmDisconnect { local_id, remote_id, remote_qp }.to_bytes())
    }

    /// A connection manager's message with any attribute.
    pub fn cm(attribute: u16, body: &[u8]) -> Self {
        const MAD_BYTES: usize = 256;
        const GSI_QKEY: u32 = 0x8001_0000;
        const METHOD_SEND: u8 = 3;
        let deth = Deth { qkey: GSI_QKEY, reserved: 0, src_qp: Qpn::MANAGEMENT };
        let mad = Mad {
            base_version: 1,
            management_class: cm::CLASS,
            class_version: 2,
            method: METHOD_SEND,
            attribute,
            ..Mad::default()
        };
        let mut payload = [&mad.to_bytes(), body].concat();
        payload.resize(MAD_BYTES, 0);
        Self { extension: deth.to_bytes().into(), payload, ..Self::new(UD_SEND_ONLY) }
            .qp(Qpn::MANAGEMENT)
    }

    /// Sets the addresses.
    pub fn between(self, src: impl Into<IpAddr>, dst: impl Into<IpAddr>) -> Self {
        Self { src: src.into().into(), dst: dst.into().into(), ..self }
    }

    /// Sends it from fd00::1 to fd00::2.
    pub fn ipv6(self) -> Self {
        self.between([0xFD00, 0, 0, 0, 0, 0, 0, 1], [0xFD00, 0, 0, 0, 0, 0, 0, 2])
    }

    /// Swaps the addresses.
    pub fn reversed(self) -> Self {
        Self { src: self.dst, dst: self.src, ..self }
    }

    /// Puts it in a flow.
    pub fn flow(self, key: &FlowKey) -> Self {
        let vlans = if key.vlan == 0 { Vec::new() } else { vec![key.vlan] };
        Self { src: key.src, dst: key.dst, vlans, ..self }.qp(key.dest_qp)
    }

    /// Adds a tag inside those that it has.
    pub fn vlan(mut self, vlan: u16) -> Self {
        self.vlans.push(vlan);
        self
    }

    /// Sets the destination QP.
    pub fn qp(self, dest_qp: Qpn) -> Self {
        Self { bth: Bth { dest_qp, ..self.bth }, ..self }
    }

    /// Sets the PSN.
    pub fn psn(self, psn: Psn) -> Self {
        Self { bth: Bth { psn, ..self.bth }, ..self }
    }

    /// Gives it a payload of `bytes` counting bytes.
    pub fn payload(self, bytes: usize) -> Self {
        Self { payload: (1..=bytes).map(|count| count as u8).collect(), ..self }
    }

    /// Gives it the unpadded payload that makes the frame `length` bytes without FCS, or none if
    /// its headers are longer.
    pub fn frame_length(self, length: usize) -> Self {
        let bytes = length.saturating_sub(self.overhead());
        Self { padded: false, ..self.payload(bytes) }
    }

    /// Gives it a CE mark.
    pub fn marked(self) -> Self {
        Self { ecn: CONGESTION_EXPERIENCED, ..self }
    }

    /// Gives it a UDP checksum.
    pub fn with_udp_checksum(self) -> Self {
        Self { udp_checksum: true, ..self }
    }

    /// Gives it a wrong ICRC.
    pub fn with_bad_icrc(self) -> Self {
        Self { bad_icrc: true, ..self }
    }

    /// Its flow.
    pub fn key(&self) -> FlowKey {
        let vlan = self.vlans.first().copied().unwrap_or(0);
        FlowKey { src: self.src, dst: self.dst, vlan, dest_qp: self.bth.dest_qp }
    }
}
