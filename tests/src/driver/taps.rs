//! Frames that reach the host whatever the rules are.

use std::iter;

use heddle_abi::{Counter, PortId, Rule};
use heddle_driver::config::parse_match;
use heddle_driver::{Buffers, Driver, Error, InputError, Options};
use heddle_sim::traffic::{lldp, pfc};

use super::rig::*;

fn listening(lldp: bool) -> Options {
    Options { lldp, buffers: Buffers { receive: 8, ..Buffers::default() }, ..paused() }
}

/// What the host gets of these frames, and whether each was dropped.
fn mirrored(rig: &mut Rig, port: PortId, frames: &[Vec<u8>]) -> Vec<(Vec<u8>, bool)> {
    for frame in frames {
        rig.bench.send(port, frame);
        rig.bench.settle();
    }
    iter::from_fn(|| rig.driver.receive().unwrap()).map(|it| (it.to_vec(), it.dropped)).collect()
}

#[test]
fn lldp_reaches_the_host_past_a_rule_that_takes_every_frame() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, listening(true));
        assert_eq!(rig.driver.digest(), 0);
        let mut all = Rule::default();
        all.outcome.action = DROP;
        rig.set_rules(&[all]).unwrap();
        let frames = [request(key(0), 0).build(), lldp(), pfc(&[(3, 0)])];
        for port in PortId::ALL {
            assert_eq!(mirrored(&mut rig, port, &frames), [(lldp(), false)]);
            assert_eq!(rig.bench.take_sent(port.other()), frames[1..]);
        }

        let mut rig = rig.reopen(listening(false));
        assert_eq!(mirrored(&mut rig, PortId::Fabric, &frames), []);
    });
}

#[test]
fn a_tap_mirrors_its_match_and_changes_nothing_else() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, listening(true));
        rig.set_rules(&[rule_for_qp(key(1).dest_qp, DROP)]).unwrap();
        let frames = [0, 1, 2].map(|flow| request(key(flow), 0).build());
        let tap = parse_match("indev host src_ip 10.0.0.1 dst_qp 0x100/0xfffffe").unwrap();
        assert_eq!(mirrored(&mut rig, PortId::Host, &frames), []);
        rig.driver.set_tap(Some(&tap)).unwrap();
        let expected = [(frames[0].clone(), false), (frames[1].clone(), true)];
        assert_eq!(mirrored(&mut rig, PortId::Host, &frames), expected);
        assert_eq!(mirrored(&mut rig, PortId::Fabric, &frames), []);
        assert_eq!(rig.driver.rule_hits().unwrap(), [3]);

        rig.driver.set_tap(None).unwrap();
        assert_eq!(mirrored(&mut rig, PortId::Host, &[frames[0].clone(), lldp()]).len(), 1);

        rig.driver.set_tap(Some(&tap)).unwrap();
        let mut rig = rig.reopen(listening(false));
        assert_eq!(mirrored(&mut rig, PortId::Host, &frames), []);
        assert_eq!(rig.counter(Counter::RxOutOfBuffer), 0);
    });
}

#[test]
fn taps_need_buffers() {
    let bench = small_card(heddle_sim::bench::Engine::Model);
    let lacks_buffers = |error| matches!(error, Some(Error::Input(InputError::NoBuffers(_))));
    assert!(lacks_buffers(Driver::open(bench.bus(), Options { lldp: true, ..paused() }).err()));
    assert!(lacks_buffers(Rig::open(bench, paused()).driver.set_tap(None).err()));
}
