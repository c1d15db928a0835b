//! The keys, and the field behind each.

use super::Key;
use super::unit::Unit::{Bytes, Count, Flag, Mbps, Micros, Percent, Share, Time};
use super::unit::{mbps, micros, rate, time};
use crate::fabric::settings::{Buffer, Notification};

/// Makes a [`Key`] from a field and its conversions to and from a number, or from two functions.
macro_rules! key {
    ($name:literal, $unit:expr, $range:expr, $get:expr, $put:expr) => {
        Key { name: $name, unit: $unit, range: $range, get: $get, put: $put }
    };
    ($name:literal, $unit:expr, $range:expr, $($field:ident).+, $from:expr, $to:expr) => {
        key!($name, $unit, $range,
            |all| Some($from(all.$($field).+)), |all, value| all.$($field).+ = $to(value))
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
        |all| match all.switch.buffer {
            Buffer::Total(bytes) => Some(bytes as f64),
            _ => None,
        },
        |all, bytes| all.switch.buffer = Buffer::Total(bytes as u64)
    ),
    key!(
        "buffer_per_port",
        Bytes,
        16e3..=1e9,
        |all| match all.switch.buffer {
            Buffer::PerPort(each) => Some(each as f64),
            _ => None,
        },
        |all, bytes| all.switch.buffer = Buffer::PerPort(bytes as u64)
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
        |all| match all.dcqcn.notification {
            Notification::Cnp(interval) => Some(micros(interval)),
            Notification::Ack => None,
        },
        |all, us| all.dcqcn.notification = Notification::Cnp(time(us))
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
