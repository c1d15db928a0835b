//! A node as a cluster sees it: cards that take a policy together, and report together.

use std::mem;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use heddle_driver::config::ConfigError;
use serde::{Deserialize, Serialize};

use super::Configs;
use super::state::State;
use crate::lock;
use crate::observe::{Metrics, NodeView, Picture, QueueRow};
use crate::sharing::NodeShare;
use crate::telemetry::{CardReport, Policy, Report};

/// The name under which a cluster's policy is kept.
pub(super) const POLICY_FILE: &str = "policy.json";

/// The most queue records of a node's drill-down.
const MOST_RECORDS: usize = 200;

/// One of a node's cards.
pub trait Card: Send + Sync {
    /// Its serial number; none if it has never answered.
    fn serial(&self) -> Option<String>;

    /// Whether its own configuration among these fits it. Nothing changes.
    fn check(&self, configs: &Configs) -> Result<(), String>;

    /// Puts that in force. A card that is lost gets it when it returns.
    fn configure(&self, configs: &Arc<Configs>) -> Result<(), String>;

    /// Undoes the last [`Self::configure`], whether or not that succeeded.
    fn revert(&self);

    /// What it has done since the last call.
    fn report(&self) -> CardReport;

    /// Up to `most` of its flows: the sickest, and then the busiest.
    fn records(&self, most: usize) -> Vec<QueueRow>;
}

/// A node's cards. It starts no thread, and its calls block while the cards work.
pub struct Agent {
    name: String,
    cards: Vec<Arc<dyn Card>>,
    /// Held throughout a change, so that changes take turns.
    orders: Mutex<Orders>,
    revision: AtomicU64,
    reported: Mutex<Instant>,
    schedulers: Mutex<NodeShare>,
    view: Mutex<NodeView>,
    /// The last that has happened to its link to a controller.
    pub(crate) link_news: Mutex<Option<String>>,
    /// Whether that link is up.
    pub(crate) is_joined: AtomicBool,
}

#[derive(Default)]
pub(super) struct Orders {
    /// The host's own configuration, which holds while no cluster's does.
    pub own: Arc<Configs>,
    pub kept: Kept,
    pub state: Option<Arc<State>>,
}

/// The cluster's policy in force, and the one to which a rollback may lead.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Kept {
    current: Option<Policy>,
    earlier: Option<Policy>,
}

impl Kept {
    pub fn configs(&self) -> Result<Option<Arc<Configs>>, ConfigError> {
        self.current.as_ref().map(|policy| Configs::try_from(policy).map(Arc::new)).transpose()
    }

    fn revision(&self) -> u64 {
        self.current.as_ref().map_or(0, |policy| policy.revision)
    }
}

impl Agent {
    /// One that keeps nothing on disk, and whose cards are wires under no policy.
    pub fn new(name: String, cards: Vec<Arc<dyn Card>>) -> Self {
        Self::with(name, cards, Orders::default())
    }

    pub(super) fn with(name: String, cards: Vec<Arc<dyn Card>>, orders: Orders) -> Self {
        Self {
            view: NodeView::new(&name).into(),
            name,
            cards,
            revision: orders.kept.revision().into(),
            orders: orders.into(),
            reported: Instant::now().into(),
            schedulers: Mutex::default(),
            link_news: None.into(),
            is_joined: false.into(),
        }
    }

    /// The node's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// That of the cluster's policy in force; 0 with none.
    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::Relaxed)
    }

    /// Puts a cluster's policy in force on all cards or on none, and keeps it for the next start.
    pub fn apply(&self, policy: &Policy) -> Result<(), String> {
        let mut orders = lock(&self.orders);
        let Kept { current, earlier } = orders.kept.clone();
        let earlier = if current.as_ref() == Some(policy) { earlier } else { current };
        self.enact(&mut orders, Kept { current: Some(policy.clone()), earlier })
    }

    /// If this revision is in force, goes back to the policy before it, or else to the host's own.
    pub fn undo(&self, revision: u64) -> Result<(), String> {
        let mut orders = lock(&self.orders);
        if self.revision() != revision {
            return Ok(());
        }
        let current = orders.kept.earlier.clone();
        self.enact(&mut orders, Kept { current, earlier: None })
    }

    fn enact(&self, orders: &mut Orders, kept: Kept) -> Result<(), String> {
        let configs =
            kept.configs().map_err(|error| error.to_string())?.unwrap_or(orders.own.clone());
        self.check(&configs)?;
        self.configure(&configs, || {
            orders.state.iter().try_for_each(|it| it.save(POLICY_FILE, &kept))
        })?;
        self.revision.store(kept.revision(), Ordering::Relaxed);
        orders.kept = kept;
        Ok(())
    }

    /// Refuses what does not fit every card.
    pub(super) fn check(&self, configs: &Configs) -> Result<(), String> {
        let serials = Option::<Vec<_>>::from_iter(self.cards.iter().map(|card| card.serial()));
        if let Some(stranger) = serials.and_then(|serials| configs.stranger(&serials)) {
            return Err(stranger);
        }
        self.cards.iter().try_for_each(|card| card.check(configs))
    }

    /// Replaces the host's own configuration, which has been [checked](Self::check).
    pub(super) fn set_own(&self, configs: Arc<Configs>) -> Result<(), String> {
        let mut orders = lock(&self.orders);
        if self.revision() == 0 {
            self.configure(&configs, || Ok(()))?;
        }
        orders.own = configs;
        Ok(())
    }

    fn configure(
        &self,
        configs: &Arc<Configs>,
        record: impl FnOnce() -> std::io::Result<()>,
    ) -> Result<(), String> {
        let mut touched = 0;
        let outcome = self.cards.iter().try_for_each(|card| {
            touched += 1;
            card.configure(configs)
        });
        (outcome
            .and_then(|()| record().map_err(|error| format!("cannot keep the policy: {error}"))))
        .inspect_err(|_| self.cards[..touched].iter().for_each(|card| card.revert()))
    }

    /// What the node has done since the last call.
    pub fn report(&self) -> Report {
        let (cards, now) = (self.cards.iter().map(|card| card.report()).collect(), Instant::now());
        let period = now.saturating_duration_since(mem::replace(&mut lock(&self.reported), now));
        let mut report = Report { period, cards, ..Report::default() };
        lock(&self.schedulers).fill(&mut report, now);
        lock(&self.view).hear(&report, now);
        report
    }

    /// Each card's sickest and busiest flows, with what their schedulers say of them.
    pub fn records(&self) -> Vec<QueueRow> {
        let rows = self.cards.iter().flat_map(|card| card.records(MOST_RECORDS / self.cards.len()));
        let mut rows = Vec::from_iter(rows);
        lock(&self.schedulers).annotate(&mut rows);
        rows
    }

    /// The node as its reports show it, with its [records](Self::records).
    pub fn picture(&self) -> Picture {
        let records = self.records();
        lock(&self.view).picture(records, Instant::now())
    }

    /// The sums of its reports.
    pub fn metrics(&self) -> Metrics {
        lock(&self.view).metrics()
    }

    /// What its schedulers report, and are advised.
    pub fn schedulers(&self) -> &Mutex<NodeShare> {
        &self.schedulers
    }
}

#[cfg(test)]
mod tests {
    use heddle_abi::Sizes;

    use super::*;

    /// It holds the number of rules of each configuration that it has been given.
    struct Counting(&'static str, Mutex<Vec<usize>>);

    impl Card for Counting {
        fn serial(&self) -> Option<String> {
            Some(self.0.into())
        }

        fn check(&self, _: &Configs) -> Result<(), String> {
            Ok(())
        }

        fn configure(&self, configs: &Arc<Configs>) -> Result<(), String> {
            let rules = configs.of(self.0).plan(Sizes::FULL).unwrap().policy.rules.len();
            lock(&self.1).push(rules);
            if rules < 3 { Ok(()) } else { Err("stuck".into()) }
        }

        fn revert(&self) {
            lock(&self.1).pop();
        }

        fn report(&self) -> CardReport {
            CardReport::default()
        }

        fn records(&self, _: usize) -> Vec<QueueRow> {
            Vec::new()
        }
    }

    #[test]
    fn a_policy_takes_effect_on_all_cards_or_on_none() {
        let cards = ["a", "b", "c"].map(|serial| Arc::new(Counting(serial, Mutex::default())));
        let agent = Agent::new("node".into(), cards.iter().map(|it| it.clone() as _).collect());
        let rules = |count| "[[rule]]\naction = 'drop'\n".repeat(count).into();
        let apply = |revision, serial: &str, own| {
            agent.apply(&Policy { revision, common: rules(1), cards: vec![(serial.into(), own)] })
        };
        let in_force = || cards.each_ref().map(|card| *lock(&card.1).last().unwrap());

        apply(1, "C", rules(2)).unwrap();
        for (serial, own, cause) in [
            ("b", rules(3), "stuck"),
            ("b", "rul = []".into(), "revision 2:1:1: unknown field `rul`"),
            ("d", rules(1), "no card here has the serial number \"d\": they are a, b, c"),
        ] {
            let refusal = apply(2, serial, own).unwrap_err();
            assert!(refusal.starts_with(cause), "{refusal}");
            assert_eq!((agent.revision(), in_force()), (1, [1, 1, 2]));
        }
        // A rollback of what it refused changes nothing, and one of what it took restores the last.
        agent.undo(2).unwrap();
        assert_eq!((agent.revision(), in_force()), (1, [1, 1, 2]));
        (0..2).for_each(|_| apply(3, "a", rules(2)).unwrap());
        agent.undo(3).unwrap();
        assert_eq!((agent.revision(), in_force()), (1, [1, 1, 2]));
        agent.undo(1).unwrap();
        assert_eq!((agent.revision(), in_force()), (0, [0; 3]));
    }
}
