//! The part of a policy that means the same in a replay as on a live link.
//!
//! Replay sends a capture's frames back to back, and no sender hears the card. So whatever depends
//! on time or on queues would give drops and marks that the capture's own traffic never caused.

use heddle_abi::Policy;
use heddle_abi::settings::{CardSettings, PortSettings, PrioritySettings, Settings};

/// A policy without what [`left_out`] names.
pub(super) fn untimed(policy: &Policy) -> Policy {
    let Settings { ports, card, .. } = policy.settings;
    let port = |PortSettings { mac, ends_pauses, .. }| PortSettings {
        mac,
        ends_pauses,
        ..PortSettings::default()
    };
    let card = CardSettings { cnp_ticks: 0, reroute_hold_ms: 0, ..card };
    let settings = Settings { ports: ports.map(port), card, ..Settings::default() };
    let mut untimed = Policy { settings, ..policy.clone() };
    untimed.rules.iter_mut().for_each(|rule| rule.outcome.mirror = false);
    untimed
}

/// What a policy asks for that a replay leaves out, in words.
pub fn left_out(policy: &Policy) -> Vec<&'static str> {
    let Settings { rates, priorities, ports, spray, card } = &policy.settings;
    let any = |has: fn(&PrioritySettings) -> bool| priorities.as_flattened().iter().any(has);
    let features = [
        ("rate limits", rates.iter().any(|rate| rate.mantissa != 0)),
        ("buffer limits", any(|it| it.limit != 0) || ports.iter().any(|it| it.lossy_limit != 0)),
        ("queue weights", any(|it| it.weight != 0)),
        ("PFC", any(|it| it.lossless)),
        ("ECN marking", any(|it| it.marking.most != 0)),
        ("CNP generation", card.cnp_ticks != 0),
        ("spraying", spray.enabled),
        ("rerouting", card.reroute_hold_ms != 0),
        ("frames for the host", policy.rules.iter().any(|rule| rule.outcome.mirror)),
    ];
    features.into_iter().filter_map(|(name, asked)| asked.then_some(name)).collect()
}
