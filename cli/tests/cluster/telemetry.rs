//! What goes up the links, and the questions that come down.

use std::future::pending;
use std::sync::Arc;
use std::time::Instant;

use heddle_control::cluster::store::Memory;
use heddle_control::cluster::{Controller, Log, Orchestrator, RoleSettings, UplinkSettings};
use heddle_control::monitor::Source;
use heddle_control::observe::{Place, Scope};
use heddle_control::sharing::{Client, Listing, SchedulerReport, Wait};
use heddle_scheduler::policy::deadlock::Cause;
use heddle_scheduler::report::Identity;

use super::node::Node;
use super::site::{Role, Site, TERMS, document};
use crate::support::{assert_has, http_get, until};

impl Role {
    fn metrics(&self) -> String {
        http_get(&self.http.to_string(), "/metrics", "")
    }
}

#[test]
fn leaders_and_standbys_serve_metrics_that_promtool_accepts() {
    let (site, _etcd) = Site::with_etcd(1);
    let first = site.orchestrator("first");
    let ([a, _b], _nodes) = site.racks(&[&first]);
    let second = site.orchestrator("second");
    site.apply(1, TERMS, 0);
    for (role, line) in
        [(&first, "heddle_policy_revision 1"), (&a, "node=\"a2\""), (&second, "heddle_leader 0")]
    {
        until(line, || role.metrics().contains(line));
        site.folder.write("page", role.metrics());
        let page = std::fs::File::open(site.folder.path("page")).unwrap();
        let checked =
            site.folder.program("promtool", "check metrics").stdin(page).output().unwrap();
        assert!(checked.status.success(), "{}", String::from_utf8_lossy(&checked.stderr));
    }
}

#[test]
fn a_cluster_in_one_process_answers_a_drill_down_from_its_top() {
    let (site, store) = (Site::new(), Memory::default());
    let (top, controller) = site.runtime.block_on(async {
        let (settings, log): (_, Log) = (RoleSettings::default(), Arc::new(|_| ()));
        let socket = site.folder.path("first");
        let orchestrator =
            Orchestrator::bind(settings.clone(), Some(&socket), log.clone()).await.unwrap();
        let above = vec![orchestrator.address().into()];
        let controller = Controller::bind("a", above, settings, log).await.unwrap();
        let handles = (orchestrator.status(), controller.address());
        tokio::spawn(orchestrator.run(store.clone(), pending()));
        tokio::spawn(controller.run(store, pending()));
        handles
    });
    let node = Node::start(&site.runtime, "a1", UplinkSettings::local("a", &[controller]));
    site.await_nodes(1);
    site.apply(1, TERMS, 0);

    let picture = |scope| site.runtime.block_on(top.picture(Some(scope)));
    for scope in [Scope::Cluster, Scope::Rack("a".into()), Scope::Node("a1".into())] {
        let to_b = |it: &heddle_control::observe::Path| matches!(&it.to, Place::Rack(rack) | Place::Abroad(rack, _) if &**rack == "b");
        until("a path to rack b", || {
            picture(scope.clone()).is_ok_and(|it| it.scope == scope && it.paths.iter().any(to_b))
        });
    }
    assert_has(&picture(Scope::Node("a2".into())).unwrap_err(), "node a2 is not connected");
    assert_has(&site.policy("regions b", 1), "no controller of rack b is connected");
    assert_has(&site.policy("deadlocks", 0), "No deadlock.");
    drop(node);
    until("the node's loss", || picture(Scope::Cluster).is_ok_and(|it| it.paths.is_empty()));
}

#[test]
fn schedulers_in_two_racks_are_listed_given_a_budget_and_found_deadlocked() {
    let (site, _etcd) = Site::with_etcd(1);
    let orchestrator = site.orchestrator("first");
    let (_controllers, nodes) = site.racks(&[&orchestrator]);
    site.folder
        .write("cluster.toml", document(1).replace("name = 'a'", "name = 'a'\nqp_budget = 10"));
    site.policy(&format!("apply cluster.toml {TERMS}"), 0);

    let (here, there) = (Identity::draw(), Identity::draw());
    let report = |node: &Node, own: &Identity, other: &Identity| {
        let report = SchedulerReport {
            identity: own.clone(),
            qps: 50,
            regions: Some(vec![Listing {
                bytes: 2 << 20,
                node: Default::default(),
                is_huge: true,
            }]),
            waits: vec![Wait {
                waiter: own.name(),
                qp: 17,
                on: other.name(),
                cause: Cause::Credit,
            }],
            ..SchedulerReport::default()
        };
        let mut share = node.agent.schedulers().lock().unwrap();
        share.hear(Client { uid: 1000, pid: 42 }, report, Instant::now()).unwrap().most_qps
    };
    until("the budget, the region and the deadlock", || {
        let budgets = [report(&nodes[0], &here, &there), report(&nodes[2], &there, &here)];
        budgets == [Some(10), None]
            && site.policy("regions a", 0).contains("2MiB")
            && site.policy("deadlocks", 0).contains("(b1 in b, QP 0x11) waits for credit")
    });
}
