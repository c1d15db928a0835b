//! What the driver reads of the pairs, and when it drains.

use std::time::Duration;

use heddle_abi::spray::{Kind, PairState, Phase, UNIT_BYTES};
use heddle_abi::{Counter, Event, Register, Sizes};
use heddle_driver::{Carried, Driver, Error, Options};
use heddle_sim::bench::{Bench, Engine};

use super::rig::frames::{address, address6, load, send, send_between};
use super::rig::{Setup, on_cards, on_each_engine, us};
use crate::driver::faults::EVENT_RING;

#[test]
fn each_path_shows_what_crossed_the_switch_on_it() {
    on_each_engine(Setup::BRISK, |rig| {
        rig.send(0, load(0, 1, us(40)));
        rig.assert_delivered();
        let (near, far) = (rig.pair(0), rig.pair(1));
        assert_eq!((near.local, near.remote), (address(0, 1).into(), address(1, 1).into()));
        assert_eq!((near.phase, near.kept_bytes, near.waiting_bytes), (Phase::Spraying, 0, 0));
        assert!((us(4)..us(20)).contains(&near.round_trip), "{:?}", near.round_trip);
        let crossings = rig.crossings();
        let data = Vec::from_iter(crossings.iter().filter(|it| it.is(Kind::Data)));
        let mut used = 0;
        for ((number, near), far) in (0..).zip(near.paths).zip(far.paths) {
            let own = Vec::from_iter(data.iter().filter(|it| it.trailer().unwrap().path == number));
            let wrapped = own.iter().map(|it| it.frame.len().next_multiple_of(UNIT_BYTES) as u64);
            assert_eq!(
                (far.received.frames, far.received.bytes),
                (own.len() as u64, wrapped.sum())
            );
            assert_eq!((near.sent.frames, near.repairs), (own.len() as u64, 0));
            assert!((near.share - own.len() as f64 / data.len() as f64).abs() < 1e-9);
            // A path may have been given a port that it has not used yet.
            let mut users = data.iter().filter(|it| it.fields().src_port == near.port).peekable();
            used +=
                usize::from(users.peek().is_some_and(|it| it.trailer().unwrap().path == number));
            assert_eq!((near.received, far.sent), Default::default());
        }
        assert!(used >= 14, "{near:?}");
        // Frames waited for the answer to the probe, and some for those on slower paths.
        let sent: Carried = near.paths.iter().map(|path| path.sent).sum();
        let received: Carried = far.paths.iter().map(|path| path.received).sum();
        assert!((us(4)..us(40)).contains(&sent.mean_hold().unwrap()), "{sent:?}");
        assert!(
            (us(0)..us(4)).contains(&received.mean_hold().unwrap()) && !received.held.is_zero()
        );
    });
}

#[test]
fn a_slow_path_shows_as_late_and_gets_less() {
    on_each_engine(Setup::BRISK, |rig| {
        rig.meddle(|it| {
            it.delay = us(if it.trailer().is_some_and(|it| it.path == 3) { 9 } else { 3 })
        });
        rig.send(0, load(0, 1, us(100)));
        rig.assert_delivered();
        let paths = rig.pair(0).paths;
        assert!(paths[3].late_bytes > 0 && paths[3].share < 1.0 / 20.0, "{paths:?}");
        assert_eq!(paths.iter().filter(|path| path.late_bytes > 0).count(), 1);
    });
}

#[test]
fn pairs_are_told_apart_by_address_and_vlan() {
    on_each_engine(Setup::BRISK, |rig| {
        assert_eq!(rig.pairs(0), []);
        rig.send(0, [send_between(address6(0), address6(1)), send(0, 1).vlan(7), send(0, 1)]);
        rig.assert_delivered();
        let keys = Vec::from_iter(rig.pairs(1).iter().map(|pair| (pair.remote, pair.vlan)));
        assert_eq!(
            keys,
            [(address(0, 1).into(), 0), (address(0, 1).into(), 7), (address6(0).into(), 0)]
        );
    });
}

#[test]
fn a_card_that_lies_about_its_pairs_is_not_believed() {
    let lies: [fn(Event) -> Event; 4] = [
        |event| match event {
            Event::Pair { state, .. } => Event::Pair { index: 1024, state },
            other => other,
        },
        |event| match event {
            Event::Pair { index, .. } => Event::Pair { index, state: PairState::default() },
            other => other,
        },
        |event| match event {
            Event::Path { index, state } => Event::Path { index: index ^ 1, state },
            other => other,
        },
        |event| match event {
            Event::Path { index, .. } => Event::Pair { index, state: PairState::default() },
            other => other,
        },
    ];
    for lie in lies {
        on_cards(&[Engine::Model; 2], Setup::BRISK, |rig| {
            rig.send(0, [send(0, 1)]);
            rig.assert_delivered();
            rig.bench(0).unwrap().corrupt_dma_writes(move |place, line| {
                if let Some(event) = Event::decode(line).filter(|_| place.mapping == EVENT_RING) {
                    *line = lie(event).encode();
                }
            });
            assert!(matches!(rig.driver(0).spray_pairs(), Err(Error::Protocol(_))));
        });
    }
    on_cards(&[Engine::Model], Setup::BRISK, |rig| {
        let lie = |at, real| if at == Register::Pairs.offset() { 1025 } else { real };
        rig.bench(0).unwrap().corrupt_registers(lie);
        assert!(matches!(rig.driver(0).drain(us(100)), Err(Error::Protocol(_))));
    });
}

#[test]
fn a_drain_that_times_out_goes_on_and_can_be_awaited_again() {
    on_each_engine(Setup::BRISK, |rig| {
        rig.send(0, load(0, 1, us(30)));
        rig.run(us(25));
        rig.unplug(1);
        let error = rig.driver(0).drain(us(50)).unwrap_err();
        assert!(matches!(error, Error::Undrained { pairs: 1, .. }), "{error}");
        assert!(rig.driver(0).policy().settings.spray.draining);
        rig.driver(0).drain(2 * Setup::SILENCE + us(20)).unwrap();
        assert_eq!(rig.pairs(0), []);
        rig.assert_in_order();
    });
}

#[test]
fn draining_does_not_open_a_closed_card() {
    let bench = Bench::new(Engine::Model, Sizes { closed: true, ..Sizes::SMALL }).unwrap();
    let mut driver = Driver::open(bench.bus(), Options::default()).unwrap();
    driver.drain(Duration::ZERO).unwrap();
    driver.undrain().unwrap();
    assert!(driver.is_closed());
}

#[test]
fn turning_spraying_off_under_load_drains_first() {
    on_each_engine(Setup::BRISK, |rig| {
        (0..2).for_each(|host| rig.send(host, load(host, 1 - host, us(150))));
        rig.run(us(30));
        rig.configure(0, Setup::PLAIN);
        assert_eq!(rig.pairs(0), []);
        rig.assert_delivered();
        assert_eq!([0, 1].map(|host| rig.manner(host)), [["sprayed", "plain"]; 2]);
        rig.assert_none(&[Counter::TxSprayFallbacks]);
    });
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn only_a_change_of_what_is_sprayed_ends_a_pair() {
    let base = Setup::UNHURRIED;
    let with_a_rule =
        Setup { more: "rule = [{ match = { dst_qp = 9 }, action = 'drop' }]", ..base };
    let with_another_dscp = Setup { dscps: &[26, 27], ..base };
    for (setup, leaves) in [(with_a_rule, false), (with_another_dscp, true)] {
        on_each_engine(base, |rig| {
            rig.send(0, load(0, 1, us(200)));
            rig.run(us(30));
            rig.configure(0, setup);
            rig.assert_delivered();
            assert_eq!(rig.crossings().iter().any(|it| it.is(Kind::Leave)), leaves);
            assert_eq!(rig.manner(0).pop(), Some("sprayed"));
        });
    }
}
