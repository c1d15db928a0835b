//! Cards that spray, as the NICs see them.

use heddle_sim::bench::Engine::Model;
use heddle_sim::fabric::outcome::Run;

use super::case::{Case, VERBS};

const FABRIC: &str = "leaf-spine:4x4x4";

/// A run with cards, in which no NIC has cause to notice the fabric.
#[track_caller]
fn untroubled(case: &Case) -> Run {
    let run = case.clone().models().finish();
    let counts = run.counts;
    let troubles = [counts.reordered, counts.retransmitted, counts.timeouts, counts.cnps];
    assert_eq!(troubles, [0; 4], "{counts:?}");
    run
}

fn over_ideal(run: &Run) -> f64 {
    run.makespan_us / run.ideal_us
}

#[test]
fn a_permutation_of_any_verb_takes_every_path() {
    for (seed, verb) in (1..).zip(VERBS) {
        let case = Case { seed, verb, ..Case::new(FABRIC, "permutation:4MB") };
        let run = untroubled(&case);
        assert!(over_ideal(&run) < 1.25, "{verb:?}: {}", over_ideal(&run));
        assert!(case.finish().makespan_us > 1.5 * run.makespan_us, "{verb:?}");
        let least_load = run.detail.link_load.iter().flatten().copied().fold(1.0, f32::min);
        assert!(least_load > 0.6, "{verb:?}: {least_load}");
    }
}

#[test]
fn frames_avoid_a_slow_link() {
    let run = untroubled(&Case::new(FABRIC, "permutation:8MB").link("leaf0-spine0:rate=25G"));
    assert!(over_ideal(&run) < 1.35, "{}", over_ideal(&run));
}

#[test]
fn cards_repair_what_a_link_loses() {
    let run = untroubled(&Case::new(FABRIC, "permutation:4MB").link("leaf0-spine0:loss=1%"));
    assert!(run.counts.dropped > 0);
}

#[test]
fn a_link_that_dies_silently_fails_qps_only_without_cards() {
    let case = Case::new("leaf-spine:4x8x8", "permutation:4MB").link("leaf0-spine0:down=100us");
    assert!(case.attempt().flows.unfinished > 0);
    assert!(untroubled(&case).counts.dropped > 0);
}

#[test]
fn an_incast_needs_no_pfc_in_the_fabric() {
    let run = untroubled(&Case::new(FABRIC, "incast:1MB").set("pfc=off"));
    assert!(over_ideal(&run) < 1.1, "{}", over_ideal(&run));
}

#[test]
fn a_qp_is_slowed_if_it_holds_up_data_for_another_peer_but_not_for_acks() {
    let cnps = |other: &str| {
        let case = Case::new(FABRIC, &format!("incast:4MB,from=4-11,to=0 {other}"));
        case.models().finish().counts.cnps
    };
    assert!(cnps("flow:8MB,from=4,to=1") > 0);
    assert_eq!(cnps("flow:8MB,from=1,to=4"), 0);
}

#[test]
fn a_peer_without_a_card_gets_plain_frames_after_a_short_wait() {
    let case = Case::new(FABRIC, "flow:1MB,from=0,to=4");
    let waited = case.clone().cards(&[Some(Model)], None).finish().makespan_us;
    assert!((100.0..110.0).contains(&(waited - case.finish().makespan_us)), "{waited}");
}
