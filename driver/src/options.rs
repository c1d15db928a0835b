//! How a driver behaves.

use std::time::Duration;

use heddle_abi::Line;
use heddle_abi::registers::{POOL_BUFFERS, RingSizes};
use heddle_abi::rings::ALIGNMENT;

use crate::InputError;

pub(crate) const LEAST_RING_BITS: u8 = 3;
pub(crate) const MOST_RING_BITS: u8 = 15;
pub(crate) const LEAST_BUFFER_BYTES: usize = 128;
pub(crate) const MOST_BUFFER_BYTES: usize = 16_384;

/// Whether frames arrive while the driver runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Traffic {
    /// They do. The driver cannot see every frame that missed, so it counts no gap among those,
    /// nor between them and the first that hits.
    #[default]
    Live,
    /// The caller stops traffic and lets the card finish with it before each call. In return,
    /// every count is exact and does not depend on where the pauses fall, provided that
    ///
    /// - at most [`Driver::report_capacity`](crate::Driver::report_capacity) frames pass between
    ///   two polls,
    /// - a poll follows each connection manager's REP, which may start a flow afresh, and
    /// - ageing is off, or the sweeps come at the same times.
    ///
    /// Nothing waits for the driver, so it also takes memory only as flows come.
    Paused,
}

/// The pool of DMA buffers for frames that cross PCIe. It has at most 1,024, and by default none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffers {
    /// Those for mirrored and punted frames.
    pub receive: usize,
    /// Those for frames to inject.
    pub send: usize,
    /// The size of each: a power of two from 128 to 16,384. The default holds any frame.
    pub bytes: usize,
}

impl Default for Buffers {
    fn default() -> Self {
        Self { receive: 0, send: 0, bytes: MOST_BUFFER_BYTES }
    }
}

impl Buffers {
    pub(crate) fn count(&self) -> usize {
        self.receive.saturating_add(self.send)
    }

    pub(crate) fn total_bytes(&self) -> usize {
        self.count().min(POOL_BUFFERS) * self.bytes.min(MOST_BUFFER_BYTES)
    }

    pub(crate) fn check_receiving(&self) -> Result<(), InputError> {
        if self.receive == 0 { Err(InputError::NoBuffers("receive")) } else { Ok(()) }
    }

    fn check(&self) -> Result<(), InputError> {
        if self.count() > POOL_BUFFERS {
            return Err(InputError::TooManyBuffers(self.count()));
        }
        let is_in_range = (LEAST_BUFFER_BYTES..=MOST_BUFFER_BYTES).contains(&self.bytes);
        if !is_in_range || !self.bytes.is_power_of_two() {
            return Err(InputError::BufferSize(self.bytes));
        }
        Ok(())
    }
}

/// How a driver behaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Whether frames arrive while the driver runs.
    pub traffic: Traffic,
    /// Install the flows that miss, and pair them from connection managers' messages.
    pub learn: bool,
    /// The bus time between sweeps. At one port's line rate, a counter can wrap unseen after 0.45 s.
    pub sweep_period: Duration,
    /// A sweep puts the next off by this much for each flow that had changed, which bounds what
    /// sweeps cost. It comes sooner if the ports have carried enough for a counter to wrap.
    pub rest_per_flow: Duration,
    /// A flow that is idle for this long is removed, unless it is pinned. `None` keeps them all.
    pub idle_timeout: Option<Duration>,
    /// How long the card may leave commands waiting without any progress.
    pub command_timeout: Duration,
    /// The sizes of the rings.
    pub rings: RingSizes,
    /// The buffers for mirrored, punted and injected frames.
    pub buffers: Buffers,
    /// Mirror the LLDP that either port receives, whatever the policy is. It needs receive buffers.
    pub lldp: bool,
    /// Remove the flows that an earlier driver left, instead of adopting them. Its policy stays.
    pub wipe: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            traffic: Traffic::Live,
            learn: true,
            sweep_period: Duration::from_millis(100),
            rest_per_flow: Duration::ZERO,
            idle_timeout: Some(Duration::from_secs(60)),
            command_timeout: Duration::from_secs(1),
            rings: RingSizes { command_bits: 12, event_bits: 12, report_bits: 14 },
            buffers: Buffers::default(),
            lldp: false,
            wipe: false,
        }
    }
}

impl Options {
    /// The memory that the bus must lock for the rings, the status line and the buffers.
    pub fn locked_bytes(&self) -> u64 {
        let pages = |bits: u8| (Line::BYTES << bits.min(MOST_RING_BITS)).div_ceil(ALIGNMENT);
        let rings: usize = self.ring_bits().into_iter().map(|(_, bits)| pages(bits)).sum();
        ((rings + 1 + self.buffers.total_bytes().div_ceil(ALIGNMENT)) * ALIGNMENT) as u64
    }

    pub(crate) fn check(&self) -> Result<(), InputError> {
        let is_possible = |bits| (LEAST_RING_BITS..=MOST_RING_BITS).contains(&bits);
        match self.ring_bits().into_iter().find(|&(_, bits)| !is_possible(bits)) {
            Some((ring, bits)) => Err(InputError::RingSize { ring, bits }),
            None if self.lldp => self.buffers.check_receiving().and(self.buffers.check()),
            None => self.buffers.check(),
        }
    }

    fn ring_bits(&self) -> [(&'static str, u8); 3] {
        let RingSizes { command_bits, event_bits, report_bits } = self.rings;
        [("command_bits", command_bits), ("event_bits", event_bits), ("report_bits", report_bits)]
    }
}
