//! Hosts with cards.

use heddle_sim::bench::Engine::{self, Model};
use heddle_sim::fabric::Balance;
use heddle_sim::fabric::outcome::Run;

use super::case::{Case, NO_MARKS, PLAIN, VERBS, assert_near};

const PAIR: &str = "leaf-spine:1x0x2";

#[test]
fn cards_carry_every_verb_whole_and_in_order() {
    for verb in VERBS {
        let case = Case { verb, ..Case::new("leaf-spine:2x2x2", "permutation:300001,rounds=2") };
        let counts = case.models().finish().counts;
        assert_eq!((counts.dropped, counts.reordered, counts.retransmitted), (0, 0, 0));
    }
}

#[test]
fn each_card_on_a_path_adds_its_latency() {
    let time = |engines: &[Option<Engine>]| {
        Case::new(PAIR, "flow:4096").cards(engines, Some(PLAIN)).finish().makespan_us
    };
    let bare = time(&[]);
    assert_eq!(bare, Case::new(PAIR, "flow:4096").finish().makespan_us);
    // The packet and its ACK are each stored, and each take the NIC's cable and the pipeline.
    let card_us = (4194.0 + 86.0) * 8.0 / 100e3 + 2.0 * (0.2 + 41.0 / 300.0);
    assert_near(time(&[Some(Model)]) - bare, card_us, 0.02);
    assert_near(time(&[None, Some(Model)]) - bare, card_us, 0.02);
    assert_near(time(&[Some(Model); 2]) - bare, 2.0 * card_us, 0.02);
}

#[test]
fn hosts_with_and_without_cards_talk_to_each_other() {
    let engines = [Some(Model), None, None, Some(Model), Some(Model)];
    let counts =
        Case::new("leaf-spine:3x2x2", "all-to-all:200KB").cards(&engines, None).finish().counts;
    assert_eq!((counts.dropped, counts.reordered, counts.retransmitted), (0, 0, 0));
}

#[test]
fn a_card_passes_a_pause_on_to_its_nic_and_loses_nothing() {
    for links in ["delay=1us", "delay=4us"] {
        let case = Case::new(&format!("leaf-spine:1x0x5,{links}"), "incast:3MB");
        let (run, capture) = case.set("timeout=1s").set(NO_MARKS).models().capture(1);
        assert!(!capture.pauses.is_empty());
        assert_eq!((run.counts.dropped, run.counts.retransmitted), (0, 0));
    }
}

#[test]
fn marks_and_cnps_cross_cards_that_do_not_spray() {
    let case = Case::new("leaf-spine:1x0x16", "incast:8MB,senders=2")
        .cards(&[Some(Model); 16], Some(PLAIN));
    let counts = case.finish().counts;
    assert!(counts.marks > 0 && counts.cnps > 0 && counts.pauses == 0, "{counts:?}");
}

#[test]
fn a_configuration_reaches_the_cards() {
    let rule = "[[rule]]\nmatch = { dst_ip = \"10.0.0.1\" }\nset = { src_port = 50000 }";
    let case = Case::new(PAIR, "flow:100KB").cards(&[None, Some(Model)], Some(rule));
    let (run, capture) = case.capture(0);
    assert_eq!((run.flows.unfinished, capture.data().len()), (0, 25));
    assert!(capture.data().iter().all(|packet| packet.udp.src_port == 50_000));
}

#[test]
fn a_card_that_lets_nothing_through_fails_its_qp() {
    let rule = "[[rule]]\nmatch = { dst_ip = \"10.0.0.1\" }\naction = \"drop\"";
    let run = Case::new(PAIR, "flow:100KB").cards(&[Some(Model)], Some(rule)).attempt();
    assert_eq!((run.flows.unfinished, run.counts.timeouts, run.deadlock), (1, 8, None));
    assert_eq!(run.counts.dropped, run.counts.data_packets);
}

#[test]
fn a_link_that_no_card_can_serve_is_refused() {
    for (change, cause) in
        [("host1:rate=25G", "link of host1 at 25"), ("host1:delay=1ms", "cannot keep")]
    {
        let case = Case::new(PAIR, "flow:1KB").link(change).set("buffer=1GB").models();
        let error = case.try_run(&[]).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        Case { balance: Balance::Ecmp, ..case }.finish();
    }
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the feature `rtl`")]
fn rtl_cards_agree_with_the_model() {
    let case = Case::new("leaf-spine:1x0x3", "incast:300KB").set("buffer=400KB").set(NO_MARKS);
    // The model's messages take no time in a card, which shows in a run as short as this.
    for (config, tolerance) in [(Some(PLAIN), 0.01), (None, 0.03)] {
        let [model, rtl]: [Run; 2] = [Model, Engine::Rtl]
            .map(|engine| case.clone().cards(&[Some(engine); 3], config).finish());
        assert!(model.counts.pauses > 0 && rtl.counts.pauses > 0);
        assert_eq!((rtl.counts.data_packets, rtl.counts.dropped), (model.counts.data_packets, 0));
        assert_near(rtl.makespan_us, model.makespan_us, tolerance);
    }
}
