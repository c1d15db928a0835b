//! The checks of one card that an agent has.

use super::finding::{Check, Finding};
use super::lldp::Neighbour;
use super::watch::Watch;
use super::{dcbx, mtu, symptoms};
use crate::agent::{CardStatus, Port};

pub const AGENT: Check = Check("agent");
const LINKS: Check = Check("links");
const TENANTS: Check = Check("tenants");

pub fn check(status: &CardStatus, watch: &Watch, nic_mtu: Option<usize>) -> Vec<Finding> {
    if let Some(failure) = &status.failure {
        return vec![AGENT.error(failure)];
    }
    let neighbours = [Port::Host, Port::Fabric]
        .map(|port| Neighbour::parse(&status.lldp.iter().find(|frame| frame.port == port)?.bytes));
    let mut findings = vec![agent(status), links(status)];
    let Some(terms) = &status.terms else {
        findings.push(
            AGENT.skip("only root and the agent's own user may check the policy and the traffic"),
        );
        return findings;
    };
    findings.push(tenants(terms.has_tenants, status.boots_closed));
    findings.extend(mtu::of_link(terms, nic_mtu, neighbours[1].as_ref()));
    findings.extend(dcbx::check(terms, &neighbours));
    if watch.samples.len() > 1 {
        findings.extend(symptoms::check(watch));
    }
    findings
}

fn agent(status: &CardStatus) -> Finding {
    match &status.rdma_device {
        _ if status.closed => AGENT.fail(
            "the card was built closed and has had no policy, so it drops all RoCE",
            "start the agent with `--config`",
        ),
        Some(device) => {
            AGENT.ok(format!("drives it at {}, in the cable of {device}", status.address))
        }
        None => AGENT.ok(format!(
            "drives it at {}; no RDMA device of this host has sent through it",
            status.address
        )),
    }
}

fn links(status: &CardStatus) -> Finding {
    let down = match (status.host_link, status.fabric_link) {
        (true, true) => return LINKS.ok("both are up"),
        (false, true) => "the host port has no link",
        (true, false) => "the fabric port has no link",
        (false, false) => "neither port has a link",
    };
    LINKS.fail(
        down,
        "check the cable, and that its far end is up at 100 Gb/s with the bitstream's FEC",
    )
}

fn tenants(has_tenants: bool, boots_closed: bool) -> Finding {
    match (has_tenants, boots_closed) {
        (false, _) => TENANTS.ok("the policy has none"),
        (true, true) => TENANTS.ok("the card boots closed"),
        (true, false) => TENANTS.warn(
            "the card boots open, so tenants can reach each other from power-up until the agent starts",
            "flash a bitstream from `heddle firmware build --closed`",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::PolicyTerms;
    use crate::doctor::finding::Verdict::{Failure, Skipped, Warning};
    use crate::doctor::finding::assert_findings;

    #[test]
    fn each_fault_of_a_cards_state_is_found_alone() {
        let well = || CardStatus {
            host_link: true,
            fabric_link: true,
            terms: Some(PolicyTerms::of("")),
            ..CardStatus::default()
        };
        let shared = || CardStatus {
            terms: Some(PolicyTerms::of(
                "port.host.tenants = ['red']\ntenant = [{ name = 'red', vlan = 100 }]",
            )),
            ..well()
        };
        for (status, expected) in [
            (well(), None),
            (shared(), Some((Warning, "--closed"))),
            (CardStatus { boots_closed: true, ..shared() }, None),
            (CardStatus { closed: true, ..well() }, Some((Failure, "--config"))),
            (CardStatus { fabric_link: false, ..well() }, Some((Failure, "the fabric port"))),
            (
                CardStatus { failure: Some("gone: reseat it".into()), ..well() },
                Some((Failure, "gone: reseat it")),
            ),
        ] {
            let findings = check(&status, &Watch::idle(""), None).into_iter();
            assert_findings(findings.filter(|it| it.verdict > Skipped), expected.as_slice());
        }
    }
}
