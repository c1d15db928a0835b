//! Of the candidates for a seat, one leads and the others stand by.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::Log;
use super::link::Door;
use super::store::{Claim, Store, StoreError, record};

const RETRY: Duration = Duration::from_millis(200);
/// A seat that cannot be released in this time is left to its lease.
const RELEASE_TIME: Duration = Duration::from_secs(1);

/// What a leader does.
pub trait Office: Sync {
    /// Serves a term, which ends when this is dropped or a write fails. All that it has started
    /// must end with it.
    fn serve(&self, claim: Claim, door: &mut Door) -> impl Future<Output = StoreError> + Send;
}

pub struct Candidate<S> {
    pub store: S,
    pub seat: String,
    pub name: String,
    pub lease: Duration,
    pub log: Log,
}

impl<S: Store> Candidate<S> {
    /// Stands for election until `stop`, and then hands over at once.
    pub async fn run(
        &self,
        office: &impl Office,
        mut door: Door,
        stop: impl Future<Output = ()>,
    ) -> Result<(), StoreError> {
        let mut stop = pin!(stop);
        loop {
            let (claim, expiry) = tokio::select! {
                won = self.campaign() => won?,
                never = door.stand_by() => match never {},
                () = &mut stop => return Ok(()),
            };
            (self.log)("leading");
            let cause = tokio::select! {
                // A process that wakes after its lease has run out must admit nobody.
                biased;
                cause = self.hold(&claim, expiry) => Some(cause),
                () = &mut stop => None,
                cause = office.serve(claim.clone(), &mut door) => Some(cause),
            };
            let _ = timeout(RELEASE_TIME, self.store.release(&claim)).await;
            match cause {
                None => return Ok(()),
                Some(cause) if cause.is_fatal() => return Err(cause),
                Some(cause) => (self.log)(&format!("no longer leading: {cause}")),
            }
        }
    }

    /// Wins the seat, and gives the earliest time at which the lease can run out.
    async fn campaign(&self) -> Result<(Claim, Instant), StoreError> {
        let holder = record::encode(&self.name);
        let mut told = None;
        loop {
            let attempt = async {
                self.store.vacancy(&self.seat).await?;
                let expiry = Instant::now() + self.lease;
                let claim = self.store.claim(&self.seat, &holder, self.lease).await?;
                Ok::<_, StoreError>(claim.map(|claim| (claim, expiry)))
            };
            match attempt.await {
                Ok(Some(won)) => return Ok(won),
                Ok(None) => told = None,
                Err(error) if error.is_fatal() => return Err(error),
                Err(error) => {
                    if told.as_ref() != Some(&error) {
                        (self.log)(&format!("cannot stand for election: {error}"));
                    }
                    told = Some(error);
                    sleep(RETRY).await;
                }
            }
        }
    }

    /// Renews the lease until that fails. Its time is counted from each request, so a leader that
    /// is cut off stops before the store lets another begin.
    async fn hold(&self, claim: &Claim, mut expiry: Instant) -> StoreError {
        let mut pause = self.lease / 3;
        loop {
            let renewal = timeout_at(expiry, async {
                sleep(pause).await;
                let asked = Instant::now();
                self.store.renew(claim).await.map(|()| asked)
            });
            match renewal.await {
                Ok(Ok(asked)) => (expiry, pause) = (asked + self.lease, self.lease / 3),
                Ok(Err(StoreError::Unavailable(_))) => pause = RETRY,
                Ok(Err(error)) => return error,
                Err(_) => return StoreError::Deposed,
            }
        }
    }
}
