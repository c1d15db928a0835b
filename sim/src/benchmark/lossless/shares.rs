//! What tenants and classes get of a port that cannot carry them all.

use std::net::Ipv4Addr;
use std::time::Duration;

use heddle_abi::PortId::{Fabric, Host};
use heddle_abi::headers::MIN_FRAME;
use serde::Serialize;

use super::stand::{
    BEST_EFFORT, Class, DATA, Kind, METRES, OTHER_DATA, ROUTES, Stand, TWO_LOSSLESS, repeated,
    routed,
};
use crate::bench::{Engine, FarEnd, LINE_RATE, Sink};
use crate::benchmark::BenchmarkError;

const GIGABIT: u64 = 1_000_000_000;
/// The far side takes little more than the calm tenant's rate and the other's, and has room for
/// a [`SMALL_EXCESS`].
const SINK: Sink =
    Sink { priority: DATA.priority, bits_per_second: 60 * GIGABIT, xoff: 200_000, xon: 150_000 };
const CALM_RATE: u64 = 39 * GIGABIT;
const FLOOD_RATE: u64 = 60 * GIGABIT;
const TENANTS: &str = r#"
[[tenant]]
name = "calm"
prefixes = ["10.1.0.0/16"]
[[tenant]]
name = "flood"
prefixes = ["10.2.0.0/16"]
"#;
const RATE: &str = "rate = \"20Gbps\"\n";
const SMALL_EXCESS: &str = "burst = \"32KB\"\nlimit = \"170KB\"\n";
const OWNER: &str = "owns_priority = 4\n";

/// When a flood has just begun, and when it has long spent the excess that it is allowed by default.
const ONSET: Duration = Duration::from_micros(10);
const LATER: Duration = Duration::from_micros(750);

const WEIGHTS: &str = "weights = { 3 = 60, 4 = 30, 0 = 10 }\n";
const SHARES: [(Class, f64); 3] = [(DATA, 0.6), (OTHER_DATA, 0.3), (BEST_EFFORT, 0.1)];
/// Each class has each of these in turn.
const LENGTHS: [usize; 3] = [MIN_FRAME, 1082, 4154];

/// Errors, each as a part of the share that is due.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Shares {
    /// The most that a tenant lost to a flood above another's limit, whether dropped or paused.
    pub flood_cost: f64,
    /// What it loses while the other spends the excess that is allowed by default.
    pub onset_flood_cost: f64,
    /// What it loses when the other has no limit.
    pub unlimited_flood_cost: f64,
    /// The furthest that a class was from its weight.
    pub weight_error: f64,
}

pub fn measure(engine: Engine) -> Result<Shares, BenchmarkError> {
    let dropped_or_paused = |excess: &str, from| -> Result<f64, BenchmarkError> {
        let dropped = flood_cost(engine, &[RATE, excess].concat(), DATA, from)?;
        Ok(dropped.max(flood_cost(engine, &[RATE, excess, OWNER].concat(), OTHER_DATA, from)?))
    };
    let mut shares = Shares {
        flood_cost: dropped_or_paused(SMALL_EXCESS, ONSET)?.max(dropped_or_paused("", LATER)?),
        onset_flood_cost: dropped_or_paused("", ONSET)?,
        unlimited_flood_cost: flood_cost(engine, "", DATA, LATER)?,
        weight_error: 0.0,
    };
    let mut lengths = LENGTHS;
    for _ in LENGTHS {
        shares.weight_error = shares.weight_error.max(weight_error(engine, lengths)?);
        lengths.rotate_left(1);
    }
    Ok(shares)
}

/// Two tenants share the host's cable, and one floods in `class` with the shortest frames.
fn flood_cost(
    engine: Engine,
    limit: &str,
    class: Class,
    from: Duration,
) -> Result<f64, BenchmarkError> {
    let stand = Stand::new(engine, &[TWO_LOSSLESS, TENANTS, limit])?;
    let stream = |network, class, length| {
        let [src, dst] = [1, 2].map(|host| Ipv4Addr::new(10, network, 0, host));
        (src, repeated(class, &routed(Host, Fabric, class, length).between(src, dst)))
    };
    let ((calm, its_stream), (_, flood)) = (stream(1, DATA, 1082), stream(2, class, MIN_FRAME));
    stand.connect(Host, vec![its_stream.at(CALM_RATE), flood.at(FLOOD_RATE)]);
    stand.bench.connect(Fabric, FarEnd { metres: METRES, sink: Some(SINK), ..FarEnd::default() });
    let (window, log) = stand.observe(from, Duration::from_micros(250));
    let got =
        window.busy(&log, Fabric, |seen| matches!(seen.kind, Kind::Ip { src, .. } if src == calm));
    Ok((1.0 - got * LINE_RATE as f64 / CALM_RATE as f64).max(0.0))
}

/// Three classes from two inputs, each offering more than its share.
fn weight_error(engine: Engine, lengths: [usize; 3]) -> Result<f64, BenchmarkError> {
    let stand = Stand::new(engine, &[WEIGHTS, TWO_LOSSLESS, ROUTES])?;
    let stream = |from, index: usize| {
        let (class, _) = SHARES[index];
        repeated(class, &routed(from, Fabric, class, lengths[index]))
    };
    stand.connect(Host, vec![stream(Host, 0)]);
    stand.connect(Fabric, vec![stream(Fabric, 1), stream(Fabric, 2)]);
    let (window, log) = stand.observe(Duration::from_micros(10), Duration::from_micros(600));
    let got = SHARES.map(|(class, _)| window.busy(&log, Fabric, |seen| seen.is(class)));
    let all: f64 = got.iter().sum();
    let errors = got.iter().zip(SHARES).map(|(got, (_, due))| (got / all / due - 1.0).abs());
    Ok(errors.fold(0.0, f64::max))
}
