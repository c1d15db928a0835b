//! The store of a real cluster. A seat is a key with a lease, and each write is a transaction that
//! depends on that key.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use etcd_client::{
    Certificate, Compare, CompareOp, ConnectOptions, Error, Identity, KeyValue,
    LeaseKeepAliveStream, LeaseKeeper, PutOptions, TlsOptions, Txn, TxnOp, TxnOpResponse,
    TxnResponse, WatchFilterType, WatchOptions,
};
use heddle_files::read_text;
use tokio::time::timeout;

use super::members::{HEAD_START, Members};
use super::{Claim, Entry, Store, StoreError};
use crate::cluster::SetupError;
use crate::cluster::link::certificates::read_pem;
use crate::lock;

/// A watch on a member that is cut off shows nothing, so it is made afresh this often.
const WATCH_TIME: Duration = Duration::from_secs(2);

/// How to reach etcd.
#[derive(Clone, Default)]
pub struct EtcdSettings {
    /// Its members' client URLs.
    pub endpoints: Vec<String>,
    /// What all of this cluster's keys begin with.
    pub prefix: String,
    /// The authorities that sign its members' certificates.
    pub ca: Option<PathBuf>,
    /// A client's certificate, and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// A user, and the file that holds its password.
    pub user: Option<(String, PathBuf)>,
    /// Allows `http` to other hosts.
    pub insecure: bool,
}

/// Its clones share their connections.
#[derive(Clone)]
pub struct Etcd {
    members: Arc<Members>,
    prefix: Arc<str>,
    renewals: Arc<Mutex<Option<Renewals>>>,
}

const MAX_PASSWORD_FILE_BYTES: u64 = 1 << 20;

type Renewals = (LeaseKeeper, LeaseKeepAliveStream);

impl Etcd {
    /// It connects when it is first used.
    pub fn new(settings: &EtcdSettings) -> Result<Self, SetupError> {
        let mut options = ConnectOptions::new().with_require_leader(true);
        if let Some(ca) = &settings.ca {
            let mut tls = TlsOptions::new().ca_certificate(Certificate::from_pem(read_pem(ca)?));
            if let Some((cert, key)) = &settings.identity {
                tls = tls.identity(Identity::from_pem(read_pem(cert)?, read_pem(key)?));
            }
            options = options.with_tls(tls);
        }
        if let Some((user, file)) = &settings.user {
            let text = read_text(file, MAX_PASSWORD_FILE_BYTES).map_err(SetupError::file(file))?;
            let password = text.lines().next().unwrap_or_default();
            options = options.with_user(user, password).with_auto_token_refresh(true);
        }
        if settings.endpoints.is_empty() {
            return Err(SetupError::Endpoint(String::new(), "give at least one URL"));
        }
        settings.endpoints.iter().try_for_each(|url| settings.check(url))?;
        let members = Arc::new(Members::new(&settings.endpoints, options));
        Ok(Self {
            members,
            prefix: settings.prefix.trim_end_matches('/').into(),
            renewals: Arc::default(),
        })
    }

    fn key(&self, key: &str) -> String {
        format!("{}/{key}", self.prefix)
    }

    /// Runs `operations` if the seat passes `tests`, and then gives the seat. A transaction that is
    /// sent twice fails once, so it is the seat that tells whether it took effect.
    async fn transact(
        &self,
        seat: &str,
        tests: Vec<Compare>,
        mut operations: Vec<TxnOp>,
    ) -> Result<Option<KeyValue>, StoreError> {
        let look = TxnOp::get(seat, None);
        operations.push(look.clone());
        let txn = &Txn::new().when(tests).and_then(operations).or_else([look]);
        let answer = self.members.ask(|mut it| async move { it.txn(txn.clone()).await }).await?;
        Ok(last_read(&answer))
    }
}

impl EtcdSettings {
    fn check(&self, url: &str) -> Result<(), SetupError> {
        let wrong = |why| Err(SetupError::Endpoint(url.into(), why));
        let parts = url.split_once("://").and_then(|(scheme, rest)| {
            let (host, port) = rest.trim_end_matches('/').rsplit_once(':')?;
            port.parse::<u16>().ok().map(|_| (scheme, host.trim_matches(['[', ']'])))
        });
        let is_local = |host: &str| {
            host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.is_loopback())
        };
        match parts {
            Some(("https", _)) if self.ca.is_none() => wrong("https needs etcd's authority"),
            Some(("http", _)) if self.ca.is_some() => wrong("TLS needs an https URL"),
            Some(("http", host)) if !is_local(host) && !self.insecure => {
                Err(SetupError::ClearText(url.into()))
            }
            Some(("http" | "https", _)) => Ok(()),
            _ => wrong("it is not of the form https://HOST:PORT"),
        }
    }
}

/// Gives the stream back if it has renewed its lease.
async fn renew_on(open: Option<Renewals>) -> Option<Renewals> {
    let (mut keeper, mut answers) = open?;
    keeper.keep_alive().await.ok()?;
    (answers.message().await.ok()??.ttl() > 0).then_some((keeper, answers))
}

fn last_read(answer: &TxnResponse) -> Option<KeyValue> {
    match answer.op_responses().pop()? {
        TxnOpResponse::Get(read) => read.kvs().first().cloned(),
        _ => None,
    }
}

impl Store for Etcd {
    async fn vacancy(&self, seat: &str) -> Result<(), StoreError> {
        let seat = &*self.key(seat);
        loop {
            let read =
                |mut it: etcd_client::Client| async move { Ok((it.get(seat, None).await?, it)) };
            let (found, mut client) = self.members.ask(read).await?;
            let Some(now) = found.header().filter(|_| found.count() > 0) else { return Ok(()) };
            let deletions = WatchOptions::new()
                .with_start_revision(now.revision() + 1)
                .with_filters([WatchFilterType::NoPut]);
            let deleted = async {
                let mut watch = client.watch(seat, Some(deletions)).await?;
                while let Some(news) = watch.message().await? {
                    if !news.events().is_empty() {
                        break;
                    }
                }
                Ok::<_, Error>(())
            };
            if let Ok(Err(error)) = timeout(WATCH_TIME, deleted).await {
                return Err(error.into());
            }
        }
    }

    async fn claim(
        &self,
        seat: &str,
        holder: &[u8],
        lease: Duration,
    ) -> Result<Option<Claim>, StoreError> {
        let (seat, seconds) = (self.key(seat), lease.as_secs_f64().ceil() as i64);
        let granted = self.members.ask(|mut it| async move { it.lease_grant(seconds, None).await });
        let lease = granted.await?.id();
        let is_vacant = Compare::version(&*seat, CompareOp::Equal, 0);
        let take = TxnOp::put(&*seat, holder, Some(PutOptions::new().with_lease(lease)));
        let taken = self.transact(&seat, vec![is_vacant], vec![take]).await?;
        let won = taken.filter(|it| it.lease() == lease);
        Ok(won.map(|it| Claim { seat, lease, version: it.version() }))
    }

    async fn renew(&self, &Claim { lease, .. }: &Claim) -> Result<(), StoreError> {
        // Opening a stream costs etcd several times as much as a renewal on one that is open.
        let open = lock(&self.renewals).take().filter(|(keeper, _)| keeper.id() == lease);
        let renewals = match timeout(HEAD_START, renew_on(open)).await {
            Ok(Some(renewed)) => renewed,
            _ => self.members.ask(|mut it| async move { it.lease_keep_alive(lease).await }).await?,
        };
        *lock(&self.renewals) = Some(renewals);
        Ok(())
    }

    async fn release(&self, &Claim { lease, .. }: &Claim) -> Result<(), StoreError> {
        match self.members.ask(|mut it| async move { it.lease_revoke(lease).await }).await {
            Ok(_) | Err(StoreError::Deposed) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn read(&self, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let key = &*self.key(key);
        let found = self.members.ask(|mut it| async move { it.get(key, None).await }).await?;
        Ok(found.kvs().first().map(|it| it.value().to_vec()))
    }

    async fn write(&self, claim: &mut Claim, entries: &[Entry]) -> Result<(), StoreError> {
        let seat = &*claim.seat;
        let is_held = vec![
            Compare::lease(seat, CompareOp::Equal, claim.lease),
            Compare::version(seat, CompareOp::Equal, claim.version),
        ];
        let touch =
            TxnOp::put(seat, [], Some(PutOptions::new().with_ignore_value().with_ignore_lease()));
        let writes = entries.iter().map(|(key, value)| match value {
            Some(value) => TxnOp::put(self.key(key), value.clone(), None),
            None => TxnOp::delete(self.key(key), None),
        });
        match self.transact(seat, is_held, writes.chain([touch]).collect()).await? {
            Some(it) if it.lease() == claim.lease && it.version() == claim.version + 1 => {
                claim.version += 1;
                Ok(())
            }
            _ => Err(StoreError::Deposed),
        }
    }
}
