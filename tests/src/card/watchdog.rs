//! Storms of pauses, which the watchdog contains.

use heddle_abi::{Counter, PortId};
use heddle_sim::traffic::pfc;

use super::support::fabric::*;
use super::support::{Rig, on_each_engine};

const XOFF: u16 = u16::MAX;
const XON: u16 = 0;

/// Storms these priorities of a port twice. A storm begins after 10 us, and ends after 5 us of calm.
fn weather(rig: &mut Rig, port: PortId, priorities: &[u8]) {
    let mut policy = obeying(priorities);
    let settings = &mut policy.settings.ports[port as usize];
    (settings.storm_ns, settings.recovery_ns) = (10_000, 5000);
    rig.set_policy(&policy);
    let tap = Tap::on(&rig.bench);
    // Each microsecond brings a PFC frame, and perhaps a frame of each priority.
    let run = |span, quanta, with_data: bool| {
        for _ in 0..span {
            let end = rig.bench.now() + micros(1);
            rig.bench.send(port, &pfc(&Vec::from_iter(priorities.iter().map(|&it| (it, quanta)))));
            let_in(&rig.bench);
            for &priority in priorities {
                send_many(&rig.bench, port.other(), &data(priority, 60), with_data.into());
            }
            rig.bench.advance(end - rig.bench.now());
        }
        tap.take(port).len()
    };
    let each = priorities.len();
    let storms = || rig.bench.counter(port, Counter::TxPauseStormErrorEvents) as usize;
    for round in 0..2 {
        run(30, XOFF, false);
        assert_eq!(storms(), round * each, "an empty queue is not stalled");
        assert_eq!(run(9, XOFF, true), 0);
        assert_eq!(run(40, XOFF, true), 49 * each);
        assert_eq!(storms(), (round + 1) * each);
        assert_eq!(run(7, XON, true), 7 * each);
        assert_eq!(run(8, XOFF, true), 0, "zero quanta must not prolong a storm");
        assert_eq!(run(30, XON, true), 38 * each);
        assert_eq!(storms(), (round + 1) * each);
    }
}

#[test]
fn the_watchdog_contains_a_storm_and_recovers_without_flapping() {
    for port in PortId::ALL {
        on_each_engine(|rig| weather(rig, port, &[3]));
    }
}

#[test]
fn the_watchdog_contains_storms_on_all_priorities_at_once() {
    for port in PortId::ALL {
        on_each_engine(|rig| weather(rig, port, &ALL));
    }
}
