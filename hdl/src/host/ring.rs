use rust_hdl::prelude::*;

use crate::bundle::bundle;

bundle! {
    /// A ring in host memory.
    struct Ring {
        base: Bits<64>,
        /// It has 2 to this power of lines.
        size_bits: Bits<4>,
        /// How far the host has written or read it.
        host_index: Bits<16>,
    }
}

/// The card's index into a ring. Its `address` follows a clock later.
#[derive(LogicBlock, Default)]
pub struct RingCursor {
    pub clock: Signal<In, Clock>,
    pub clear: Signal<In, Bit>,
    pub ring: Signal<In, Ring>,
    pub advance: Signal<In, Bits<4>>,
    pub index: Signal<Out, Bits<16>>,
    pub address: Signal<Out, Bits<64>>,
    /// For a ring that the card writes: the line at `index` has been read.
    pub has_room: Signal<Out, Bit>,
    position: DFF<Bits<16>>,
    wrap_mask: DFF<Bits<16>>,
    limit: DFF<Bits<16>>,
    line_address: DFF<Bits<64>>,
}

impl Logic for RingCursor {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, position, wrap_mask, limit, line_address);
        self.position.d.next = self.position.q.val() + bit_cast::<16, 4>(self.advance.val());
        if self.clear.val() {
            self.position.d.next = 0.into();
        }
        self.wrap_mask.d.next = !(!bits::<16>(0) << self.ring.val().size_bits);
        self.limit.d.next =
            self.ring.val().host_index + (bits::<16>(1) << self.ring.val().size_bits);
        self.line_address.d.next = self.ring.val().base
            + (bit_cast::<64, 16>(self.position.q.val() & self.wrap_mask.q.val()) << 6);

        self.index.next = self.position.q.val();
        self.address.next = self.line_address.q.val();
        self.has_room.next = self.position.q.val() != self.limit.q.val();
    }
}
