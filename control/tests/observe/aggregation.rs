//! What each level makes of what it hears.

use std::time::Instant;

use heddle_control::observe::{
    ClusterView, HISTORY, Health, NodeView, Picture, Place, RackView, Scope, Trouble,
};
use heddle_control::sharing::SchedulerSummary;
use heddle_control::telemetry::{MOST_PEERS, PeerReport, Report, Totals};
use heddle_scheduler::report::Activity;

use crate::world::{PEER_BYTES, SECOND, World, peer, report};

fn size(value: &impl serde::Serialize) -> usize {
    postcard::to_stdvec(value).unwrap().len()
}

fn troubles(picture: &Picture) -> Vec<Trouble> {
    picture.members[0].troubles.iter().collect()
}

/// A node that sends to so many racks, and the views above it.
struct Fan {
    now: Instant,
    rack: RackView,
    cluster: ClusterView,
    names: Vec<String>,
}

impl Fan {
    fn new() -> Self {
        let names = (0..256).map(|rack| format!("rack{rack}")).collect();
        let (rack, cluster) = (RackView::new("rack0"), ClusterView::default());
        Self { now: Instant::now(), rack, cluster, names }
    }

    fn second(&mut self, report: &Report) -> Picture {
        self.now += SECOND;
        self.rack.hear("gpu", report, self.now);
        let summary = self.rack.summary(self.now, |address| match address {
            std::net::IpAddr::V4(address) => Some(&self.names[usize::from(address.octets()[2])]),
            _ => None,
        });
        assert!(size(&summary) < 200, "{}", size(&summary));
        self.cluster.hear("rack0", &summary, self.now);
        self.cluster.picture(self.now)
    }
}

fn to_racks(racks: usize) -> Report {
    report((0, 0), (1..=racks).map(|rack| peer((rack, 0))).collect())
}

#[test]
fn a_summary_is_a_small_part_of_its_reports_and_does_not_grow_with_them() {
    let sizes = |nodes| {
        let mut world = World::new(8, nodes, "");
        world.is_losing = true;
        let rack = world.lossy.0;
        let summary = size(&world.run(3)[rack]);
        (summary, (0..nodes).map(|node| size(&world.report((rack, node)))).sum::<usize>())
    };
    let (summary, reports) = sizes(32);
    assert!(24 * summary < reports, "{summary} of {reports}");
    // Only its numbers are longer.
    assert!(sizes(256).0 < summary + 16);
}

#[test]
fn totals_add_up_exactly_however_reports_and_summaries_interleave() {
    let (mut rack, mut cluster, now) = (RackView::new("r"), ClusterView::default(), Instant::now());
    let mut dropping = to_racks(1);
    dropping.cards[0].totals.drops = 3;
    for reports in [1, 0, 2, 1] {
        (0..reports).for_each(|_| rack.hear("gpu", &dropping, now));
        rack.lose("gpu");
        cluster.hear("r", &rack.summary(now, |_| None), now);
    }
    let Totals { drops, sent_bytes, .. } = cluster.totals("r");
    assert_eq!((drops, sent_bytes), (4 * 3, 4 * PEER_BYTES));
}

#[test]
fn paths_take_turns_the_sick_go_at_once_and_ended_ones_leave() {
    let (mut fan, mut report) = (Fan::new(), to_racks(60));
    let counts = Vec::from_iter((0..12).map(|_| fan.second(&report).paths.len()));
    assert_eq!(counts, [6, 12, 18, 24, 30, 36, 42, 48, 54, 60, 60, 60]);

    report.cards[0].peers[59].resent = 100_000;
    let mut sick = fan.second(&report).paths;
    sick.retain(|path| path.traffic.is_unwell());
    assert_eq!(Vec::from_iter(sick.iter().map(|it| &it.to)), [&Place::Rack("rack60".into())]);

    let last = (0..30).fold(Vec::new(), |_, _| fan.second(&to_racks(2)).paths);
    assert_eq!(last.len(), 2);
    assert!(last.iter().all(|path| path.traffic.rate.abs_diff(8 * PEER_BYTES) < 1_000_000));
}

#[test]
fn the_silent_show_until_they_return_or_are_no_longer_expected() {
    let (mut rack, now) = (RackView::new("r"), Instant::now());
    rack.expect(["gpu10", "gpu2", "gpu1"]);
    for node in ["gpu1", "gpu2", "stranger"] {
        rack.hear(node, &to_racks(1), now);
    }
    rack.lose("gpu2");
    let states = |rack: &RackView, now| {
        let members = rack.picture(now, |_| None).members;
        let states = members.iter().map(|it| format!("{} {}", it.name, it.health().name()));
        Vec::from_iter(states).join(", ")
    };
    assert_eq!(states(&rack, now), "gpu1 well, gpu2 silent, gpu10 silent, stranger well");

    let later = now + 4000 * SECOND;
    rack.expect(["gpu1", "gpu2"]);
    rack.hear("gpu2", &to_racks(1), later);
    assert_eq!(rack.summary(later, |_| None).vitals.sent, 8 * PEER_BYTES);
    assert_eq!(states(&rack, later), "gpu1 silent, gpu2 well");

    let mut cluster = ClusterView::default();
    cluster.expect([("r", 40)]);
    assert_eq!(cluster.picture(now).census().count(Health::Silent), 40);
}

#[test]
fn each_trouble_is_found_and_an_event_shows_for_a_while() {
    type Harm = fn(&mut Report);
    let cases: [(Harm, Trouble); 11] = [
        (|it| it.cards[0].is_alive = false, Trouble::DeadCard),
        (|it| it.cards[0].links[0] = false, Trouble::HostLinkDown),
        (|it| it.cards[0].links[1] = false, Trouble::FabricLinkDown),
        (|it| it.cards[0].totals.lossless_drops = 1, Trouble::LosslessDrops),
        (|it| it.cards[0].totals.watchdog_events = 1, Trouble::Watchdog),
        (|it| it.cards[0].totals.qp_errors = 1, Trouble::QpErrors),
        (|it| it.cards[0].peers[0].resent = 7000, Trouble::LossyPath),
        (|it| it.cards[0].peers[0].resent = 700, Trouble::Resending),
        (|it| it.cards[0].totals.paused_us = 110_000, Trouble::Paused),
        (|it| it.cards[0].totals.marked = 200_000, Trouble::Marking),
        (|it| it.cards[0].totals.cnps = 1001, Trouble::Cnps),
    ];
    for (harm, trouble) in cases {
        let (mut fan, mut harmed) = (Fan::new(), to_racks(1));
        harm(&mut harmed);
        assert_eq!(troubles(&fan.second(&harmed)), [trouble]);
        let after = Vec::from_iter((0..30).map(|_| troubles(&fan.second(&to_racks(1)))));
        let is_event =
            [Trouble::LosslessDrops, Trouble::Watchdog, Trouble::QpErrors].contains(&trouble);
        assert_eq!(after[20].contains(&trouble), is_event, "{trouble:?}");
        assert_eq!(after[29], []);
    }
}

#[test]
fn a_few_losses_on_a_thin_path_do_not_outrank_a_bad_link() {
    let (mut rack, now) = (RackView::new("r"), Instant::now());
    for (node, packets, resent) in [("lucky", 5, 1), ("thin", 20, 3), ("worn", 10_000, 200)] {
        let path = PeerReport { bytes: 4096 * packets, packets, resent, ..peer((1, 0)) };
        rack.hear(node, &report((0, 0), vec![path]), now);
    }
    let summary = rack.summary(now, |_| None);
    assert_eq!((summary.worst.as_deref(), summary.census.count(Health::Well)), (Some("worn"), 1));
}

#[test]
fn schedulers_are_summed_and_only_what_lasts_is_trouble() {
    let scheduler = |credit_use| SchedulerSummary {
        activity: Activity { pool_hits: 94, pool_misses: 6, qp_errors: 0 },
        qps: 8,
        credit_use,
        ..SchedulerSummary::default()
    };
    let report = Report { schedulers: vec![scheduler(0.25), scheduler(0.875)], ..to_racks(1) };
    let (mut fan, mut view) = (Fan::new(), NodeView::new("gpu"));
    let seen = Vec::from_iter((0..=30).map(|_| troubles(&fan.second(&report))));
    assert_eq!(seen[29..], [vec![], vec![Trouble::PoolMisses, Trouble::FewCredits]]);

    view.hear(&report, fan.now);
    let metrics = view.metrics().to_string();
    for sample in ["qps 16", "credit_use_ratio 0.875", "pool_misses_total 12"] {
        assert!(metrics.contains(&format!("heddle_scheduler_{sample}")), "{metrics}");
    }
}

#[test]
fn memory_is_bounded_whatever_is_reported() {
    let (mut view, mut now) = (NodeView::new("gpu"), Instant::now());
    for step in 0..1000 {
        now += SECOND / 2;
        let mut report = report((0, 0), (0..100).map(|node| peer((step, node))).collect());
        report.period *= step as u32 % 2;
        report.cards[0].totals.sent_bytes = u64::MAX;
        view.hear(&report, now);
    }
    let picture = view.picture(Vec::new(), now);
    assert!(picture.paths.len() <= 2 * MOST_PEERS);
    assert_eq!(picture.history.len() as u64, HISTORY.as_secs());

    let mut rack = RackView::new("r");
    (0..5000).for_each(|node| rack.hear(&node.to_string(), &Report::default(), now));
    assert_eq!(rack.summary(now, |_| None).census.total(), 4096);
}

#[test]
fn a_picture_crosses_the_wire_with_its_peers_named() {
    let mut world = World::new(6, 4, "");
    world.run(2);
    let picture = world.picture(Scope::Node("gpu2-2".into())).unwrap();
    let mut places = Vec::from_iter(picture.paths.iter().map(|path| format!("{:?}", path.to)));
    places.sort();
    assert_eq!(places[..2], [r#"Abroad("rack3", 10.0.3.2)"#, r#"Abroad("rack5", 10.0.5.2)"#]);
    assert_eq!(places[2..], [r#"Node("gpu2-1")"#, r#"Node("gpu2-3")"#]);
    assert_eq!(postcard::from_bytes(&postcard::to_stdvec(&picture).unwrap()), Ok(picture));
}
