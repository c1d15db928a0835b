use heddle_abi::counters::COUNTER_BASE;
use heddle_abi::registers::{BAR_BYTES, HITS_BASE};
use heddle_abi::{Layout, Sizes};
use rust_hdl::prelude::*;

use super::pool::{BUFFER, Pool};
use super::ring::Ring;
use crate::abi::{Injection, Links, Register, RingSizes, Status, Tables, Taps};
use crate::bundle::bundle;
use crate::classify::TapOrder;
use crate::counters::{self, PLACE};
use crate::frame::CELL;
use crate::parts::{Delay, Parameter};
use crate::pins::Bar;
use crate::policy::ENTRY;

bundle! {
    /// An offset in BAR0.
    struct BarAddress {
        misalignment: Bits<3>,
        place: Bits<PLACE>,
        port: bool,
        counts: bool,
    }
}

const _: () = assert!(BAR_BYTES == 1 << BarAddress::BITS && COUNTER_BASE == BAR_BYTES / 2);
// The kernel cannot name them.
const _: () = assert!(Register::BITS == 5 && ENTRY == 6 && HITS_BASE == 8 * (2 << ENTRY));

bundle! {
    /// What the host has set up. A function reset clears it.
    struct Setup {
        commands: Ring,
        events: Ring,
        reports: Ring,
        status_address: Bits<64>,
        pool: Pool,
        running: bool,
    }
}

bundle! {
    /// A decoded register access.
    struct BarAccess {
        data: Bits<64>,
        /// The number of a register, or the place of a counter.
        place: Bits<PLACE>,
        reads: bool,
        writes: bool,
        is_register: bool,
        is_counter: bool,
        is_hits: bool,
        port: bool,
    }
}

/// BAR0. It takes an access a clock, and answers a read after ten.
#[derive(LogicBlock, Default)]
pub struct Registers {
    pub clock: Signal<In, Clock>,
    pub function_reset: Signal<In, Bit>,
    pub bar: Bar,
    pub now: Signal<In, Bits<64>>,
    pub tables: Signal<In, Tables>,
    pub digest: Signal<In, Bits<64>>,
    pub cells_in_use: [Signal<In, Bits<{ CELL + 1 }>>; 2],
    pub links: Signal<In, Links>,
    pub pairs: Signal<In, Bits<{ CELL + 1 }>>,
    pub status: Signal<In, Status>,
    pub counter_place: Signal<Out, Bits<PLACE>>,
    pub counter_values: [Signal<In, Bits<64>>; 2],
    pub asked_rule: Signal<Out, Bits<ENTRY>>,
    pub rule_hits: Signal<In, Bits<64>>,
    pub tap_order: Signal<Out, TapOrder>,
    pub setup: Signal<Out, Setup>,
    pub arm: Signal<Out, Bit>,
    pub seen: Signal<Out, Status>,
    pub offers: Signal<Out, Bit>,
    pub offered_buffer: Signal<Out, Bits<BUFFER>>,
    pub injects: Signal<Out, Bit>,
    pub injection: Signal<Out, Injection>,
    identity: Parameter<64>,
    sizes: Parameter<64>,
    address: Signal<Local, BarAddress>,
    access: DFF<BarAccess>,
    register: Signal<Local, Register>,
    data: Signal<Local, Bits<64>>,
    ring_sizes: Signal<Local, RingSizes>,
    commands: DFF<Ring>,
    events: DFF<Ring>,
    reports: DFF<Ring>,
    status_address: DFF<Bits<64>>,
    pool: DFF<Pool>,
    started: DFF<Bit>,
    taps: DFF<Taps>,
    value: Delay<Bits<64>, { counters::LATENCY }>,
    late_access: Delay<BarAccess, { counters::LATENCY }>,
    answered: DFF<Bit>,
    answer: DFF<Bits<64>>,
}

impl Registers {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            identity: Parameter::new(heddle_abi::registers::Identity::CURRENT.to_word()),
            sizes: Parameter::new(sizes.to_word()),
            ..Default::default()
        }
    }
}

impl Logic for Registers {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, access, value, late_access, answered, answer);
        dff_setup!(self, clock, commands, events, reports, status_address, pool, started, taps);
        self.address.next = self.bar.address.val().into();
        self.access.d.next.data = self.bar.wdata.val();
        self.access.d.next.place = self.address.val().place;
        self.access.d.next.reads = self.bar.read.val();
        self.access.d.next.writes = self.bar.write.val() && !self.function_reset.val();
        self.access.d.next.port = self.address.val().port;
        self.access.d.next.is_register = false;
        self.access.d.next.is_counter = false;
        self.access.d.next.is_hits = false;
        if !self.address.val().misalignment.any() {
            self.access.d.next.is_register = !self.address.val().counts
                && !self.address.val().port
                && self.address.val().place < 32;
            self.access.d.next.is_counter = self.address.val().counts;
            self.access.d.next.is_hits = !self.address.val().counts
                && !self.address.val().port
                && (self.address.val().place >> 6) == 2;
        }

        self.register.next = bit_cast::<5, PLACE>(self.access.q.val().place).into();
        self.data.next = self.access.q.val().data;
        self.ring_sizes.next = self.data.val().get_bits::<{ RingSizes::BITS }>(0).into();
        self.seen.next = self.data.val().get_bits::<{ Status::BITS }>(0).into();
        self.offered_buffer.next = self.data.val().get_bits::<BUFFER>(0);
        self.injection.next = self.data.val().get_bits::<{ Injection::BITS }>(0).into();
        self.offers.next = false;
        self.injects.next = false;
        self.arm.next = false;
        self.tap_order.next.word = self.data.val();
        self.tap_order.next.pushes = false;
        self.tap_order.next.clears = self.function_reset.val();
        self.tap_order.next.open = self.taps.q.val();
        if self.access.q.val().writes && self.access.q.val().is_register {
            match self.register.val() {
                Register::CommandBase => self.commands.d.next.base = self.data.val(),
                Register::EventBase => self.events.d.next.base = self.data.val(),
                Register::ReportBase => self.reports.d.next.base = self.data.val(),
                Register::StatusBase => self.status_address.d.next = self.data.val(),
                Register::Start => {
                    self.commands.d.next.size_bits = self.ring_sizes.val().command_bits;
                    self.events.d.next.size_bits = self.ring_sizes.val().event_bits;
                    self.reports.d.next.size_bits = self.ring_sizes.val().report_bits;
                    self.started.d.next = true;
                }
                Register::CommandTail => {
                    self.commands.d.next.host_index = self.data.val().get_bits::<16>(0)
                }
                Register::EventHead => {
                    self.events.d.next.host_index = self.data.val().get_bits::<16>(0)
                }
                Register::ReportHead => {
                    self.reports.d.next.host_index = self.data.val().get_bits::<16>(0)
                }
                Register::PoolBase => self.pool.d.next.base = self.data.val(),
                Register::PoolBufferBits => {
                    self.pool.d.next.buffer_bits = self.data.val().get_bits::<4>(0)
                }
                Register::Taps => {
                    self.taps.d.next = self.data.val().get_bits::<{ Taps::BITS }>(0).into()
                }
                Register::TapWord => self.tap_order.next.pushes = true,
                Register::Offer => self.offers.next = true,
                Register::Inject => self.injects.next = true,
                _ => self.arm.next = self.register.val() == Register::Arm,
            }
        }
        if self.function_reset.val() {
            self.commands.d.next = 0.into();
            self.events.d.next = 0.into();
            self.reports.d.next = 0.into();
            self.status_address.d.next = 0.into();
            self.pool.d.next = 0.into();
            self.started.d.next = false;
            self.taps.d.next = 0.into();
        }
        self.setup.next.commands = self.commands.q.val();
        self.setup.next.events = self.events.q.val();
        self.setup.next.reports = self.reports.q.val();
        self.setup.next.status_address = self.status_address.q.val();
        self.setup.next.pool = self.pool.q.val();
        self.setup.next.running = self.started.q.val();

        match self.register.val() {
            Register::Identity => self.value.d.next = self.identity.val(),
            Register::Sizes => self.value.d.next = self.sizes.val(),
            Register::Now => self.value.d.next = self.now.val(),
            Register::Tables => {
                self.value.d.next = bit_cast::<64, { Tables::BITS }>(self.tables.val().into())
            }
            Register::Digest => self.value.d.next = self.digest.val(),
            Register::HostCells => {
                self.value.d.next = bit_cast::<64, { CELL + 1 }>(self.cells_in_use[0].val())
            }
            Register::FabricCells => {
                self.value.d.next = bit_cast::<64, { CELL + 1 }>(self.cells_in_use[1].val())
            }
            Register::Status => {
                self.value.d.next = bit_cast::<64, { Status::BITS }>(self.status.val().into())
            }
            Register::Pairs => self.value.d.next = bit_cast::<64, { CELL + 1 }>(self.pairs.val()),
            Register::Links => {
                self.value.d.next = bit_cast::<64, { Links::BITS }>(self.links.val().into())
            }
            _ => self.value.d.next = 0.into(),
        }
        self.counter_place.next = self.access.q.val().place;
        self.asked_rule.next = bit_cast::<ENTRY, PLACE>(self.access.q.val().place);
        self.late_access.d.next = self.access.q.val();

        self.answered.d.next = self.late_access.q.val().reads;
        self.answer.d.next = 0.into();
        if self.late_access.q.val().is_register {
            self.answer.d.next = self.value.q.val();
        } else if self.late_access.q.val().is_hits {
            self.answer.d.next = self.rule_hits.val();
        } else if self.late_access.q.val().is_counter && self.late_access.q.val().port {
            self.answer.d.next = self.counter_values[1].val();
        } else if self.late_access.q.val().is_counter {
            self.answer.d.next = self.counter_values[0].val();
        }
        self.bar.rvalid.next = self.answered.q.val();
        self.bar.rdata.next = self.answer.q.val();
    }
}
