//! The datapath's benchmark: the full-size RTL, programmed by the real driver, with both ports loaded.

mod installs;
pub(super) mod line_rate;
mod workload;

use heddle_abi::headers::{FCS_BYTES, MAX_FRAME, MIN_FRAME};
use heddle_abi::sizes::BEAT_BYTES;
use heddle_abi::{PortId, Sizes};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use serde::Serialize;

use super::{BenchmarkError, LENGTHS, usage};
use crate::bench::{Bench, Cycles, Engine, Times};
pub use installs::Fill;
use installs::Keys;
use line_rate::{LoadedCard, Run, Spread};

/// The flows of the runs that have many, for each 131,072 slots.
const MANY_FLOWS: usize = 100_000;
/// How long each size runs. A queue that grows by a cycle in half of this shows.
pub(super) const RUN: Cycles = Cycles(4000);
/// The runs at the least size and at mixed sizes are longer, so that most flows take part.
const LONG_RUN_CYCLES_PER_FLOW: u64 = 2;

/// What to measure.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The core.
    pub sizes: Sizes,
    /// The frame lengths to run at line rate, without FCS.
    pub lengths: Vec<usize>,
    /// The seed of keys, actions and traffic.
    pub seed: u64,
}

impl Plan {
    /// Every length up to two beats and a little more, where a design has no cycle to spare; those
    /// that just fill a beat or just start one; and some at random.
    pub fn sample(seed: u64) -> Self {
        const RANDOM_LENGTHS: usize = 32;
        let mut random = SmallRng::seed_from_u64(seed);
        let drawn: [_; RANDOM_LENGTHS] = std::array::from_fn(|_| random.random_range(LENGTHS));
        let chosen = |&length: &usize| {
            length <= 2 * BEAT_BYTES + FCS_BYTES
                || length % BEAT_BYTES <= 1
                || length == MAX_FRAME
                || drawn.contains(&length)
        };
        Self { sizes: Sizes::FULL, lengths: LENGTHS.filter(chosen).collect(), seed }
    }

    /// Every length.
    pub fn every_size(seed: u64) -> Self {
        Self { sizes: Sizes::FULL, lengths: LENGTHS.collect(), seed }
    }
}

/// The results. Times are cycles of the RTL at 300 MHz, without MAC and PHY; sizes include the FCS.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Datapath {
    /// The seed.
    pub seed: u64,
    /// The flows of the runs that have many.
    pub flows: usize,
    /// The frame sizes that ran, each with one flow and with many.
    pub sizes_measured: usize,
    /// Millions of 64-byte frames a second out of both ports; the lower of one flow and many.
    pub mpps_64b: f64,
    /// The same through the reference model, in one core's time: the software baseline.
    pub model_mpps_64b: f64,
    /// The model's rate with one flow alone.
    pub model_one_flow_mpps_64b: f64,
    /// The cycles that the Verilated core runs in a second of one core, at mixed sizes.
    pub simulated_cycles_per_s: f64,
    /// The least share of line rate that any size sustained.
    pub worst_size_line_rate: f64,
    /// The first size that fell short by that much, if any did.
    pub worst_size: Option<usize>,
    /// Frames that were not forwarded, in all runs.
    pub lost_frames: u64,
    /// Frames of an installed flow that missed, in all runs.
    pub missed_frames: u64,
    /// The longest time from a last beat in to its verdict, at line rate, mixed sizes included.
    pub classify_ns: f64,
    /// The longest time from a last beat in to the first beat out, with the egress idle.
    pub forward_ns: f64,
    /// The same, among frames of one size at line rate.
    pub forward_loaded_ns: f64,
    /// First bit in to first bit out at 64 bytes, with the egress idle.
    pub first_bit_64b_ns: f64,
    /// The same at the worst size.
    pub first_bit_ns: f64,
    /// The slots of the flow table.
    pub table_slots: usize,
    /// The share of them in use at the first failed insert; the lower of both kinds of keys.
    pub table_load: f64,
    /// Installs a second up to 90% load; the slowest of host and card, with both kinds of keys.
    pub installs_per_s: f64,
    /// Filling the table with random keys, under traffic over all installed flows.
    pub random_keys: Fill,
    /// Filling it with sequential QPs of one host, under traffic of one flow.
    pub sequential_keys: Fill,
}

impl Datapath {
    fn add(&mut self, size: Option<usize>, run: &Run) {
        let raise = |worst: &mut f64, time: Cycles| *worst = worst.max(time.as_nanos_f64());
        self.lost_frames += run.lost;
        self.missed_frames += run.missed;
        raise(&mut self.classify_ns, run.classify);
        if run.line_rate < self.worst_size_line_rate {
            (self.worst_size_line_rate, self.worst_size) = (run.line_rate, size);
        }
        let Some(size) = size else { return };
        raise(&mut self.forward_ns, run.forward_idle);
        raise(&mut self.forward_loaded_ns, run.forward);
        raise(&mut self.first_bit_ns, run.first_bit_idle);
        if size == MIN_FRAME + FCS_BYTES {
            raise(&mut self.first_bit_64b_ns, run.first_bit_idle);
            self.mpps_64b = self.mpps_64b.min(run.frames_per_s / 1e6);
        }
    }
}

/// Measures the datapath. `progress` is told each step, and the share of the work before it.
pub fn measure(
    plan: &Plan,
    mut progress: impl FnMut(&str, f64),
) -> Result<Datapath, BenchmarkError> {
    // A fill takes about as long as this many sizes.
    const FILL_WEIGHT: usize = 120;
    let share = |done: usize| done as f64 / (3 * FILL_WEIGHT + plan.lengths.len()) as f64;
    let (bench, slots) = (Bench::new(Engine::Rtl, plan.sizes)?, plan.sizes.table_slots());

    progress("installing random keys", share(0));
    let random_keys = installs::fill(plan.sizes, Keys::Random, plan.seed)?;
    progress("installing sequential keys", share(FILL_WEIGHT));
    let sequential_keys = installs::fill(plan.sizes, Keys::Sequential, plan.seed)?;
    let fills = [random_keys, sequential_keys];
    let least = |of: fn(&Fill) -> f64| fills.iter().map(of).fold(f64::INFINITY, f64::min);
    let mut results = Datapath {
        seed: plan.seed,
        flows: MANY_FLOWS * slots / Sizes::FULL.table_slots(),
        sizes_measured: plan.lengths.len(),
        mpps_64b: f64::INFINITY,
        worst_size_line_rate: 1.0,
        lost_frames: fills.iter().map(|fill| fill.lost_frames).sum(),
        missed_frames: fills.iter().map(|fill| fill.missed_frames).sum(),
        table_slots: slots,
        table_load: least(|fill| fill.table_load),
        installs_per_s: least(|fill| fill.card_installs_per_s.min(fill.host_installs_per_s)),
        random_keys,
        sequential_keys,
        ..Datapath::default()
    };

    progress("64 bytes and mixed sizes", share(2 * FILL_WEIGHT));
    let mut model =
        LoadedCard::new(Bench::new(Engine::Model, plan.sizes)?, results.flows, plan.seed)?;
    results.model_one_flow_mpps_64b = model.model_frames_per_s(Spread::OneFlow)? / 1e6;
    let all_flows = model.model_frames_per_s(Spread::AllFlows)? / 1e6;
    results.model_mpps_64b = all_flows.min(results.model_one_flow_mpps_64b);

    let mut card = LoadedCard::new(bench, results.flows, plan.seed)?;
    let long_run = RUN.max(Cycles(LONG_RUN_CYCLES_PER_FLOW * results.flows as u64));
    let began = usage::thread_time()?;
    results.add(None, &card.run(None, Spread::AllFlows, long_run)?);
    results.simulated_cycles_per_s =
        long_run.0 as f64 / (usage::thread_time()? - began).as_secs_f64();
    let others = plan.lengths.iter().filter(|&&length| length != MIN_FRAME);
    for (done, &length) in [MIN_FRAME].iter().chain(others).enumerate() {
        let size = length + FCS_BYTES;
        progress(&format!("{size} bytes"), share(3 * FILL_WEIGHT + done));
        for spread in [Spread::OneFlow, Spread::AllFlows] {
            let span = if length == MIN_FRAME { long_run } else { RUN };
            results.add(Some(size), &card.run(Some(length), spread, span)?);
        }
    }
    Ok(results)
}

/// Checks that a settled bench has no frame left without an outcome.
fn all_judged(bench: &Bench) -> Result<(), BenchmarkError> {
    match bench.outcomes_pending() {
        0 => Ok(()),
        frames => Err(BenchmarkError::Overrun(frames)),
    }
}

/// Frames whose outcome is not the one that every frame of this benchmark should have.
#[derive(Clone, Copy, Default)]
struct Mishaps {
    lost: u64,
    missed: u64,
}

impl Mishaps {
    /// Takes the next outcome, and returns its port and times.
    fn take(&mut self, bench: &Bench) -> Option<(PortId, Times)> {
        bench.take_outcome(|outcome| {
            self.lost += u64::from(outcome.output.is_none());
            self.missed += u64::from(!outcome.hit);
            (outcome.port, outcome.times)
        })
    }
}
