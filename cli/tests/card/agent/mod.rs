//! An agent that drives simulated cards through vfio-user.

mod life;
mod owners;
mod reloads;

use std::process::{Command, Output};
use std::thread;
use std::time::{Duration, Instant};

use heddle_sim::traffic::Roce;
use serde_json::Value;

use crate::folder::Folder;
use crate::running::Running;

const CARD: &str = "--pcie pcie --host unix:a --fabric unix:b --engine model";

fn heddle(folder: &Folder, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_heddle"));
    command.current_dir(&folder.0).args(arguments.split(' ')).args(["--socket", "agent"]);
    command
}

fn start_agent(folder: &Folder, options: &str, ready: &str) -> Running {
    let mut agent =
        Running::start(heddle(folder, &format!("agent --card unix:pcie{options}")), ready);
    agent.expect_later("dashboard is at");
    agent
}

fn ask(folder: &Folder, command: &str) -> Value {
    let Output { stdout, stderr, .. } = heddle(folder, command).arg("--json").output().unwrap();
    serde_json::from_slice(&stdout).unwrap_or_else(|_| panic!("{:?}", String::from_utf8(stderr)))
}

fn text(folder: &Folder, command: &str) -> String {
    String::from_utf8(heddle(folder, command).output().unwrap().stdout).unwrap()
}

/// Asks until the answer is as wanted.
fn ask_until(folder: &Folder, command: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
    let began = Instant::now();
    loop {
        let answer = ask(folder, command);
        if is_wanted(&answer) {
            return answer;
        }
        assert!(began.elapsed() < Duration::from_secs(60), "{answer:#}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// What the agent says of its first card.
fn of_card(folder: &Folder, command: &str) -> Value {
    ask(folder, command)["cards"][0].take()
}

fn failure(folder: &Folder, command: &str, code: i32) -> String {
    let Output { status, stderr, .. } = heddle(folder, command).output().unwrap();
    assert_eq!(status.code(), Some(code));
    String::from_utf8(stderr).unwrap()
}

/// The frame that the folder's rule makes of `frame`.
fn ruled(frame: &Roce) -> Vec<u8> {
    Roce { src_port: 50_000, ..frame.clone() }.build()
}

fn folder_with_a_rule() -> Folder {
    Folder::of("card").with("rule.toml", "rule = [{ set = { src_port = 50000 } }]")
}
