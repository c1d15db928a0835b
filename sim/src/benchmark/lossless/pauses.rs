//! Congestion of the fabric port, over the longest cables.
//!
//! Traffic never stops between two sizes, so the buffer stays near its thresholds. Each size fills
//! the headroom once, and drains to XON and beyond.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::iter;
use std::rc::Rc;
use std::time::Duration;

use heddle_abi::headers::{FCS_BYTES, MAX_FRAME};
use heddle_abi::{PortId, Register};
use serde::Serialize;

use super::Plan;
use super::stand::{
    BEST_EFFORT, DATA, Kind, NOTIFICATIONS, ROUTES, Seen, Stand, TWO_LOSSLESS, Window, repeated,
    routed,
};
use crate::bench::{Cycles, Stream};
use crate::benchmark::BenchmarkError;
use crate::traffic::pfc;

/// Longer than a sender takes to stop or start after the card has told it to.
const ROUND_TRIP: Duration = Duration::from_micros(10);
/// Shorter than a pause, and longer than any size takes to fill a priority's part of the buffer.
const PATIENCE: Duration = Duration::from_micros(300);
const CNP_BITS_PER_SECOND: u64 = 100_000_000;

/// One kind of congestion, over all sizes.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Congestion {
    /// The lossless frames and CNPs that went in.
    pub frames: u64,
    /// Those that did not come out.
    pub drops: u64,
    /// The least share of the time in which it may send that the egress was busy, at any size.
    pub egress_busy: f64,
    /// The size at which it was.
    pub worst_size: usize,
    /// The most of its headroom that the host port was seen to use.
    pub headroom_used: f64,
    /// The longest time from a CNP's last bit in to its first bit out.
    pub cnp_wait_ns: f64,
}

/// A card whose senders all use one length, which can change.
struct Congested {
    stand: Stand,
    /// By port: what its sender repeats.
    frames: [Rc<RefCell<Vec<u8>>>; 2],
    /// By port: whether the card has its sender paused.
    pausing: [bool; 2],
    /// When each CNP in the card came in.
    cnps: VecDeque<Cycles>,
    delivered: u64,
    /// Since the size began.
    log: Vec<Seen>,
    results: Congestion,
}

impl Congested {
    fn new(plan: &Plan) -> Result<Self, BenchmarkError> {
        let mut congested = Self {
            stand: Stand::new(plan.engine, &[TWO_LOSSLESS, ROUTES])?,
            frames: Default::default(),
            pausing: [false; 2],
            cnps: VecDeque::new(),
            delivered: 0,
            log: Vec::new(),
            results: Congestion { egress_busy: f64::INFINITY, ..Congestion::default() },
        };
        congested.begin_size(MAX_FRAME);
        let cnp = routed(PortId::Host, PortId::Fabric, NOTIFICATIONS, 0);
        let cnps = repeated(NOTIFICATIONS, &cnp).at(CNP_BITS_PER_SECOND);
        congested.stand.connect(PortId::Host, vec![congested.data(PortId::Host), cnps]);
        Ok(congested)
    }

    fn data(&self, port: PortId) -> Stream {
        let frame = Rc::clone(&self.frames[port as usize]);
        Stream::new(DATA.priority, iter::repeat_with(move || frame.borrow().clone()))
    }

    fn begin_size(&mut self, length: usize) {
        self.log.clear();
        for (from, frame) in PortId::ALL.into_iter().zip(&self.frames) {
            frame.replace(routed(from, PortId::Fabric, DATA, length).build());
        }
    }

    fn run(&mut self, span: Duration) {
        self.stand.bench.advance(span);
        for seen in self.stand.take_log() {
            if let (Kind::Pause(pausing), true) = (seen.kind, seen.outbound) {
                self.pausing[seen.port as usize] = pausing;
            } else if seen.is(DATA) || seen.is(NOTIFICATIONS) {
                *if seen.outbound { &mut self.delivered } else { &mut self.results.frames } += 1;
            }
            if seen.is(NOTIFICATIONS) && !seen.outbound {
                self.cnps.push_back(seen.end);
            } else if let Some(came) =
                seen.is(NOTIFICATIONS).then(|| self.cnps.pop_front()).flatten()
            {
                let wait = (seen.start - came).as_nanos_f64();
                self.results.cnp_wait_ns = self.results.cnp_wait_ns.max(wait);
            }
            self.log.push(seen);
        }
    }

    /// Runs until the card pauses a port's sender or releases it, and that has had its effect.
    fn run_until(&mut self, port: PortId, pausing: bool) -> Result<(), BenchmarkError> {
        let deadline = self.stand.bench.now() + PATIENCE;
        while self.pausing[port as usize] != pausing {
            if self.stand.bench.now() > deadline {
                return Err(BenchmarkError::Silent(if pausing { "XOFF" } else { "XON" }));
            }
            self.run(Stand::LOG_LAG);
        }
        self.run(ROUND_TRIP);
        Ok(())
    }

    /// Lets the host port's sender fill the headroom.
    fn fill(&mut self) -> Result<(), BenchmarkError> {
        self.run_until(PortId::Host, true)?;
        let cells = self.stand.bench.register(Register::HostCells.offset());
        let settings =
            self.stand.driver.policy().settings.priorities[0][usize::from(DATA.priority)];
        let used =
            (cells as f64 - f64::from(settings.xoff)) / f64::from(settings.limit - settings.xoff);
        self.results.headroom_used = self.results.headroom_used.max(used);
        Ok(())
    }

    /// Tells the fabric port so many quanta. Returns when that has reached it.
    fn tell(&mut self, quanta: u16) -> Cycles {
        let bench = &self.stand.bench;
        while bench.take_outcome(|_| ()).is_some() {}
        bench.send(PortId::Fabric, &pfc(&[(DATA.priority, quanta)]));
        (bench.now() + bench.backlog(PortId::Fabric)).into()
    }

    /// Takes the egress's share of the time since `from`.
    fn end_size(&mut self, length: usize, from: Cycles) {
        let window = Window { from, to: self.stand.now() };
        self.run(Stand::LOG_LAG);
        let busy = window.busy(&self.log, PortId::Fabric, |_| true);
        if busy < self.results.egress_busy {
            (self.results.egress_busy, self.results.worst_size) = (busy, length + FCS_BYTES);
        }
    }

    fn finish(mut self) -> Congestion {
        self.stand.drain();
        self.run(Duration::ZERO);
        Congestion { drops: self.results.frames.abs_diff(self.delivered), ..self.results }
    }
}

/// The far side pauses until the card has stopped its sender. The longest frames flow the other
/// way, so that the card's XOFF has to wait for one.
pub fn far_side_pauses(
    plan: &Plan,
    mut progress: impl FnMut(f64),
) -> Result<Congestion, BenchmarkError> {
    let mut card = Congested::new(plan)?;
    let longest = routed(PortId::Fabric, PortId::Host, BEST_EFFORT, MAX_FRAME);
    card.stand.connect(PortId::Fabric, vec![repeated(BEST_EFFORT, &longest)]);
    for (done, &length) in plan.lengths.iter().enumerate() {
        progress(done as f64 / plan.lengths.len() as f64);
        card.begin_size(length);
        card.tell(u16::MAX);
        card.run(ROUND_TRIP / 2);
        card.fill()?;
        let released = card.tell(0);
        card.run(ROUND_TRIP / 2);
        card.run_until(PortId::Host, false)?;
        card.end_size(length, released);
    }
    Ok(card.finish())
}

/// Both ports' senders send to the fabric port.
pub fn inputs_contend(
    plan: &Plan,
    mut progress: impl FnMut(f64),
) -> Result<Congestion, BenchmarkError> {
    let mut card = Congested::new(plan)?;
    card.begin_size(plan.lengths.first().copied().unwrap_or(MAX_FRAME));
    card.stand.connect(PortId::Fabric, vec![card.data(PortId::Fabric)]);
    card.run(ROUND_TRIP);
    for (done, &length) in plan.lengths.iter().enumerate() {
        progress(done as f64 / plan.lengths.len() as f64);
        card.begin_size(length);
        let from = card.stand.now();
        card.run(ROUND_TRIP / 2);
        card.fill()?;
        card.run_until(PortId::Fabric, true)?;
        card.run_until(PortId::Host, false)?;
        card.end_size(length, from);
    }
    Ok(card.finish())
}
