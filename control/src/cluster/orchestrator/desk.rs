//! Answers operators.

use std::future::pending;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::chair::{Draft, Motion};
use super::term::Term;
use super::{archive, status};
use crate::cluster::Traffic;
use crate::cluster::link::{Caller, Outbox};
use crate::cluster::operator::{Document, Preview, Proposal, Reply, Request, Revision};
use crate::cluster::rollout::{Change, Stage};
use crate::cluster::store::Store;
use crate::cluster::wire::Topic;
use crate::lock;
use crate::plan::Plan;
use crate::rpc::Refusal;

/// A new leader gives its racks this long to call, before it takes their nodes to be down.
const ROLL_CALL: Duration = Duration::from_secs(3);

pub struct Desk<S> {
    pub term: Arc<Term>,
    pub store: S,
    pub operator: String,
}

impl<S: Store> Desk<S> {
    /// A link carries one request.
    pub async fn attend(self, caller: Caller) {
        if !caller.is_authenticated {
            let why = "an operator needs a certificate, or else the orchestrator's Unix socket";
            return caller.refuse(why.into()).await;
        }
        let Ok(mut link) = caller.admit().await else { return };
        let Ok(request) = link.receive().await else { return };
        let (mut outbox, outgoing) = Outbox::new();
        let traffic = Traffic::default();
        tokio::select! {
            _ = link.run(outgoing, &traffic, |()| {}) => {}
            () = async {
                outbox.post(self.answer(request).await);
                pending().await
            } => {}
        }
    }

    async fn answer(&self, request: Request) -> Reply {
        let term = &self.term;
        match request {
            Request::Status => reply(&status::of(&lock(&term.state), &term.name)),
            Request::History => reply(&lock(&term.state).ledger.changes),
            Request::Deadlocks => reply(&lock(&term.state).waits.deadlocks(Instant::now())),
            Request::Regions(rack) => {
                let regions = term.ask(&rack, Topic::Regions).await.and_then(|it| it.regions());
                reply(&regions.map_err(Refusal::Failed)?)
            }
            Request::Show(revision) => reply(&self.show(revision).await?),
            Request::Diff(document) => reply(&self.preview(document).await?.1),
            Request::Apply(document, proposal) => reply(&self.apply(document, proposal).await?),
            Request::Abort => reply(&self.petition(Motion::Abort).await?),
            Request::Follow(revision, stage) => reply(&self.follow(revision, stage).await?),
        }
    }

    async fn show(&self, revision: Option<u64>) -> Result<Revision, Refusal> {
        let in_force = Some(lock(&self.term.state).ledger.in_force()).filter(|&it| it > 0);
        let none = || Refusal::Failed("no policy is in force yet".into());
        let revision = revision.or(in_force).ok_or_else(none)?;
        let text = archive::document(&self.store, revision).await;
        let text = text.map_err(Refusal::failed)?;
        Ok(Revision { revision, text: text.ok_or_else(|| unknown(revision))? })
    }

    async fn preview(
        &self,
        Document { text, file }: Document,
    ) -> Result<(Arc<Plan>, Preview), Refusal> {
        let plan = archive::parse(text, file.into()).await.map_err(Refusal::Invalid)?;
        let (base, old) = {
            let state = lock(&self.term.state);
            (state.ledger.in_force(), state.plan(state.ledger.in_force()))
        };
        let compared = spawn_blocking(move || {
            let diff = Plan::diff(old.as_deref(), &plan);
            (plan, Preview { base, diff })
        });
        compared.await.map_err(Refusal::failed)
    }

    async fn apply(&self, document: Document, proposal: Proposal) -> Result<Change, Refusal> {
        let (plan, Preview { base, diff }) = self.preview(document).await?;
        let is_complete = || {
            let fleet = &lock(&self.term.state).fleet;
            plan.racks()
                .all(|rack| fleet.get(rack).map_or(0, |up| up.len()) >= plan.nodes(rack).len())
        };
        while self.term.began.elapsed() < ROLL_CALL && !is_complete() {
            sleep(ROLL_CALL / 100).await;
        }
        self.petition(Motion::Apply(Draft { plan, diff, base, proposal }.into())).await
    }

    /// If the term ends first, so does the link, and the operator asks the next leader.
    async fn petition(&self, motion: Motion) -> Result<Change, Refusal> {
        let (sender, outcome) = oneshot::channel();
        let _ = self.term.petitions.send((motion, self.operator.clone(), sender)).await;
        let Ok(outcome) = outcome.await else { return pending().await };
        outcome
    }

    async fn follow(&self, revision: u64, known: Stage) -> Result<Change, Refusal> {
        let mut committed = self.term.committed.subscribe();
        loop {
            let change = lock(&self.term.state).ledger.change(revision).cloned();
            let change = change.ok_or_else(|| unknown(revision))?;
            if change.stage != known || !change.is_open() {
                return Ok(change);
            }
            let _ = committed.changed().await;
        }
    }
}

fn unknown(revision: u64) -> Refusal {
    Refusal::Invalid(format!("the history has no revision {revision}"))
}

fn reply(value: &impl Serialize) -> Reply {
    postcard::to_stdvec(value).map_err(Refusal::failed)
}
