//! An agent that drives simulated cards through vfio-user.

mod life;
mod owners;
mod reloads;

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use heddle_sim::traffic::Roce;
use serde_json::Value;

use crate::support::{Folder, Running, run};

const CARD: &str = "--pcie pcie --host unix:a --fabric unix:b --engine model";

fn heddle(folder: &Folder, arguments: &str) -> Command {
    folder.heddle(&format!("{arguments} --socket agent"))
}

fn start_agent(folder: &Folder, options: &str, first: &str) -> Running {
    Running::agent(folder, &format!("--card unix:pcie {options}"), first)
}

fn ask(folder: &Folder, command: &str) -> Value {
    folder.ask(&format!("{command} --socket agent"))
}

fn text(folder: &Folder, command: &str) -> String {
    run(&mut heddle(folder, command), 0).0
}

fn failure(folder: &Folder, command: &str, code: i32) -> String {
    run(&mut heddle(folder, command), code).1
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

/// The frame that the folder's rule makes of `frame`.
fn ruled(frame: &Roce) -> Vec<u8> {
    Roce { src_port: 50_000, ..frame.clone() }.build()
}

fn folder_with_a_rule() -> Folder {
    Folder::of("card").with("rule.toml", "rule = [{ set = { src_port = 50000 } }]")
}
