//! The scheduler between two guests of two NUMA nodes each. `scenario/` has the guests' side.

use heddle_control::agent::Flows;
use heddle_sim::live::Command;
use heddle_tests::bed::{Bed, Cards, Folder, Machine, TWO_CARDS};
use serde_json::Value;

use crate::rdma::Transfer;

fn bed(switch: &str, config: &str) -> Bed {
    let folder = Folder::default();
    let cards = Cards::start(folder.path(), &[TWO_CARDS, switch].concat());
    Bed::around(cards, folder, config, Machine::TwoNodes)
}

fn play(bed: &Bed, scenario: &str, server: &str) -> String {
    let command = format!("scenario {scenario}");
    Transfer::start(bed, &command, &format!("{command} {server}")).succeed()
}

fn first_line(output: &str) -> Value {
    serde_json::from_str(output.lines().next().unwrap()).expect(output)
}

#[test]
fn messages_arrive_once_and_in_order() {
    let mut bed = bed("", "");
    for (scenario, server) in
        [("messages", "10.0.0.2"), ("replacement", "fd00::2"), ("closing", "10.0.100.2")]
    {
        play(&bed, scenario, server);
    }
    bed.cards.stop();
}

#[test]
fn a_peer_touches_only_what_was_granted_to_it() {
    let bed = bed("", "");
    play(&bed, "grants", "10.0.0.2");
    bed.guests[0].run("scenario windows");
}

#[test]
fn tenants_share_records_move_and_a_deadlock_is_named() {
    let bed = bed("", "");
    for scenario in ["tenants", "placement", "deadlock"] {
        play(&bed, scenario, "10.0.0.2");
    }
}

#[test]
fn a_schedulers_report_and_its_unpairing_reach_its_agent() {
    let bed = bed("", "");
    for scenario in ["report", "unpairing"] {
        play(&bed, scenario, "10.0.0.2");
    }
}

#[test]
fn qps_on_cut_paths_are_replaced() {
    let bed = bed("[switch]\npaths = [{}, {}, {}, {}]", "");
    bed.cards.order(Command::Cut { path: 0 });
    play(&bed, "cut", "10.0.0.2");
    for path in 1..4 {
        bed.cards.order(Command::Cut { path });
    }
    play(&bed, "unreachable", "10.0.0.2");
}

#[test]
fn marks_that_the_rtl_counts_narrow_a_window() {
    // Each card marks what the VLAN sends over its rate. The far card counts those marks.
    let tenants = r#"
        tenant = [{ name = "plain", vlan = 0 }, { name = "marked", vlan = 100, rate = "5Gbps", burst = "8KB" }]
        port.host.tenants = ["plain", "marked"]"#;
    let bed = bed("", tenants);
    let [plain, marked] = ["10.0.0.2", "10.0.100.2"].map(|server| {
        let record = first_line(&play(&bed, "window", server));
        ["ce_marks", "window"].map(|key| record[key].as_u64().unwrap())
    });
    let Flows { flows } = bed.guests[1].ask("flows --all");
    let counted: u64 = flows.iter().map(|flow| flow.counts.ce_marks).sum();
    assert!(plain[0] == 0 && (1..=counted).contains(&marked[0]), "{plain:?} {marked:?} {counted}");
    assert!(marked[1] < plain[1] / 2, "{plain:?} {marked:?}");
}

#[test]
fn perf_checks_its_data_with_and_without_a_card() {
    let bed = bed("", "");
    bed.guests[1].run("ip link set eth0 mtu 1500");
    let perf = |options: &str| {
        let client = format!("taskset 1 heddle perf 10.0.0.2 --timeout 8s -n 10 {options}");
        Transfer::start(&bed, "taskset 1 heddle perf --timeout 8s >/dev/null 2>&1", &client)
            .succeed()
    };
    for test in ["write", "read --agent /run/heddle.sock", "send"] {
        let output = perf(&format!("--size 20KB --depth 4 --json --test {test}"));
        let report = first_line(&output);
        let moved =
            report["qps"].as_array().unwrap().iter().map(|qp| qp["bytes"].as_u64().unwrap());
        assert_eq!(moved.sum::<u64>(), 200_000, "{output}");
        assert!(report["bandwidth"]["average_mib_per_s"].as_f64().unwrap() > 0.0);
    }
    assert!(perf("--size 2 --latency").contains("t_typical[usec]"));
    let (status, output) = bed.guests[0].spawn("heddle perf --device mlx5_9").finish();
    assert!(status == 1 && output.contains("no device \"mlx5_9\""), "{output}");
}
