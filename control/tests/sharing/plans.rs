//! Topology, layers of policy, errors and differences.

use std::path::Path;
use std::sync::Arc;

use heddle_abi::Sizes;
use heddle_control::plan::Plan;
use heddle_driver::config::Config;

use crate::{plan, refusal};

const EXAMPLE: &str = include_str!("../../../packaging/examples/cluster.toml");
const RACKS: &str = "[[rack]]\nname = 'r[1-2]'\nnodes = 'n[1-4]'\n";

fn manual() -> Vec<&'static str> {
    let blocks = include_str!("../../../docs/cluster-policy.md").split("```toml").skip(1);
    blocks.map(|block| block.split_once("```").unwrap().0).collect()
}

#[track_caller]
fn assert_means(text: &str, expected: &str) {
    let [got, expected] = [text, expected].map(|text| {
        Config::parse(text, Path::new("heddle.toml")).unwrap().plan(Sizes::FULL).unwrap()
    });
    assert!(got == expected, "{text}");
}

#[test]
fn ranges_are_dealt_out_in_order_and_nodes_share_their_text() {
    let plan = plan(manual()[0]);
    assert_eq!((plan.racks().len(), plan.node_count()), (500, 20_000));
    assert!(plan.nodes("r002").eq((41..=80).map(|node| format!("gpu{node:05}"))));
    assert_eq!(plan.rack_of("10.0.1.9".parse().unwrap()), Some("r002"));
    assert_eq!(plan.rack_of("10.1.250.0".parse().unwrap()), None);
    assert_eq!(plan.qp_budget("r007"), Some(200_000));

    let [first, last, apart] =
        ["gpu00001", "gpu20000", "gpu00241"].map(|node| plan.policy(node, 7).unwrap());
    assert!(Arc::ptr_eq(&first.common, &last.common) && first.revision == 7);
    assert_means(&apart.common, &format!("{}\n[port.fabric]\ncable = '30m'", first.common));
    assert_eq!(plan.policy("gpu20001", 7), None);
}

#[test]
fn the_longest_prefix_names_the_rack_and_the_node() {
    let plan = plan(EXAMPLE);
    let home = |address: &str| {
        let address = address.parse().unwrap();
        (plan.rack_of(address), plan.node_of(address))
    };
    assert_eq!(home("10.9.0.2"), (Some("vault"), Some("store2")));
    assert_eq!(home("::ffff:10.9.0.7"), (Some("vault"), None));
    assert_eq!(home("fd00::1"), (None, None));
}

#[test]
fn a_narrower_rule_goes_first_and_a_section_can_be_left_out() {
    let policy = plan(manual()[1]).policy("lab1", 1).unwrap();
    let expected = "qos = {}
        rule = [{ match = { dst_ip = '10.2.0.1' }, action = 'forward' },
                { match = { dst_ip = '10.2.0.0/16' }, action = 'drop' }]";
    assert_means(&policy.common, expected);
}

#[test]
fn the_narrowest_level_wins_wherever_it_is_written() {
    let plan = plan(
        "card = [{ serial = 'c[1-4]', node = 'n[1-2]' }, { serial = 'C2', policy.qos.strict = [4] }]
        node = [{ name = 'n1', policy.qos.strict = [3] }]
        rack = [{ name = 'r', nodes = 'n[1-2]', policy.qos.strict = [2] }]
        policy.qos = { strict = [1], trust = 'pcp' }",
    );
    let [first, second] = ["n1", "n2"].map(|node| plan.policy(node, 1).unwrap());
    let [(serial, own)] = &first.cards[..] else { panic!("{first:?}") };
    assert!(serial == "c2" && second.cards.is_empty());
    for (text, strict) in [(own, 4), (&first.common, 3), (&second.common, 2)] {
        assert_means(text, &format!("qos = {{ strict = [{strict}], trust = 'pcp' }}"));
    }
}

#[test]
fn a_file_from_windows_is_the_same_plan() {
    let saved = plan(&format!("\u{FEFF}{}", EXAMPLE.replace('\n', "\r\n")));
    let diff = Plan::diff(Some(&plan(EXAMPLE)), &saved);
    assert!(diff.is_empty() && diff.racks.is_empty(), "{diff:?}");
}

#[test]
fn an_error_names_its_line_and_its_cause() {
    let cases = [
        ("nodez = 'x'", "4:1: unknown field `nodez`"),
        ("[qos]", "4:2: unknown section `qos`"),
        ("[node]\nname = 'n1'", "4:1: write each of these under `[[node]]`"),
        ("policy = 3", "4:10: expected sections of heddle.toml"),
        ("policy.agent = {}", "4:8: `agent` belongs in each node's own"),
        ("policy.qos.trusts = 1", "4:12: unknown field `trusts`"),
        ("without = 'pfc'", "4:11: no wider policy has a section \"pfc\""),
        ("addresses = '10.0.[1-3].0/24'", "4:13: a list of 3 cannot be divided equally among 2"),
        ("addresses = '10.0.[255-256].0'", "4:13: \"10.0.256.0\": expected one IPv4"),
        ("addresses = '10.0.0.[1-2]/24'", "4:13: 10.0.0.0/24 belongs to r1 already"),
        ("[[rack]]\nname = 'r3'", "5:8: there is no rack r3"),
        ("[[rack]]\nname = 'r3'\nnodes = []", "5:8: a rack has at least one node"),
        ("[[rack]]\nname = 'r3'\nnodes = 'n4'", "6:9: node n4 is in rack r2 already"),
        ("[[rack]]\nname = 'r3'\nnodes = 'm[1-200000]'", "6:9: a cluster has at most 200000"),
        ("[[node]]\nname = 'n[1-9999][1-9999]'", "5:8: \"n[1-9999][1-9999]\": a file's lists"),
        ("[[node]]\nname = 'n5'", "5:8: there is no node n5"),
        ("[[node]]\nname = []", "5:8: name at least one"),
        ("[[card]]\nserial = 0x10\nnode = 'n1'", "5:10: expected names in quotes"),
        ("[[card]]\nserial = 'a,a'\nnode = 'n[1-2]'", "5:10: card a is in n1 already"),
        ("[[card]]\nserial = 'a,0x0A'\nnode = 'n[1-2]'", "5:10: card 0x0A is in n1 already"),
        ("[[link]]\nports = 'a:host'", "5:9: a:host: no `[[card]]` has this serial"),
        ("[[card]]\nserial = 'a'\nnode = 'n1'\n[[link]]\nports = 'a:host'", "8:9: a relay needs"),
    ];
    for (more, expected) in cases {
        let error = refusal(&format!("{RACKS}{more}"));
        assert!(error.starts_with(&format!("cluster.toml:{expected}")), "{error}");
    }
    assert!(refusal("").contains("there is no rack"));
    assert!(refusal(&"#".repeat(2 << 20)).contains("at most 1 MiB"));
}

#[test]
fn a_policy_that_only_one_node_cannot_take_names_that_node() {
    let error = refusal(&format!(
        "policy.qos = {{}}\npolicy.pfc.priorities = 3\n{RACKS}
        [[node]]\nname = 'n3'\npolicy.port.fabric.cable = '9km'"
    ));
    assert!(error.starts_with("cluster.toml:2:") && error.ends_with("policy of n3)"), "{error}");
}

#[test]
fn a_diff_has_the_lines_and_whom_they_touch() {
    let old = plan(EXAMPLE);
    let diff = |from, to| Plan::diff(Some(&old), &plan(&EXAMPLE.replace(from, to)));

    let text = diff("250m", "200m").to_string();
    assert!(text.contains("\n-policy.port.fabric.cable = \"250m\"\n+policy"), "{text}");
    assert!(text.ends_with("Touches 1 rack: r8\nChanges 40 nodes: gpu[281-320]\n"), "{text}");

    let renamed = diff("bridge", "span");
    assert_eq!([renamed.racks, renamed.added, renamed.removed], [["vault"], ["span"], ["bridge"]]);
    let budget = diff("200_000", "100_000");
    assert!(budget.racks.len() == 8 && budget.changed.is_empty());
    assert_eq!(diff("02:00:00:00:09:01", "02:00:00:00:09:02").changed, ["bridge"]);
    assert_eq!(diff("\"vault\"", "\"cellar\"").racks, ["cellar", "vault"]);
    assert!(diff("# One rack", "# A rack").to_string().ends_with("gets another policy.\n"));
    assert_eq!(Plan::diff(None, &old).added.len(), 327);
}
