//! Finds the end of a RoCEv2 packet among a frame's beats.

use rust_hdl::prelude::*;

use crate::pins::BEAT;

/// A beat, and as much of the next as an ICRC can reach into.
const REACH: usize = BEAT + 8 * heddle_abi::icrc::BYTES;

/// Gives two masks over each beat, two clocks after it.
#[derive(LogicBlock, Default)]
pub struct PacketEnd {
    pub clock: Signal<In, Clock>,
    pub valid: Signal<In, Bit>,
    pub first: Signal<In, Bit>,
    /// With the first beat: the offset just past the ICRC.
    pub end_offset: Signal<In, Bits<14>>,
    /// The bits up to the end of the ICRC.
    pub covered: Signal<Out, Bits<BEAT>>,
    /// The bits of the ICRC.
    pub icrc: Signal<Out, Bits<BEAT>>,
    /// Bytes from the start of the beat to the end of the packet.
    remaining: DFF<Bits<14>>,
    near_bits: Signal<Local, Bits<10>>,
    reached: DFF<Bits<REACH>>,
}

impl Logic for PacketEnd {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, remaining);
        clock!(self, clock, reached);
        if self.valid.val() {
            if self.first.val() {
                self.remaining.d.next = self.end_offset.val();
            } else if self.remaining.q.val().get_bits::<8>(6).any() {
                self.remaining.d.next = self.remaining.q.val() - 64;
            } else {
                self.remaining.d.next = 0.into();
            }
        }

        self.near_bits.next = bit_cast::<10, 7>(self.remaining.q.val().get_bits::<7>(0)) << 3;
        self.reached.d.next = !bits::<REACH>(0);
        if !self.remaining.q.val().get_bits::<7>(7).any() {
            self.reached.d.next = !(!bits::<REACH>(0) << self.near_bits.val());
        }

        self.covered.next = self.reached.q.val().get_bits::<BEAT>(0);
        self.icrc.next = self.covered.val() & !self.reached.q.val().get_bits::<BEAT>(32);
    }
}
