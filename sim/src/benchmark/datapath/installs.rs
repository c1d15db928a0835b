//! How fast the table fills under traffic, and how full it gets.

use std::time::{Duration, Instant};

use heddle_abi::headers::MIN_FRAME;
use heddle_abi::{FlowKey, PortId, Qpn, Sizes};
use heddle_driver::bus::{Bus, BusError, DmaMemory};
use heddle_driver::{Driver, FlowSpec, Options, Outcome};
use serde::Serialize;

use super::line_rate::Spread;
use super::workload::Workload;
use super::{BenchmarkError, Mishaps, all_judged};
use crate::bench::{Bench, BenchBus, Engine};

/// Installs are timed up to this load.
const TIMED_LOAD: f64 = 0.9;
/// The calls in which a whole table would be filled. Traffic takes in the new flows after each.
const BATCHES: usize = 32;
/// The host's rate is the median of this many runs.
const HOST_RUNS: usize = 5;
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
    /// Installs a second in this machine's wall time outside the simulator, in front of the model.
    pub host_installs_per_s: f64,
    /// The same in front of the RTL, whose simulator shares the core and its caches.
    pub host_beside_rtl_installs_per_s: f64,
    /// The share of slots in use at the first failed insert.
    pub table_load: f64,
    /// Frames that were not forwarded.
    pub lost_frames: u64,
    /// Frames of an installed flow that missed.
    pub missed_frames: u64,
}

pub fn fill(sizes: Sizes, keys: Keys, seed: u64) -> Result<Fill, BenchmarkError> {
    let (mut workload, slots) = (Workload::new(!seed), sizes.table_slots());
    let base = workload.short_key();
    let flow = |index: usize| {
        let next = FlowKey { dest_qp: Qpn(base.dest_qp.0 / 2 + index as u32), ..base };
        let key = if keys == Keys::Random { workload.short_key() } else { next };
        workload.spec(key)
    };
    // One more than can fit, so that an insert is sure to fail.
    let flows: Vec<_> = (0..=slots).map(flow).collect();
    let (timed, rest) = flows.split_at((TIMED_LOAD * slots as f64).ceil() as usize);

    // The RTL's simulator takes the core and its caches whenever the driver waits, as no card does.
    // The driver does the same work in front of the model, and frames that hit cost it nothing.
    let mut host_rates = [0.0; HOST_RUNS];
    for rate in &mut host_rates {
        *rate = Filling::new(Engine::Model, sizes, seed)?.time(timed, None)?.host;
    }
    host_rates.sort_by(f64::total_cmp);

    let mut filling = Filling::new(Engine::Rtl, sizes, seed)?;
    let rates = filling
        .time(timed, Some(if keys == Keys::Random { Spread::AllFlows } else { Spread::OneFlow }))?;
    let fitted = filling.until_full(rest)?;
    // The load counts only if the card finds every one of these flows.
    let mishaps = filling.driver.bus_mut().send_to_each(&flows[..fitted])?;
    Ok(Fill {
        card_installs_per_s: rates.card,
        host_installs_per_s: host_rates[HOST_RUNS / 2],
        host_beside_rtl_installs_per_s: rates.host,
        table_load: fitted as f64 / slots as f64,
        lost_frames: mishaps.lost,
        missed_frames: mishaps.missed,
    })
}

/// Installs a second.
struct Rates {
    card: f64,
    host: f64,
}

/// A card whose table is being filled.
struct Filling {
    driver: Driver<LoadedBus>,
    outcomes: Vec<Outcome>,
}

impl Filling {
    fn new(engine: Engine, sizes: Sizes, seed: u64) -> Result<Self, BenchmarkError> {
        let mut bus = LoadedBus::new(&Bench::new(engine, sizes)?, seed);
        let policy = bus.workload.policy();
        let mut driver = Driver::open(bus, Options::default())?;
        driver.set_policy(&policy)?;
        Ok(Self { driver, outcomes: Vec::new() })
    }

    /// Installs flows, under `traffic` to those already in.
    fn time(
        &mut self,
        flows: &[FlowSpec],
        traffic: Option<Spread>,
    ) -> Result<Rates, BenchmarkError> {
        let Self { driver, outcomes } = self;
        // Traffic needs a flow to begin with.
        let (first, flows) = flows.split_at(1);
        outcomes.extend(driver.insert(first)?);
        driver.bus_mut().flows.extend(traffic.map(|_| first[0]));

        let (mut host_time, began) = (Duration::ZERO, driver.bus().now());
        for batch in flows.chunks(driver.sizes().table_slots() / BATCHES) {
            driver.bus_mut().simulating = Duration::ZERO;
            let called = Instant::now();
            let new = driver.insert(batch)?;
            host_time += called.elapsed() - driver.bus().simulating;
            if let Some(Spread::AllFlows) = traffic {
                let added =
                    batch.iter().zip(&new).filter(|(_, outcome)| **outcome == Outcome::Added);
                driver.bus_mut().flows.extend(added.map(|(flow, _)| flow));
            }
            outcomes.extend(new);
        }
        driver.bus_mut().flows.clear();
        let rate = |time: Duration| flows.len() as f64 / time.as_secs_f64();
        Ok(Rates { card: rate(driver.bus().now() - began), host: rate(host_time) })
    }

    /// Goes on with these flows until an insert fails. Returns how many of all came before it.
    fn until_full(&mut self, flows: &[FlowSpec]) -> Result<usize, BenchmarkError> {
        const BATCH: usize = 32;
        let mut batches = flows.chunks(BATCH);
        while !self.outcomes.contains(&Outcome::Full)
            && let Some(batch) = batches.next()
        {
            self.outcomes.extend(self.driver.insert(batch)?);
        }
        Ok(self.outcomes.iter().take_while(|&&outcome| outcome == Outcome::Added).count())
    }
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

    /// Sends one frame for each flow, and returns the mishaps of all traffic so far.
    fn send_to_each(&mut self, flows: &[FlowSpec]) -> Result<Mishaps, BenchmarkError> {
        for (flow, port) in flows.chunks(1).zip(PortId::ALL.into_iter().cycle()) {
            self.bench.send(port, &self.workload.frame(flow, MIN_FRAME));
        }
        self.bench.settle();
        self.tend_traffic();
        all_judged(&self.bench).map(|()| self.mishaps)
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
