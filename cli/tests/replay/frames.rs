//! Frames that no wire carries as they were captured, and more flows than a card holds.

use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_abi::{Psn, Qpn, Sizes};
use heddle_sim::traffic::{Roce, ethernet};
use serde_json::json;

use super::files::{
    LOSS, Packet, SECOND, pcap, sample, sample_file, sample_names, snapped, spaced, with_fcs,
};
use super::run::{read, replay};
use crate::support::{Folder, run};

fn send(psn: u32) -> Roce {
    Roce::new(RC_SEND_ONLY).payload(8).psn(Psn(psn))
}

#[test]
fn snapped_frames_are_classified_and_are_no_icrc_errors() {
    for name in sample_names() {
        let whole = read(&pcap(&sample(&name)));
        let packets = snapped(&sample(&name), 128);
        let found = replay(&packets);
        let keys = ["dest_qp", "src_qp", "packets", "bytes", "retransmissions", "gaps", "naks"];
        found.assert_columns(&whole, &keys);
        let cut = packets.iter().filter(|packet| packet.length > 128).count();
        assert_eq!([&found.json["truncated"], &found.json["icrc_errors"]], [cut, 0], "{name}");
        assert_eq!(found.sent, packets, "{name}");
    }
}

#[test]
fn what_editcap_snaps_is_truncated_and_no_icrc_error() {
    let folder = Folder::of("replay").with("whole", sample_file(LOSS));
    run(&mut folder.program("editcap", "-s 128 whole capture"), 0);
    let found = folder.replay("");
    assert_eq!([&found.json["truncated"], &found.json["icrc_errors"]], [31, 0]);
    found.assert_columns(&read(&sample_file(LOSS)), &["packets", "bytes", "retransmissions"]);
}

#[test]
fn what_was_cut_off_is_unknown() {
    let cut_at = |bytes| replay(&snapped(&sample(LOSS), bytes));
    assert_eq!(cut_at(128).column("icrc_errors"), json!([null, 0]));
    assert_eq!(cut_at(55).column("naks"), json!([0, 1]));
    assert_eq!(cut_at(54).column("naks"), json!([0, null]));

    let headless = cut_at(53);
    assert_eq!((&headless.json["flows"], &headless.json["unclassified"]), (&json!([]), &json!(37)));
    assert_eq!(headless.sent, snapped(&sample(LOSS), 53));
    assert!(headless.warnings.contains("-s 128"), "{}", headless.warnings);

    let rping = replay(&snapped(&sample("ipv4_rdma_cm_rping"), 120));
    assert_eq!(rping.column("src_qp"), json!([null, null, null, null]));
}

#[test]
fn the_icrc_is_found_before_any_trailer() {
    let empty = |psn, trailer| {
        [&Roce::new(RC_SEND_ONLY).psn(Psn(psn)).build()[..58], &[0xEE; 6][..trailer]].concat()
    };
    let frames = [empty(0, 0), empty(1, 2), empty(2, 6), with_fcs(&empty(3, 2))];
    let packets = frames.map(|frame| Packet::new(0, frame));
    let found = replay(&packets);
    assert_eq!([&found.json["roce"], &found.json["icrc_errors"]], [4, 0]);
    assert_eq!(found.column("bytes"), json!([60 + 60 + 64 + 60]));
    assert_eq!(found.sent, packets);
}

#[test]
fn short_and_offloaded_frames_keep_their_place() {
    let other = |length| Packet::new(0, ethernet(0x88B5, &vec![7; length])[..length].to_vec());
    let mut packets = sample(LOSS);
    for (place, length) in [0, 13, 54, 9212, 9213, 65_000].into_iter().enumerate() {
        packets.insert(5 * place, other(length));
    }
    let found = replay(&packets);
    assert_eq!([&found.json["roce"], &found.json["oversize"], &found.json["dropped"]], [37, 2, 0]);
    assert_eq!(found.sent, packets);
}

#[test]
fn a_bad_icrc_counts_only_as_that() {
    let bad = |packet: Roce| packet.marked().with_bad_icrc();
    let frames = [bad(send(0)), send(0), bad(send(1)), send(1), bad(send(0).qp(Qpn(9)))];
    let packets = spaced(1000, frames);
    let found = replay(&packets);
    assert_eq!([&found.json["roce"], &found.json["icrc_errors"]], [5, 3]);
    for (key, expected) in
        [("packets", 2), ("icrc_errors", 2), ("retransmissions", 0), ("ce_marks", 0)]
    {
        assert_eq!(found.column(key), json!([expected]), "{key}");
    }
    assert_eq!(found.sent, packets);
}

#[test]
fn a_burst_of_new_flows_on_both_ports_loses_nothing() {
    let flows = 3 * Sizes::FULL.report_queue();
    let both_ways = |packet: Roce| [packet.clone(), packet.reversed()];
    let round = |psn| (2..).take(flows / 2).flat_map(move |qp| both_ways(send(psn).qp(Qpn(qp))));
    let packets = spaced(0, round(0).chain(round(1)));
    let found = replay(&packets);
    assert_eq!(found.column("packets"), json!(vec![2; flows]));
    assert_eq!(found.sent, packets);
}

#[test]
fn flows_beyond_the_table_are_counted_alike() {
    let flows = Sizes::FULL.table_slots() + 1000;
    let round = |psn| (2..).take(flows).map(move |qp| send(psn).qp(Qpn(qp)));
    let found = read(&pcap(&spaced(1000, round(5).chain(round(5)))));
    assert!(found.column("packets") == json!(vec![2; flows]));
    assert!(found.column("retransmissions") == json!(vec![1; flows]));
}

#[test]
fn a_qp_that_is_used_again_starts_afresh_in_the_same_row() {
    let run = || (0..3).map(send);
    let after = |idle| {
        let mut packets = spaced(1000, run().chain(run()));
        packets[3..].iter_mut().for_each(|packet| packet.nanos += idle * SECOND);
        let found = replay(&packets);
        assert_eq!(found.column("packets"), json!([6]));
        found.column("retransmissions")
    };
    assert_eq!([after(59), after(120)], [json!([3]), json!([0])]);

    let connect = |id| {
        [Roce::connect_request(id, Qpn(0x22)), Roce::connect_reply(9, id, Qpn(0x11)).reversed()]
    };
    let found = replay(&spaced(SECOND, (1..3).flat_map(|id| connect(id).into_iter().chain(run()))));
    assert_eq!(found.column("packets"), json!([2, 6, 2]));
    assert_eq!(found.column("retransmissions"), json!([0, 0, 0]));
}
