//! Flows as a table. It leaves out a column that would tell them nothing.

use heddle_abi::Qpn;
use heddle_control::agent::FlowRecord;
use heddle_driver::{Counts, units};
use indicatif::HumanCount;
use jiff::ZonedDateTime;

use crate::operate::times;
use crate::output::{self, plain};

type Name = (&'static str, fn(&FlowRecord, &ZonedDateTime) -> Option<String>);
type Count = (&'static str, fn(&Counts) -> u64);

const NAMES: [Name; 12] = [
    ("CARD", |it, _| Some(it.card.to_string())),
    ("SOURCE", |it, _| Some(it.key.src.to_string())),
    ("SRC QP", |it, _| Some(it.src_qp.map_or("?".into(), |qp| Qpn(qp).to_string()))),
    ("DESTINATION", |it, _| Some(it.key.dst.to_string())),
    ("DEST QP", |it, _| Some(Qpn(it.key.dest_qp).to_string())),
    ("VLAN", |it, _| (it.key.vlan != 0).then(|| it.key.vlan.to_string())),
    ("STEERED TO", |it, _| it.src_port.map(|port| port.to_string())),
    ("PROCESS", |it, _| it.owner.as_ref().map(|it| format!("{}/{}", it.pid, plain(&it.command)))),
    ("JOB", |it, _| it.owner.as_ref()?.job.as_deref().map(plain)),
    ("CONTAINER", |it, _| it.owner.as_ref()?.container.as_deref().map(plain)),
    ("BEGAN", |it, now| Some(times::show(it.first_seen, now))),
    ("ENDED", |it, now| it.ended.map(|_| times::show(it.last_seen, now))),
];

const COUNTS: [Count; 8] = [
    ("PACKETS", |it| it.packets),
    ("BYTES", |it| it.bytes),
    ("RETRANS", |it| it.retransmissions),
    ("GAPS", |it| it.gaps),
    ("NAKS", naks),
    ("CE", |it| it.ce_marks),
    ("CNPS", |it| it.cnps),
    ("BAD ICRC", |it| it.icrc_errors),
];

pub fn table(flows: &[FlowRecord], rates: Option<&[u64]>) -> String {
    if flows.is_empty() {
        return "No flows.".into();
    }
    let now = ZonedDateTime::now();
    let is_one_card = flows.iter().all(|flow| flow.card == flows[0].card);
    let names = NAMES[usize::from(is_one_card)..].iter();
    let names = Vec::from_iter(
        names.filter(|(_, cell)| flows.iter().any(|flow| cell(flow, &now).is_some())),
    );
    let titles =
        names.iter().map(|it| it.0).chain(rates.map(|_| "RATE")).chain(COUNTS.map(|it| it.0));
    let rows = flows.iter().enumerate().map(|(at, flow)| {
        (names.iter().map(|(_, cell)| cell(flow, &now).unwrap_or("-".into())))
            .chain(rates.map(|rates| rate(rates[at])))
            .chain(COUNTS.map(|(_, count)| HumanCount(count(&flow.counts)).to_string()))
    });
    output::table(&Vec::from_iter(titles), names.len(), rows)
}

/// To three digits.
fn rate(bits: u64) -> String {
    let step = 10u64.pow(bits.checked_ilog10().unwrap_or(0).saturating_sub(2));
    units::format_rate(bits / step * step)
}

pub fn naks(counts: &Counts) -> u64 {
    counts.sequence_naks + counts.rnr_naks + counts.fatal_naks
}
