//! Budgets, weights, the directory and deadlocks, from a scheduler's reporter to the top and back.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use heddle_control::sharing::{
    Activity, Client, ClusterWaits, Listing, MOST_SCHEDULERS, NodeShare, PeerWeight, RackShare,
    SchedulerReport, TooMany, Wait,
};
use heddle_control::telemetry::Report;
use heddle_scheduler::numa::NodeId;
use heddle_scheduler::policy::deadlock::Cause;
use heddle_scheduler::report::Identity;

use crate::rack::Rack;

const PEER: IpAddr = IpAddr::V4(std::net::Ipv4Addr::new(10, 0, 0, 9));

fn wanting(qps_awaited: u32) -> SchedulerReport {
    SchedulerReport { qps_awaited, ..Default::default() }
}

fn weighing(weight: f32) -> SchedulerReport {
    SchedulerReport { weights: vec![PeerWeight { peer: PEER, weight }], ..Default::default() }
}

fn region(bytes: u64) -> Listing {
    Listing { bytes, node: NodeId(0), is_huge: false }
}

fn wait(waiter: &str, on: &str) -> Wait {
    Wait { waiter: waiter.into(), qp: 0x11, on: on.into(), cause: Cause::Receive }
}

#[test]
fn a_budget_is_divided_among_nodes_then_users_then_schedulers() {
    let mut rack = Rack::of(&["a", "b", "idle"]);
    for (node, uid, qps) in [("a", 1, 100), ("b", 1, 900), ("b", 2, u32::MAX), ("b", 2, u32::MAX)] {
        rack.open(node, uid, wanting(qps));
    }
    rack.run(3);
    assert_eq!(rack.shares(), [None; 4]);
    rack.controller.set_budget(Some(1000));
    rack.run(3);
    assert_eq!(rack.shares(), [100, 450, 225, 225].map(Some));
    assert_eq!(rack.run(10), 0, "advice that has not changed is not sent");

    rack.schedulers[1..].iter_mut().for_each(|it| it.state.is_last = true);
    (1..4).for_each(|scheduler| rack.report(scheduler));
    rack.schedulers.truncate(1);
    rack.run(4);
    rack.open("idle", 1, wanting(0));
    assert_eq!(rack.shares(), [400, 300].map(Some));
}

#[test]
fn a_silent_scheduler_loses_its_share_and_its_entry() {
    let mut rack = Rack::of(&["a"]);
    rack.controller.set_budget(Some(100));
    [1, 2].into_iter().for_each(|uid| _ = rack.open("a", uid, wanting(100)));
    rack.schedulers.pop();
    rack.run(5);
    assert_eq!((rack.shares(), rack.controller.regions().count()), (vec![Some(50)], 2));
    rack.run(7);
    assert_eq!((rack.shares(), rack.controller.regions().count()), (vec![Some(100)], 1));
}

#[test]
fn a_new_scheduler_starts_from_the_median_that_its_rack_has_learned() {
    let mut rack = Rack::of(&["a", "b", "c", "new"]);
    rack.open("a", 1, weighing(2.9));
    rack.open("b", 1, weighing(2.0));
    (0..9).for_each(|_| _ = rack.open("b", 666, weighing(f32::INFINITY)));
    rack.open("c", 1, weighing(f32::NAN));
    rack.open("c", 2, weighing(9.0));
    rack.run(7);
    rack.schedulers.clear();
    rack.run(60);
    let new = rack.open("new", 3, SchedulerReport::default());
    assert_eq!(rack.schedulers[new].guidance.weight(PEER), 3.0);
    rack.run(300);
    assert_eq!(rack.schedulers[new].guidance.weight(PEER), 1.0);
}

#[test]
fn regions_are_sent_when_they_change_and_when_they_have_been_lost() {
    let mut rack = Rack::of(&["a"]);
    let directory = |rack: &Rack| {
        Vec::from_iter(rack.controller.regions().flat_map(|it| &it.regions).map(|it| it.bytes))
    };
    rack.open("a", 1, SchedulerReport { regions: Some(vec![region(1)]), ..Default::default() });
    rack.run(3);
    assert_eq!((directory(&rack), rack.listings_sent), (vec![1], 1));
    assert_eq!(rack.gather()[0].1.schedulers[0].regions, None);

    rack.schedulers[0].state.regions = Some(vec![region(1), region(2)]);
    let lost = rack.gather();
    assert!(lost[0].1.schedulers[0].regions.is_some());
    rack.run(2);
    assert_eq!(directory(&rack), [2, 1]);

    rack.controller = RackShare::default();
    rack.run(2);
    assert_eq!((directory(&rack), rack.listings_sent), (vec![2, 1], 2));

    rack.nodes.insert("a", NodeShare::default());
    rack.controller.lose("a");
    assert_eq!(directory(&rack), [0; 0]);
    rack.run(2);
    assert_eq!((directory(&rack), rack.listings_sent), (vec![2, 1], 3));
}

#[test]
fn activity_is_counted_once_however_the_periods_fall() {
    let mut rack = Rack::of(&["a"]);
    let count = |pool_hits| Activity { pool_hits, ..Default::default() };
    rack.open("a", 1, SchedulerReport { activity: count(5), ..Default::default() });
    rack.schedulers[0].state.activity = count(12);
    let counted = [(); 2].map(|()| rack.gather()[0].1.schedulers[0].activity);
    assert_eq!(counted, [count(12), count(0)]);
}

#[test]
fn a_deadlock_across_racks_is_named_and_a_forged_one_is_not() {
    let mut racks = [Rack::of(&["a", "b"]), Rack::of(&["c"])];
    let names = [(0, "a"), (0, "b"), (1, "c"), (1, "c")].map(|(rack, node)| {
        let scheduler = racks[rack].open(node, 1, SchedulerReport::default());
        racks[rack].schedulers[scheduler].state.identity.name()
    });
    let (mut cluster, now) = (ClusterWaits::default(), Instant::now());
    let mut deadlocks = |racks: &mut [Rack; 2]| {
        for (name, rack) in ["r0", "r1"].into_iter().zip(racks) {
            rack.run(1);
            cluster.hear(name, rack.controller.waits(), now);
        }
        assert_eq!(cluster.deadlocks(now + Duration::from_secs(60)), []);
        cluster.deadlocks(now)
    };
    racks[0].schedulers[0].state.waits = vec![wait(&names[0], &names[1])];
    racks[0].schedulers[1].state.waits = vec![wait(&names[1], &names[2])];
    racks[1].schedulers[1].state.waits = vec![wait(&names[2], &names[0])];
    assert_eq!(deadlocks(&mut racks), []);

    racks[1].schedulers[0].state.waits = vec![wait(&names[2], &names[0])];
    let [found] = &deadlocks(&mut racks)[..] else { panic!("not one deadlock") };
    let expected = "(c in r1, QP 0x11) waits for a receive from";
    assert!(found.members.len() == 3 && found.to_string().contains(expected), "{found}");

    racks[0].schedulers[1].state.waits.clear();
    assert_eq!(deadlocks(&mut racks), []);
}

#[test]
fn a_user_who_floods_the_agent_takes_nothing_from_another() {
    let (mut node, now) = (NodeShare::default(), Instant::now());
    let mut hear = |uid, size| {
        let report = SchedulerReport {
            identity: Identity::draw(),
            credit_use: f32::NAN,
            regions: Some(vec![region(u64::MAX); size]),
            weights: vec![PeerWeight { peer: PEER, weight: 2.0 }; size],
            waits: vec![wait("", &"x".repeat(90)); size],
            ..wanting(u32::MAX)
        };
        node.hear(Client { uid, pid: 1 }, report, now).map(drop)
    };
    (0..MOST_SCHEDULERS).for_each(|_| hear(1, 200).unwrap());
    assert_eq!([hear(1, 200), hear(2, 20)], [Err(TooMany), Ok(())]);

    let mut report = Report::default();
    node.fill(&mut report, now);
    let other = report.schedulers.iter().find(|it| it.client.uid == 2).unwrap();
    assert_eq!((other.waits.len(), other.weights.len(), other.credit_use), (20, 20, 0.0));
    assert_eq!(report.schedulers.len(), MOST_SCHEDULERS);
    assert!(postcard::to_stdvec(&report).unwrap().len() < 512 << 10);
}
