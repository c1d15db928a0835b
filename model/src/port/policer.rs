//! Each tenant's rate on one port.

use heddle_abi::settings::{DEBT_FRACTION_BITS, RateLimit, TENANTS};

/// What the debt that a frame found means for it, if it passes.
#[derive(Default)]
pub struct Charge {
    pub marks: bool,
    /// For how long its sender should pause.
    pub pause_ns: Option<u64>,
}

#[derive(Default)]
pub struct Policer {
    /// When each tenant's debt will be paid, in 64ths of a nanosecond.
    paid_at: [u64; TENANTS],
}

impl Policer {
    /// Adds a frame to a tenant's debt, unless that is so high that the frame is dropped.
    pub fn charge(
        &mut self,
        tenant: usize,
        limit: &RateLimit,
        length: usize,
        now_ns: u64,
    ) -> Option<Charge> {
        if limit.mantissa == 0 {
            return Some(Charge::default());
        }
        let now = now_ns << DEBT_FRACTION_BITS;
        let debt = self.paid_at[tenant].saturating_sub(now);
        let above = |span_ns: u32| debt.saturating_sub(u64::from(span_ns) << DEBT_FRACTION_BITS);
        if above(limit.drop_ns) > 0 {
            return None;
        }
        self.paid_at[tenant] = now.wrapping_add(debt + limit.cost(length));
        let excess = above(limit.pause_ns);
        let pause_ns = (excess > 0).then_some(excess >> DEBT_FRACTION_BITS);
        Some(Charge { marks: above(limit.mark_ns) > 0, pause_ns })
    }
}
