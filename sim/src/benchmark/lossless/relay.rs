//! Relaying with both ports loaded.

use std::iter;
use std::time::Duration;

use heddle_abi::headers::{FCS_BYTES, MIN_FRAME};
use heddle_abi::{Fate, PortId};
use heddle_driver::FlowSpec;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use serde::Serialize;

use super::Plan;
use super::stand::{DATA, ONE_LOSSLESS, ROUTES, Stand, routed};
use crate::bench::Stream;
use crate::benchmark::BenchmarkError;
use crate::benchmark::datapath::RUN;
use crate::benchmark::datapath::line_rate::Run;

/// The lengths that run with mixed routes: the least, the worst for beats, and a common one.
const MIXED_LENGTHS: [usize; 3] = [MIN_FRAME, 65, 1082];

/// Relaying at line rate.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Relay {
    /// The least share of line rate that any size sustained, from each port to the other.
    pub crossing_line_rate: f64,
    /// The same, from each port back to itself.
    pub hairpin_line_rate: f64,
    /// The first size that fell furthest short, if any did.
    pub worst_size: Option<usize>,
    /// The least share of line rate at a port, when each frame takes either at random.
    pub mixed_line_rate: f64,
    /// The longest time from a last beat in to the first beat out, with the egress idle.
    pub forward_ns: f64,
    /// The same, among frames of one size at line rate.
    pub forward_loaded_ns: f64,
    /// Frames that did not take their route.
    pub unrouted_frames: u64,
    /// The beats that were written to a buffer, for each that was received.
    pub writes_per_beat: f64,
    /// The lines that crossed PCIe meanwhile.
    pub dma_lines: u64,
}

pub fn measure(plan: &Plan, mut progress: impl FnMut(f64)) -> Result<Relay, BenchmarkError> {
    let mut stand = Stand::new(plan.engine, &[ONE_LOSSLESS, ROUTES])?;
    let flows = PortId::ALL
        .map(|from| PortId::ALL.map(|to| FlowSpec::from(routed(from, to, DATA, 0).key())));
    stand.driver.insert(flows.as_flattened())?;
    stand.bench.settle();
    let before = stand.bench.moved();

    let mut relay = Relay { crossing_line_rate: 1.0, hairpin_line_rate: 1.0, ..Relay::default() };
    for (done, &length) in plan.lengths.iter().enumerate() {
        progress(done as f64 / plan.lengths.len() as f64);
        for hairpin in [false, true] {
            let frames = PortId::ALL.map(|from| {
                routed(from, if hairpin { from } else { from.other() }, DATA, length).build()
            });
            let run = Run::of(&stand.bench, RUN, |port| frames[port as usize].clone())?;
            relay.add(length, hairpin, &run);
            stand.take_log();
        }
    }
    let mut random = SmallRng::seed_from_u64(plan.seed);
    let rates = MIXED_LENGTHS.map(|length| mixed_line_rate(&stand, length, &mut random));
    relay.mixed_line_rate = rates.into_iter().fold(1.0, f64::min);

    let after = stand.bench.moved();
    relay.writes_per_beat = after.beats_stored as f64 / after.beats_received as f64;
    relay.dma_lines = after.dma_lines - before.dma_lines;
    let others = Fate::ALL.iter().filter(|&&fate| fate != Fate::Relayed);
    let counts =
        others.flat_map(|&fate| PortId::ALL.map(|port| stand.bench.fate_counter(port, fate)));
    relay.unrouted_frames = counts.sum();
    Ok(relay)
}

impl Relay {
    fn add(&mut self, length: usize, hairpin: bool, run: &Run) {
        if run.line_rate < self.crossing_line_rate.min(self.hairpin_line_rate) {
            self.worst_size = Some(length + FCS_BYTES);
        }
        let rate = if hairpin { &mut self.hairpin_line_rate } else { &mut self.crossing_line_rate };
        *rate = rate.min(run.line_rate);
        self.forward_ns = self.forward_ns.max(run.forward_idle.as_nanos_f64());
        self.forward_loaded_ns = self.forward_loaded_ns.max(run.forward.as_nanos_f64());
    }
}

fn mixed_line_rate(stand: &Stand, length: usize, random: &mut SmallRng) -> f64 {
    for from in PortId::ALL {
        let frames = PortId::ALL.map(|to| routed(from, to, DATA, length).build());
        let mut random = SmallRng::from_rng(random);
        let choose = move || frames[random.random_range(..frames.len())].clone();
        stand.connect(from, vec![Stream::new(DATA.priority, iter::repeat_with(choose))]);
    }
    let (window, log) = stand.observe(Duration::from_micros(20), Duration::from_micros(80));
    stand.drain();
    PortId::ALL
        .map(|port| window.busy(&log, port, |seen| seen.is(DATA)))
        .into_iter()
        .fold(1.0, f64::min)
}
