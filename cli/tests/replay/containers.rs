//! However a capture was saved, it gives the same answer.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use super::files::{
    ETHERNET, LOSS, Order, Packet, SECOND, gzip, map, pcap, sample, sample_file, snapped, with_fcs,
};
use super::run::read;
use crate::support::Folder;

const IF_TSRESOL: u64 = 9;
const IF_FCSLEN: u64 = 13;
const IF_TSOFFSET: u64 = 14;
const WIFI: u32 = 105;

fn cooked(frame: &[u8]) -> Vec<u8> {
    [&[0, 4, 0, 1, 0, 6], &frame[6..12], &[0, 0], &frame[12..]].concat()
}

fn cooked_v2(frame: &[u8]) -> Vec<u8> {
    [&frame[12..14], &[0, 0, 0, 0, 0, 2, 0, 1, 4, 6], &frame[6..12], &[0, 0], &frame[14..]].concat()
}

#[test]
fn formats_byte_orders_and_compression() {
    let (packets, file) = (sample(LOSS), sample_file(LOSS));
    let (early, late) = packets.split_at(10);
    let files = [
        Order::Little.pcap(ETHERNET, &packets),
        Order::Big.pcap(ETHERNET, &packets),
        Order::Little.pcapng(&[], &packets),
        Order::Big.pcapng(&[], &packets),
        [Order::Big.pcapng(&[], early), Order::Little.pcapng(&[], late)].concat(),
        gzip(&file),
        gzip(&Order::Big.pcapng(&[], &packets)),
        [gzip(&file[..777]), gzip(&file[777..])].concat(),
        [gzip(&pcap(early)), gzip(&pcap(late))].concat(),
    ];
    let expected = read(&file);
    for (index, file) in files.iter().enumerate() {
        assert!(read(file) == expected, "file {index}");
    }
}

#[test]
fn standard_input_may_come_a_byte_at_a_time() {
    let file = sample_file("ipv4_rc_atomic_fetch_add");
    for bytes in [file.clone(), gzip(&file)] {
        let folder = Folder::holding(&[]);
        let mut command = folder.command("- --json");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        bytes.iter().for_each(|&byte| pipe.write_all(&[byte]).unwrap());
        drop(pipe);
        let found: Value =
            serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
        assert_eq!(found, read(&file).json);
    }
}

#[test]
fn link_types() {
    for name in [LOSS, "ipv6_rc_send"] {
        let (packets, expected) = (sample(name), read(&sample_file(name)));
        for (link, packets) in [
            (113, map(&packets, cooked)),
            (276, map(&packets, cooked_v2)),
            (101, map(&packets, |frame| frame[14..].to_vec())),
            (0, map(&packets, |frame| [&[2, 0, 0, 0], &frame[14..]].concat())),
        ] {
            assert_eq!(read(&Order::Little.pcap(link, &packets)).json, expected.json, "{link}");
            let cut = read(&Order::Little.pcap(link, &snapped(&packets, 128)));
            cut.assert_columns(&expected, &["packets", "bytes", "retransmissions"]);
        }
    }
}

#[test]
fn one_pcapng_mixes_link_types_and_blocks() {
    let packets = sample(LOSS);
    for order in Order::BOTH {
        let mut file = order.section();
        file.extend([ETHERNET, WIFI, 113].iter().flat_map(|&link| order.interface(link, &[])));
        for (index, packet) in packets.iter().enumerate() {
            file.extend(match index % 3 {
                0 => order.simple(packet),
                1 => order.enhanced(2, 0, &Packet::new(0, cooked(&packet.bytes))),
                _ => [order.block(0xBAD, b"vendor"), order.enhanced(0, 0, packet)].concat(),
            });
        }
        file.extend(order.enhanced(1, 0, &packets[0]));
        let found = read(&file);
        assert_eq!(found.json["flows"], read(&pcap(&packets)).json["flows"]);
        assert_eq!([&found.json["frames"], &found.json["unreadable"]], [38, 1]);
        assert!(found.warnings.contains("neither Ethernet nor IP"), "{}", found.warnings);
    }
}

#[test]
fn timestamps_keep_their_resolution_and_offset() {
    let packet = &sample(LOSS)[0];
    for order in Order::BOTH {
        let offset = order.numbers(&[(100, 8)]);
        for (resolution, ticks, nanos) in
            [(9, 1_234_567_891, 1_234_567_891), (3, 5, 5_000_000), (0x8A, 1536, 1_500_000_000)]
        {
            let options: [(_, &[u8]); 2] = [(IF_TSRESOL, &[resolution]), (IF_TSOFFSET, &offset)];
            let file = [order.pcapng(&options, &[]), order.enhanced(0, ticks, packet)].concat();
            assert_eq!(read(&file).sent[0].nanos, 100 * SECOND + nanos);
        }
    }
}

#[test]
fn time_may_run_backwards_or_jump_by_years() {
    let mut packets = sample(LOSS);
    let expected = read(&pcap(&packets));
    packets.iter_mut().for_each(|packet| packet.nanos = (4 << 59) - packet.nanos);
    let found = read(&pcap(&packets));
    assert_eq!((&found.json, &found.sent), (&expected.json, &packets));
    (0..).zip(&mut packets).for_each(|(index, packet)| packet.nanos = index * 100_000_000 * SECOND);
    read(&pcap(&packets)).assert_columns(&expected, &["packets", "bytes", "naks"]);
}

#[test]
fn a_kept_fcs_is_not_counted_and_is_kept() {
    let (packets, expected) = (map(&sample(LOSS), with_fcs), read(&sample_file(LOSS)));
    let declared = Order::Little.pcapng(&[(IF_FCSLEN, &[4])], &packets);
    for file in [pcap(&packets), Order::Big.pcap(0x2400_0000 | ETHERNET, &packets), declared] {
        let found = read(&file);
        assert_eq!((&found.json, &found.sent), (&expected.json, &packets));
    }
    read(&pcap(&snapped(&packets, 128))).assert_columns(&expected, &["packets", "bytes"]);
}

#[test]
fn a_declared_fcs_that_is_wrong_is_counted_and_stays_wrong() {
    let packets = map(&sample(LOSS), |frame| [frame, b"junk"].concat());
    let found = read(&Order::Little.pcapng(&[(IF_FCSLEN, &[32])], &packets));
    found.assert_columns(&read(&sample_file(LOSS)), &["packets", "bytes"]);
    assert_eq!((&found.json["fcs_errors"], &found.sent), (&json!(37), &packets));
}

#[test]
fn a_file_that_is_cut_off_gives_its_whole_records() {
    let packets = sample(LOSS);
    let formats = [pcap, |packets: &[Packet]| Order::Big.pcapng(&[], packets)];
    for format in formats {
        let (whole, file) = (format(&packets[..20]).len(), format(&packets));
        assert_eq!(read(&file[..whole]).warnings, "");
        for extra in [1, 11, 16, 500] {
            let found = read(&file[..whole + extra]);
            assert_eq!(
                (&found.sent[..], &found.json["cut_off_at"]),
                (&packets[..20], &json!(whole))
            );
            assert!(found.warnings.contains("capture: the file is cut off after record 20"));
        }
    }
    let packed = gzip(&pcap(&packets));
    for kept in [packed.len() / 2, packed.len() - 3] {
        let found = read(&packed[..kept]);
        assert!(!found.sent.is_empty() && packets.starts_with(&found.sent));
        assert!(found.warnings.contains("cut off"));
    }
}

#[test]
fn a_captured_length_above_the_original_is_read() {
    let mut packets = sample(LOSS);
    packets.iter_mut().for_each(|packet| packet.length -= 4);
    for file in [pcap(&packets), Order::Little.pcapng(&[], &packets)] {
        assert!(read(&file) == read(&sample_file(LOSS)));
    }
}

#[test]
fn a_capture_of_nothing_is_no_error() {
    for file in [pcap(&[]), Order::Little.section()] {
        let found = read(&file);
        assert_eq!((&found.json["frames"], &found.json["flows"]), (&json!(0), &json!([])));
    }
}
