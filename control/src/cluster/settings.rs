//! What a role is started with, and what can be wrong with that.

use std::fmt::Display;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::link::{Address, Dialer, Role, Security, TlsFiles};
use crate::socket::ListenError;

/// Why a role cannot start.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// A certificate, a key or a password is missing or wrong.
    #[error("cannot use {}: {cause}", file.display())]
    File {
        /// Where it was looked for.
        file: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A link would leave this host unprotected.
    #[error("{0} is not on loopback: set up TLS, or allow clear text with the option `insecure`")]
    ClearText(String),
    /// There is nobody to call.
    #[error("no address is given for {0}")]
    NoAddress(Role),
    /// A URL of etcd is wrong.
    #[error("cannot use {0:?} for etcd: {1}")]
    Endpoint(String, &'static str),
    /// A port cannot be had.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// Nor can a socket.
    #[error(transparent)]
    Socket(#[from] ListenError),
}

impl SetupError {
    /// Whether the settings are at fault, and not the host.
    pub fn is_bad_input(&self) -> bool {
        !matches!(self, Self::Listen(..) | Self::Socket(_))
    }

    pub(super) fn file<Cause: Display>(file: &Path) -> impl FnOnce(Cause) -> Self {
        |cause| Self::File { file: file.into(), cause: cause.to_string() }
    }
}

/// What a controller and an orchestrator both need. The default is any port on loopback.
#[derive(Clone, Debug)]
pub struct RoleSettings {
    /// Tells it from the other candidates, for people.
    pub name: String,
    /// Where those below call it.
    pub listen: SocketAddr,
    /// Its certificate.
    pub tls: Option<TlsFiles>,
    /// Allows clear text to and from other hosts.
    pub insecure: bool,
    /// A dead leader is replaced after about this long.
    pub lease: Duration,
}

impl Default for RoleSettings {
    fn default() -> Self {
        Self {
            name: crate::host::name(),
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            tls: None,
            insecure: false,
            lease: Duration::from_secs(3),
        }
    }
}

impl RoleSettings {
    pub(super) fn security(&self, own: &Role) -> Result<Security, SetupError> {
        Security::new(own, self.tls.as_ref(), self.insecure)
    }
}

/// The `[cluster]` section of `heddle.toml`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UplinkSettings {
    /// The node's rack.
    pub rack: String,
    /// All of that rack's controllers.
    pub controllers: Vec<Address>,
    /// The node's certificate.
    pub tls: Option<TlsFiles>,
    /// Allows clear text to other hosts.
    #[serde(default)]
    pub insecure: bool,
}

impl UplinkSettings {
    /// For controllers on this host, without TLS.
    pub fn local(rack: impl Into<String>, controllers: &[SocketAddr]) -> Self {
        let controllers = controllers.iter().map(|&address| address.into()).collect();
        Self { rack: rack.into(), controllers, tls: None, insecure: false }
    }

    /// Takes relative paths from the folder of the file that has given them.
    pub fn beside(mut self, file: &Path) -> Self {
        let paths = self.tls.iter_mut().flat_map(|tls| [&mut tls.ca, &mut tls.cert, &mut tls.key]);
        paths.for_each(|path| *path = file.with_file_name(&path));
        self
    }

    /// Finds what would keep a node from ever joining, so that its agent can refuse to start.
    pub fn check(&self, node: &str) -> Result<(), SetupError> {
        self.dialer(node).map(drop)
    }

    pub(super) fn dialer(&self, node: &str) -> Result<Dialer, SetupError> {
        let own = Role::Node(node.into());
        let security = Security::new(&own, self.tls.as_ref(), self.insecure)?;
        Dialer::new(own, Role::Rack(self.rack.clone()), self.controllers.clone(), security)
    }
}
