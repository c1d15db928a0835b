//! What could hide RDMA, and what only looks as if it could.

use std::net::Ipv6Addr;

use heddle_abi::Fate::{Forwarded, GuardDrop};
use heddle_abi::PortId;
use heddle_abi::headers::protocol::{TCP, UDP};
use heddle_sim::traffic::{arp_request, ethernet, pfc, solicitation, tagged};

use super::frames::*;
use super::rig::*;

const RED: &str = "tenant = [{ name = 'red', prefixes = ['10.1.0.0/16', 'fd00:1::/32'] }]\n";
const V4: &str = "10.1.0.1";
const V6: &str = "fd00:1::1";

/// Each kind's name, and frames of it.
fn evasions() -> Vec<(&'static str, Vec<Vec<u8>>)> {
    let ethers = |kinds: &[u16]| Vec::from_iter(kinds.iter().map(|&kind| ethernet(kind, &[])));
    let protocols = |numbers: &[u8]| {
        Vec::from_iter(numbers.iter().flat_map(|&n| [V4, V6].map(|src| ip(src, n, &[0; 8]))))
    };
    let ports =
        |ports: &[u16]| Vec::from_iter(ports.iter().flat_map(|&n| [V4, V6].map(|src| udp(src, n))));
    let roce = send(V4, "10.1.0.2").vlan(1);
    let twice = roce.clone().vlan(2).build();
    let snap = |(length, sap)| ethernet(length, &[sap, sap, 3, 0, 0, 0, 8, 0]);
    vec![
        ("rocev1", ethers(&[0x8915])),
        ("malformed", [ports(&[4791]), ethers(&[0x0800, 0x86DD])].concat()),
        (
            "fragments",
            vec![
                ipv4(V4, UDP, &[0; 8], |header| header.more_fragments = true),
                ipv4(V4, UDP, &[0; 8], |header| header.fragment_offset = 1),
                ipv4(V4, 2, &[0; 8], |header| header.fragment_offset = 1),
                ip(V6, 44, &[UDP, 0, 0, 1, 0, 0, 0, 1]),
            ],
        ),
        ("ip_options", vec![ipv4(V4, UDP, &[1; 12], |header| header.header_words = 6)]),
        (
            "ipv6_extensions",
            [0, 43, 60, 135, 139, 140, 253, 254].map(|n| ip(V6, n, &[UDP; 8])).into(),
        ),
        ("second_tag", vec![twice, tagged(&roce.build(), 0x88A8, 0)]),
        ("other_tags", ethers(&[0x9200, 0x9300, 0x8926, 0x893F])),
        ("snap", [(46, 0xAA), (1500, 0xAA), (46, 0xAB), (0x8870, 0xAA)].map(snap).into()),
        ("ipip", protocols(&[4, 41])),
        ("gre", [protocols(&[47]), ports(&[4754])].concat()),
        ("ipsec", [protocols(&[50, 51, 108, 141]), ports(&[4500])].concat()),
        ("vxlan", ports(&[4789, 4790, 8472])),
        ("geneve", ports(&[6081])),
        ("gtp", ports(&[2152, 3386])),
        ("mpls", [ethers(&[0x8847, 0x8848]), protocols(&[137]), ports(&[6635])].concat()),
        ("pppoe", ethers(&[0x8864])),
        ("macsec", ethers(&[0x88E5])),
        ("l2tp", [protocols(&[115]), ports(&[1701])].concat()),
        ("etherip", protocols(&[97, 143])),
        ("pbb", ethers(&[0x88E7])),
        ("trill", ethers(&[0x22F3])),
        ("nsh", ethers(&[0x894F])),
        ("lisp", ports(&[4341])),
        ("teredo", ports(&[3544])),
        ("spray", ports(&[4797])),
    ]
}

#[test]
fn each_kind_is_dropped_until_it_is_allowed_by_name() {
    on_each_card(RED, |card| {
        let kinds = evasions();
        for (allowed, _) in &kinds {
            card.configure(&format!("{RED}isolation.allow = '{allowed}'"));
            for ((name, frames), port) in kinds.iter().zip(PortId::ALL.into_iter().cycle()) {
                let expected = if name == allowed { Forwarded } else { GuardDrop };
                let fates = card.play(port, frames);
                assert!(fates.iter().all(|(fate, _)| *fate == expected), "{name} with {allowed}");
            }
        }
    });
}

#[test]
fn a_third_tag_has_its_own_name() {
    on_each_card(RED, |card| {
        for (allowed, fate) in [("", GuardDrop), ("'third_tag'", Forwarded)] {
            card.configure(&format!("{RED}isolation.allow = ['second_tag', {allowed}]"));
            for innermost in [0x8100, 0x88A8, 0x9100] {
                let once = tagged(&send(V4, "10.1.0.2").build(), innermost, 1);
                assert_eq!(card.fate(PortId::Host, &on_vlan(3, &on_vlan(2, &once))), fate);
            }
        }
    });
}

#[test]
fn nothing_is_guarded_without_a_tenant() {
    on_each_card("[qos]", |card| {
        for frame in evasions().into_iter().flat_map(|(_, frames)| frames) {
            assert_eq!(card.fate(PortId::Host, &frame), Forwarded);
        }
    });
}

#[test]
fn a_host_still_finds_its_address_its_neighbours_and_its_groups() {
    let asking = |src: &str| solicitation(src.parse().unwrap(), Ipv6Addr::from_bits(0xFD << 120));
    let harmless = [
        ("DHCP", udp("0.0.0.0", 67)),
        ("DHCPv6", udp("fe80::1", 547)),
        ("ARP", arp_request([10, 1, 0, 1].into(), [10, 1, 0, 2].into())),
        ("ARP probe", arp_request([0; 4].into(), [10, 1, 0, 1].into())),
        ("DAD", asking("::")),
        ("link-local ND", asking("fe80::1")),
        ("ND", asking(V6)),
        ("MLD before DAD", mld("::")),
        ("MLD", mld("fe80::1")),
        ("IGMP before DHCP", igmp("0.0.0.0")),
        ("IGMP", igmp(V4)),
        ("LLDP", ethernet(0x88CC, &[])),
        ("LACP", ethernet(0x8809, &[1])),
        ("802.1X", ethernet(0x888E, &[])),
        ("PFC", pfc(&[(3, 0)])),
        ("STP", ethernet(38, &[0x42, 0x42, 3])),
        ("TCP to a tunnel's port", ip(V4, TCP, &[0, 1, 0x12, 0xB5])),
    ];
    on_each_card(RED, |card| {
        for (port, (name, frame)) in
            PortId::ALL.iter().flat_map(|&p| harmless.iter().map(move |h| (p, h)))
        {
            assert_eq!(card.fate(port, frame), Forwarded, "{name}");
            assert_eq!(card.fate(port, &on_vlan(7, frame)), Forwarded, "tagged {name}");
        }
    });
}
