//! Leaders and members of etcd that die, freeze or are cut off.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::Stdio;

use super::proxy::Proxy;
use super::site::{Site, TERMS, await_rules, document};
use crate::support::{assert_has, until};

#[track_caller]
fn await_leader(site: &Site, name: &str) {
    until(name, || site.json("status")["leader"] == name);
}

#[track_caller]
fn await_revision(site: &Site, revision: u64) {
    until("the revision", || site.json("status")["revision"] == revision);
}

#[test]
fn an_operator_who_names_only_a_standby_is_told_at_once() {
    let (site, _etcd) = Site::with_etcd(1);
    let first = site.orchestrator("first");
    first.await_log("leading");
    let _second = site.orchestrator("second");
    let mut command = site.folder.heddle("policy status --orchestrator unix:second");
    let mut operator = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let news = BufReader::new(operator.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert_has(&news, "waiting up to 30s for a leader (unix:second: it does not lead)");
    drop(first);
    assert!(operator.wait().unwrap().success());
}

#[test]
fn an_acknowledged_change_goes_on_when_both_of_its_leaders_are_killed() {
    let (site, _etcd) = Site::with_etcd(1);
    let mut first = site.orchestrator("first");
    first.await_log("leading");
    let second = site.orchestrator("second");
    let mut leader = site.controller("a", &[&first, &second]);
    leader.await_log("leading");
    let standby = site.controller("a", &[&first, &second]);
    let nodes = ["a1", "a2"].map(|name| site.node(name, &[&leader, &standby]));
    site.await_nodes(2);

    assert_has(&site.apply(1, "--watch 2s --patience 120s --no-wait", 0), "is on trial");
    first.process.kill();
    leader.process.kill();
    await_leader(&site, "second");
    await_revision(&site, 1);
    assert_eq!(nodes.each_ref().map(|node| node.rules()), [1, 1]);
}

#[test]
fn a_leader_that_is_cut_off_or_frozen_gives_way_and_can_lead_again() {
    let (site, etcd) = Site::with_etcd(1);
    let member: SocketAddr = etcd.urls()[0].trim_start_matches("http://").parse().unwrap();
    let proxy = Proxy::start(&site.runtime, member);
    let first = site
        .role(&format!("orchestrator --name first --socket first --etcd http://{}", proxy.address));
    first.await_log("leading");
    let second = site.orchestrator("second");
    let (_controllers, nodes) = site.racks(&[&first, &second]);

    // The change reaches the old leader, whose write arrives only when it has been deposed.
    proxy.cut(true);
    site.apply(1, TERMS, 0);
    await_leader(&site, "second");
    first.await_log("no longer leading");
    site.apply(2, TERMS, 0);
    proxy.cut(false);

    second.process.freeze().unwrap();
    await_leader(&site, "first");
    assert_eq!(site.policy("show", 0), document(2));
    site.await_nodes(4);
    site.apply(3, TERMS, 0);
    second.process.thaw().unwrap();
    second.await_log("no longer leading");
    assert_eq!(site.json("status")["revision"], 3);
    await_rules(&nodes, 3);
}

#[test]
fn no_change_is_lost_when_a_member_of_etcd_is_frozen_or_killed() {
    let (site, mut etcd) = Site::with_etcd(3);
    let orchestrator = site.orchestrator("first");
    let (_controllers, nodes) = site.racks(&[&orchestrator]);
    let no_wait = format!("{TERMS} --no-wait --no-trial");
    for revision in [1, 2] {
        let mut leader = None;
        until("etcd's leader", || {
            leader = site.runtime.block_on(etcd.leader());
            leader.is_some()
        });
        let member = &mut etcd.members[leader.unwrap()];
        site.apply(revision, &no_wait, 0);
        if revision == 1 {
            member.freeze().unwrap()
        } else {
            member.kill()
        }
        await_revision(&site, revision as u64);
        await_rules(&nodes, revision);
        etcd.restart(leader.unwrap()).unwrap();
    }
}

#[test]
fn nodes_keep_their_policy_while_all_is_down_and_when_the_store_is_empty() {
    let (site, mut etcd) = Site::with_etcd(1);
    let mut first = site.orchestrator("first");
    first.await_log("leading");
    let second = site.role(&format!(
        "orchestrator --name second --socket second --etcd-prefix /other {}",
        site.store
    ));
    let proxy = Proxy::start(&site.runtime, second.listen);
    proxy.cut(true);
    let above = format!("--orchestrator {},{}", first.listen, proxy.address);
    let controller = site.role(&format!("controller --rack a {above} {}", site.store));
    let nodes = [site.node("a1", &[&controller])];
    let site = Site { operator: "--orchestrator unix:first".into(), ..site };
    site.await_nodes(1);
    site.apply(1, TERMS, 0);

    etcd.members[0].kill();
    until("the node to be alone", || nodes[0].has_logged("lost the controller"));
    assert_eq!(nodes[0].rules(), 1);
    etcd.restart(0).unwrap();
    site.await_nodes(1);
    assert_eq!(site.policy("show", 0), document(1));

    first.process.terminate().unwrap();
    assert_eq!(first.exit_code(), Some(0));
    assert!(!site.folder.path("first").exists());
    proxy.cut(false);
    let site = Site { operator: "--orchestrator unix:second".into(), ..site };
    site.await_nodes(1);
    assert_has(&site.policy("status", 0), "a up none 0 of 0 - - a1");
    assert_eq!((nodes[0].rules(), nodes[0].agent.revision()), (1, 1));
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn the_benchmark_runs_a_small_cluster_through_all_of_its_faults() {
    let printed = Site::new().run("bench control --agents 80 --window 3 --json", 0);
    let results: serde_json::Value = serde_json::from_str(printed.lines().next().unwrap()).unwrap();
    assert_eq!([&results["agents"], &results["lost_changes"]], [80, 0]);
    for key in ["rollout_s", "top_traffic_share", "failover_s"] {
        assert!(results[key].as_f64().unwrap() > 0.0, "{key}");
    }
}
