mod runs;

use std::time::Duration;

use super::{Bounds, bounds};
use crate::fabric::Scenario;
use crate::fabric::segments::Verb;
use crate::fabric::topology::{Failure, Link, NodeId, Topology};
use crate::fabric::workload::{Pattern, Workload};

/// Nanoseconds a byte at 100 Gb/s.
const BYTE: f64 = 0.08;
/// On the wire: a full frame, what a WRITE's first frame has more, an ACK and a READ's request.
const FULL: f64 = 4096.0 + 82.0;
const RETH: f64 = 16.0;
const ACK: f64 = 86.0;
const REQUEST: f64 = 98.0;
/// The time that a WRITE of 4000 KiB takes of a link.
const FLOW: f64 = (1000.0 * FULL + RETH) * BYTE;

fn fabric(spec: &str) -> Topology {
    Topology::from_spec(spec).unwrap()
}

fn draw(topology: &Topology, specs: &str, seed: u64) -> Workload {
    let specs: Vec<_> = specs.split(' ').map(String::from).collect();
    Pattern::from_specs(&specs, topology).unwrap().draw(topology, seed)
}

fn bounds_of(topology: &Topology, specs: &str) -> Bounds {
    bounds(&Scenario::new(topology, &draw(topology, specs, 1)))
}

/// The topology with its links changed.
fn with(topology: &Topology, change: impl FnOnce(&mut Vec<Link>)) -> Topology {
    let names = (0..topology.nodes() as u32).map(|node| topology.name(NodeId(node)).into());
    let mut links = topology.links().to_vec();
    change(&mut links);
    Topology::new(topology.hosts(), names.collect(), links).unwrap()
}

/// Asserts that a bound is the time of some work, and no more than `latency` on top.
#[track_caller]
fn assert_covers(bound: f64, work: f64, latency: f64) {
    assert!((work - 1e-6..=work + latency + 1e-6).contains(&bound), "{bound} for {work}");
}

#[test]
fn one_frame_is_stored_and_forwarded_at_each_hop() {
    let topology = fabric("fat-tree:4");
    for (to, hops) in [(1, 2.0), (2, 4.0), (4, 6.0)] {
        let workload = draw(&topology, &format!("flow:4KiB,from=0,to={to}"), 1);
        let verbs = [(Verb::Write, RETH + ACK), (Verb::Send, ACK), (Verb::Read, 4.0 + REQUEST)];
        for (verb, more) in verbs {
            let bounds = bounds(&Scenario { verb, ..Scenario::new(&topology, &workload) });
            assert_covers(bounds.makespan, hops * (2000.0 + (FULL + more) * BYTE), 0.0);
            assert_covers(bounds.messages[0], bounds.makespan, 0.0);
        }
    }
}

#[test]
fn each_stripe_has_its_own_first_frame() {
    let topology = fabric("leaf-spine:2x2x2");
    let workload = draw(&topology, "flow:4000KiB", 1);
    let time = |qps| bounds(&Scenario { qps, ..Scenario::new(&topology, &workload) }).makespan;
    assert_covers(time(5) - time(1), 4.0 * RETH * BYTE, 0.0);
}

#[test]
fn the_narrowest_cut_decides() {
    let cases = [
        ("leaf-spine:8x8x8", "permutation:4000KiB", 1.0),
        ("leaf-spine:8x8x8", "incast:4000KiB", 63.0),
        ("leaf-spine:8x8x8", "flow:4000KiB,from=0,to=1-63", 63.0),
        ("leaf-spine:8x8x8", "all-to-all:4000KiB", 63.0),
        ("leaf-spine:8x4x8", "permutation:4000KiB", 2.0),
        ("leaf-spine:8x2x8", "flow:4000KiB,from=8-56/8,to=0-6", 3.5),
        ("leaf-spine:8x8x8", "ring:256000KiB,slices=1,hosts=0-63", 126.0),
    ];
    for (topology, workload, flows) in cases {
        let latency = if workload.starts_with("ring") { 126.0 * 5100.0 } else { 9100.0 };
        assert_covers(bounds_of(&fabric(topology), workload).makespan, flows * FLOW, latency);
    }
}

#[test]
fn a_pod_has_a_cut_of_its_own() {
    let topology = fabric("fat-tree:4");
    let tiers = topology.tiers();
    let thin = with(&topology, |links| {
        let to_core = |link: &&mut Link| link.ends.iter().any(|end| tiers[end.index()] == 3);
        links.iter_mut().filter(to_core).for_each(|link| link.rate /= 4);
    });
    assert_covers(bounds_of(&thin, "permutation:4000KiB,shift=4").makespan, 4.0 * FLOW, 9100.0);
}

#[test]
fn a_slow_link_carries_less_and_a_dead_one_nothing_more() {
    let topology = fabric("leaf-spine:8x8x8");
    let time = |topology| bounds_of(&topology, "permutation:4000KiB").makespan;
    assert_covers(time(with(&topology, |links| links[64].rate /= 4)), FLOW * 8.0 / 7.25, 9100.0);
    let failure = Some(Failure { at: Duration::from_micros(100), rerouted_after: None });
    let dying = with(&topology, |links| links[64].failure = failure);
    assert_covers(time(dying), 1e5 + (FLOW - 1e5) * 8.0 / 7.0, 9100.0);
    assert_eq!(time(with(&topology, |links| links[0].failure = failure)), time(topology));
}

#[test]
fn late_messages_cannot_use_the_idle_time_before_them() {
    let bounds = bounds_of(&fabric("leaf-spine:4x4x4"), "flow:1KB incast:4000KiB,start=9ms");
    assert_covers(bounds.makespan, 9e6 + 15.0 * FLOW, 9100.0);
}

#[test]
fn a_gate_waits_for_its_signallers_to_share_their_links() {
    let topology = fabric("leaf-spine:4x4x4");
    assert_covers(bounds_of(&topology, "parameter-server:4000KiB").makespan, 30.0 * FLOW, 15e3);
    let rounds = bounds_of(&topology, "incast:4KiB,senders=8,rounds=100").makespan;
    assert_covers(rounds, 100.0 * (4000.0 + 11.0 * (FULL + RETH) * BYTE), 4100.0);
}

#[test]
fn small_steps_of_a_ring_cost_their_latency() {
    let makespan = bounds_of(&fabric("leaf-spine:4x4x4"), "ring:64KiB").makespan;
    assert_covers(makespan, 30.0 * 4.0 * (1000.0 + (FULL + RETH) * BYTE), 4100.0);
}
