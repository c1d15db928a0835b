//! The one place where the ledger changes. Nobody hears of a change before the store has it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;

use super::archive;
use super::state::State;
use super::term::Term;
use crate::cluster::operator::{Proposal, Trial};
use crate::cluster::rollout::{Baseline, Change, Ledger, Stage};
use crate::cluster::store::{Claim, Entry, Store, StoreError};
use crate::lock;
use crate::plan::{Diff, Plan};
use crate::rpc::Refusal;

const JUDGING_PERIOD: Duration = Duration::from_millis(50);

/// What an operator wants of the ledger.
pub enum Motion {
    Apply(Box<Draft>),
    Abort,
}

/// A proposal whose document is good.
pub struct Draft {
    pub plan: Arc<Plan>,
    /// From the revision `base`.
    pub diff: Diff,
    pub base: u64,
    pub proposal: Proposal,
}

/// A motion, its author, and where the outcome goes.
pub type Petition = (Motion, String, oneshot::Sender<Result<Change, Refusal>>);

pub struct Chair<'a, S> {
    pub store: &'a S,
    pub claim: Claim,
    pub term: &'a Term,
}

impl<S: Store> Chair<'_, S> {
    /// Ends only when a write fails.
    pub async fn preside(mut self, mut petitions: mpsc::Receiver<Petition>) -> StoreError {
        loop {
            let is_open = lock(&self.term.state).ledger.open().is_some();
            let outcome = tokio::select! {
                Some(petition) = petitions.recv() => self.consider(petition).await,
                () = sleep(JUDGING_PERIOD), if is_open => self.judge().await,
            };
            if let Err(error) = outcome {
                return error;
            }
        }
    }

    async fn judge(&mut self) -> Result<(), StoreError> {
        let verdict = lock(&self.term.state).judge(Instant::now());
        let Some(verdict) = verdict else { return Ok(()) };
        self.conclude(verdict).await.map(drop)
    }

    async fn consider(&mut self, (motion, author, reply): Petition) -> Result<(), StoreError> {
        let is_open = lock(&self.term.state).ledger.open().is_some();
        let outcome = match motion {
            Motion::Apply(draft) => self.begin(*draft, author).await?,
            Motion::Abort if is_open => {
                Ok(self.conclude(Err(format!("{author} aborted it"))).await?)
            }
            Motion::Abort => Err(Refusal::Failed("no change is under way".into())),
        };
        // The operator may have gone, which does not undo the change.
        let _ = reply.send(outcome);
        Ok(())
    }

    async fn conclude(&mut self, verdict: Result<(), String>) -> Result<Change, StoreError> {
        let mut ledger = lock(&self.term.state).ledger.clone();
        ledger.conclude(verdict);
        let entries = [archive::ledger_entry(&ledger)];
        self.commit(ledger, &entries, None).await
    }

    async fn begin(
        &mut self,
        draft: Draft,
        author: String,
    ) -> Result<Result<Change, Refusal>, StoreError> {
        let (mut ledger, drafted) = {
            let state = lock(&self.term.state);
            if let Some(change) = repeated(&state, &draft.plan) {
                return Ok(Ok(change));
            }
            (state.ledger.clone(), draft.change(&state, author))
        };
        let (change, baseline) = match drafted {
            Ok(drafted) => drafted,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let revision = change.revision;
        let forgotten = ledger.begin(change, baseline);
        let mut entries = vec![
            archive::ledger_entry(&ledger),
            archive::document_entry(revision, Some(draft.plan.text())),
        ];
        entries.extend(forgotten.map(|revision| archive::document_entry(revision, None)));
        let bytes: usize = entries.iter().flat_map(|(_, value)| value).map(Vec::len).sum();
        if bytes > archive::MOST_BYTES {
            return Ok(Err(Refusal::Invalid(format!(
                "with the names of the nodes that are down, the change takes {bytes} bytes, and the \
                 store at most {}: shorten the document",
                archive::MOST_BYTES
            ))));
        }
        self.commit(ledger, &entries, Some((revision, draft.plan))).await.map(Ok)
    }

    async fn commit(
        &mut self,
        ledger: Ledger,
        entries: &[Entry],
        plan: Option<(u64, Arc<Plan>)>,
    ) -> Result<Change, StoreError> {
        self.store.write(&mut self.claim, entries).await?;
        let change = ledger.changes.last().expect("a change has just been made").clone();
        lock(&self.term.state).adopt(ledger, plan, Instant::now());
        (self.term.log)(&format!("{change}"));
        self.term.committed.send_replace(());
        Ok(change)
    }
}

/// The change that has this document already. An operator whose link fails can so ask again.
fn repeated(state: &State, plan: &Plan) -> Option<Change> {
    let newest = state.ledger.open().or(state.ledger.change(state.ledger.in_force()))?;
    state.plan(newest.revision)?.text().lines().eq(plan.text().lines()).then(|| newest.clone())
}

impl Draft {
    fn change(&self, state: &State, author: String) -> Result<(Change, Baseline), Refusal> {
        let in_force = state.ledger.in_force();
        if let Some(Change { revision, .. }) = state.ledger.open() {
            return Err(Refusal::Failed(format!(
                "revision {revision} is still under way: wait for it, or abort it"
            )));
        }
        if let Some(base) =
            self.proposal.base.into_iter().chain([self.base]).find(|&it| it != in_force)
        {
            return Err(Refusal::Failed(format!(
                "revision {in_force} is in force, not {base}: look at the diff again"
            )));
        }
        let baseline = state.baseline(&self.plan);
        let trial_rack = self.trial_rack(&baseline)?;
        let change = Change {
            revision: state.next_revision(),
            author,
            time: Timestamp::now(),
            stage: if trial_rack.is_some() { Stage::Trial } else { Stage::Spreading },
            trial_rack,
            terms: self.proposal.terms,
            reason: None,
        };
        Ok((change, baseline))
    }

    fn trial_rack(&self, baseline: &Baseline) -> Result<Option<String>, Refusal> {
        let touched = HashSet::<&str>::from_iter(
            self.diff.added.iter().chain(&self.diff.changed).map(|it| &**it),
        );
        let up = |rack: &str, among: &dyn Fn(&str) -> bool| {
            self.plan.nodes(rack).filter(|node| among(node) && baseline.was_up(rack, node)).count()
        };
        match &self.proposal.trial {
            Trial::Skip => Ok(None),
            Trial::Rack(rack) if up(rack, &|_| true) > 0 => Ok(Some(rack.clone())),
            Trial::Rack(rack) if self.plan.racks().any(|it| it == rack) => {
                Err(Refusal::Failed(format!("no node of rack {rack} is up: choose another")))
            }
            Trial::Rack(rack) => {
                Err(Refusal::Invalid(format!("the document has no rack {rack:?}")))
            }
            // It is more likely the links that are down, and the nodes would get it untried.
            Trial::Best if self.base > 0 && baseline.down.is_empty() => Err(Refusal::Failed(
                "no node is up, so the change cannot be tried: wait, or pass --no-trial".into(),
            )),
            Trial::Best => {
                let racks = self.diff.racks.iter().rev();
                let counts = racks.map(|rack| (rack, up(rack, &|node| touched.contains(node))));
                let best = counts.filter(|&(_, count)| count > 0).max_by_key(|&(_, count)| count);
                Ok(best.map(|(rack, _)| rack.clone()))
            }
        }
    }
}
