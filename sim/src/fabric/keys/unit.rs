//! How a setting's number is read and written.

use std::ops::RangeInclusive;
use std::time::Duration;

use heddle_driver::units;

/// What a key's number counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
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
    pub fn read(self, text: &str) -> Option<f64> {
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
            // To the places that are written, so that 70% is exactly what was printed as 70%.
            Share => units::share(text).ok().map(|share| (share * 1e11).round() / 1e11),
            Percent => Count(1).read(text.strip_suffix('%').unwrap_or(text).trim()),
            Mbps => bare.or_else(|| units::rate(text).ok().map(mbps)),
            Micros => bare.or_else(time),
            Time => time(),
        }
    }

    pub fn write(self, value: f64) -> String {
        match self {
            Bytes => units::format_bytes(value as u64),
            Share => units::format_share(value),
            Time => units::format_duration(time(value)),
            Count(_) | Flag | Percent | Mbps | Micros => value.to_string(),
        }
    }

    /// A range of it, in words.
    pub fn describe(self, range: &RangeInclusive<f64>) -> String {
        let [low, high] = [range.start(), range.end()].map(|end| self.write(*end));
        match self {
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

pub fn micros(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}

pub fn time(micros: f64) -> Duration {
    Duration::from_nanos((micros * 1e3).round() as u64)
}

pub fn mbps(rate: u64) -> f64 {
    rate as f64 / 1e6
}

pub fn rate(mbps: f64) -> u64 {
    (mbps * 1e6).round() as u64
}
