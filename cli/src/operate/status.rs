//! `heddle status`, laid out as `ibstat` is.

use std::fmt::Write;

use anyhow::anyhow;
use heddle_control::agent::{CardStatus, Request, Status, TenantStatus};
use heddle_control::sharing::SchedulerStatus;

use super::Agent;
use crate::output::{Failure, Output, plain, table};
use crate::pairs;

/// Prints the status, and then fails if a card is lost.
pub fn run(agent: &Agent, output: Output) -> Result<(), Failure> {
    let status: Status = agent.ask(|card| Request::Status { card })?;
    output.print(&status, || text(&status))?;
    let lost = status.cards.iter().filter(|card| card.failure.is_some());
    match &Vec::from_iter(lost.map(|card| plain(&card.serial)))[..] {
        [] => Ok(()),
        lost => Err(anyhow!("lost cards: {}", lost.join(", ")).into()),
    }
}

pub fn text(status: &Status) -> String {
    let mut text = format!("Node '{}'\n", plain(&status.node));
    field(&mut text, 1, "Policy from", &source(status));
    status.uplink.iter().for_each(|news| field(&mut text, 1, "Controller", news));
    status.dashboard.iter().for_each(|address| field(&mut text, 1, "Dashboard", address));
    status.cards.iter().for_each(|it| card(&mut text, it));
    status.schedulers.iter().for_each(|it| scheduler(&mut text, it));
    text
}

pub fn after_reload(status: &Status) -> String {
    match status.cluster_revision {
        Some(_) => {
            format!("The file is accepted, but the policy is still from {}.", source(status))
        }
        None => format!("{} is in force on every card that answers.", source(status)),
    }
}

fn source(status: &Status) -> String {
    match (status.cluster_revision, &status.config) {
        (Some(revision), _) => format!("the cluster, revision {revision}"),
        (None, Some(file)) => file.display().to_string(),
        (None, None) => "each card itself".into(),
    }
}

fn card(text: &mut String, card: &CardStatus) {
    *text += &format!("Card '{}'\n", card.serial);
    let mut line = |name: &str, value: &str| field(text, 1, name, value);
    line("Address", &card.address);
    line("State", &state(card));
    if card.failure.is_some() {
        return;
    }
    line("Firmware version", card.revision.as_deref().unwrap_or("unknown"));
    line(
        "RDMA device",
        &match (&card.rdma_device, &card.netdev) {
            (Some(device), Some(netdev)) => format!("{device} ({netdev})"),
            (device, _) => device.clone().unwrap_or("not known yet".into()),
        },
    );
    if !card.addresses.is_empty() {
        line(
            "NIC addresses",
            &Vec::from_iter(card.addresses.iter().map(ToString::to_string)).join(", "),
        );
    }
    line("Policy", &card.policy);
    line("Flows", &format!("{} of {}", card.flows, card.table_slots));
    line("Reopened", &card.reopened.to_string());
    for (port, is_up) in [("host", card.host_link), ("fabric", card.fabric_link)] {
        *text += &format!("\tPort {port}:\n");
        field(text, 2, "Physical state", if is_up { "LinkUp" } else { "Down" });
        field(text, 2, "Rate", "100");
    }
    if !card.tenants.is_empty() {
        block(
            text,
            "Tenants",
            &table(&["name", "flows", "quota", "refused"], 1, card.tenants.iter().map(tenant)),
        );
    }
    if !card.pairs.is_empty() {
        block(text, "Pairs", &pairs::tables(&card.pairs));
    }
}

fn scheduler(text: &mut String, it: &SchedulerStatus) {
    *text += &format!("Scheduler '{}'\n", plain(&it.name));
    let mut line = |name: &str, value: String| field(text, 1, name, &value);
    line("Process", format!("{} of user {}", it.client.pid, it.client.uid));
    line("QPs", format!("{} held, {} awaited", it.qps, it.qps_awaited));
    line("Share of the rack's QPs", it.most_qps.map_or("no limit".into(), |it| it.to_string()));
    line("Registered bytes", it.registered_bytes.to_string());
}

fn state(card: &CardStatus) -> String {
    match &card.failure {
        Some(cause) => format!("Lost: {cause}"),
        None if card.closed => "Closed until its first policy".into(),
        None if card.drained => "Drained".into(),
        None if card.host_link && card.fabric_link => "Active".into(),
        None => "Down".into(),
    }
}

fn tenant(tenant: &TenantStatus) -> [String; 4] {
    let quota = tenant.quota.map_or("-".into(), |quota| quota.to_string());
    [plain(&tenant.name), tenant.flows.to_string(), quota, tenant.refusals.to_string()]
}

fn field(text: &mut String, depth: usize, name: &str, value: &str) {
    let _ = writeln!(text, "{}{name}: {}", "\t".repeat(depth), plain(value));
}

fn block(text: &mut String, title: &str, body: &str) {
    let _ = writeln!(text, "\t{title}:");
    for line in body.lines() {
        let _ = writeln!(text, "{}", format!("\t\t{line}").trim_end());
    }
}
