//! RED, PFC and the shared buffer.

use heddle_abi::headers::CONGESTION_EXPERIENCED;
use heddle_sim::fabric::outcome::Run;
use heddle_sim::fabric::settings::Settings;

use super::case::{Case, NO_MARKS, VERBS, assert_near};

/// Senders ignore CNPs.
const NO_CUTS: &str = "rpg_min_dec_fac=100";

#[test]
fn the_chance_of_a_mark_rises_from_kmin_to_pmax_and_is_certain_above_kmax() {
    const PACKETS: usize = 4000;
    // At half the rate, packet n leaves n behind it, until the sender has finished.
    let case = Case::new("leaf-spine:1x0x2", &format!("flow:{}", 4096 * PACKETS));
    let red = format!("kmin={} kmax={} pmax=0.5 buffer=1GB", 500 * 4178, 1500 * 4178);
    let (_, capture) = case.link("host0:rate=50G").set(&red).set(NO_CUTS).capture(0);
    let data = capture.data();
    let marked = |packets: std::ops::Range<usize>| {
        let marks = packets.clone().flat_map(|behind| [data[behind], data[PACKETS - 1 - behind]]);
        let marks = marks.filter(|packet| packet.ip.ecn == CONGESTION_EXPERIENCED).count();
        marks as f64 / (2 * packets.len()) as f64
    };
    assert_eq!((marked(0..498), marked(1503..2000)), (0.0, 1.0));
    assert_near(marked(500..1000), 0.125, 0.25);
    assert_near(marked(1000..1500), 0.375, 0.12);
}

fn incast() -> Case {
    Case::new("leaf-spine:3x2x4", "incast:1MB").set("buffer=1500KB").set(NO_MARKS)
}

#[test]
fn pfc_loses_nothing_and_keeps_the_bottleneck_busy() {
    for (name, settings) in Settings::PRESETS {
        for verb in VERBS {
            let case = Case { settings, verb, ..incast() }.set("buffer=1500KB timeout=1s");
            let Run { counts, makespan_us, ideal_us, .. } = case.set(NO_MARKS).finish();
            assert!(counts.pauses > 0, "{name}");
            assert_eq!((counts.dropped, counts.retransmitted), (0, 0), "{name}, {verb:?}");
            assert_near(makespan_us, ideal_us, 0.02);
        }
    }
}

#[test]
fn headroom_covers_long_cables_fast_links_and_slow_reactions() {
    for (links, reaction) in [("delay=20us", "0"), ("rate=800G", "2us"), ("delay=1ns", "30us")] {
        let case = Case::new(&format!("leaf-spine:1x0x5,{links}"), "incast:4MB").set(NO_MARKS);
        let case = case.set(&format!("buffer=3MB timeout=1s pause_reaction={reaction}"));
        let counts = case.link("host0:rate=10G").finish().counts;
        assert!(counts.pauses > 0 && counts.dropped == 0, "{links}: {counts:?}");
    }
}

#[test]
fn without_pfc_a_full_buffer_drops() {
    let counts = incast().set("pfc=off").finish().counts;
    assert!(counts.dropped > 100 && counts.retransmitted >= counts.dropped, "{counts:?}");
    assert_eq!(counts.pauses, 0);
}

#[test]
fn a_pause_is_repeated_while_it_is_needed_and_then_lifted() {
    let case = Case::new("leaf-spine:1x0x2", "flow:200KB,priority=5").link("host0:rate=100M");
    let (run, capture) = case.set("buffer=300KB timeout=1s").set(NO_MARKS).capture(1);
    assert_eq!(run.counts.dropped, 0);
    assert!(capture.pauses.starts_with(&[(5, u16::MAX); 10]), "{:?}", capture.pauses);
    assert_eq!(capture.pauses.last(), Some(&(5, 0)));
}

#[test]
fn a_pause_holds_up_its_own_priority_only() {
    let victim = |priority| {
        let parts = format!("flow:4MB,from=2,to=0 flow:4MB,from=3,to=1,priority={priority}");
        let case = Case::new("leaf-spine:2x1x2", &parts).link("host0:rate=10G");
        case.set("buffer=1MB timeout=1s").set(NO_MARKS).finish().parts[1].flows.goodput_gbps
    };
    let (behind, beside) = (victim(3), victim(4));
    assert!(behind < 15.0 && beside > 80.0, "{behind} and {beside} Gb/s");
}

#[test]
fn ports_share_one_buffer() {
    // Each flow queues 900 KB, and a lossy queue may grow as long as what it leaves free.
    let dropped = |parts| {
        let case = Case::new("leaf-spine:1x0x4", parts).link("host0:rate=10G");
        let case = case.link("host1:rate=10G").set("pfc=off buffer=2MB timeout=10ms");
        case.set(NO_MARKS).finish().counts.dropped
    };
    assert_eq!(dropped("flow:1MB,from=2,to=0"), 0);
    assert_eq!(dropped("flow:1MB,from=2,to=0 flow:1MB,from=3,to=1,start=1ms"), 0);
    assert!(dropped("flow:1MB,from=2,to=0 flow:1MB,from=3,to=1") > 0);
}

#[test]
fn a_port_pauses_sooner_when_others_fill_the_buffer() {
    let pauses = |parts| {
        let case = Case::new("leaf-spine:1x0x9", parts).link("host0:rate=10G");
        case.set("buffer=5MB timeout=1s").set(NO_MARKS).finish().counts.pauses
    };
    assert_eq!(pauses("incast:400KB,senders=1"), 0);
    assert!(pauses("incast:400KB,senders=8") >= 8);
}

#[test]
fn a_buffer_without_room_for_headroom_is_refused() {
    let error = incast().set("buffer=100KB").try_run(&[]).unwrap_err().to_string();
    assert!(error.starts_with("switch leaf0 has a buffer of 100000 bytes"), "{error}");
}
