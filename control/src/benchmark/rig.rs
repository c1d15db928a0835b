//! The benchmark's processes: etcd, orchestrators and workers.

use std::io::{BufRead, BufReader, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use heddle_files::Scratch;
use serde::Serialize;

use super::shape::Shape;
use super::worker::{Briefing, Order, Tally};
use crate::cluster::lab::{LocalEtcd, Process, free_addresses};
use crate::cluster::{Address, Operator, Status};

/// Each takes two files, one for each end of its link.
const AGENTS_IN_A_WORKER: u32 = 5000;
/// One to kill, one to freeze, and one to lead after them.
const ORCHESTRATORS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Rig {
    heddle: PathBuf,
    pub shape: Shape,
    pub operator: Operator,
    /// Each is named by its index.
    pub orchestrators: Vec<Process>,
    addresses: Vec<SocketAddr>,
    workers: Vec<Process>,
    pub etcd: LocalEtcd,
    _sockets: Scratch,
}

impl Rig {
    pub fn start(heddle: &Path, shape: Shape) -> Result<Self> {
        let (etcd, folder) = (LocalEtcd::start(3)?, Scratch::new()?);
        let addresses = free_addresses(ORCHESTRATORS)?;
        let socket = |index: usize| folder.path().join(index.to_string());
        let orchestrators = addresses.iter().enumerate().map(|(index, &address)| {
            let mut command = role(heddle, "orchestrator", address, &etcd);
            command.args(["--name", &index.to_string(), "--socket"]).arg(socket(index));
            Ok(Process(command.spawn()?))
        });
        let workers = (0..shape.agents().div_ceil(AGENTS_IN_A_WORKER)).map(|_| {
            let mut command = Command::new(heddle);
            command
                .args(["bench", "control", "--worker"])
                // Thousands of agents in one process would otherwise wait mostly for page tables.
                .env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1:glibc.malloc.arena_max=1")
                .stdin(Stdio::piped())
                .stdout(Stdio::piped());
            let mut worker = Process(command.spawn()?);
            let (etcd, orchestrators) = (etcd.urls().into(), addresses.clone());
            tell(&mut worker, &Briefing { shape, etcd, orchestrators })?;
            Ok(worker)
        });
        let sockets = (0..ORCHESTRATORS).map(|index| Address::Unix(socket(index))).collect();
        Ok(Self {
            heddle: heddle.into(),
            shape,
            operator: Operator::new("benchmark", sockets, None)?,
            orchestrators: orchestrators.collect::<Result<_>>()?,
            workers: workers.collect::<Result<_>>()?,
            addresses,
            etcd,
            _sockets: folder,
        })
    }

    /// A `heddle controller` of its own.
    pub fn controller(&self, rack: u32, address: SocketAddr) -> Result<Process> {
        let mut command = role(&self.heddle, "controller", address, &self.etcd);
        command.args(["--rack", &Shape::rack(rack)]);
        command.args(self.addresses.iter().map(|address| format!("--orchestrator={address}")));
        Ok(Process(command.spawn()?))
    }

    pub fn add(
        &mut self,
        rack: u32,
        nodes: std::ops::Range<u32>,
        elsewhere: Vec<SocketAddr>,
    ) -> Result<()> {
        let worker = rack as usize % self.workers.len();
        ask(&mut self.workers[worker], &Order::Add { rack, nodes, elsewhere }).map(drop)
    }

    /// All workers' traffic, and their cards that have this many rules.
    pub fn count(&mut self, rules: usize) -> Result<Tally> {
        self.workers.iter_mut().try_fold(Tally::default(), |sum, worker| {
            let more = ask(worker, &Order::Count { rules })?;
            Ok(Tally {
                agent_bytes: sum.agent_bytes + more.agent_bytes,
                top_bytes: sum.top_bytes + more.top_bytes,
                cards: sum.cards + more.cards,
                latest: sum.latest.max(more.latest),
            })
        })
    }

    /// Waits for a status, and gives it.
    pub async fn until(&self, awaited: &str, holds: impl Fn(&Status) -> bool) -> Result<Status> {
        let began = Instant::now();
        loop {
            match self.operator.status().await {
                Ok(status) if holds(&status) => return Ok(status),
                _ if began.elapsed() < PATIENCE => {
                    tokio::time::sleep(Duration::from_millis(100)).await
                }
                Ok(status) => {
                    bail!("gave up waiting for {awaited}, with {} agents up", status.current())
                }
                Err(error) => bail!("gave up waiting for {awaited}: {error}"),
            }
        }
    }
}

fn role(heddle: &Path, name: &str, address: SocketAddr, etcd: &LocalEtcd) -> Command {
    let mut command = Command::new(heddle);
    command.args([name, "--listen", &address.to_string(), "--http", "127.0.0.1:0"]);
    command.args(["--etcd", &etcd.urls().join(",")]).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn tell(worker: &mut Process, line: &impl Serialize) -> Result<()> {
    let input = worker.0.stdin.as_mut().context("a worker has no input")?;
    Ok(writeln!(input, "{}", serde_json::to_string(line)?)?)
}

fn ask(worker: &mut Process, order: &Order) -> Result<Tally> {
    tell(worker, order)?;
    let mut line = String::new();
    BufReader::new(worker.0.stdout.as_mut().context("a worker has no output")?)
        .read_line(&mut line)?;
    serde_json::from_str(&line).context("a worker has ended")
}
