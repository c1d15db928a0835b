//! Takes calls, and finds out who makes them.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_rustls::rustls::pki_types::CertificateDer;

use super::{Hello, Link, PROTOCOL, Role, Security, Welcome, promptly};
use crate::cluster::{Log, SetupError};
use crate::socket::{self, SocketFile};

/// Further calls wait in the kernel's queue.
const MOST_GREETINGS: usize = 1024;
/// A standby keeps a caller waiting this long, in case it wins. So a failover waits for no retry,
/// and an outage brings no storm of them.
const WAITING_TIME: Duration = Duration::from_secs(2);
const MOST_WAITING: usize = 4096;

pub struct Door {
    tcp: TcpListener,
    address: SocketAddr,
    unix: Option<(UnixListener, SocketFile)>,
    porter: Arc<Porter>,
    greetings: JoinSet<Option<Caller>>,
    /// Each with the end of its wait, the earliest first.
    waiting: VecDeque<(Instant, Caller)>,
}

/// A peer that waits to hear whether it is admitted.
pub struct Caller {
    pub role: Role,
    /// Whether a certificate or the kernel vouches for it.
    pub is_authenticated: bool,
    link: Link,
}

impl Caller {
    pub async fn admit(mut self) -> io::Result<Link> {
        self.link.send(&Welcome::Leading).await?;
        Ok(self.link.admitted())
    }

    pub async fn refuse(self, why: String) {
        self.dismiss(Welcome::Refused(why)).await
    }

    async fn dismiss(mut self, answer: Welcome) {
        // A caller that has gone needs no answer.
        let _ = self.link.send(&answer).await;
    }
}

impl Door {
    pub async fn open(
        own: Role,
        address: SocketAddr,
        socket: Option<&Path>,
        security: Security,
        log: Log,
    ) -> Result<Self, SetupError> {
        security.permit(address)?;
        let failed = |cause| SetupError::Listen(address, cause);
        let tcp = TcpListener::bind(address).await.map_err(failed)?;
        let unix = socket.map(listen).transpose()?;
        let porter = Arc::new(Porter { own, security, log });
        let address = tcp.local_addr().map_err(failed)?;
        Ok(Self { tcp, address, unix, porter, greetings: JoinSet::new(), waiting: VecDeque::new() })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// It loses no caller if it is cancelled.
    async fn next(&mut self) -> Caller {
        loop {
            let has_room = self.greetings.len() < MOST_GREETINGS;
            let porter = self.porter.clone();
            let local = async { Some(self.unix.as_ref()?.0.accept().await) };
            let accepted = tokio::select! {
                Some(greeted) = self.greetings.join_next() => match greeted {
                    Ok(Some(caller)) => return caller,
                    _ => continue,
                },
                call = self.tcp.accept(), if has_room => {
                    call.map(|(stream, from)| self.greetings.spawn(porter.remote(stream, from)))
                }
                Some(call) = local => {
                    call.map(|(stream, _)| self.greetings.spawn(porter.local(stream)))
                }
            };
            if let Err(error) = accepted {
                (self.porter.log)(&format!("cannot take a call: {error}"));
                sleep(Duration::from_secs(1)).await;
            }
        }
    }

    /// Gives each caller a task, which ends when this is dropped.
    pub async fn serve<Task>(&mut self, attend: impl Fn(Caller) -> Task) -> Infallible
    where
        Task: Future<Output = ()> + Send + 'static,
    {
        let mut tasks =
            JoinSet::from_iter(self.waiting.drain(..).map(|(_, caller)| attend(caller)));
        loop {
            tasks.spawn(attend(self.next().await));
            while tasks.try_join_next().is_some() {}
        }
    }

    /// Tells every caller that another leads, once it has waited.
    pub async fn stand_by(&mut self) -> Infallible {
        loop {
            let now = Instant::now();
            let due = self.waiting.front().map_or(now + WAITING_TIME, |&(due, _)| due);
            if due > now && self.waiting.len() < MOST_WAITING {
                if let Ok(caller) = timeout_at(due, self.next()).await {
                    self.waiting.push_back((Instant::now() + WAITING_TIME, caller));
                }
            } else if let Some((_, caller)) = self.waiting.pop_front() {
                caller.dismiss(Welcome::Standby).await;
            }
        }
    }
}

fn listen(path: &Path) -> Result<(UnixListener, SocketFile), SetupError> {
    let (listener, file) = socket::listen(path)?;
    let listener = listener.set_nonblocking(true).and_then(|()| UnixListener::from_std(listener));
    Ok((listener.map_err(SetupError::file(path))?, file))
}

struct Porter {
    own: Role,
    security: Security,
    log: Log,
}

enum Proof {
    None,
    Certificate(CertificateDer<'static>),
    User(u32),
}

impl Porter {
    async fn remote(self: Arc<Self>, tcp: TcpStream, from: SocketAddr) -> Option<Caller> {
        let greeting = promptly(async {
            let (stream, certificate) = self.security.accept(tcp).await?;
            self.greet(Link::new(stream), certificate.map_or(Proof::None, Proof::Certificate)).await
        });
        greeting.await.inspect_err(|error| self.tell(&from.to_string(), error)).ok()
    }

    async fn local(self: Arc<Self>, stream: UnixStream) -> Option<Caller> {
        let greeting = promptly(async {
            let user = Proof::User(stream.peer_cred()?.uid());
            self.greet(Link::new(Box::new(stream)), user).await
        });
        greeting.await.inspect_err(|error| self.tell("this host", error)).ok()
    }

    fn tell(&self, from: &str, error: &io::Error) {
        // A caller hangs up on the other candidates as soon as it has found the leader.
        use io::ErrorKind::{ConnectionReset, UnexpectedEof};
        if ![UnexpectedEof, ConnectionReset].contains(&error.kind()) {
            (self.log)(&format!("refused a call from {from}: {error}"));
        }
    }

    async fn greet(&self, mut link: Link, proof: Proof) -> io::Result<Caller> {
        let hello: Hello = link.receive().await?;
        let verdict = self.judge(&hello, &proof);
        let is_authenticated = !matches!(proof, Proof::None);
        let caller = Caller { role: hello.from, is_authenticated, link };
        if let Err(why) = verdict {
            caller.refuse(why.clone()).await;
            return Err(io::Error::other(why));
        }
        Ok(caller)
    }

    fn judge(&self, Hello { protocol, from, to }: &Hello, proof: &Proof) -> Result<(), String> {
        if *protocol != PROTOCOL {
            return Err(format!(
                "{from} speaks protocol {protocol}, and {to} {PROTOCOL}: upgrade the older one"
            ));
        }
        if *to != self.own {
            return Err(format!("this is {}, not {to}", self.own));
        }
        match proof {
            Proof::None => Ok(()),
            Proof::Certificate(certificate) => from.check(certificate).map_err(|it| it.to_string()),
            Proof::User(_) if !matches!(from, Role::Operator(_)) => {
                Err("this socket is for operators".into())
            }
            Proof::User(user) if [0, rustix::process::geteuid().as_raw()].contains(user) => Ok(()),
            Proof::User(_) => Err("this socket is for root and the orchestrator's user".into()),
        }
    }
}
