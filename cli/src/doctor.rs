//! `heddle doctor`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::anyhow;
use heddle_control::agent::DEFAULT_SOCKET;
use heddle_control::doctor::{self, Diagnosis, Finding, Verdict};
use heddle_driver::units;

use crate::output::{Failure, Output, note, table};

const SHORTEST_WATCH: Duration = Duration::from_millis(500);
const LONGEST_WATCH: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Arguments {
    /// The agent's socket
    #[arg(long, value_name = "SOCKET", default_value = DEFAULT_SOCKET)]
    socket: PathBuf,
    /// How long to watch the traffic
    #[arg(long, value_name = "TIME", value_parser = watch_time, default_value = "5s")]
    watch: Duration,
    /// The folder that holds the host's proc and sys
    #[arg(long, value_name = "FOLDER", default_value = "/")]
    root: PathBuf,
}

fn watch_time(text: &str) -> Result<Duration, String> {
    let time = units::duration(text)?;
    if (SHORTEST_WATCH..=LONGEST_WATCH).contains(&time) {
        Ok(time)
    } else {
        Err(format!("expected from {SHORTEST_WATCH:?} to {LONGEST_WATCH:?}"))
    }
}

pub fn run(Arguments { socket, watch, root }: Arguments, output: Output) -> Result<(), Failure> {
    if !["proc", "sys"].iter().all(|folder| root.join(folder).is_dir()) {
        return Err(Failure::bad_input(anyhow!("{} has no proc and sys", root.display())));
    }
    let began = || note(format_args!("watching the traffic for {watch:?}"));
    let diagnosis = doctor::examine(&root, &socket, watch, began);
    output.print(&diagnosis, || text(&diagnosis))?;
    let mut failed = Vec::from_iter(
        (diagnosis.findings.iter())
            .filter(|finding| finding.verdict == Verdict::Failure)
            .map(|finding| finding.check.as_str()),
    );
    failed.sort_unstable();
    failed.dedup();
    if failed.is_empty() { Ok(()) } else { Err(anyhow!("failed: {}", failed.join(", ")).into()) }
}

fn text(diagnosis: &Diagnosis) -> String {
    table(&["VERDICT", "CHECK", "OF", "FINDING"], 4, diagnosis.findings.iter().map(row))
}

fn row(Finding { check, verdict, subject, seen, fix }: &Finding) -> [String; 4] {
    let verdict = match verdict {
        Verdict::Ok => "ok",
        Verdict::Skipped => "skipped",
        Verdict::Warning => "WARNING",
        Verdict::Failure => "FAILURE",
    };
    let fix = fix.as_ref().map(|fix| format!("\nFix: {fix}")).unwrap_or_default();
    [
        verdict.into(),
        check.clone(),
        subject.as_deref().unwrap_or("host").into(),
        seen.clone() + &fix,
    ]
}
