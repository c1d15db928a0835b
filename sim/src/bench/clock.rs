//! Virtual time, and links that carry bytes at a fixed rate.

use std::ops::{Add, Sub};
use std::time::Duration;

use heddle_abi::sizes::CLOCK_HZ;

const CYCLES_PER_US: u64 = CLOCK_HZ / 1_000_000;

/// A time since power-up, or a span, in cycles of the core's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cycles(pub u64);

impl Cycles {
    /// The time of what is not going to happen.
    pub(crate) const NEVER: Self = Self(u64::MAX);

    /// Rounds up to whole cycles.
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos / 1000 * CYCLES_PER_US + (nanos % 1000 * CYCLES_PER_US).div_ceil(1000))
    }

    /// Rounds down to whole nanoseconds. It wraps, as the card's clock does.
    pub const fn as_nanos(self) -> u64 {
        let whole = (self.0 / CYCLES_PER_US).wrapping_mul(1000);
        whole.wrapping_add(self.0 % CYCLES_PER_US * 1000 / CYCLES_PER_US)
    }

    /// In nanoseconds, unrounded.
    pub fn as_nanos_f64(self) -> f64 {
        self.0 as f64 * 1000.0 / CYCLES_PER_US as f64
    }

    /// In seconds.
    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / CLOCK_HZ as f64
    }
}

impl From<Duration> for Cycles {
    fn from(duration: Duration) -> Self {
        Self::from_nanos(duration.as_nanos().try_into().unwrap_or(u64::MAX))
    }
}

impl From<Cycles> for Duration {
    fn from(cycles: Cycles) -> Self {
        Self::from_nanos(cycles.as_nanos())
    }
}

impl Add for Cycles {
    type Output = Self;

    fn add(self, span: Self) -> Self {
        Self(self.0.saturating_add(span.0))
    }
}

impl Sub for Cycles {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self(self.0.saturating_sub(earlier.0))
    }
}

/// One direction of a link. It keeps fractions of a cycle, so that no rounding adds up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pacer {
    per_byte: u128,
    free_at: u128,
}

impl Pacer {
    const FRACTION_BITS: u32 = 40;

    pub const fn new(bits_per_second: u64) -> Self {
        let per_byte = ((8 * CLOCK_HZ as u128) << Self::FRACTION_BITS) / bits_per_second as u128;
        Self { per_byte, free_at: 0 }
    }

    /// Sends bytes once the link is free, and not before `earliest`. Returns when they have gone.
    pub fn send(&mut self, earliest: Cycles, bytes: usize) -> Cycles {
        let start = self.free_at.max(u128::from(earliest.0) << Self::FRACTION_BITS);
        self.free_at = start + self.per_byte * bytes as u128;
        self.free_at()
    }

    /// The cycle within which the last byte goes.
    pub fn free_at(&self) -> Cycles {
        Cycles((self.free_at >> Self::FRACTION_BITS) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_keeps_its_rate_over_many_short_sends() {
        let mut link = Pacer::new(100_000_000_000);
        (0..1_000_001).for_each(|_| _ = link.send(Cycles(0), 84));
        assert_eq!(link.free_at(), Cycles(2_016_002));
    }

    #[test]
    fn a_wait_is_never_shorter_than_asked() {
        for nanos in [0, 1, 3, 4, 999, 1000, 1001, u64::MAX / 2] {
            assert!((nanos..nanos + 4).contains(&Cycles::from_nanos(nanos).as_nanos()));
        }
    }
}
