//! Every kind of verbs traffic passes, and is counted.

use std::collections::BTreeMap;

use heddle_control::agent::Flows;
use heddle_tests::bed::{Bed, Folder, Guest, TWO_CARDS};

use crate::capture::{self, Key, ROCE};
use crate::rdma::{Transfer, gid_index};

/// Runs each program at each path MTU, between the addresses that begin with `network`.
fn all_programs_pass_and_are_counted(network: &str, vlan: u16) {
    let mut bed = Bed::start(Folder::default(), TWO_CARDS, "");
    let [client, server] = [1, 2].map(|number| format!("{network}{number}"));
    let gids = [(0, &client), (1, &server)]
        .map(|(at, it)| gid_index(&bed.guests[at], it.parse().unwrap()));
    for (link_mtu, mtu) in [(4200, 4096), (1500, 1024)] {
        for guest in &bed.guests {
            guest.run(&format!("ip link set eth0 mtu {link_mtu}"));
        }
        let pingpong = |kind, size| format!("ibv_{kind}_pingpong -e -c -n 5 -s {size}");
        let perftest = |test| format!("ib_{test} -F -n 5 -u 20 -m {mtu}");
        for program in [
            format!("{} -m {mtu} -g", pingpong("rc", 10_000)),
            format!("{} -m {mtu} -g", pingpong("uc", 10_000)),
            format!("{} -g", pingpong("ud", mtu)),
            format!("{} -s 10000 -x", perftest("write_bw")),
            format!("{} -s 10000 -x", perftest("read_bw")),
            format!("{} -s 10000 -x", perftest("send_bw")),
            format!("{} -A FETCH_AND_ADD -x", perftest("atomic_bw")),
            format!("{} -A CMP_AND_SWAP -x", perftest("atomic_lat")),
        ] {
            // They trade QP numbers over TCP. The GID decides what carries their RDMA.
            let [asks, answers] = gids.each_ref().map(|gid| format!("{program} {gid}"));
            let output = Transfer::start(&bed, &answers, &format!("{asks} 10.0.0.2")).succeed();
            assert!(!output.contains("invalid data"), "{program}: {output}");
        }
        Transfer::rping(&bed, &server, 1).succeed();
    }

    for guest in &bed.guests {
        let counted = counts(guest);
        assert_eq!(counted, capture::flows(&guest.capture));
        assert!(counted.len() >= 30, "{counted:?}");
        let is_of_network =
            |&(src, _, id, _): &Key| src.to_string().starts_with(network) && id == vlan;
        assert!(counted.keys().all(is_of_network), "{counted:?}");
    }
    // The middle of a WRITE is a BTH, a path MTU of data and an ICRC.
    let middles = format!("{ROCE} && infiniband.bth.opcode == 7");
    let mut lengths = capture::fields(&bed.guests[0].capture, &middles, &["udp.length"]).concat();
    lengths.dedup();
    assert_eq!(lengths, [4096, 1024].map(|mtu| (8 + 12 + mtu + 4).to_string()));
    bed.cards.stop();
}

/// The packets and bytes of each flow, as the guest's card has them.
fn counts(guest: &Guest) -> BTreeMap<Key, (u64, u64)> {
    let mut counts = BTreeMap::<Key, (u64, u64)>::new();
    for flow in guest.ask::<Flows>("flows --all").flows {
        assert_eq!(flow.counts.icrc_errors, 0, "{flow:?}");
        let (packets, bytes) = counts
            .entry((flow.key.src, flow.key.dst, flow.key.vlan, flow.key.dest_qp))
            .or_default();
        *packets += flow.counts.packets;
        *bytes += flow.counts.bytes;
    }
    counts
}

#[test]
fn over_ipv4() {
    all_programs_pass_and_are_counted("10.0.0.", 0);
}

#[test]
fn over_ipv6() {
    all_programs_pass_and_are_counted("fd00::", 0);
}

#[test]
fn over_a_vlan() {
    all_programs_pass_and_are_counted("10.0.100.", 100);
}
