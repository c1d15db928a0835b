use heddle_abi::settings::{DEBT_FRACTION_BITS, RATE_FRACTION_BITS, TENANTS, WIRE_OVERHEAD};
use rust_hdl::prelude::*;

use crate::abi::RateLimit;
use crate::bundle::bundle;
use crate::parts::{Const, Delay, LutRam, Part};
use crate::policy::{SETTING, SettingBus};
use crate::time::SPAN;

/// The width of a tenant's number.
pub const TENANT: usize = clog2(TENANTS);
/// The clocks by which a frame's [`Bill`] comes before its verdict.
pub const NOTICE: usize = 4;

// The kernel cannot name them.
const _: () = assert!(DEBT_FRACTION_BITS == 6 && RATE_FRACTION_BITS == 14 && TENANTS == 32);

bundle! {
    /// Who pays for a frame.
    struct Bill {
        length: Bits<14>,
        port: Bits<1>,
        tenant: Bits<TENANT>,
        /// It is a solicitation, which tenant 0 pays for.
        limited: bool,
    }
}

bundle! {
    /// A row of a table by tenant: its upper half is the other bank, or the other port.
    struct TenantRow {
        tenant: Bits<TENANT>,
        upper: bool,
    }
}

bundle! {
    /// The times, in 64ths of a nanosecond, against which a frame's tenant is held.
    struct Deadlines {
        now: Bits<64>,
        /// When the frame would be paid for if the tenant had no debt.
        fresh: Bits<64>,
        mark: Bits<64>,
        pause: Bits<64>,
        drop: Bits<64>,
        cost: Bits<37>,
        pauses: Bits<8>,
        applies: bool,
    }
}

/// Holds each tenant to its rate on each port, a frame a clock. For each it keeps the time at
/// which its debt will be paid, so nothing has to run while it is silent.
#[derive(LogicBlock, Default)]
pub struct Policer {
    pub clock: Signal<In, Clock>,
    pub now: Signal<In, Bits<64>>,
    pub settings: Signal<In, SettingBus>,
    pub bill: Signal<In, Bill>,
    /// [`NOTICE`] clocks later: nothing else drops the frame.
    pub passes: Signal<In, Bit>,
    /// In the same clock.
    pub drops: Signal<Out, Bit>,
    /// These come a clock later, for a frame that it let through.
    pub marks: Signal<Out, Bit>,
    pub pauses: Signal<Out, Bits<8>>,
    pub pause_span: Signal<Out, Bits<SPAN>>,
    overhead: Const<16, { WIRE_OVERHEAD as u64 }>,
    staged: Part<RateLimit, SETTING, 0>,
    row: Signal<Local, TenantRow>,
    limits: LutRam<RateLimit, { TenantRow::BITS }>,
    billed: Delay<TenantRow, { NOTICE - 1 }>,
    account: DFF<TenantRow>,
    limit: DFF<RateLimit>,
    wire_bytes: DFF<Bits<16>>,
    product: DFF<Bits<32>>,
    shift: DFF<Bits<4>>,
    scaled: Signal<Local, Bits<45>>,
    cost: DFF<Bits<37>>,
    late_limit: Delay<RateLimit, 2>,
    present: Signal<Local, Bits<64>>,
    deadlines: DFF<Deadlines>,
    paid_at: LutRam<Bits<64>, { TenantRow::BITS }>,
    charged: Signal<Local, Bit>,
    marking: DFF<Bit>,
    pausing: DFF<Bits<8>>,
    excess: DFF<Bits<64>>,
}

impl Logic for Policer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(
            self, clock, limits, billed, account, limit, wire_bytes, product, shift, cost,
            late_limit
        );
        clock!(self, clock, deadlines, paid_at, marking, pausing, excess);
        self.staged.of.next = self.settings.val().value;
        self.row.next.tenant = bit_cast::<TENANT, 6>(self.settings.val().entry);
        self.row.next.upper = !self.settings.val().bank;
        self.limits.write.next = self.settings.val().valid && self.settings.val().entry < 32;
        self.limits.write_address.next = self.row.val().into();
        self.limits.write_data.next = self.staged.is.val();

        self.row.next.tenant = self.bill.val().tenant;
        if self.bill.val().limited {
            self.row.next.tenant = 0.into();
        }
        self.row.next.upper = self.settings.val().bank;
        self.limits.read_address.next = self.row.val().into();
        // Clearing these also keeps them out of shift-register LUTs, which a multiplier has no time for.
        self.limit.d.next = 0.into();
        self.wire_bytes.d.next = 0.into();
        if self.bill.val().limited || self.bill.val().tenant.any() {
            self.limit.d.next = self.limits.read_data.val();
            self.wire_bytes.d.next =
                bit_cast::<16, 14>(self.bill.val().length) + self.overhead.val();
        }
        self.row.next.upper = self.bill.val().port == 1;
        self.billed.d.next = self.row.val();

        self.product.d.next = self.wire_bytes.q.val() * self.limit.q.val().mantissa;
        self.shift.d.next = self.limit.q.val().shift;
        self.late_limit.d.next = self.limit.q.val();

        self.scaled.next = bit_cast::<45, 32>(self.product.q.val()) << self.shift.q.val();
        self.cost.d.next = self.scaled.val().get_bits::<37>(8);

        self.present.next = self.now.val() << 6;
        self.deadlines.d.next.now = self.present.val();
        self.deadlines.d.next.fresh = self.present.val() + bit_cast::<64, 37>(self.cost.q.val());
        self.deadlines.d.next.mark =
            self.present.val() + (bit_cast::<64, 28>(self.late_limit.q.val().mark_ns) << 6);
        self.deadlines.d.next.pause =
            self.present.val() + (bit_cast::<64, 28>(self.late_limit.q.val().pause_ns) << 6);
        self.deadlines.d.next.drop =
            self.present.val() + (bit_cast::<64, 28>(self.late_limit.q.val().drop_ns) << 6);
        self.deadlines.d.next.cost = self.cost.q.val();
        self.deadlines.d.next.pauses = self.late_limit.q.val().pauses;
        self.deadlines.d.next.applies = self.late_limit.q.val().mantissa.any();
        // Clearing it keeps it out of a shift-register LUT too.
        self.account.d.next = 0.into();
        if self.late_limit.q.val().mantissa.any() {
            self.account.d.next = self.billed.q.val();
        }

        self.paid_at.read_address.next = self.account.q.val().into();
        self.drops.next = self.deadlines.q.val().applies
            && self.paid_at.read_data.val() > self.deadlines.q.val().drop;
        self.charged.next = self.deadlines.q.val().applies
            && self.passes.val()
            && self.paid_at.read_data.val() <= self.deadlines.q.val().drop;
        self.paid_at.write.next = self.charged.val();
        self.paid_at.write_address.next = self.account.q.val().into();
        self.paid_at.write_data.next = self.deadlines.q.val().fresh;
        if self.paid_at.read_data.val() > self.deadlines.q.val().now {
            self.paid_at.write_data.next =
                self.paid_at.read_data.val() + bit_cast::<64, 37>(self.deadlines.q.val().cost);
        }
        self.marking.d.next =
            self.charged.val() && self.paid_at.read_data.val() > self.deadlines.q.val().mark;
        self.pausing.d.next = 0.into();
        if self.charged.val() && self.paid_at.read_data.val() > self.deadlines.q.val().pause {
            self.pausing.d.next = self.deadlines.q.val().pauses;
        }
        self.excess.d.next = self.paid_at.read_data.val() - self.deadlines.q.val().pause;

        self.marks.next = self.marking.q.val();
        self.pauses.next = self.pausing.q.val();
        self.pause_span.next = self.excess.q.val().get_bits::<SPAN>(6);
    }
}
