use std::path::Path;

use super::{policy, refused};
use crate::config::{Config, ListedRule, match_words, parse_match};

fn listed(text: &str) -> Vec<ListedRule> {
    Config::parse(text, Path::new("heddle.toml")).unwrap().rules().to_vec()
}

#[test]
fn a_match_reads_back_as_it_is_shown() {
    for text in [
        "all",
        "indev fabric vlan_id 0 eth_type lldp",
        "indev host eth_type 0x8809",
        "src_ip 10.0.0.1 dst_ip 0.0.0.0/0 ip_proto tcp dscp 26 src_port 0xc000/0xc000",
        "src_ip 10.0.0.0/255.0.255.0 dst_port 4791",
        "src_ip fd00::/8 dst_ip fd00::1/ffff::ffff opcode cnp pkey 0x1/0x7fff dst_qp 0x11",
        "eth_type ipv6 opcode 0/0",
    ] {
        assert_eq!(match_words(&parse_match(text).unwrap()), text);
    }
    let pasted = parse_match(r#"{ DST_QP = 17, src_ip = "10.0.0.1" }"#).unwrap();
    assert_eq!(match_words(&pasted), "src_ip 10.0.0.1 dst_qp 0x11");
}

#[test]
fn a_wrong_match_names_its_cause() {
    for (text, cause) in [
        (" ", "the match is empty"),
        ("dscp 1 udp", "`udp` is left over"),
        ("host 10.0.0.1", "unknown match key `host`: use indev"),
        ("dscp 64", "from 0 to 63"),
        ("dscp 1 dscp 2", "`dscp` is here twice"),
        ("eth_type arp dscp 2", "no frame can match both"),
    ] {
        let error = parse_match(text).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn rules_are_listed_with_their_lines_and_can_overrule_the_default() {
    let text = "[rule_defaults]\ncount_only = true
        [[rule]]\naction = 'mirror'\nset = { dscp = 3 }\nmatch = { dst_qp = 17 }
        [[rule]]\naction = 'punt'\ncount_only = false";
    let rule = |entry, line, matches: &str, action: &str, is_count_only| ListedRule {
        line: Some(line),
        matches: matches.into(),
        action: action.into(),
        is_count_only,
        entries: vec![entry],
    };
    let expected =
        [rule(0, 3, "dst_qp 0x11", "mirror, set dscp 3", true), rule(1, 7, "all", "punt", false)];
    assert_eq!(listed(text), expected);
    let adopted = expected.map(|rule| ListedRule { line: None, ..rule });
    assert_eq!(ListedRule::all_of(&policy(text)), adopted);
    refused("[[rule]]\naction = 'drop'\ncount_only = ^2", "expected");
}

#[test]
fn an_owned_priority_repeats_a_rule_and_is_never_on_trial() {
    let rules = listed(
        "[[tenant]]\nname = 'a'\nprefixes = ['10.1.0.0/16']\nowns_priority = 3
        [qos]\ndscp2prio = { 26 = 3 }\n[pfc]\npriorities = [3]
        [rule_defaults]\ncount_only = true\n[[rule]]\nmatch = { dst_qp = 17 }\naction = 'drop'",
    );
    let (filed, owned) = rules.split_last().unwrap();
    assert!(owned.iter().all(|rule| rule.line == Some(4) && !rule.is_count_only), "{owned:?}");
    assert_eq!(owned.last().map(|it| (&*it.matches, &*it.action)), Some(("dscp 26", "drop")));
    assert!(filed.is_count_only && filed.entries.len() > 1, "{filed:?}");
    let mut entries = Vec::from_iter(rules.iter().flat_map(|rule| rule.entries.clone()));
    entries.sort();
    assert_eq!(entries, Vec::from_iter(0..entries.len()));
    assert_eq!(filed.hits(&vec![1; entries.len()]), filed.entries.len() as u64);
}
