//! The orchestrator's answers, for people.

use std::fmt::Display;

use heddle_control::cluster::{Change, Preview, RackStatus, Stage, Status};
use heddle_control::plan::abbreviate;
use heddle_control::sharing::{Deadlock, SchedulerRegions};
use heddle_driver::units::format_bytes;

use crate::output::{plain, table};

/// Names and reasons come from other hosts and users, and must not steer a terminal.
pub fn plain_lines(text: impl Display) -> String {
    Vec::from_iter(text.to_string().split('\n').map(plain)).join("\n")
}

pub fn preview(Preview { base, diff }: &Preview) -> String {
    match base {
        0 => format!("No policy is in force yet.\n{diff}"),
        _ => format!("Against revision {base}:\n{diff}"),
    }
}

pub fn change(change: &Change) -> String {
    format!("R{}.", &plain_lines(change)[1..])
}

pub fn status(status: &Status) -> String {
    let nodes: usize = status.racks.iter().map(|rack| rack.nodes).sum();
    let mut lines = vec![
        format!("Leader:   {}", status.leader),
        format!("In force: {}", revision(status.revision)),
        format!("Nodes:    {} of {nodes} are up and current", status.current()),
    ];
    let unsettled = status.change.iter().filter(|change| change.stage != Stage::Done);
    lines.extend(unsettled.map(|change| format!("Latest:   {change}")));
    if !status.racks.is_empty() {
        let header = ["RACK", "CONTROLLER", "REVISION", "CURRENT", "BEHIND", "DOWN", "UNPLANNED"];
        lines.push(format!("\n{}\n", table(&header, header.len(), status.racks.iter().map(rack))));
    }
    let rejections = status.racks.iter().flat_map(|rack| &rack.rejections);
    lines.extend(rejections.map(|(node, why)| format!("{node} has rejected its policy: {why}")));
    plain_lines(lines.join("\n"))
}

fn revision(number: u64) -> String {
    if number == 0 { "none".into() } else { number.to_string() }
}

fn rack(rack: &RackStatus) -> [String; 7] {
    let list = |nodes: &[String]| match nodes {
        [] => "-".into(),
        _ => abbreviate(nodes.iter().map(String::as_str)),
    };
    [
        rack.name.clone(),
        if rack.is_up { "up" } else { "down" }.into(),
        revision(rack.revision),
        format!("{} of {}", rack.current, rack.nodes),
        list(&rack.behind),
        list(&rack.down),
        list(&rack.unplanned),
    ]
}

pub fn history(changes: &[Change]) -> String {
    let row = |change: &Change| {
        let outcome = match change.stage {
            Stage::Trial => "on trial".into(),
            Stage::Spreading => "spreading".into(),
            Stage::Done => "done".into(),
            Stage::RolledBack => format!("rolled back: {}", change.reason.as_deref().unwrap_or("")),
        };
        let trial_rack = change.trial_rack.clone().unwrap_or("-".into());
        [
            change.revision.to_string(),
            format!("{:.0}", change.time),
            change.author.clone(),
            trial_rack,
            outcome,
        ]
    };
    plain_lines(table(
        &["REVISION", "TIME", "BY", "TRIAL RACK", "OUTCOME"],
        5,
        changes.iter().map(row),
    ))
}

pub fn regions(schedulers: &[SchedulerRegions]) -> String {
    let rows = schedulers.iter().flat_map(|it| {
        it.regions.iter().map(|region| {
            [
                it.node.clone(),
                it.scheduler.clone(),
                it.client.uid.to_string(),
                it.client.pid.to_string(),
                format_bytes(region.bytes),
                region.node.0.to_string(),
                if region.is_huge { "yes" } else { "no" }.into(),
            ]
        })
    });
    plain_lines(table(
        &["NODE", "SCHEDULER", "UID", "PID", "SIZE", "NUMA NODE", "HUGE PAGES"],
        2,
        rows,
    ))
}

pub fn deadlocks(deadlocks: &[Deadlock]) -> String {
    match deadlocks {
        [] => "No deadlock.".into(),
        _ => plain_lines(Vec::from_iter(deadlocks.iter().map(Deadlock::to_string)).join("\n")),
    }
}
