//! Quantities, as people type them. An error is the cause, without the place.

use std::ops::RangeInclusive;

use toml::Value;

use super::values::{readable, text};

/// The ports' speed.
pub(super) const LINE_BITS_PER_S: f64 = 100e9;

/// A kind of quantity.
struct Dimension {
    /// The spellings of each unit, and its size.
    units: &'static [(&'static [&'static str], f64)],
    range: RangeInclusive<f64>,
    expected: &'static str,
}

impl Dimension {
    fn read(&self, text: &str) -> Result<f64, String> {
        let is_numeral = |letter: char| letter.is_ascii_digit() || letter == '.';
        let (number, unit) = text.split_at(text.find(|c| !is_numeral(c)).unwrap_or(text.len()));
        let unit = self.units.iter().find(|(spellings, _)| spellings.contains(&unit.trim()));
        (number.parse::<f64>().ok().zip(unit))
            .map(|(number, (_, size))| number * size)
            .filter(|quantity| self.range.contains(quantity))
            .ok_or_else(|| format!("expected {}", self.expected))
    }
}

readable! {
    /// The length of a cable.
    struct Metres(f64) = |value| Dimension {
        units: &[(&["m", ""], 1.0), (&["km"], 1e3), (&["cm"], 0.01), (&["ft"], 0.3048)],
        range: 0.0..=100e3,
        expected: r#"a length of up to 100km, such as "300m""#,
    }
    .read(&text(value));

    /// An amount of data.
    struct Bytes(u64) = |value| Dimension {
        units: &[
            (&["b", "bytes", ""], 1.0),
            (&["kb", "k"], 1e3),
            (&["mb", "m"], 1e6),
            (&["gb", "g"], 1e9),
            (&["kib"], 1024.0),
            (&["mib"], 1_048_576.0),
        ],
        range: 0.0..=4e9,
        expected: r#"a size of up to 4GB, such as "100KB" or "2MiB""#,
    }
    .read(&text(value))
    .map(|bytes| bytes.round() as u64);

    /// A span of time. It needs its unit, as tools disagree on what a bare number counts.
    struct Nanoseconds(u32) = |value| Dimension {
        units: &[
            (&["ns"], 1.0),
            (&["us", "µs", "μs", "usec"], 1e3),
            (&["ms", "msec"], 1e6),
            (&["s", "sec"], 1e9),
        ],
        range: 1.0..=4e9,
        expected: r#"a time from 1ns to 4s with its unit, such as "200ms" or "50us""#,
    }
    .read(&text(value))
    .map(|time| time.round() as u32);

    /// A part of a whole, from 0 to 1. It needs its sign, as a bare 1 could be 1% or all.
    struct Share(f64) = |value| Dimension {
        units: &[(&["%"], 0.01)],
        range: 0.0..=1.0,
        expected: r#"a share from 0% to 100%, such as "20%""#,
    }
    .read(&text(value));

    /// A rate on the wire.
    struct BitsPerSecond(f64) = bit_rate;

    /// A rate of frames.
    struct FramesPerSecond(f64) = |value| Dimension {
        units: &[(&["pps", "/s", ""], 1.0), (&["kpps"], 1e3), (&["mpps"], 1e6)],
        range: 100.0..=1e6,
        expected: r#"a rate from 100pps to 1Mpps, such as "1000pps""#,
    }
    .read(&text(value));
}

fn bit_rate(value: &Value) -> Result<f64, String> {
    if value.as_str().is_some_and(|typed| typed.contains("B/s") || typed.contains("Bps")) {
        return Err(r#"that could mean bytes: give the rate in bits, such as "25Gbps""#.into());
    }
    let text = text(value);
    let stem = ["bps", "bit/s", "b/s", "bit"].iter().find_map(|unit| text.strip_suffix(unit));
    Dimension {
        units: &[(&["k"], 1e3), (&["m"], 1e6), (&["g"], 1e9)],
        range: 1e6..=LINE_BITS_PER_S,
        expected: r#"a rate from 1Mbps to 100Gbps, such as "25Gbps""#,
    }
    .read(stem.unwrap_or(&text))
}
