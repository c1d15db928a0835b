use rust_hdl::prelude::*;

use crate::frame::{Arrival, Beat};
use crate::pins::Receive;

/// Numbers a port's beats (one clock) and measures its frames (two clocks).
///
/// A MAC cannot be stalled, so a frame that starts while `crowded` is left out whole.
#[derive(LogicBlock, Default)]
pub struct Framer {
    pub clock: Signal<In, Clock>,
    pub rx: Receive,
    pub crowded: Signal<In, Bit>,
    pub beat: Signal<Out, Beat>,
    pub arrival: Signal<Out, Arrival>,
    in_frame: DFF<Bit>,
    index: DFF<Bits<9>>,
    was_refused: DFF<Bit>,
    refused: Signal<Local, Bit>,
    last_kept: Signal<Local, Bits<64>>,
    last_byte: Signal<Local, Bits<6>>,
    numbered: DFF<Beat>,
    ending: DFF<Arrival>,
    length: Signal<Local, Bits<15>>,
    measured: DFF<Arrival>,
}

impl Logic for Framer {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, in_frame, index, was_refused);
        clock!(self, clock, numbered, ending, measured);
        self.refused.next = self.crowded.val();
        if self.in_frame.q.val() {
            self.refused.next = self.was_refused.q.val();
        }
        if self.rx.tvalid.val() {
            self.was_refused.d.next = self.refused.val();
            self.in_frame.d.next = !self.rx.tlast.val();
            if self.rx.tlast.val() {
                self.index.d.next = 0.into();
            } else if !self.index.q.val().get_bit(8) {
                self.index.d.next = self.index.q.val() + 1;
            }
        }

        self.last_kept.next = self.rx.tkeep.val() & !(self.rx.tkeep.val() >> 1);
        self.last_byte.next = 0.into();
        for i in 0..64_usize {
            if self.last_kept.val().get_bit(i) {
                self.last_byte.next = self.last_byte.val() | i.to_bits::<6>();
            }
        }

        self.numbered.d.next.data = self.rx.tdata.val();
        self.numbered.d.next.valid = self.rx.tvalid.val() && !self.refused.val();
        self.numbered.d.next.first = !self.in_frame.q.val();
        self.numbered.d.next.last = self.rx.tlast.val();
        self.numbered.d.next.index = self.index.q.val();
        self.numbered.d.next.bytes = bit_cast::<7, 6>(self.last_byte.val()) + 1;
        self.beat.next = self.numbered.q.val();

        self.ending.d.next.valid = self.rx.tvalid.val() && self.rx.tlast.val();
        self.ending.d.next.overrun = self.refused.val();
        self.ending.d.next.bad_fcs = self.rx.tuser.val();
        self.ending.d.next.length = 0.into();

        self.length.next = (bit_cast::<15, 9>(self.numbered.q.val().index) << 6)
            + bit_cast::<15, 7>(self.numbered.q.val().bytes);
        self.measured.d.next = self.ending.q.val();
        self.measured.d.next.length = self.length.val().get_bits::<14>(0);
        if self.length.val().get_bit(14) {
            self.measured.d.next.length = 16383.into();
        }
        self.arrival.next = self.measured.q.val();
    }
}
