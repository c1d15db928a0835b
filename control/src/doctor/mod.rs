//! `heddle doctor`: what is wrong with a host and its cards' traffic, and how to mend it.
//!
//! Only `machine` reads the host, and only `visit` asks the agent. All else is functions of what
//! those two have seen.

mod card;
mod cluster;
mod dcbx;
mod finding;
mod lldp;
mod machine;
mod mtu;
mod symptoms;
mod visit;
mod watch;

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use finding::Check;
pub use finding::{Finding, Verdict};
use machine::Machine;

use crate::agent::CardStatus;

const HOST: Check = Check("host");

/// All that was found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Diagnosis {
    /// A warning or a failure if any finding is, or else ok.
    pub verdict: Verdict,
    /// Those of the host, and then each card's.
    pub findings: Vec<Finding>,
}

/// Checks the host whose `proc` and `sys` are in `root`. If an agent answers at `socket`, it also
/// watches that agent's cards for `time`, and calls `watching` once it has begun.
pub fn examine(root: &Path, socket: &Path, time: Duration, watching: impl FnOnce()) -> Diagnosis {
    let machine = Machine::read(root);
    let mut findings = machine.check();
    match visit::visit(socket, time, watching) {
        Ok((agent, cards)) => {
            let is_simulated = |card: &CardStatus| card.address.starts_with("unix:");
            if !cards.is_empty() && cards.iter().all(|(card, _)| is_simulated(card)) {
                findings = vec![HOST.skip("all of the agent's cards are simulated")];
            }
            findings.extend(cluster::check(&agent));
            for (status, watch) in cards {
                let nic_mtu = status.netdev.as_ref().and_then(|netdev| machine.mtu(netdev));
                let found = card::check(&status, &watch, nic_mtu).into_iter();
                findings.extend(found.map(|finding| finding.about(&status.serial)));
            }
        }
        Err(error) => {
            findings.push(card::AGENT.skip(format!("only the host was checked: {error}")))
        }
    }
    let faults = findings.iter().map(|it| it.verdict).filter(|&it| it != Verdict::Skipped);
    Diagnosis { verdict: faults.max().unwrap_or(Verdict::Ok), findings }
}
