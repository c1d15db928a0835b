//! RoCEv2 as the InfiniBand specification and its Annex A17 define it.

use heddle_abi::headers::*;
use heddle_abi::opcode::TRAITS;
use heddle_abi::{Class, Nak, Order, Psn, Qpn, Transport, icrc};

/// RC SEND-only packets from the IP header through the ICRC. Scapy computes the same ICRCs.
const IPV4: &str = "456a0030000140004011b64ec0000201c0000202c00012b7001c0000\
                    0400ffff0000001180123456010203041563df11";
const IPV4_NEXT_PORT: &str = "456a0030000140004011b64ec0000201c0000202c00112b7001c0000\
                              0400ffff000000118012345601020304c189ac8a";
const IPV6: &str = "66a12345001c114020010db8000000000000000000000001\
                    20010db8000000000000000000000002c00012b7001c0000\
                    0400ffff000000118012345601020304486761b2";

fn packet_and_icrc(digits: &str) -> (Vec<u8>, [u8; icrc::BYTES]) {
    let bytes = hex::decode(digits).unwrap();
    let (packet, icrc) = bytes.split_last_chunk().unwrap();
    (packet.to_vec(), *icrc)
}

#[test]
fn headers_have_their_standard_sizes() {
    assert_eq!([Ethernet::BYTES, VlanTag::BYTES, Ipv4::BYTES, Ipv6::BYTES], [14, 4, 20, 40]);
    assert_eq!([Udp::BYTES, Bth::BYTES, Reth::BYTES, Aeth::BYTES, Deth::BYTES], [8, 12, 16, 4, 8]);
    assert_eq!(Mad::BYTES, 24);
}

#[test]
fn headers_read_a_real_packet() {
    let (packet, _) = packet_and_icrc(IPV4);
    let ip = Ipv4::read(&packet).unwrap();
    assert_eq!((ip.version, ip.dscp, ip.ecn, ip.dont_fragment), (4, 26, 2, true));
    assert_eq!((ip.total_length, ip.protocol, ip.dst), (48, protocol::UDP, 0xC000_0202));
    let udp = Udp { src_port: 0xC000, dst_port: ROCE_PORT, length: 28, checksum: 0 };
    assert_eq!(Udp::read(&packet[20..]), Some(udp));
    let bth = Bth::read(&packet[28..]).unwrap();
    assert_eq!((bth.opcode, bth.pkey, bth.dest_qp), (4, 0xFFFF, Qpn(0x11)));
    assert_eq!((bth.ack_request, bth.psn), (true, Psn(0x12_3456)));

    let ip = Ipv6::read(&packet_and_icrc(IPV6).0).unwrap();
    assert_eq!((ip.dscp, ip.ecn, ip.flow_label, ip.payload_length), (26, 2, 0x1_2345, 28));
    assert_eq!(ip.dst.to_string(), "2001:db8::2");
}

#[test]
fn the_icrc_matches_known_packets() {
    for (packet, icrc) in [IPV4, IPV4_NEXT_PORT, IPV6].map(packet_and_icrc) {
        assert_eq!(icrc::compute(&packet), icrc);
    }
}

#[test]
fn the_icrc_covers_every_bit_that_routers_may_not_change() {
    let ipv4: &[usize] = &[1, 8, 10, 11, 26, 27, 32];
    let ipv6: &[usize] = &[1, 2, 3, 7, 46, 47, 52];
    for (digits, variant_bytes) in [(IPV4, ipv4), (IPV6, ipv6)] {
        let (mut packet, _) = packet_and_icrc(digits);
        packet.resize(300, 0x5A);
        let icrc = icrc::compute(&packet);
        for (byte, bit) in (0..packet.len()).flat_map(|byte| (0..8).map(move |bit| (byte, bit))) {
            let variant = variant_bytes.contains(&byte) || (digits == IPV6 && byte == 0 && bit < 4);
            packet[byte] ^= 1 << bit;
            assert_eq!(icrc::compute(&packet) == icrc, variant, "byte {byte}, bit {bit}");
            packet[byte] ^= 1 << bit;
        }
    }
}

#[test]
fn advancing_a_difference_patches_the_icrc() {
    let [(packet, old), (_, new)] = [IPV4, IPV4_NEXT_PORT].map(packet_and_icrc);
    let low_byte_of_port = Ipv4::BYTES + 1;
    let patch = icrc::advance(1, 8 * (packet.len() - low_byte_of_port));
    assert_eq!(u32::from_le_bytes(old) ^ patch, u32::from_le_bytes(new));
}

#[test]
fn every_opcode_has_its_class_and_extension_headers() {
    // The bytes after the BTH on RC, by operation. RC lacks those marked NO.
    const NO: u8 = u8::MAX;
    #[rustfmt::skip]
    const RC: [u8; 32] = [
        0, 0, 0, 4, 0, 4,           // SEND
        16, 0, 0, 4, 16, 20,        // WRITE
        16, 4, 0, 4, 4,             // READ and its responses
        4, 12, 28, 28,              // acknowledgements and atomics
        NO, 4, 4, NO, NO, NO, NO,   // SEND with invalidate
        20, 16, NO, NO,             // FLUSH and ATOMIC WRITE
    ];
    for (opcode, traits) in TRAITS.iter().enumerate() {
        let (operation, bytes) = (opcode % 32, RC[opcode % 32]);
        let responds = (0x0D..=0x12).contains(&operation);
        let order = if responds { Order::Unordered } else { Order::Reliable };
        let expected = match opcode {
            0x00..0x20 if bytes != NO => (Class::Rc, Transport::Rc, order, bytes),
            0x20..=0x2B => (Class::Uc, Transport::Uc, Order::Unreliable, bytes),
            0x64 => (Class::Ud, Transport::Ud, Order::Unordered, 8),
            0x65 => (Class::Ud, Transport::Ud, Order::Unordered, 12),
            0x81 => (Class::Cnp, Transport::Unknown, Order::Unordered, 16),
            0xAD..=0xB2 => (Class::Xrc, Transport::Xrc, order, bytes),
            0xA0..0xC0 if bytes != NO => (Class::Xrc, Transport::Xrc, order, 4 + bytes),
            _ => (Class::RoceOther, Transport::Unknown, Order::Unordered, 0),
        };
        let found = (traits.class, traits.transport, traits.order, traits.extension_bytes);
        assert_eq!(found, expected, "opcode {opcode:#04x}");
        let has_aeth = matches!(opcode, 0x0D | 0x0F..=0x12 | 0xAD | 0xAF..=0xB2);
        let reads = matches!(opcode, 0x0C | 0xAC);
        assert_eq!((traits.has_aeth, traits.reads), (has_aeth, reads), "opcode {opcode:#04x}");
    }
}

#[test]
fn every_syndrome_has_its_kind_of_nak() {
    for syndrome in 0..0x80 {
        let expected = match syndrome {
            0x20..0x40 => Nak::NotReady,
            0x60 => Nak::OutOfSequence,
            0x61 => Nak::InvalidRequest,
            0x62 => Nak::RemoteAccess,
            0x63 => Nak::RemoteOperation,
            0x64.. => Nak::Reserved,
            _ => Nak::Absent,
        };
        let nak = Nak::from(Aeth::read(&[syndrome, 0, 0, 0]).unwrap());
        assert_eq!((nak, nak.is_fatal()), (expected, syndrome > 0x60), "syndrome {syndrome:#04x}");
    }
}
