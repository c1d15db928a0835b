//! The invariant CRC that ends every RoCEv2 packet.

use crate::headers::{Bth, Ipv4, Ipv6, Udp};

/// The ICRC's size. It is sent least significant byte first.
pub const BYTES: usize = 4;
/// CRC-32's polynomial, reflected.
const POLYNOMIAL: u32 = 0xEDB8_8320;
/// The bytes of ones that stand before the IP header, for InfiniBand's local route header.
pub const PREFIX_BYTES: usize = 8;

const VARIANT_IPV4: [u8; Ipv4::BYTES + Udp::BYTES + Bth::BYTES] =
    with_transport(&[0, 0xFF, 0, 0, 0, 0, 0, 0, 0xFF, 0, 0xFF, 0xFF]);
const VARIANT_IPV6: [u8; Ipv6::BYTES + Udp::BYTES + Bth::BYTES] =
    with_transport(&[0x0F, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0xFF]);

/// Adds the UDP checksum, and the BTH byte with FECN and BECN, to an IP header's variant bits.
const fn with_transport<const N: usize>(ip: &[u8]) -> [u8; N] {
    let mut mask = [0; N];
    mask.split_at_mut(ip.len()).0.copy_from_slice(ip);
    let bth = N - Bth::BYTES;
    (mask[bth - 2], mask[bth - 1], mask[bth + 4]) = (0xFF, 0xFF, 0xFF);
    mask
}

/// The bits that routers may change, from the IP header through the BTH. They count as ones.
pub fn variant_bits(ipv6: bool) -> &'static [u8] {
    if ipv6 { &VARIANT_IPV6 } else { &VARIANT_IPV4 }
}

/// The ICRC of `packet`, which runs from the first IP byte to the last pad byte.
pub fn compute(packet: &[u8]) -> [u8; BYTES] {
    // The CRC library is several times faster on runs of 128 bytes or more.
    let mut start = [0xFF; 256];
    let (head, tail) = packet.split_at(packet.len().min(start.len() - PREFIX_BYTES));
    let start = &mut start[..PREFIX_BYTES + head.len()];
    start[PREFIX_BYTES..].copy_from_slice(head);
    let ipv6 = packet.first().is_some_and(|byte| byte >> 4 == 6);
    for (byte, variant) in start[PREFIX_BYTES..].iter_mut().zip(variant_bits(ipv6)) {
        *byte |= variant;
    }
    let mut crc = crc32fast::Hasher::new();
    crc.update(start);
    crc.update(tail);
    crc.finalize().to_le_bytes()
}

/// The CRC register after `bits` more zero bits: `register` times x to that power.
pub fn advance(register: u32, bits: usize) -> u32 {
    (0..bits).fold(register, |register, _| register >> 1 ^ ((register & 1) * POLYNOMIAL))
}
