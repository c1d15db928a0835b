//! What the command prints, and what its options change.

use heddle_sim::bench::Engine;
use heddle_sim::fabric::keys::KEYS;
use heddle_sim::fabric::settings::Settings;
use serde_json::{Value, json};

use super::SMALL;
use crate::support::Folder;

fn column(results: &Value, key: &str) -> Value {
    results["runs"].as_array().unwrap().iter().map(|run| run.get(key).unwrap().clone()).collect()
}

fn number(results: &Value, run: usize, key: &str) -> f64 {
    results["runs"][run][key].as_f64().unwrap()
}

#[test]
fn each_run_has_the_keys_that_scripts_use() {
    let results = Folder::of("fabric").json(&format!("{SMALL} --seeds 2"));
    assert_eq!(column(&results, "balance"), json!(["ecmp", "ecmp", "heddle", "heddle"]));
    assert_eq!(column(&results, "seed"), json!([1, 2, 1, 2]));
    for key in ["reordered", "retransmitted", "dropped", "unfinished"] {
        assert_eq!(column(&results, key), json!([0, 0, 0, 0]), "{key}");
    }
    for run in 0..4 {
        // 100 KB take 8 us at 100 Gb/s, and each of four links 1 us each way.
        assert!((16.0..20.0).contains(&number(&results, run, "ideal_us")));
        assert!(number(&results, run, "makespan_us") >= number(&results, run, "ideal_us"));
    }
}

#[test]
fn a_run_depends_only_on_its_balancer_and_seed() {
    let folder = Folder::of("fabric");
    let all = format!("{SMALL} --balance packet-spray,ECMP,ecmp --seed 5 --seeds 3");
    let results = folder.json(&format!("{all} --jobs 1"));
    assert_eq!(folder.json(&format!("{all} --jobs 4")), results);
    assert_eq!(column(&results, "seed"), json!([5, 6, 7, 5, 6, 7]));
    let alone = folder.json(&format!("{SMALL} --balance ecmp --seed 6"));
    assert_eq!(alone["runs"], json!([results["runs"][4]]));
}

#[test]
fn the_table_has_the_mean_and_the_range_of_the_runs() {
    let folder = Folder::of("fabric");
    let arguments =
        "--topology leaf-spine:4x4x4 --workload permutation:100KB --balance ecmp --seeds 6";
    let results = folder.json(arguments);
    let mut times = Vec::from_iter((0..6).map(|run| number(&results, run, "makespan_us")));
    let mean = times.iter().sum::<f64>() / 6.0;
    times.sort_by(f64::total_cmp);
    assert!(times[0] < times[5]);
    let (text, notes) = folder.run(arguments, 0);
    let row = text.lines().find(|line| line.starts_with("ecmp")).unwrap();
    let expected = [mean, times[0], times[5], number(&results, 0, "ideal_us")];
    let cells = Vec::from_iter(row.split_whitespace().skip(1).take(4));
    assert_eq!(cells, expected.map(|us| format!("{us:.1}")));
    assert!(!notes.contains("warning"), "{notes}");
}

#[test]
fn the_options_of_a_scenario_reach_the_run() {
    let folder = Folder::of("fabric");
    let flow = |options: &str, key: &str| {
        let flow = "--topology leaf-spine:2x2x2 --workload flow:400KB --balance ecmp";
        number(&folder.json(&format!("{flow} {options}")), 0, key)
    };
    assert_eq!(flow("", "data_packets"), 98.0);
    assert_eq!(flow("--preset conweave-ns3", "data_packets"), 400.0);
    assert_eq!(flow("--preset conweave-ns3 --set pfc=0,mtu=2000", "data_packets"), 200.0);
    assert!(flow("--link host0:rate=10G", "makespan_us") > 320.0);
    assert!(flow("--link all:loss=2%", "retransmitted") > 0.0);
    assert_eq!(flow("--workload incast:1KB", "messages"), 4.0);
}

#[test]
fn a_run_that_is_stopped_claims_no_makespan() {
    let (folder, arguments) =
        (Folder::of("fabric"), format!("{SMALL} --balance ecmp --until 10us"));
    assert_eq!(column(&folder.json(&arguments), "unfinished"), json!([4]));
    let (text, _) = folder.run(&arguments, 0);
    let row = text.lines().find(|line| line.starts_with("ecmp")).unwrap();
    assert_eq!(row.split_whitespace().nth(1), Some("-"));
    assert!(text.contains("Seed 1 stopped at 10.0 us, with 4 of 4 messages left"), "{text}");
}

#[test]
fn a_deadlock_is_named_by_its_cycle() {
    let links = (0..5).flat_map(|n| [(n, 5 + n), (5 + n, 5 + (n + 1) % 5)]);
    let links: String = links.map(|(a, b)| format!("{a} {b} 100Gbps 1us 0\n")).collect();
    let folder = Folder::of("fabric").with("ring", format!("10 5 10\n5 6 7 8 9\n{links}"));
    let arguments = "--topology ring --workload permutation:20MB,shift=2 --balance ecmp \
                     --set kmin=1GB,kmax=1GB";
    let (text, _) = folder.run(arguments, 0);
    let line = text.lines().find(|line| line.contains("PFC deadlock on priority 3")).unwrap();
    assert_eq!(line.matches(" -> ").count(), 5, "{line}");
    assert!(line.contains("switch9 -> switch5"), "{line}");
}

#[test]
fn only_the_chosen_hosts_have_cards() {
    let folder =
        Folder::of("fabric").with("drop.toml", "[[rule]]\nmatch = {}\naction = \"drop\"\n");
    let unfinished = |cards: &str| {
        let flow = "--topology leaf-spine:2x2x2 --workload flow:1KB,from=3,to=0";
        column(&folder.json(&format!("{flow} --config drop.toml --cards {cards}")), "unfinished")
    };
    assert_eq!(unfinished("1-2"), json!([0, 0]));
    assert_eq!(unfinished("0+2"), json!([0, 1]));
}

#[test]
fn cards_on_the_rtl_work_or_are_refused() {
    let (folder, arguments) = (Folder::of("fabric"), format!("{SMALL} --cards 0-2 --rtl-cards 1"));
    if !Engine::BUILT.contains(&Engine::Rtl) {
        return assert!(folder.refusal(&arguments).contains("no RTL engine"));
    }
    let results = folder.json(&arguments);
    assert_eq!([&results["model_cards"], &results["rtl_cards"]], [2, 1]);
    assert_eq!(column(&results, "unfinished"), json!([0, 0]));
}

#[test]
fn links_that_suit_no_card_leave_only_ecmp_by_default() {
    let (folder, arguments) = (Folder::of("fabric"), format!("{SMALL} --link all:rate=400G"));
    assert_eq!(column(&folder.json(&arguments), "balance"), json!(["ecmp"]));
    assert!(folder.run(&arguments, 0).1.contains("only ecmp is run"));
    assert!(folder.refusal(&format!("{arguments} --balance heddle")).contains("100 Gb/s"));
}

#[test]
fn the_manual_has_each_setting_of_each_preset() {
    let manual = include_str!("../../../docs/fabric.md");
    for key in KEYS {
        let values = Settings::PRESETS.map(|(_, preset)| key.text(&preset).unwrap_or("-".into()));
        let row = format!("| `{}` | {} |", key.name, values.join(" | "));
        assert!(manual.contains(&row), "{row}");
    }
}
