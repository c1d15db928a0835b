mod listing;
mod lossless;
mod manual;
mod neighbours;
mod relay;
mod rerouting;
mod rules;
mod spray;
mod tenants;

use std::path::Path;

use heddle_abi::{Policy, Sizes};

use super::{Config, Plan};

fn plan_for(text: &str, sizes: Sizes) -> Result<Plan, String> {
    let config = Config::parse(text, Path::new("heddle.toml"));
    config.and_then(|config| config.plan(sizes)).map_err(|error| error.to_string())
}

#[track_caller]
fn plan(text: &str) -> Plan {
    plan_for(text, Sizes::FULL).unwrap()
}

#[track_caller]
fn policy(text: &str) -> Policy {
    plan(text).policy
}

/// Asserts that the text is refused at the place of its `^`, for a cause that holds `expected`.
#[track_caller]
fn refused(marked: &str, expected: &str) {
    let (before, _) = marked.split_once('^').unwrap();
    let (line, last) = before.split('\n').enumerate().last().unwrap();
    let place = format!("heddle.toml:{}:{}: ", line + 1, last.len() + 1);
    let error = plan_for(&marked.replace('^', ""), Sizes::FULL).map(|_| ()).expect_err(marked);
    assert!(error.starts_with(&place) && error.contains(expected), "{place}{expected}\n{error}");
}

#[test]
fn an_empty_file_is_a_wire() {
    assert_eq!(plan(""), Plan::default());
    assert_eq!(Config::default().plan(Sizes::SMALL).unwrap(), Plan::default());
}

#[test]
fn every_section_refuses_unknown_keys() {
    for heading in [
        "",
        "[port]",
        "[port.host]",
        "[qos]",
        "[pfc]",
        "[ecn]",
        "[ecn.priority.3]",
        "[cnp]",
        "[[tenant]]",
        "[isolation]",
        "[relay]",
        "[[relay.route]]",
        "[[relay.node]]",
        "[spray]",
        "[suppression]",
        "[[neighbour]]",
        "[[rule]]",
        "[rule_defaults]",
    ] {
        refused(&format!("{heading}\n^colour = 1"), "unknown field `colour`, expected");
    }
}

#[test]
fn an_error_is_one_short_line_whatever_it_quotes() {
    refused(r#"^"a\n\u001b" = 1"#, r"unknown field `a\n\u{1b}`");
    let long = format!("port.host.mtu = {:?}", [1500; 10_000]);
    let error = plan_for(&long, Sizes::FULL).unwrap_err();
    assert!(error.len() < 1100 && error.ends_with("expected an MTU from 68 to 9216"), "{error}");
}

#[test]
fn a_name_has_a_limit() {
    let tenant = |bytes| format!("[[tenant]]\nvlan = 1\nname = ^'{}'", "n".repeat(bytes));
    assert_eq!(plan(&tenant(255).replace('^', "")).tenants[0].name.len(), 255);
    refused(&tenant(256), "a name has at most 255 bytes");
}
