//! The serial number, from the FPGA's device DNA.

use heddle_abi::Serial;
use heddle_hdl::parts::Const;
use rust_hdl::prelude::*;

use super::crossing::{CrossingFifo, Synchroniser};

/// A DNA_PORTE2. An edge with `read` puts the lowest bit on `dout`, and each with `shift` the next.
#[derive(LogicInterface, Default)]
pub struct DnaPins {
    /// Slower than the core's, so that the crossing never fills.
    pub clk: Signal<In, Clock>,
    pub read: Signal<Out, Bit>,
    pub shift: Signal<Out, Bit>,
    pub dout: Signal<In, Bit>,
}

// The kernel cannot name it.
const _: () = assert!(Serial::BITS == 96);

/// Reads the DNA once. It has the `serial` about 100 of the primitive's clocks after the core's
/// first, which is long before a host can ask.
#[derive(LogicBlock, Default)]
pub struct Dna {
    pub clock: Signal<In, Clock>,
    pub pins: DnaPins,
    pub serial: Signal<Out, Bits<{ Serial::BITS }>>,
    last_step: Const<7, { Serial::BITS as u64 }>,
    dna_clock: Signal<Local, Clock>,
    /// Only the core's clock waits until it is stable, so the other waits for that.
    awake: DFF<Bit>,
    starts: Synchroniser<Bit>,
    /// The read, and then one for each bit.
    step: DFF<Bits<7>>,
    is_running: Signal<Local, Bit>,
    crossing: CrossingFifo<Bit>,
    gathered: DFF<Bits<{ Serial::BITS }>>,
}

impl Logic for Dna {
    #[hdl_gen]
    fn update(&mut self) {
        self.dna_clock.next = self.pins.clk.val();
        clock!(self, dna_clock, starts);
        dff_setup!(self, dna_clock, step);
        self.starts.d.next = self.awake.q.val();
        self.is_running.next = self.starts.q.val() && self.step.q.val() <= self.last_step.val();
        if self.is_running.val() {
            self.step.d.next = self.step.q.val() + 1;
        }
        self.pins.read.next = self.is_running.val() && !self.step.q.val().any();
        self.pins.shift.next = self.is_running.val() && self.step.q.val().any();
        self.crossing.push_clock.next = self.dna_clock.val();
        self.crossing.push.next = self.is_running.val() && self.step.q.val().any();
        self.crossing.item.next = self.pins.dout.val();

        clock!(self, clock, awake, crossing);
        dff_setup!(self, clock, gathered);
        self.awake.d.next = true;
        self.crossing.pop.next = self.crossing.valid.val();
        if self.crossing.valid.val() {
            self.gathered.d.next =
                (self.gathered.q.val() >> 1).replace_bit(95, self.crossing.head.val());
        }
        self.serial.next = self.gathered.q.val();
    }
}
