//! The driver's calls. Each module beside this one holds one of its jobs.

mod adopt;
mod configure;
mod frames;
mod learn;
mod pairing;
mod readings;
mod reroute;
mod rest;
mod spraying;
mod sweep;
mod table;
mod tenants;

use std::time::Duration;

use heddle_abi::settings::TENANTS;
use heddle_abi::{FlowId, FlowKey, Sizes};

use crate::bus::Bus;
use crate::cuckoo::Cuckoo;
use crate::entries::{Entries, Entry};
use crate::exchanges::Exchanges;
use crate::policy::HeldPolicy;
use crate::registers::Registers;
use crate::rings::Rings;
use crate::stream::Stream;
use crate::{Error, Flow, FlowEvent, Options, Reroutes, Result, Traffic};

use rest::Rest;
pub use tenants::{Quotas, Usage};

/// The most events that a report can cause: its own, and for a REP two pairs and two flows that
/// end, and the new pair.
const EVENTS_PER_REPORT: usize = 6;
/// The most events that a call can cause for a flow: it is new, loses its pair, ends, and under a
/// new policy is paired again.
const EVENTS_PER_FLOW: usize = 4;

/// One open card. Dropping it leaves the card forwarding, with its flows and policy.
pub struct Driver<B> {
    rings: Rings<B>,
    options: Options,
    sizes: Sizes,
    layout: Cuckoo,
    entries: Entries,
    /// Flows that wait for the end of a batch of reports before they go to the card.
    staged: Vec<FlowId>,
    policy: HeldPolicy,
    quotas: Quotas,
    /// By tenant: the flows that its quota has kept out.
    refusals: [u64; TENANTS],
    exchanges: Exchanges,
    stream: Stream,
    unattributed_misses: u64,
    reroutes: Reroutes,
    /// The bus's time when a sweep was last made or put off.
    swept_at: Duration,
    aged_at: Duration,
    rest: Rest,
    /// No flow has been idle from before this time of the card's.
    oldest_activity: Duration,
    failure: Option<String>,
}

impl<B: Bus> Driver<B> {
    /// Resets the function, checks what the card is, starts its rings, and adopts the flows and
    /// policy that it holds. Traffic is not disturbed.
    pub fn open(mut bus: B, options: Options) -> Result<Self> {
        options.check()?;
        bus.reset()?;
        let sizes = bus.probe()?;
        let rings = Rings::start(bus, &options)?;
        let (slots, reports) = (sizes.table_slots(), rings.report_lines() + sizes.report_queue());
        let mut driver = Self {
            options,
            sizes,
            layout: Cuckoo::new(sizes),
            entries: Entries::new(slots),
            staged: Vec::new(),
            policy: HeldPolicy::default(),
            quotas: Quotas::default(),
            refusals: [0; TENANTS],
            exchanges: Exchanges::default(),
            stream: Stream::new(EVENTS_PER_FLOW * slots + EVENTS_PER_REPORT * reports, slots),
            unattributed_misses: 0,
            reroutes: Reroutes::default(),
            swept_at: rings.bus.now(),
            aged_at: rings.bus.now(),
            rest: Rest::default(),
            oldest_activity: Duration::ZERO,
            failure: None,
            rings,
        };
        if options.traffic == Traffic::Live {
            // Page faults would cost a burst of installs more than all its other work.
            driver.layout.prefault();
            driver.entries.prefault();
        }
        driver.program(Self::adopt)?;
        if options.lldp {
            driver.set_tap(None)?;
        }
        Ok(driver)
    }

    /// Does the driver's regular work: learns from the reports that have come, and when a sweep
    /// is due, updates the counts, and reroutes and ages flows. Returns the number of reports.
    ///
    /// With [`Traffic::Paused`], every report has been read and every flow that it taught is in
    /// the card's table when this returns.
    pub fn poll(&mut self) -> Result<usize> {
        self.guard(|driver| {
            let reports = match driver.options.traffic {
                Traffic::Live => driver.learn_from_ring()?,
                Traffic::Paused => driver.learn_from_all()?,
            };
            if driver.is_ageing_late()
                || driver.until_sweep().is_zero() && !driver.puts_off_sweep()?
            {
                let now = driver.sweep()?;
                driver.age(now)?;
            }
            Ok(reports)
        })
    }

    /// Sleeps until [`Self::poll`] or [`Self::receive`] has work, or for `timeout`.
    pub fn wait(&mut self, timeout: Duration) -> Result<()> {
        let timeout = timeout.min(self.until_sweep());
        self.guard(|Self { rings, options, .. }| match options.buffers.receive {
            0 => rings.wait_until(timeout, Rings::has_report).map(drop),
            _ => rings.attend(timeout, |rings| rings.has_report() || rings.pool.has_frame()),
        })
    }

    /// As [`Self::wait`], but it also ends once `is_wanted`, which is asked again whenever the
    /// bus's [waker](Bus::waker) is used. It does not look for frames that other threads drop.
    pub fn wait_unless(&mut self, is_wanted: impl Fn() -> bool) -> Result<()> {
        let timeout = self.until_sweep();
        let has_work =
            |rings: &Rings<B>| rings.has_report() || rings.pool.has_frame() || is_wanted();
        self.guard(|driver| driver.rings.wait_until(timeout, has_work).map(drop))
    }

    /// Returns when every frame that the card had classified before the call is in the counts and
    /// in the stream. It ages nothing.
    pub fn flush(&mut self) -> Result<()> {
        self.guard(|driver| {
            driver.learn_from_all()?;
            driver.sweep().map(drop)
        })
    }

    /// Takes the events that have not been read. None is lost if this is read to its end after
    /// each other call.
    pub fn events(&mut self) -> impl Iterator<Item = FlowEvent> {
        std::iter::from_fn(|| self.stream.pop(|id| self.entries.get(id)?.traffic()))
    }

    /// The flow with this key, if it is in the table.
    pub fn flow(&self, key: &FlowKey) -> Option<Flow> {
        self.find(key).map(|id| self.entries[id].flow())
    }

    /// The flow that now has this id.
    pub fn flow_at(&self, id: FlowId) -> Option<Flow> {
        self.entries.get(id).map(Entry::flow)
    }

    /// The flows in the table that have carried a frame.
    pub fn flows(&self) -> impl Iterator<Item = Flow> {
        self.entries.iter().filter_map(Entry::traffic)
    }

    /// Every flow in the table, with those that were inserted or paired and have carried nothing.
    pub fn installed(&self) -> impl Iterator<Item = Flow> {
        self.entries.iter().map(Entry::flow)
    }

    /// The number of flows in the table.
    pub fn occupancy(&self) -> usize {
        self.entries.len()
    }

    /// The sizes that the card was built with.
    pub fn sizes(&self) -> Sizes {
        self.sizes
    }

    /// The number of reports that the ring holds between two polls.
    pub fn report_capacity(&self) -> usize {
        self.rings.report_lines()
    }

    /// The bus.
    pub fn bus(&self) -> &B {
        &self.rings.bus
    }

    /// The bus, through which a simulation feeds its card.
    pub fn bus_mut(&mut self) -> &mut B {
        &mut self.rings.bus
    }

    /// Stops driving, at once, and returns the bus.
    pub fn into_bus(self) -> B {
        self.rings.bus
    }

    fn until_sweep(&self) -> Duration {
        self.options.sweep_period.saturating_sub(self.rings.bus.now().saturating_sub(self.swept_at))
    }

    /// Does `work` unless earlier work has failed, and left the card in a state that is unknown.
    fn guard<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if let Some(failure) = &self.failure {
            return Err(Error::Stopped(failure.clone()));
        }
        work(self).inspect_err(|error| self.failure = Some(error.to_string()))
    }

    /// As [`Self::guard`], and waits until the card has done all that `work` told it.
    fn program<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.guard(|driver| {
            let result = work(driver)?;
            driver.rings.finish()?;
            Ok(result)
        })
    }
}
