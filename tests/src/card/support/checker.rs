//! A receiver's checks of a RoCEv2 frame, written from the standards. It shares no code with the
//! card, the model or the frame builder.

/// Which checks a frame passes. One that does not apply counts as passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checks {
    pub ip_checksum: bool,
    pub udp_checksum: bool,
    pub icrc: bool,
}

pub const ALL_GOOD: Checks = Checks { ip_checksum: true, udp_checksum: true, icrc: true };

/// What a receiver sees in a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seen {
    pub checks: Checks,
    pub dscp: u8,
    pub ecn: u8,
    pub src_port: u16,
    pub has_udp_checksum: bool,
}

fn word(bytes: &[u8], at: usize) -> u16 {
    u16::from_be_bytes([bytes[at], bytes[at + 1]])
}

/// RFC 1071: the words of a good packet sum to minus zero.
pub fn sums_to_zero(bytes: &[u8]) -> bool {
    let weighted = bytes.iter().zip([256, 1].iter().cycle());
    weighted.map(|(&byte, weight)| u64::from(byte) * weight).sum::<u64>().is_multiple_of(0xFFFF)
}

fn crc32(bytes: &[u8]) -> u32 {
    let bits = bytes.iter().flat_map(|byte| (0..8).map(move |bit| u32::from(byte >> bit & 1)));
    !bits.fold(u32::MAX, |crc, bit| if crc & 1 == bit { crc >> 1 } else { crc >> 1 ^ 0xEDB8_8320 })
}

pub fn inspect(frame: &[u8]) -> Seen {
    let mut type_at = 12;
    while ![0x0800, 0x86DD].contains(&word(frame, type_at)) {
        type_at += 4;
    }
    let (ipv4, ip) = (word(frame, type_at) == 0x0800, &frame[type_at + 2..]);
    let (udp_at, addresses, class) =
        if ipv4 { (20, 12..20, ip[1]) } else { (40, 8..40, (word(ip, 0) >> 4) as u8) };
    let udp = &ip[udp_at..][..word(ip, udp_at + 4).into()];
    let (covered, icrc) = ip[..udp_at + udp.len()].split_last_chunk().unwrap();

    // InfiniBand Annex A17.3.3.
    let mut masked = covered.to_vec();
    let variant: &[usize] = if ipv4 { &[1, 8, 10, 11] } else { &[1, 2, 3, 7] };
    for &at in variant.iter().chain(&[udp_at + 6, udp_at + 7, udp_at + 12]) {
        masked[at] = 0xFF;
    }
    masked[0] |= if ipv4 { 0 } else { 0x0F };

    let has_udp_checksum = word(udp, 6) != 0;
    let with_pseudo_header = [&ip[addresses], &[0, 17], &udp[4..6], udp].concat();
    let checks = Checks {
        ip_checksum: !ipv4 || sums_to_zero(&ip[..udp_at]),
        udp_checksum: !has_udp_checksum || sums_to_zero(&with_pseudo_header),
        icrc: crc32(&[&[0xFF; 8], &masked[..]].concat()) == u32::from_le_bytes(*icrc),
    };
    Seen { checks, dscp: class >> 2, ecn: class & 3, src_port: word(udp, 0), has_udp_checksum }
}
