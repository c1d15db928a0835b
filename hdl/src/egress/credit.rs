use heddle_abi::settings::{CREDIT_QUANTUM, CREDIT_REFILL};
use rust_hdl::prelude::*;

use super::queue::Movement;

/// A credit is kept in two's complement.
const CREDIT: usize = 17;

// The kernel cannot name them.
const _: () = assert!(CREDIT == 17 && CREDIT_QUANTUM == 1 << 6 && CREDIT_REFILL == 1 << 10);

/// A weighted queue's credit of bytes. A frame is charged after it has gone, so the credit can be
/// negative, and no frame waits for its length to be looked up.
#[derive(LogicBlock, Default)]
pub struct Credit {
    pub clock: Signal<In, Clock>,
    pub weight: Signal<In, Bits<7>>,
    pub refills: Signal<In, Bit>,
    pub leaves: Signal<In, Bit>,
    pub left: Signal<In, Movement>,
    pub solvent: Signal<Out, Bit>,
    /// It has enough that no queue needs a refill yet.
    pub ample: Signal<Out, Bit>,
    has_left: DFF<Bit>,
    gained: Signal<Local, Bits<CREDIT>>,
    charged: Signal<Local, Bits<CREDIT>>,
    bytes: DFF<Bits<CREDIT>>,
}

impl Logic for Credit {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, has_left, bytes);
        self.has_left.d.next = self.leaves.val();
        self.gained.next = 0.into();
        self.charged.next = 0.into();
        if self.refills.val() {
            self.gained.next = bit_cast::<CREDIT, 7>(self.weight.val()) << 6;
        }
        if self.has_left.q.val() {
            self.charged.next = bit_cast::<CREDIT, 14>(self.left.val().wire_bytes);
        }
        self.bytes.d.next = self.bytes.q.val() + self.gained.val() - self.charged.val();
        if !self.weight.val().any() {
            self.bytes.d.next = 0.into();
        }
        self.solvent.next = !self.bytes.q.val().get_bit(16);
        self.ample.next = self.solvent.val() && self.bytes.q.val().get_bits::<6>(10).any();
    }
}
