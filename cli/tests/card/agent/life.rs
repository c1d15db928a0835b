//! Agents and cards that come and go.

use heddle_abi::opcode::RC_SEND_ONLY;

use super::*;
use crate::support::{Nic, order, until};

#[test]
fn a_second_agent_adopts_what_a_killed_one_left() {
    let folder = folder_with_a_rule();
    let _cards = Running::cards(&folder, "--pcie pcie --host unix:a --fabric unix:b");
    let [a, b] = ["a", "b"].map(|socket| Nic::plug(&folder, socket));
    let frame = Roce::new(RC_SEND_ONLY);
    let cross = || {
        a.send(&frame.build());
        assert_eq!(b.receive(), ruled(&frame));
    };

    let first = start_agent(&folder, "--config rule.toml", "holds 0 flows");
    cross();
    assert_eq!(ask(&folder, "flows")["flows"][0]["dest_qp"], frame.key().dest_qp.0);
    let policy = of_card(&folder, "status")["policy"].clone();
    drop(first);
    cross();

    let second = start_agent(&folder, "", "holds 1 flows");
    cross();
    assert_eq!(ask(&folder, "flows")["flows"][0]["packets"], 3);
    assert_eq!(of_card(&folder, "counters")["fabric"]["tx_packets_phy"], 3);
    assert_eq!(of_card(&folder, "status")["policy"], policy);
    for (command, part) in [
        ("flows", "0x"),
        ("counters", "\n     tx_packets_phy: 3\n"),
        ("status", "\t\tPhysical state: LinkUp\n"),
    ] {
        let shown = text(&folder, command);
        assert!(shown.contains(part), "{shown}");
    }
    second.interrupt();
    assert!(failure(&folder, "status", 1).contains("check that `heddle agent` runs"));
    let card = &order(&folder, "status")["cards"][0];
    assert!(card["interrupts"] != 0 && card["dma_faults"] == 0, "{card}");
}

#[test]
fn an_agent_outlasts_its_card_and_configures_it_again() {
    let folder = folder_with_a_rule();
    let _cards = Running::cards(&folder, CARD);
    let mut agent = start_agent(&folder, "--config rule.toml", "driving");
    assert_eq!(of_card(&folder, "status")["host_link"], false);

    order(&folder, "restart --interface-version 999");
    agent.expect("lost the card: the card does not answer");
    agent.expect("still no card: the card has interface version 999");
    assert!(failure(&folder, "counters", 1).contains("interface version 999"));
    let (status, error) = run(&mut heddle(&folder, "status"), 1);
    assert!(status.contains("State: Lost: the card has interface version 999"));
    assert!(error.contains("lost cards: "), "{error}");

    order(&folder, "restart");
    agent.expect("driving");
    let [a, b] = ["a", "b"].map(|socket| Nic::plug(&folder, socket));
    let frame = Roce::new(RC_SEND_ONLY);
    a.send(&frame.build());
    assert_eq!(b.receive(), ruled(&frame));
    assert_eq!(of_card(&folder, "status")["reopened"], 1);

    assert_eq!(ask(&folder, "flows")["flows"][0]["ended"], Value::Null);
    order(&folder, "restart");
    agent.expect("lost the card");
    agent.expect("driving");
    assert_eq!(text(&folder, "flows"), "No flows.\n");
    let flow = &ask(&folder, "flows --all")["flows"][0];
    assert!(flow["ended"].is_string() && flow["packets"] == 1, "{flow}");
}

#[test]
fn a_drain_outlasts_a_reload_until_it_is_undone() {
    let spray = "qos = {}\npfc.priorities = [3]\nspray.prefixes = ['10.0.0.0/8']";
    let folder = Folder::of("card").with("spray.toml", spray);
    let _cards = Running::cards(&folder, "--pcie pcie --engine model");
    let _agent = start_agent(&folder, "--config spray.toml", "driving");
    let drained = ["status", "drain", "reload", "drain --undo"]
        .map(|it| of_card(&folder, it)["drained"] == true);
    assert_eq!(drained, [false, true, true, false]);

    // Neither does a policy without spraying end it.
    let digest = of_card(&folder, "drain")["policy"].take();
    for text in ["", spray] {
        folder.write("spray.toml", text);
        assert_eq!(of_card(&folder, "reload")["drained"], true);
    }
    assert_eq!(of_card(&folder, "status")["policy"], digest);
}

#[test]
fn a_card_that_is_missing_at_the_start_keeps_no_other_waiting() {
    let folder = folder_with_a_rule();
    let _first = Running::cards(&folder, "--pcie pcie --engine model");
    let _agent = start_agent(&folder, "--card unix:late --config rule.toml", "driving");
    assert!(run(&mut heddle(&folder, "status"), 1).0.contains("Card 'unix:late'"));
    let late = folder.command("--pcie late --engine model");
    let _second = Running::start(late, "running");
    until("the late card", || heddle(&folder, "status").output().unwrap().status.success());
    let status = ask(&folder, "status");
    let [first, second] = [0, 1].map(|at| &status["cards"][at]);
    assert!(first["policy"] == second["policy"] && first["serial"] != second["serial"], "{status}");
}
