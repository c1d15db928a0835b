//! Putting sweeps off while they are costly, for as long as no counter can wrap.

use std::time::Duration;

use heddle_abi::{Counter, PortId};

use super::Driver;
use crate::bus::Bus;
use crate::{CounterId, Result};

/// The frames and the bytes after which a rest ends. A record's counters then have room for another
/// 0.2 s of both ports at line rate.
const MOST_CARRIED: Carried = [1 << 23, 12_000_000_000];

/// The frames and the bytes that both ports have received.
type Carried = [u64; 2];

#[derive(Default)]
pub(super) struct Rest {
    pub length: Duration,
    until: Duration,
    /// From before the last sweep.
    carried: Carried,
}

impl<B: Bus> Driver<B> {
    /// Puts a sweep that is due off for another period, if it can.
    pub(super) fn rests(&mut self) -> Result<bool> {
        let now = self.rings.bus.now();
        if now >= self.rest.until {
            return Ok(false);
        }
        let (carried, before) = (self.carried()?, self.rest.carried);
        self.swept_at = now;
        Ok((0..2).all(|at| carried[at].wrapping_sub(before[at]) < MOST_CARRIED[at]))
    }

    pub(super) fn rest_after(&mut self, changed_flows: usize, carried: Carried) {
        let length = self.options.rest_per_flow.saturating_mul(changed_flows as u32);
        self.rest = Rest { length, until: self.swept_at.saturating_add(length), carried };
    }

    /// A driver that never rests is spared the reads.
    pub(super) fn carried(&mut self) -> Result<Carried> {
        let mut sums = Carried::default();
        for port in PortId::ALL.into_iter().filter(|_| !self.options.rest_per_flow.is_zero()) {
            for (sum, counter) in sums.iter_mut().zip([Counter::RxPacketsPhy, Counter::RxBytesPhy])
            {
                *sum = sum.wrapping_add(CounterId::from(counter).read(&mut self.rings.bus, port)?);
            }
        }
        Ok(sums)
    }
}
