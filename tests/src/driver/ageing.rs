//! Time: ageing, and the wrap of the card's counters and clock.

use std::time::Duration;

use heddle_abi::hash::KeyHash;
use heddle_abi::{Command, FlowId, Qpn, Record, Sizes, Slot};
use heddle_driver::{EndReason, FlowSpec, Options, Pair};

use super::rig::*;

const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);

#[test]
fn only_idle_flows_that_are_not_pinned_age() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        rig.driver.insert(&[FlowSpec { pinned: true, ..key(0).into() }, key(3).into()]).unwrap();
        rig.play((0..3).map(|n| request(key(n), 0)));
        // Long enough for the card's ticks to wrap.
        for step in 1..=30 {
            rig.send([request(key(1), step)]);
            rig.poll_after(11 * SECOND);
            assert_eq!(rig.driver.occupancy(), if step < 6 { 4 } else { 2 });
            let idle = rig.bench.now() - rig.ledger.live[&key(1)].last_seen.unwrap();
            assert_eq!(idle.as_millis(), 11_000);
        }
        assert_eq!(rig.ledger.ended_keys(EndReason::Idle), [key(2)].into());

        rig.driver.change(&specs(0..1)).unwrap();
        rig.poll_after(59 * SECOND);
        assert!(rig.driver.flow(&key(0)).is_some());
        rig.poll_after(2 * SECOND);
        assert_eq!((rig.driver.occupancy(), rig.account()), (0, 33));
    });
}

#[test]
fn a_flow_that_outlives_another_still_ages_on_time() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        for n in 0..3 {
            rig.play([request(key(n), 0)]);
            rig.poll_after(15 * SECOND);
        }
        for ended in 1..=3 {
            rig.poll_after(16 * SECOND);
            assert_eq!(
                rig.ledger.ended_keys(EndReason::Idle),
                keys(0..ended).into_iter().collect()
            );
        }
    });
}

#[test]
fn a_jump_of_hours_ages_the_idle_and_spares_the_busy() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        rig.play((0..3).map(|n| request(key(n), 0)));
        rig.send([request(key(1), 1)]);
        rig.bench.advance(7 * HOUR);
        rig.send([request(key(2), 1), request(key(3), 0)]);
        rig.poll();
        assert!(rig.ledger.ended_keys(EndReason::Idle).contains(&key(0)));
        for busy in [key(2), key(3)] {
            assert_eq!(rig.ledger.live[&busy].last_seen.unwrap().as_secs(), (7 * HOUR).as_secs());
        }
        rig.poll_after(61 * SECOND);
        assert_eq!((rig.driver.occupancy(), rig.account()), (0, 6));
    });
}

#[test]
fn flushes_that_come_faster_than_sweeps_do_not_stop_ageing() {
    on_each_engine(|engine| {
        let mut rig =
            Rig::new(engine, Options { idle_timeout: Some(SECOND), ..Options::default() });
        rig.play([request(key(0), 0)]);
        for _ in 0..50 {
            rig.poll_after(SECOND / 20);
            rig.driver.flush().unwrap();
        }
        assert_eq!(rig.driver.occupancy(), 0);
    });
}

#[test]
fn ageing_can_be_turned_off() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options { idle_timeout: None, ..Options::default() });
        rig.play([request(key(0), 0)]);
        rig.poll_after(100 * HOUR);
        assert_eq!(rig.driver.occupancy(), 1);
    });
}

#[test]
fn a_silent_direction_lives_as_long_as_its_partner() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        rig.driver.pair(&[Pair { key: key(0), src_qp: Qpn(7) }]).unwrap();
        for psn in 0..5 {
            rig.send([request(key(0), psn)]);
            rig.poll_after(40 * SECOND);
            assert_eq!(rig.driver.occupancy(), 2);
        }
        rig.poll_after(40 * SECOND);
        let [(flow, EndReason::Idle)] = rig.ledger.ended[..] else { panic!("one flow was seen") };
        assert_eq!((flow.src_qp, rig.ledger.unpaired.len()), (Some(Qpn(7)), 1));
        assert_eq!(rig.driver.occupancy(), 0);
    });
}

#[test]
fn counts_go_on_past_the_wrap_of_the_cards_counters() {
    on_each_engine(|engine| {
        let bench = small_card(engine);
        let (flow, index) = (FlowId(3), KeyHash::of(&key(0)).slots(&Sizes::SMALL)[5]);
        let (packets, bytes, ce_marks) = ((1 << 26) - 3, (1 << 34) - 1, (1 << 26) - 2);
        let record = Record { packets, bytes, ce_marks, ..Record::default() };
        let slot = Slot { key: key(0), valid: true, flow, ..Slot::default() };
        plant(&bench, &[Command::WriteRecord { flow, record }, Command::WriteSlot { index, slot }]);

        let mut rig = Rig::open(bench, Options::default());
        rig.play((0..4).map(|psn| request(key(0), psn).marked()));
        let (counts, length) = (rig.counts(key(0)), request(key(0), 0).build().len() as u64);
        assert_eq!(counts.packets, u64::from(packets) + 4);
        assert_eq!((counts.bytes, counts.ce_marks), (bytes + 4 * length, u64::from(ce_marks) + 4));
    });
}
