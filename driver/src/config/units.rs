//! The quantities of a configuration, each with the range that a card can use.

use super::values::{readable, text};
use crate::units::{BYTES, NANOSECONDS, PERCENT, read, read_rate};

/// The ports' speed.
pub(super) const LINE_BITS_PER_S: f64 = 100e9;

readable! {
    /// The length of a cable.
    struct Metres(f64) = |value| read(
        &text(value),
        &[(&["m", ""], 1.0), (&["km"], 1e3), (&["cm"], 0.01), (&["ft"], 0.3048)],
        0.0..=100e3,
        r#"a length of up to 100km, such as "300m""#,
    );

    /// An amount of data.
    struct Bytes(u64) = |value| read(
        &text(value),
        BYTES,
        0.0..=4e9,
        r#"a size of up to 4GB, such as "100KB" or "2MiB""#,
    )
    .map(|bytes| bytes.round() as u64);

    /// A span of time. It needs its unit, as tools disagree on what a bare number counts.
    struct Nanoseconds(u32) = |value| read(
        &text(value),
        NANOSECONDS,
        1.0..=4e9,
        r#"a time from 1ns to 4s with its unit, such as "200ms" or "50us""#,
    )
    .map(|time| time.round() as u32);

    /// A part of a whole, from 0 to 1. It needs its sign, as a bare 1 could be 1% or all.
    struct Share(f64) = |value| read(
        &text(value),
        PERCENT,
        0.0..=1.0,
        r#"a share from 0% to 100%, such as "20%""#,
    );

    /// A rate on the wire.
    struct BitsPerSecond(f64) = |value| read_rate(
        value.as_str().unwrap_or_default(),
        1e6..=LINE_BITS_PER_S,
        r#"a rate from 1Mbps to 100Gbps, such as "25Gbps""#,
    );

    /// A rate of frames.
    struct FramesPerSecond(f64) = |value| read(
        &text(value),
        &[(&["pps", "/s", ""], 1.0), (&["kpps"], 1e3), (&["mpps"], 1e6)],
        100.0..=1e6,
        r#"a rate from 100pps to 1Mpps, such as "1000pps""#,
    );
}
