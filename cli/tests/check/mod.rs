//! `heddle check`.

use serde_json::{Value, json};

use crate::support::Folder;

const LOSSLESS: &str = r#"
[port.host]
cable = "3m"
[qos]
dscp2prio = { 26 = 3, 48 = 6 }
[pfc]
priorities = [3]
[ecn]
[[tenant]]
name = "007"
vlan = 100
quota = "25%"
"#;

/// Standard output and standard error of a run that exits with `code`.
fn check(text: &str, arguments: &str, code: i32) -> (String, String) {
    Folder::of("check").with("heddle.toml", text).run(arguments, code)
}

#[test]
fn it_shows_thresholds_and_entries() {
    let (json, warnings) = check(LOSSLESS, "heddle.toml --json", 0);
    let json: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(warnings, "");
    assert_eq!(json["tenants"], json!([{ "name": "007", "quota": 32_768 }]));
    assert_eq!(json["entries"]["destinations"], 1);
    assert_eq!(json["priorities"][3]["dscps"], json!([26]));
    assert_eq!(json["priorities"][3]["kmax"], 400_000);
    assert_eq!(json["priorities"][6]["share"], Value::Null);
    let [host, fabric] = ["host", "fabric"].map(|port| &json["buffers"][port]["headroom"]);
    assert!(host.as_u64() < fabric.as_u64());

    let (text, _) = check(LOSSLESS, "heddle.toml", 0);
    let has_row = |row: &str| text.lines().any(|line| line.split_whitespace().eq(row.split(' ')));
    assert!(
        has_row("heddle.toml: accepted") && has_row("0 0-25,27-47,49-63 off 14.3% - -"),
        "{text}"
    );
    assert!(has_row(&format!("headroom {host} {fabric}")) && has_row("007 1 32768"), "{text}");
}

#[test]
fn it_shows_spraying() {
    let spray = |text: &str| {
        serde_json::from_str::<Value>(&check(text, "heddle.toml --json", 0).0).unwrap()["spray"]
            .take()
    };
    assert_eq!(spray(LOSSLESS), Value::Null);
    let text =
        format!("{LOSSLESS}[spray]\nprefixes = ['10.0.0.0/8', 'fd00::/16']\nsettle = '50us'");
    let expected = json!({
        "priority": 3, "prefixes": 2, "pairs": 1024, "fabric_mtu": 4180,
        "patience_us": 100, "settle_us": 50, "silence_us": 10_000,
    });
    assert_eq!(spray(&text), expected);
    let (text, _) = check(&text, "heddle.toml", 0);
    assert!(text.lines().any(|line| line.split_whitespace().eq(["settle", "50us"])), "{text}");
}

#[test]
fn an_empty_file_is_a_wire() {
    assert!(check("", "heddle.toml", 0).0.starts_with("heddle.toml: accepted: the card is a wire"));
}

#[test]
fn it_warns_of_marking_that_comes_too_late() {
    let late = LOSSLESS.replace("[ecn]", "[ecn]\nkmin = '2MB'\nkmax = '3MB'");
    assert!(
        check(&late, "heddle.toml", 0).1.contains("warning: heddle.toml: priority 3 is paused")
    );
}

#[test]
fn a_refusal_is_bad_input() {
    for (text, file, expected) in [
        (LOSSLESS.replace("3m", "5km"), "heddle.toml", "heddle.toml:6:1: the host port's buffer"),
        (LOSSLESS.replace("3m", "3 miles"), "heddle.toml", r#"heddle.toml:3:9: "3 miles": "#),
        (String::new(), "missing.toml", "missing.toml: cannot read"),
    ] {
        let (stdout, stderr) = check(&text, &format!("{file} --json"), 2);
        assert!(stdout.is_empty() && stderr.contains(expected), "{stderr}");
    }
}

#[test]
fn a_value_of_the_wrong_kind_is_refused_with_its_spelling() {
    for (text, advice) in [
        ("cluster.insecure = 'true'", "write it without quotes"),
        ("agent.history = 2000000", "write it in quotes"),
        ("cluster.controllers = 'top:9794'", "write it as a list"),
    ] {
        let (_, refusal) = check(text, "heddle.toml", 2);
        assert!(refusal.contains(advice), "{refusal}");
    }
}
