//! `[spray]`: the peers to which frames take every path.

use std::time::Duration;

use heddle_abi::flow::TICK_SHIFT;
use heddle_abi::headers::{Ipv4, Udp};
use heddle_abi::layout::{ones, width_of};
use heddle_abi::policy::RouteOutcome;
use heddle_abi::settings::Settings;
use heddle_abi::sizes::{BEAT_BYTES, CELL_BYTES};
use heddle_abi::spray::life::PROBES;
use heddle_abi::spray::{NOTICE_BYTES, SpraySettings, Trailer};
use heddle_abi::{Policy, PortId};
use serde::Deserialize;
use toml::Spanned;

use super::addresses::Prefix;
use super::error::fit_entries;
use super::ports::{LINK_HEADERS, path_mtu};
use super::units::Nanoseconds;
use super::values::{Flag, List, Priority};
use super::{Buffer, ConfigText, Mistake};

const PATIENCE_NS: u32 = 100_000;
const SETTLE_NS: u32 = 200_000;
const SILENCE_NS: u32 = 10_000_000;
const REROUTE_GAP_NS: u32 = 1_000_000;
const REROUTE_HOLD_NS: u32 = 200_000_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the keys of [spray]")]
pub(super) struct SprayText {
    #[serde(alias = "prefix")]
    prefixes: Spanned<List<Prefix>>,
    priority: Option<Spanned<Priority>>,
    patience: Option<Spanned<Nanoseconds>>,
    settle: Option<Spanned<Nanoseconds>>,
    silence: Option<Spanned<Nanoseconds>>,
    reroute: Option<Flag>,
    reroute_gap: Option<Spanned<Nanoseconds>>,
    reroute_hold: Option<Nanoseconds>,
}

/// The times of `[spray]` as they were written, before the card rounds them up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SprayTimes {
    /// How long frames wait for a new peer's card to answer.
    pub patience: Duration,
    /// How long plain frames are given to arrive before sprayed ones follow.
    pub settle: Duration,
    /// How long a peer may be silent.
    pub silence: Duration,
}

impl SprayText {
    pub fn times(&self) -> SprayTimes {
        let time = |typed, default| Duration::from_nanos(nanoseconds(typed, default).into());
        SprayTimes {
            patience: time(&self.patience, PATIENCE_NS),
            settle: time(&self.settle, SETTLE_NS),
            silence: time(&self.silence, SILENCE_NS),
        }
    }
}

pub(super) fn compile(text: &ConfigText, policy: &mut Policy) -> Result<(), Mistake> {
    let Some(section) = &text.spray else { return Ok(()) };
    let (spray, refuse) = (section.get_ref(), |cause: &str| Err(Mistake::at(section, cause)));
    let card = &mut policy.settings.card;
    (card.cnp_dscp, card.cnp_pcp) = (text.cnp.dscp(), text.cnp.priority(card));
    let queues = &policy.settings.priorities[PortId::Host as usize];
    let lossless = Vec::from_iter((0..).zip(queues).filter(|it| it.1.lossless).map(|it| it.0));
    if text.relay.is_some() {
        return refuse("a relay has no NIC to spray for: remove [spray] or [relay]");
    } else if lossless.is_empty() {
        return refuse(
            "the card must be able to pause its NIC: add [pfc] with the data's priority",
        );
    } else if lossless.contains(&card.cnp_pcp) {
        return refuse(&format!(
            "feedback has the CNPs' priority {} and does not obey pauses: \
             keep it lossy, or give [cnp] another priority",
            card.cnp_pcp
        ));
    }
    let priority = match (&spray.priority, &lossless[..]) {
        (None, &[only]) => only,
        (None, _) => return refuse("two priorities are lossless: say which `priority` is sprayed"),
        (Some(typed), _) if lossless.contains(&typed.get_ref().0) => typed.get_ref().0,
        (Some(typed), _) => return Err(Mistake::at(typed, "this priority is not in [pfc]")),
    };
    let [patience, settle, silence] = [
        ticks(&spray.patience, PATIENCE_NS)?,
        ticks(&spray.settle, SETTLE_NS)?,
        ticks(&spray.silence, SILENCE_NS)?,
    ];
    policy.settings.spray = SpraySettings {
        enabled: true,
        priority,
        probe_beats: (probed_mtu(text.port.links()[PortId::Host as usize].largest_frame)
            / BEAT_BYTES) as u8,
        retry: patience.div_ceil(PROBES.into()),
        settle,
        silence,
        ..SpraySettings::default()
    };

    // Two frames whose ticks are one apart can be back to back.
    policy.settings.card.reroute_gap = ticks(&spray.reroute_gap, REROUTE_GAP_NS)? + 1;
    if spray.reroute != Some(Flag(false)) {
        let hold = spray.reroute_hold.as_ref().map_or(REROUTE_HOLD_NS, |time| time.0);
        policy.settings.card.reroute_hold_ms = hold.div_ceil(1_000_000) as u16;
    }

    let prefixes = &spray.prefixes.get_ref().0;
    if prefixes.is_empty() {
        let cause = r#"name the peers to spray to, such as ["10.0.0.0/16"]"#;
        return Err(Mistake::at(&spray.prefixes, cause));
    }
    let outcome = RouteOutcome { sprays: true, ..RouteOutcome::default() };
    policy.routes.extend(prefixes.iter().map(|prefix| prefix.as_destination().gives(outcome)));
    fit_entries(&spray.prefixes, prefixes.len(), "route", "each prefix takes one")
}

fn ticks(typed: &Option<Spanned<Nanoseconds>>, default: u32) -> Result<u16, Mistake> {
    const LEAST_NS: u32 = 10_000;
    const MOST_NS: u32 = (ones(width_of::<SpraySettings>("silence")) as u32) << TICK_SHIFT;
    if let Some(time) = typed.as_ref().filter(|it| !(LEAST_NS..=MOST_NS).contains(&it.get_ref().0))
    {
        let (least, most) = (LEAST_NS / 1000, MOST_NS / 1_000_000);
        return Err(Mistake::at(time, format!("expected a time from {least}us to {most}ms")));
    }
    Ok(nanoseconds(typed, default).div_ceil(1 << TICK_SHIFT) as u16)
}

fn nanoseconds(typed: &Option<Spanned<Nanoseconds>>, default: u32) -> u32 {
    typed.as_ref().map_or(default, |time| time.get_ref().0)
}

/// The largest path MTU that the NIC's MTU allows.
fn probed_mtu(largest_frame: usize) -> usize {
    const BELOW: usize = LINK_HEADERS + Ipv4::BYTES + Udp::BYTES;
    path_mtu(largest_frame.saturating_sub(BELOW + NOTICE_BYTES - Trailer::BYTES))
}

/// Sets the limits that follow from the fabric port's thresholds.
pub(super) fn fit(fabric: &Buffer, settings: &mut Settings) {
    if settings.spray.enabled {
        // Frames that wait for a lost one must never keep the switch paused, or no repair could come.
        settings.spray.early_limit = (fabric.xon - super::buffer::FRAME) as u16;
        // Senders slow down well before the switch is paused.
        settings.spray.mark_depth = (fabric.xoff / 2 * (CELL_BYTES / BEAT_BYTES)) as u16;
    }
}
