//! The names by which users read and change settings. DCQCN's are mlx5's, in mlx5's units.

use std::ops::RangeInclusive;
use std::time::Duration;

use heddle_driver::units;

use super::settings::{Buffer, Notification, Settings};

/// Why settings were refused.
#[derive(Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum SettingsError {
    #[error("there is no preset {0:?}: choose from {all}", all = Settings::PRESETS.map(|p| p.0).join(", "))]
    Preset(String),
    #[error("the setting {0:?} has no value: write KEY=VALUE, such as kmin=50KB")]
    NoValue(String),
    #[error("there is no setting {key:?}: the nearest is {nearest}")]
    Key { key: String, nearest: &'static str },
    #[error("cannot set {key} to {value:?}: expected {expected}")]
    Value { key: &'static str, value: String, expected: String },
    #[error("kmin ({kmin} bytes) is above kmax ({kmax} bytes): set both")]
    Thresholds { kmin: u32, kmax: u32 },
}

/// What a key's number counts.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    /// Whole multiples of this.
    Count(u32),
    Flag,
    Bytes,
    Share,
    Percent,
    Mbps,
    Micros,
    /// Microseconds that need a unit: verbs would take a bare `timeout` for an exponent.
    Time,
}

use Unit::{Bytes, Count, Flag, Mbps, Micros, Percent, Share, Time};

impl Unit {
    fn read(self, text: &str) -> Option<f64> {
        let bare = text.parse::<f64>().ok();
        let time = || units::duration(text).ok().map(micros);
        match self {
            Count(step) => bare.filter(|count| count % f64::from(step) == 0.0),
            Flag => match text.to_ascii_lowercase().as_str() {
                "0" | "off" | "false" | "no" => Some(0.0),
                "1" | "on" | "true" | "yes" => Some(1.0),
                _ => None,
            },
            Bytes => units::bytes(text).ok().map(|bytes| bytes as f64),
            Share => units::share(text).ok(),
            Percent => Count(1).read(text.strip_suffix('%').unwrap_or(text).trim()),
            Mbps => bare.or_else(|| units::rate(text).ok().map(mbps)),
            Micros => bare.or_else(time),
            Time => time(),
        }
    }

    fn write(self, value: f64) -> String {
        match self {
            Bytes => units::format_bytes(value as u64),
            Share => units::format_share(value),
            Time => units::format_duration(time(value)),
            Count(_) | Flag | Percent | Mbps | Micros => value.to_string(),
        }
    }
}

fn micros(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}

fn time(micros: f64) -> Duration {
    Duration::from_nanos((micros * 1e3).round() as u64)
}

fn mbps(rate: u64) -> f64 {
    rate as f64 / 1e6
}

fn rate(mbps: f64) -> u64 {
    (mbps * 1e6).round() as u64
}

/// One setting, seen as a number.
pub struct Key {
    /// What users call it.
    pub name: &'static str,
    unit: Unit,
    range: RangeInclusive<f64>,
    /// Its value, unless the settings have no use for it.
    pub(super) get: fn(&Settings) -> Option<f64>,
    /// Stores a value that is in range.
    pub(super) put: fn(&mut Settings, f64),
}

/// Makes a [`Key`] from a field and its conversions to and from a number, or from two functions.
macro_rules! key {
    ($name:literal, $unit:expr, $range:expr, get $get:expr, put $put:expr) => {
        Key { name: $name, unit: $unit, range: $range, get: $get, put: $put }
    };
    ($name:literal, $unit:expr, $range:expr, $($field:ident).+, $from:expr, $to:expr) => {
        key!($name, $unit, $range,
            get |all| Some($from(all.$($field).+)), put |all, value| all.$($field).+ = $to(value))
    };
    ($name:literal, $unit:expr, $range:expr, $($field:ident).+) => {
        key!($name, $unit, $range, $($field).+, f64::from, |value: f64| value as _)
    };
    ($name:literal, $($field:ident).+) => {
        key!($name, Flag, 0.0..=1.0, $($field).+, f64::from, |value| value != 0.0)
    };
}

/// The fastest link, in Mb/s.
const TOP: f64 = 3.2e6;

/// Every key. A range is what the simulator can run, which may be more than a NIC accepts.
pub static KEYS: &[Key] = &[
    key!("kmin", Bytes, 0.0..=1e9, switch.kmin),
    key!("kmax", Bytes, 0.0..=1e9, switch.kmax),
    key!("pmax", Share, 0.0..=1.0, switch.pmax),
    key!("pfc", switch.pfc),
    key!(
        "buffer",
        Bytes,
        64e3..=64e9,
        get | all
            | match all.switch.buffer {
                Buffer::Total(bytes) => Some(bytes as f64),
                _ => None,
            },
        put | all,
        bytes | all.switch.buffer = Buffer::Total(bytes as u64)
    ),
    key!(
        "buffer_per_port",
        Bytes,
        16e3..=1e9,
        get | all
            | match all.switch.buffer {
                Buffer::PerPort(each) => Some(each as f64),
                _ => None,
            },
        put | all,
        bytes | all.switch.buffer = Buffer::PerPort(bytes as u64)
    ),
    key!("pause_share", Share, 0.001..=1.0, switch.pause_share),
    key!("pause_reaction", Time, 0.0..=1e3, pause_reaction, micros, time),
    key!("mtu", Count(4), 256.0..=4096.0, transport.mtu),
    key!("ack_every", Count(1), 1.0..=65_536.0, transport.ack_every),
    key!("urgent_acks", transport.urgent_acks),
    key!(
        "nak_interval",
        Time,
        0.0..=1e6,
        transport.nak_interval,
        |interval: Option<_>| interval.map_or(0.0, micros),
        |us| (us > 0.0).then(|| time(us))
    ),
    key!("timeout", Time, 8.0..=10e6, transport.timeout, micros, time),
    key!("retries", Count(1), 0.0..=7.0, transport.retries),
    key!(
        "min_time_between_cnps",
        Micros,
        0.0..=1e6,
        get | all
            | match all.dcqcn.notification {
                Notification::Cnp(interval) => Some(micros(interval)),
                Notification::Ack => None,
            },
        put | all,
        us | all.dcqcn.notification = Notification::Cnp(time(us))
    ),
    key!(
        "initial_alpha_value",
        Count(1),
        1.0..=1024.0,
        dcqcn.initial_alpha,
        |alpha| alpha * 1024.0,
        |fixed| fixed / 1024.0
    ),
    key!(
        "dce_tcp_g",
        Count(1),
        0.0..=1023.0,
        dcqcn.alpha_kept,
        |kept| kept * 1024.0,
        |fixed| fixed / 1024.0
    ),
    key!("dce_tcp_rtt", Micros, 1.0..=131_071.0, dcqcn.alpha_period, micros, time),
    key!(
        "rate_to_set_on_first_cnp",
        Mbps,
        0.0..=TOP,
        dcqcn.first_rate,
        |first: Option<_>| first.map_or(0.0, mbps),
        |mbps: f64| (mbps > 0.0).then(|| rate(mbps.max(1.0)))
    ),
    key!(
        "rpg_gd",
        Count(1),
        10.0..=11.0,
        dcqcn.cut_gain,
        |gain: f64| 10.0 - gain.log2(),
        |gd: f64| (10.0 - gd).exp2()
    ),
    key!(
        "rpg_min_dec_fac",
        Percent,
        0.0..=100.0,
        dcqcn.least_left,
        |left: f64| (left * 100.0).round(),
        |percent| percent / 100.0
    ),
    key!("rpg_min_rate", Mbps, 1.0..=TOP, dcqcn.min_rate, mbps, rate),
    key!("rate_reduce_monitor_period", Micros, 0.0..=1e6, dcqcn.cut_period, micros, time),
    key!("clamp_tgt_rate", dcqcn.clamp_target),
    key!("clamp_tgt_rate_after_time_inc", dcqcn.clamp_after_timer),
    key!("rpg_time_reset", Micros, 1.0..=131_071.0, dcqcn.increase_period, micros, time),
    key!(
        "rpg_byte_reset",
        Count(1),
        0.0..=16e6,
        dcqcn.increase_bytes,
        |bytes: Option<u64>| bytes.unwrap_or(0) as f64 / 64.0,
        |n| (n > 0.0).then_some(n as u64 * 64)
    ),
    key!("rpg_threshold", Count(1), 1.0..=31.0, dcqcn.fast_steps),
    key!("rpg_ai_rate", Mbps, 1.0..=TOP, dcqcn.additive_step, mbps, rate),
    key!("rpg_hai_rate", Mbps, 1.0..=TOP, dcqcn.hyper_step, mbps, rate),
    key!("alpha_per_cnp", dcqcn.alpha_per_cnp),
    key!("hyper_grows", dcqcn.hyper_grows),
];

impl Key {
    /// The key of this name, in any letter case.
    pub fn named(name: &str) -> Result<&'static Self, SettingsError> {
        let wanted = name.to_ascii_lowercase().replace('-', "_");
        KEYS.iter().find(|key| key.name == wanted).ok_or_else(|| {
            let likeness = |key: &Self| strsim::normalized_damerau_levenshtein(key.name, &wanted);
            let nearest = KEYS.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            SettingsError::Key { key: name.into(), nearest: nearest.map_or("", |key| key.name) }
        })
    }

    /// Its value as [`Settings::set`] reads it, unless the settings have no use for it.
    pub fn text(&self, settings: &Settings) -> Option<String> {
        (self.get)(settings).map(|value| self.unit.write(value))
    }

    /// The values that it takes, in words.
    pub fn expected(&self) -> String {
        let [low, high] = [self.range.start(), self.range.end()].map(|end| self.unit.write(*end));
        match self.unit {
            Flag => "0 or 1".into(),
            Count(1) => format!("a whole number from {low} to {high}"),
            Count(step) => format!("a multiple of {step} from {low} to {high}"),
            Bytes => format!("a size from {low} to {high}"),
            Share => format!("a percentage from {low} to {high}"),
            Percent => format!("a whole percentage from {low}% to {high}%"),
            Mbps => format!("a rate from {low} to {high} Mb/s"),
            Micros => format!("a time from {low} to {high} us"),
            Time => format!("a time from {low} to {high}, with its unit"),
        }
    }
}

impl Settings {
    /// The preset of this name, in any letter case.
    pub fn preset(name: &str) -> Result<Self, SettingsError> {
        let mut presets = Self::PRESETS.into_iter();
        let found = presets.find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
        found.map(|(_, preset)| preset).ok_or_else(|| SettingsError::Preset(name.into()))
    }

    /// Applies `key=value`. Call [`check`](Self::check) after the last.
    pub fn set(&mut self, assignment: &str) -> Result<(), SettingsError> {
        let (name, text) =
            assignment.split_once('=').ok_or_else(|| SettingsError::NoValue(assignment.into()))?;
        let (key, text) = (Key::named(name.trim())?, text.trim());
        let value = key.unit.read(text).filter(|value| key.range.contains(value));
        let refusal =
            || SettingsError::Value { key: key.name, value: text.into(), expected: key.expected() };
        (key.put)(self, value.ok_or_else(refusal)?);
        Ok(())
    }

    /// Refuses values that do not suit each other.
    pub fn check(&self) -> Result<(), SettingsError> {
        let (kmin, kmax) = (self.switch.kmin, self.switch.kmax);
        if kmin > kmax { Err(SettingsError::Thresholds { kmin, kmax }) } else { Ok(()) }
    }

    /// Each key in use, and its value as [`set`](Self::set) reads it.
    pub fn values(&self) -> impl Iterator<Item = (&'static str, String)> {
        KEYS.iter().filter_map(|key| Some((key.name, key.text(self)?)))
    }

    /// The assignments that make these settings from `base`.
    pub fn changes_from(&self, base: &Self) -> Vec<String> {
        let changed = KEYS.iter().filter(|key| (key.get)(self) != (key.get)(base));
        changed.filter_map(|key| Some(format!("{}={}", key.name, key.text(self)?))).collect()
    }
}

#[cfg(test)]
mod tests;
