//! A leading orchestrator's links to its racks.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use tokio::sync::{mpsc, watch};

use super::archive;
use super::chair::Petition;
use super::state::State;
use crate::cluster::link::{Caller, Outbox};
use crate::cluster::store::{Store, StoreError};
use crate::cluster::wire::{Finding, Topic};
use crate::cluster::{Links, Log};
use crate::lock;
use crate::observe::{Picture, Scope};

pub struct Term {
    /// The leader's.
    pub name: String,
    pub began: Instant,
    pub state: Mutex<State>,
    pub petitions: mpsc::Sender<Petition>,
    /// Marks each change of the ledger.
    pub committed: watch::Sender<()>,
    pub links: Arc<Links>,
    pub log: Log,
}

/// Takes up where the last leader left off.
pub async fn resume(store: &impl Store) -> Result<State, StoreError> {
    let ledger = archive::ledger(store).await?;
    let mut plans = Vec::new();
    for revision in [ledger.in_force(), ledger.open().map_or(0, |change| change.revision)] {
        plans.extend(archive::plan(store, revision).await?.map(|plan| (revision, plan)));
    }
    let mut state = State::default();
    state.adopt(ledger, plans, Instant::now());
    Ok(state)
}

impl Term {
    pub async fn attend(&self, rack: &str, caller: Caller) {
        let (outbox, outgoing) = Outbox::new();
        let admission = lock(&self.state).admit(rack, outbox);
        if let Err(why) = admission {
            return caller.refuse(why).await;
        }
        let hear = |message| lock(&self.state).hear(rack, message, Instant::now());
        let cause = match caller.admit().await {
            Ok(link) => link.run(outgoing, &self.links.below, hear).await,
            Err(cause) => cause,
        };
        lock(&self.state).lose(rack);
        (self.log)(&format!("lost rack {rack:?}: {cause}"));
    }

    pub async fn ask(&self, rack: &str, topic: Topic) -> Result<Finding, String> {
        let asked = lock(&self.state).peer(rack).map(|peer| peer.ask(topic));
        asked.ok_or_else(|| format!("no controller of rack {rack} is connected"))?.await
    }

    pub async fn picture(&self, scope: Scope) -> Result<Picture, String> {
        let rack = match &scope {
            Scope::Cluster => return Ok(lock(&self.state).view.picture(Instant::now())),
            Scope::Rack(rack) => rack.clone(),
            Scope::Node(node) => {
                let state = lock(&self.state);
                let home = state.fleet.iter().find(|(_, nodes)| nodes.contains_key(node));
                home.ok_or_else(|| format!("node {node} is not connected"))?.0.clone()
            }
        };
        self.ask(&rack, Topic::Picture(scope)).await?.picture()
    }
}
