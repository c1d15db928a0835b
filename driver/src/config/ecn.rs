//! `[ecn]`: random early marking.

use heddle_abi::settings::{Marking, PRIORITIES, Settings};
use heddle_abi::sizes::BEAT_BYTES;
use serde::Deserialize;
use toml::Spanned;

use super::units::{Bytes, Share};
use super::values::{Keyed, Listed, Priority, items, keyed};
use super::{ConfigText, Mistake};

const KMIN: Bytes = Bytes(100_000);
const KMAX: Bytes = Bytes(400_000);
const PMAX: Share = Share(0.2);
/// The `chance` of a Pmax of 100%.
const CERTAIN: f64 = 32_768.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the keys of [ecn]")]
pub(super) struct EcnText {
    priorities: Listed<Priority>,
    kmin: Option<Bytes>,
    kmax: Option<Bytes>,
    pmax: Option<Share>,
    #[serde(default)]
    priority: Keyed<CurveText>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "`kmin`, `kmax` and `pmax`")]
struct CurveText {
    kmin: Option<Bytes>,
    kmax: Option<Bytes>,
    pmax: Option<Share>,
}

pub(super) fn compile(text: &ConfigText, settings: &mut Settings) -> Result<(), Mistake> {
    let Some(section) = &text.ecn else { return Ok(()) };
    let ecn = section.get_ref();
    let curves = keyed::<Priority, _>(&ecn.priority)?;
    let has_common_curve = ecn.kmin.or(ecn.kmax).is_some() || ecn.pmax.is_some();
    for priority in (0..PRIORITIES as u8).map(Priority) {
        let queue = usize::from(priority.0);
        let is_listed = match (&ecn.priorities, &text.pfc, &text.qos) {
            (Some(_), ..) => items(&ecn.priorities).contains(&priority),
            _ if !curves.is_empty() && !has_common_curve => false,
            (_, Some(_), _) => settings.priorities[0][queue].lossless,
            (.., qos) => qos.is_some() || queue == 0,
        };
        let marking = match curves.iter().find(|(key, _)| *key.get_ref() == priority) {
            Some((key, curve)) => marking(ecn, curve, key)?,
            None if is_listed => marking(ecn, &CurveText::default(), section)?,
            None => continue,
        };
        if queue != 0 && text.qos.is_none() {
            let cause = format!("without [qos] no frame has priority {queue}: add [qos]");
            return Err(Mistake::at(section, cause));
        }
        settings.priorities.iter_mut().for_each(|port| port[queue].marking = marking);
    }
    Ok(())
}

fn marking<T>(ecn: &EcnText, curve: &CurveText, place: &Spanned<T>) -> Result<Marking, Mistake> {
    const BEAT: u64 = BEAT_BYTES as u64;
    const DEEPEST: u64 = u16::MAX as u64 * BEAT;
    let Bytes(kmin) = curve.kmin.or(ecn.kmin).unwrap_or(KMIN);
    let Bytes(kmax) = curve.kmax.or(ecn.kmax).unwrap_or(KMAX);
    let Share(pmax) = curve.pmax.or(ecn.pmax).unwrap_or(PMAX);
    if kmin > kmax {
        let cause = format!("`kmin` ({kmin} bytes) is above `kmax` ({kmax} bytes): set both");
        return Err(Mistake::at(place, cause));
    }
    if !(BEAT..=DEEPEST).contains(&kmax) {
        let cause = format!("`kmax` is {kmax} bytes, but must be from {BEAT} to {DEEPEST}");
        return Err(Mistake::at(place, cause));
    }
    let [least, most] = [kmin, kmax].map(|bytes| (bytes / BEAT) as u16);
    Ok(Marking { least, most, span: most - least, chance: (pmax * CERTAIN).round() as u16 })
}
