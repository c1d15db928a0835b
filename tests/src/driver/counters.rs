//! Counters and links.

use std::time::Duration;

use heddle_abi::settings::Trust;
use heddle_abi::{Class, Counter, Fate, Policy, PortId, PriorityCounter};
use heddle_driver::{CounterId, Error, InputError, Options};
use heddle_sim::bench::Engine;
use heddle_sim::traffic::{Roce, pfc};

use super::rig::*;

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

#[test]
fn one_counter_reads_as_it_does_among_all() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        rig.set_rules(&[rule_for_qp(key(1).dest_qp, DROP)]).unwrap();
        rig.send([0, 1, 1].map(|n| request(key(n), 0)));
        let counters = rig.driver.counters().unwrap();
        for port in PortId::ALL {
            for (id, (name, value)) in CounterId::all().zip(counters.port(port).named()) {
                assert_eq!(rig.driver.counter(port, id).unwrap(), counters.port(port).get(id));
                assert_eq!(rig.driver.counter_by_name(port, &name).unwrap(), value);
            }
        }
        let host = counters.port(PortId::Host);
        assert_eq!((host.get(Fate::Forwarded), host.dropped()), (1, 2));
        assert_eq!(host.by_name("rx_prio0_packets"), Some(3));
    });
}

#[test]
fn a_pause_is_named_in_microseconds() {
    on_each_engine(|engine| {
        let mut policy = Policy::default();
        policy.settings.card.trust = Trust::Pcp;
        policy.settings.ports[1].ends_pauses = true;
        policy.settings.priorities[1][3].lossless = true;
        policy.settings.priorities[1][3].xoff = 64;
        let mut rig = Rig::new(engine, Options::default());
        rig.driver.set_policy(&policy).unwrap();
        rig.bench.send(PortId::Fabric, &pfc(&[(3, 4000)]));
        rig.bench.advance(Duration::from_micros(40));
        let fabric = *rig.driver.counters().unwrap().port(PortId::Fabric);
        assert!(fabric.get((PriorityCounter::RxPauseDuration, 3)).abs_diff(20_500) < 100);
        let name = "rx_prio3_pause_duration";
        assert_eq!((fabric.by_name("rx_prio3_pause"), fabric.by_name(name)), (Some(1), Some(20)));
        assert_eq!(rig.driver.counter_by_name(PortId::Fabric, name).unwrap(), 20);
    });
}

#[test]
fn a_counter_that_does_not_exist_is_refused() {
    let mut driver = Rig::new(Engine::Model, Options::default()).driver;
    let refusal = driver.counter(PortId::Host, (PriorityCounter::RxPause, 8));
    assert!(matches!(refusal, Err(Error::Input(InputError::Priority(8)))));
    let refusal = driver.counter_by_name(PortId::Host, "rx_prio8_pause").unwrap_err();
    assert!(refusal.to_string().contains("\"rx_prio8_pause\""));
    assert_eq!(driver.counter(PortId::Host, Counter::RxPacketsPhy).unwrap(), 0);
}

#[test]
fn each_link_is_seen_to_fail_and_return() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        for states in [[true, true], [false, true], [true, false], [true, true]] {
            PortId::ALL.into_iter().zip(states).for_each(|(port, up)| rig.bench.set_link(port, up));
            rig.bench.advance(Duration::from_micros(1));
            let links = rig.driver.links().unwrap();
            assert_eq!([links.host, links.fabric], states);
        }
    });
}
