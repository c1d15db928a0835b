//! A leading controller's links: one to each node, and one to the orchestrator.

use std::convert::Infallible;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, sleep};

use super::rack::Rack;
use crate::cluster::link::{Caller, Dialer, Link, Outbox, Role};
use crate::cluster::wire::{Answer, Finding, FromRack, Question, ToRack, Topic};
use crate::cluster::{Links, Log};
use crate::lock;
use crate::observe::{Picture, Scope};

const SUMMARY_PERIOD: Duration = Duration::from_secs(1);
/// A rack's nodes take a policy at nearly the same time, and this puts them in one message.
const GATHERING: Duration = Duration::from_millis(50);

pub struct Term {
    pub rack: Mutex<Rack>,
    orchestrator: Mutex<Option<Outbox<FromRack>>>,
    news: Notify,
    links: Arc<Links>,
    log: Log,
}

impl Term {
    pub fn new(name: &str, links: Arc<Links>, log: Log) -> Self {
        Self {
            rack: Rack::new(name).into(),
            orchestrator: None.into(),
            news: Notify::new(),
            links,
            log,
        }
    }

    pub async fn attend(self: Arc<Self>, caller: Caller) {
        let Role::Node(name) = caller.role.clone() else {
            return caller.refuse("a controller takes only agents' calls".into()).await;
        };
        let (outbox, outgoing) = Outbox::new();
        let admission = lock(&self.rack).admit(&name, outbox, Instant::now());
        if let Err(why) = admission {
            return caller.refuse(why).await;
        }
        let hear = |message| self.change(|rack| rack.hear(&name, message, Instant::now()));
        let cause = match caller.admit().await {
            Ok(link) => link.run(outgoing, &self.links.below, hear).await,
            Err(cause) => cause,
        };
        self.change(|rack| rack.lose(&name));
        (self.log)(&format!("lost node {name:?}: {cause}"));
    }

    fn change(&self, change: impl FnOnce(&mut Rack)) {
        let mut rack = lock(&self.rack);
        change(&mut rack);
        if rack.has_news() {
            self.news.notify_one();
        }
    }

    /// Without an orchestrator it is lost, as the next is told everything afresh.
    fn post(&self, message: FromRack) {
        if let Some(outbox) = &mut *lock(&self.orchestrator) {
            outbox.post(message);
        }
    }

    pub async fn report(&self) -> Infallible {
        let mut seconds = interval(SUMMARY_PERIOD);
        seconds.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                _ = seconds.tick() => {
                    lock(&self.rack).tick(Instant::now()).into_iter().for_each(|it| self.post(it));
                }
                () = self.news.notified() => {
                    sleep(GATHERING).await;
                    let mut rack = lock(&self.rack);
                    if rack.has_news() {
                        self.post(rack.progress());
                    }
                }
            }
        }
    }

    pub async fn follow(self: &Arc<Self>, dialer: &Dialer) -> Infallible {
        loop {
            let cause = self.converse(dialer.rejoin(&*self.log).await).await;
            *lock(&self.orchestrator) = None;
            dialer.lost(cause, &*self.log).await;
        }
    }

    async fn converse(self: &Arc<Self>, link: Link) -> io::Error {
        let (outbox, outgoing) = Outbox::new();
        *lock(&self.orchestrator) = Some(outbox);
        self.change(|rack| rack.repeat_all(Instant::now()));
        let mut answering = JoinSet::new();
        let hear = |message| match message {
            ToRack::Orders(orders) => lock(&self.rack).obey(orders),
            ToRack::Located(answers) => lock(&self.rack).atlas.learn(answers),
            ToRack::Question(question) => {
                while answering.try_join_next().is_some() {}
                answering.spawn(self.clone().answer(question));
            }
        };
        link.run(outgoing, &self.links.above, hear).await
    }

    async fn answer(self: Arc<Self>, Question { number, topic }: Question) {
        let finding = match topic {
            Topic::Picture(scope) => {
                self.picture(scope).await.map(|it| Finding::Picture(it.into()))
            }
            Topic::Regions => {
                Ok(Finding::Regions(lock(&self.rack).share.regions().cloned().collect()))
            }
        };
        self.post(FromRack::Answer(Answer { number, finding }));
    }

    /// That of a node, or else of the rack.
    pub async fn picture(&self, scope: Scope) -> Result<Picture, String> {
        let Scope::Node(name) = scope.clone() else {
            return Ok(lock(&self.rack).picture(Instant::now()));
        };
        let asked = lock(&self.rack).peer(&name).map(|peer| peer.ask(Topic::Picture(scope)));
        let mut picture = asked.ok_or_else(|| format!("node {name} is down"))?.await?.picture()?;
        lock(&self.rack).introduce(&mut picture);
        Ok(picture)
    }
}
