//! The agent's answers, and who may have each.
//!
//! Root and the agent's own user may ask for anything. Any other user has the links' state and the
//! counters, as `ibstat` and `ethtool` give them, and the flows and schedulers of that user's own processes.

mod capture;
mod drain;
mod flows;

use std::io;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use heddle_driver::Result;

use super::card::{Driven, Station};
use super::history::History;
use super::settings::Fixed;
use super::{Agent, CardStatus, Counters, HostFile, Log, Request, Rules, Status};
use crate::lock;
use crate::rpc::{Caller, Refusal, Reply};
use crate::sharing::Client;

/// All that a client's thread needs.
pub struct Desk {
    pub agent: Arc<Agent>,
    pub stations: Vec<Arc<Station>>,
    pub history: Arc<History>,
    pub config: Option<PathBuf>,
    /// Held throughout a reload, so that an older text never follows a newer.
    pub fixed: Mutex<Fixed>,
    pub dashboard: Option<String>,
    pub log: Log,
}

/// The user to whose flows a caller is confined, if any.
type Confinement = Option<u32>;

impl Desk {
    pub fn answer(&self, request: Request, caller: Caller, reply: &mut Reply) -> io::Result<()> {
        let user = (!caller.is_privileged).then_some(caller.uid);
        match request {
            Request::Status { card } => reply.send(self.status(&card, user)),
            Request::Counters { card } => {
                reply.send(self.ask_each(&card, Driven::counters).map(|cards| Counters { cards }))
            }
            Request::Flows { card, filter } => self.flows(&card, filter, user, reply),
            Request::Steer { card, dst, dest_qp, src_port } => {
                reply.send(self.steer(&card, (dst, dest_qp), src_port, user))
            }
            Request::News { since } => reply.send(Ok(self.news(&since, user))),
            Request::Pair { new, gone } => reply.send(self.pair(new, gone, user)),
            Request::Scheduler { report } => {
                let client = Client { uid: caller.uid, pid: caller.pid };
                let advice = lock(self.agent.schedulers()).hear(client, *report, Instant::now());
                reply.send(advice.map_err(Refusal::failed))
            }
            _ if user.is_some() => {
                reply.end(Err(Refusal::failed("only root and the agent's own user may do that")))
            }
            Request::Rules { card } => {
                reply.send(self.ask_each(&card, Driven::rules).map(|cards| Rules { cards }))
            }
            Request::Capture { card, matching } => self.capture(&card, matching, reply),
            Request::Reload => reply.send(self.reload().and_then(|()| self.status(&None, None))),
            Request::Drain { card, timeout } => {
                reply.send(self.drain(&card, timeout).and_then(|()| self.status(&card, None)))
            }
            Request::Undrain { card } => {
                let undrained = self.ask_each(&card, |card| {
                    card.is_drained = false;
                    card.driver.undrain()
                });
                reply.send(undrained.and_then(|_| self.status(&card, None)))
            }
        }
    }

    /// Reads the configuration again, and puts it in force on every card or on none.
    pub fn reload(&self) -> Result<(), Refusal> {
        let outcome = self.load();
        (self.log)(&match (&outcome, self.agent.revision()) {
            (Err(refusal), _) => format!("the configuration stays as it was: {refusal}"),
            (Ok(()), 0) => "reloaded the configuration".into(),
            (Ok(()), _) => "reloaded the configuration, but the cluster's policy holds".into(),
        });
        outcome
    }

    fn load(&self) -> Result<(), Refusal> {
        let invalid = |cause: &str| Refusal::Invalid(cause.into());
        let fixed = lock(&self.fixed);
        let file = self.config.as_ref().ok_or(invalid("the agent was started without --config"))?;
        let loaded = HostFile::load(file).map_err(|error| invalid(&error.to_string()))?;
        if loaded.fixed != *fixed {
            return Err(invalid(
                "[agent] or [cluster] has changed: restart the agent, which loses no frame",
            ));
        }
        self.agent.check(&loaded.configs).map_err(Refusal::Invalid)?;
        self.agent.set_own(loaded.configs.into()).map_err(Refusal::Failed)
    }

    fn status(&self, card: &Option<String>, user: Confinement) -> Result<Status, Refusal> {
        let cards = self.select(card)?.into_iter().map(|station| match (station.status(), user) {
            (status, None) => status,
            (status, Some(_)) => {
                let (addresses, terms, tenants, pairs, lldp) = Default::default();
                CardStatus { addresses, terms, tenants, pairs, lldp, ..status }
            }
        });
        let schedulers = lock(self.agent.schedulers()).statuses(user);
        Ok(Status {
            node: self.agent.name().into(),
            config: self.config.clone(),
            cluster_revision: Some(self.agent.revision()).filter(|&revision| revision != 0),
            uplink: lock(&self.agent.link_news).clone(),
            joined: self.agent.is_joined.load(Ordering::Relaxed),
            dashboard: self.dashboard.clone().filter(|_| user.is_none()),
            cards: cards.collect(),
            schedulers,
        })
    }

    /// The card of that name, or all.
    fn select(&self, card: &Option<String>) -> Result<Vec<&Station>, Refusal> {
        let all = || self.stations.iter().map(Arc::as_ref);
        let Some(name) = card else { return Ok(all().collect()) };
        all().find(|station| station.answers_to(name)).map(|station| vec![station]).ok_or_else(
            || {
                let names = Vec::from_iter(all().map(Station::name)).join(", ");
                Refusal::Invalid(format!("no card is called {name:?}: this host has {names}"))
            },
        )
    }

    /// The answers of those cards that give one. It fails only if none does.
    fn ask_each<T: Send + 'static>(
        &self,
        card: &Option<String>,
        work: impl FnOnce(&mut Driven) -> Result<T> + Clone + Send + 'static,
    ) -> Result<Vec<T>, Refusal> {
        let answers = Vec::from_iter(self.select(card)?.iter().map(|it| it.ask(work.clone())));
        match answers.iter().any(Result::is_ok) {
            true => Ok(answers.into_iter().flatten().collect()),
            false => answers.into_iter().collect(),
        }
    }
}
