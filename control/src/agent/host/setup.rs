//! What an agent is started with, and why it may not start.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use heddle_driver::bus::BusError;
use heddle_driver::config::ConfigError;

use crate::agent::{DEFAULT_SOCKET, Kernel};

use crate::cluster::SetupError;
use crate::socket::ListenError;

const DEFAULT_STATE: &str = "/var/lib/heddle";
const DEFAULT_PORT: u16 = 9791;

/// What an agent drives. An agent on another socket than the host's own takes neither its folder
/// nor its port by default, so that several can run side by side.
pub struct Setup {
    /// The node's name. By default it is the configuration's, or else the host's up to its first dot.
    pub name: Option<String>,
    /// The cards, as [`heddle_driver::bus::open`] names them. With none, all of the host's.
    pub cards: Vec<String>,
    /// The `heddle.toml`. With none, each card keeps the policy that it has.
    pub config: Option<PathBuf>,
    /// Where the agent takes requests.
    pub socket: PathBuf,
    /// The folder for the history and the cluster's policy.
    pub state: Option<PathBuf>,
    /// Where it serves the dashboard and the metrics, in place of the configuration's address.
    pub listen: Option<SocketAddr>,
    /// What stands in for the kernel's RDMA netlink, as for simulated NICs.
    pub kernel: Option<Box<dyn Kernel>>,
}

impl Default for Setup {
    fn default() -> Self {
        let (name, cards, config, state, listen, kernel) = Default::default();
        Self { name, cards, config, socket: DEFAULT_SOCKET.into(), state, listen, kernel }
    }
}

impl Setup {
    pub(super) fn state_folder(&self) -> PathBuf {
        let mut beside = self.socket.clone().into_os_string();
        beside.push(".state");
        self.state.clone().unwrap_or(if self.is_the_hosts() {
            // systemd sets this from the unit's `StateDirectory=`.
            std::env::var_os("STATE_DIRECTORY").map_or(DEFAULT_STATE.into(), PathBuf::from)
        } else {
            beside.into()
        })
    }

    pub(super) fn default_address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, if self.is_the_hosts() { DEFAULT_PORT } else { 0 }).into()
    }

    fn is_the_hosts(&self) -> bool {
        self.socket == Path::new(DEFAULT_SOCKET)
    }
}

/// Why an agent did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// Its configuration is wrong.
    #[error(transparent)]
    Config(#[from] ConfigError),

    /// Its `[cluster]` section cannot work.
    #[error(transparent)]
    Cluster(#[from] SetupError),
    /// It has no socket.
    #[error(transparent)]
    Listen(#[from] ListenError),
    /// It cannot serve the dashboard where it is told to.
    #[error("cannot serve the dashboard on {0}: {1}")]
    Dashboard(SocketAddr, io::Error),
    /// It cannot use its folder.
    #[error("cannot keep its state in {0}")]
    State(io::Error),
    /// No card opens, or the configuration does not fit one.
    #[error(transparent)]
    Card(#[from] heddle_driver::Error),
    /// The system lacks something.
    #[error(transparent)]
    System(#[from] io::Error),
}

impl StartError {
    /// Whether the options or the configuration are to blame.
    pub fn is_bad_input(&self) -> bool {
        use heddle_driver::Error::{Bus, Config};
        matches!(
            self,
            Self::Config(_) | Self::Cluster(_) | Self::Card(Config(_) | Bus(BusError::NotACard(_)))
        )
    }
}
