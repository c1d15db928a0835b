//! Throughput and latency, one frame size at a time.

use std::time::Duration;
use std::{iter, slice};

use heddle_abi::PortId;
use heddle_abi::headers::MIN_FRAME;
use heddle_driver::{Driver, FlowSpec, Options};
use rand::Rng;

use super::workload::Workload;
use super::{BenchmarkError, Mishaps, all_judged};
use crate::bench::{Bench, BenchBus, Cycles, Times};
use crate::benchmark::usage::thread_time;

/// One flow in this many has a long key, which its frames can use only if they are long enough.
const LONG_KEY_ODDS: usize = 10;

/// Which flows a run's frames belong to.
#[derive(Clone, Copy)]
pub enum Spread {
    OneFlow,
    AllFlows,
}

impl Spread {
    fn over<'a>(self, flows: &'a [FlowSpec], workload: &mut Workload) -> &'a [FlowSpec] {
        match self {
            Self::OneFlow => {
                slice::from_ref(&flows[workload.random.random_range(..flows.len() / 2)])
            }
            Self::AllFlows => flows,
        }
    }
}

/// The worst that either port saw in a run.
#[derive(Default)]
pub struct Run {
    pub line_rate: f64,
    /// Of both ports together.
    pub frames_per_s: f64,
    pub lost: u64,
    pub missed: u64,
    pub classify: Cycles,
    pub forward: Cycles,
    /// Of the first frames, which find the egress idle.
    pub forward_idle: Cycles,
    pub first_bit_idle: Cycles,
}

/// A card with its rules and flows installed.
pub struct LoadedCard {
    bench: Bench,
    /// Open, so that the card's rings run.
    _driver: Driver<BenchBus>,
    flows: Vec<FlowSpec>,
    workload: Workload,
}

impl LoadedCard {
    /// Installs `count` flows that can be of any size, and some with long keys beside them.
    pub fn new(bench: Bench, count: usize, seed: u64) -> Result<Self, BenchmarkError> {
        let mut workload = Workload::new(seed);
        let mut driver = Driver::open(bench.bus(), Options::default())?;
        driver.set_policy(&workload.policy())?;
        let flow = |index| {
            let key = if index < count { workload.short_key() } else { workload.long_key() };
            workload.spec(key)
        };
        let flows: Vec<_> = (0..count + count / LONG_KEY_ODDS).map(flow).collect();
        driver.insert(&flows)?;
        Ok(Self { bench, _driver: driver, flows, workload })
    }

    /// Loads both ports for `span` with frames of one length, or of mixed lengths.
    pub fn run(
        &mut self,
        length: Option<usize>,
        spread: Spread,
        span: Cycles,
    ) -> Result<Run, BenchmarkError> {
        let Self { bench, flows, workload, .. } = self;
        let flows = spread.over(flows, workload);
        Run::of(bench, span, |_| {
            let length = length.unwrap_or_else(|| workload.mixed_length(MIN_FRAME));
            workload.frame(flows, length)
        })
    }

    /// The 64-byte frames that a model card forwards in a second of this thread. It gets them from
    /// memory in bursts, as from a NIC's ring, with no simulated wire.
    pub fn model_frames_per_s(&mut self, spread: Spread) -> Result<f64, BenchmarkError> {
        const BURST: usize = 64;
        const ROUNDS: usize = 20;
        let Self { bench, flows, workload, .. } = self;
        let (count, flows) = (2 * flows.len(), spread.over(flows, workload));
        let ring = Vec::from_iter((0..count).flat_map(|_| workload.frame(flows, MIN_FRAME)));
        let (mut buffer, mut forwarded, began) = (Vec::new(), 0, thread_time()?);
        bench.lend_model(|card, now_ns| {
            let bursts = iter::repeat_n(ring.chunks(BURST * MIN_FRAME), ROUNDS).flatten();
            for (burst, &port) in bursts.zip(PortId::ALL.iter().cycle()) {
                card.foresee(burst.chunks(MIN_FRAME));
                for frame in burst.chunks(MIN_FRAME) {
                    frame.clone_into(&mut buffer);
                    let verdict = card.receive(port, &mut buffer, false, now_ns);
                    buffer = card.transmit(verdict.egress, now_ns).unwrap_or_default();
                    forwarded += u32::from(verdict.hit && !buffer.is_empty());
                }
            }
        });
        Ok(f64::from(forwarded) / (thread_time()? - began).as_secs_f64())
    }
}

impl Run {
    /// Loads both ports for `span`, each with the frames that `next` gives for it.
    pub fn of(
        bench: &Bench,
        span: Cycles,
        mut next: impl FnMut(PortId) -> Vec<u8>,
    ) -> Result<Self, BenchmarkError> {
        // The ports start together, so that their frames contend for every shared stage.
        bench.advance(
            PortId::ALL.map(|port| bench.backlog(port)).iter().sum::<Duration>()
                + Duration::from_nanos(1),
        );
        for port in PortId::ALL {
            while bench.backlog(port) < span.into() {
                bench.send(port, &next(port));
            }
        }
        bench.settle();

        let (mut mishaps, mut times) = (Mishaps::default(), [Vec::new(), Vec::new()]);
        while let Some((port, frame)) = mishaps.take(bench) {
            times[port as usize].push(frame);
        }
        all_judged(bench)?;
        let mut run =
            Run { line_rate: 1.0, lost: mishaps.lost, missed: mishaps.missed, ..Run::default() };
        times.iter().for_each(|times| run.add_port(times));
        Ok(run)
    }

    fn add_port(&mut self, times: &[Times]) {
        let verdicts = times.iter().map(|frame| frame.verdict - frame.last_beat_in);
        self.classify = verdicts.fold(self.classify, Cycles::max);
        let forwarded: Vec<_> = times
            .iter()
            .filter_map(|frame| Some((frame.last_beat_in, frame.first_beat_out?)))
            .collect();
        self.forward =
            forwarded.iter().map(|&(came, left)| left - came).fold(self.forward, Cycles::max);
        if let Some(&Times { first_bit_in, last_beat_in, first_beat_out: Some(left), .. }) =
            times.first()
        {
            self.forward_idle = self.forward_idle.max(left - last_beat_in);
            self.first_bit_idle = self.first_bit_idle.max(left - first_bit_in);
        }
        if let [(_, first), .., (_, last)] = forwarded[..] {
            self.frames_per_s += (forwarded.len() - 1) as f64 / (last - first).as_secs_f64();
        }
        let delivered = forwarded.len() as f64 / times.len() as f64;
        self.line_rate = self.line_rate.min(delivered * sustained_share(&forwarded));
    }
}

/// The share of the input's rate that the output keeps up, from when each frame came and left.
///
/// A buffer can hide a slow output for a while, but then frames wait ever longer. So this is 1
/// unless every frame of the last quarter waits longer than every frame of the first.
fn sustained_share(frames: &[(Cycles, Cycles)]) -> f64 {
    let quarter = frames.len() / 4;
    let (early, late) = (&frames[..quarter], &frames[frames.len() - quarter..]);
    let (Some(&(from, _)), Some(&(to, _))) = (early.last(), late.first()) else { return 0.0 };
    let wait = |&(came, left): &(Cycles, Cycles)| left - came;
    let longest_early = early.iter().map(wait).fold(Cycles(0), Cycles::max);
    let growth = late.iter().map(wait).fold(Cycles::NEVER, Cycles::min) - longest_early;
    (to - from).as_secs_f64() / (to - from + growth).as_secs_f64()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share(leaves: impl Fn(u64) -> u64) -> f64 {
        let frames: Vec<_> =
            (0..2000).map(|index| (Cycles(2 * index), Cycles(leaves(index)))).collect();
        sustained_share(&frames)
    }

    #[test]
    fn jitter_is_not_taken_for_a_growing_queue() {
        assert_eq!(share(|index| 2 * index + 40 + index % 3), 1.0);
    }

    #[test]
    fn a_slow_output_shows_though_nothing_is_lost() {
        assert!((share(|index| 3 * index + 40) - 2.0 / 3.0).abs() < 0.001);
        assert!(share(|index| 2 * index + 40 + index / 400) < 1.0);
    }
}
