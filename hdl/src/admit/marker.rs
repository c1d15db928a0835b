use heddle_abi::settings::FIRST_DRAW;
use rust_hdl::prelude::*;

use crate::abi::Marking;
use crate::egress::DEPTH;
use crate::parts::{Const, Delay};

/// Decides on random early marking, a frame a clock. A frame's `marking` comes a clock after it, the
/// `depth` of its queue three, and `marks` four.
#[derive(LogicBlock, Default)]
pub struct Marker {
    pub clock: Signal<In, Clock>,
    /// Every frame takes a draw, so that draws do not depend on timing.
    pub valid: Signal<In, Bit>,
    pub marking: Signal<In, Marking>,
    pub depth: Signal<In, Bits<DEPTH>>,
    pub marks: Signal<Out, Bit>,
    first_draw: Const<32, { FIRST_DRAW as u64 }>,
    /// Registers start at zero, and the generator must not.
    seeded: DFF<Bit>,
    draw: DFF<Bits<32>>,
    stirred: Signal<Local, Bits<32>>,
    product: DFF<Bits<32>>,
    lucky: Delay<Bit, 2>,
    least: DFF<Bits<16>>,
    most: Delay<Bits<16>, 2>,
    threshold: DFF<Bits<DEPTH>>,
    decided: DFF<Bit>,
}

impl Logic for Marker {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, product, lucky, least, most, threshold, decided);
        dff_setup!(self, clock, seeded, draw);
        self.stirred.next = self.first_draw.val();
        if self.seeded.q.val() {
            self.stirred.next = self.draw.q.val();
        }
        self.stirred.next = self.stirred.val() ^ (self.stirred.val() << 13);
        self.stirred.next = self.stirred.val() ^ (self.stirred.val() >> 17);
        self.stirred.next = self.stirred.val() ^ (self.stirred.val() << 5);
        if self.valid.val() {
            self.seeded.d.next = true;
            self.draw.d.next = self.stirred.val();
        }

        self.product.d.next = self.marking.val().span * self.draw.q.val().get_bits::<16>(0);
        self.lucky.d.next =
            bit_cast::<16, 15>(self.draw.q.val().get_bits::<15>(17)) < self.marking.val().chance;
        self.least.d.next = self.marking.val().least;
        self.most.d.next = self.marking.val().most;

        self.threshold.d.next = bit_cast::<DEPTH, 16>(self.least.q.val())
            + bit_cast::<DEPTH, 16>(self.product.q.val().get_bits::<16>(16));

        self.decided.d.next = self.most.q.val().any()
            && (self.depth.val() > bit_cast::<DEPTH, 16>(self.most.q.val())
                || (self.lucky.q.val() && self.depth.val() > self.threshold.q.val()));
        self.marks.next = self.decided.q.val();
    }
}
