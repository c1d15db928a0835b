//! What an agent is asked, and what it answers.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use heddle_driver::SprayPair;
use heddle_driver::config::ListedRule;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Filter, FlowRecord, Key};
use crate::agent::PolicyTerms;
use crate::sharing::{SchedulerReport, SchedulerStatus};

/// A request to an agent. A `card` is a serial number, a PCI address or an RDMA device; none means all.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case", deny_unknown_fields)]
#[allow(missing_docs, reason = "each request describes its fields")]
pub enum Request {
    /// Gives the [`Status`].
    Status { card: Option<String> },
    /// Gives the [`Counters`].
    Counters { card: Option<String> },
    /// Gives the [`Rules`].
    Rules { card: Option<String> },
    /// Gives a stream of each [`FlowRecord`] that the filter takes.
    Flows {
        card: Option<String>,
        #[serde(default)]
        filter: Filter,
    },
    /// Gives a stream of [`Captured`] frames, for as long as the client reads: those of a
    /// [match](heddle_driver::config::parse_match), or else those that rules mirror.
    Capture { card: Option<String>, matching: Option<String> },
    /// Reads the configuration again, and gives the [`Status`].
    Reload,
    /// Ends all spraying without loss within the timeout, and gives the [`Status`].
    Drain { card: Option<String>, timeout: Duration },
    /// Allows spraying again, and gives the [`Status`].
    Undrain { card: Option<String> },
    /// Gives the outbound flows to an address and QP a UDP source port, or their own again. It
    /// gives those [`Flows`](super::Flows).
    Steer { card: Option<String>, dst: IpAddr, dest_qp: u32, src_port: Option<u16> },
    /// Gives the [`News`] since the `next` of the last. With an empty list, there is only that.
    News { since: Vec<u64> },
    /// Ends the pairs that the flows which are `gone` are in. Then it records `new` ones: each as one
    /// direction, and the QP that sends it.
    Pair { new: Vec<(Key, u32)>, gone: Vec<Key> },
    /// Takes a scheduler's report, and gives its [`Advice`](crate::sharing::Advice).
    Scheduler { report: Box<SchedulerReport> },
}

/// The flows that have changed. Of those that have ended, a card keeps the last 4,096 for this.
#[derive(Debug, Serialize, Deserialize)]
pub struct News {
    /// For each card, the number of the change after these.
    pub next: Vec<u64>,
    /// Each flow, as it now is.
    pub flows: Vec<FlowRecord>,
}

/// A host's state.
#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    /// Its name.
    pub node: String,
    /// Its `heddle.toml`.
    pub config: Option<PathBuf>,
    /// The revision of the cluster's policy, if one is in force in place of that file's.
    pub cluster_revision: Option<u64>,
    /// In a cluster: that it has joined its controller, or why it has not.
    pub uplink: Option<String>,
    /// Whether it has joined one.
    #[serde(default)]
    pub joined: bool,
    /// The dashboard's address, with its key.
    pub dashboard: Option<String>,
    /// Its cards.
    pub cards: Vec<CardStatus>,
    /// The schedulers that report to it. An unprivileged user sees only its own.
    pub schedulers: Vec<SchedulerStatus>,
}

/// A card's state.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct CardStatus {
    /// Its serial number; or its address, if it has never answered.
    pub serial: Arc<str>,
    /// Its PCI address, or `unix:` and its socket.
    pub address: String,
    /// The RDMA device that is cabled to it, once that has sent a frame.
    pub rdma_device: Option<String>,
    /// That device's network interface.
    pub netdev: Option<String>,
    /// How often the agent has lost it, and opened it again.
    pub reopened: u64,
    /// Why it is lost. All that follows is then empty.
    pub failure: Option<String>,
    /// The commit that its bitstream was built from, if it says.
    pub revision: Option<String>,
    /// The last 16 addresses from which its NIC has begun a flow.
    pub addresses: Vec<IpAddr>,
    /// Whether the host port has a link.
    pub host_link: bool,
    /// Whether the fabric port has one.
    pub fabric_link: bool,
    /// The digest of its policy, in hexadecimal.
    pub policy: String,
    /// That policy in short. Other users than root and the agent's own are not told.
    pub terms: Option<PolicyTerms>,
    /// It was built to drop all RoCE until its first policy.
    pub boots_closed: bool,
    /// It still does.
    pub closed: bool,
    /// Whether it is kept from spraying.
    pub drained: bool,
    /// The flows in its table.
    pub flows: usize,
    /// The table's slots.
    pub table_slots: usize,
    /// Its configuration's tenants.
    pub tenants: Vec<TenantStatus>,
    /// Its spraying pairs.
    pub pairs: Vec<SprayPair>,
    /// The last LLDP frame that each port has received, if any.
    pub lldp: Vec<Mirrored>,
}

/// A tenant's use of a card's table.
#[derive(Debug, Serialize, Deserialize)]
pub struct TenantStatus {
    /// Its name.
    pub name: String,
    /// Its flows.
    pub flows: u32,
    /// The most that it may have.
    pub quota: Option<usize>,
    /// The times that its quota has kept a flow out.
    pub refusals: u64,
}

/// The counters of the cards that answer.
#[derive(Debug, Serialize, Deserialize)]
pub struct Counters {
    /// Each card's.
    pub cards: Vec<CardCounters>,
}

/// A card's counters, by name.
#[derive(Debug, Serialize, Deserialize)]
pub struct CardCounters {
    /// Its serial number.
    pub serial: Arc<str>,
    /// The host port's.
    pub host: IndexMap<String, u64>,
    /// The fabric port's.
    pub fabric: IndexMap<String, u64>,
    /// The driver's, since the agent opened the card.
    pub driver: IndexMap<String, u64>,
}

/// The rules of the cards that answer.
#[derive(Debug, Serialize, Deserialize)]
pub struct Rules {
    /// Each card's.
    pub cards: Vec<CardRules>,
}

/// A card's rules.
#[derive(Debug, Serialize, Deserialize)]
pub struct CardRules {
    /// Its serial number.
    pub serial: Arc<str>,
    /// In the order in which it tries them.
    pub rules: Vec<RuleStatus>,
}

/// A rule in force.
#[derive(Debug, Serialize, Deserialize)]
pub struct RuleStatus {
    /// What it is.
    #[serde(flatten)]
    pub rule: ListedRule,
    /// The frames that it has taken since the policy last changed.
    pub hits: u64,
}

/// One of a card's ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Port {
    /// That to the NIC.
    Host,
    /// That to the switch.
    Fabric,
}

/// A frame that a card has given to the host.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mirrored {
    /// The port that received it.
    pub port: Port,
    /// When it left its queue or was dropped.
    pub seen: SystemTime,
    /// Its length on the wire, without FCS.
    pub length: usize,
    /// The card did not send it on.
    pub dropped: bool,
    /// It, as it was received; if it was sprayed, unwrapped.
    #[serde(with = "hex")]
    pub bytes: Vec<u8>,
}

/// A step of a capture. One comes at once for each card, and then at least each second.
#[derive(Debug, Serialize, Deserialize)]
pub struct Captured {
    /// The card's serial number.
    pub card: Arc<str>,
    /// Its next frame, if one has come.
    pub frame: Option<Mirrored>,
    /// What each of its ports has lost so far: the host's, then the fabric's.
    pub lost: [Lost; 2],
}

/// The frames that a capture lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lost {
    /// Those for which the card had no buffer, whichever capture they were for.
    pub by_card: u64,
    /// Those for which the client was too slow.
    pub by_agent: u64,
}
