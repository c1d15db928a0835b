//! What the dashboard shows of one scope.

use std::cmp::Reverse;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use heddle_driver::Counts;
use serde::{Deserialize, Serialize};

use super::{Census, Health, Sample, Traffic, Troubles, Vitals};
use crate::sharing::QueueRecord;
use crate::telemetry::Totals;

/// What to look at.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scope {
    /// Everything. Its members are racks.
    Cluster,
    /// Its members are nodes.
    Rack(String),
    /// Its members are cards.
    Node(String),
}

/// A scope as it is now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    /// What it shows.
    pub scope: Scope,
    /// A node's rack, once its controller has [introduced](super::RackView::introduce) it.
    pub rack: Option<String>,
    /// What the scope is made of, in the order in which people count.
    pub members: Vec<Member>,
    /// Where their traffic goes.
    pub paths: Vec<Path>,
    /// Oldest first.
    pub history: Vec<Sample>,
    /// What is wrong with a node's schedulers.
    pub schedulers: Troubles,
    /// A node's QPs.
    pub records: Vec<QueueRow>,
}

impl Picture {
    /// Those of all its members.
    pub fn vitals(&self) -> Vitals {
        self.members.iter().map(|member| member.vitals).sum()
    }

    /// The indices of the members that are not well, worst first.
    pub fn unwell(&self) -> Vec<usize> {
        let mut unwell = Vec::from_iter(0..self.members.len());
        unwell.retain(|&index| self.members[index].health() != Health::Well);
        unwell.sort_by_key(|&index| Reverse(self.members[index].urgency()));
        unwell
    }

    /// That of its nodes; or of its cards, if it is a node.
    pub fn census(&self) -> Census {
        let mut census = Census::default();
        self.members.iter().for_each(|member| census += member.census);
        census
    }
}

/// A rack, a node or a card.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// A card's is its serial number.
    pub name: Arc<str>,
    /// Whether it answers, even if a part of it does not.
    pub is_up: bool,
    /// What is wrong with it, or with any part of it.
    pub troubles: Troubles,
    /// A rack's nodes. Anything else counts itself.
    pub census: Census,
    /// The node of a rack that most needs a look.
    pub worst: Option<Arc<str>>,
    /// All zero while it is silent.
    pub vitals: Vitals,
    /// What has happened since it was first heard.
    pub totals: Totals,
}

impl Member {
    /// That of its worst trouble.
    pub fn health(&self) -> Health {
        self.troubles.health()
    }

    /// Greater for what more needs a look. A bad link's node wastes more than any one of its peers.
    pub fn urgency(&self) -> impl Ord + use<> {
        (self.health(), self.vitals.wasted, self.troubles.iter().count())
    }
}

/// Where traffic goes, as exactly as a level knows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Place {
    /// A node of the sender's rack.
    Node(Arc<str>),
    /// A rack.
    Rack(Arc<str>),
    /// An address in another rack.
    Abroad(Arc<str>, IpAddr),
    /// An address that has no name here.
    Address(IpAddr),
    /// Addresses that are in no rack.
    Elsewhere,
}

/// A member's traffic to one place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Path {
    /// The sender's index among the members.
    pub from: usize,
    /// The receiver.
    pub to: Place,
    /// How much, and how well.
    pub traffic: Traffic,
}

/// One direction of a QP's traffic, as its card records it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueueRow {
    /// The card's serial number.
    pub card: String,
    /// The sender's address.
    pub source: IpAddr,
    /// The sender's QP, while the flow is paired.
    pub source_qp: Option<u32>,
    /// The receiver's address.
    pub destination: IpAddr,
    /// The receiver's QP.
    pub destination_qp: u32,
    /// Such as `RC`.
    pub transport: String,
    /// The process on this node that owns it, such as `python3 (4021)`.
    pub process: Option<String>,
    /// That process's user.
    pub uid: Option<u32>,
    /// That process's Slurm job or container.
    pub job: Option<String>,
    /// Bits a second, lately.
    pub rate: u64,
    /// What it has carried since it began.
    pub counts: Counts,
    /// The kind of its last fatal NAK.
    pub error: Option<String>,
    /// The new routes that it has been given.
    pub reroutes: u64,
    /// The time since its last frame.
    pub idle: Option<Duration>,
    /// The name of the scheduler that sends on it, and that scheduler's own record of it.
    pub scheduled: Option<(String, QueueRecord)>,
}
