//! The whole agent, from its start to its end.

mod cards;
mod setup;
mod watch;

use std::net::{SocketAddr, TcpListener};
use std::path;
use std::sync::{Arc, mpsc};
use std::thread;

use jiff::Timestamp;
use tokio::runtime::{self, Runtime};

use super::card::Surroundings;
use super::history::History;
use super::naming::Namer;
use super::node::{Kept, Orders, POLICY_FILE};
use super::requests::Desk;
use super::state::State;
use super::{Agent, HostFile, Log};

use crate::cluster::uplink;
use crate::host::Rdma;
use crate::monitor::{self, Key};
use crate::rpc::{Refusal, Server};
use crate::socket::{SocketFile, listen_to_all};

use cards::Cards;
pub use setup::{Setup, StartError};
use watch::Watch;

/// A running agent. It outlasts any failure of its cards. Dropping it leaves them forwarding, with
/// their flows and policy.
pub struct Host {
    // In the order in which they stop.
    _server: Server,
    _tasks: Tasks,
    _cards: Cards,
    _socket: SocketFile,
    desk: Arc<Desk>,
}

impl Host {
    /// Returns once each card has been tried, and fails if none opens. It tells `log` what an
    /// operator should know.
    pub fn start(
        mut setup: Setup,
        log: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Self, StartError> {
        let log: Log = Arc::new(log);
        let config = setup.config.as_deref().map(path::absolute).transpose()?;
        let file = config.as_deref().map(HostFile::load).transpose()?.unwrap_or_default();
        file.check_cluster(setup.name.as_deref())?;
        let name = file.node_name(setup.name.as_deref());
        let (own, fixed) = (Arc::new(file.configs), file.fixed);
        let (listener, _socket) = listen_to_all(&setup.socket)?;
        let web = bind(setup.listen.or(fixed.agent.listen), setup.default_address(), &log)?;

        let state = Arc::new(State::open(&setup.state_folder()).map_err(StartError::State)?);
        let history =
            History::open(state.folder.clone(), fixed.agent.history_bytes, Timestamp::now());
        let history = Arc::new(history.map_err(StartError::State)?);
        let kept = fixed.cluster.as_ref().map(|_| state.load::<Kept>(POLICY_FILE));
        let kept = kept.transpose().map_err(StartError::State)?.flatten().unwrap_or_default();
        let configs = kept.configs()?.or(config.as_ref().map(|_| own.clone()));

        let (inquiries, inbox) = mpsc::channel();
        match setup.kernel.take().map_or_else(|| Rdma::open().map(|it| Box::new(it) as _), Ok) {
            Ok(kernel) => {
                let log = log.clone();
                thread::Builder::new()
                    .name("heddle-namer".into())
                    .spawn(|| Namer::run(kernel, inbox, log))?;
            }
            Err(error) => {
                drop(inbox);
                log(&format!("flows will have no owners, as RDMA netlink fails: {error}"));
            }
        }
        let surroundings = Surroundings {
            state: state.clone(),
            history: history.clone(),
            inquiries,
            log: log.clone(),
        };
        let cards = Cards::start(setup.cards, &configs, surroundings)?;

        let stations = cards.stations.clone();
        let orders = Orders { own, kept, state: Some(state) };

        let agent = Arc::new(Agent::with(
            name,
            stations.iter().map(|it| it.clone() as _).collect(),
            orders,
        ));
        if let Some(Err(warning)) = configs.map(|configs| agent.check(&configs)) {
            log(&format!("warning: {warning}"));
        }

        let tasks = Tasks(Some(
            runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?,
        ));
        let _entered = tasks.0.as_ref().map(Runtime::enter);
        let (watch, (reports, heard)) =
            (Arc::new(Watch::new(agent.clone())), tokio::sync::watch::channel(Arc::default()));
        let dashboard = web.map(|web| serve(web, watch.clone())).transpose()?;
        tokio::spawn(watch.run(reports));
        if let Some(cluster) = fixed.cluster.clone() {
            let log = log.clone();
            tokio::spawn(uplink::run(agent.clone(), cluster, heard, move |news| log(news)));
        }
        tokio::spawn(history.clone().keep(log.clone()));
        drop(_entered);

        let desk = Arc::new(Desk {
            agent,
            stations,
            history,
            config,
            fixed: fixed.into(),
            dashboard,
            log,
        });
        let answering = desk.clone();
        let _server = Server::start(listener, move |request, caller, reply| {
            answering.answer(request, caller, reply)
        });
        Ok(Self { _server, _tasks: tasks, _cards: cards, _socket, desk })
    }

    /// What a cluster sees of it.
    pub fn agent(&self) -> &Arc<Agent> {
        &self.desk.agent
    }

    /// The dashboard's address, with its key.
    pub fn dashboard(&self) -> Option<&str> {
        self.desk.dashboard.as_deref()
    }

    /// Reads the configuration again, and puts it in force on every card or on none.
    pub fn reload(&self) -> Result<(), Refusal> {
        self.desk.reload()
    }
}

struct Tasks(Option<Runtime>);

impl Drop for Tasks {
    /// It waits for no card, and so may be dropped in another runtime.
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// Any user can take a port, and that is not to keep the cards from their policy. So only an address
/// that was asked for is a must.
fn bind(
    asked: Option<SocketAddr>,
    default: SocketAddr,
    log: &Log,
) -> Result<Option<TcpListener>, StartError> {
    let address = asked.unwrap_or(default);
    match TcpListener::bind(address).map_err(|error| StartError::Dashboard(address, error)) {
        Err(error) if asked.is_none() => {
            log(&format!("warning: {error}"));
            Ok(None)
        }
        bound => bound.map(Some),
    }
}

/// Returns the dashboard's address.
fn serve(listener: TcpListener, watch: Arc<Watch>) -> std::io::Result<String> {
    let (key, address) = (Key::random()?, listener.local_addr()?);
    listener.set_nonblocking(true)?;
    tokio::spawn(monitor::serve(tokio::net::TcpListener::from_std(listener)?, watch, key));
    Ok(key.address(address))
}
