//! Fabrics that lose, mark, damage, delay or pause frames.

use heddle_abi::headers::CONGESTION_EXPERIENCED;
use heddle_abi::sizes::CELL_BYTES;
use heddle_abi::spray::sender::FIRST_WINDOW;
use heddle_abi::spray::{Kind, Trailer, UNIT_BYTES};
use heddle_abi::{Counter, PortId};
use heddle_model::parse_headers;
use heddle_sim::bench::{Conditions, Engine, Stall};
use heddle_sim::traffic::{Roce, pfc};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::rig::frames::{PRIORITY, load, send};
use super::rig::{Crossing, Setup, on_cards, on_each_engine, on_each_mix, us};

/// Several repairs of one frame can fail in a row.
const PATIENT: Setup = Setup { times: Some([us(150), Setup::SETTLE, us(2000)]), ..Setup::BRISK };

#[test]
fn each_lost_frame_is_repaired_once() {
    on_each_mix(Setup::BRISK, |rig| {
        rig.meddle(|it| it.lose_once(|sequence| sequence % 50 == 7));
        rig.send(0, vec![send(0, 1).payload(1024); 200]);
        rig.assert_delivered();
        assert_eq!(rig.count(0, Counter::TxSprayRepairs), 4);
        assert_eq!(rig.pair(0).paths.iter().map(|path| path.repairs).sum::<u64>(), 4);
    });
}

#[test]
fn random_loss_of_data_and_of_messages_never_shows() {
    on_each_engine(PATIENT, |rig| {
        let mut random = SmallRng::seed_from_u64(1);
        rig.meddle(move |it| {
            it.lose_if(random.random_bool(if it.is(Kind::Data) { 0.03 } else { 0.1 }))
        });
        rig.send(0, load(0, 1, us(60)));
        rig.send(1, load(1, 0, us(60)));
        rig.assert_delivered();
        assert_eq!([0, 1].map(|host| rig.manner(host)), [["sprayed"]; 2]);
        assert!(rig.count(0, Counter::TxSprayRepairs) > 0);
    });
}

#[test]
fn the_last_frame_is_repaired_though_none_follows_it() {
    on_each_engine(Setup::BRISK, |rig| {
        rig.meddle(|it| it.lose_once(|sequence| sequence == 9));
        rig.send(0, vec![send(0, 1).payload(1024); 10]);
        rig.assert_delivered();
        assert_eq!(rig.count(0, Counter::TxSprayRepairs), 1);
    });
}

#[test]
fn paths_leave_a_link_that_has_died() {
    on_each_engine(PATIENT, |rig| {
        // Of eight links, that of the first path dies.
        let link = |port: u16| port % 8;
        let mut dead = None;
        rig.meddle(move |it| {
            let own = link(it.fields().src_port);
            it.lose_if(it.is(Kind::Data) && *dead.get_or_insert(own) == own);
        });
        rig.send(0, load(0, 1, us(100)));
        rig.assert_delivered();
        let first = rig.crossings().iter().find(|it| it.is(Kind::Data)).unwrap().fields().src_port;
        assert!(rig.pair(0).paths.iter().all(|path| path.port != first));
        let [repairs, all] =
            [Counter::TxSprayRepairs, Counter::TxSprayed].map(|it| rig.count(0, it));
        assert!(repairs < all / 16, "{repairs} of {all} frames took the dead link");
    });
}

#[test]
fn a_frame_that_comes_twice_is_delivered_once() {
    on_each_engine(Setup::BRISK, |rig| {
        rig.meddle(|it| it.copies = 2);
        rig.send(0, vec![send(0, 1).payload(1024); 100]);
        rig.assert_delivered();
        assert_eq!(rig.count(1, Counter::RxSprayDuplicates), 100);
    });
}

#[test]
fn a_duplicate_frees_the_cell_that_only_its_trailer_took() {
    on_each_engine(Setup::BRISK, |rig| {
        rig.meddle(|it| it.copies = 2);
        let lengths = (CELL_BYTES - 22..CELL_BYTES + 6).step_by(4);
        rig.send(0, lengths.map(|bytes| send(0, 1).frame_length(bytes)));
        rig.assert_delivered();
        assert_eq!((rig.count(1, Counter::RxSprayDuplicates), rig.cells(1)), (7, [0, 0]));
    });
}

#[test]
fn feedback_leaves_a_path_that_has_died() {
    on_each_engine(Setup::BRISK, |rig| {
        rig.send(0, [send(0, 1)]);
        rig.assert_delivered();
        let is_answer = |it: &Crossing| it.from == 1 && it.is(Kind::Feedback);
        let dead = rig.crossings().iter().rfind(|it| is_answer(it)).unwrap().fields().src_port;
        rig.meddle(move |it| it.lose_if(is_answer(it) && it.fields().src_port == dead));
        rig.send(0, [send(0, 1)]);
        rig.assert_delivered();
        assert_eq!(rig.count(1, Counter::RxSprayDuplicates), 1);
        rig.assert_none(&[Counter::TxSprayFallbacks]);
    });
}

#[test]
fn the_wait_for_a_repair_doubles_twice_and_no_more() {
    on_each_engine(PATIENT, |rig| {
        let mut tries = 0;
        rig.meddle(move |it| {
            tries += usize::from(it.is(Kind::Data));
            it.lose_if(it.is(Kind::Data) && tries <= 5);
        });
        rig.send(0, [send(0, 1)]);
        rig.assert_delivered();
        let crossings = rig.crossings();
        let tries = Vec::from_iter(crossings.iter().filter(|it| it.is(Kind::Data)));
        let waits = Vec::from_iter(tries.windows(2).map(|it| it[1].at - it[0].at));
        let ratios = waits.iter().map(|wait| wait.div_duration_f64(waits[0]).round());
        assert_eq!(Vec::from_iter(ratios), [1.0, 1.0, 2.0, 4.0, 4.0], "{waits:?}");
    });
}

#[test]
fn a_frame_that_has_not_left_the_card_is_not_repaired() {
    on_each_engine(Setup::BRISK, |rig| {
        rig.send(0, [send(0, 1)]);
        rig.assert_delivered();
        let (bench, free) = (rig.bench(0).unwrap(), Conditions::default());
        bench.set_conditions(Conditions { transmit: [Stall::Never, Stall::Always], ..free });
        rig.send(0, [send(0, 1).payload(4096)]);
        rig.run(us(60));
        bench.set_conditions(free);
        rig.assert_delivered();
        rig.assert_untroubled();
    });
}

#[test]
fn a_bad_icrc_stays_bad_and_is_counted() {
    on_each_engine(Setup::BRISK, |rig| {
        let good = send(0, 1).payload(256);
        rig.send(0, [good.clone(), good.clone().with_bad_icrc(), good.clone()]);
        rig.assert_delivered();
        // A switch that damages the ICRC gives the frame a new FCS.
        rig.meddle(|it| {
            let icrc_at = it.frame.len() - Trailer::BYTES - heddle_abi::icrc::BYTES;
            it.frame[icrc_at] ^= u8::from(it.is(Kind::Data));
        });
        rig.send_expecting(0, [good], |frame| Some(frame.with_bad_icrc()));
        rig.assert_delivered();
        rig.assert_untroubled();
        assert_eq!(rig.manner(0), ["sprayed"]);
        assert_eq!(rig.count(1, Counter::RxIcrcErrors), 2);
    });
}

#[test]
fn the_fabrics_marks_shrink_the_window_and_do_not_reach_the_nic() {
    on_each_engine(Setup::BRISK, |rig| {
        rig.meddle(|it| it.edit_ip(|ip| ip.ecn |= (ip.ecn >> 1) * CONGESTION_EXPERIENCED));
        rig.send(0, vec![send(0, 1).payload(1024); 100]);
        rig.assert_delivered();
        assert!(rig.pair(0).window_bytes < u64::from(FIRST_WINDOW) * UNIT_BYTES as u64 / 2);
    });
}

#[test]
fn what_a_router_changes_reaches_the_nic() {
    on_each_engine(Setup::BRISK, |rig| {
        rig.meddle(|it| {
            it.frame[5] = 0x77;
            it.edit_ip(|ip| ip.dscp = 10);
        });
        let routed =
            |frame: Roce| Some(Roce { dst_mac: frame.dst_mac & !0xFF | 0x77, dscp: 10, ..frame });
        rig.send_expecting(0, vec![send(0, 1).payload(1024).with_udp_checksum(); 50], routed);
        rig.assert_delivered();
        assert_eq!(rig.manner(0), ["sprayed"]);
    });
}

#[test]
fn an_incast_finishes_on_a_fabric_with_neither_ecn_nor_pfc() {
    for &engine in Engine::BUILT {
        on_cards(&[engine, engine, Engine::Model, Engine::Model], PATIENT, |rig| {
            rig.meddle(|it| it.lose_if(it.queue > 64));
            (1..4).for_each(|host| rig.send(host, load(host, 0, us(40))));
            rig.assert_delivered();
            rig.assert_none(&[Counter::TxSprayFallbacks]);
            assert!((1..4).any(|host| rig.count(host, Counter::TxSprayRepairs) > 0));
        });
    }
}

#[test]
fn a_long_round_trip_causes_no_repair() {
    on_each_engine(PATIENT, |rig| {
        rig.meddle(|it| it.delay = it.delay * 3 + us(40));
        rig.send(0, load(0, 1, us(20)));
        rig.assert_delivered();
        rig.assert_untroubled();
        assert!((us(90)..us(140)).contains(&rig.pair(0).round_trip), "{:?}", rig.pair(0));
    });
}

#[test]
fn a_round_trip_of_milliseconds_causes_none_either() {
    on_cards(&[Engine::Model; 2], Setup::DEFAULT, |rig| {
        rig.meddle(|it| it.delay += us(1000));
        rig.send(0, load(0, 1, us(10)));
        rig.assert_delivered();
        rig.run(us(2000));
        rig.send(0, load(0, 1, us(100)));
        rig.assert_delivered();
        rig.assert_none(&[Counter::TxSprayRepairs, Counter::TxSprayFallbacks]);
        assert_eq!(rig.manner(0), ["plain", "sprayed"]);
    });
}

/// About 100 us.
const PAUSE_QUANTA: u16 = 20_000;

#[test]
fn a_paused_fabric_gets_no_data_and_the_nic_is_paused_in_turn() {
    on_each_engine(PATIENT, |rig| {
        rig.send(0, load(0, 1, us(150)));
        rig.run(us(40));
        rig.inject(0, PortId::Fabric, pfc(&[(PRIORITY, PAUSE_QUANTA)]));
        let paused = rig.now() + us(3)..rig.now() + us(100);
        rig.assert_delivered();
        assert!(!rig.crossings().iter().any(|it| it.from == 0 && paused.contains(&it.at)));
        assert!(rig.pauses(0, PortId::Host) > 0);
        assert_eq!(rig.manner(0), ["sprayed"]);
    });
}

#[test]
fn a_nic_that_pauses_slows_the_sender_and_loses_nothing() {
    on_each_engine(PATIENT, |rig| {
        rig.send(0, load(0, 1, us(150)));
        rig.run(us(40));
        rig.inject(1, PortId::Host, pfc(&[(PRIORITY, PAUSE_QUANTA)]));
        let paused = rig.now() + us(80)..rig.now() + us(100);
        rig.assert_delivered();
        rig.assert_none(&[Counter::TxSprayFallbacks, Counter::RxSprayDiscards]);
        let paused = rig
            .crossings()
            .iter()
            .filter(|it| it.is(Kind::Data) && paused.contains(&it.at))
            .count();
        assert!(paused < load(0, 1, us(20)).len() / 2, "{paused} frames were sent");
    });
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn a_backlog_slows_its_qp_only_if_the_nic_has_other_peers() {
    for has_others in [false, true] {
        on_each_engine(PATIENT, |rig| {
            let other = rig.add_host();
            // With these marks the window shrinks, and the NIC's frames wait.
            rig.meddle(|it| it.edit_ip(|ip| ip.ecn |= (ip.ecn >> 1) * CONGESTION_EXPERIENCED));
            rig.send(0, has_others.then(|| send(0, other).payload(1024)));
            rig.send(0, load(0, 1, us(20)));
            for _ in 0..20 {
                rig.run(us(10));
                rig.send(0, load(0, 1, us(1)));
            }
            rig.finish();
            let is_marked = |frame: &Vec<u8>| parse_headers(frame, PortId::Fabric).sample.marked;
            assert_eq!(rig.received(1).iter().any(is_marked), has_others);
        });
    }
}
