//! Routes, backups and what a relay refuses to carry.

use heddle_abi::Fate::{self, Answered, NoRoute, PauseEnded, Relayed, RelayedOnBackup, TtlExpired};
use heddle_abi::PortId::{self, Fabric, Host};
use heddle_sim::traffic::{arp_request, ethernet, pfc};

use super::frames::*;
use super::rig::*;
use crate::card::support::checker::{ALL_GOOD, inspect};

const RELAY: &str = r#"
port.host = { mac = "02:00:00:00:0a:00", address = "10.255.0.1" }
port.fabric.mac = "02:00:00:00:0a:01"
[[relay.route]]
prefix = "10.0.0.0/8"
via = { port = "host", mac = "02:00:00:00:00:08" }
[[relay.route]]
prefix = "10.2.0.0/16"
via = { port = "fabric", mac = "02:00:00:00:00:16" }
backup = { port = "host", mac = "02:00:00:00:00:bb" }
[[relay.route]]
prefix = "10.2.0.0/16"
indev = "fabric"
via = { port = "host", mac = "02:00:00:00:00:1d" }
[[relay.route]]
prefix = "::/0"
via = { port = "fabric", mac = "02:00:00:00:00:06" }
"#;
const MACS: [u64; 2] = [0x0200_0000_0A00, 0x0200_0000_0A01];

/// Relays RoCEv2 to `dst`, and checks what leaves. Returns its fate, its port, and the last byte of
/// its next hop.
fn relay(card: &Card, port: PortId, dst: &str) -> (Fate, PortId, u8) {
    let is_ipv4 = address(dst).is_ipv4();
    let roce = send(if is_ipv4 { "10.7.0.1" } else { "fd00::7" }, dst).vlan(5).with_udp_checksum();
    let frame = to_mac(MACS[port as usize], &roce.build());
    let (fate, left) = card.play(port, std::slice::from_ref(&frame)).remove(0);
    let (egress, sent) = left.unwrap();
    assert_eq!(inspect(&sent).checks, ALL_GOOD);
    assert_eq!(sent[6..12], MACS[egress as usize].to_be_bytes()[2..]);
    let ttl = 18 + if is_ipv4 { 8 } else { 7 };
    assert_eq!((&sent[12..ttl], sent[ttl] + 1), (&frame[12..ttl], frame[ttl]));
    (fate, egress, sent[5])
}

#[test]
fn the_longest_prefix_decides() {
    on_each_card(RELAY, |card| {
        assert_eq!(relay(card, Host, "10.2.0.1"), (Relayed, Fabric, 0x16));
        assert_eq!(relay(card, Fabric, "10.2.0.1"), (Relayed, Host, 0x1D));
        assert_eq!(relay(card, Fabric, "10.3.0.1"), (Relayed, Host, 0x08));
        assert_eq!(relay(card, Host, "10.3.0.1"), (Relayed, Host, 0x08));
        assert_eq!(relay(card, Host, "fd00::2"), (Relayed, Fabric, 0x06));
    });
}

#[test]
fn a_backup_carries_on_while_the_link_is_down() {
    on_each_card(RELAY, |card| {
        card.driver = None;
        card.bench.set_link(Fabric, false);
        assert_eq!(relay(card, Host, "10.2.0.1"), (RelayedOnBackup, Host, 0xBB));
        assert_eq!(card.fate(Host, &to_mac(MACS[0], &udp("fd00::7", 53))), NoRoute);
        card.bench.set_link(Fabric, true);
        assert_eq!(relay(card, Host, "10.2.0.1"), (Relayed, Fabric, 0x16));
    });
}

#[test]
fn nothing_is_bridged_and_nothing_circles() {
    on_each_card(RELAY, |card| {
        let with_ttl = |ttl| to_mac(MACS[0], &ipv4("10.7.0.1", 1, &[], |header| header.ttl = ttl));
        let asking = |target: [u8; 4]| arp_request([10, 255, 0, 2].into(), target.into());
        card.expect(&[
            (Host, with_ttl(2), Relayed),
            (Host, with_ttl(1), TtlExpired),
            (Host, with_ttl(0), TtlExpired),
            (Fabric, with_ttl(64), NoRoute),
            (Host, to_mac(0xFFFF_FFFF_FFFF, &with_ttl(64)), NoRoute),
            (Host, to_mac(MACS[0], &send("10.7.0.1", "11.0.0.1").build()), NoRoute),
            (Host, to_mac(MACS[0], &ethernet(0x88B5, &[])), NoRoute),
            (Host, ethernet(0x88CC, &[]), NoRoute),
            (Host, pfc(&[(3, 100)]), PauseEnded),
            (Host, asking([10, 255, 0, 3]), NoRoute),
            (Fabric, asking([10, 255, 0, 1]), NoRoute),
            (Host, asking([10, 255, 0, 1]), Answered),
            (Host, to_mac(MACS[0], &asking([10, 255, 0, 1])), Answered),
        ]);
        let senders = card.bench.take_made(Host).into_iter().map(|reply| reply[22..28].to_vec());
        assert_eq!(Vec::from_iter(senders), [[2, 0, 0, 0, 0x0A, 0]; 2]);
    });
}
