use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use heddle_control::plan::Plan;
use tempfile::TempDir;

use crate::demo::floor::Floor;
use crate::demo::layout;
use crate::live::Command;

/// The demo's cards, with its policy from power-up, and its job running.
fn launched() -> (Floor, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let (mut setup, config) = (layout::setup(folder.path()), folder.path().join("heddle.toml"));
    let plan = Plan::parse(&layout::plan(), Path::new("cluster.toml")).unwrap();
    std::fs::write(&config, &*plan.policy("a1", 1).unwrap().common).unwrap();
    setup.cards.values_mut().for_each(|card| card.config = Some(config.clone()));
    let floor = Floor::start(setup, folder.path()).unwrap();

    (floor, folder)
}

fn wait_for(what: &str, is_done: impl Fn() -> bool) {
    let began = Instant::now();
    while !is_done() {
        assert!(began.elapsed() < Duration::from_secs(120), "never: {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

fn run_steps(floor: &Floor, steps: u64) {
    let before = floor.progress().steps;
    wait_for("more steps", || floor.progress().steps >= before + steps);
}

#[test]
fn nics_see_order_over_a_lossy_spine_and_a_worn_cable() {
    let (floor, _folder) = launched();
    run_steps(&floor, 1);
    let before = floor.progress();
    floor.command(&Command::Loss { path: 0, loss: 0.1 }).unwrap();
    floor.command(&Command::Wear { card: "a1".into(), loss: 0.02 }).unwrap();
    run_steps(&floor, 3);

    let (after, status) = (floor.progress(), floor.command(&Command::Status).unwrap());
    assert!(status.paths[0].lost > 0);
    assert_eq!(after.reordered, 0);
    let step_time = |it: super::Progress| it.busy / it.steps as u32;
    assert!(step_time(after) > step_time(before), "{before:?}, then {after:?}");
}

#[test]
fn the_job_starts_again_after_its_qps_have_failed() {
    let (floor, _folder) = launched();
    run_steps(&floor, 1);
    let cut = floor.command(&Command::Wear { card: "b2".into(), loss: 1.0 }).unwrap().time;
    // A NIC's retries take a fifth of a second.
    let is_over = || floor.command(&Command::Status).unwrap().time > cut + Duration::from_secs(1);
    wait_for("the retries' end", is_over);
    floor.command(&Command::Wear { card: "b2".into(), loss: 0.0 }).unwrap();
    run_steps(&floor, 2);
}
