//! What is wrong with a card's traffic. Each symptom is a function of a [`Watch`].

mod congestion;
mod paths;
mod pauses;

use heddle_abi::PortId;

use super::finding::Finding;
use super::watch::Watch;

pub fn check(watch: &Watch) -> Vec<Finding> {
    let mut findings = congestion::cnp_storm(watch);
    findings.extend([congestion::oscillation(watch), congestion::missing_marks(watch)]);
    findings.extend(pauses::storm(watch));
    findings.extend(pauses::lossless_drops(watch));
    findings.extend(paths::sick(watch));
    findings
}

/// Who is at the far end of a port's cable.
fn beyond(port: PortId) -> &'static str {
    match port {
        PortId::Host => "the NIC",
        PortId::Fabric => "the fabric",
    }
}
