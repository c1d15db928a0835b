//! Marking by queue depth and by rate, and the card's own CNPs.

use std::ops::Range;
use std::time::Duration;

use heddle_abi::PortId::{Fabric, Host};
use heddle_abi::PriorityCounter::RxMarked;
use heddle_abi::flow::TICK_SHIFT;
use heddle_abi::headers::CONGESTION_EXPERIENCED;
use heddle_abi::layout::width_of;
use heddle_abi::opcode::CNP;
use heddle_abi::policy::SourceOutcome;
use heddle_abi::settings::{Marking, RateLimit};
use heddle_abi::{Counter, Fate, Match, Policy, Qpn, Record, Slot};
use heddle_sim::traffic::Roce;

use super::support::checker::{ALL_GOOD, inspect};
use super::support::fabric::*;
use super::support::{Rig, on_each_engine};

fn is_marked(frame: &[u8]) -> bool {
    let seen = inspect(frame);
    assert_eq!(seen.checks, ALL_GOOD);
    seen.ecn == CONGESTION_EXPERIENCED
}

/// From 20 to 80 beats, up to one in two.
fn marking() -> Policy {
    let mut policy = obeying(&[3]);
    adjust(&mut policy, 3, |it| {
        it.marking = Marking { least: 20, most: 80, span: 60, chance: 1 << 14 }
    });
    policy
}

/// Queues 100 copies behind a pause, and returns what leaves.
fn through_a_queue(rig: &Rig, packet: &Roce) -> Vec<Vec<u8>> {
    tell(&rig.bench, &[3], u16::MAX);
    send_many(&rig.bench, Host, packet, 100);
    let_in(&rig.bench);
    tell(&rig.bench, &[3], 0);
    rig.bench.take_sent(Fabric)
}

#[test]
fn marking_follows_the_red_curve() {
    const ROUNDS: u32 = 60;
    on_each_engine(|rig| {
        rig.set_policy(&marking());
        let mut by_depth = [0; 100];
        for _ in 0..ROUNDS {
            for (marks, frame) in by_depth.iter_mut().zip(through_a_queue(rig, &data(3, 64))) {
                *marks += u32::from(is_marked(&frame));
            }
        }
        let share = |depths: Range<usize>| {
            f64::from(by_depth[depths.clone()].iter().sum::<u32>())
                / f64::from(ROUNDS)
                / depths.len() as f64
        };
        // The RTL's depth can leave out the frames of the last few clocks.
        assert_eq!((share(0..21), share(84..100)), (0.0, 1.0));
        for (depths, due) in [(21..40, 1.0 / 12.0), (41..60, 3.0 / 12.0), (61..80, 5.0 / 12.0)] {
            assert!((share(depths.clone()) - due).abs() < 0.05, "{depths:?} of {by_depth:?}");
        }
        let marked = rig.bench.priority_counter(Host, 3, RxMarked);
        assert_eq!(marked, u64::from(by_depth.iter().sum::<u32>()));
    });
}

#[test]
fn a_mark_changes_only_the_ecn_field_and_only_of_a_capable_frame() {
    on_each_engine(|rig| {
        rig.set_policy(&marking());
        for packet in [data(3, 100), data(3, 100).ipv6().vlan(7).with_udp_checksum()] {
            for (ecn, leaves_with) in [(0, 0), (1, 3), (2, 3), (3, 3)] {
                let last = through_a_queue(rig, &Roce { ecn, ..packet.clone() }).pop();
                assert_eq!(last, Some(Roce { ecn: leaves_with, ..packet.clone() }.build()));
            }
        }
    });
}

#[test]
fn a_tenant_above_its_rate_is_marked_and_then_dropped() {
    on_each_engine(|rig| {
        let mut policy = obeying(&[]);
        let outcome = SourceOutcome { tenant: 1, ..SourceOutcome::default() };
        policy.sources.push(Match { outcome, ..Match::default() });
        // A frame of 250 bytes on the wire takes 20 ns, and costs 125.
        policy.settings.rates[1] =
            RateLimit { mantissa: 8192, mark_ns: 1000, drop_ns: 2150, ..RateLimit::default() };
        rig.set_policy(&policy);
        let outputs = rig.pass_all(&vec![data(0, 226).build(); 1000]);
        let first = |test: fn(&Option<Vec<u8>>) -> bool| outputs.iter().position(test);
        assert_eq!(first(|output| output.as_deref().is_some_and(is_marked)), Some(10));
        assert_eq!(first(Option::is_none), Some(21));
        let passed = outputs.iter().flatten().count() as u64;
        assert!(passed.abs_diff((20_000 + 2150) / 125) <= 1, "{passed} passed");
        assert_eq!(rig.total_of(Fate::RateDrop), 1000 - passed);
    });
}

fn notifying(rig: &mut Rig, mut policy: Policy, cnp_ticks: u8) {
    let card = &mut policy.settings.card;
    (card.cnp_ticks, card.cnp_dscp, card.cnp_pcp) = (cnp_ticks, 48, 6);
    rig.set_policy(&policy);
}

fn pair(rig: &mut Rig, packet: &Roce, src_qp: u32) {
    rig.install_slot(Slot { key: packet.key(), src_qp: Qpn(src_qp), ..Slot::default() });
}

/// The BTH of a CNP and what follows it, up to the ICRC.
fn transport_of(cnp: &[u8]) -> &[u8] {
    &cnp[cnp.len() - 32..cnp.len() - 4]
}

#[test]
fn a_cnp_goes_back_to_the_senders_qp_and_any_receiver_accepts_it() {
    on_each_engine(|rig| {
        notifying(rig, obeying(&[]), 4);
        let plain = data(3, 300).marked();
        for (mut packet, length) in [(plain.clone(), 74), (plain.ipv6().vlan(9), 98)] {
            packet.bth.pkey = 0x8123;
            pair(rig, &packet, 0xAB_CDEF);
            let frame = packet.build();
            assert_eq!(rig.pass(&frame).as_ref(), Some(&frame));
            let [cnp] = &rig.bench.take_made(Host)[..] else { panic!("there was not one CNP") };
            let seen = inspect(cnp);
            assert_eq!((cnp.len(), seen.checks, seen.dscp), (length, ALL_GOOD, 48));
            assert_eq!((&cnp[..6], &cnp[6..12]), (&frame[6..12], &frame[..6]));
            let bth = [CNP, 0, 0x81, 0x23, 0x40, 0xAB, 0xCD, 0xEF];
            assert_eq!(transport_of(cnp), [&bth[..], &[0; 20]].concat());
            let key = packet.reversed().qp(Qpn(0xAB_CDEF)).key();
            assert_eq!(heddle_model::parse(cnp, Host).fields.key(), key);
        }
    });
}

#[test]
fn cnps_answer_only_marked_frames_of_paired_flows_and_keep_their_distance_in_each() {
    on_each_engine(|rig| {
        notifying(rig, obeying(&[]), 4);
        let flow = |qp| data(3, 200).qp(Qpn(qp));
        (2..6).for_each(|qp| pair(rig, &flow(qp), qp));
        pair(rig, &flow(6), 0);
        let marked = [2, 3, 6, 7].map(|qp| flow(qp).marked());
        let packets = [&marked[..], &[flow(4), flow(5).marked().with_bad_icrc()]].concat();
        let tap = Tap::on(&rig.bench);
        while rig.bench.backlog(Host) < micros(42) {
            packets.iter().for_each(|packet| rig.bench.send(Host, &packet.build()));
        }
        rig.bench.settle();
        let cnps = tap.take(Host);
        for qp in [2, 3] {
            let own: Vec<_> = cnps.iter().filter(|cnp| transport_of(&cnp.frame)[7] == qp).collect();
            assert!((9..=11).contains(&own.len()) && 2 * own.len().abs_diff(cnps.len() / 2) <= 2);
            // The first comes anywhere within a tick.
            assert!(own.windows(2).all(|pair| pair[1].at - pair[0].at > micros(3)));
        }
        assert_eq!(rig.total(Counter::NpCnpSent), cnps.len() as u64);
    });
}

#[test]
fn cnps_keep_their_distance_across_the_wrap_of_their_clock() {
    let wrap = Duration::from_nanos(1 << (TICK_SHIFT + width_of::<Record>("last_cnp")));
    on_each_engine(|rig| {
        notifying(rig, obeying(&[]), 50);
        let packet = data(3, 60).marked();
        pair(rig, &packet, 9);
        for (at, cnps) in [(wrap - micros(10), 1), (wrap + micros(35), 0), (wrap + micros(45), 1)] {
            rig.bench.advance(at - rig.bench.now());
            rig.pass(&packet.build());
            assert_eq!(rig.bench.take_made(Host).len(), cnps, "at {at:?}");
        }
    });
}

#[test]
fn the_cards_own_mark_brings_a_cnp_unless_those_are_off() {
    on_each_engine(|rig| {
        pair(rig, &data(3, 60), 9);
        // A new record reads as if its flow had had a CNP at power-up.
        rig.bench.advance(micros(60));
        for (cnp_ticks, cnps) in [(0, 0), (50, 1)] {
            notifying(rig, marking(), cnp_ticks);
            through_a_queue(rig, &data(3, 60));
            assert_eq!(rig.bench.take_sent(Host).len(), cnps);
        }
    });
}
