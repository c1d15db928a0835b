//! How fast the table fills under traffic, and how full it gets.

use std::time::{Duration, Instant};

use heddle_abi::headers::MIN_FRAME;
use heddle_abi::{FlowKey, PortId, Qpn};
use heddle_driver::bus::{Bus, BusError, DmaMemory};
use heddle_driver::{Driver, FlowSpec, Options, Outcome};
use serde::Serialize;

use super::workload::Workload;
use super::{BenchmarkError, Mishaps, all_judged};
use crate::bench::{Bench, BenchBus};

/// Installs are timed up to this load.
const TIMED_LOAD: f64 = 0.9;
/// The calls in which a whole table would be filled. Traffic takes in the new flows after each.
const BATCHES: usize = 32;
/// The longest that the card runs before more traffic is queued. Twice this is kept queued.
const SLICE: Duration = Duration::from_micros(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Keys {
    Random,
    Sequential,
}

/// What filling an empty table showed.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Fill {
    /// Installs a second in simulated time, with a host that takes none.
    pub card_installs_per_s: f64,
    /// Installs a second in this machine's wall time, with a card that takes none.
    pub host_installs_per_s: f64,
    /// The share of slots in use at the first failed insert.
    pub table_load: f64,
    /// Frames that were not forwarded.
    pub lost_frames: u64,
    /// Frames of an installed flow that missed.
    pub missed_frames: u64,
}

pub fn fill(bench: Bench, keys: Keys, seed: u64) -> Result<Fill, BenchmarkError> {
    let mut driver = Driver::open(LoadedBus::new(&bench, seed), Options::default())?;
    let slots = driver.sizes().table_slots();
    let mut workload = Workload::new(!seed);
    driver.set_rules(&workload.rules())?;
    let base = workload.short_key();
    let flow = |index: usize| {
        let next = FlowKey { dest_qp: Qpn(base.dest_qp.0 / 2 + index as u32), ..base };
        let key = if keys == Keys::Random { workload.short_key() } else { next };
        workload.spec(key)
    };
    // One more than can fit, so that an insert is sure to fail.
    let flows: Vec<_> = (0..=slots).map(flow).collect();

    // Traffic needs a flow to begin with.
    let timed = 1..(TIMED_LOAD * slots as f64).ceil() as usize;
    let mut outcomes = driver.insert(&flows[..timed.start])?;
    driver.bus_mut().flows.push(flows[0]);
    let (mut host_time, began) = (Duration::ZERO, bench.now());
    for batch in flows[timed.clone()].chunks(slots / BATCHES) {
        driver.bus_mut().simulating = Duration::ZERO;
        let called = Instant::now();
        let new = driver.insert(batch)?;
        host_time += called.elapsed() - driver.bus().simulating;
        if keys == Keys::Random {
            let added = batch.iter().zip(&new).filter(|(_, outcome)| **outcome == Outcome::Added);
            driver.bus_mut().flows.extend(added.map(|(flow, _)| flow));
        }
        outcomes.extend(new);
    }
    let card_time = bench.now() - began;

    driver.bus_mut().flows.clear();
    let mut rest = flows[timed.end..].chunks(BATCHES);
    while !outcomes.contains(&Outcome::Full)
        && let Some(batch) = rest.next()
    {
        outcomes.extend(driver.insert(batch)?);
    }
    let fitted = outcomes.iter().take_while(|&&outcome| outcome == Outcome::Added).count();

    // The load counts only if the card finds every one of these flows.
    for (flow, port) in flows[..fitted].chunks(1).zip(PortId::ALL.into_iter().cycle()) {
        bench.send(port, &workload.frame(flow, MIN_FRAME));
    }
    bench.settle();
    let bus = driver.bus_mut();
    bus.tend_traffic();
    all_judged(&bench)?;
    Ok(Fill {
        card_installs_per_s: timed.len() as f64 / card_time.as_secs_f64(),
        host_installs_per_s: timed.len() as f64 / host_time.as_secs_f64(),
        table_load: fitted as f64 / slots as f64,
        lost_frames: bus.mishaps.lost,
        missed_frames: bus.mishaps.missed,
    })
}

/// A bus that keeps both ports at line rate with the shortest frames, and times the simulator.
struct LoadedBus {
    bus: BenchBus,
    bench: Bench,
    workload: Workload,
    /// The flows of the traffic. With none, there is none.
    flows: Vec<FlowSpec>,
    mishaps: Mishaps,
    /// The wall time spent in reads and waits. A posted write runs nothing, and is the host's.
    simulating: Duration,
}

impl LoadedBus {
    fn new(bench: &Bench, seed: u64) -> Self {
        Self {
            bus: bench.bus(),
            bench: bench.clone(),
            workload: Workload::new(seed),
            flows: Vec::new(),
            mishaps: Mishaps::default(),
            simulating: Duration::ZERO,
        }
    }

    fn tend_traffic(&mut self) {
        while self.mishaps.take(&self.bench).is_some() {}
        for port in PortId::ALL {
            while !self.flows.is_empty() && self.bench.backlog(port) < 2 * SLICE {
                self.bench.send(port, &self.workload.frame(&self.flows, MIN_FRAME));
            }
        }
    }

    /// Runs the card for at most a [`SLICE`].
    fn simulate<T>(&mut self, run: impl FnOnce(&mut BenchBus) -> T) -> T {
        let began = Instant::now();
        self.tend_traffic();
        let result = run(&mut self.bus);
        self.simulating += began.elapsed();
        result
    }
}

impl Bus for LoadedBus {
    fn read(&mut self, offset: u32) -> u64 {
        self.simulate(|bus| bus.read(offset))
    }

    fn write(&mut self, offset: u32, value: u64) {
        self.bus.write(offset, value);
    }

    fn reset(&mut self) -> Result<(), BusError> {
        self.simulate(BenchBus::reset)
    }

    fn map(&mut self, lines: usize) -> Result<DmaMemory, BusError> {
        self.bus.map(lines)
    }

    fn wait(&mut self, mut timeout: Duration) -> Result<bool, BusError> {
        loop {
            let slice = timeout.min(SLICE);
            timeout -= slice;
            let interrupted = self.simulate(|bus| bus.wait(slice))?;
            if interrupted || timeout.is_zero() {
                return Ok(interrupted);
            }
        }
    }

    fn now(&self) -> Duration {
        self.bus.now()
    }
}
