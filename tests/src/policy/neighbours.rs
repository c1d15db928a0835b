//! ARP and neighbour solicitation suppression.

use std::net::Ipv6Addr;
use std::time::Duration;

use heddle_abi::Fate::{Answered, Forwarded};
use heddle_abi::PortId::{self, Fabric, Host};
use heddle_sim::traffic::{arp_request, solicitation};

use super::frames::*;
use super::rig::*;
use crate::card::support::checker::sums_to_zero;

const KNOWN: &str = r#"neighbour = [
    { address = "10.0.0.2", mac = "02:00:00:00:00:42", vlan = 100 },
    { address = "fd00::2", mac = "02:00:00:00:00:62", port = "host", router = true },
]"#;
const ASKER: [u8; 6] = [2, 0, 0, 0, 0, 1];

fn arp(sender: [u8; 4], last: u8) -> Vec<u8> {
    on_vlan(100, &arp_request(sender.into(), [10, 0, 0, last].into()))
}

fn ipv6(last: u16) -> Ipv6Addr {
    [0xFD00, 0, 0, 0, 0, 0, 0, last].into()
}

fn answer(card: &Card, port: PortId, request: &[u8]) -> Vec<u8> {
    assert_eq!(card.fate(port, request), Answered);
    let [answer] = card.bench.take_made(port).try_into().unwrap();
    answer
}

#[test]
fn an_arp_reply_is_as_rfc_826_has_it() {
    on_each_card(KNOWN, |card| {
        let (owner, link) = ([2, 0, 0, 0, 0, 0x42], [0x81, 0, 0, 100, 8, 6]);
        let body = [&[0, 1, 8, 0, 6, 4, 0, 2][..], &owner, &[10, 0, 0, 2], &ASKER, &[10, 0, 0, 1]];
        let mut expected = [[ASKER, owner, link].concat(), body.concat()].concat();
        let reply = answer(card, Host, &arp([10, 0, 0, 1], 2));
        expected.resize(reply.len().max(60), 0);
        assert_eq!(reply, expected);
    });
}

#[test]
fn an_advertisement_is_as_rfc_4861_has_it() {
    on_each_card(KNOWN, |card| {
        let reply = answer(card, Fabric, &solicitation(ipv6(1), ipv6(2)));
        let (owner, (link, packet)) = ([2, 0, 0, 0, 0, 0x62], reply.split_at(14));
        assert_eq!(link, [&ASKER[..], &owner, &[0x86, 0xDD]].concat());
        let addresses = [ipv6(2).octets(), ipv6(1).octets()].concat();
        assert_eq!((&packet[4..8], &packet[8..40]), (&[0, 32, 58, 255][..], &addresses[..]));
        let message = &packet[40..];
        // Router and solicited.
        assert_eq!((message[0], message[1], message[4] & 0xC0), (136, 0, 0xC0));
        assert_eq!(message[8..], [&ipv6(2).octets()[..], &[2, 1], &owner].concat());
        assert!(sums_to_zero(&[&addresses[..], &[0, 32, 0, 58], message].concat()));
    });
}

#[test]
fn all_other_requests_reach_the_neighbour() {
    on_each_card(KNOWN, |card| {
        let ordinary = solicitation(ipv6(1), ipv6(2));
        card.expect(&[
            (Host, arp([0, 0, 0, 0], 2), Forwarded),
            (Host, arp([10, 0, 0, 2], 2), Forwarded),
            (Host, arp([10, 0, 0, 1], 3), Forwarded),
            (Host, to_mac(0x0200_0000_0042, &arp([10, 0, 0, 1], 2)), Forwarded),
            (Host, arp_request([10, 0, 0, 1].into(), [10, 0, 0, 2].into()), Forwarded),
            (Fabric, arp([10, 0, 0, 1], 2), Forwarded),
            (Fabric, solicitation(Ipv6Addr::UNSPECIFIED, ipv6(2)), Forwarded),
            (Fabric, on_vlan(100, &ordinary), Forwarded),
            (Host, ordinary, Forwarded),
        ]);
        assert_eq!(PortId::ALL.map(|port| card.bench.take_made(port).len()), [0, 0]);
    });
}

#[test]
fn unanswered_requests_are_limited_on_each_port_once_configured() {
    on_each_card("", |card| {
        let passed = |card: &Card, port| {
            let fates = card.play(port, &vec![arp_request([1; 4].into(), [2; 4].into()); 150]);
            fates.iter().filter(|(fate, _)| *fate == Forwarded).count()
        };
        assert_eq!(passed(card, Host), 150);
        card.configure(KNOWN);
        assert_eq!([passed(card, Host), passed(card, Fabric)], [100, 100]);
        assert_eq!(card.fate(Host, &arp([10, 0, 0, 1], 2)), Answered);
        card.bench.advance(Duration::from_millis(20));
        assert_eq!(passed(card, Host), 20);
    });
}
