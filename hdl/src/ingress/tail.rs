use rust_hdl::prelude::*;

use crate::abi::Trailer;
use crate::frame::Beat;
use crate::parts::{Repeat, ReverseBytes};
use crate::pins::BEAT;

const LANES: usize = Trailer::BITS / 8;
// The kernel cannot name them.
const _: () = assert!(LANES == 16 && BEAT == 4 * Trailer::BITS);

/// Gives a frame's last 16 bytes, two clocks after its last beat. No beat is shifted: each byte
/// replaces the one that came 16 before it, and only those 16 are rotated.
#[derive(LogicBlock, Default)]
pub struct Tail {
    pub clock: Signal<In, Clock>,
    pub beat: Signal<In, Beat>,
    pub trailer: Signal<Out, Trailer>,
    data: Signal<Local, Bits<BEAT>>,
    count: Signal<Local, Bits<7>>,
    kept: Signal<Local, Bits<BEAT>>,
    mask: Signal<Local, Bits<128>>,
    merged: Signal<Local, Bits<128>>,
    latest: DFF<Bits<128>>,
    /// The place of the oldest byte, in bits.
    oldest: DFF<Bits<7>>,
    twice: Repeat<128, 256>,
    big_endian: ReverseBytes<128>,
    rotated: DFF<Trailer>,
}

impl Logic for Tail {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, latest, oldest, rotated);
        self.data.next = self.beat.val().data;
        self.count.next = self.beat.val().bytes;
        self.kept.next = !(!bits::<BEAT>(0) << (bit_cast::<10, 7>(self.count.val()) << 3));
        self.merged.next = self.latest.q.val();
        for quarter in 0..4 {
            self.mask.next = self.kept.val().get_bits::<128>(128 * quarter);
            self.merged.next = (self.merged.val() & !self.mask.val())
                | (self.data.val().get_bits::<128>(128 * quarter) & self.mask.val());
        }
        self.latest.d.next = self.latest.q.val();
        if self.beat.val().valid {
            self.latest.d.next = self.merged.val();
        }
        self.oldest.d.next = self.count.val() << 3;

        self.twice.of.next = self.latest.q.val();
        self.big_endian.of.next = self.twice.is.val().get_bits::<128>(self.oldest.q.val().index());
        self.rotated.d.next = self.big_endian.is.val().into();
        self.trailer.next = self.rotated.q.val();
    }
}
