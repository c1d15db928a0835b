//! `heddle capture`, with simulated cards, a real agent and tshark.

mod host;

use std::io::Read;
use std::process::Stdio;
use std::time::SystemTime;

use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_abi::{Psn, Qpn};
use heddle_sim::traffic::{Roce, lldp};
use serde_json::{Value, json};

use crate::support::{Folder, HEDDLE, run};
use host::Host;

const MIRROR_AND_PUNT: &str = "rule = [
    { match = { dst_qp = 1 }, action = 'mirror' },
    { match = { dst_qp = 2 }, action = 'punt' }]";

fn to_qp(dest_qp: u32, psn: u32) -> Vec<u8> {
    Roce::new(RC_SEND_ONLY).qp(Qpn(dest_qp)).psn(Psn(psn)).frame_length(202).build()
}

#[test]
fn what_rules_mirror_is_shown_with_its_port_direction_length_fate_and_time() {
    let host = Host::with_a_card(MIRROR_AND_PUNT);
    let capture = host.capture("-w out -c 3 -s 61");
    let before = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    host.pass(0, &to_qp(3, 0));
    host.pass(1, &lldp());
    host.pass(0, &to_qp(1, 0));
    host.pass(1, &to_qp(1, 1));
    host.nics[1].send(&to_qp(2, 2));
    capture.succeeds();

    let fields = "interface_name packet_flags_direction len cap_len comment";
    let serial = format!("{:024x}", 0xA);
    assert_eq!(
        host.frame_fields("out", fields),
        [
            format!("{serial}:host,0x00000002,202,61,"),
            format!("{serial}:fabric,0x00000001,202,61,"),
            format!("{serial}:fabric,0x00000001,202,61,dropped by the card"),
        ]
    );
    let after = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    for time in host.frame_fields("out", "time_epoch") {
        assert!((before - 1.0..after + 1.0).contains(&time.parse().unwrap()), "{time}");
    }
}

#[test]
fn a_match_needs_no_rule_and_lasts_only_as_long_as_its_capture() {
    let host = Host::with_a_card("");
    let refusal = host.folder.refusal("--socket agent -w out");
    assert!(refusal.contains("no rule mirrors") && refusal.contains("[[rule]]"), "{refusal}");
    assert!(!host.folder.path("out").exists());

    let [first, second] =
        ["first", "second"].map(|it| host.capture(&format!("dst_qp 5 -w {it} -c 1")));
    let (_, busy) = host.folder.run("--socket agent -w out dst_qp=6", 1);
    assert!(busy.contains("is capturing `dst_qp 0x5`"), "{busy}");
    (4..7).for_each(|qp| host.pass(0, &to_qp(qp, 0)));
    first.succeeds();
    second.succeeds();
    assert_eq!([host.frames("first"), host.frames("second")], [[to_qp(5, 0)], [to_qp(5, 0)]]);

    let third = host.capture("dst_qp=6 -w third -c 1");
    (4..7).for_each(|qp| host.pass(0, &to_qp(qp, 1)));
    third.succeeds();
    assert_eq!(host.frames("third"), [to_qp(6, 1)]);
    assert_eq!(host.counter(0, "host", "rx_mirrored"), 2);
}

#[test]
fn sprayed_frames_are_shown_as_the_far_nic_gets_them() {
    let host = Host::with_two_cards(
        "qos.dscp2prio = { 26 = 3 }\npfc.priorities = [3]\nspray.prefixes = ['10.0.0.0/8', '::/0']",
    );
    let capture = host.capture("opcode 0/0 --card 00000000000000000000000b -w out -c 8");
    let packet = |psn| Roce { dscp: 26, ..Roce::new(RC_SEND_ONLY).psn(Psn(psn)).payload(99) };
    let packets = (0..4).flat_map(|psn| [packet(psn), packet(psn).ipv6().with_udp_checksum()]);
    let frames = Vec::from_iter(packets.map(|packet| packet.build()));
    frames.iter().for_each(|frame| host.pass(0, frame));
    capture.succeeds();

    assert!(host.counter(0, "fabric", "tx_sprayed") >= 8);
    assert_eq!(host.frames("out"), frames);
    let lengths = Vec::from_iter(frames.iter().map(|frame| frame.len().to_string()));
    assert_eq!(host.frame_fields("out", "len"), lengths);
    assert_eq!(
        host.tshark("out", &["infiniband.bth.psn"]),
        ["0", "0", "1", "1", "2", "2", "3", "3"]
    );
}

#[test]
fn a_pipe_gets_each_frame_at_once_and_its_closing_ends_an_idle_capture() {
    let host = Host::with_a_card("");
    let mut capture = host.piped("all");
    let (mut pipe, frame) = (capture.child.stdout.take().unwrap(), to_qp(1, 0));
    host.pass(0, &frame);
    let mut read = Vec::new();
    while !read.ends_with(&frame) {
        assert_eq!((&mut pipe).take(1).read_to_end(&mut read).unwrap(), 1);
    }
    drop(pipe);
    assert_eq!(capture.succeeds(), "");
}

#[test]
fn a_slow_reader_is_told_of_every_frame_that_it_lost() {
    const FRAMES: u32 = 5000;
    let host = Host::with_a_card("");
    let mut capture = host.piped("all");
    for burst in 0..FRAMES / 500 {
        (0..500).for_each(|psn| host.nics[0].send(&to_qp(1, 500 * burst + psn)));
        (0..500).for_each(|_| drop(host.nics[1].receive()));
    }
    let mut pipe = capture.child.stdout.take().unwrap();
    assert_eq!(host::frames_accounted_for(&mut pipe, FRAMES.into()), u64::from(FRAMES));
}

#[test]
fn an_interrupt_a_duration_and_a_lost_agent_each_leave_a_whole_file() {
    let mut host = Host::with_a_card("");
    let (summary, _) = host.folder.run("--socket agent all -w timed --duration 10ms --json", 0);
    host.folder.run("--socket agent all -w timed --duration 10ms", 0);
    let nothing = json!({ "frames": 0, "lost_by_cards": 0, "lost_by_agent": 0 });
    assert_eq!(serde_json::from_str::<Value>(&summary).unwrap(), nothing);

    let [stopped, mut broken] =
        ["stopped", "broken"].map(|it| host.capture(&format!("all -w {it}")));
    stopped.interrupt();
    host.agent.take();
    assert_eq!(broken.child.wait().unwrap().code(), Some(1));
    for file in ["timed", "stopped", "broken"] {
        assert_eq!(host.frame_fields(file, "len"), [""; 0]);
    }
}

#[test]
fn bad_usage_is_refused_before_the_agent_is_asked() {
    let folder = Folder::of("capture").with("heddle.toml", "[pfc]\npriorities = [3]\n");
    for (arguments, cause) in [
        ("host 10.0.0.1", "unknown match key `host`"),
        ("dscp 64", "from 0 to 63"),
        ("all --json", "give --out a file"),
        ("all -c 0", "--count"),
        ("all -w heddle.toml", "would overwrite a file that is not a capture"),
        ("all --duration 5", "--duration"),
        ("all -w none/out", "cannot write none/out"),
    ] {
        let refusal = folder.refusal(&format!("--socket none {arguments}"));
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert!(folder.refusal("--socket unix:none all").contains("without `unix:`"));
    assert!(
        folder.run("--socket none all --duration 2h", 1).1.contains("`heddle agent` runs there")
    );

    let on_a_terminal = format!("{HEDDLE} capture --socket none all");
    let mut script = folder.program("script", "-qec");
    script.args([&on_a_terminal, "/dev/null"]).stdin(Stdio::null());
    assert!(run(&mut script, 2).0.contains("not for a terminal"));
}
