//! Routes, the proof that they copy nothing, local answers, and a host that lags.

use std::iter;
use std::net::{Ipv4Addr, Ipv6Addr};

use heddle_abi::PortId::{self, Fabric, Host};
use heddle_abi::policy::NeighbourOutcome;
use heddle_abi::{Action, Counter, Fate, Match, Policy, Rule, RuleOutcome, Sizes};
use heddle_driver::{Buffers, Driver, Options};
use heddle_sim::bench::{Bench, Conditions, Engine, Stall};
use heddle_sim::traffic::{arp_request, ethernet, solicitation};

use super::support::checker::{ALL_GOOD, inspect};
use super::support::fabric::*;
use super::support::{Rig, on_each_engine};

/// Where an untagged IPv4 frame has its TTL.
const TTL: usize = 22;

fn relaying(rig: &mut Rig, primary: PortId, backup: Option<PortId>) {
    rig.set_policy(&Policy { routes: vec![route(primary, backup)], ..obeying(&[]) });
}

fn fate_of(rig: &Rig, from: PortId, frame: &[u8]) -> (Fate, Option<PortId>, Vec<u8>) {
    rig.bench.send(from, frame);
    rig.bench.settle();
    rig.bench.take_outcome(|it| (it.fate, it.egress, it.output.unwrap_or_default().into())).unwrap()
}

#[test]
fn a_relayed_frame_gets_new_macs_and_a_lower_ttl_and_keeps_the_rest() {
    on_each_engine(|rig| {
        for (from, to) in [(Host, Fabric), (Fabric, Host), (Host, Host), (Fabric, Fabric)] {
            relaying(rig, to, None);
            let plain = data(3, 200).with_udp_checksum();
            for (packet, ttl, checksum) in [
                (plain.clone(), TTL, 24..26),
                (plain.clone().vlan(1).vlan(2), TTL + 8, 32..34),
                (plain.ipv6().vlan(1), 25, 0..0),
            ] {
                let mut frame = packet.build();
                let (fate, egress, output) = fate_of(rig, from, &frame);
                assert_eq!(
                    (fate, egress, inspect(&output).checks),
                    (Fate::Relayed, Some(to), ALL_GOOD)
                );
                let macs = [NEXT_MACS, PORT_MACS].map(|macs| macs[to as usize].to_be_bytes());
                frame[..12].copy_from_slice(&[&macs[0][2..], &macs[1][2..]].concat());
                frame[ttl] -= 1;
                frame[checksum.clone()].copy_from_slice(&output[checksum]);
                assert_eq!(output, frame);
            }
        }
    });
}

#[test]
fn a_frame_that_cannot_be_routed_on_is_dropped_and_counted() {
    on_each_engine(|rig| {
        relaying(rig, Fabric, None);
        for (ttl, fate) in [(0, Fate::TtlExpired), (1, Fate::TtlExpired), (2, Fate::Relayed)] {
            let mut frame = data(0, 60).build();
            frame[TTL] = ttl;
            assert_eq!(fate_of(rig, Host, &frame).0, fate);
        }
        assert_eq!(fate_of(rig, Host, &ethernet(0x1234, &[])).0, Fate::NoRoute);
        assert_eq!([Fate::TtlExpired, Fate::NoRoute].map(|fate| rig.total_of(fate)), [2, 1]);
    });
}

#[test]
fn the_backup_takes_over_while_the_primarys_link_is_down() {
    on_each_engine(|rig| {
        relaying(rig, Fabric, Some(Host));
        for (links, fate, egress) in [
            ([true, false], Fate::RelayedOnBackup, Some(Host)),
            ([false, false], Fate::NoRoute, None),
            ([false, true], Fate::Relayed, Some(Fabric)),
            ([true, true], Fate::Relayed, Some(Fabric)),
        ] {
            iter::zip(PortId::ALL, links).for_each(|(port, up)| rig.bench.set_link(port, up));
            let (met, left_by, output) = fate_of(rig, Host, &data(3, 300).build());
            assert_eq!((met, left_by), (fate, egress));
            let next_hop = egress.map(|port| NEXT_MACS[port as usize].to_be_bytes());
            assert_eq!(output.get(..6), next_hop.as_ref().map(|mac| &mac[2..]));
        }
    });
}

#[test]
fn a_link_that_fails_under_traffic_splits_it_at_one_frame() {
    on_each_engine(|rig| {
        relaying(rig, Fabric, Some(Host));
        send_many(&rig.bench, Host, &data(3, 101), 400);
        rig.bench.advance(micros(2));
        rig.bench.set_link(Fabric, false);
        rig.bench.settle();
        let mut ports: Vec<_> = iter::from_fn(|| rig.bench.take_outcome(|it| it.egress)).collect();
        let primary = ports.iter().filter(|&&port| port == Some(Fabric)).count();
        assert!(ports.len() == 400 && (190..=205).contains(&primary), "{primary}");
        ports.dedup();
        assert_eq!(ports, [Some(Fabric), Some(Host)]);
    });
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn a_relayed_frame_is_written_once_and_nothing_of_it_crosses_pcie() {
    let mut rig = Rig::new(Engine::Rtl, Sizes::SMALL);
    rig.install(data(3, 0).key(), Action::default());
    for (to, from) in [(Fabric, Host), (Fabric, Fabric)] {
        relaying(&mut rig, to, None);
        rig.bench.settle();
        let before = rig.bench.moved();
        [60, 64, 65, 256, 257, 9212]
            .iter()
            .for_each(|&it| rig.bench.send(from, &data(3, it).build()));
        assert_eq!(rig.bench.take_sent(to).len(), 6);
        let after = rig.bench.moved();
        assert_eq!(after.beats_received - before.beats_received, 1 + 1 + 2 + 4 + 5 + 144);
        assert_eq!((after.beats_stored, after.dma_lines), (after.beats_received, before.dma_lines));
    }
}

#[test]
fn a_known_neighbour_is_answered_for_on_the_askers_port() {
    on_each_engine(|rig| {
        let outcome = NeighbourOutcome { mac: NEXT_MACS[1], answer: true, ..Default::default() };
        let neighbours = vec![Match { outcome, ..Match::default() }];
        rig.set_policy(&Policy { neighbours, ..Policy::default() });
        let [asker, target] = [1, 2].map(|host| Ipv6Addr::new(0xFD00, 0, 0, 0, 0, 0, 0, host));
        // Each question, where its answer has its kind, that kind, and where it has the MAC address.
        for (question, kind_at, kind, mac_at) in [
            (arp_request(Ipv4Addr::new(10, 0, 0, 1), Ipv4Addr::new(10, 0, 0, 2)), 21, 2, 22),
            (solicitation(asker, target), 54, 136, 80),
        ] {
            assert_eq!(fate_of(rig, Host, &question).0, Fate::Answered);
            let [answer] = &rig.bench.take_made(Host)[..] else {
                panic!("there was not one answer")
            };
            assert_eq!((&answer[..6], answer[kind_at]), (&question[6..12], kind));
            assert_eq!(answer[mac_at..][..6], NEXT_MACS[1].to_be_bytes()[2..]);
        }
    });
}

#[test]
fn a_slow_or_absent_host_never_stalls_forwarding_under_mirroring() {
    const FRAMES: usize = 500;
    let outcome = RuleOutcome { mirror: true, ..RuleOutcome::default() };
    let policy = Policy { rules: vec![Rule { outcome, ..Rule::default() }], ..Policy::default() };
    let hosts = [Some(Stall::Never), Some(Stall::Random(0.95)), Some(Stall::Always), None];
    for (&engine, host) in Engine::BUILT.iter().flat_map(|it| hosts.map(|host| (it, host))) {
        let bench = Bench::new(engine, Sizes::SMALL).unwrap();
        let buffers = Buffers { receive: 64, send: 0, bytes: 1024 };
        let mut driver =
            Driver::open(bench.bus(), Options { buffers, ..Options::default() }).unwrap();
        driver.set_policy(&policy).unwrap();
        let _open = host.map(|_| driver);
        bench.set_conditions(Conditions { dma: host.unwrap_or_default(), ..Conditions::default() });
        for length in [60, 700] {
            for port in PortId::ALL {
                send_many(&bench, port, &data(0, length), FRAMES);
            }
            bench.advance(bench.backlog(Host) + micros(1));
            let waits = iter::from_fn(|| bench.take_outcome(|it| it.times))
                .map(|it| (it.first_beat_out.unwrap() - it.last_beat_in).as_nanos());
            assert_eq!(
                waits.filter(|&nanos| nanos < 200).count(),
                2 * FRAMES,
                "{engine:?}, {host:?}"
            );
        }
        bench.set_conditions(Conditions::default());
        bench.settle();
        let total =
            |counter| PortId::ALL.map(|port| bench.counter(port, counter)).iter().sum::<u64>();
        let [given, lost] = [Counter::RxMirrored, Counter::RxOutOfBuffer].map(total);
        assert_eq!((given > 0, given + lost), (host.is_some(), 4 * FRAMES as u64));
    }
}
