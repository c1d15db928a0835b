//! Flows that the caller programs.

use heddle_abi::registers::RingSizes;
use heddle_abi::{Action, Counter, FlowKey, Qpn};
use heddle_driver::{EndReason, Error, FlowSpec, InputError, Options, Outcome};

use super::rig::*;

#[test]
fn a_flow_is_inserted_changed_and_removed() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        let dropping = FlowSpec { action: DROP, pinned: true, ..key(0).into() };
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
            FlowSpec { tenant: 32, ..key(1).into() },
            FlowSpec { action: dscp, ..key(1).into() },
        ] {
            let refusal = driver.insert(&[key(0).into(), bad]);
            assert!(matches!(refusal, Err(Error::Input(InputError::FlowRange(_)))));
        }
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
        assert_eq!(rig.counter(Counter::TxPacketsPhy), u64::from(offered));
        assert_eq!(rig.account(), u64::from(offered));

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
        assert_eq!(rig.account(), u64::from(24 * steady));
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
#[ignore = "slow: `make test` runs it"]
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
        assert_eq!(rig.account(), u64::from(FLOWS * ROUNDS));
        assert!(rig.ledger.totals().values().all(|counts| counts.packets == u64::from(ROUNDS)));
    });
}
