//! Finds the one of several candidates that leads.

use std::fmt::{self, Display};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use futures_util::future::select_all;
use serde::Deserialize;
use tokio::net::{TcpStream, UnixStream, lookup_host};
use tokio::time::{Instant, sleep};

use super::{Hello, Link, PROTOCOL, Role, Security, Stream, Welcome, promptly};
use crate::cluster::SetupError;

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Where a controller or an orchestrator listens: `HOST:PORT` or `unix:SOCKET`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Address {
    /// A host's name or address, and a port.
    Tcp(String),
    /// An orchestrator's socket for operators.
    Unix(PathBuf),
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(path) = text.strip_prefix("unix:") {
            return Ok(Self::Unix(path.into()));
        }
        let is_host = |host: &str| !host.is_empty() && !host.contains(['/', ' ']);
        match text.trim().rsplit_once(':') {
            Some((host, port)) if is_host(host) && port.parse::<u16>().is_ok() => {
                Ok(Self::Tcp(text.trim().into()))
            }
            _ if !text.contains(':') && (text.contains('/') || text.ends_with(".sock")) => Err(
                format!("{text:?} is not of the form HOST:PORT: for a socket, write unix:{text}"),
            ),
            _ => Err(format!("{text:?} is not of the form HOST:PORT")),
        }
    }
}

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<SocketAddr> for Address {
    fn from(address: SocketAddr) -> Self {
        Self::Tcp(address.to_string())
    }
}

impl Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tcp(address) => address.fmt(out),
            Self::Unix(path) => write!(out, "unix:{}", path.display()),
        }
    }
}

pub struct Dialer {
    from: Role,
    to: Role,
    candidates: Vec<Address>,
    security: Security,
}

impl Dialer {
    pub fn new(
        from: Role,
        to: Role,
        candidates: Vec<Address>,
        security: Security,
    ) -> Result<Self, SetupError> {
        if candidates.is_empty() {
            return Err(SetupError::NoAddress(to));
        }
        // A host's name is checked each time that it is resolved.
        let literal = candidates.iter().filter_map(|address| address.to_string().parse().ok());
        literal.into_iter().try_for_each(|address| security.permit(address))?;
        Ok(Self { from, to, candidates, security })
    }

    /// Tries all candidates at once, so that a dead one delays nothing, until one leads. `failed`
    /// hears of each new kind of failure. Only a refusal has the kind `PermissionDenied`.
    pub async fn leader(&self, failed: impl Fn(&Address, &io::Error)) -> (Link, &Address) {
        let (began, failed) = (Instant::now(), &failed);
        let attempts = self.candidates.iter().map(|address| {
            Box::pin(async move {
                let mut told = String::new();
                loop {
                    match self.call(address).await {
                        Ok(link) => return (link, address),
                        Err(error) if error.to_string() == told => {}
                        Err(error) => {
                            failed(address, &error);
                            told = error.to_string();
                        }
                    }
                    sleep(pause(began.elapsed())).await;
                }
            })
        });
        select_all(attempts).await.0
    }

    /// The link to the leader after one has ended, with the news for a daemon's log.
    pub async fn rejoin(&self, log: impl Fn(&str)) -> Link {
        let to = &self.to;
        let failed = |address: &Address, error: &io::Error| {
            log(&format!("cannot join {to} at {address}: {error}"))
        };
        let (link, address) = self.leader(failed).await;
        log(&format!("joined {to} at {address}"));
        link
    }

    /// Tells of a link's end, and pauses, so that one that fails at once is not made in a spin.
    pub async fn lost(&self, cause: io::Error, log: impl Fn(&str)) {
        log(&format!("lost {}: {cause}", self.to));
        sleep(pause(Duration::ZERO)).await;
    }

    pub fn candidates(&self) -> &[Address] {
        &self.candidates
    }

    async fn call(&self, address: &Address) -> io::Result<Link> {
        let mut link = Link::new(promptly(self.connect(address)).await?);
        link.send(&Hello { protocol: PROTOCOL, from: self.from.clone(), to: self.to.clone() })
            .await?;
        match promptly(link.receive()).await? {
            Welcome::Leading => Ok(link.admitted()),
            Welcome::Standby => Err(io::Error::new(ErrorKind::ResourceBusy, "it does not lead")),
            Welcome::Refused(why) => Err(io::Error::new(ErrorKind::PermissionDenied, why)),
        }
    }

    async fn connect(&self, address: &Address) -> io::Result<Stream> {
        match address {
            Address::Unix(path) => Ok(Box::new(UnixStream::connect(path).await?)),
            Address::Tcp(host) => {
                let found = Vec::from_iter(lookup_host(host).await?);
                let permitted = found.iter().try_for_each(|&it| self.security.permit(it));
                permitted.map_err(|why| io::Error::new(ErrorKind::PermissionDenied, why))?;
                self.security.connect(TcpStream::connect(&found[..]).await?, &self.to).await
            }
        }
    }
}

/// Short at first, for a failover, and longer in an outage. Its random part spreads out the callers
/// that lost their leader at the same moment.
fn pause(outage: Duration) -> Duration {
    let random = RandomState::new().hash_one(()) as f64 / u64::MAX as f64;
    (outage / 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE).mul_f64(0.5 + random)
}
