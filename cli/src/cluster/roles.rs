//! `heddle controller` and `heddle orchestrator`.

use std::env;
use std::io::Write;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use heddle_control::cluster::store::{Etcd, EtcdSettings};
use heddle_control::cluster::{self, Address, Controller, Log, Orchestrator, RoleSettings};
use heddle_control::monitor::{self, Key, Source};
use heddle_driver::units;
use heddle_files::Draft;
use serde::Serialize;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use super::{DEFAULT_ORCHESTRATOR, Tls, setup_failure};
use crate::output::{Failure, Output, note};

const ORCHESTRATOR_ADDRESS: &str = "127.0.0.1:9795";

#[derive(clap::Args)]
pub struct ControllerArguments {
    /// The rack that it serves
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    rack: String,
    /// All of the orchestrators
    #[arg(long, value_name = "HOST:PORT", value_delimiter = ',', default_value = ORCHESTRATOR_ADDRESS)]
    orchestrator: Vec<Address>,
    /// Take agents' calls here
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9794")]
    listen: SocketAddr,
    /// Serve the rack's dashboard and /metrics here
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9792")]
    http: SocketAddr,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct OrchestratorArguments {
    /// Take controllers' calls here, and with TLS operators' too
    #[arg(long, value_name = "ADDRESS", default_value = ORCHESTRATOR_ADDRESS)]
    listen: SocketAddr,
    /// Take the calls of root and this user here
    #[arg(long, value_name = "SOCKET", default_value = DEFAULT_ORCHESTRATOR.strip_prefix("unix:"))]
    socket: PathBuf,
    /// Serve the dashboard and /metrics here
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9793")]
    http: SocketAddr,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Common {
    /// Tells it from the other candidates [default: the host's name]
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    /// A dead leader is replaced after about this long
    #[arg(long, value_name = "TIME", value_parser = lease, default_value = "3s")]
    lease: Duration,
    /// Allow clear text to and from other hosts
    #[arg(long)]
    insecure: bool,
    #[command(flatten)]
    tls: Tls,
    #[command(flatten)]
    store: Store,
}

#[derive(clap::Args)]
#[command(next_help_heading = "etcd")]
struct Store {
    /// All of its members
    #[arg(
        long,
        value_name = "URL",
        value_delimiter = ',',
        default_value = "http://127.0.0.1:2379"
    )]
    etcd: Vec<String>,
    /// What this cluster's keys begin with
    #[arg(long, value_name = "PREFIX", default_value = "/heddle")]
    etcd_prefix: String,
    /// The authorities that sign its certificates
    #[arg(long, value_name = "FILE")]
    etcd_ca: Option<PathBuf>,
    /// A client's certificate
    #[arg(long, value_name = "FILE", requires_all = ["etcd_ca", "etcd_key"])]
    etcd_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", requires = "etcd_cert")]
    etcd_key: Option<PathBuf>,
    /// Log in as this user
    #[arg(long, value_name = "NAME", requires = "etcd_password_file")]
    etcd_user: Option<String>,
    /// The file whose first line is its password
    #[arg(long, value_name = "FILE", requires = "etcd_user")]
    etcd_password_file: Option<PathBuf>,
}

fn lease(text: &str) -> Result<Duration, String> {
    let is_sound = |lease: &Duration| (2.0..=600.0).contains(&lease.as_secs_f64());
    Some(units::duration(text)?).filter(is_sound).ok_or("a lease is from 2s to 600s".into())
}

impl Common {
    fn settle(self, listen: SocketAddr) -> Result<(RoleSettings, Etcd), Failure> {
        let Self { name, lease, insecure, tls, store } = self;
        let etcd = Etcd::new(&EtcdSettings {
            endpoints: store.etcd,
            prefix: store.etcd_prefix,
            ca: store.etcd_ca,
            identity: store.etcd_cert.zip(store.etcd_key),
            user: store.etcd_user.zip(store.etcd_password_file),
            insecure,
        });
        cluster::allow_many_links();
        let name = name.unwrap_or_else(|| RoleSettings::default().name);
        let settings = RoleSettings { name, listen, tls: tls.files(), insecure, lease };
        Ok((settings, etcd.map_err(setup_failure)?))
    }
}

/// What a role prints once it listens.
#[derive(Serialize)]
struct Listening {
    listen: SocketAddr,
    http: SocketAddr,
    dashboard: String,
}

#[tokio::main]
pub async fn controller(arguments: ControllerArguments, output: Output) -> Result<(), Failure> {
    let ControllerArguments { rack, orchestrator, listen, http, common } = arguments;
    let ((settings, etcd), stop) = (common.settle(listen)?, stop()?);
    let controller = Controller::bind(&rack, orchestrator, settings, log()).await;
    let controller = controller.map_err(setup_failure)?;
    announce(controller.address(), http, controller.status(), output).await?;
    Ok(controller.run(etcd, stop).await?)
}

#[tokio::main]
pub async fn orchestrator(arguments: OrchestratorArguments, output: Output) -> Result<(), Failure> {
    let OrchestratorArguments { listen, socket, http, common } = arguments;
    let ((settings, etcd), stop) = (common.settle(listen)?, stop()?);
    let orchestrator = Orchestrator::bind(settings, Some(&socket), log()).await;
    let orchestrator = orchestrator.map_err(setup_failure)?;
    announce(orchestrator.address(), http, orchestrator.status(), output).await?;
    Ok(orchestrator.run(etcd, stop).await?)
}

async fn announce(
    listen: SocketAddr,
    http: SocketAddr,
    source: Arc<impl Source>,
    output: Output,
) -> Result<(), Failure> {
    let listener = TcpListener::bind(http).await;
    let listener = listener.with_context(|| format!("cannot serve HTTP on {http}"))?;
    let (http, key) = (listener.local_addr()?, Key::random()?);
    tokio::spawn(monitor::serve(listener, source, key));
    let mut dashboard = key.address(http);
    // A service's output goes to the journal, which has more readers than the key is for.
    if let Some(folder) = env::var_os("RUNTIME_DIRECTORY") {
        let file = Path::new(&folder).join("dashboard");
        Draft::private(&file)
            .and_then(|mut draft| writeln!(draft, "{dashboard}").and_then(|()| draft.finish()))
            .with_context(|| format!("cannot write {}", file.display()))?;
        dashboard = format!("http://{http}/, with its key in {}", file.display());
    }
    let listening = Listening { listen, http, dashboard };
    output.print(&listening, || format!("Listening: {listen}\nDashboard: {}", listening.dashboard))
}

fn log() -> Log {
    Arc::new(|news| note(news))
}

/// Ctrl-C, or the service manager's request.
pub fn stop() -> std::io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
