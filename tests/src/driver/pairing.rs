//! Pairs, from connection managers and as told.

use heddle_abi::{Counter, Fate, FlowKey, Qpn};
use heddle_driver::{EndReason, Error, FlowSpec, InputError, Options, Outcome, Pair};
use heddle_sim::traffic::Roce;

use super::rig::*;

pub fn pair(n: u32) -> Pair {
    Pair { key: key(n), src_qp: Qpn(0x9000 + n) }
}

/// The REQ and the REP that set up a pair.
pub fn exchange(id: u32, pair: Pair) -> [Roce; 2] {
    let reply = Roce::connect_reply(!id, id, pair.key.dest_qp).reversed();
    [Roce::connect_request(id, pair.src_qp), reply]
}

fn both_ways(pair: Pair, psn: u32) -> [Roce; 2] {
    pair.directions().map(|direction| request(direction.key, psn))
}

fn src_qps(rig: &Rig, pair: Pair) -> [Option<Qpn>; 2] {
    pair.directions().map(|direction| rig.driver.flow(&direction.key)?.src_qp)
}

fn is_paired(rig: &Rig, pair: Pair) -> bool {
    src_qps(rig, pair) == [Some(pair.src_qp), Some(pair.key.dest_qp)]
}

#[test]
fn an_exchange_pairs_and_makes_up_no_traffic() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        rig.play(exchange(1, pair(0)));
        assert!(is_paired(&rig, pair(0)) && rig.ledger.paired == [pair(0)]);
        assert!(rig.ledger.live.keys().all(|key| key.dest_qp == Qpn::MANAGEMENT));
        assert_eq!((rig.driver.flows().count(), rig.driver.installed().count()), (2, 4));

        rig.play([request(key(0), 0)]);
        assert_eq!(rig.ledger.live[&key(0)].src_qp, Some(pair(0).src_qp));
        assert_eq!((rig.counter(Counter::FlowMisses), rig.account()), (2, 3));
    });
}

#[test]
fn traffic_alone_or_a_damaged_message_pairs_nothing() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        let [request, reply] = exchange(1, pair(0));
        rig.play(both_ways(pair(0), 0));
        rig.play([request.clone().with_bad_icrc(), reply.clone()]);
        rig.play([request, reply.clone().with_bad_icrc(), reply.vlan(5)]);
        assert!(rig.ledger.paired.is_empty() && src_qps(&rig, pair(0)) == [None; 2]);
    });
}

#[test]
fn retries_end_nothing() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, paused());
        let [request, reply] = exchange(1, pair(0));
        rig.play([request.clone(), request.clone(), reply.clone(), reply.clone()]);
        rig.play(both_ways(pair(0), 0));
        rig.play([reply.clone(), request, reply]);
        assert!(rig.ledger.ended.is_empty() && rig.ledger.paired == [pair(0)]);
    });
}

#[test]
fn a_disconnect_from_either_side_ends_the_pair() {
    on_each_engine(|engine| {
        for direction in pair(0).directions() {
            let mut rig = Rig::new(engine, Options::default());
            let carrier = FlowKey { dest_qp: Qpn::MANAGEMENT, ..direction.key };
            let goodbye = Roce::disconnect_request(1, 2, direction.key.dest_qp).flow(&carrier);
            let [request, reply] = exchange(1, pair(0));
            rig.play([request, reply.clone()]);
            rig.play([goodbye.clone(), goodbye, reply]);
            assert_eq!((&rig.ledger.unpaired[..], rig.ledger.paired.len()), (&[direction][..], 1));
            assert_eq!(src_qps(&rig.reopen(Options::default()), pair(0)), [None; 2]);
        }
    });
}

#[test]
fn a_new_connection_on_an_old_key_starts_afresh_wherever_the_pauses_fall() {
    on_each_engine(|engine| {
        let again = Pair { src_qp: Qpn(0x77), ..pair(0) };
        let old = [exchange(1, pair(0)), both_ways(pair(0), 900), both_ways(pair(0), 901)].concat();
        let new = [both_ways(again, 800), both_ways(again, 801), both_ways(again, 802)].concat();
        let frames = [old, exchange(2, again).into()].concat();
        for pause in 0..=frames.len() {
            let mut rig = Rig::new(engine, paused());
            rig.play(frames[..pause].to_vec());
            rig.play(frames[pause..].to_vec());
            rig.play(new.clone());
            let [(ended, EndReason::Reconnected)] = rig.ledger.ended[..] else {
                panic!("{:?}", rig.ledger.ended);
            };
            assert_eq!((ended.key, ended.counts.packets), (key(0), 2));
            assert_eq!((rig.counts(key(0)).packets, rig.counts(key(0)).retransmissions), (3, 0));
            assert!(is_paired(&rig, again) && src_qps(&rig, pair(0))[1].is_none());
            assert_eq!(rig.account(), 14);
        }
    });
}

#[test]
fn a_new_connection_never_escapes_its_keys_action() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        rig.driver.insert(&[FlowSpec { action: DROP, pinned: true, ..key(0).into() }]).unwrap();
        rig.send(exchange(1, pair(0)));
        send_all(&rig.bench, (0..1000).map(|psn| request(key(0), psn)));
        rig.poll();
        assert_eq!((rig.account(), rig.host_counter(Fate::ActionDrop)), (1002, 1000));
        assert_eq!(rig.ledger.ended_keys(EndReason::Reconnected), [key(0)].into());
        assert!(rig.ledger.live[&key(0)].pinned);
    });
}

#[test]
fn a_full_table_still_tells_of_pairs() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, paused());
        rig.driver.insert(&specs(0..4 * SLOTS)).unwrap();
        assert_eq!(rig.driver.occupancy(), SLOTS as usize);
        rig.play([request(key(0), 900)]);
        rig.play([exchange(1, pair(0)), exchange(2, pair(5000))].concat());
        rig.play([request(key(0), 800)]);
        assert_eq!(rig.ledger.paired, [pair(0), pair(5000)]);
        assert_eq!((rig.counts(key(0)).packets, rig.counts(key(0)).retransmissions), (1, 0));
        assert_eq!(rig.driver.pair(&[pair(6000)]).unwrap(), [Outcome::Full]);
        assert_eq!(rig.account(), 6);
    });
}

#[test]
fn pairs_are_made_and_ended_as_told() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        rig.play(both_ways(pair(0), 0));
        assert_eq!(rig.driver.pair(&[pair(0), pair(1), pair(2)]).unwrap(), [Outcome::Added; 3]);
        assert_eq!(rig.driver.flow(&key(0)).unwrap().counts.packets, 1);

        let crossed = Pair { key: key(0), ..pair(1) };
        rig.driver.pair(&[crossed]).unwrap();
        assert!(is_paired(&rig, crossed));
        assert_eq!((src_qps(&rig, pair(0))[1], src_qps(&rig, pair(1))[0]), (None, None));

        assert_eq!(rig.driver.unpair(&keys(0..2)).unwrap(), [Outcome::Removed, Outcome::Absent]);
        rig.driver.remove(&[key(2)]).unwrap();
        let management = rig.driver.pair(&[Pair { src_qp: Qpn::MANAGEMENT, ..pair(3) }]);
        assert!(matches!(management, Err(Error::Input(InputError::ManagementQp(_)))));

        let rig = rig.reopen(Options::default());
        assert_eq!(rig.driver.occupancy(), 5);
        assert!(rig.driver.installed().all(|flow| flow.src_qp.is_none()));
    });
}
