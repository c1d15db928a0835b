//! What a scheduler tells its agent each second, and the advice that it gets back.

use std::cmp::Reverse;
use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::process;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::memory::Listing;
use crate::numa::Place;
use crate::policy::deadlock::Wait;

/// The most regions of a [`Report`]: the largest.
pub const MOST_REGIONS: usize = 128;
/// The most weights: the highest.
pub const MOST_WEIGHTS: usize = 64;
/// The most waits.
pub const MOST_WAITS: usize = 32;
/// The most queue records: those that were replaced most often, and then the busiest.
pub const MOST_RECORDS: usize = 64;
/// The most bytes of a scheduler's name: a label, a colon and 16 digits.
pub const LONGEST_NAME: usize = LONGEST_LABEL + 17;
const LONGEST_LABEL: usize = 80;

/// The right to a scheduler's name. Peers learn the name, and only the agent sees this, so nobody
/// can report under another's name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    label: String,
    secret: [u64; 2],
}

impl Identity {
    /// A new one, labelled with this host and process.
    pub fn draw() -> Self {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let random = RandomState::new();
        let secret = [0, 1].map(|half| random.hash_one(half));
        Self { label: format!("{host}:{}", process::id()), secret }
    }

    /// The label in printable ASCII, and a digest of the secret.
    pub fn name(&self) -> String {
        let letters = self.label.chars().filter(char::is_ascii_graphic).take(LONGEST_LABEL);
        let digest = Sha256::digest(self.secret.map(u64::to_le_bytes).as_flattened());
        let digest = u64::from_le_bytes(std::array::from_fn(|index| digest[index]));
        format!("{}:{digest:016x}", String::from_iter(letters))
    }
}

/// What has happened to a scheduler in some time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Activity {
    /// Buffers that came from memory that was registered already.
    pub pool_hits: u64,
    /// Those for which the pool had to grow.
    pub pool_misses: u64,
    /// QPs that completed a request with an error.
    pub qp_errors: u64,
}

impl Activity {
    /// Applies `operation` to each count and its counterpart.
    pub fn zip(self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        Self {
            pool_hits: operation(self.pool_hits, other.pool_hits),
            pool_misses: operation(self.pool_misses, other.pool_misses),
            qp_errors: operation(self.qp_errors, other.qp_errors),
        }
    }
}

/// The cost of reaching a peer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PeerWeight {
    /// Its address.
    pub peer: IpAddr,
    /// The delay to it over the least delay: 1 at best.
    pub weight: f32,
}

impl PeerWeight {
    /// The mean of one channel's QPs. One that has moved nothing has only the weight that it was given.
    pub fn learned_by(channel: &[QueueRecord]) -> Option<Self> {
        let measured = || channel.iter().filter(|record| record.bytes > 0);
        let mean = measured().map(|record| record.weight).sum::<f64>() / measured().count() as f64;
        measured().next().map(|record| Self { peer: record.peer, weight: mean as f32 })
    }
}

/// One QP, as of now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueueRecord {
    /// Its number.
    pub qp: u32,
    /// Its peer's address.
    pub peer: IpAddr,
    /// Its peer's number, once it is connected.
    pub peer_qp: Option<u32>,
    /// What chooses its path.
    pub flow_label: u32,
    /// The QPs that its lane has had before it.
    pub replacements: u32,
    /// The node of its buffers, and the core of its polling thread.
    pub place: Place,
    /// Its channel's heat.
    pub heat: f64,
    /// The bytes that it may have in flight.
    pub window: u64,
    /// Those that it has.
    pub in_flight: u64,
    /// Its learned cost.
    pub weight: f64,
    /// The bytes that it has written or read.
    pub bytes: u64,
    /// The CE marks that cards have seen on its packets.
    pub ce_marks: u64,
}

/// A scheduler's state, and what it has done since its last report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Who it is.
    pub identity: Identity,
    /// It is closing.
    pub is_last: bool,
    /// What it has done.
    pub activity: Activity,
    /// The QPs that it holds.
    pub qps: u32,
    /// Those that it wants beside them.
    pub qps_awaited: u32,
    /// The mean share of its budget of bytes that was in flight.
    pub credit_use: f32,
    /// Its registered memory, if that has changed or was asked for.
    pub regions: Option<Vec<Listing>>,
    /// What it has learned of the peers to which it has just sent.
    pub weights: Vec<PeerWeight>,
    /// The schedulers that it has long waited for, by name.
    pub waits: Vec<Wait<String, u32>>,
    /// Its QPs.
    pub records: Vec<QueueRecord>,
}

impl Report {
    /// Cuts each list to its limit, and keeps what matters most.
    pub fn shorten(&mut self) {
        if let Some(regions) = &mut self.regions {
            regions.sort_by_key(|region| Reverse(region.bytes));
            keep(regions, MOST_REGIONS);
        }
        self.weights.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        keep(&mut self.weights, MOST_WEIGHTS);
        self.waits.retain(|wait| wait.on.len() <= LONGEST_NAME);
        keep(&mut self.waits, MOST_WAITS);
        self.records.sort_by_key(|record| Reverse((record.replacements, record.bytes)));
        keep(&mut self.records, MOST_RECORDS);
    }
}

fn keep<T>(list: &mut Vec<T>, most: usize) {
    list.truncate(most);
    list.shrink_to(most);
}

/// What the level above wants of a node, or of a scheduler.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Advice {
    /// Its share of the rack's QPs, if the rack has a budget.
    pub most_qps: Option<u32>,
    /// The peers that the rack has found costly, if they have changed.
    pub weights: Option<Vec<PeerWeight>>,
    /// The next report should have the regions, changed or not.
    pub wants_regions: bool,
}
