//! Flows and rules that the caller programs.

use heddle_abi::registers::RingSizes;
use heddle_abi::{Action, Class, Counter, FlowKey, PortId, Qpn, Register, Rule};
use heddle_driver::{EndReason, Error, FlowSpec, InputError, Options, Outcome, digest};
use heddle_sim::traffic::Roce;

use super::rig::*;

#[test]
fn a_flow_is_inserted_changed_and_removed() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        let dropping = FlowSpec { key: key(0), action: DROP, pinned: true };
        let outcomes = rig.driver.insert(&[key(0).into(), dropping]).unwrap();
        assert_eq!(outcomes, [Outcome::Added, Outcome::Changed]);
        assert!(!rig.forwards(request(key(0), 0)));

        assert_eq!(rig.driver.change(&specs(0..2)).unwrap(), [Outcome::Changed, Outcome::Absent]);
        assert!(rig.forwards(request(key(0), 1)));

        let outcomes = rig.driver.remove(&[key(0), key(0), key(1)]).unwrap();
        assert_eq!(outcomes, [Outcome::Removed, Outcome::Absent, Outcome::Absent]);
        assert_eq!(rig.account(), 2);
        let [(flow, EndReason::Removed)] = rig.ledger.ended[..] else { panic!("one flow ends") };
        assert_eq!((flow.counts.packets, rig.driver.occupancy()), (2, 0));
    });
}

#[test]
fn a_reused_id_starts_from_nothing() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, paused());
        rig.driver.insert(&specs(0..2)).unwrap();
        rig.play([request(key(0), 500), request(key(0), 501)]);
        rig.driver.remove(&[key(0)]).unwrap();
        rig.play([]);
        rig.driver.insert(&specs(0..1)).unwrap();
        rig.play([]);
        assert!(rig.ledger.live.is_empty());
        rig.play([request(key(0), 400)]);
        assert_eq!((rig.counts(key(0)).packets, rig.counts(key(0)).retransmissions), (1, 0));
    });
}

#[test]
fn a_number_too_wide_for_the_card_refuses_the_whole_batch() {
    on_each_engine(|engine| {
        let mut driver = Rig::new(engine, Options::default()).driver;
        let dscp = Action { set_dscp: true, dscp: 64, ..Action::default() };
        for bad in [
            FlowKey { vlan: 4096, ..key(1) }.into(),
            FlowKey { dest_qp: Qpn(1 << 24), ..key(1) }.into(),
            FlowSpec { action: dscp, ..key(1).into() },
        ] {
            let refusal = driver.insert(&[key(0).into(), bad]);
            assert!(matches!(refusal, Err(Error::Input(InputError::FlowRange(_)))));
        }
        let refusal = driver.set_rules(&[Rule::default(), rule_for_qp(Qpn(5), dscp)]);
        assert!(matches!(refusal, Err(Error::Input(InputError::RuleRange(1)))));
        assert_eq!(driver.insert(&specs(0..1)).unwrap(), [Outcome::Added]);
    });
}

#[test]
fn a_full_table_keeps_the_rest_of_the_batch() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, paused());
        let offered = SLOTS + 40;
        let outcomes = rig.driver.insert(&specs(0..offered)).unwrap();
        let added = outcomes.iter().filter(|&&outcome| outcome == Outcome::Added).count();
        assert!(added * 100 >= 97 * SLOTS as usize && outcomes.contains(&Outcome::Full));

        rig.send((0..offered).map(|n| request(key(n), 0)));
        assert_eq!(rig.counter(Counter::FlowHits), added as u64);
        assert_eq!(rig.counter(Counter::TxPacketsPhy), offered.into());
        assert_eq!(rig.account(), offered.into());

        rig.driver.remove(&keys(0..20)).unwrap();
        assert_eq!(rig.driver.insert(&specs(1000..1010)).unwrap(), [Outcome::Added; 10]);
    });
}

#[test]
fn no_installed_flow_misses_while_others_move_it() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        let steady = SLOTS * 7 / 8;
        rig.driver.insert(&specs(0..steady)).unwrap();
        for round in 0..4 {
            send_all(&rig.bench, (0..6 * steady).map(|n| request(key(n % steady), 0)));
            let first = 1000 * (round + 1);
            rig.driver.insert(&specs(first..first + SLOTS / 8)).unwrap();
            rig.driver.remove(&keys(first..first + SLOTS / 8)).unwrap();
            rig.bench.settle();
        }
        assert_eq!(rig.counter(Counter::FlowMisses), 0);
        assert_eq!(rig.account(), (24 * steady).into());
        assert!(rig.ledger.live.values().all(|flow| flow.counts.packets == 24));
    });
}

#[test]
fn frames_that_race_a_removal_are_counted() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        rig.driver.insert(&specs(0..1)).unwrap();
        send_all(&rig.bench, (0..600).map(|psn| request(key(0), psn)));
        rig.driver.remove(&[key(0)]).unwrap();
        assert_eq!(rig.account(), 600);
        assert!((1..600).contains(&rig.ledger.ended[0].0.counts.packets));
    });
}

#[test]
fn commands_that_wait_for_a_full_event_ring_finish() {
    on_each_engine(|engine| {
        let options = Options { rings: SMALLEST_RINGS, ..Options::default() };
        let mut rig = Rig::new(engine, options);
        rig.driver.insert(&specs(0..60)).unwrap();
        rig.play((0..60).map(|n| request(key(n), 0)));
        let mut rig = rig.reopen(options);
        // Falling ids make a read of each, so commands queue behind the unread answers.
        let backwards: Vec<_> = (0..60).rev().map(key).collect();
        assert_eq!(rig.driver.remove(&backwards).unwrap(), [Outcome::Removed; 60]);
        assert_eq!(rig.account(), 60);
    });
}

#[test]
fn all_three_ring_indices_wrap() {
    on_each_engine(|engine| {
        const FLOWS: u32 = 220;
        const ROUNDS: u32 = (1 << 16) / FLOWS + 2;
        let rings = RingSizes { command_bits: 9, event_bits: 7, report_bits: 8 };
        let mut rig = Rig::new(engine, Options { rings, ..paused() });
        for round in 0..ROUNDS {
            rig.send((0..FLOWS).map(|n| request(key(n), round)));
            rig.poll();
            rig.driver.remove(&keys(0..FLOWS)).unwrap();
        }
        assert_eq!(rig.account(), (FLOWS * ROUNDS).into());
        assert!(rig.ledger.totals().values().all(|counts| counts.packets == ROUNDS.into()));
    });
}

#[test]
fn each_frame_meets_a_whole_rule_set() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        let qp = key(0).dest_qp;
        // Both sets forward the flow, but the second half of either alone would drop it.
        let sets = [10, 62].map(|place| {
            let mut rules = vec![rule_for_qp(Qpn(9), DROP); place];
            rules.extend([rule_for_qp(qp, Action::default()), rule_for_qp(qp, DROP)]);
            rules
        });
        for rules in sets.iter().cycle().take(4) {
            send_all(&rig.bench, (0..500).map(|psn| request(key(0), psn)));
            rig.driver.set_rules(rules).unwrap();
            assert_eq!(rig.bench.register(Register::Digest.offset()), digest(rules));
            rig.bench.settle();
        }
        assert_eq!(rig.counter(Counter::RxActionDrops), 0);
        assert!(!rig.forwards(request(key(0), 0).qp(Qpn(9))));
    });
}

#[test]
fn a_rule_can_be_deleted_and_added_again() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        let rules = [rule_for_qp(key(0).dest_qp, DROP)];
        for count in [1, 0, 0, 1, 1, 0] {
            rig.driver.set_rules(&rules[..count]).unwrap();
            assert_eq!(rig.forwards(request(key(0), 0)), count == 0);
        }
        assert_eq!(rig.driver.digest(), 0);
    });
}

#[test]
fn too_many_rules_leave_the_old_ones() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        let rules = [rule_for_qp(key(0).dest_qp, DROP)];
        rig.driver.set_rules(&rules).unwrap();
        let refusal = rig.driver.set_rules(&[Rule::default(); 65]).unwrap_err();
        assert!(refusal.to_string().contains("65 rules, but a card holds 64"));
        assert_eq!(rig.driver.rules(), rules);
        assert!(!rig.forwards(request(key(0), 0)));
    });
}

#[test]
fn the_digest_is_fixed_and_follows_order() {
    let [a, b] = [1, 2].map(|qp| rule_for_qp(Qpn(qp), DROP));
    // FNV-1a of 128 zero bytes.
    assert_eq!(digest(&[Rule::default()]), 0x8421_AE12_6C7C_ED25);
    assert_ne!(digest(&[a, b]), digest(&[b, a]));
    assert_ne!(digest(&[a]), digest(&[Rule { action: Action::default(), ..a }]));
}

#[test]
fn counters_are_found_by_port_class_and_name() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        rig.bench.send(PortId::Fabric, &Roce::new(heddle_abi::opcode::CNP).build());
        rig.send([request(key(0), 0), request(key(0), 1).with_bad_icrc()]);
        let counters = rig.driver.counters().unwrap();
        let [host, fabric] = PortId::ALL.map(|port| *counters.port(port));
        assert_eq!((host.class(Class::Rc), fabric.class(Class::Cnp)), (2, 1));
        assert_eq!(host.by_name("rx_icrc_errors"), Some(1));
        assert_eq!((fabric.by_name("rx_cnp"), fabric.by_name("rx_nothing")), (Some(1), None));
        assert_eq!(counters.total().get(Counter::RxPacketsPhy), 3);
    });
}
