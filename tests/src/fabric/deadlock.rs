//! Runs that cannot finish come to an end, and say why.

use heddle_sim::bench::Engine;
use heddle_sim::fabric::topology::{Link, NodeId, Topology};

use super::case::{Case, NO_MARKS, PLAIN};

const SWITCHES: u32 = 5;

/// A ring of switches, each with a host.
fn ring(parts: &str) -> Case {
    let names = ["host", "switch"].map(|kind| (0..SWITCHES).map(move |n| format!("{kind}{n}")));
    let switch = |n: u32| NodeId(SWITCHES + n % SWITCHES);
    let links = (0..SWITCHES)
        .flat_map(|n| [Link::new(NodeId(n), switch(n)), Link::new(switch(n), switch(n + 1))]);
    let names = names.into_iter().flatten().collect();
    Case::on(Topology::new(SWITCHES as usize, names, links.collect()).unwrap(), parts).set(NO_MARKS)
}

#[test]
fn a_cycle_of_pauses_is_reported_in_the_direction_of_its_data() {
    for (shift, order) in [(2, [0, 1, 2, 3, 4]), (3, [0, 4, 3, 2, 1])] {
        let plain = ring(&format!("permutation:20MB,shift={shift},priority=4"));
        for case in [plain.clone(), plain.cards(&[Some(Engine::Model); 5], Some(PLAIN))] {
            let run = case.attempt();
            let mut deadlock = run.deadlock.expect("a deadlock");
            let first = deadlock.cycle.iter().position(|name| name == "switch0").unwrap();
            deadlock.cycle.rotate_left(first);
            assert_eq!(deadlock.cycle, order.map(|n| format!("switch{n}")));
            assert_eq!((deadlock.priority, run.flows.unfinished, run.counts.dropped), (4, 5, 0));
            assert!((10.0..2000.0).contains(&deadlock.since_us), "{deadlock:?}");
        }
    }
}

#[test]
fn the_same_ring_finishes_without_pfc_or_without_a_cycle() {
    assert_eq!(ring("permutation:5MB,shift=2").set("pfc=off").finish().deadlock, None);
    let run = ring("flow:5MB,from=0-3,to=2-4+0").finish();
    assert!(run.counts.pauses > 0 && run.deadlock.is_none());
}

#[test]
fn a_qp_that_is_paused_from_its_start_is_unfinished_and_another_priority_goes_on() {
    let late = "flow:1KB,from=0,to=1,start=5ms";
    let run = ring(&format!("permutation:20MB,shift=2 {late} {late},priority=4")).attempt();
    assert_eq!(Vec::from_iter(run.parts.iter().map(|part| part.flows.unfinished)), [5, 1, 0]);
    assert!(run.deadlock.is_some());
}
