//! A replay's report, for people.

use heddle_abi::headers::MAX_FRAME;
use heddle_abi::{Class, Fate, Qpn};
use heddle_sim::replay::{FlowReport, Health, Report};
use indicatif::HumanCount;

use crate::output::table;

const UNKNOWN: &str = "?";
const HEADER: [&str; 15] = [
    "HEALTH",
    "SOURCE",
    "SRC QP",
    "DESTINATION",
    "DEST QP",
    "TYPE",
    "VLAN",
    "PACKETS",
    "BYTES",
    "RETRANS",
    "GAPS",
    "NAKS",
    "CE",
    "CNPS",
    "BAD ICRC",
];
const TEXT_COLUMNS: usize = 6;

/// The totals, and a table of the first `top` flows.
pub fn report(report: &Report, local_is_default: bool, top: usize) -> String {
    let mut lines = vec![format!("Frames: {}", totals(report)), local(report, local_is_default)];
    if !report.drops.is_empty() {
        let cause = |(cause, &frames)| format!("{cause} {}", count(frames));
        lines
            .push(format!("Drops:  {}", Vec::from_iter(report.drops.iter().map(cause)).join(", ")));
    }
    let flows = &report.flows;
    if flows.is_empty() {
        lines.push("Flows:  none, as no frame is RoCEv2 (UDP port 4791) with a good ICRC".into());
        return lines.join("\n");
    }
    let sick = flows.iter().filter(|flow| flow.health > Health::Unknown).count();
    let [all, sick] = [flows.len(), sick].map(|flows| count(flows as u64));
    lines.push(format!("Flows:  {all}, of which {sick} sick\n"));
    let shown = &flows[..top.min(flows.len())];
    lines.push(table(&HEADER, TEXT_COLUMNS, shown.iter().map(row)) + "\n");
    if shown.len() < flows.len() {
        lines.push(format!(
            "These are the first {top} of {all} flows, sickest first. --top or --json gives more."
        ));
    }
    lines.push(
        "NAKS and CNPS are sent/received. Those that a flow sends are about the traffic from its DEST QP.\n\
         GAPS are missing PSNs, which the capture itself may have lost. ? is what the capture does not show."
            .into(),
    );
    lines.join("\n")
}

/// What makes the report less than it seems.
pub fn warnings(report: &Report) -> Vec<String> {
    let cut_off = report.cut_off_at.map(|byte| {
        format!(
            "the file is cut off after record {} (byte {byte}): the whole records were used",
            report.frames
        )
    });
    let silent =
        report.silent_local.iter().map(|address| format!("--local {address} sent no frame"));
    let oversize =
        format!("frames over {MAX_FRAME} bytes, which offloads make, went round the card");
    let counted = [
        (report.unreadable, "records that hold neither Ethernet nor IP were skipped"),
        (report.oversize, &oversize),
        (
            report.unclassified,
            "frames cut off inside their headers went round the card; capture with -s 128 or more",
        ),
        (report.fcs_errors, "frames with a wrong FCS were replayed, though a MAC would drop them"),
    ];
    let counted = counted.into_iter().filter(|&(frames, _)| frames > 0);
    let counted = counted.map(|(frames, what)| format!("{what} ({} in all)", count(frames)));
    cut_off.into_iter().chain(silent).chain(counted).collect()
}

fn totals(report: &Report) -> String {
    let always = [
        (report.frames, "read"),
        (report.roce, "RoCEv2"),
        (report.icrc_errors, "with a bad ICRC"),
        (report.truncated, "truncated"),
        (report.dropped, "dropped"),
    ];
    let relayed = [Fate::Relayed, Fate::RelayedOnBackup].map(|fate| report.counters.get(fate));
    let if_any = [
        (relayed.iter().sum(), "relayed"),
        (report.answered, "answered"),
        (report.icrc_unchecked, "with an ICRC that was cut off"),
        (report.mirrored, "from a mirror's tunnel"),
        (report.duplicates, "duplicates"),
        (report.counters.class(Class::RoceV1), "RoCEv1"),
        (report.counters.class(Class::Malformed), "malformed RoCEv2"),
        (report.counters.class(Class::Pause), "PAUSE or PFC"),
    ];
    let shown = always.into_iter().chain(if_any.into_iter().filter(|&(frames, _)| frames > 0));
    Vec::from_iter(shown.map(|(frames, what)| format!("{} {what}", count(frames)))).join(", ")
}

fn local(report: &Report, is_default: bool) -> String {
    let addresses = Vec::from_iter(report.local.iter().map(ToString::to_string)).join(", ");
    match (report.local.is_empty(), is_default) {
        (true, _) => "Local:  none, so every frame entered the fabric port".into(),
        (_, true) => {
            format!("Local:  {addresses}, which sent the first RoCEv2 frame (--local names others)")
        }
        (_, false) => format!("Local:  {addresses}"),
    }
}

fn row(flow: &FlowReport) -> [String; HEADER.len()] {
    let known = |number: Option<u64>| number.map_or(UNKNOWN.into(), count);
    [
        health(flow),
        flow.src.to_string(),
        flow.src_qp.map_or(UNKNOWN.into(), |qp| Qpn(qp).to_string()),
        flow.dst.to_string(),
        Qpn(flow.dest_qp).to_string(),
        flow.transport.unwrap_or(UNKNOWN).into(),
        if flow.vlan == 0 { "-".into() } else { flow.vlan.to_string() },
        count(flow.packets),
        count(flow.bytes),
        count(flow.retransmissions),
        count(flow.gaps),
        format!("{}/{}", known(flow.naks), known(flow.naks_received)),
        count(flow.ce_marks),
        format!("{}/{}", count(flow.cnps), known(flow.cnps_received)),
        known(flow.icrc_errors),
    ]
}

fn health(flow: &FlowReport) -> String {
    match flow.health {
        Health::Ok => "ok",
        Health::Unknown => "unknown",
        Health::Congested => "congested",
        Health::NotReady => "not ready",
        Health::Lossy => "lossy",
        Health::Corrupt => "corrupt",
        Health::Failed => return format!("failed: {}", flow.failure.unwrap_or(UNKNOWN)),
    }
    .into()
}

fn count(number: u64) -> String {
    HumanCount(number).to_string()
}
