//! Who may reach whom, and from which addresses.

use heddle_abi::Fate::{ActionDrop, ClosedDrop, Forwarded, SourceDrop, TenantDrop};
use heddle_abi::PortId::{Fabric, Host};
use heddle_abi::opcode::CNP;
use heddle_abi::{Qpn, Sizes};
use heddle_sim::bench::{Bench, Engine};
use heddle_sim::traffic::Roce;

use super::frames::*;
use super::rig::*;

const TENANTS: &str = r#"
port.host = { tenants = ["red", "blue"], prefixes = "192.168.0.0/24" }
tenant = [
    { name = "red", prefixes = ["10.1.0.0/16", "fd00:1::/32"], allow = "storage" },
    { name = "blue", prefixes = ["10.2.0.0/16", "fd00:2::/32"] },
    { name = "storage", prefixes = "10.9.0.0/16", allow = "outside" },
]
"#;

fn assert_isolated(card: &Card) {
    for (port, src, dst, fate) in [
        (Host, "10.1.0.1", "10.2.0.2", TenantDrop),
        (Fabric, "10.2.0.2", "10.1.0.1", TenantDrop),
        (Host, "fd00:1::1", "fd00:2::2", TenantDrop),
        (Host, "10.1.0.1", "10.1.0.2", Forwarded),
        (Fabric, "fd00:2::2", "fd00:2::1", Forwarded),
        (Host, "10.1.0.1", "10.9.0.2", Forwarded),
        (Fabric, "10.9.0.2", "10.1.0.1", Forwarded),
        (Host, "10.2.0.1", "10.9.0.2", TenantDrop),
        (Host, "10.1.0.1", "172.16.0.2", TenantDrop),
        (Fabric, "172.16.0.2", "10.1.0.1", TenantDrop),
        (Host, "192.168.0.1", "10.9.0.2", Forwarded),
        (Fabric, "10.9.0.2", "192.168.0.1", Forwarded),
        (Host, "192.168.0.1", "192.168.0.2", TenantDrop),
    ] {
        for kind in [send(src, dst), Roce::new(CNP), Roce::connect_request(1, Qpn(2))] {
            let frame = kind.between(address(src), address(dst)).build();
            assert_eq!(card.fate(port, &frame), fate, "from {src} to {dst}");
        }
    }
}

#[test]
fn tenants_are_apart_from_the_first_packet_and_without_a_driver() {
    on_each_card(TENANTS, |card| {
        assert_isolated(card);
        card.driver = None;
        assert_isolated(card);
    });
}

fn flood(card: &mut Card, src: &str, dst: &str, flows: u32) {
    for first in (0..flows).step_by(8) {
        let frames =
            [0, 1, 2, 3, 4, 5, 6, 7].map(|n| send(src, dst).qp(Qpn(0x100 + first + n)).build());
        assert!(card.play(Host, &frames).iter().all(|(fate, _)| *fate == Forwarded));
        card.driver().flush().unwrap();
    }
}

#[test]
fn tenants_are_apart_with_the_table_full() {
    on_each_card(TENANTS, |card| {
        flood(card, "10.2.0.1", "10.2.0.2", 280);
        assert!((240..=256).contains(&card.driver().usage()[2].flows));
        assert_isolated(card);
    });
}

#[test]
fn a_quota_leaves_the_table_to_others() {
    on_each_card(
        &TENANTS.replace(r#""blue", prefixes"#, r#""blue", quota = 10, prefixes"#),
        |card| {
            flood(card, "10.2.0.1", "10.2.0.2", 24);
            flood(card, "10.1.0.1", "10.1.0.2", 24);
            assert_eq!([1, 2].map(|tenant| card.driver().usage()[tenant].flows), [24, 10]);
        },
    );
}

#[test]
fn a_closed_card_opens_to_the_file() {
    let closed = Sizes { closed: true, ..Sizes::SMALL };
    for &engine in Engine::BUILT {
        let card = Card { bench: Bench::new(engine, closed).unwrap(), driver: None };
        assert_eq!(card.fate(Host, &send("10.1.0.1", "10.1.0.2").build()), ClosedDrop);
    }
    on_cards_of(closed, TENANTS, |card| assert_isolated(card));
}

#[test]
fn the_host_sends_only_from_its_own_addresses() {
    on_each_card(TENANTS, |card| {
        let mapped = {
            let mut frame = udp("fd00:1::1", 53);
            frame[22..38].copy_from_slice(&0xFFFF_0A01_0001_u128.to_be_bytes());
            frame
        };
        card.expect(&[
            (Host, send("10.9.0.1", "10.9.0.2").build(), SourceDrop),
            (Host, send("172.16.0.1", "10.9.0.2").build(), SourceDrop),
            (Host, send("fe80::1", "fe80::2").build(), SourceDrop),
            (Host, send("0.0.0.0", "10.9.0.2").build(), SourceDrop),
            (Host, udp("10.9.0.1", 53), SourceDrop),
            (Host, udp("fd00:3::1", 53), SourceDrop),
            (Host, mapped, SourceDrop),
            (Host, udp("10.2.0.1", 53), Forwarded),
            (Host, udp("192.168.0.1", 53), Forwarded),
            (Fabric, udp("172.16.0.1", 53), Forwarded),
        ]);
    });
}

#[test]
fn outside_rdma_can_be_allowed_but_no_rule_opens_a_tenant() {
    let text = format!(
        "{TENANTS}isolation.outside_rdma = true\n\
         rule = [{{ match.dst_ip = '10.1.7.7', action = 'drop' }}, {{ action = 'forward' }}]"
    );
    on_each_card(&text, |card| {
        card.expect(&[
            (Host, send("192.168.0.1", "172.16.0.2").build(), Forwarded),
            (Host, send("192.168.0.1", "10.1.0.2").build(), TenantDrop),
            (Host, send("10.1.0.1", "10.2.0.2").build(), TenantDrop),
            (Host, send("10.1.0.1", "10.1.7.7").build(), ActionDrop),
        ]);
    });
}

#[test]
fn vlans_tell_tenants_apart_and_a_router_may_join_them() {
    let text = r#"
        port.host = { tenants = ["red"], prefixes = "192.168.0.0/24" }
        tenant = [
            { name = "red", vlan = 100, prefixes = "10.1.0.0/16", allow = "storage" },
            { name = "twin", vlan = 200, prefixes = "10.1.0.0/16" },
            { name = "storage", vlan = 900, prefixes = "10.9.0.0/16" },
            { name = "whole", vlan = 300 },
        ]"#;
    on_each_card(text, |card| {
        let on = |vlan, src, dst| send(src, dst).vlan(vlan).build();
        card.expect(&[
            (Host, on(100, "10.1.0.1", "10.1.0.2"), Forwarded),
            (Host, on(200, "10.1.0.1", "10.1.0.2"), SourceDrop),
            (Host, on(0, "10.1.0.1", "10.1.0.2"), SourceDrop),
            (Host, on(300, "192.168.0.1", "192.168.0.2"), SourceDrop),
            (Host, on(100, "10.1.0.1", "10.9.0.2"), Forwarded),
            (Fabric, on(100, "10.9.0.2", "10.1.0.1"), Forwarded),
            (Host, on(100, "10.9.0.2", "10.1.0.1"), SourceDrop),
            (Fabric, on(200, "10.9.0.2", "10.1.0.1"), TenantDrop),
        ]);
    });
}

#[test]
fn partitions_tell_tenants_apart_whatever_the_membership() {
    let text = r#"
        port.host.tenants = "red"
        tenant = [
            { name = "red", prefixes = "10.1.0.0/16", pkey = 0x8001 },
            { name = "blue", prefixes = "10.1.0.0/16", pkey = 2 },
        ]"#;
    on_each_card(text, |card| {
        let with = |pkey| {
            let mut frame = send("10.1.0.1", "10.1.0.2");
            frame.bth.pkey = pkey;
            frame.build()
        };
        card.expect(&[
            (Host, with(0x8001), Forwarded),
            (Host, with(0x0001), Forwarded),
            (Host, with(0x8002), SourceDrop),
            (Host, with(0xFFFF), SourceDrop),
            (Fabric, with(0x8002), Forwarded),
            (Fabric, with(0xFFFF), TenantDrop),
            (Host, udp("10.1.0.1", 53), Forwarded),
            (Host, udp("10.2.0.1", 53), SourceDrop),
        ]);
    });
}
