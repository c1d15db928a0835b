//! Quantities, as people type them: in any letter case, with or without a space before the unit,
//! and perhaps with an exponent. An error is the cause, without the place or the value.

use std::ops::RangeInclusive;
use std::time::Duration;

/// The spellings of each unit, in lower case, and its size.
pub(crate) type Units = [(&'static [&'static str], f64)];

pub(crate) const BYTES: &Units = &[
    (&["b", "byte", "bytes", ""], 1.0),
    (&["kb", "k"], 1e3),
    (&["mb", "m"], 1e6),
    (&["gb", "g"], 1e9),
    (&["tb", "t"], 1e12),
    (&["kib", "ki"], (1u64 << 10) as f64),
    (&["mib", "mi"], (1u64 << 20) as f64),
    (&["gib", "gi"], (1u64 << 30) as f64),
    (&["tib", "ti"], (1u64 << 40) as f64),
];

pub(crate) const NANOSECONDS: &Units = &[
    (&["ns", "nsec"], 1.0),
    (&["us", "µs", "μs", "usec"], 1e3),
    (&["ms", "msec"], 1e6),
    (&["s", "sec"], 1e9),
    (&["min"], 60e9),
];

pub(crate) const PERCENT: &Units = &[(&["%"], 0.01)];

const BITS_PER_S: &Units = &[
    (&["bps", "b/s", "bit/s", "bit"], 1.0),
    (&["k", "kbps", "kb/s", "kbit/s", "kbit"], 1e3),
    (&["m", "mbps", "mb/s", "mbit/s", "mbit"], 1e6),
    (&["g", "gbps", "gb/s", "gbit/s", "gbit"], 1e9),
    (&["t", "tbps", "tb/s", "tbit/s", "tbit"], 1e12),
];

/// Reads a number and its unit. The error says what was `expected`.
pub(crate) fn read(
    text: &str,
    units: &Units,
    range: RangeInclusive<f64>,
    expected: &str,
) -> Result<f64, String> {
    // No unit holds a digit, so an exponent stays with its number.
    let number = text.trim_end_matches(|letter: char| !letter.is_ascii_digit() && letter != '.');
    let unit = text[number.len()..].trim().to_ascii_lowercase();
    let unit = units.iter().find(|(spellings, _)| spellings.contains(&unit.as_str()));
    (number.trim().parse::<f64>().ok().zip(unit))
        .map(|(number, (_, size))| number * size)
        .filter(|quantity| range.contains(quantity))
        .ok_or_else(|| format!("expected {expected}"))
}

/// Reads bits a second. Only letter case tells them from bytes a second, which are refused.
pub(crate) fn read_rate(
    text: &str,
    range: RangeInclusive<f64>,
    expected: &str,
) -> Result<f64, String> {
    if text.contains("B/s") || text.contains("Bps") {
        return Err(r#"that could mean bytes: give the rate in bits, such as "25Gbps""#.into());
    }
    read(text, BITS_PER_S, range, expected)
}

/// Reads an amount of data of up to 100 TB. A KB is 1000 bytes, and a KiB 1024.
pub fn bytes(text: &str) -> Result<u64, String> {
    read(text, BYTES, 0.0..=100e12, r#"a size of up to 100TB, such as "16MB" or "4KiB""#)
        .map(|bytes| bytes.round() as u64)
}

/// Reads a time of up to an hour. All but 0 need a unit, as tools disagree on what a bare number
/// counts.
pub fn duration(text: &str) -> Result<Duration, String> {
    if is_within(text, 0.0..=0.0) {
        return Ok(Duration::ZERO);
    }
    let expected = r#"a time of up to 60min with its unit, such as "500ns", "4us" or "2ms""#;
    read(text, NANOSECONDS, 0.0..=3600e9, expected)
        .map(|time| Duration::from_nanos(time.round() as u64))
}

/// Reads a time on the scale of people, from a millisecond to a year.
pub fn span(text: &str) -> Result<Duration, String> {
    let units: &Units = &[
        (&["ms", "msec"], 1e-3),
        (&["s", "sec"], 1.0),
        (&["m", "min"], 60.0),
        (&["h", "hour", "hours"], 3600.0),
        (&["d", "day", "days"], 86_400.0),
    ];
    let expected = r#"a time of up to 365d with its unit, such as "30s", "10min" or "2h""#;
    read(text, units, 1e-3..=365.0 * 86_400.0, expected).map(Duration::from_secs_f64)
}

/// Reads how long a command is to run or wait: any [`duration`] or [`span`].
pub fn wait(text: &str) -> Result<Duration, String> {
    duration(text).or_else(|_| span(text))
}

/// Reads a whole number, in decimal or after `0x`.
pub fn integer(text: &str) -> Option<u32> {
    let text = text.trim();
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// Reads a rate of up to 3.2 Tb/s, in bits a second.
pub fn rate(text: &str) -> Result<u64, String> {
    let expected = r#"a rate from 1bps to 3.2Tbps with its unit, such as "100Gbps" or "400G""#;
    read_rate(text, 1.0..=3.2e12, expected).map(|rate| rate.round() as u64)
}

/// Reads a part of a whole, from 0 to 1: a percentage, or a fraction below 1. A bare 1 is refused,
/// as it could be 1% or all.
pub fn share(text: &str) -> Result<f64, String> {
    let units = if is_within(text, 0.0..=1f64.next_down()) { &[(&[""][..], 1.0)] } else { PERCENT };
    read(text, units, 0.0..=1.0, r#"a share from 0% to 100%, such as "20%" or "0.2""#)
}

/// Whether the text is a bare number in a range.
fn is_within(text: &str, range: RangeInclusive<f64>) -> bool {
    text.trim().parse().is_ok_and(|number| range.contains(&number))
}

/// Writes a size so that [`bytes`] reads it back, such as `16MB` or `4KiB`.
pub fn format_bytes(bytes: u64) -> String {
    if bytes.is_multiple_of(1024) && !bytes.is_multiple_of(1000) {
        let units = ["B", "KiB", "MiB", "GiB", "TiB"];
        let whole = (bytes.trailing_zeros() as usize / 10).min(units.len() - 1);
        return format!("{}{}", bytes >> (10 * whole), units[whole]);
    }
    in_thousands(bytes.into(), &["B", "KB", "MB", "GB", "TB"])
}

/// Writes a time so that [`duration`] reads it back, such as `4us`.
pub fn format_duration(time: Duration) -> String {
    in_thousands(time.as_nanos(), &["ns", "us", "ms", "s"])
}

/// Writes bits a second so that [`rate`] reads them back, such as `100Gbps`.
pub fn format_rate(rate: u64) -> String {
    in_thousands(rate.into(), &["bps", "Kbps", "Mbps", "Gbps", "Tbps"])
}

/// Writes a part of a whole as a percentage, to nine places.
pub fn format_share(share: f64) -> String {
    format!("{}%", (share * 1e11).round() / 1e9)
}

/// Writes a count in the largest unit that it fills. Each unit is 1000 of the one before.
fn in_thousands(count: u128, units: &[&str]) -> String {
    let power = count.checked_ilog(1000).unwrap_or(0).min(units.len() as u32 - 1);
    format!("{}{}", count as f64 / 1000u64.pow(power) as f64, units[power as usize])
}

/// For `#[serde(with)]`: a time as a number of microseconds.
pub mod micros {
    use std::time::Duration;

    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    /// Writes one.
    pub fn serialize<S: Serializer>(time: &Duration, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_f64(time.as_nanos() as f64 / 1e3)
    }

    /// Reads one.
    pub fn deserialize<'de, D: Deserializer<'de>>(value: D) -> Result<Duration, D::Error> {
        Duration::try_from_secs_f64(f64::deserialize(value)? / 1e6).map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_are_read_as_people_type_them() {
        for typed in ["16MB", " 16 mb ", "16M", "1.6e7", "16E3 KB", "0.000016TB", "15625KiB"] {
            assert_eq!(bytes(typed), Ok(16_000_000), "{typed}");
        }
        for typed in ["1us", "1 µs", "1000NS", "0.001ms", "1e-6s"] {
            assert_eq!(duration(typed), Ok(Duration::from_micros(1)), "{typed}");
        }
        for typed in ["3.2T", "3200 GBPS", "3200Gb/s", "3.2e12bps", "3200gbit"] {
            assert_eq!(rate(typed), Ok(3_200_000_000_000), "{typed}");
        }
        assert_eq!(["26", " 0x1a", "0X1A", "026"].map(integer), [Some(26); 4]);
        assert_eq!(
            ["0", "10m", "2H"].map(wait),
            [0, 600, 7200].map(|s| Ok(Duration::from_secs(s)))
        );
        assert_eq!(["25%", "25 %", "0.25", "2.5e-1"].map(share), [const { Ok(0.25) }; 4]);
        assert_eq!(["0", "2min"].map(duration), [0, 120].map(|s| Ok(Duration::from_secs(s))));
    }

    #[test]
    fn what_is_unclear_or_out_of_range_is_refused() {
        for typed in ["", "MB", "-1", "nan", "inf", "1e999", "1,5MB", "101TB", "1 2", "é1"] {
            assert!(bytes(typed).is_err(), "{typed}");
        }
        assert!(["5", "61min", "-1us"].iter().all(|typed| duration(typed).is_err()));
        assert!(["100", "0G", "4T", "10GB/s", "10GBps"].iter().all(|typed| rate(typed).is_err()));
        assert!(["1", "20", "101%", "-0.1"].iter().all(|typed| share(typed).is_err()));
    }

    #[test]
    fn what_is_written_is_read_back() {
        assert_eq!([0, 4096, 1500, 16_000_000].map(format_bytes), ["0B", "4KiB", "1.5KB", "16MB"]);
        assert_eq!(format_duration(Duration::from_micros(4)), "4us");
        assert_eq!(format_rate(100_000_000_000), "100Gbps");
        assert_eq!([0.07, 1e-6].map(format_share), ["7%", "0.0001%"]);
        for count in (0..26).map(|power| 3u64.pow(power)).chain((0..41).map(|power| 1 << power)) {
            let time = Duration::from_nanos(count);
            assert_eq!(bytes(&format_bytes(count)), Ok(count));
            assert_eq!(duration(&format_duration(time)), Ok(time));
            assert_eq!(rate(&format_rate(count)), Ok(count));
        }
    }
}
