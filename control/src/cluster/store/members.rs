//! Asks whichever member of etcd answers. The client's own balancer keeps sending a share of all
//! requests to a member that hangs, which would cost a leader its lease.

use std::error::Error as _;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use etcd_client::{Client, ConnectOptions, Error};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::OnceCell;
use tokio::time::{sleep, timeout};

use super::StoreError;

/// How long a member has before the next is asked as well.
pub const HEAD_START: Duration = Duration::from_millis(400);
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Members {
    members: Vec<(String, OnceCell<Client>)>,
    options: ConnectOptions,
    /// The one that answered last.
    favourite: AtomicUsize,
}

impl Members {
    pub fn new(urls: &[String], options: ConnectOptions) -> Self {
        let members = urls.iter().map(|url| (url.clone(), OnceCell::new())).collect();
        // Pings end a connection whose other end has vanished. etcd allows one in five seconds.
        let options =
            options.with_connect_timeout(PATIENCE).with_keep_alive(2 * PATIENCE, PATIENCE);
        Self { members, options, favourite: AtomicUsize::new(0) }
    }

    /// The first answer. `request` may reach several members, so it must be safe to repeat.
    pub async fn ask<T, Answer: Future<Output = Result<T, Error>>>(
        &self,
        request: impl Fn(Client) -> Answer,
    ) -> Result<T, StoreError> {
        let (first, count) = (self.favourite.load(Ordering::Relaxed), self.members.len());
        let mut attempts = FuturesUnordered::new();
        for turn in 0..count {
            attempts.push(self.attempt((first + turn) % count, HEAD_START * turn as u32, &request));
        }
        let mut causes = Vec::new();
        while let Some((index, outcome)) = attempts.next().await {
            match outcome {
                Err(StoreError::Unavailable(cause)) => {
                    causes.push(format!("{}: {cause}", self.members[index].0));
                }
                answer => {
                    self.favourite.store(index, Ordering::Relaxed);
                    return answer;
                }
            }
        }
        Err(StoreError::Unavailable(causes.join("; ")))
    }

    async fn attempt<T, Answer: Future<Output = Result<T, Error>>>(
        &self,
        index: usize,
        delay: Duration,
        request: &impl Fn(Client) -> Answer,
    ) -> (usize, Result<T, StoreError>) {
        if !delay.is_zero() {
            sleep(delay).await;
        }
        let (url, client) = &self.members[index];
        let answer = timeout(PATIENCE, async {
            let connect = || Client::connect([url], Some(self.options.clone()));
            let client = client.get_or_try_init(connect).await?.clone();
            Ok(request(client).await?)
        });
        (index, answer.await.unwrap_or_else(|_| Err(StoreError::Unavailable("timed out".into()))))
    }
}

/// etcd's own clients also know its errors by their words.
impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        const REFUSALS: [&str; 3] =
            ["authentication failed", "permission denied", "user name is empty"];
        let (outline, source) = match &error {
            Error::GRpcStatus(status) => (status.message().to_owned(), status.source()),
            Error::TransportError(error) => (error.to_string(), error.source()),
            error => (error.to_string(), None),
        };
        if outline.contains("lease not found") {
            Self::Deposed
        } else if REFUSALS.iter().any(|words| outline.contains(words)) {
            Self::Refused(format!("{outline}: check the user, its password and its role"))
        } else {
            let root = std::iter::successors(source, |&error| error.source()).last();
            Self::Unavailable(root.map_or(outline, ToString::to_string))
        }
    }
}
