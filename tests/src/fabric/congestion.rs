//! DCQCN's loop: from a switch's mark, by the receiver, to the sender's pace.

use heddle_abi::headers::CONGESTION_EXPERIENCED;
use heddle_abi::opcode::{CNP, RC_ACKNOWLEDGE};
use heddle_sim::fabric::settings::Settings;

use super::case::{Case, NO_MARKS, VERBS, assert_near, gaps};

/// A full packet's microseconds at 100 Gb/s.
const PACKET_US: f64 = 4178.0 * 8.0 / 100e3;

/// Host 1 sends to host 0, whose link is slower.
fn bottleneck(size: &str) -> Case {
    Case::new("leaf-spine:1x0x2", &format!("flow:{size}")).link("host0:rate=60G")
}

#[test]
fn marks_become_cnps_no_closer_than_their_interval() {
    for verb in VERBS {
        let case = bottleneck("1MB").set("kmin=5KB kmax=5KB min_time_between_cnps=10us");
        // Cuts of next to nothing, so that marks go on.
        let (run, capture) = Case { verb, ..case.set("rpg_min_dec_fac=99") }.capture(0);
        let cnps = capture.with_opcode(CNP);
        assert!(cnps.len() > 10 && cnps.iter().all(|cnp| cnp.ip.dscp == 48 && cnp.ip.ecn == 0));
        gaps(&cnps).into_iter().for_each(|gap| assert_near(gap, 10.0, 0.002));
        let marked = capture.packets.iter().filter(|it| it.ip.ecn == CONGESTION_EXPERIENCED);
        assert_eq!(marked.count() as u64, run.counts.marks);
    }
}

#[test]
fn the_ns3_preset_tells_of_each_mark_in_an_ack() {
    let (run, capture) = Case { settings: Settings::CONWEAVE_NS3, ..bottleneck("2MB") }.capture(0);
    let acks = capture.with_opcode(RC_ACKNOWLEDGE);
    let flagged = acks.iter().filter(|ack| ack.bth.becn).count() as u64;
    assert!(flagged > 0 && capture.with_opcode(CNP).is_empty());
    assert_eq!([run.counts.marks, run.counts.cnps], [flagged; 2]);
    assert!(acks.iter().all(|ack| ack.ip.dscp == 48));
}

#[test]
fn one_cnp_halves_the_pace_and_each_timer_gives_half_of_it_back() {
    let one_cnp = "kmin=5KB kmax=5KB min_time_between_cnps=1s rpg_time_reset=100us pfc=off";
    for verb in VERBS {
        let (_, capture) = Case { verb, ..bottleneck("3MB").set(one_cnp) }.capture(1);
        let (cut_us, data) = (capture.with_opcode(CNP)[0].at_us + 1.0, capture.data());
        for (after_us, share) in
            [(-3.0, 1.0), (2.0, 0.5), (98.0, 0.5), (102.0, 0.75), (202.0, 0.875)]
        {
            let next = data.partition_point(|packet| packet.at_us < cut_us + after_us);
            assert_near(gaps(&data[next..])[0], PACKET_US / share, 0.005);
        }
    }
}

#[test]
fn every_preset_slows_senders_before_pfc_has_to() {
    for (name, settings) in Settings::PRESETS {
        let case = Case { settings, ..Case::new("leaf-spine:1x0x16", "incast:8MB,senders=2") };
        let [with, without] = [case.clone(), case.set(NO_MARKS)].map(|case| case.finish().counts);
        assert!(with.cnps > 0 && with.pauses < without.pauses / 10, "{name}: {with:?}");
        assert_eq!((without.marks, without.cnps), (0, 0));
    }
}

#[test]
fn a_cut_slows_only_its_own_qp() {
    let case = Case::new("leaf-spine:1x0x3", "flow:2MB,from=2,to=0 flow:4MB,from=2,to=1");
    let run = case.link("host0:rate=10G").set("kmin=5KB kmax=5KB").finish();
    assert!(run.parts[1].flows.goodput_gbps > 85.0, "{:?}", run.parts[1]);
}
