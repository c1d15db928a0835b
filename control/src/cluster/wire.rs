//! What the levels say to each other. A change of any layout here needs a new protocol number.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::rollout::{Losses, Standing};
use crate::observe::{Picture, RackSummary, Scope};
use crate::sharing::{Advice, NodeWait, SchedulerRegions};
use crate::telemetry::{Policy, Report};

#[derive(Serialize, Deserialize)]
pub enum FromNode {
    /// At first, and after each policy.
    Applied(Applied),
    Report(Arc<Report>),
    Answer(Answer),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Applied {
    pub revision: u64,
    pub rejection: Option<(u64, String)>,
}

#[derive(Serialize, Deserialize)]
pub enum ToNode {
    Order(Order),
    Advice(Advice),
    Question(Question),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Order {
    Take(Arc<Policy>),
    /// Go back to what was in force before this revision, if it is in force.
    Undo(u64),
}

#[derive(Serialize, Deserialize)]
pub enum FromRack {
    /// Each second.
    Summary(Box<RackSummary>, Vec<NodeWait>),
    Progress(Progress),
    /// Asks whose these addresses are.
    Locate(Vec<IpAddr>),
    Answer(Answer),
}

/// What is new since the last. A link's first has all nodes.
#[derive(Serialize, Deserialize)]
pub struct Progress {
    /// A node that is down has no standing.
    pub nodes: Vec<(String, Option<Standing>)>,
    /// That of the rack's orders.
    pub revision: u64,
    /// Those of the nodes that have it.
    pub losses: Losses,
}

#[derive(Serialize, Deserialize)]
pub enum ToRack {
    Orders(Orders),
    /// Addresses, and their racks.
    Located(Vec<(IpAddr, Option<String>)>),
    Question(Question),
}

/// What a rack's nodes are to have.
#[derive(Default, Serialize, Deserialize)]
pub struct Orders {
    pub revision: u64,
    /// Each distinct policy, and its nodes.
    pub policies: Vec<(Arc<Policy>, Vec<String>)>,
    /// Any other node keeps what it has, unless that is one of these.
    pub rolled_back: Vec<u64>,
    /// When a node has proved its policy.
    pub watch: Duration,
    pub qp_budget: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct Question {
    pub number: u64,
    pub topic: Topic,
}

#[derive(Serialize, Deserialize)]
pub enum Topic {
    Picture(Scope),
    Regions,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub number: u64,
    pub finding: Result<Finding, String>,
}

#[derive(Serialize, Deserialize)]
pub enum Finding {
    Picture(Box<Picture>),
    Regions(Vec<SchedulerRegions>),
}

impl Finding {
    pub fn picture(self) -> Result<Picture, String> {
        let Self::Picture(picture) = self else { return Err("that is no picture".into()) };
        Ok(*picture)
    }

    pub fn regions(self) -> Result<Vec<SchedulerRegions>, String> {
        let Self::Regions(regions) = self else { return Err("those are no regions".into()) };
        Ok(regions)
    }
}

impl From<Question> for ToNode {
    fn from(question: Question) -> Self {
        Self::Question(question)
    }
}

impl From<Question> for ToRack {
    fn from(question: Question) -> Self {
        Self::Question(question)
    }
}
