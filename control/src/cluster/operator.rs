//! An operator's requests to the orchestrator.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use super::link::{Address, Dialer, Link, Outbox, Role, Security, TlsFiles, Traffic};
use super::{Change, Refusal, SetupError, Stage, Status, Terms};
use crate::plan::Diff;
use crate::sharing::{Deadlock, SchedulerRegions};

/// How long a request waits for a leader: several failovers' worth.
const PATIENCE: Duration = Duration::from_secs(30);

/// The text of a `cluster.toml`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Document {
    /// All of it.
    pub text: String,
    /// What errors call it.
    pub file: String,
}

/// Where a change is tried.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Trial {
    /// In the rack where it touches the most nodes that are up, if it touches any.
    #[default]
    Best,
    /// In this rack.
    Rack(String),
    /// Nowhere. It is still watched, and can be rolled back.
    Skip,
}

/// How a document is to be applied.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Proposal {
    /// It is refused unless this revision is still in force.
    pub base: Option<u64>,
    /// Where it is tried.
    pub trial: Trial,
    /// What it must pass.
    pub terms: Terms,
}

/// What a document would change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Preview {
    /// The revision in force.
    pub base: u64,
    /// The difference from that.
    pub diff: Diff,
}

/// A stored document.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revision {
    /// Its number.
    pub revision: u64,
    /// As it was written.
    pub text: String,
}

/// Each is safe to repeat.
#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    Status,
    History,
    Show(Option<u64>),
    Diff(Document),
    Apply(Document, Proposal),
    Follow(u64, Stage),
    Abort,
    Regions(String),
    Deadlocks,
}

/// The answer in postcard's form, of a type that the request implies.
pub(super) type Reply = Result<Vec<u8>, Refusal>;

/// Asks whichever orchestrator leads, and asks again if that one falls.
pub struct Operator {
    dialer: Dialer,
    log: fn(&str),
}

impl Operator {
    /// `name` goes in the history, and with TLS it must be the certificate's.
    pub fn new(
        name: &str,
        orchestrators: Vec<Address>,
        tls: Option<&TlsFiles>,
    ) -> Result<Self, SetupError> {
        let own = Role::Operator(name.into());
        let security = Security::new(&own, tls, false)?;
        let dialer = Dialer::new(own, Role::Orchestrator, orchestrators, security)?;
        Ok(Self { dialer, log: |_| () })
    }

    /// Tells `log` whenever a request has to wait for a leader.
    pub fn telling(self, log: fn(&str)) -> Self {
        Self { log, ..self }
    }

    /// Which nodes have which revision.
    pub async fn status(&self) -> Result<Status, Refusal> {
        self.ask(Request::Status).await
    }

    /// The latest changes, the oldest first.
    pub async fn history(&self) -> Result<Vec<Change>, Refusal> {
        self.ask(Request::History).await
    }

    /// One of their documents, or else the one in force.
    pub async fn show(&self, revision: Option<u64>) -> Result<Revision, Refusal> {
        self.ask(Request::Show(revision)).await
    }

    /// Checks a document, and changes nothing.
    pub async fn diff(&self, document: Document) -> Result<Preview, Refusal> {
        self.ask(Request::Diff(document)).await
    }

    /// Begins a change. Once this returns, it is stored, and goes on under any leader.
    pub async fn apply(&self, document: Document, proposal: Proposal) -> Result<Change, Refusal> {
        self.ask(Request::Apply(document, proposal)).await
    }

    /// Waits for a change's outcome. `moved` hears of each stage before that.
    pub async fn outcome(
        &self,
        mut change: Change,
        mut moved: impl FnMut(&Change),
    ) -> Result<Change, Refusal> {
        while change.is_open() {
            moved(&change);
            change = self.ask(Request::Follow(change.revision, change.stage)).await?;
        }
        Ok(change)
    }

    /// Rolls back the change that is under way.
    pub async fn abort(&self) -> Result<Change, Refusal> {
        self.ask(Request::Abort).await
    }

    /// A rack's directory of registered memory.
    pub async fn regions(&self, rack: &str) -> Result<Vec<SchedulerRegions>, Refusal> {
        self.ask(Request::Regions(rack.into())).await
    }

    /// The cycles of schedulers that wait for each other.
    pub async fn deadlocks(&self) -> Result<Vec<Deadlock>, Refusal> {
        self.ask(Request::Deadlocks).await
    }

    async fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T, Refusal> {
        let mut is_in_doubt = false;
        for _ in 0..3 {
            let link = self.leader(is_in_doubt || matches!(request, Request::Follow(..))).await?;
            if let Ok(reply) = exchange(link, &request).await {
                return postcard::from_bytes(&reply?).map_err(Refusal::failed);
            }
            is_in_doubt = true;
        }
        Err(Refusal::Failed("the orchestrator's link keeps failing: see its log".into()))
    }

    /// Unless it `is_patient`, it gives up as soon as no candidate is even standing by.
    async fn leader(&self, is_patient: bool) -> Result<Link, Refusal> {
        let (failing, mut failures) = mpsc::unbounded_channel();
        let failed = |address: &Address, error: &io::Error| {
            let is_standby = error.kind() == ErrorKind::ResourceBusy;
            let _ = failing.send((address.to_string(), (is_standby, error.to_string())));
        };
        let (deadline, mut causes) = (Instant::now() + PATIENCE, BTreeMap::new());
        let distinct = BTreeSet::from_iter(self.dialer.candidates().iter().map(Address::to_string));
        let despair = async {
            while let Ok(Some((address, cause))) = timeout_at(deadline, failures.recv()).await {
                let is_new = causes.insert(address, cause).is_none();
                let hopeless = causes.values().filter(|(is_standby, _)| !is_standby).count();
                if !is_patient && hopeless == distinct.len() {
                    break;
                }
                if is_new && causes.len() == distinct.len() {
                    let causes = list(&causes);
                    (self.log)(&format!(
                        "waiting up to {PATIENCE:?} for a leader ({causes}): name every candidate"
                    ));
                }
            }
            let causes = list(&causes);
            format!(
                "cannot reach the leading orchestrator: {causes}. Name every candidate, and check etcd"
            )
        };
        tokio::select! {
            (link, _) = self.dialer.leader(failed) => Ok(link),
            why = despair => Err(Refusal::Failed(why)),
        }
    }
}

/// Says of each address, which may be a standby's, why it is not the leader's.
fn list(causes: &BTreeMap<String, (bool, String)>) -> String {
    let causes = causes.iter().map(|(address, (_, cause))| format!("{address}: {cause}"));
    Vec::from_iter(causes).join("; ")
}

async fn exchange(link: Link, request: &Request) -> io::Result<Reply> {
    let (mut outbox, outgoing) = Outbox::new();
    outbox.post(request);
    let (replying, mut replies) = mpsc::unbounded_channel();
    let traffic = Traffic::default();
    tokio::select! {
        Some(reply) = replies.recv() => Ok(reply),
        cause = link.run(outgoing, &traffic, |reply| _ = replying.send(reply)) => {
            replies.try_recv().map_err(|_| cause)
        }
    }
}
