//! The names by which users read and change settings. DCQCN's are mlx5's, in mlx5's units.

pub mod mlx5;
mod table;
#[cfg(test)]
mod tests;
mod unit;

use std::ops::RangeInclusive;

use heddle_driver::message::one_line;

use super::settings::Settings;
pub use table::KEYS;
use unit::Unit;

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

impl Key {
    /// The key of this name, in any letter case.
    pub fn named(name: &str) -> Result<&'static Self, SettingsError> {
        let wanted = name.to_ascii_lowercase().replace('-', "_");
        KEYS.iter().find(|key| key.name == wanted).ok_or_else(|| {
            let likeness = |key: &Self| strsim::normalized_damerau_levenshtein(key.name, &wanted);
            let nearest = KEYS.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            SettingsError::Key { key: one_line(name), nearest: nearest.map_or("", |key| key.name) }
        })
    }

    /// Its value as [`Settings::set`] reads it, unless the settings have no use for it.
    pub fn text(&self, settings: &Settings) -> Option<String> {
        (self.get)(settings).map(|value| self.unit.write(value))
    }

    /// The values that it takes, in words.
    pub fn expected(&self) -> String {
        self.unit.describe(&self.range)
    }
}

impl Settings {
    /// The preset of this name, in any letter case.
    pub fn preset(name: &str) -> Result<Self, SettingsError> {
        let mut presets = Self::PRESETS.into_iter();
        let found = presets.find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
        found.map(|(_, preset)| preset).ok_or_else(|| SettingsError::Preset(one_line(name)))
    }

    /// Applies `key=value`. Call [`check`](Self::check) after the last.
    pub fn set(&mut self, assignment: &str) -> Result<(), SettingsError> {
        let (name, text) = assignment
            .split_once('=')
            .ok_or_else(|| SettingsError::NoValue(one_line(assignment)))?;
        let (key, text) = (Key::named(name.trim())?, text.trim());
        let value = key.unit.read(text).filter(|value| key.range.contains(value));
        let refusal = || SettingsError::Value {
            key: key.name,
            value: one_line(text),
            expected: key.expected(),
        };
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
