//! `[pfc]`: the lossless priorities, and their watchdog.

use heddle_abi::settings::{Settings, Trust, pause_ns};
use serde::Deserialize;
use toml::Spanned;

use super::qos::DSCPS;
use super::units::Nanoseconds;
use super::values::{Flag, List, Priority};
use super::{ConfigText, Mistake};

const MOST_LOSSLESS: usize = 2;
const WATCHDOG_NS: u32 = 200_000_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the keys of [pfc]")]
pub(super) struct PfcText {
    #[serde(alias = "prio_pfc", alias = "pfc_enable")]
    priorities: Spanned<List<Priority>>,
    watchdog: Option<Flag>,
    detection_time: Option<Spanned<Nanoseconds>>,
    #[serde(alias = "recovery_time")]
    restoration_time: Option<Spanned<Nanoseconds>>,
}

pub(super) fn compile(text: &ConfigText, settings: &mut Settings) -> Result<(), Mistake> {
    let Some(section) = &text.pfc else { return Ok(()) };
    let pfc = section.get_ref();
    if text.qos.is_none() {
        let cause = r#"PFC needs each frame's priority: add [qos] with `dscp2prio` or `trust`"#;
        return Err(Mistake::at(section, cause));
    }
    let refuse = |cause: String| Err(Mistake::at(&pfc.priorities, cause));
    let (listed, card) = (&pfc.priorities.get_ref().0, settings.card);
    if !(1..=MOST_LOSSLESS).contains(&listed.len()) {
        let count = listed.len();
        return refuse(format!("list one or two lossless priorities, such as [3], not {count}"));
    }
    for &Priority(priority) in listed {
        if card.trust == Trust::Dscp && (0..DSCPS).all(|dscp| card.priority(dscp) != priority) {
            return refuse(format!("no DSCP has priority {priority}: add one to `dscp2prio`"));
        }
        if card.cnp_ticks != 0 && priority == card.cnp_pcp {
            return refuse(format!(
                "the card's own CNPs have priority {priority} and do not obey pauses: \
                 keep it lossy, or give [cnp] another priority"
            ));
        }
        for port in &mut settings.priorities {
            port[usize::from(priority)].lossless = true;
        }
    }
    let times = (watchdog_time(&pfc.detection_time)?, watchdog_time(&pfc.restoration_time)?);
    if pfc.watchdog != Some(Flag(false)) {
        settings.ports.iter_mut().for_each(|port| (port.storm_ns, port.recovery_ns) = times);
    }
    Ok(())
}

fn watchdog_time(typed: &Option<Spanned<Nanoseconds>>) -> Result<u32, Mistake> {
    let longest_pause = pause_ns(u16::MAX);
    match typed {
        None => Ok(WATCHDOG_NS),
        Some(time) if time.get_ref().0 > longest_pause => Ok(time.get_ref().0),
        Some(time) => {
            let least = longest_pause.div_ceil(1000);
            let cause = format!("one PFC frame can pause for longer: give at least {least}us");
            Err(Mistake::at(time, cause))
        }
    }
}
