//! The demo's control plane: an orchestrator and a controller for each rack, on a store in memory.

use std::future::pending;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use heddle_control::cluster::store::Memory;
use heddle_control::cluster::{
    Address, Controller, Document, Log, Operator, Orchestrator, OrchestratorStatus, Proposal,
    RoleSettings, Stage, Terms,
};
use heddle_control::monitor::{self, Key, Source};
use heddle_control::observe::{Picture, Scope};
use tokio::net::TcpListener;
use tokio::runtime::{self, Runtime};

use super::layout::{self, Node, RACKS};
use super::{DemoError, named};

/// No leader has a rival and no node dies, so any silence is only a busy host's.
const PATIENCE: Duration = Duration::from_secs(600);

/// It runs until it is dropped.
pub struct Control {
    /// The dashboard's address, with its key.
    pub dashboard: String,
    /// The orchestrator's socket for operators.
    pub socket: PathBuf,
    /// Where each rack's controller listens.
    pub controllers: Vec<SocketAddr>,
    status: Arc<OrchestratorStatus>,
    operator: Operator,
    runtime: Runtime,
}

impl Control {
    pub fn start(folder: &Path, listen: SocketAddr, log: &Log) -> Result<Self, DemoError> {
        let runtime =
            runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let web = runtime.block_on(TcpListener::bind(listen));
        let web = web.map_err(|cause| DemoError::Dashboard(listen, cause))?;
        let (store, socket) = (Memory::default(), folder.join("orchestrator.sock"));
        let settings =
            || RoleSettings { name: "demo".into(), lease: PATIENCE, ..RoleSettings::default() };

        let orchestrator =
            Orchestrator::bind(settings(), Some(&socket), named("orchestrator", log));
        let orchestrator = runtime.block_on(orchestrator)?;
        let (top, status) = (orchestrator.address(), orchestrator.status());
        runtime.spawn(orchestrator.run(store.clone(), pending()));

        let mut controllers = Vec::new();
        for rack in RACKS {
            let log = named(&format!("rack {rack}"), log);
            let controller =
                runtime.block_on(Controller::bind(rack, vec![top.into()], settings(), log))?;
            controllers.push(controller.address());
            runtime.spawn(controller.run(store.clone(), pending()));
        }

        let key = Key::random()?;
        let dashboard = key.address(web.local_addr()?);
        runtime.spawn(monitor::serve(web, status.clone(), key));
        let operator = Operator::new("demo", vec![Address::Unix(socket.clone())], None)?;
        Ok(Self { dashboard, socket, controllers, status, operator, runtime })
    }

    /// What the dashboard draws, unless a link is down.
    pub fn picture(&self, scope: Scope) -> Option<Picture> {
        self.runtime.block_on(self.status.picture(Some(scope))).ok()
    }

    /// Whether every agent has reached the orchestrator. A rollout waits only for those that have.
    pub fn has_all_nodes(&self) -> bool {
        let picture = self.picture(Scope::Cluster);
        picture.is_some_and(|picture| picture.census().total() as usize == Node::all().len())
    }

    /// Begins the rollout of the demo's plan. Returns its revision, and the rack that has it first.
    pub fn propose(&self) -> Result<(u64, Option<String>), DemoError> {
        let document = Document { text: layout::plan(), file: "cluster.toml".into() };
        let terms = Terms { patience: PATIENCE, ..Terms::default() };
        let proposal = Proposal { terms, ..Proposal::default() };
        let change = self.runtime.block_on(self.operator.apply(document, proposal))?;
        Ok((change.revision, change.trial_rack))
    }

    pub fn is_rolled_out(&self, revision: u64) -> Result<bool, DemoError> {
        let status = self.runtime.block_on(self.operator.status())?;
        match status.change.filter(|change| change.stage == Stage::RolledBack) {
            Some(change) => Err(DemoError::RolledBack(change.reason.unwrap_or_default())),
            None => Ok(status.revision >= revision),
        }
    }
}
