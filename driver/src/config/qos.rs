//! `[qos]` and `[cnp]`: each frame's priority, and the order in which queues send.

use heddle_abi::flow::TICK_SHIFT;
use heddle_abi::settings::{CardSettings, PRIORITIES, Settings, Trust};
use serde::Deserialize;
use toml::Spanned;

use super::units::Nanoseconds;
use super::values::{Dscp, Flag, Keyed, Listed, Priority, items, keyed, readable, text, within};
use super::{ConfigText, Mistake};

/// How many DSCPs there are.
pub const DSCPS: u8 = 64;
const MOST_WEIGHT: u8 = 100;
/// mlx5's.
const CNP_DSCP: u8 = 48;
const CNP_PRIORITY: u8 = 6;
/// DCQCN's.
const CNP_INTERVAL_NS: u32 = 50_000;

readable! {
    /// Where priorities come from.
    struct Trusted(Trust) = |value| match text(value).as_str() {
        "dscp" | "l3" => Ok(Trust::Dscp),
        "pcp" | "l2" | "dot1p" => Ok(Trust::Pcp),
        _ => Err(r#"expected "dscp" or "pcp""#.into()),
    };

    /// A queue's share of the wire.
    struct Weight(u8) = |value| Ok(within(value, "a weight", 1, MOST_WEIGHT.into())? as u8);
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the keys of [qos]")]
pub(super) struct QosText {
    trust: Option<Trusted>,
    #[serde(alias = "dscp_prio", alias = "dscp_to_tc_map")]
    dscp2prio: Option<Spanned<Keyed<Priority>>>,
    #[serde(default, alias = "tcbw", alias = "tc_bw")]
    weights: Keyed<Weight>,
    strict: Listed<Priority>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "the keys of [cnp]")]
pub(super) struct CnpText {
    generate: Option<Flag>,
    #[serde(alias = "min_time_between_cnps")]
    interval: Option<Spanned<Nanoseconds>>,
    #[serde(alias = "cnp_dscp")]
    dscp: Option<Dscp>,
    #[serde(alias = "cnp_802p_prio")]
    priority: Option<Spanned<Priority>>,
}

impl CnpText {
    pub fn dscp(&self) -> u8 {
        self.dscp.map_or(CNP_DSCP, |dscp| dscp.0)
    }

    fn stated_priority(&self) -> u8 {
        self.priority.as_ref().map_or(CNP_PRIORITY, |priority| priority.get_ref().0)
    }

    /// The priority that CNPs have once the DSCP map is set.
    pub fn priority(&self, card: &CardSettings) -> u8 {
        if card.trust == Trust::Dscp { card.priority(self.dscp()) } else { self.stated_priority() }
    }

    /// The least ticks between two CNPs, or 0 if the card sends none.
    fn ticks(&self) -> Result<u8, Mistake> {
        let ticks = |time: u32| time.div_ceil(1 << TICK_SHIFT);
        let interval = match &self.interval {
            None => ticks(CNP_INTERVAL_NS) as u8,
            Some(time) => ticks(time.get_ref().0).try_into().map_err(|_| {
                let most = (u32::from(u8::MAX) << TICK_SHIFT) / 1000;
                Mistake::at(time, format!("the interval between CNPs is at most {most}us"))
            })?,
        };
        Ok(if self.generate == Some(Flag(true)) { interval } else { 0 })
    }
}

pub(super) fn compile(text: &ConfigText, settings: &mut Settings) -> Result<(), Mistake> {
    let (cnp, card) = (&text.cnp, &mut settings.card);
    if let Some(qos) = text.qos.as_ref().map(Spanned::get_ref) {
        classify(qos, cnp, card)?;
        let weights = weights(qos, cnp.priority(card))?;
        for port in &mut settings.priorities {
            port.iter_mut().zip(weights).for_each(|(queue, weight)| queue.weight = weight);
        }
    }
    card.cnp_ticks = cnp.ticks()?;
    if card.cnp_ticks != 0 {
        (card.cnp_dscp, card.cnp_pcp) = (cnp.dscp(), cnp.priority(card));
    }
    Ok(())
}

fn classify(qos: &QosText, cnp: &CnpText, card: &mut CardSettings) -> Result<(), Mistake> {
    card.trust = qos.trust.map_or(Trust::Dscp, |trusted| trusted.0);
    match (&qos.dscp2prio, card.trust) {
        (Some(map), Trust::Dscp) => {
            card.set_priority(cnp.dscp(), cnp.stated_priority());
            for (dscp, priority) in keyed::<Dscp, _>(map.get_ref())? {
                card.set_priority(dscp.get_ref().0, priority.0);
            }
        }
        (None, Trust::Dscp) => {
            (0..DSCPS).for_each(|dscp| card.set_priority(dscp, dscp / PRIORITIES as u8));
            card.set_priority(cnp.dscp(), cnp.stated_priority());
        }
        (Some(map), _) => {
            return Err(Mistake::at(map, r#"a DSCP map has no effect unless trust = "dscp""#));
        }
        (None, _) => {}
    }
    match (&cnp.priority, cnp.priority(card)) {
        (Some(stated), mapped) if stated.get_ref().0 != mapped => {
            let cause =
                format!("`dscp2prio` gives the CNPs' DSCP {} priority {mapped}", cnp.dscp());
            Err(Mistake::at(stated, cause + ": make the two agree"))
        }
        _ => Ok(()),
    }
}

/// Each queue's weight; 0 if it is strict.
fn weights(qos: &QosText, cnp_priority: u8) -> Result<[u8; PRIORITIES], Mistake> {
    let mut weights = [1; PRIORITIES];
    // Priority 0 holds all that is unmapped, which must not starve the rest.
    if qos.strict.is_none() && cnp_priority != 0 {
        weights[usize::from(cnp_priority)] = 0;
    }
    items(&qos.strict).iter().for_each(|strict| weights[usize::from(strict.0)] = 0);
    for (priority, weight) in keyed::<Priority, _>(&qos.weights)? {
        let number = priority.get_ref().0;
        if items(&qos.strict).contains(priority.get_ref()) {
            let cause = format!("priority {number} is strict, so it has no weight: remove one");
            return Err(Mistake::at(&priority, cause));
        }
        weights[usize::from(number)] = weight.0;
    }
    // A queue gains credit in steps of its weight, and small steps keep a long frame waiting.
    let scale = MOST_WEIGHT / weights.into_iter().fold(1, u8::max);
    Ok(weights.map(|weight| weight * scale))
}
