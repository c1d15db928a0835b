use super::*;

/// Racks `a` and `b` of nodes 1 and 2, with revision 1 in force and 2 on trial in `a`.
struct Scene {
    ledger: Ledger,
    fleet: Fleet,
    rollout: Rollout,
    now: Instant,
}

fn members() -> Members {
    ["a", "b"].map(|rack| (rack.into(), vec![format!("{rack}1"), format!("{rack}2")])).into()
}

fn change(revision: u64, stage: Stage) -> Change {
    let (author, time, terms) = Default::default();
    Change { revision, author, time, stage, trial_rack: Some("a".into()), terms, reason: None }
}

fn losses(packets: u64, drops: u64, lossless_drops: u64) -> Losses {
    Losses { packets, drops, lossless_drops }
}

impl Scene {
    fn new(up: &str, before: Losses) -> Self {
        let mut fleet = Fleet::new();
        stand(&mut fleet, up, 1, true);
        let mut ledger = Ledger::default();
        ledger.begin(change(1, Stage::Done), Baseline::default());
        ledger.begin(change(2, Stage::Trial), Baseline::of(&members(), &fleet, |_| before));
        let now = Instant::now();
        Self { rollout: Rollout::new(2, &members(), &ledger.baseline, now), ledger, fleet, now }
    }

    fn all_up() -> Self {
        Self::new("a1 a2 b1 b2", Losses::default())
    }

    fn take(&mut self, nodes: &str, is_proven: bool) -> &mut Self {
        stand(&mut self.fleet, nodes, 2, is_proven);
        self
    }

    fn lose(&mut self, node: &str) -> &mut Self {
        self.fleet.get_mut(&node[..1]).unwrap().remove(node);
        self
    }

    /// The stage after this many seconds, and the revision that each rack is to have.
    fn after(&mut self, seconds: u64) -> (Stage, [u64; 2]) {
        self.now += Duration::from_secs(seconds);
        if let Some(verdict) = self.rollout.judge(&self.ledger, &self.fleet, self.now) {
            self.ledger.conclude(verdict);
        }
        (self.ledger.changes[1].stage, ["a", "b"].map(|rack| self.ledger.revision_for(rack)))
    }

    fn reason(&self) -> &str {
        self.ledger.changes[1].reason.as_deref().unwrap()
    }
}

fn stand(fleet: &mut Fleet, nodes: &str, revision: u64, is_proven: bool) {
    for node in nodes.split(' ') {
        let standing = Standing { revision, is_proven, rejection: None };
        fleet.entry(node[..1].into()).or_default().insert(node.into(), standing);
    }
}

const TRIAL: (Stage, [u64; 2]) = (Stage::Trial, [2, 1]);
const SPREADING: (Stage, [u64; 2]) = (Stage::Spreading, [2, 2]);
const DONE: (Stage, [u64; 2]) = (Stage::Done, [2, 2]);
const ROLLED_BACK: (Stage, [u64; 2]) = (Stage::RolledBack, [1, 1]);

#[test]
fn each_stage_waits_for_all_of_its_nodes_however_long_the_watch() {
    let mut scene = Scene::all_up();
    assert_eq!(scene.take("a1", true).after(1), TRIAL);
    assert_eq!(scene.take("a2", false).after(600), TRIAL);
    assert_eq!(scene.take("a2", true).after(1), SPREADING);
    assert_eq!(scene.take("b1", true).after(15), SPREADING);
    assert_eq!(scene.take("b2", true).after(1), DONE);
    assert_eq!((scene.ledger.in_force(), &scene.ledger.baseline), (2, &Baseline::default()));
}

#[test]
fn nodes_and_racks_that_were_down_are_not_waited_for() {
    let mut scene = Scene::new("a1", Losses::default());
    assert_eq!(scene.take("a1", true).after(1), SPREADING);
    scene.rollout.hear("b", 2, losses(1000, 1000, 0));
    assert_eq!(scene.after(1), DONE);
}

#[test]
fn a_rejection_of_this_revision_rolls_it_back() {
    let mut scene = Scene::all_up();
    for (revision, outcome) in [(1, TRIAL), (2, ROLLED_BACK)] {
        let standing = scene.fleet.get_mut("a").unwrap().get_mut("a2").unwrap();
        standing.rejection = Some((revision, "too many rules".into()));
        assert_eq!(scene.after(0), outcome);
    }
    assert_eq!(scene.reason(), "node a2 of rack a rejected it: too many rules");
    assert_eq!(scene.ledger.rolled_back(), [2]);
}

#[test]
fn a_trial_node_that_dies_later_rolls_it_back() {
    let mut scene = Scene::all_up();
    assert_eq!(scene.take("a1 a2", true).after(1), SPREADING);
    assert_eq!(scene.take("b1 b2", true).lose("a1").after(15), SPREADING);
    assert_eq!(scene.after(1), ROLLED_BACK);
    assert_eq!(scene.reason(), "node a1 of rack a went silent");
}

#[test]
fn a_node_that_keeps_restarting_uses_up_the_patience() {
    let mut scene = Scene::all_up();
    for _ in 0..3 {
        assert_eq!(scene.take("a1 a2", false).after(1), TRIAL);
        assert_eq!(scene.lose("a2").after(5), TRIAL);
    }
    assert_eq!(scene.after(1), ROLLED_BACK);
}

#[test]
fn a_new_leader_knows_who_was_up_and_starts_its_patience_afresh() {
    let mut scene = Scene::new("a1 a2 b1", Losses::default());
    assert_eq!(scene.after(14), TRIAL);
    scene.ledger = serde_json::from_value(serde_json::json!(scene.ledger)).unwrap();
    scene.rollout = Rollout::new(2, &members(), &scene.ledger.baseline, scene.now);
    scene.fleet.clear();
    assert_eq!(scene.after(14), TRIAL);
    assert_eq!(scene.after(2), ROLLED_BACK);
    assert_eq!(scene.reason(), "node a1 of rack a and 1 more went silent");
}

#[test]
fn drops_count_against_what_the_rack_had_before() {
    let (clean, lossy) = (losses(1_000_000, 0, 0), losses(1_000_000, 10_000, 5));
    for (before, revision, now, outcome) in [
        (clean, 2, losses(100, 99, 0), TRIAL),
        (clean, 2, losses(1_000_000, 900, 0), TRIAL),
        (clean, 2, losses(1_000_000, 1100, 0), ROLLED_BACK),
        (clean, 1, losses(1_000_000, 1100, 0), TRIAL),
        (clean, 2, losses(0, 500, 0), ROLLED_BACK),
        (clean, 2, losses(1_000_000, 1, 1), ROLLED_BACK),
        (lossy, 2, losses(1_000_000, 20_000, 9), TRIAL),
        (lossy, 2, losses(1_000_000, 22_000, 0), ROLLED_BACK),
    ] {
        for allows_drops in [false, true] {
            let mut scene = Scene::new("a1 b1", before);
            scene.ledger.changes[1].terms.allows_drops = allows_drops;
            scene.rollout.hear("a", revision, now);
            assert_eq!(scene.after(0), if allows_drops { TRIAL } else { outcome }, "{now:?}");
        }
    }
}

#[test]
fn the_ledger_is_bounded_and_never_forgets_the_revision_in_force() {
    let mut ledger = Scene::all_up().ledger;
    let forgotten = Vec::from_iter((3..=34).filter_map(|revision| {
        ledger.conclude(Err("no".into()));
        ledger.begin(change(revision, Stage::Trial), Baseline::default())
    }));
    assert_eq!((forgotten, ledger.in_force(), ledger.next_revision()), (vec![2, 3], 1, 35));
}
