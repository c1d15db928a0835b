use rand::SeedableRng;
use rand::rngs::SmallRng;

use super::judge::{Comparison, Rules};
use super::*;
use crate::fabric::keys::mlx5;
use crate::fabric::outcome::{Deadlock, Run};
use crate::fabric::topology::Topology;
use crate::fabric::workload::Workload;

const GOAL: Goal = Goal { objective: None, small: 64 << 10, goodput_loss: 0.03 };
const RULES: Rules =
    Rules { objective: Objective::Tail, goodput_loss: GOAL.goodput_loss, has_lossy_links: false };

fn case(topology: &str, parts: &str) -> (Topology, Workload) {
    let topology = Topology::from_spec(topology).unwrap();
    let parts = Vec::from_iter(parts.split(' ').map(String::from));
    let workload = Pattern::from_specs(&parts, &topology).unwrap().draw(&topology, 1);
    (topology, GOAL.set_small_apart(workload))
}

/// Compares ten equal runs with ten whose tail is halved. `edit` is given each seed's pair.
fn compare(rules: Rules, edit: impl Fn(u64, [&mut Run; 2])) -> Comparison {
    let (topology, workload) = case("leaf-spine:1x0x4", "incast:100KB stream:4KB");
    let run = Scenario::new(&topology, &workload).run(|_| ()).unwrap();
    let pair = |seed| {
        let (mut before, mut after) = (run.clone(), run.clone());
        scale_tail(&mut after, 0.5);
        edit(seed, [&mut before, &mut after]);
        (before, after)
    };
    let (before, after): (Vec<_>, Vec<_>) = (0..10).map(pair).unzip();
    Comparison::new(rules, &before, &after)
}

fn scale_tail(run: &mut Run, factor: f64) {
    run.parts[0].flows.flow_time_us.as_mut().unwrap().p99 *= factor;
}

#[test]
fn small_messages_are_found_in_any_part_but_a_collective() {
    let small_of_all = |parts| {
        let messages = case("leaf-spine:2x2x4", parts).1.messages;
        (messages.iter().filter(|it| it.part == 0).count(), messages.len())
    };
    assert_eq!(small_of_all("incast:1MB stream:64KiB,rounds=5"), (5, 12));
    assert_eq!(small_of_all("ring:64KB parameter-server:4KB incast:4KB,rounds=2").0, 14);
    let (small, all) = small_of_all("poisson:4KB..1MB");
    assert!(all / 3 < small && small < 2 * all / 3, "{small} of {all}");
}

#[test]
fn every_candidate_suits_the_devices_and_reads_back() {
    let random = &mut SmallRng::seed_from_u64(1);
    for (rate, (_, settings)) in ["10M", "25G", "100G", "800G"].into_iter().zip(Settings::PRESETS) {
        let (topology, workload) = case(&format!("leaf-spine:1x0x2,rate={rate}"), "flow:1KB");
        let scenario = Scenario { settings, ..Scenario::new(&topology, &workload) };
        let space = Space::new(&scenario, &["KMIN".into()]).unwrap();
        let bred = (0..200).map(|_| space.breed([&space.draw(random), &space.origin], random));
        for child in bred.chain(space.landmarks()) {
            assert_eq!(mlx5::nearest(child, topology.links()[0].rate), child);
            assert_eq!(child.switch.kmin, settings.switch.kmin);
            let mut typed = settings;
            child.changes_from(&settings).iter().for_each(|set| typed.set(set).unwrap());
            assert_eq!(typed, child);
        }
    }
}

#[test]
fn one_bad_seed_spoils_a_shorter_tail() {
    let sound = compare(RULES, |_, _| ());
    assert_eq!((sound.flaw(), sound.doubt()), (None, None));
    let check = |flaw: Flaw, spoil: fn(&mut Run)| {
        let spoiled = compare(RULES, |seed, [_, after]| {
            if seed == 7 {
                spoil(after);
            }
        });
        assert_eq!(spoiled.flaw(), Some(flaw));
        assert!(spoiled.cost(0.0) > 0.0);
    };
    check(Flaw::Unfinished(1), |run| run.flows.unfinished = 1);
    check(Flaw::Drops { before: 0, after: 1 }, |run| run.counts.dropped = 1);
    check(Flaw::Deadlock, |run| {
        run.deadlock = Some(Deadlock { since_us: 1.0, priority: 3, cycle: Vec::new() });
    });
}

#[test]
fn a_part_may_not_lose_goodput_behind_an_unchanged_total() {
    let flaw = |kept| compare(RULES, |_, [_, it]| it.parts[1].flows.goodput_gbps *= kept).flaw();
    assert_eq!(flaw(0.971), None);
    assert_eq!(flaw(0.969).unwrap().to_string(), "it gave up 3.1% of goodput");
}

#[test]
fn what_lossy_links_drop_by_chance_is_not_new() {
    let flaw = |has_lossy_links, dropped| {
        let edit = |_, [before, after]: [&mut Run; 2]| {
            (before.counts.dropped, after.counts.dropped) = (100, dropped);
        };
        compare(Rules { has_lossy_links, ..RULES }, edit).flaw()
    };
    assert_eq!([flaw(false, 100), flaw(true, 103)], [None, None]);
    assert!(flaw(false, 103).is_some() && flaw(true, 120).is_some());
}

#[test]
fn a_slight_or_erratic_gain_is_no_win() {
    assert_eq!(compare(RULES, |_, [_, it]| scale_tail(it, 1.98)).flaw(), Some(Flaw::NoGain));
    let erratic = compare(RULES, |seed, [_, it]| scale_tail(it, [0.8, 2.8][seed as usize % 2]));
    assert_eq!((erratic.flaw(), erratic.doubt()), (None, Some(Flaw::Chance)));
}

#[test]
fn finishing_beats_a_start_that_does_not_finish() {
    let rescue = compare(RULES, |_, [before, after]| {
        before.flows.unfinished = 1;
        scale_tail(after, 10.0);
    });
    assert_eq!((rescue.flaw(), rescue.doubt()), (None, None));
}
