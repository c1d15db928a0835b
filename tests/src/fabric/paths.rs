//! Seeds, ECMP, spraying by switches, and links that die.

use heddle_sim::fabric::Balance;
use heddle_sim::fabric::outcome::Run;

use super::case::{Case, assert_near};

const SPINES: usize = 4;

/// Host 1 sends to host 0, over four spines.
fn across(size: &str) -> Case {
    Case::new("leaf-spine:2x4x1", &format!("flow:{size}"))
}

/// The share of the time in which the sender's leaf sent to each spine.
fn uplink_loads(case: &Case, run: &Run) -> [f64; SPINES] {
    let (links, leaf) = (case.topology.links(), case.topology.links()[1].ends[1]);
    let loads = links.iter().zip(&run.detail.link_load).skip(2);
    let loads = loads.filter(|(link, _)| link.ends[0] == leaf).map(|(_, load)| load[0].into());
    Vec::from_iter(loads).try_into().unwrap()
}

fn spine_taken(case: &Case) -> usize {
    let loads = uplink_loads(case, &case.finish());
    assert_eq!(loads.iter().filter(|&&load| load > 0.0).count(), 1, "{loads:?}");
    loads.iter().position(|&load| load > 0.0).unwrap()
}

#[test]
fn a_seed_decides_all_of_a_run() {
    for balance in [Balance::Ecmp, Balance::PacketSpray, Balance::Heddle] {
        // The traffic is the same for every seed.
        let case = Case::new("fat-tree:4,loss=0.1%", "permutation:300KB,shift=5 incast:100KB");
        let [first, again, other] =
            [1, 1, 2].map(|seed| Case { seed, balance, qps: 2, ..case.clone() }.finish());
        assert_eq!(first, again);
        assert_ne!(first.counts, other.counts);
    }
}

#[test]
fn ecmp_keeps_a_qp_on_one_path_that_the_seed_picks_evenly() {
    let mut taken = [0; SPINES];
    (0..400).for_each(|seed| taken[spine_taken(&Case { seed, ..across("20KB") })] += 1);
    taken.into_iter().for_each(|count| assert_near(count.into(), 100.0, 0.3));
}

#[test]
fn each_tier_hashes_in_its_own_way() {
    let case = Case { qps: 64, ..Case::new("fat-tree:4", "permutation:256KiB,shift=8") };
    let loads = case.finish().detail.link_load;
    assert!(loads.as_flattened().iter().all(|&load| load > 0.3), "{loads:?}");
}

#[test]
fn more_qps_collide_less() {
    let case = Case::new("leaf-spine:4x4x4", "permutation:1MB");
    let [one, many] = [1, 32].map(|qps| Case { qps, ..case.clone() }.finish());
    assert!(many.makespan_us < 0.7 * one.makespan_us, "{} us", many.makespan_us);
    assert_eq!((one.counts.reordered, many.counts.reordered), (0, 0));
}

#[test]
fn spraying_uses_every_path_and_reorders_where_they_differ() {
    let even = Case { balance: Balance::PacketSpray, ..across("4MB") };
    let loads = uplink_loads(&even, &even.finish());
    loads.into_iter().for_each(|load| assert_near(load, 0.25, 0.2));

    let uneven = across("200KB").link("leaf0-spine0:delay=3us");
    let sprayed = Case { balance: Balance::PacketSpray, ..uneven.clone() }.finish().counts;
    assert!(sprayed.reordered > 0 && sprayed.retransmitted > 0, "{sprayed:?}");
    assert_eq!((sprayed.dropped, uneven.finish().counts.reordered), (0, 0));
}

#[test]
fn a_flow_moves_off_a_dead_link_once_switches_reroute() {
    let case = across("4MB").set("timeout=100us");
    let spine = spine_taken(&case);
    let case = case.link(&format!("leaf0-spine{spine}:down=100us,reroute=50us"));
    let run = case.finish();
    // 50 us of packets are lost, and a few that were beyond the leaf.
    assert_near(run.counts.dropped as f64, 50.0 / 0.334, 0.05);
    let sent_us = uplink_loads(&case, &run).map(|load| load * run.makespan_us);
    assert_near(sent_us[spine], 150.0, 0.02);
    assert_eq!(sent_us.iter().filter(|&&time| time > 0.0).count(), 2);
}

#[test]
fn a_silent_death_fails_only_the_qps_that_cross_it() {
    let (case, spine) = (across("4MB"), spine_taken(&across("4MB")));
    let unfinished = |spine| {
        case.clone().link(&format!("leaf1-spine{spine}:down=100us")).attempt().flows.unfinished
    };
    assert_eq!(unfinished(spine), 1);
    assert!((0..SPINES).filter(|&other| unfinished(other) == 0).count() >= 2);
}

#[test]
fn a_leaf_that_is_cut_off_fails_its_flows() {
    let case = Case::new("leaf-spine:2x1x1", "flow:1MB").link("leaf0-spine0:down=20us,reroute=0");
    let run = case.attempt();
    assert_eq!((run.flows.unfinished, run.counts.timeouts), (1, 8));
}
