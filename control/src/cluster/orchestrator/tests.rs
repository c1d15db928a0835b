use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use super::state::State;
use crate::cluster::link::Outbox;
use crate::cluster::rollout::{Change, Losses, Stage, Standing};
use crate::cluster::wire::{FromRack, Progress};
use crate::observe::RackSummary;
use crate::plan::Plan;
use crate::telemetry::Totals;

/// An orchestrator on an empty store, with the rack `a` connected.
struct Scene {
    state: State,
    plan: Arc<Plan>,
}

impl Scene {
    fn new() -> Self {
        let plan = Plan::parse("[[rack]]\nname = 'a'\nnodes = 'a[1-2]'", Path::new("cluster.toml"));
        let mut state = State::default();
        state.admit("a", Outbox::new().0).unwrap();
        Self { state, plan: plan.unwrap().into() }
    }

    fn stand(&mut self, node: &str, revision: u64, rejected: Option<u64>) {
        let rejection = rejected.map(|revision| (revision, "too many rules".into()));
        let nodes = vec![(node.into(), Some(Standing { revision, is_proven: true, rejection }))];
        let progress = Progress { nodes, revision, losses: Losses::default() };
        self.state.hear("a", FromRack::Progress(progress), Instant::now());
    }

    /// A summary for each count of drops, out of 1,000 packets.
    fn lose(&mut self, drops: &[u64]) {
        for &drops in drops {
            let totals = Totals { packets: 1000, drops, ..Totals::default() };
            let summary = RackSummary { totals, ..RackSummary::default() };
            self.state.hear("a", FromRack::Summary(summary.into(), Vec::new()), Instant::now());
        }
    }

    /// The packets and drops with which a change would now be compared.
    fn baseline(&self) -> (u64, u64) {
        let losses = self.state.baseline(&self.plan).losses["a"];
        (losses.packets, losses.drops)
    }

    fn begin(&mut self) -> u64 {
        let (revision, mut ledger) = (self.state.next_revision(), self.state.ledger.clone());
        let (author, time, terms, trial_rack, reason) = Default::default();
        let stage = Stage::Spreading;
        let change = Change { revision, author, time, stage, trial_rack, terms, reason };
        ledger.begin(change, self.state.baseline(&self.plan));
        self.state.adopt(ledger, [(revision, self.plan.clone())], Instant::now());
        revision
    }

    fn conclude(&mut self, verdict: Result<(), String>) {
        let mut ledger = self.state.ledger.clone();
        ledger.conclude(verdict);
        self.state.adopt(ledger, [], Instant::now());
    }
}

#[test]
fn the_drops_of_a_change_that_was_rolled_back_are_no_part_of_the_next_baseline() {
    let mut scene = Scene::new();
    scene.lose(&[1, 1]);
    scene.begin();
    scene.lose(&[900; 20]);
    scene.conclude(Err("drops rose".into()));
    assert_eq!(scene.baseline(), (2000, 2));
    // The nodes drop until the rollback has reached them.
    scene.lose(&[900, 900, 900, 5]);
    assert_eq!(scene.baseline(), (3000, 7));

    scene.begin();
    scene.lose(&[40; 20]);
    scene.conclude(Ok(()));
    assert_eq!(scene.baseline(), (10_000, 400), "those of a change that passed are");
}

#[test]
fn after_a_lost_store_no_revision_that_a_node_knows_is_used_again() {
    for (held, rejected, next) in
        [(0, None, 4), (7, None, 8), (7, Some(8), 9), (u64::MAX, Some(u64::MAX), 4)]
    {
        let mut scene = Scene::new();
        scene.stand("a1", 3, None);
        scene.stand("a2", held, rejected);
        assert_eq!(scene.begin(), next);
        assert_eq!(scene.state.judge(Instant::now()), None, "no node has answered it yet");
        scene.conclude(Ok(()));

        scene.stand("a2", 500, None);
        assert_eq!(scene.begin(), next + 1, "a store that has changes numbers the next itself");
    }
    assert_eq!(Scene::new().begin(), 1);
}
