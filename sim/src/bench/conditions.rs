//! How kind the hardware around the core is.

use rand::Rng;

use super::Cycles;

/// The timing of the core's neighbours. The default is that of healthy hardware.
///
/// Only the RTL feels it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Conditions {
    /// How both MACs hand over beats.
    pub receive: Pacing,
    /// When each port's MAC refuses a beat, beyond keeping to line rate.
    pub transmit: [Stall; 2],
    /// When the PCIe bridge refuses a request, beyond keeping to the link's rate.
    pub dma: Stall,
    /// The seed of random stalls, and of the junk on pins that carry nothing.
    pub seed: u64,
}

/// How a MAC hands received beats to the core.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pacing {
    /// Each as it comes off the wire.
    #[default]
    LineRate,
    /// The same, but none in a stalled cycle, inside a frame or between two.
    Gaps(Stall),
    /// One in every cycle, which no wire can do. A frame that overruns the core gets no verdict,
    /// so check counters and [`Bench::take_sent`](super::Bench::take_sent), not outcomes.
    Overload,
}

/// The cycles in which a stream stands still.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stall {
    /// None.
    #[default]
    Never,
    /// All. The bench cannot settle until this is lifted.
    Always,
    /// Each with this probability.
    Random(f64),
    /// The first `stalled` of every `period`.
    Periodic {
        /// The length of a stall.
        stalled: u64,
        /// From the start of one stall to that of the next.
        period: u64,
    },
}

impl Stall {
    /// Whether the stream stands still in a cycle.
    pub fn at(self, cycle: Cycles, random: &mut impl Rng) -> bool {
        match self {
            Self::Never => false,
            Self::Always => true,
            Self::Random(probability) => random.random_bool(probability),
            Self::Periodic { stalled, period } => cycle.0 % period < stalled,
        }
    }
}
