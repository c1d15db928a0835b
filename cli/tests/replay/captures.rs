//! Real traffic.

use std::path::Path;
use std::{env, fs};

use heddle_sim::traffic::tagged;
use serde_json::json;

use super::files::{LOSS, map, pcap, read_pcap, sample, sample_file, sample_names};
use super::run::{read, replay};
use crate::support::Folder;

#[test]
fn every_sample_is_counted_and_passes_unchanged() {
    let names = sample_names();
    assert_eq!(names.len(), 9);
    for name in names {
        let (packets, found) = (sample(&name), Folder::holding(&sample_file(&name)).replay(""));
        let sum = |key| {
            found.column(key).as_array().unwrap().iter().flat_map(|n| n.as_u64()).sum::<u64>()
        };
        let bytes: usize = packets.iter().map(|packet| packet.length).sum();
        assert_eq!([sum("packets"), sum("bytes")], [packets.len() as u64, bytes as u64], "{name}");
        assert_eq!([&found.json["frames"], &found.json["roce"]], [packets.len(); 2], "{name}");
        for key in ["icrc_errors", "truncated", "dropped", "duplicates"] {
            assert_eq!(found.json[key], 0, "{name}: {key}");
        }
        assert_eq!(sum("retransmissions"), if name == LOSS { 12 } else { 0 }, "{name}");
        assert_eq!(sum("gaps"), u64::from(name == LOSS), "{name}");
        assert_eq!((found.sent, found.warnings.as_str()), (packets, ""), "{name}");
    }
}

#[test]
fn the_lossy_sample_shows_its_nak_and_retransmissions() {
    let found = replay(&sample(LOSS));
    assert_eq!(found.json["local"], json!(["10.0.0.1"]));
    for (key, expected) in [
        ("src", json!(["10.0.0.1", "10.0.0.2"])),
        ("dst", json!(["10.0.0.2", "10.0.0.1"])),
        ("vlan", json!([0, 0])),
        ("dest_qp", json!([0x22, 0x22])),
        ("packets", json!([31, 6])),
        ("bytes", json!([33_670, 372])),
        ("retransmissions", json!([12, 0])),
        ("naks", json!([0, 1])),
        ("src_qp", json!([null, null])),
        ("naks_received", json!([null, 0])),
        ("health", json!(["lossy", "lossy"])),
    ] {
        assert_eq!(found.column(key), expected, "{key}");
    }
}

#[test]
fn a_connection_managers_exchange_pairs_its_flows() {
    let found = replay(&sample("ipv4_rdma_cm_rping"));
    assert_eq!(found.column("dest_qp"), json!([1, 0x13, 1, 0x13]));
    assert_eq!(found.column("src_qp"), json!([null, 0x13, null, 0x13]));
}

#[test]
fn tags_change_only_the_vlan() {
    for name in sample_names().iter().filter(|name| !name.starts_with("vlan")) {
        let packets = sample(name);
        let plain = read(&pcap(&packets));
        for tags in [&[(0x8100, 7)][..], &[(0x8100, 0)], &[(0x8100, 7), (0x88A8, 9)]] {
            let tag = |frame: &[u8]| {
                tags.iter().fold(frame.to_vec(), |frame, &(tpid, vlan)| tagged(&frame, tpid, vlan))
            };
            let found = read(&pcap(&map(&packets, tag)));
            found.assert_columns(
                &plain,
                &["dst", "dest_qp", "src_qp", "packets", "retransmissions"],
            );
            let outer = tags[tags.len() - 1].1;
            assert!(found.column("vlan").as_array().unwrap().iter().all(|vlan| vlan == outer));
        }
    }
}

#[test]
fn public_captures_agree_with_their_manifest() {
    let Some(folder) = env::var_os("HEDDLE_CAPTURES") else {
        return eprintln!("skipped: HEDDLE_CAPTURES is not set");
    };
    let manifest = fs::read_to_string(Path::new(&folder).join("MANIFEST.tsv")).unwrap();
    let mut rows = manifest.lines().map(|line| Vec::from_iter(line.split('\t')));
    let header = rows.next().unwrap();
    for row in rows {
        let cell = |name| row[header.iter().position(|&column| column == name).unwrap()];
        let count = |name| cell(name).parse::<u64>().unwrap();
        let (name, valid) = (cell("file"), count("icrc_valid"));
        let file = fs::read(Path::new(&folder).join(name)).unwrap();
        let found = Folder::holding(&file).replay("");
        let v1 = if name.contains("rocev1") { valid } else { 0 };
        assert_eq!(found.json["frames"], count("packets"), "{name}");
        assert_eq!(found.json["roce"], valid - v1, "{name}");
        assert_eq!(found.json["counters"]["rx_roce_v1"], v1, "{name}");
        assert_eq!(found.json["truncated"], u64::from(name.contains("snapped")), "{name}");
        for key in ["icrc_errors", "dropped", "duplicates", "unreadable"] {
            assert_eq!(found.json[key], 0, "{name}: {key}");
        }
        assert_eq!(found.sent.len() as u64, count("packets"), "{name}");
        if cell("link_type") == "EN10MB(1)" {
            assert_eq!(found.sent, read_pcap(&file), "{name}");
        }
    }
}
