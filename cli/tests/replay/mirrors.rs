//! What a switch's mirror wraps, repeats and loses.

use std::net::Ipv6Addr;

use heddle_abi::headers::{Ipv4, Ipv6, Udp, ether_type};
use heddle_abi::opcode::{CNP, RC_SEND_ONLY};
use heddle_abi::{Gid, Psn};
use heddle_sim::traffic::{Roce, ethernet, tagged};
use serde_json::json;

use super::files::{
    LOSS, Packet, map, pcap, sample, sample_file, sample_names, snapped, spaced, with_fcs,
};
use super::run::{read, replay};

const SYMPTOMS: [&str; 6] = ["retransmissions", "gaps", "naks", "ce_marks", "cnps", "health"];
const GRE: u8 = 47;
const UDP: u8 = 17;
const ERSPAN_II: [u8; 16] = [0x10, 0, 0x88, 0xBE, 0, 0, 0, 1, 0x10, 0, 0, 1, 0, 0, 0, 0];

fn over_ipv4(protocol: u8, payload: &[u8]) -> Vec<u8> {
    let total_length = (Ipv4::BYTES + payload.len()) as u16;
    let ip = Ipv4 { version: 4, header_words: 5, total_length, protocol, ..Ipv4::default() };
    ethernet(ether_type::IPV4, &[&ip.to_bytes(), payload].concat())
}

fn over_tagged_ipv6(next_header: u8, payload: &[u8]) -> Vec<u8> {
    let (payload_length, src) = (payload.len() as u16, Gid(Ipv6Addr::LOCALHOST.into()));
    let ip = Ipv6 { version: 6, payload_length, next_header, src, ..Ipv6::default() };
    tagged(&ethernet(ether_type::IPV6, &[&ip.to_bytes(), payload].concat()), 0x8100, 5)
}

fn erspan(frame: &[u8]) -> Vec<u8> {
    over_ipv4(GRE, &[&ERSPAN_II, frame].concat())
}

#[test]
fn every_tunnel_gives_the_frames_inside() {
    let udp = Udp { dst_port: 4789, ..Udp::default() }.to_bytes();
    let erspan_iii = [0x10, 0, 0x22, 0xEB, 0, 0, 0, 1, 0x20, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0];
    let tunnels = [
        ("ERSPAN I", GRE, vec![0, 0, 0x88, 0xBE]),
        ("ERSPAN II", GRE, ERSPAN_II.to_vec()),
        ("ERSPAN III", GRE, [&erspan_iii[..], &[6]].concat()),
        ("ERSPAN III with a subheader", GRE, [&erspan_iii[..], &[7], &[0; 8]].concat()),
        ("GRE", GRE, vec![0, 0, 0x65, 0x58]),
        ("GRE with every option", GRE, [&[0xB0, 0, 0x65, 0x58][..], &[1; 12]].concat()),
        ("Spectrum", GRE, [&[0, 0, 0x89, 0x49][..], &[0; 22]].concat()),
        ("VXLAN", UDP, [udp, [8, 0, 0, 0, 0, 0, 1, 0]].concat()),
    ];
    let (packets, expected) = (sample(LOSS), read(&sample_file(LOSS)));
    for (name, protocol, header) in tunnels {
        for over in [over_ipv4, over_tagged_ipv6] {
            let found =
                read(&pcap(&map(&packets, |frame| over(protocol, &[&header, frame].concat()))));
            assert_eq!(found.json["flows"], expected.json["flows"], "{name}");
            assert_eq!((&found.json["mirrored"], &found.sent), (&json!(37), &packets), "{name}");
        }
    }
}

#[test]
fn a_tunnel_may_be_cut_or_keep_an_fcs_on_either_side() {
    let (packets, expected) = (sample(LOSS), read(&sample_file(LOSS)));
    for (packets, truncated) in [
        (map(&packets, |frame| with_fcs(&erspan(&with_fcs(frame)))), 0),
        (map(&packets, |frame| erspan(&frame[..frame.len().min(96)])), 31),
        (snapped(&map(&packets, erspan), 128), 31),
    ] {
        let found = read(&pcap(&packets));
        found.assert_columns(&expected, &["packets", "bytes", "retransmissions", "naks"]);
        assert_eq!([&found.json["truncated"], &found.json["icrc_errors"]], [truncated, 0]);
    }
}

#[test]
fn a_tunnel_of_other_traffic_passes_untouched() {
    let packets = [Packet::new(0, erspan(&ethernet(0x0806, &[1; 28])))];
    assert_eq!(read(&pcap(&packets)).sent, packets);
}

/// The packets, and a copy of each `lag` nanoseconds later.
fn doubled(packets: &[Packet], lag: u64, change: impl Fn(&[u8]) -> Vec<u8>) -> Vec<Packet> {
    let mut copies = map(packets, change);
    copies.iter_mut().for_each(|copy| copy.nanos += lag);
    let mut all = [packets, &copies].concat();
    all.sort_by_key(|packet| packet.nanos);
    all
}

fn rerouted(frame: &[u8]) -> Vec<u8> {
    [&[2; 12], &frame[12..]].concat()
}

#[test]
fn copies_are_packets_but_no_symptoms() {
    for name in sample_names() {
        let (packets, expected) = (sample(&name), read(&sample_file(&name)));
        for mirrored in [
            doubled(&packets, 0, <[u8]>::to_vec),
            doubled(&packets, 50_000, <[u8]>::to_vec),
            doubled(&packets, 3_000_000, rerouted),
        ] {
            let found = read(&pcap(&mirrored));
            assert_eq!(found.column("duplicates"), expected.column("packets"), "{name}");
            found.assert_columns(&expected, &SYMPTOMS);
            assert_eq!((&found.json["roce"], &found.sent), (&json!(mirrored.len()), &mirrored));
        }
    }
}

#[test]
fn a_copy_on_another_vlan_is_a_healthy_flow() {
    let mirrored = doubled(&sample(LOSS), 2000, |frame| tagged(frame, 0x8100, 7));
    for packets in [snapped(&mirrored, 128), mirrored] {
        let found = replay(&packets);
        assert_eq!(found.column("duplicates"), json!([0, 31, 0, 6]));
        assert_eq!(found.column("retransmissions"), json!([12, 0, 0, 0]));
        assert_eq!(found.column("naks"), json!([0, 0, 1, 0]));
    }
}

fn send(psn: u32) -> Roce {
    Roce::new(RC_SEND_ONLY).ipv6().payload(64).psn(Psn(psn))
}

fn answer(syndrome: u8, psn: u32) -> Roce {
    Roce::acknowledge(syndrome).ipv6().reversed().psn(Psn(psn))
}

#[test]
fn identical_retransmissions_are_no_copies() {
    let go_back = [send(1), send(2), send(3), answer(0x60, 2), send(2), send(3), answer(0, 3)];
    let not_ready = [send(1), answer(0x21, 1), send(1), answer(0x21, 1), send(1), answer(0, 1)];
    for (packets, naks) in [
        (spaced(2000, go_back), json!([0, 1])),
        (spaced(10_000, not_ready), json!([0, 2])),
        (spaced(4_000_000, [send(1), send(1), send(1), answer(0, 1)]), json!([0, 0])),
    ] {
        let expected = replay(&packets);
        assert_eq!(expected.json["duplicates"], 0);
        assert_eq!(
            (expected.column("retransmissions"), expected.column("naks")),
            (json!([2, 0]), naks)
        );
        for mirrored in [doubled(&packets, 500, <[u8]>::to_vec), doubled(&packets, 3000, rerouted)]
        {
            replay(&mirrored).assert_columns(&expected, &SYMPTOMS);
        }
    }
}

#[test]
fn marks_and_cnps_count_once() {
    let cnp = Roce::new(CNP).ipv6().reversed();
    let packets = spaced(4000, [send(1).marked(), cnp.clone(), cnp.clone(), cnp]);
    let expected = replay(&packets);
    assert_eq!(
        [expected.column("ce_marks"), expected.column("cnps")],
        [json!([1, 0]), json!([0, 3])]
    );
    replay(&doubled(&packets, 2000, <[u8]>::to_vec)).assert_columns(&expected, &SYMPTOMS);

    let marked_between_taps = replay(&spaced(1000, [send(1), send(1).marked(), send(1).marked()]));
    assert_eq!(marked_between_taps.column("ce_marks"), json!([1]));
}

#[test]
fn what_a_mirror_loses_is_a_gap_and_no_retransmission() {
    let found = replay(&spaced(1000, [1, 2, 5, 6].map(send)));
    assert_eq!([found.column("gaps"), found.column("retransmissions")], [json!([1]), json!([0])]);
    let only_the_late_copy_of_3 = replay(&spaced(1000, [1, 2, 1, 2, 4, 3, 5, 4, 5].map(send)));
    assert_eq!(only_the_late_copy_of_3.column("retransmissions"), json!([0]));
}
