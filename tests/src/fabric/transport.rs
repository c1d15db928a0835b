//! RC: segments, ACKs, going back N, timeouts and failure.

use std::collections::BTreeSet;

use heddle_abi::opcode::{RC_ACKNOWLEDGE, RC_READ_REQUEST};
use heddle_sim::fabric::outcome::Counts;
use heddle_sim::fabric::segments::Verb;
use heddle_sim::fabric::settings::Settings;

use super::case::{Case, VERBS, assert_near, gaps};

/// Host 1 sends to host 0.
const PAIR: &str = "leaf-spine:1x0x2";

#[test]
fn each_verb_has_its_own_packets() {
    let opcodes = [[0x06, 0x07, 0x08, 0x11], [0x00, 0x01, 0x02, 0x11], [0x0C, 0x0D, 0x0E, 0x0F]];
    for (verb, opcodes) in VERBS.into_iter().zip(opcodes) {
        let (run, capture) = Case { verb, ..Case::new(PAIR, "flow:10000") }.capture(0);
        assert_eq!(Vec::from_iter(capture.packets.iter().map(|it| it.bth.opcode)), opcodes);
        assert_eq!(run.counts, Counts { data_packets: 3, ..Counts::default() });
        let data = capture.data();
        assert!(data.windows(2).all(|pair| pair[1].bth.psn == pair[0].bth.psn.plus(1)));
        assert!(data.iter().all(|packet| packet.ip.src == packet.ip.dst + 1));
    }
}

#[test]
fn a_message_takes_its_time_on_each_wire_and_its_ack_the_way_back() {
    let run = Case::new("leaf-spine:2x1x1,uplink=25G,delay=3us", "flow:4096").finish();
    let (wire_bits, gbps) = (8.0 * (4194.0 + 86.0), [100.0, 25.0, 25.0, 100.0]);
    let sending_ns: f64 = gbps.iter().map(|gbps| wire_bits / gbps).sum();
    assert_near(run.makespan_us, 8.0 * 3.0 + sending_ns / 1e3, 0.0003);
}

#[test]
fn one_ack_covers_several_packets() {
    for (every, acks) in [(1, 100), (16, 7), (25, 4)] {
        let case = Case::new(PAIR, "flow:400KiB").set(&format!("ack_every={every}"));
        assert_eq!(case.capture(1).1.with_opcode(RC_ACKNOWLEDGE).len(), acks);
    }
}

#[test]
fn every_verb_and_preset_delivers_each_byte_once_through_loss() {
    for (name, settings) in Settings::PRESETS {
        for verb in VERBS {
            let case = Case::new("leaf-spine:2x2x2,loss=0.3%", "permutation:500KB,rounds=2");
            let counts = Case { settings, verb, ..case }.finish().counts;
            let needed = 8 * 500_000u64.div_ceil(settings.transport.mtu.into());
            let case = format!("{name}, {verb:?}: {counts:?}");
            assert_eq!(counts.data_packets - needed > 0, counts.retransmitted > 0, "{case}");
            assert!(counts.dropped > 0 && counts.out_of_sequence > counts.dropped, "{case}");
            assert!(counts.retransmitted >= counts.out_of_sequence, "{case}");
            assert_eq!(counts.reordered, 0, "{case}");
        }
    }
}

/// The sender's link loses nothing, so its capture has all that the sender does and hears.
fn lossy_receiver(verb: Verb) -> Case {
    Case { verb, ..Case::new(PAIR, "flow:4MB").link("host0:loss=1%") }
}

#[test]
fn a_gap_gets_one_nak_and_the_sender_goes_back_to_it() {
    let (run, capture) = lossy_receiver(Verb::Write).capture(1);
    let (data, naks) = (capture.data(), capture.packets.iter().filter(|packet| packet.is_nak));
    let mut named = BTreeSet::new();
    for nak in naks {
        assert!(named.insert(nak.bth.psn.0), "a second NAK: {nak:?}");
        // The NAK has 1 us of cable ahead of it.
        let mut after = data.iter().filter(|packet| packet.at_us > nak.at_us + 1.007);
        let psns = [(); 2].map(|()| after.next().unwrap().bth.psn);
        assert_eq!(psns, [nak.bth.psn, nak.bth.psn.plus(1)]);
    }
    assert!(named.len() >= 5, "{named:?}");
    assert_eq!(run.counts.retransmitted, data.len() as u64 - 977);
}

#[test]
fn a_gap_gets_more_naks_if_they_have_an_interval() {
    let (_, capture) = lossy_receiver(Verb::Write).set("nak_interval=1us").capture(1);
    let naks = Vec::from_iter(capture.packets.into_iter().filter(|packet| packet.is_nak));
    let repeats = naks.windows(2).filter(|pair| pair[0].bth.psn == pair[1].bth.psn);
    let intervals = Vec::from_iter(repeats.flat_map(gaps));
    assert!(intervals.len() >= 5 && intervals.iter().all(|&gap| gap >= 1.0), "{intervals:?}");
}

#[test]
fn a_reader_asks_again_from_the_missing_response() {
    let (run, capture) = lossy_receiver(Verb::Read).capture(1);
    let requests = capture.with_opcode(RC_READ_REQUEST);
    assert!(requests.len() > 5 + run.counts.timeouts as usize, "{:?}", run.counts);
    assert!(requests.is_sorted_by_key(|it| it.bth.psn.since(requests[0].bth.psn)));
    let firsts = capture.with_opcode(Verb::Read.opcode(true, false));
    assert!(requests.iter().zip(&firsts).all(|(asked, sent)| asked.bth.psn == sent.bth.psn));
    assert!(run.counts.data_packets < 2 * 977, "{:?}", run.counts);
}

#[test]
fn sixteen_reads_are_outstanding_at_most() {
    let case = Case::new("leaf-spine:1x0x2,delay=10us", "stream:1KB,rounds=40,every=1ns");
    let (_, capture) = Case { verb: Verb::Read, ..case }.capture(0);
    let waits = gaps(&capture.with_opcode(RC_READ_REQUEST));
    assert_eq!(Vec::from_iter((0..39).filter(|&request| waits[request] > 20.0)), [15, 31]);
}

#[test]
fn a_lost_tail_is_sent_again_after_the_timeout() {
    for verb in VERBS {
        let case = Case::new("leaf-spine:2x2x1", "flow:1KB").set("timeout=200us");
        let cut = |spine| format!("leaf0-spine{spine}:down=0,reroute=50us");
        let runs = [0, 1].map(|spine| Case { verb, ..case.clone().link(&cut(spine)) }.finish());
        let hit = runs.iter().find(|run| run.counts.dropped > 0).unwrap();
        assert_eq!((hit.counts.timeouts, hit.counts.out_of_sequence), (1, 0));
        assert_near(hit.makespan_us, 200.0 + hit.ideal_us, 0.001);
    }
}

#[test]
fn timeouts_double_until_the_qp_fails_with_all_its_messages() {
    let parts = "stream:1KB,rounds=2,every=5ms,from=1,to=0 flow:1KB,from=1,to=2,start=6ms";
    let case = Case::new("leaf-spine:1x0x3", parts).link("host0:down=0");
    let (run, capture) = case.set("timeout=100us retries=3").capture(1);
    assert_eq!(gaps(&capture.data())[..3], [100.0, 200.0, 400.0]);
    assert_eq!((run.counts.timeouts, run.counts.data_packets), (4, 5));
    assert_eq!(Vec::from_iter(run.parts.iter().map(|part| part.flows.unfinished)), [2, 0]);
    assert_eq!(run.deadlock, None);
}

#[test]
fn what_waits_for_a_failed_message_is_unfinished_too() {
    let run = Case::new(PAIR, "flow:1MB,rounds=4").link("host0:down=120us").attempt();
    assert_eq!((run.flows.messages, run.flows.unfinished, run.counts.timeouts), (4, 3, 8));
}

#[test]
fn a_message_is_striped_over_qps_that_take_turns() {
    let (run, capture) = Case { qps: 4, ..Case::new(PAIR, "flow:400KiB") }.capture(1);
    let turns = Vec::from_iter(capture.data().iter().map(|it| (it.bth.dest_qp.0, it.udp.src_port)));
    assert_eq!(turns, turns[..4].repeat(25));
    assert_eq!(BTreeSet::from_iter(turns.iter().map(|&(_, src_port)| src_port)).len(), 4);
    assert_near(run.makespan_us, run.ideal_us, 0.01);
}
