//! An agent's link to its rack's controller.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::UplinkSettings;
use super::link::{Link, Traffic};
use super::wire::{Answer, Applied, Finding, FromNode, Order, Question, ToNode};
use crate::agent::Agent;
use crate::lock;
use crate::telemetry::Report;

/// A policy that was rejected is tried again this often, as a card may have been at fault.
const RETRY: Duration = Duration::from_secs(10);

/// Keeps the agent in its cluster for ever: it sends each report that appears, and applies each
/// policy that comes. It returns only if the settings fail [`UplinkSettings::check`].
pub async fn run(
    agent: Arc<Agent>,
    settings: UplinkSettings,
    reports: watch::Receiver<Arc<Report>>,
    log: impl Fn(&str),
) {
    let dialer = match settings.dialer(agent.name()) {
        Ok(dialer) => dialer,
        Err(error) => return log(&format!("cannot join the cluster: {error}")),
    };
    let uplink = Uplink {
        wanted: watch::Sender::new(None),
        applied: watch::Sender::new(Applied { revision: agent.revision(), rejection: None }),
        agent,
        reports,
    };
    let tell = |news: &str| {
        *lock(&uplink.agent.link_news) = Some(news.into());
        log(news);
    };
    let converse = async {
        loop {
            let link = dialer.rejoin(&tell).await;
            uplink.agent.is_joined.store(true, Ordering::Relaxed);
            let cause = uplink.converse(link).await;
            uplink.agent.is_joined.store(false, Ordering::Relaxed);
            dialer.lost(cause, &tell).await;
        }
    };
    tokio::select! {
        never = uplink.obey(&log) => match never {},
        () = converse => {}
    }
}

struct Uplink {
    agent: Arc<Agent>,
    reports: watch::Receiver<Arc<Report>>,
    wanted: watch::Sender<Option<Order>>,
    applied: watch::Sender<Applied>,
}

impl Uplink {
    /// Runs beside the links, so that slow cards stop no heartbeat and a lost link stops no change.
    async fn obey(&self, log: impl Fn(&str)) -> Infallible {
        let mut wanted = self.wanted.subscribe();
        loop {
            let order = wanted.borrow_and_update().clone();
            let is_rejected = match order {
                Some(order) => !self.apply(order, &log).await,
                None => false,
            };
            let _ =
                timeout(if is_rejected { RETRY } else { Duration::MAX }, wanted.changed()).await;
        }
    }

    async fn apply(&self, order: Order, log: impl Fn(&str)) -> bool {
        let agent = self.agent.clone();
        let (revision, verb) = match &order {
            Order::Take(policy) => (policy.revision, "applied"),
            Order::Undo(revision) => (*revision, "undid"),
        };
        let work = move || match order {
            Order::Take(policy) => agent.apply(&policy),
            Order::Undo(revision) => agent.undo(revision),
        };
        let outcome = spawn_blocking(work).await;
        let outcome = outcome.unwrap_or_else(|panic| Err(panic.to_string()));
        let rejection = outcome.clone().err().map(|why| (revision, why));
        if replace(&self.applied, Applied { revision: self.agent.revision(), rejection }) {
            log(&match &outcome {
                Ok(()) => format!("{verb} revision {revision} of the cluster's policy"),
                Err(why) => format!("rejected revision {revision} of the cluster's policy: {why}"),
            });
        }
        outcome.is_ok()
    }

    async fn converse(&self, link: Link) -> io::Error {
        let (outbox, outgoing) = mpsc::channel(1);
        let (asking, questions) = mpsc::channel(32);
        let hear = |message| match message {
            // Each new controller repeats the policy.
            ToNode::Order(order) => _ = replace(&self.wanted, Some(order)),
            ToNode::Advice(advice) => lock(self.agent.schedulers()).advise(advice),
            ToNode::Question(question) => _ = asking.try_send(question),
        };
        let traffic = Traffic::default();
        let speaking = async {
            tokio::join!(self.tell(&outbox), self.answer(questions, &outbox));
            std::future::pending().await
        };
        tokio::select! {
            cause = link.run(outgoing, &traffic, hear) => cause,
            never = speaking => never,
        }
    }

    async fn tell(&self, outbox: &mpsc::Sender<FromNode>) {
        let (mut applied, mut reports) = (self.applied.subscribe(), self.reports.clone());
        applied.mark_changed();
        // The last link may have carried it.
        reports.mark_unchanged();
        loop {
            let message = tokio::select! {
                biased;
                Ok(()) = applied.changed() => FromNode::Applied(applied.borrow_and_update().clone()),
                Ok(()) = reports.changed() => FromNode::Report(reports.borrow_and_update().clone()),
            };
            if outbox.send(message).await.is_err() {
                return;
            }
        }
    }

    async fn answer(
        &self,
        mut questions: mpsc::Receiver<Question>,
        outbox: &mpsc::Sender<FromNode>,
    ) {
        while let Some(Question { number, .. }) = questions.recv().await {
            let agent = self.agent.clone();
            let drawn = spawn_blocking(move || Finding::Picture(agent.picture().into())).await;
            let finding = drawn.map_err(|panic| panic.to_string());
            let _ = outbox.send(FromNode::Answer(Answer { number, finding })).await;
        }
    }
}

/// Wakes the receivers only if the value is another, and says whether it is.
fn replace<T: PartialEq>(channel: &watch::Sender<T>, value: T) -> bool {
    channel.send_if_modified(|held| std::mem::replace(held, value) != *held)
}
