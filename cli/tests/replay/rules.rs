//! `--config` and `--local`.

use heddle_abi::Qpn;
use heddle_abi::headers::{Ipv4, ether_type};
use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_sim::traffic::{Roce, ethernet};
use serde_json::json;

use super::files::{LOSS, Packet, map, pcap, sample, snapped, spaced, with_fcs};
use super::run::Replayed;
use crate::support::Folder;

pub fn configured(packets: &[Packet], config: &str, arguments: &str) -> Replayed {
    Folder::holding(&pcap(packets))
        .with("config", config)
        .replay(&format!("--config config {arguments}"))
}

#[test]
fn the_first_matching_rule_drops_or_edits() {
    let config = r#"
        [[rule]]
        match = { dst_ip = "10.2.0.0/16", pkey = 0x8001 }
        action = "drop"

        [[rule]]
        match = { dst_qp = 0x11 }
        set = { src_port = 50000, dscp = 24 }
    "#;
    let send = Roce::new(RC_SEND_ONLY).payload(200).between([10, 0, 0, 1], [10, 2, 3, 4]);
    let mut foreign = send.clone();
    foreign.bth.pkey = 0x8001;
    let edited = |packet| Roce { src_port: 50000, dscp: 24, ..packet };
    let (bad, unmatched) = (send.clone().with_bad_icrc(), send.clone().qp(Qpn(0x12)));
    let packets = spaced(0, [foreign, send.clone(), unmatched.clone(), bad.clone()]);
    let expected = spaced(0, [edited(send), unmatched, edited(bad)]);

    let found = configured(&packets, config, "");
    assert_eq!((&found.json["dropped"], &found.sent), (&json!(1), &expected));
    assert_eq!(found.column("packets"), json!([2, 1]));
    assert_eq!(configured(&snapped(&packets, 128), config, "").sent, snapped(&expected, 128));
    assert_eq!(configured(&map(&packets, with_fcs), config, "").sent, map(&expected, with_fcs));
}

#[test]
fn local_senders_enter_the_host_port_from_the_first_frame() {
    let ip = Ipv4 { version: 4, header_words: 5, src: 0x0A00_0001, ..Ipv4::default() };
    let mut packets = sample(LOSS);
    packets.insert(0, Packet::new(packets[0].nanos, ethernet(ether_type::IPV4, &ip.to_bytes())));
    let config = "[[rule]]\nmatch.indev = 'host'\naction = 'drop'";
    for (arguments, dropped) in [
        ("", 32),
        ("--local 10.0.0.2", 6),
        ("--local ::ffff:10.0.0.1 --local 10.0.0.2", 38),
        ("--local 10.9.9.9", 0),
    ] {
        let found = configured(&packets, config, arguments);
        assert_eq!((&found.json["dropped"], found.sent.len()), (&json!(dropped), 38 - dropped));
        assert_eq!(found.warnings.contains("--local 10.9.9.9 sent no frame"), dropped == 0);
    }
}

#[test]
fn an_empty_configuration_gets_a_warning() {
    let found = configured(&sample(LOSS), "", "");
    assert!(found.warnings.contains("config: it sets nothing"), "{}", found.warnings);
}
