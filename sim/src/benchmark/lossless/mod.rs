//! The lossless benchmark: the full-size RTL, set up from `heddle.toml` text by the real driver.

mod churn;
mod pauses;
mod relay;
mod shares;
mod stand;

use heddle_abi::headers::{MAX_FRAME, MIN_FRAME};
use heddle_abi::sizes::{BEAT_BYTES, CELL_BYTES};
use serde::Serialize;

use super::{BenchmarkError, LENGTHS};
use crate::bench::{Cycles, Engine};
pub use churn::Churn;
pub use pauses::Congestion;
pub use relay::Relay;
pub use shares::Shares;

/// What to measure.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The card. Only the RTL gives the product's figures.
    pub engine: Engine,
    /// The frame lengths to relay and to congest with, without FCS.
    pub lengths: Vec<usize>,
    /// How long random traffic runs.
    pub random_traffic: Cycles,
    /// The seed of random routes and traffic.
    pub seed: u64,
}

impl Plan {
    /// The lengths on both sides of the first beats' and cells' ends, where a frame wastes most of
    /// one, and those of each path MTU.
    pub fn sample_lengths() -> Vec<usize> {
        /// The headers and ICRC of a middle packet over IPv4.
        const HEADERS: usize = 58;
        let beats = (1..=3).map(|beats| beats * BEAT_BYTES);
        let ends = beats.chain([1, 2, 3, 16, 35].map(|cells| cells * CELL_BYTES));
        let mut lengths: Vec<_> = (ends.flat_map(|end| [end, end + 1]))
            .chain([256, 512, 1024, 2048, 4096].map(|mtu| mtu + HEADERS))
            .chain([MIN_FRAME, MAX_FRAME])
            .collect();
        lengths.sort_unstable();
        lengths
    }

    /// Every length.
    pub fn every_length() -> Vec<usize> {
        LENGTHS.collect()
    }
}

/// The results. Times are cycles at 300 MHz, without the card's MAC and PHY; sizes include the FCS.
#[derive(Clone, Debug, Serialize)]
pub struct Lossless {
    /// The seed.
    pub seed: u64,
    /// The frame sizes that were relayed, paused and made to contend.
    pub sizes_measured: usize,
    /// Lossless frames and CNPs that went in and did not come out, in both kinds of congestion.
    pub lossless_drops: u64,
    /// The least share of the time in which it may send that the egress was busy, at any size.
    pub egress_busy: f64,
    /// The larger of what a flood costs another tenant, and how far a class is from its weight.
    pub share_error: f64,
    /// The cells still in use after random traffic.
    pub leaked_cells: u64,
    /// Relaying.
    pub relay: Relay,
    /// Congestion by a far side that pauses.
    pub paused: Congestion,
    /// Congestion by two inputs that contend for one port.
    pub contended: Congestion,
    /// Tenants and weights.
    pub shares: Shares,
    /// Random traffic.
    pub random: Churn,
}

/// Measures the card as a member of a lossless fabric. `progress` is told each step, and the share
/// of the work before it.
pub fn measure(
    plan: &Plan,
    mut progress: impl FnMut(&str, f64),
) -> Result<Lossless, BenchmarkError> {
    let sizes = plan.lengths.len() as f64;
    let steps = [
        ("relaying", 8e3 * sizes),
        ("pausing", 20e3 * sizes),
        ("contending", 20e3 * sizes),
        ("tenants and weights", 800e3),
        ("random traffic", plan.random_traffic.0 as f64),
    ];
    let cycles_before = |step: usize| steps[..step].iter().map(|(_, cycles)| cycles).sum::<f64>();
    let mut tell = |step: usize, done: f64| {
        let (name, cycles) = steps[step];
        progress(name, (cycles_before(step) + done * cycles) / cycles_before(steps.len()));
    };
    let relay = relay::measure(plan, |done| tell(0, done))?;
    let paused = pauses::far_side_pauses(plan, |done| tell(1, done))?;
    let contended = pauses::inputs_contend(plan, |done| tell(2, done))?;
    tell(3, 0.0);
    let shares = shares::measure(plan.engine)?;
    let random = churn::run(plan, |done| tell(4, done))?;
    Ok(Lossless {
        seed: plan.seed,
        sizes_measured: plan.lengths.len(),
        lossless_drops: paused.drops + contended.drops,
        egress_busy: paused.egress_busy.min(contended.egress_busy),
        share_error: shares.flood_cost.max(shares.weight_error),
        leaked_cells: random.leaked_cells,
        relay,
        paused,
        contended,
        shares,
        random,
    })
}
