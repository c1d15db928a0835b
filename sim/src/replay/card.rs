//! Takes turns between traffic and the driver, so that nothing is lost and no count is a race.

use std::time::Duration;

use heddle_abi::{ConnectStep, Counter, Fate, PortId};
use heddle_driver::{CounterId, Driver, PortCounters, Traffic};

use super::batch::{Entry, Label};
use super::clerk::Clerk;
use super::ledger::Accounts;
use super::output::Output;
use super::untimed::untimed;
use super::{Options, ReplayError, SIZES};
use crate::bench::{Bench, BenchBus};

/// The card's clock follows the capture's in steps of this size, and skips the time between.
const CLOCK_STEP: Duration = Duration::from_secs(30);
/// Halfway between two steps, so that no engine's timing decides whether a flow ages.
pub(super) const IDLE_TIMEOUT: Duration = Duration::from_secs(75);
/// After this many steps every flow has aged.
const MOST_STEPS: u32 = 3;
/// The frames in the bench at one time fit in the processor's cache.
const MOST_BYTES_IN_FLIGHT: usize = 256 << 10;
/// The card has room for the answers to this many solicitations.
const MOST_SOLICITATIONS_IN_FLIGHT: usize = 15;

pub(super) struct Card {
    bench: Bench,
    driver: Driver<BenchBus>,
    clerk: Clerk,
    output: Option<Output>,
    /// The frames that may yet enter before the driver's turn.
    credit: usize,
    /// The frames that may follow a RoCEv2 frame before the driver's turn. It starts small,
    /// so that even a short capture meets the table, and grows, so that a long one runs fast.
    patience: usize,
    bytes_in_flight: usize,
    solicitations_in_flight: usize,
    /// The capture's time at the last step of the card's clock.
    clock: Option<Duration>,
}

impl Card {
    pub fn new(options: &Options, output: Option<Output>) -> Result<Self, ReplayError> {
        let bench = Bench::new(options.engine, SIZES)?;
        if let Some(file) = &options.trace {
            bench.trace(file)?;
        }
        let paused = heddle_driver::Options {
            traffic: Traffic::Paused,
            sweep_period: CLOCK_STEP / 2,
            idle_timeout: Some(IDLE_TIMEOUT),
            ..Default::default()
        };
        let mut driver = Driver::open(bench.bus(), paused)?;
        driver.set_policy(&untimed(&options.policy))?;
        let (clerk, credit) = (Clerk::start(), driver.sizes().report_queue());
        Ok(Self {
            bench,
            driver,
            clerk,
            output,
            credit,
            patience: 1,
            bytes_in_flight: 0,
            solicitations_in_flight: 0,
            clock: None,
        })
    }

    /// Takes the capture's next frame.
    pub fn take(&mut self, frame: &[u8], label: &mut Label) -> Result<(), ReplayError> {
        match &label.entry {
            Some(entry) => self.follow_clock(entry.time)?,
            None => self.drain()?,
        }
        if let Some((output, ticket)) = self.output.as_mut().zip(label.ticket.take()) {
            output.expect(ticket);
        }
        match &label.entry {
            Some(entry) => self.send(frame, entry),
            None => self.output.as_mut().map_or(Ok(()), |output| output.receive(Some(frame))),
        }
    }

    /// Sends a frame into its port, right behind the last.
    fn send(&mut self, frame: &[u8], entry: &Entry) -> Result<(), ReplayError> {
        let Entry { port, step, may_solicit, .. } = *entry;
        if let Some(packet) = &entry.packet {
            self.clerk.note(packet);
            if self.patience < self.credit {
                self.credit = self.patience;
                self.patience *= 2;
            }
        }
        // A flow keeps to one port. Only a connection manager's exchange needs order across both.
        if step == ConnectStep::Absent {
            self.bench.send(port, frame);
        } else {
            self.bench.send_in_order(port, frame);
        }
        self.credit -= 1;
        self.bytes_in_flight += frame.len();
        self.solicitations_in_flight += usize::from(may_solicit);
        if self.credit == 0 || step == ConnectStep::Reply {
            self.run_driver()?;
        } else if self.bytes_in_flight >= MOST_BYTES_IN_FLIGHT
            || self.solicitations_in_flight == MOST_SOLICITATIONS_IN_FLIGHT
        {
            self.drain()?;
        }
        Ok(())
    }

    /// Returns the flows, and the sum of both ports' counters.
    pub fn finish(mut self) -> Result<(Accounts, PortCounters), ReplayError> {
        use Counter::{LostConnects, LostReplies, LostReports, RxOverruns};
        self.run_driver()?;
        self.driver.flush()?;
        self.driver.events().for_each(|event| self.clerk.follow(event));
        let counters = self.driver.counters()?.total();
        let losses = [RxOverruns, LostReports, LostConnects, LostReplies].map(CounterId::from);
        for loss in losses.into_iter().chain([Fate::Discarded.into()]) {
            if let count @ 1.. = counters.get(loss) {
                return Err(ReplayError::Inexact { counter: loss.name(), count });
            }
        }
        self.output.map_or(Ok(()), Output::finish)?;
        Ok((self.clerk.finish(self.driver.flows()), counters))
    }

    /// Ages flows as the capture's time passes, so that a QP that is used again starts afresh.
    fn follow_clock(&mut self, time: Duration) -> Result<(), ReplayError> {
        let clock = *self.clock.get_or_insert(time);
        let passed = time.saturating_sub(clock);
        if passed < CLOCK_STEP {
            return Ok(());
        }
        let steps = passed.as_secs() / CLOCK_STEP.as_secs();
        self.clock = Some(clock + Duration::from_secs(steps * CLOCK_STEP.as_secs()));
        self.run_driver()?;
        self.bench.advance(CLOCK_STEP * steps.min(MOST_STEPS.into()) as u32);
        self.run_driver()
    }

    fn run_driver(&mut self) -> Result<(), ReplayError> {
        self.drain()?;
        self.driver.poll()?;
        self.driver.events().for_each(|event| self.clerk.follow(event));
        // However slow PCIe is, the card has room for a report of every frame of a turn.
        self.credit = self.driver.sizes().report_queue();
        Ok(())
    }

    /// Lets the card finish with every frame.
    fn drain(&mut self) -> Result<(), ReplayError> {
        self.bench.settle();
        (self.bytes_in_flight, self.solicitations_in_flight) = (0, 0);
        // The card makes nothing else.
        let mut answers = PortId::ALL.map(|port| self.bench.take_made(port).into_iter());
        while let Some(written) = self.bench.take_outcome(|outcome| match &mut self.output {
            Some(output) if outcome.fate == Fate::Answered => {
                output.replace(answers[outcome.port as usize].next().as_deref())
            }
            Some(output) => output.receive(outcome.output),
            None => Ok(()),
        }) {
            written?;
        }
        Ok(())
    }
}
