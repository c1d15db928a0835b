//! How a scheduler and a channel behave.

use std::time::Duration;

use crate::Card;
use crate::memory::PoolOptions;
use crate::policy::{Limits, TenantId, placement};

/// How a scheduler behaves.
pub struct Options {
    /// The RDMA device. By default it is the first with an active Ethernet port.
    pub device: Option<String>,
    /// The card in that NIC's cable. With none, windows follow completions alone.
    pub card: Option<Box<dyn Card>>,
    /// The registered memory.
    pub pool: PoolOptions,
    /// The budget that tenants share, and the size of slices. By default they suit the device.
    pub limits: Option<Limits>,
    /// The most QPs of all channels.
    pub most_qps: usize,
    /// How long a new channel waits for room in the rack's budget of QPs.
    pub budget_patience: Duration,
    /// The polling threads on each NUMA node, which take its last cores.
    pub threads_per_node: usize,
    /// How long such a thread polls an empty queue before it sleeps.
    pub spin: Duration,
    /// How often the card is asked, heat is weighed and deadlocks are looked for.
    pub period: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            device: None,
            card: None,
            pool: PoolOptions::default(),
            limits: None,
            most_qps: 1024,
            budget_patience: Duration::from_secs(10),
            threads_per_node: 1,
            spin: Duration::from_micros(20),
            period: placement::WINDOW,
        }
    }
}

/// How a channel behaves.
#[derive(Clone, Copy, Debug)]
pub struct ChannelOptions {
    /// Whose share it takes.
    pub tenant: Option<TenantId>,
    /// Its QPs, from 1 to 64. If both ends choose, it has the smaller number. If neither does, that
    /// is the square root of the cores times `concurrency`.
    pub qps: Option<usize>,
    /// The operations that the application usually has under way.
    pub concurrency: usize,
    /// The DSCP of its packets.
    pub dscp: u8,
    /// The least time after which the NIC sends a packet again. A QP fails after seven tries.
    pub timeout: Duration,
}

impl Default for ChannelOptions {
    fn default() -> Self {
        Self {
            tenant: None,
            qps: None,
            concurrency: 8,
            dscp: 26,
            timeout: Duration::from_millis(500),
        }
    }
}
