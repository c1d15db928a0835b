use heddle_abi::Sizes;

use super::{plan, plan_for, policy, refused};

const LOSSLESS: &str = "qos.dscp2prio.26 = 3\npfc.priorities = 3\n";

fn tenant(name: &str, keys: &str) -> String {
    format!("[[tenant]]\nname = '{name}'\n{}\n", keys.replace("; ", "\n"))
}

fn red(keys: &str) -> String {
    tenant("red", &format!("vlan = 1; {keys}"))
}

#[test]
fn a_card_holds_31_tenants() {
    let all = String::from_iter((1..=31).map(|n| tenant(&format!("t{n}"), &format!("vlan = {n}"))));
    let policy = policy(&all);
    assert_eq!((policy.sources.len(), policy.destinations.len()), (36, 31));
    assert_eq!((policy.sources[30].outcome.tenant, policy.guards.len()), (31, 59));
    refused(&format!("{all}^{}", tenant("x", "vlan = 32")), "32 tenants, but a card holds 31");
}

#[test]
fn a_card_holds_59_prefixes() {
    let with = |count| {
        let prefixes = Vec::from_iter((0..count).map(|n| format!("10.{n}.0.0/16")));
        red(&format!("prefixes = {prefixes:?}"))
    };
    assert_eq!(policy(&with(59)).sources.len(), 64);
    refused(
        &format!("^{}", with(60)),
        "needs 65 source entries, but a card holds 64: 60 are the tenants', and 5 check the host's",
    );
    let many = Vec::from_iter(1..4000);
    let product = tenant("red", &format!("vlan = {many:?}; pkey = {many:?}"));
    refused(&format!("^{product}"), "needs 15992001 source entries");
}

#[test]
fn tenants_that_a_frame_could_both_name_are_refused() {
    for (a, b, differ) in [
        ("vlan = 1", "vlan = 2", true),
        ("vlan = 1; prefix = '10.0.0.0/8'", "vlan = 2; prefix = '10.0.0.0/8'", true),
        ("prefix = '10.0.0.0/8'; pkey = 1", "prefix = '10.0.0.0/8'; pkey = 2", true),
        ("prefix = '0.0.0.0/0'", "prefix = '::/0'", true),
        ("vlan = [1, 2]", "vlan = [2, 3]", false),
        ("vlan = 1", "prefix = '10.0.0.0/8'", false),
        ("prefix = '10.0.0.0/8'", "prefix = '10.1.0.0/16'", false),
        ("pkey = 0x8001", "pkey = 0x0001", false),
        ("prefix = '10.0.0.0/8'; pkey = 1", "prefix = '10.0.0.0/8'", false),
    ] {
        let (a, b) = (tenant("a", a), tenant("b", b));
        if differ {
            assert_eq!(plan(&(a + &b)).tenants.len(), 2);
        } else {
            refused(&format!("{a}^{b}"), "so a frame could be either's");
        }
    }
}

#[test]
fn an_allowance_that_no_frame_could_use_is_refused() {
    let pair =
        |a: &str, b| format!("^{}{}", tenant("a", &format!("{a}; allow = 'B'")), tenant("b", b));
    refused(&pair("vlan = 1", "vlan = 2"), r#"on VLAN 2, which it needs to reach "b" there"#);
    refused(&pair("pkey = 1", "pkey = 2"), "share no partition");
}

#[test]
fn quotas_are_flows_or_a_share_of_the_table() {
    let text = red("quota = '25 %'") + &tenant("blue", "vlan = 2; quota = 200");
    let plan = plan_for(&text, Sizes::SMALL).unwrap();
    assert_eq!(Vec::from_iter(plan.tenants.iter().map(|t| t.quota)), [Some(64), Some(200)]);
    assert!(plan.warnings(Sizes::SMALL)[0].contains("add up to 264 flows"));
}

#[test]
fn every_rate_is_kept_to_a_thousandth() {
    for megabits in [1, 7, 100, 2500, 25_000, 99_999, 100_000] {
        let limit = policy(&red(&format!("rate = '{megabits}Mbps'"))).settings.rates[1];
        let ns = 4120.0 * 8e3 / f64::from(megabits);
        assert!((limit.cost(4096) as f64 / 64.0 / ns - 1.0).abs() < 1e-3, "{megabits}");
        assert!(limit.mark_ns < limit.drop_ns && limit.drop_ns < 1 << 28 && limit.pauses == 0);
    }
    let limit = policy(&red("rate = '8G'; burst = '10KB'; limit = '50KB'")).settings.rates[1];
    assert_eq!((limit.mark_ns, limit.drop_ns), (10_000, 50_000));
}

#[test]
fn an_owner_is_paused_early_enough_for_what_is_in_flight() {
    let owner = |limit| LOSSLESS.to_owned() + &red(&format!("owns_priority = 3; {limit}"));
    for limit in ["200KB", "1MB"] {
        let limit = policy(&owner(format!("rate = '8G'; limit = '{limit}'"))).settings.rates[1];
        assert_eq!(limit.pauses, 1 << 3);
        assert!(limit.mark_ns <= limit.pause_ns && limit.pause_ns + 129_000 <= limit.drop_ns);
    }
    refused(
        &owner("limit = '100KB'; rate = ^'8G'".into()),
        "only 75000 above `burst`: raise `limit`",
    );
    refused(&owner("rate = ^'1Mbps'".into()), "raise `rate`");
}

#[test]
fn ownership_takes_a_rule_for_each_block_of_dscps() {
    let rules = |map| {
        policy(&format!("qos = {map}\npfc.priorities = 3\n{}", red("owns_priority = 3")))
            .rules
            .len()
    };
    assert_eq!(rules("{}"), 2);
    assert_eq!(rules("{ dscp2prio = { 24 = 3, 26 = 3, 27 = 3 } }"), 4);
    let filed = "[[rule]]\naction = 'mirror'\n".repeat(32);
    refused(&format!("{LOSSLESS}{}{filed}", red("owns_priority = ^3")), "needs 66 rule entries");
}

#[test]
fn each_mistake_names_its_place_and_cause() {
    let owner = red("owns_priority = ^3");
    for (text, expected) in [
        (format!("^{}", tenant("red", "")), "nothing names it"),
        (tenant("red", "vlan = ^[]"), "empty list"),
        (tenant("red", "vlan = ^4095"), "expected a VLAN id from 0 to 4094"),
        (tenant("red", "pkey = ^0x8000"), "partition 0 is invalid"),
        (tenant("red", "prefixes = ^['10.0.0.0/255.0.255.0']"), "the mask has a gap"),
        ("[[tenant]]\nname = ^7".into(), "expected a name"),
        ("[[tenant]]\nvlan = 1\nname = ^'Outside'".into(), "is taken"),
        (red("") + "[[tenant]]\nname = ^'RED'\nvlan = 2", "is taken"),
        (red("allow = ^['rde']"), r#"there is no tenant "rde": use outside, red"#),
        (red("quota = ^-1"), "a number of flows from 0 to 131072"),
        (red("rate = ^25"), "a rate from 1Mbps to 100Gbps"),
        (red("rate = ^'200G'"), "a rate from 1Mbps to 100Gbps"),
        (red("rate = ^'3GB/s'"), "could mean bytes"),
        (red("rate = ^'1G'; burst = '2MB'; limit = '1MB'"), "is above `limit`"),
        (red("rate = ^'1M'; limit = '1MB'"), "at most 33554 bytes"),
        (format!("^{}", red("burst = 1")), "need a `rate`"),
        (owner.clone(), "cannot be paused"),
        (format!("qos.trust = 'pcp'\npfc.priorities = 3\n{owner}"), r#"only with trust = "dscp""#),
        ("qos = {}\npfc.priorities = 0\n".to_owned() + &red("owns_priority = ^0"), "everyone's"),
        (format!("{LOSSLESS}{}{owner}", tenant("a", "vlan = 2; owns_priority = 3")), "already"),
        ("^[isolation]".into(), "until there is a [[tenant]]"),
        (red("[isolation]; allow = ^['vxlan', 'smtp']"), r#""smtp": expected one of rocev1,"#),
        (red("^[isolation]; allow = 'third-tag'"), r#"allow "second_tag" too"#),
        (red("[port.host]; tenants = ^'blue'"), "there is no tenant"),
        (red("[port.host]; tenants = ^'outside'"), "in `prefixes`"),
        (red("[port.fabric]; tenants = ^'red'"), "faces the fabric"),
        ("port.host.prefixes = ^'10.0.0.0/8'".into(), "only once there is a [[tenant]]"),
        (red("prefix = '10.1.0.0/16'; [port.host]; prefixes = ^'10.0.0.0/8'"), "not outside all"),
    ] {
        refused(&text, expected);
    }
}
