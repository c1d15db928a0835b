//! A builder of RoCEv2 frames.

use std::net::{IpAddr, Ipv4Addr};

use heddle_abi::headers::{
    Aeth, Bth, CONGESTION_EXPERIENCED, CmDisconnect, CmReply, CmRequest, Deth, Ethernet, Ipv4,
    Ipv6, MIN_FRAME, Mad, ROCE_PORT, Reth, Udp, VlanTag, cm, ether_type, protocol,
};
use heddle_abi::opcode::{RC_ACKNOWLEDGE, RC_READ_REQUEST, TRAITS, UD_SEND_ONLY};
use heddle_abi::{FlowKey, Gid, Psn, Qpn, icrc};

use super::{ETHERNET, checksum};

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

    /// The bytes of its headers and ICRC.
    pub fn overhead(&self) -> usize {
        let ip = if self.ipv4_addresses().is_some() { Ipv4::BYTES } else { Ipv6::BYTES };
        Ethernet::BYTES + self.vlans.len() * VlanTag::BYTES + ip + self.udp_overhead()
    }

    fn udp_overhead(&self) -> usize {
        let needed = usize::from(TRAITS[usize::from(self.bth.opcode)].extension_bytes);
        Udp::BYTES + Bth::BYTES + self.extension.len().max(needed) + icrc::BYTES
    }

    fn ipv4_addresses(&self) -> Option<(u32, u32)> {
        match (self.src.into(), self.dst.into()) {
            (IpAddr::V4(src), IpAddr::V4(dst)) => Some((src.into(), dst.into())),
            _ => None,
        }
    }

    /// The frame, without FCS and padded to the least length.
    pub fn build(&self) -> Vec<u8> {
        let pad = if self.padded { self.payload.len().wrapping_neg() % 4 } else { 0 };
        let mut frame = Vec::with_capacity(self.overhead() + self.payload.len() + MIN_FRAME);
        let mut udp = self.write_headers(&mut frame, self.payload.len(), pad);
        let (ip_at, udp_at) = (
            Ethernet::BYTES + self.vlans.len() * VlanTag::BYTES,
            self.overhead() - self.udp_overhead(),
        );
        frame.extend(&self.payload);
        frame.resize(frame.len() + pad, 0);
        let mut icrc = icrc::compute(&frame[ip_at..]);
        icrc[0] ^= u8::from(self.bad_icrc);
        frame.extend(icrc);

        if self.udp_checksum {
            // Both IP versions end with the addresses.
            let addresses = 2 * if self.ipv4_addresses().is_some() { 4 } else { 16 };
            let pseudo_header = u32::from(protocol::UDP) + u32::from(udp.length);
            udp.checksum = match checksum(pseudo_header, &frame[udp_at - addresses..]) {
                0 => 0xFFFF,
                checksum => checksum,
            };
            frame[udp_at..][..Udp::BYTES].copy_from_slice(&udp.to_bytes());
        }
        frame.resize(frame.len().max(MIN_FRAME), 0);
        frame
    }

    /// Writes into an empty buffer all that comes before a payload of this length and padding.
    pub(crate) fn write_headers(&self, frame: &mut Vec<u8>, payload: usize, pad: usize) -> Udp {
        let length = (self.udp_overhead() + payload + pad) as u16;
        let udp = Udp { src_port: self.src_port, dst_port: ROCE_PORT, length, checksum: 0 };
        self.write_ethernet(frame);
        self.write_ip(frame, length);
        frame.extend(udp.to_bytes());
        frame.extend(Bth { pad: pad as u8, ..self.bth }.to_bytes());
        frame.extend(&self.extension);
        frame.resize(self.overhead() - icrc::BYTES, 0);
        udp
    }

    fn write_ethernet(&self, frame: &mut Vec<u8>) {
        let ip = if self.ipv4_addresses().is_some() { ether_type::IPV4 } else { ether_type::IPV6 };
        let behind = |tags| if tags < self.vlans.len() { ether_type::TAGS[0] } else { ip };
        frame.extend(
            Ethernet { dst_mac: self.dst_mac, ether_type: behind(0), ..ETHERNET }.to_bytes(),
        );
        for (index, &vlan) in self.vlans.iter().enumerate() {
            let tag = VlanTag { pcp: self.pcp, dei: false, vlan, ether_type: behind(index + 1) };
            frame.extend(tag.to_bytes());
        }
    }

    fn write_ip(&self, frame: &mut Vec<u8>, payload_length: u16) {
        const HOPS: u8 = 64;
        let Self { dscp, ecn, .. } = *self;
        if let Some((src, dst)) = self.ipv4_addresses() {
            let ip = Ipv4 {
                version: 4,
                header_words: 5,
                dscp,
                ecn,
                total_length: Ipv4::BYTES as u16 + payload_length,
                id: self.ip_id,
                dont_fragment: true,
                ttl: HOPS,
                protocol: protocol::UDP,
                src,
                dst,
                ..Ipv4::default()
            };
            frame.extend(Ipv4 { checksum: checksum(0, &ip.to_bytes()), ..ip }.to_bytes());
        } else {
            let ip = Ipv6 {
                version: 6,
                dscp,
                ecn,
                flow_label: self.ip_id.into(),
                payload_length,
                next_header: protocol::UDP,
                hop_limit: HOPS,
                src: self.src,
                dst: self.dst,
            };
            frame.extend(ip.to_bytes());
        }
    }
}
