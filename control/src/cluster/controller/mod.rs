//! A rack's domain controller. It stores nothing: a new leader learns the rack from its nodes, and
//! their policy from the orchestrator.

mod atlas;
mod rack;
mod term;
#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use super::election::{Candidate, Office};
use super::link::{Address, Dialer, Door, Role};
use super::store::{Claim, Store, StoreError};
use super::{Links, Log, RoleSettings, SetupError};
use crate::lock;
use crate::monitor::Source;
use crate::observe::{Picture, Scope};
use term::Term;

/// A candidate to lead a rack. It listens already.
pub struct Controller {
    settings: RoleSettings,
    door: Door,
    status: Arc<ControllerStatus>,
}

/// A controller as its monitoring sees it.
pub struct ControllerStatus {
    rack: String,
    orchestrators: Dialer,
    term: Mutex<Weak<Term>>,
    links: Arc<Links>,
    log: Log,
}

impl Controller {
    /// Listens for the agents of `rack`.
    pub async fn bind(
        rack: &str,
        orchestrators: Vec<Address>,
        settings: RoleSettings,
        log: Log,
    ) -> Result<Self, SetupError> {
        let own = Role::Rack(rack.into());
        let security = settings.security(&own)?;
        let orchestrators =
            Dialer::new(own.clone(), Role::Orchestrator, orchestrators, security.clone())?;
        let door = Door::open(own, settings.listen, None, security, log.clone()).await?;
        let (term, links) = Default::default();
        let status = ControllerStatus { rack: rack.into(), orchestrators, term, links, log }.into();
        Ok(Self { settings, door, status })
    }

    /// Where agents call it.
    pub fn address(&self) -> SocketAddr {
        self.door.address()
    }

    /// For [`monitor::serve`](crate::monitor::serve).
    pub fn status(&self) -> Arc<ControllerStatus> {
        self.status.clone()
    }

    /// Leads whenever it is elected, until `stop`. It outlasts any outage of the store.
    pub async fn run(
        self,
        store: impl Store,
        stop: impl Future<Output = ()>,
    ) -> Result<(), StoreError> {
        let Self { settings: RoleSettings { name, lease, .. }, door, status } = self;
        let seat = format!("leaders/racks/{}", status.rack);
        Candidate { store, seat, name, lease, log: status.log.clone() }
            .run(&*status, door, stop)
            .await
    }
}

impl Office for ControllerStatus {
    async fn serve(&self, _: Claim, door: &mut Door) -> StoreError {
        let term = Arc::new(Term::new(&self.rack, self.links.clone(), self.log.clone()));
        *lock(&self.term) = Arc::downgrade(&term);
        let never: Infallible = tokio::select! {
            never = door.serve(|caller| term.clone().attend(caller)) => never,
            never = term.report() => never,
            never = term.follow(&self.orchestrators) => never,
        };
        match never {}
    }
}

impl ControllerStatus {
    /// What its links have carried.
    pub fn links(&self) -> &Links {
        &self.links
    }

    fn term(&self) -> Option<Arc<Term>> {
        lock(&self.term).upgrade()
    }
}

impl Source for ControllerStatus {
    async fn picture(&self, scope: Option<Scope>) -> Result<Picture, String> {
        let term = self.term().ok_or("another controller leads this rack")?;
        match scope {
            Some(Scope::Cluster) => Err("only the orchestrator sees the cluster".into()),
            Some(Scope::Rack(rack)) if rack != self.rack => Err(format!("this is not rack {rack}")),
            scope => term.picture(scope.unwrap_or(Scope::Rack(self.rack.clone()))).await,
        }
    }

    fn metrics(&self) -> String {
        let led = self.term().map(|term| {
            let rack = lock(&term.rack);
            let help = "The revision that the rack's nodes are to have.";
            rack.view.metrics(Instant::now()).gauge(
                "ordered_revision",
                help,
                rack.revision() as f64,
            )
        });
        self.links.describe(led)
    }
}
