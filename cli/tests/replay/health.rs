//! What an operator reads.

use std::process::Stdio;

use heddle_abi::opcode::{CNP, RC_SEND_ONLY};
use heddle_abi::{Psn, Qpn};
use heddle_sim::bench::Engine;
use heddle_sim::traffic::Roce;
use serde_json::json;

use super::files::{LOSS, pcap, sample_file, spaced};
use super::run::replay;
use crate::support::Folder;

fn send(qp: u32) -> Roce {
    Roce::new(RC_SEND_ONLY).payload(8).qp(Qpn(qp))
}

/// A connection to `qp`, one request, and an answer.
fn connection(qp: u32, answer: Roce) -> [Roce; 4] {
    let own = Qpn(qp + 0x100);
    let reply = Roce::connect_reply(0, qp, Qpn(qp)).reversed().psn(Psn(qp));
    [Roce::connect_request(qp, own).psn(Psn(qp)), reply, send(qp), answer.reversed().qp(own)]
}

#[test]
fn feedback_goes_to_the_paired_flow_and_the_sickest_come_first() {
    let ack = Roce::acknowledge;
    let answers = [ack(0), Roce::new(CNP), ack(0x21), ack(0x60), ack(0x62)];
    let found =
        replay(&spaced(1000, (2..).zip(answers).flat_map(|(qp, back)| connection(qp, back))));
    let flows = found.json["flows"].as_array().unwrap().iter();
    let keys = ["src_qp", "health", "naks_received", "cnps_received", "failure"];
    let requests = flows.filter(|flow| flow["src"] == "10.0.0.1" && flow["transport"] == "RC");
    assert_eq!(
        Vec::from_iter(requests.map(|flow| json!(keys.map(|key| &flow[key])))),
        [
            json!([0x106, "failed", 1, 0, "remote access error"]),
            json!([0x105, "lossy", 1, 0, null]),
            json!([0x104, "not_ready", 1, 0, null]),
            json!([0x103, "congested", 0, 1, null]),
            json!([0x102, "ok", 0, 0, null]),
        ]
    );
}

#[test]
fn one_direction_alone_is_of_unknown_health() {
    let found = replay(&spaced(1000, [send(2)]));
    let shown = ["naks_received", "cnps_received", "health"].map(|key| found.column(key));
    assert_eq!(shown, [json!([null]), json!([null]), json!(["unknown"])]);
}

#[test]
fn the_table_names_the_local_address_and_the_sick_flow() {
    let (table, stderr) = Folder::holding(&sample_file(LOSS)).run("capture", 0);
    let lines =
        Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    assert!(lines[1].starts_with("Local: 10.0.0.1, which sent the first"), "{table}");
    assert_eq!(lines[5], "lossy 10.0.0.1 ? 10.0.0.2 0x000022 RC - 31 33,670 12 1 0/? 0 0/0 0");
    assert_eq!(stderr, "");
}

#[test]
fn a_long_table_shows_its_top_and_says_so() {
    let frames = (2..2000).map(send).chain([send(0x777).marked().psn(Psn(1))]);
    let folder = Folder::holding(&pcap(&spaced(1000, frames)));
    let (table, _) = folder.run("capture --engine model --top 3", 0);
    assert!(table.lines().nth(5).unwrap().contains("0x000777"), "{table}");
    assert!(table.lines().count() < 15 && table.contains("first 3 of 1,998 flows"), "{table}");

    let mut command = folder.command("capture --engine model --json");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let unread = child.wait_with_output().unwrap();
    assert!(unread.status.success() && unread.stderr.is_empty(), "{unread:?}");
}

#[test]
fn only_the_rtl_has_a_waveform() {
    let folder = Folder::holding(&pcap(&spaced(0, [send(2)])));
    assert!(folder.refusal("capture --engine model --trace waves").contains("RTL"));
    if !Engine::BUILT.contains(&Engine::Rtl) {
        return eprintln!("skipped: this build has no RTL");
    }
    let message = folder.refusal("capture --trace absent/waves");
    assert_eq!(message.matches("No such file").count(), 1, "{message}");
    folder.run("capture --trace waves", 0);
    assert!(String::from_utf8(folder.read("waves")).unwrap().contains("$enddefinitions"));
}
