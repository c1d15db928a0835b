//! The orchestrator, which holds the cluster's document and rolls out its changes.

mod archive;
mod chair;
mod desk;
mod state;
mod status;
mod term;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use tokio::sync::{mpsc, watch};

use super::election::{Candidate, Office};
use super::link::{Caller, Door, Role};
use super::store::{Claim, Store, StoreError};
use super::{Links, Log, RoleSettings, SetupError, Stage};
use crate::lock;
use crate::monitor::Source;
use crate::observe::{Picture, Scope};
use chair::Chair;
use desk::Desk;
pub use status::{RackStatus, Status};
use term::Term;

/// A candidate to lead a cluster. It listens already.
pub struct Orchestrator {
    settings: RoleSettings,
    door: Door,
    status: Arc<OrchestratorStatus>,
    log: Log,
}

/// An orchestrator as its dashboard and its monitoring see it.
#[derive(Default)]
pub struct OrchestratorStatus {
    term: Mutex<Weak<Term>>,
    links: Arc<Links>,
}

impl Orchestrator {
    /// Listens for controllers and operators. `socket` is for operators who have no certificate.
    pub async fn bind(
        settings: RoleSettings,
        socket: Option<&Path>,
        log: Log,
    ) -> Result<Self, SetupError> {
        let security = settings.security(&Role::Orchestrator)?;
        let door =
            Door::open(Role::Orchestrator, settings.listen, socket, security, log.clone()).await?;
        Ok(Self { settings, door, status: Arc::default(), log })
    }

    /// Where controllers call it.
    pub fn address(&self) -> SocketAddr {
        self.door.address()
    }

    /// For [`monitor::serve`](crate::monitor::serve).
    pub fn status(&self) -> Arc<OrchestratorStatus> {
        self.status.clone()
    }

    /// Leads whenever it is elected, until `stop`. It outlasts any outage of the store.
    pub async fn run(
        self,
        store: impl Store,
        stop: impl Future<Output = ()>,
    ) -> Result<(), StoreError> {
        let Self { settings: RoleSettings { name, lease, .. }, door, status, log } = self;
        let candidate = Candidate { store, seat: "leaders/orchestrator".into(), name, lease, log };
        candidate.run(&Leader { candidate: &candidate, status }, door, stop).await
    }
}

struct Leader<'a, S> {
    candidate: &'a Candidate<S>,
    status: Arc<OrchestratorStatus>,
}

impl<S: Store> Office for Leader<'_, S> {
    async fn serve(&self, claim: Claim, door: &mut Door) -> StoreError {
        let Candidate { store, name, log, .. } = self.candidate;
        let state = match term::resume(store).await {
            Ok(state) => state,
            Err(error) => return error,
        };
        let (petitions, docket) = mpsc::channel(1);
        let term = Arc::new(Term {
            name: name.clone(),
            began: Instant::now(),
            state: state.into(),
            petitions,
            committed: watch::Sender::new(()),
            links: self.status.links.clone(),
            log: log.clone(),
        });
        *lock(&self.status.term) = Arc::downgrade(&term);
        tokio::select! {
            never = door.serve(|caller| attend(term.clone(), store.clone(), caller)) => match never {},
            error = Chair { store, claim, term: &term }.preside(docket) => error,
        }
    }
}

async fn attend(term: Arc<Term>, store: impl Store, caller: Caller) {
    match caller.role.clone() {
        Role::Rack(rack) => term.attend(&rack, caller).await,
        Role::Operator(operator) => Desk { term, store, operator }.attend(caller).await,
        _ => {
            caller
                .refuse("the orchestrator takes only controllers' and operators' calls".into())
                .await
        }
    }
}

impl OrchestratorStatus {
    fn term(&self) -> Option<Arc<Term>> {
        lock(&self.term).upgrade()
    }
}

impl Source for OrchestratorStatus {
    async fn picture(&self, scope: Option<Scope>) -> Result<Picture, String> {
        let term = self.term().ok_or(
            "this orchestrator does not lead: `heddle policy status` names the one that does",
        )?;
        term.picture(scope.unwrap_or(Scope::Cluster)).await
    }

    fn metrics(&self) -> String {
        let led = self.term().map(|term| {
            let (state, now) = (lock(&term.state), Instant::now());
            let status = status::of(&state, &term.name);
            let behind = status.racks.iter().map(|rack| rack.behind.len()).sum::<usize>();
            let is_rolled_back = status.change.is_some_and(|it| it.stage == Stage::RolledBack);
            let deadlocks = state.waits.deadlocks(now).len();
            (state.view.metrics(now))
                .gauge("policy_revision", "The revision in force.", status.revision as f64)
                .gauge(
                    "policy_rolled_back",
                    "Whether the latest change was rolled back.",
                    is_rolled_back.into(),
                )
                .gauge(
                    "policy_nodes_behind",
                    "Nodes that are up, without their revision.",
                    behind as f64,
                )
                .gauge(
                    "deadlocks",
                    "Cycles of schedulers that wait for each other.",
                    deadlocks as f64,
                )
        });
        self.links.describe(led)
    }
}
