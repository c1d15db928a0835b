//! Rules, tenants and relays, and what becomes of them when the driver dies.

use std::fs;

use heddle_control::agent::{CardCounters, Flows};
use heddle_tests::bed::{Bed, Folder, TWO_CARDS};

use crate::capture::{self, ROCE};
use crate::rdma::{Transfer, assert_undisturbed, counter};

/// All RoCE gets one source port, and pings are dropped.
const RULES: &str = r#"
rule = [
    { match = { indev = "host", dst_port = 4791 }, set = { src_port = 50000 } },
    { match = { ip_proto = "icmp" }, action = "drop" },
]"#;

/// The frames that reached guest 2 obey `RULES`.
fn assert_ruled(bed: &Bed) {
    let received = |filter: &str, name| {
        capture::fields(
            &bed.guests[1].capture,
            &format!("eth.src == 02:00:00:00:00:01 && {filter}"),
            &[name],
        )
    };
    let ports = received(ROCE, "udp.srcport").concat();
    assert!(ports.len() > 30 && ports.iter().all(|port| port == "50000"), "{ports:?}");
    assert_eq!(received("icmp", "frame.number").len(), 0);
}

#[test]
fn a_rewritten_source_port_is_accepted() {
    let mut bed = Bed::start(Folder::default(), TWO_CARDS, RULES);
    for server in ["10.0.0.2", "fd00::2"] {
        Transfer::rping(&bed, server, 1).succeed();
    }
    assert_undisturbed(&bed);
    assert_ruled(&bed);
    bed.cards.stop();
}

#[test]
fn a_killed_driver_costs_no_frame_and_no_rule() {
    let mut bed = Bed::start(Folder::default(), TWO_CARDS, "");
    let guest = &bed.guests[0];
    // Only this card has the rules, so that the other cannot stand in for it.
    guest.write("heddle.toml", RULES);
    guest.stop_agent("KILL");
    guest.start_agent();

    guest.spawn("echo $$ >ping.pid; exec ping -i 0.2 10.0.0.2");
    let transfer = Transfer::rping(&bed, "10.0.0.2", 100);
    transfer.run_for(100);
    guest.stop_agent("KILL");
    transfer.run_for(100);
    assert!(!guest.start_agent().output().contains("holds 0 flows"));
    transfer.run_for(100);
    transfer.succeed();
    guest.run("kill $(cat ping.pid)");

    assert_undisturbed(&bed);
    assert_ruled(&bed);
    assert!(capture::fields(&guest.capture, "icmp", &["frame.number"]).len() > 10);
    let sent = capture::flows(&guest.capture);
    for flow in guest.ask::<Flows>("flows --all").flows {
        let (captured, _) = sent[&(flow.key.src, flow.key.dst, flow.key.vlan, flow.key.dest_qp)];
        // Frames that passed while their flow was being installed were counted by the dead driver.
        assert!(
            (captured.saturating_sub(50)..=captured).contains(&flow.counts.packets),
            "{flow:?}"
        );
    }
    bed.cards.stop();
}

#[test]
fn a_forbidden_tenant_cannot_connect() {
    let tenants = r#"
        tenant = [
            { name = "red", prefixes = ["10.0.0.1/32", "10.0.100.0/24"] },
            { name = "blue", prefixes = ["10.0.0.2/32"] },
        ]
        port.host.tenants = ["red", "blue"]"#;
    let mut bed = Bed::start(Folder::default(), TWO_CARDS, tenants);
    let [client, server] = &bed.guests;
    server.serve("rping -s -a 10.0.0.2");
    client.run("ping -c 1 10.0.0.2");
    let (status, output) =
        client.spawn("timeout 10 stdbuf -oL rping -c -a 10.0.0.2 -C 1 -d").finish();
    assert!(status != 0 && output.contains("rdma_resolve_route successful"), "{output}");
    assert!(client.card::<CardCounters>("counters").host["rx_tenant_drop"] > 0);
    assert_eq!(counter(&bed, "rcvd_pkts"), 0);

    Transfer::rping(&bed, "10.0.100.2", 1).succeed();
    bed.cards.stop();
}

#[test]
fn a_third_card_relays_between_the_guests() {
    let setup = r#"
        [card]
        1 = { pcie = "1.pcie", host = "unix:1.nic", fabric = "cable:west" }
        2 = { pcie = "2.pcie", host = "unix:2.nic", fabric = "cable:east" }
        relay = { host = "cable:west", fabric = "cable:east", config = "relay.toml" }"#;
    let relay = r#"
        port.host = { mac = "02:00:00:00:0a:01", address = "10.1.0.254" }
        port.fabric = { mac = "02:00:00:00:0a:02", address = "10.2.0.254" }
        relay.route = [
            { prefix = "10.1.0.0/24", via = { port = "host", mac = "02:00:00:00:00:01" } },
            { prefix = "10.2.0.0/24", via = { port = "fabric", mac = "02:00:00:00:00:02" } },
        ]"#;
    let folder = Folder::default();
    fs::write(folder.path().join("relay.toml"), relay).unwrap();
    let mut bed = Bed::start(folder, setup, "");
    for (number, guest) in (1..).zip(&bed.guests) {
        guest.run(&format!(
            "ip address add 10.{number}.0.1/24 dev eth0; ip route add default via 10.{number}.0.254"
        ));
    }
    Transfer::rping(&bed, "10.2.0.1", 2).succeed();

    assert_undisturbed(&bed);
    let filter = format!("{ROCE} && ip.src == 10.1.0.1");
    let [sent, received] = bed
        .guests
        .each_ref()
        .map(|guest| capture::fields(&guest.capture, &filter, &["eth.src", "ip.ttl"]));
    assert!(sent.len() > 30 && sent.len() == received.len());
    for (sent, received) in sent.iter().zip(&received) {
        let ttl = sent[1].parse::<u8>().unwrap() - 1;
        assert_eq!(*received, ["02:00:00:00:0a:02", &ttl.to_string()]);
    }
    bed.cards.stop();
}
