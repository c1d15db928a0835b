//! A deterministic packet-level simulator of a RoCEv2 fabric, with or without cards.

pub mod bound;
mod buffers;
pub(crate) mod classes;
pub(crate) mod frames;
pub mod keys;
pub(crate) mod network;
pub(crate) mod nic;
pub mod options;
pub mod outcome;
pub(crate) mod packet;
pub mod segments;
pub mod settings;

pub mod topology;
pub mod tune;
pub mod workload;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use heddle_driver::config::Config;
use heddle_scheduler::policy::Limits;
use serde::Serialize;

use crate::bench::{BenchError, Engine};
use outcome::Run;
use segments::Verb;
use settings::{Framing, Settings};
use topology::{NodeId, Topology};
use workload::Workload;

/// The most QPs of one connection.
pub const MAX_QPS: u32 = 4096;

/// The time of what is not going to happen.
pub(crate) const NEVER: u64 = u64::MAX;

/// A span in nanoseconds. One of more than a week counts as that, so that no sum of times overflows.
#[inline]
const fn nanos(span: Duration) -> u64 {
    const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);
    (if span.as_secs() < WEEK.as_secs() { span } else { WEEK }).as_nanos() as u64
}

/// How traffic is spread over paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Balance {
    /// Switches hash the 5-tuple, and no host has a card.
    Ecmp,
    /// The same switches, and hosts have cards.
    Heddle,
    /// Switches send each packet up a random path, and no host has a card.
    PacketSpray,
    /// Switches hash the 5-tuple, and each host's scheduler decides what its QPs send.
    Scheduler,
}

/// The schedulers of a run with [`Balance::Scheduler`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scheduling {
    /// Each host's.
    pub limits: Limits,
    /// The time between reports of the QPs' counters. With none, schedulers have only completions.
    pub sweep_period: Option<Duration>,
}

impl Scheduling {
    /// The least time between reports.
    pub const LEAST_PERIOD: Duration = Duration::from_micros(10);
}

/// As on a host with a hardware NIC, a card and an agent.
impl Default for Scheduling {
    fn default() -> Self {
        let sweep_period = Some(heddle_driver::Options::default().sweep_period);
        Self { limits: Limits::HARDWARE, sweep_period }
    }
}

/// The cards of a run with [`Balance::Heddle`].
#[derive(Clone, Debug)]
pub struct Cards {
    /// What stands in for each host's card, by host. Hosts past its end have none.
    pub engines: Vec<Option<Engine>>,
    /// What the driver loads. With none, it is made to suit the fabric.
    pub config: Option<Config>,
    /// The host whose pairs are read when a run ends.
    pub inspected: Option<NodeId>,
}

/// A link whose frames, of both directions, go to a pcap file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tap {
    /// Its place among the topology's links.
    pub link: usize,
    /// The file.
    pub path: PathBuf,
}

/// All that decides a run.
#[derive(Clone, Copy, Debug)]
pub struct Scenario<'a> {
    /// The fabric.
    pub topology: &'a Topology,
    /// The traffic.
    pub workload: &'a Workload,
    /// The NICs and switches.
    pub settings: Settings,
    /// The operation that carries the messages.
    pub verb: Verb,
    /// The QPs of each connection: from 1 to [`MAX_QPS`].
    pub qps: u32,
    /// How traffic is spread.
    pub balance: Balance,
    /// Used only by [`Balance::Heddle`]. With none, every host has the model.
    pub cards: Option<&'a Cards>,
    /// Used only by [`Balance::Scheduler`].
    pub scheduling: Scheduling,
    /// Seeds the switches' hashes, the source ports, marks and losses.
    pub seed: u64,
    /// The run stops here, whatever is unfinished.
    pub until: Option<Duration>,
    /// The links to capture.
    pub taps: &'a [Tap],
}

/// Why a scenario could not be run.
#[derive(Debug, thiserror::Error)]
pub enum FabricError {
    /// The parts of the scenario do not suit each other.
    #[error("{0}")]
    Unfit(String),
    /// A card could not be made.
    #[error(transparent)]
    Bench(#[from] BenchError),
    /// A card could not be set up.
    #[error(transparent)]
    Driver(#[from] heddle_driver::Error),
    /// A capture could not be written.
    #[error("cannot write {}: {source}", path.display())]
    Tap {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
}

impl FabricError {
    pub(crate) fn unfit(cause: impl ToString) -> Self {
        Self::Unfit(cause.to_string())
    }
}

impl<'a> Scenario<'a> {
    /// WRITEs on one QP a connection, with `mlx5` NICs, ECMP and seed 1.
    pub fn new(topology: &'a Topology, workload: &'a Workload) -> Self {
        Self {
            topology,
            workload,
            settings: Settings::MLX5,
            verb: Verb::Write,
            qps: 1,
            balance: Balance::Ecmp,
            cards: None,
            scheduling: Scheduling::default(),
            seed: 1,
            until: None,
            taps: &[],
        }
    }

    /// What stands in for a host's card, if it has one.
    pub fn engine(&self, host: NodeId) -> Option<Engine> {
        let engine =
            self.cards.map_or(Some(Engine::Model), |cards| *cards.engines.get(host.index())?);
        engine.filter(|_| self.balance == Balance::Heddle)
    }

    /// The framing in force: cards take real frames.
    pub fn framing(&self) -> Framing {
        if self.balance == Balance::Heddle { Framing::ETHERNET } else { self.settings.framing }
    }

    /// Refuses what [`run`](Self::run) would refuse before it starts.
    pub fn check(&self) -> Result<(), FabricError> {
        network::Network::new(self).map(drop)
    }

    /// Runs it. Now and then, `progress` is told the payload bytes delivered since it was last told.
    pub fn run(&self, progress: impl FnMut(u64)) -> Result<Run, FabricError> {
        network::Network::new(self)?.run(progress)
    }
}
