//! A host's configuration, on two cards.

use heddle_abi::opcode::RC_SEND_ONLY;

use super::*;
use crate::support::Nic;

const CARDS: &str = r#"
[card]
a = { pcie = "pcie", host = "unix:a", fabric = "unix:b", serial = "a" }
b = { pcie = "second", serial = "b" }
"#;
const FIRST: &str = "00000000000000000000000a";
const SECOND: &str = "00000000000000000000000b";

fn two_cards() -> (Folder, Running, Running) {
    let folder = folder_with_a_rule().with("cards.toml", CARDS);
    let cards = Running::cards(&folder, "--setup cards.toml --engine model");
    let agent = start_agent(&folder, "--card unix:second --config rule.toml", "driving");
    (folder, cards, agent)
}

/// The action of each card's first rule.
fn actions(folder: &Folder) -> [Value; 2] {
    let mut rules = ask(folder, "rules");
    [0, 1].map(|at| rules["cards"][at]["rules"][0]["action"].take())
}

#[test]
fn a_bad_configuration_changes_nothing() {
    let (folder, _cards, _agent) = two_cards();
    let before = ask(&folder, "status");
    folder.write("bad.toml", "rule = [{ action = 'dorp' }]");
    folder.write("good.toml", "");
    for (more, cause) in [
        ("[agnet]", "rule.toml:2:2: unknown field `agnet`"),
        ("agent.histroy = '1GB'", "rule.toml:2:7: unknown field `histroy`"),
        ("agent.history = '1GB'", "restart the agent"),
        (&format!("card.{SECOND}.config = 'bad.toml'"), "bad.toml:1:20"),
        ("card.c.config = 'good.toml'", "no card here has the serial number \"c\""),
    ] {
        folder.write("rule.toml", format!("rule = [{{ action = 'drop' }}]\n{more}"));
        let refusal = failure(&folder, "reload", 2);
        assert!(refusal.contains(cause), "{refusal}");
        assert_eq!(ask(&folder, "status"), before);
    }
}

#[test]
fn each_card_gets_its_own_file_at_a_reload_or_a_hangup() {
    let (folder, _cards, agent) = two_cards();
    folder.write("own.toml", "\u{feff}[[rule]]\r\naction = 'mirror'\r\n");
    let section = "[card.B]\nconfig = 'own.toml'";
    folder.write("rule.toml", format!("rule = [{{ action = 'drop' }}]\n{section}"));
    assert!(text(&folder, "reload").contains("rule.toml is in force"));
    assert_eq!(actions(&folder), ["drop", "mirror"]);
    assert_eq!(of_card(&folder, &format!("rules --card {SECOND}"))["serial"], SECOND);
    assert!(failure(&folder, "rules --card mlx5_9", 2).contains(&format!("has {FIRST}, {SECOND}")));

    folder.write("own.toml", "rule = [{ action = 'punt' }]");
    agent.signal("HUP");
    ask_until(&folder, "rules", |it| it["cards"][1]["rules"][0]["action"] == "punt");
}

#[test]
fn an_agent_that_cannot_join_its_cluster_says_so_and_keeps_its_own_policy() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let cluster = format!("rack = 'r', controllers = ['{}']", silent.local_addr().unwrap());
    let text = format!("rule = [{{ action = 'drop' }}]\ncluster = {{ {cluster} }}");
    let folder = Folder::of("card").with("node.toml", text);
    let _card = Running::cards(&folder, "--pcie pcie --engine model");
    let _agent = start_agent(&folder, "--config node.toml --name node", "driving");
    let status = ask_until(&folder, "status", |it| it["uplink"].is_string());
    assert!(status["uplink"].as_str().unwrap().starts_with("cannot join"), "{status}");
    // Its card has no links, which is a failure.
    let (diagnosis, _) = run(&mut heddle(&folder, "doctor --watch 0.5s --json"), 1);
    let diagnosis: Value = serde_json::from_str(&diagnosis).unwrap();
    let finding =
        |at: usize| ["check", "verdict"].map(|key| diagnosis["findings"][at][key].clone());
    assert_eq!([finding(0), finding(1)], [["host", "skipped"], ["controller", "warning"]]);
    assert_eq!(of_card(&folder, "rules")["rules"][0]["action"], "drop");
}

#[test]
fn a_rule_that_only_counts_lets_the_next_one_act() {
    let (folder, _cards, _agent) = two_cards();
    let rules = "[[rule]]\nmatch.dst_qp = 0x11\naction = 'drop'\ncount_only = true\n\
                 [[rule]]\nset.src_port = 50000";
    folder.write("rule.toml", rules);
    ask(&folder, "reload");
    let [a, b] = ["a", "b"].map(|socket| Nic::plug(&folder, socket));
    for qp in [0x11, 0x11, 0x12] {
        let frame = Roce::new(RC_SEND_ONLY).qp(heddle_abi::Qpn(qp));
        a.send(&frame.build());
        assert_eq!(b.receive(), ruled(&frame));
    }
    let shown = text(&folder, &format!("rules --card {FIRST}"));
    let rows =
        Vec::from_iter(shown.lines().map(|it| Vec::from_iter(it.split_whitespace()).join(" ")));
    assert_eq!(
        rows[2..],
        ["1 dst_qp 0x11 count only (would drop) 2", "5 all set src_port 50000 3"]
    );
}
