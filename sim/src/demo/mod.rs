//! All of Heddle in one process: simulated cards and NICs, under real agents and a real control plane.
//!
//! The agents reach their cards by vfio-user and their controllers by TCP, as on separate hosts.

mod control;
mod floor;
mod job;
pub mod layout;
mod news;
mod snapshot;
mod story;

use std::fs;
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use heddle_control::agent::{Host, Setup, StartError};
use heddle_control::cluster::{Log, Refusal, SetupError};
use heddle_control::rpc::CallError;
use heddle_files::Scratch;

use crate::live::LiveError;
use control::Control;
use floor::Floor;
use layout::{Node, RACKS};
pub use news::{Link, News, Observed};
pub use story::{Schedule, WORN_NODE};

/// Why the demo could not go on.
#[derive(Debug, thiserror::Error)]
pub enum DemoError {
    /// The system lacks something.
    #[error(transparent)]
    System(#[from] io::Error),
    /// The cards did not start.
    #[error(transparent)]
    Cards(#[from] LiveError),
    /// They do not answer.
    #[error(transparent)]
    Call(#[from] CallError),
    /// An agent did not start.
    #[error(transparent)]
    Agent(#[from] StartError),
    /// Nor did a controller, or the orchestrator.
    #[error(transparent)]
    Role(#[from] SetupError),
    /// The dashboard's port cannot be had.
    #[error("cannot serve the dashboard on {0}: {1}")]
    Dashboard(SocketAddr, io::Error),
    /// The orchestrator refuses the plan.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The plan has not passed.
    #[error("the policy was rolled back: {0}")]
    RolledBack(String),
}

/// A running cluster, whose cards are still wires. Dropping it stops it, and removes its folder.
pub struct Demo {
    // In the order in which they stop.
    _agents: Vec<Host>,
    control: Control,
    floor: Floor,
    folder: Scratch,
}

impl Demo {
    /// Serves the dashboard on `listen`. `log` hears all that the cluster's programs have to say.
    pub fn start(
        listen: SocketAddr,
        log: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Self, DemoError> {
        let log: Log = Arc::new(log);
        let folder = Scratch::new()?;
        let control = Control::start(folder.path(), listen, &log)?;
        let floor = Floor::start(layout::setup(folder.path()), folder.path())?;
        let start = |(host, node): (u32, Node)| {
            let rack = RACKS.iter().position(|&rack| rack == node.rack).unwrap_or_default();
            let (config, controller) =
                (folder.path().join(format!("{}.toml", node.name)), control.controllers[rack]);
            fs::write(
                &config,
                format!("[cluster]\nrack = \"{}\"\ncontrollers = [\"{controller}\"]\n", node.rack),
            )?;
            let log = named(&node.name, &log);
            let setup = Setup {
                cards: vec![format!("unix:{}", node.pcie(folder.path()).display())],
                config: Some(config),
                socket: layout::socket(folder.path(), &node.name),
                kernel: Some(Box::new(floor.kernel(host))),
                name: Some(node.name),
                ..Setup::default()
            };
            Ok(Host::start(setup, move |news| log(news))?)
        };
        let _agents = (0..).zip(Node::all()).map(start).collect::<Result<_, DemoError>>()?;
        Ok(Self { _agents, control, floor, folder })
    }

    /// The address of the orchestrator's dashboard, with its key.
    pub fn dashboard(&self) -> &str {
        &self.control.dashboard
    }

    /// Where a node's agent takes requests.
    pub fn socket(&self, node: &str) -> PathBuf {
        layout::socket(self.folder.path(), node)
    }

    /// Where the orchestrator takes operators' requests.
    pub fn orchestrator(&self) -> &Path {
        &self.control.socket
    }
}

/// A log whose lines begin with a program's name.
fn named(name: &str, log: &Log) -> Log {
    let (name, log) = (name.to_owned(), log.clone());
    Arc::new(move |news| log(&format!("{name}: {news}")))
}
