//! Other programs' ways to an agent.

use std::path::{Path, PathBuf};
use std::time::Duration;

use heddle_abi::FlowKey;
use heddle_driver::Pair;
use heddle_scheduler::report::{Advice, Report};
use heddle_scheduler::{Card, CardError, FlowNews};

use super::{Captured, Filter, FlowRecord, News, Request};
use crate::rpc::{self, CallError, Stream};

/// The flows that a filter takes, of one card or of all: those in the tables, and then those that
/// have ended, the oldest first.
pub fn flows(
    socket: &Path,
    card: Option<String>,
    filter: Filter,
) -> Result<Stream<FlowRecord>, CallError> {
    rpc::stream(socket, &Request::Flows { card, filter })
}

/// The frames of one card, or of every card, from now on: those of a match, or that rules mirror.
pub fn frames(
    socket: &Path,
    card: Option<String>,
    matching: Option<String>,
) -> Result<Stream<Captured>, CallError> {
    rpc::stream(socket, &Request::Capture { card, matching })
}

/// The cards of the agent at a socket. It outlasts that agent's restarts.
pub struct AgentCard {
    socket: PathBuf,
    since: Vec<u64>,
}

impl AgentCard {
    /// Fails if no agent answers there now.
    pub fn open(socket: PathBuf) -> Result<Self, CardError> {
        let mut card = Self { socket, since: Vec::new() };
        card.news().map(|_| card)
    }
}

impl Card for AgentCard {
    fn news(&mut self) -> Result<Vec<FlowNews>, CardError> {
        let request = Request::News { since: self.since.clone() };
        let News { next, flows } = rpc::call(&self.socket, &request, Duration::ZERO)?;
        self.since = next;
        let news = |it: FlowRecord| FlowNews {
            key: it.key.into(),
            counts: it.counts,
            ended: it.ended.is_some(),
        };
        Ok(flows.into_iter().map(news).collect())
    }

    fn pair(&mut self, new: &[Pair], gone: &[FlowKey]) -> Result<(), CardError> {
        let new = new.iter().map(|pair| (pair.key.into(), pair.src_qp.0)).collect();
        let gone = gone.iter().map(|&key| key.into()).collect();
        Ok(rpc::call(&self.socket, &Request::Pair { new, gone }, Duration::ZERO)?)
    }

    fn share(&mut self, report: Report) -> Result<Option<Advice>, CardError> {
        Ok(rpc::call(&self.socket, &Request::Scheduler { report: report.into() }, Duration::ZERO)?)
    }
}
