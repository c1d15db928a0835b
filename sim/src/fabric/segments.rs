//! How a message becomes packets. The NICs and the lower bound both count by this.

use heddle_abi::headers::{Bth, Ethernet, Ipv4, MIN_FRAME, Udp};
use heddle_abi::icrc;
use heddle_abi::opcode::TRAITS;
use serde::Serialize;

/// The operation that carries the messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    /// RDMA WRITE.
    #[default]
    Write,
    /// SEND. A receive is always posted.
    Send,
    /// RDMA READ: the data's receiver is the requester.
    Read,
}

impl Verb {
    /// The opcode of a packet that carries data.
    pub fn opcode(self, first: bool, last: bool) -> u8 {
        let [middle, start, end, only] = match self {
            Self::Send => [0x01, 0x00, 0x02, 0x04],
            Self::Write => [0x07, 0x06, 0x08, 0x0A],
            Self::Read => [0x0E, 0x0D, 0x0F, 0x10],
        };
        [[middle, end], [start, only]][usize::from(first)][usize::from(last)]
    }
}

/// The length without FCS of a frame with this opcode and payload.
pub fn frame_length(opcode: u8, payload: u32) -> u32 {
    const HEADERS: usize = Ethernet::BYTES + Ipv4::BYTES + Udp::BYTES + Bth::BYTES + icrc::BYTES;
    let extension = u32::from(TRAITS[usize::from(opcode)].extension_bytes);
    (HEADERS as u32 + extension + payload.next_multiple_of(4)).max(MIN_FRAME as u32)
}

/// The length without FCS of the longest frame at this MTU.
pub fn longest_frame(mtu: u32) -> u32 {
    frame_length(Verb::Write.opcode(true, true), mtu)
}

/// The number of packets that carry `bytes`. An empty message takes one.
pub fn packets(bytes: u64, mtu: u32) -> u64 {
    bytes.div_ceil(mtu.into()).max(1)
}

/// The bytes that each QP takes of a message: whole packets, as evenly as they go. A short message
/// leaves some QPs out.
pub fn stripes(bytes: u64, mtu: u32, qps: u32) -> impl Iterator<Item = u64> {
    let packets = packets(bytes, mtu);
    let used = packets.min(qps.into());
    let boundary = move |stripe: u64| (packets * stripe / used * u64::from(mtu)).min(bytes);
    (0..used).map(move |stripe| boundary(stripe + 1) - boundary(stripe))
}
