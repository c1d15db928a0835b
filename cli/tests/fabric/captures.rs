//! A saved link, as Wireshark decodes it.

use std::collections::BTreeSet;

use super::SMALL;
use crate::support::Folder;

const INCAST: &str = "--topology leaf-spine:1x0x5 --workload incast:1MB --set buffer=2MB";

/// A field of each frame that a display filter passes.
fn decode(folder: &Folder, file: &str, filter: &str, field: &str) -> Vec<String> {
    folder.tshark(file, ["-o", "ip.check_checksum:TRUE", "-Y", filter, "-e", field])
}

#[test]
fn an_incast_decodes_as_roce_and_pfc_with_and_without_plain_cards() {
    let folder =
        Folder::of("fabric").with("plain.toml", "pfc.priorities = [3]\nqos.trust = \"dscp\"");
    let results = folder.json(&format!("{INCAST} --config plain.toml --pcap host1=link.pcap"));
    assert_eq!(folder.files(), ["link-ecmp-1.pcap", "link-heddle-1.pcap", "plain.toml"]);
    for (run, file) in folder.files()[..2].iter().enumerate() {
        assert_eq!(results["runs"][run]["retransmitted"], 0);
        let opcodes = decode(&folder, file, "udp.dstport == 4791", "infiniband.bth.opcode");
        let count = |wanted: &str| opcodes.iter().filter(|opcode| *opcode == wanted).count();
        // WRITE first, middle and last; then ACK and CNP.
        assert_eq!(["6", "7", "8"].map(count), [1, 243, 1], "{file}");
        assert!(count("17") > 0 && count("129") > 0, "{file}");
        let pauses = decode(&folder, file, "macc.cbfc.enbv.c3 == 1", "macc.cbfc.pause_time.c3");
        assert!(pauses.iter().any(|quanta| quanta != "0"), "{file}");
        let wrong = "_ws.malformed || ip.checksum.status == 0 || frame.time_delta < 0 \
                     || !(infiniband || macc)";
        assert_eq!(decode(&folder, file, wrong, "frame.number"), [""; 0], "{file}");
    }
}

#[test]
fn sprayed_frames_decode_as_udp_from_many_ports() {
    let folder = Folder::of("fabric");
    folder.run(&format!("{INCAST} --balance heddle --pcap host1=link.pcap"), 0);
    let data = "ip.src == 10.0.0.2 && udp.dstport == 4797 && udp.length > 4096";
    assert!(BTreeSet::from_iter(decode(&folder, "link.pcap", data, "udp.srcport")).len() >= 16);
    let wrong = "ip.checksum.status == 0 || udp.length.bad || !(udp.dstport == 4797 || macc)";
    assert_eq!(decode(&folder, "link.pcap", wrong, "frame.number"), [""; 0]);
}

#[test]
fn a_capture_shows_the_verb_and_each_qp() {
    let folder = Folder::of("fabric");
    folder.run(&format!("{SMALL} --balance ecmp --verb read --qps 3 --pcap 0=link.pcap"), 0);
    let requests = "infiniband.bth.opcode == 12";
    let lengths = decode(&folder, "link.pcap", requests, "infiniband.reth.dmalen");
    // Host 0 reads one message, and another is read from it.
    assert_eq!(lengths.len(), 6);
    assert_eq!(lengths.iter().map(|bytes| bytes.parse::<u32>().unwrap()).sum::<u32>(), 200_000);
    let ports = BTreeSet::from_iter(decode(&folder, "link.pcap", requests, "udp.srcport"));
    assert_eq!(ports.len(), 6);
}
