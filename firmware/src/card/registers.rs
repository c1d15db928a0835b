//! The shell's part of BAR0.

use heddle_abi::Serial;
use heddle_abi::shell::{REVISION, SERIAL, SHELL_BASE, SHELL_PLACES};
use heddle_hdl::bundle;
use heddle_hdl::parts::{Const, Parameter};
use rust_hdl::prelude::*;

/// The width of a counter's number.
pub const COUNTER: usize = SHELL_PLACES.ilog2() as usize;

bundle! {
    struct Address {
        byte: Bits<3>,
        counter: Bits<COUNTER>,
        port: bool,
        group: Bits<6>,
    }
}

/// The bytes that both ports' counters take.
const GROUP_BYTES: u64 = 2 * 8 * SHELL_PLACES as u64;

const HALF: usize = Serial::HALF;
// The kernel cannot name it.
const _: () = assert!(HALF == 48);

/// The `value` of a register is there three clocks after its `read`, which is sooner than the
/// core answers, and stays until the next. It is zero for the core's registers.
#[derive(LogicBlock, Default)]
pub struct ShellRegisters {
    pub clock: Signal<In, Clock>,
    pub read: Signal<In, Bit>,
    pub address: Signal<In, Bits<13>>,
    pub value: Signal<Out, Bits<64>>,
    pub counter: Signal<Out, Bits<COUNTER>>,
    /// Each port's `counter` of the clock before.
    pub counts: [Signal<In, Bits<64>>; 2],
    pub serial: Signal<In, Bits<{ Serial::BITS }>>,
    counter_group: Const<6, { SHELL_BASE as u64 / GROUP_BYTES }>,
    revision_address: Const<13, { REVISION as u64 }>,
    low_address: Const<13, { SERIAL[0] as u64 }>,
    high_address: Const<13, { SERIAL[1] as u64 }>,
    revision: Parameter<64>,
    asked: DFF<Address>,
    is_revision: DFF<Bit>,
    is_low: DFF<Bit>,
    is_high: DFF<Bit>,
    found: DFF<Bits<64>>,
}

impl ShellRegisters {
    pub fn new(revision: u64) -> Self {
        Self { revision: Parameter::new(revision), ..Default::default() }
    }
}

impl Logic for ShellRegisters {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, found);
        dff_setup!(self, clock, asked, is_revision, is_low, is_high);
        if self.read.val() {
            self.asked.d.next = self.address.val().into();
            self.is_revision.d.next = self.address.val() == self.revision_address.val();
            self.is_low.d.next = self.address.val() == self.low_address.val();
            self.is_high.d.next = self.address.val() == self.high_address.val();
        }
        self.counter.next = self.asked.q.val().counter;
        self.found.d.next = 0.into();
        if self.is_revision.q.val() {
            self.found.d.next = self.revision.val();
        }
        if self.is_low.q.val() {
            self.found.d.next = bit_cast::<64, HALF>(self.serial.val().get_bits::<HALF>(0));
        }
        if self.is_high.q.val() {
            self.found.d.next = bit_cast::<64, HALF>(self.serial.val().get_bits::<HALF>(48));
        }
        if self.asked.q.val().group == self.counter_group.val() {
            self.found.d.next = self.counts[0].val();
            if self.asked.q.val().port {
                self.found.d.next = self.counts[1].val();
            }
        }
        self.value.next = self.found.q.val();
    }
}
