//! Rates, as the card's policer takes them.

use heddle_abi::layout::{ones, width_of};
use heddle_abi::settings::{RATE_FRACTION_BITS, RateLimit};

use super::units::{BitsPerSecond, Bytes};

/// The longest debt that a threshold can name.
const MOST_DEBT_NS: u32 = ones(width_of::<RateLimit>("drop_ns")) as u32;
const BURST: u64 = 64_000;
/// Senders at line rate overrun a quarter of it by about half this before their CNPs tell.
const LIMIT: u64 = 1_000_000;

/// A rate on the wire.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    ns_per_byte: f64,
}

impl Pace {
    pub fn new(BitsPerSecond(rate): BitsPerSecond) -> Self {
        Self { ns_per_byte: 8e9 / rate }
    }

    /// The largest excess that a threshold can name.
    pub fn most_bytes(self) -> u64 {
        (f64::from(MOST_DEBT_NS) / self.ns_per_byte) as u64
    }

    fn debt_ns(self, bytes: u64) -> u32 {
        (bytes as f64 * self.ns_per_byte).round() as u32
    }

    /// Drops beyond an excess of `bytes`, and neither marks nor pauses.
    pub fn dropping(self, bytes: u64) -> RateLimit {
        let time = (self.ns_per_byte * f64::from(1 << RATE_FRACTION_BITS)) as u32;
        let shift = (u32::BITS - time.leading_zeros()).saturating_sub(u16::BITS);
        let drop_ns = self.debt_ns(bytes);
        let (mantissa, shift) = ((time >> shift) as u16, shift as u8);
        RateLimit { mantissa, shift, mark_ns: drop_ns, drop_ns, ..RateLimit::default() }
    }

    /// Marks beyond an excess of `burst`, and drops beyond `limit`. Between the two it pauses the
    /// priority in `pause`, if given, leaving room for that many bytes in flight.
    pub fn policing(
        self,
        burst: Option<Bytes>,
        limit: Option<Bytes>,
        pause: Option<(u8, u64)>,
    ) -> Result<RateLimit, String> {
        let most = self.most_bytes();
        let ample = burst.map_or(LIMIT, |burst| burst.0 + LIMIT).min(most);
        let limit = limit.map_or(ample, |limit| limit.0);
        let burst = burst.map_or(BURST.min(limit / 4), |burst| burst.0);
        if burst.max(limit) > most {
            return Err(format!("at this rate, `burst` and `limit` are at most {most} bytes"));
        }
        if burst > limit {
            return Err(format!("`burst` ({burst} bytes) is above `limit` ({limit} bytes)"));
        }
        let policed = RateLimit { mark_ns: self.debt_ns(burst), ..self.dropping(limit) };
        let Some((priority, in_flight)) = pause else { return Ok(policed) };
        if limit - burst < in_flight {
            return Err(format!(
                "{in_flight} bytes can arrive after a pause, but `limit` is only {} above `burst`: \
                 raise {}",
                limit - burst,
                if burst + in_flight > most { "`rate`" } else { "`limit`" },
            ));
        }
        let pause_ns = self.debt_ns(burst.midpoint(limit).min(limit - in_flight));
        Ok(RateLimit { pause_ns, pauses: 1 << priority, ..policed })
    }
}
