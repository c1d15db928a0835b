//! `--config` with more than rules.

use std::net::{Ipv4Addr, Ipv6Addr};

use heddle_abi::Psn;
use heddle_abi::headers::{Arp, Ethernet, Ipv4, arp, ether_type};
use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_sim::traffic::{Roce, arp_request, ethernet, pfc, solicitation};
use serde_json::json;

use super::files::{Packet, map, pcap, snapped, spaced};
use super::rules::configured;
use crate::support::Folder;

const TENANTS: &str = r#"
    [[tenant]]
    name = "red"
    prefixes = ["10.1.0.0/16"]

    [[tenant]]
    name = "blue"
    prefixes = ["10.2.0.0/16"]
"#;

fn send(src: [u8; 4], dst: [u8; 4]) -> Roce {
    Roce::new(RC_SEND_ONLY).payload(100).between(src, dst)
}

fn timed(frames: impl IntoIterator<Item = Vec<u8>>) -> Vec<Packet> {
    (0..).zip(frames).map(|(index, frame)| Packet::new(1000 * index, frame)).collect()
}

#[test]
fn drops_are_told_by_cause_and_their_flows_still_count() {
    let config = format!("{TENANTS}\n[[rule]]\nmatch.dst_ip = '10.1.0.9'\naction = 'punt'");
    let [within, across, punted, forged] = [
        send([10, 1, 0, 1], [10, 1, 0, 2]),
        send([10, 1, 0, 1], [10, 2, 0, 2]),
        send([10, 1, 0, 1], [10, 1, 0, 9]),
        send([10, 9, 0, 1], [10, 1, 0, 2]),
    ]
    .map(|packet| packet.build());
    let roce_v1 = ethernet(ether_type::ROCE_V1, &[]);
    let packets = timed([within, across.clone(), across, punted, forged, roce_v1]);
    let arguments = "--local 10.1.0.1,10.9.0.1";

    let found = configured(&packets, &config, arguments);
    assert_eq!(found.json["drops"], json!({ "guard": 1, "rule": 1, "source": 1, "tenant": 2 }));
    assert_eq!((&found.json["dropped"], &found.sent[..]), (&json!(5), &packets[..1]));
    let mut counted = Vec::from_iter(found.column("packets").as_array().unwrap().clone());
    counted.sort_by_key(serde_json::Value::as_u64);
    assert_eq!(counted, [1, 1, 1, 2]);

    let folder = Folder::holding(&pcap(&packets)).with("config", config);
    let (text, _) = folder.run(&format!("capture --engine model --config config {arguments}"), 0);
    assert!(text.contains("Drops:  guard 1, rule 1, source 1, tenant 2\n"), "{text}");
}

#[test]
fn both_ports_relay_to_one_in_the_order_of_the_capture() {
    let config = r#"
        port.host.mac = "02:00:00:00:00:02"
        port.fabric.mac = "02:00:00:00:00:02"
        [relay]
        name = "a"
        [[relay.route]]
        prefix = "10.2.0.0/16"
        via = { port = "fabric", mac = "02:00:00:00:0b:00" }
    "#;
    let packet = |psn: u32| send([10, 1, 0, 1 + psn as u8 % 2], [10, 2, 0, 1]).psn(Psn(psn / 2));
    let mut packets = spaced(1000, (0..2000).map(packet));
    const TTL_AT: usize = Ethernet::BYTES + 8;
    packets[7].bytes[TTL_AT] = 1;

    let found = configured(&packets, config, "");
    assert_eq!(found.json["drops"], json!({ "ttl": 1 }));
    packets.remove(7);
    assert_eq!(found.sent.len(), packets.len());
    for (sent, packet) in found.sent.iter().zip(&packets) {
        let ip_end = Ethernet::BYTES + Ipv4::BYTES;
        assert_eq!((sent.nanos, &sent.bytes[ip_end..]), (packet.nanos, &packet.bytes[ip_end..]));
        assert_eq!(Ethernet::read(&sent.bytes).unwrap().dst_mac, 0x0200_0000_0B00);
        assert_eq!(sent.bytes[TTL_AT], packet.bytes[TTL_AT] - 1);
    }
}

#[test]
fn every_solicitation_of_a_flood_is_answered_in_its_place() {
    let config = r#"
        [[neighbour]]
        address = "10.0.0.2"
        mac = "02:00:00:00:00:22"
        [[neighbour]]
        address = "fd00::2"
        mac = "02:00:00:00:00:22"
    "#;
    let [local, known, unknown] = [1, 2, 3].map(|host| Ipv4Addr::new(10, 0, 0, host));
    let [local_v6, known_v6] = [1, 2].map(|host| Ipv6Addr::new(0xFD00, 0, 0, 0, 0, 0, 0, host));
    let asked =
        [arp_request(local, known), solicitation(local_v6, known_v6), arp_request(local, unknown)];
    let packets = timed(asked.iter().cycle().take(900).cloned());
    let arguments = "--local 10.0.0.1,fd00::1";

    let found = configured(&packets, config, arguments);
    assert_eq!((&found.json["answered"], &found.json["dropped"]), (&json!(600), &json!(0)));
    assert_eq!(found.sent.len(), packets.len());
    for (sent, asked) in found.sent.chunks(3).zip(packets.chunks(3)) {
        let reply = Arp::read(&sent[0].bytes[Ethernet::BYTES..]).unwrap();
        assert_eq!((reply.operation, reply.sender_mac), (arp::REPLY, 0x0200_0000_0022));
        assert_eq!(Ethernet::read(&sent[1].bytes).unwrap().src_mac, 0x0200_0000_0022);
        assert_eq!(
            (sent[0].nanos, sent[1].nanos, &sent[2]),
            (asked[0].nanos, asked[1].nanos, &asked[2])
        );
    }

    // An ARP request is whole without its padding, but this solicitation has lost its target.
    let cut = configured(&snapped(&packets[..2], 64), config, arguments);
    assert_eq!((&cut.json["answered"], &cut.json["unclassified"]), (&json!(1), &json!(1)));
    let unpadded = map(&packets[..1], |frame| frame[..Ethernet::BYTES + Arp::BYTES].to_vec());
    assert_eq!(configured(&unpadded, config, arguments).sent, found.sent[..1]);
}

#[test]
fn what_depends_on_time_is_left_out_and_named() {
    let config = r#"
        qos = { dscp2prio = { 26 = 3, 48 = 6 } }
        pfc = { priorities = [3] }
        ecn = { kmin = "1KB", kmax = "2KB", pmax = "100%" }
        cnp = { generate = true }
        [[tenant]]
        name = "red"
        prefixes = ["10.1.0.0/16"]
        rate = "1Gbps"
    "#;
    let packet =
        |psn| Roce { dscp: 26, ecn: 2, ..send([10, 1, 0, 1], [10, 1, 0, 2]) }.psn(Psn(psn));
    let data = spaced(1000, (0..3000).map(|psn| packet(psn).payload(1000)));
    let packets = [&[Packet::new(0, pfc(&[(3, u16::MAX)]))], &data[..]].concat();

    let found = configured(&packets, config, "");
    assert!(found.sent == data, "frames were dropped, marked or added");
    let counters = &found.json["counters"];
    assert_eq!((&found.json["dropped"], &counters["rx_prio3_packets"]), (&json!(0), &json!(3000)));
    assert_eq!([&counters["rx_prio3_pause"], &counters["rx_pause_ctrl_phy"]], [1, 1]);
    for feature in ["rate limits", "PFC", "ECN marking", "CNP generation"] {
        assert!(found.warnings.contains(feature), "{}", found.warnings);
    }
    assert!(!configured(&data[..1], TENANTS, "").warnings.contains("leaves out"));
}
