//! Real metrics, the alert rules and the Grafana dashboard, before `promtool`.

use std::collections::BTreeSet;
use std::fs;
use std::process::{Command, Stdio};

use heddle_control::observe::NodeView;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::world::{World, peer, report};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../monitoring");
const ALERTS: &str = include_str!("../../../monitoring/alerts.yml");
const LEVELS: [&str; 3] = ["card", "node", "rack"];

fn promtool(arguments: &[&str], input: impl Into<Stdio>) {
    let output = Command::new("promtool").args(arguments).current_dir(FOLDER).stdin(input).output();
    let output = output.expect("promtool is missing: run scripts/install promtool");
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&said));
}

fn file(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    file
}

/// Those of an agent, a controller and the orchestrator.
fn metrics(prefix: &str) -> [String; 3] {
    let mut world = World::new(3, 4, prefix);
    world.run(2);
    let agent = world.agents[&world.name(world.lossy)].metrics();
    [agent, world.racks[0].metrics(world.now), world.cluster.metrics(world.now)]
        .map(|metrics| metrics.gauge("leader", "Whether it leads.", 1.0).to_string())
}

fn names(text: &str) -> BTreeSet<&str> {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    words.filter(|word| word.starts_with("heddle_")).collect()
}

fn assert_names_real_metrics(text: &str) {
    let all = metrics("").concat();
    let samples = String::from_iter(all.split_inclusive('\n').filter(|it| !it.starts_with('#')));
    assert!(!names(text).is_empty());
    assert_eq!(&names(text) - &names(&samples), BTreeSet::new());
}

#[test]
fn every_level_passes_promtool_whatever_its_names() {
    for text in metrics("a\"} 1\nheddle_forged{b=\"\\") {
        promtool(&["check", "metrics"], file(&text).reopen().unwrap());
        assert!(text.contains(r#"="a\"} 1\nheddle_forged{b=\"\\"#));
        assert!(!text.contains("\nheddle_forged"));
    }
}

#[test]
fn counters_are_in_base_units_and_no_series_comes_of_a_peer() {
    let text = |peers| {
        let mut report = report((0, 0), (0..peers).map(|node| peer((1, node))).collect());
        report.cards[0].totals.paused_us = 250_000;
        report.cards[0].links[1] = false;
        let (mut view, now) = (NodeView::new("gpu"), std::time::Instant::now());
        view.hear(&report, now);
        view.hear(&report, now);
        view.metrics().to_string()
    };
    assert_eq!(text(1).lines().count(), text(64).lines().count());
    for line in [
        r#"heddle_card_sent_bytes_total{card="XFL000000"} 5000000000.0"#,
        r#"heddle_card_paused_seconds_total{card="XFL000000"} 0.5"#,
        r#"heddle_card_round_trip_seconds{card="XFL000000"} 0.000008"#,
        r#"heddle_card_link_up{card="XFL000000",port="host"} 1.0"#,
        r#"heddle_card_link_up{card="XFL000000",port="fabric"} 0.0"#,
    ] {
        assert!(text(1).lines().any(|it| it == line), "{line} is not in {}", text(1));
    }
}

#[test]
fn each_alert_names_real_metrics_and_passes_its_cases() {
    assert_names_real_metrics(ALERTS);
    promtool(&["check", "rules", "alerts.yml"], Stdio::null());
    promtool(&["test", "rules", "alerts.test.yml"], Stdio::null());
    let cases = include_str!("../../../monitoring/alerts.test.yml");
    for alert in ALERTS.lines().filter_map(|line| line.trim().strip_prefix("- alert: ")) {
        assert!(cases.contains(&format!("'ALERTS{{alertname=\"{alert}\"")), "{alert} has no case");
    }
}

#[test]
fn each_grafana_query_parses_and_names_real_metrics_at_every_level() {
    let board: Value =
        serde_json::from_str(include_str!("../../../monitoring/grafana.json")).unwrap();
    let targets =
        board["panels"].as_array().unwrap().iter().flat_map(|it| it["targets"].as_array().unwrap());
    let queries = targets.flat_map(|target| {
        let query = target["expr"].as_str().unwrap();
        let query = query.replace("$__rate_interval", "1m").replace("$__range", "1h");
        LEVELS.map(|level| query.replace("${level}", level))
    });
    let rule = |(query, index)| json!({"record": format!("query:{index}"), "expr": query});
    let rules = Vec::from_iter(queries.zip(0..).map(rule));
    let rules = json!({"groups": [{"name": "grafana", "rules": rules}]}).to_string();
    assert_names_real_metrics(&rules);
    promtool(&["check", "rules", file(&rules).path().to_str().unwrap()], Stdio::null());
}

#[test]
fn the_manual_lists_every_metric() {
    let manual = include_str!("../../../docs/monitoring.md");
    for name in names(&metrics("").concat()) {
        let of_level =
            LEVELS.iter().find_map(|level| name.strip_prefix(&format!("heddle_{level}_")));
        let is_listed = |name| manual.contains(&format!("`{name}`"));
        assert!(is_listed(name) || of_level.is_some_and(is_listed), "{name}");
    }
}
