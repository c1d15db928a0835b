//! Putting sweeps off while they are costly, for as long as no counter can wrap.

use std::time::Duration;

use heddle_abi::{Counter, PortId};

use super::Driver;
use crate::bus::Bus;
use crate::{CounterId, Result};

/// The frames and the bytes after which a rest ends. A record's counters then have room for another
/// 0.2 s of both ports at line rate.
const MOST_RECEIVED: Received = [1 << 23, 12_000_000_000];

/// The frames and the bytes that both ports have received.
type Received = [u64; 2];

#[derive(Default)]
pub(super) struct Rest {
    pub length: Duration,
    until: Duration,
    /// From before the last sweep.
    received: Received,
}

impl<B: Bus> Driver<B> {
    /// Puts a sweep that is due off for another period, if it can.
    pub(super) fn puts_off_sweep(&mut self) -> Result<bool> {
        let now = self.rings.bus.now();
        if now >= self.rest.until {
            return Ok(false);
        }
        let (received, before) = (self.received()?, self.rest.received);
        self.swept_at = now;
        Ok((0..2).all(|at| received[at].wrapping_sub(before[at]) < MOST_RECEIVED[at]))
    }

    pub(super) fn rest_after(&mut self, changed_flows: usize, received: Received) {
        let length = self.options.rest_per_flow.saturating_mul(changed_flows as u32);
        self.rest = Rest { length, until: self.swept_at.saturating_add(length), received };
    }

    /// A driver that never rests is spared the reads.
    pub(super) fn received(&mut self) -> Result<Received> {
        let mut sums = Received::default();
        for port in PortId::ALL.into_iter().filter(|_| !self.options.rest_per_flow.is_zero()) {
            for (sum, counter) in sums.iter_mut().zip([Counter::RxPacketsPhy, Counter::RxBytesPhy])
            {
                *sum = sum.wrapping_add(CounterId::from(counter).read(&mut self.rings.bus, port)?);
            }
        }
        Ok(sums)
    }
}
