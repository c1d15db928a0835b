//! A node's queue records: the last level of the drill-down.

use std::cmp::Reverse;
use std::net::IpAddr;

use maud::{Markup, html};

use super::{links, units};
use crate::observe::{Health, QueueRow, Share};
use crate::sharing::QueueRecord;

const MOST_ROWS: usize = 256;

/// Without the key there are no `records`.
pub fn table(node: &str, records: Option<&Vec<QueueRow>>) -> Markup {
    html! {
        section #records {
            h2 { "Queue records " small { "the sickest, and then the busiest" } }
            @match records {
                None => p.note {
                    "These name each user's processes, so they show only at the address that ends in "
                    code { "#key=…" } ". " code { "sudo heddle status" } " shows an agent's. "
                    "A controller and an orchestrator print theirs when they start."
                },
                Some(records) if records.is_empty() => p.note { "The cards have no flows." },
                Some(records) => (rows(node, records)),
            }
        }
    }
}

fn rows(node: &str, records: &[QueueRow]) -> Markup {
    let mut records = Vec::from_iter(records);
    // Rates that differ a little would shuffle the rows each second.
    records
        .sort_by_cached_key(|row| (Reverse((health(row), row.rate.checked_ilog10())), name(row)));
    html! {
        div.table { table {
            thead { tr {
                @for title in ["To", "From", "Process", "Job", "Error"] { th { (title) } }
                @for title in ["Rate", "Carried", "Sent again", "Marked", "CNPs"] {
                    th.number { (title) }
                }
            } }
            tbody { @for row in records.into_iter().take(MOST_ROWS) {
                @let address = links::address(&[("node", node), ("qp", &name(row))]);
                tr.(health(row).name()) {
                    td { a href=(address) { (end(row.destination, Some(row.destination_qp))) } }
                    td { (end(row.source, row.source_qp)) }
                    @for text in [&row.process, &row.job, &row.error] { td { (known(text)) } }
                    td.number { (units::rate(row.rate)) }
                    td.number { (units::size(row.counts.bytes)) }
                    td.number { (share(row, row.counts.retransmissions)) }
                    td.number { (share(row, row.counts.ce_marks)) }
                    td.number { (units::count(row.counts.cnps)) }
                }
            } }
        } }
    }
}

/// All of the record that `qp` names.
pub fn one(records: &[QueueRow], qp: &str) -> Markup {
    html! {
        section #record {
            @match records.iter().find(|row| name(row) == qp) {
                Some(row) => {
                    h2 { "Queue record of " (end(row.destination, Some(row.destination_qp))) }
                    (list(facts(row)))
                    @if let Some((scheduler, record)) = &row.scheduled {
                        h2 { "As scheduler " (scheduler) " has it" }
                        (list(scheduled_facts(record)))
                    }
                }
                None => {
                    h2 { "Queue record" }
                    p.note { "Its flow has ended, or is no longer among the sickest and busiest." }
                }
            }
        }
    }
}

fn list(facts: impl IntoIterator<Item = (&'static str, String)>) -> Markup {
    html! { dl { @for (label, fact) in facts { div { dt { (label) } dd { (fact) } } } } }
}

fn scheduled_facts(record: &QueueRecord) -> [(&'static str, String); 7] {
    [
        ("Window", units::size(record.window)),
        ("In flight", units::size(record.in_flight)),
        ("Weight", format!("{:.2}", record.weight)),
        ("Heat", format!("{:.2}", record.heat)),
        ("Place", format!("node {}, core {}", record.place.node.0, record.place.core)),
        ("Flow label", format!("{:#x}", record.flow_label)),
        ("Replacements", units::count(record.replacements)),
    ]
}

fn facts(row: &QueueRow) -> impl Iterator<Item = (&'static str, String)> {
    let counts = row.counts;
    let texts = [
        ("From", end(row.source, row.source_qp)),
        ("Card", row.card.clone()),
        ("Transport", row.transport.clone()),
        ("Process", known(&row.process).into()),
        ("Job", known(&row.job).into()),
        ("Last error", known(&row.error).into()),
        ("Rate", units::rate(row.rate)),
        ("Idle for", row.idle.map_or("–".into(), |idle| units::time(idle.as_nanos() as f64))),
    ];
    let counts = [
        ("Bytes", counts.bytes),
        ("Packets", counts.packets),
        ("Retransmissions", counts.retransmissions),
        ("Gaps", counts.gaps),
        ("CE marks", counts.ce_marks),
        ("CNPs", counts.cnps),
        ("Sequence NAKs", counts.sequence_naks),
        ("RNR NAKs", counts.rnr_naks),
        ("Fatal NAKs", counts.fatal_naks),
        ("ICRC errors", counts.icrc_errors),
        ("Reroutes", row.reroutes),
    ];
    texts.into_iter().chain(counts.map(|(label, count)| (label, units::count(count))))
}

/// What tells a record from the node's others.
fn name(row: &QueueRow) -> String {
    format!("{}/{}/{}/{:06x}", row.card, row.source, row.destination, row.destination_qp)
}

fn end(address: IpAddr, qp: Option<u32>) -> String {
    qp.map_or(address.to_string(), |qp| format!("{address} QP {qp:#x}"))
}

fn known(text: &Option<String>) -> &str {
    text.as_deref().unwrap_or("–")
}

fn share(row: &QueueRow, packets: u64) -> Share {
    Share::of(packets as f64, row.counts.packets as f64)
}

fn health(row: &QueueRow) -> Health {
    match row.error {
        Some(_) => Health::Sick,
        None => share(row, row.counts.retransmissions).as_resent(),
    }
}
