//! What an agent tells of a card's policy, for the doctor's checks.

use heddle_abi::settings::{PRIORITIES, Trust};
use heddle_abi::sizes::BEAT_BYTES;
use heddle_abi::{Policy, PortId};
use heddle_driver::config::DSCPS;
use serde::{Deserialize, Serialize};

/// The policy in force, in short. It is taken from the card's own entries, so it is right too for
/// a policy that the agent has only adopted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PolicyTerms {
    /// Whether frames have priorities at all.
    pub has_priorities: bool,
    /// The priority of each DSCP. Empty unless DSCPs are trusted.
    pub dscp_priorities: Vec<u8>,
    /// The lossless priorities. With none, pauses pass through the card.
    pub lossless: Vec<u8>,
    /// The priorities that the card marks.
    pub marked: Vec<u8>,
    /// Each priority's weight on the fabric port; 0 if it is strict.
    pub weights: [u8; PRIORITIES],
    /// Whether the watchdog ends a pause that lasts.
    pub has_watchdog: bool,
    /// If the card sprays, the path MTU that its probes try.
    pub sprayed_path_mtu: Option<usize>,
    /// Whether it keeps tenants apart.
    pub has_tenants: bool,
}

impl PolicyTerms {
    /// Those of `policy`.
    pub fn new(policy: &Policy) -> Self {
        let settings = &policy.settings;
        let queues = &settings.priorities[PortId::Fabric as usize];
        let priorities = || (0..).zip(queues);
        let dscps = if settings.card.trust == Trust::Dscp { DSCPS } else { 0 };
        let spray = settings.spray;
        Self {
            has_priorities: settings.card.trust != Trust::Nothing,
            dscp_priorities: (0..dscps).map(|dscp| settings.card.priority(dscp)).collect(),
            lossless: priorities().filter(|(_, it)| it.lossless).map(|(at, _)| at).collect(),
            marked: priorities().filter(|(_, it)| it.marking.most != 0).map(|(at, _)| at).collect(),
            weights: queues.map(|queue| queue.weight),
            has_watchdog: settings.ports[PortId::Fabric as usize].storm_ns != 0,
            sprayed_path_mtu: spray.enabled.then(|| usize::from(spray.probe_beats) * BEAT_BYTES),
            has_tenants: !policy.sources.is_empty(),
        }
    }

    /// Those of a `heddle.toml`.
    #[cfg(test)]
    pub(crate) fn of(config: &str) -> Self {
        let config = heddle_driver::config::Config::parse(config, "test".as_ref()).unwrap();
        Self::new(&config.plan(heddle_abi::Sizes::FULL).unwrap().policy)
    }
}
