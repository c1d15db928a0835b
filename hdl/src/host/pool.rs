use heddle_abi::registers::POOL_BUFFERS;
use rust_hdl::prelude::*;

use crate::abi::HostFrame;
use crate::bundle::bundle;

/// The width of a buffer's number.
pub const BUFFER: usize = clog2(POOL_BUFFERS);

bundle! {
    /// The host's frame buffers.
    struct Pool {
        base: Bits<64>,
        /// Each has 2 to this power of bytes.
        buffer_bits: Bits<4>,
    }
}

bundle! {
    /// The card has finished with a buffer.
    struct Completion {
        frame: HostFrame,
        buffer: Bits<BUFFER>,
        /// It held an injected frame.
        injected: bool,
    }
}

/// Where a buffer starts, two clocks after its number.
#[derive(LogicBlock, Default)]
pub struct BufferAddress {
    pub clock: Signal<In, Clock>,
    pub pool: Signal<In, Pool>,
    pub buffer: Signal<In, Bits<BUFFER>>,
    pub address: Signal<Out, Bits<64>>,
    pub size: Signal<Out, Bits<16>>,
    offset: DFF<Bits<{ BUFFER + 15 }>>,
    start: DFF<Bits<64>>,
    bytes: DFF<Bits<16>>,
}

impl Logic for BufferAddress {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, offset, start, bytes);
        self.offset.d.next =
            bit_cast::<{ BUFFER + 15 }, BUFFER>(self.buffer.val()) << self.pool.val().buffer_bits;
        self.start.d.next =
            self.pool.val().base + bit_cast::<64, { BUFFER + 15 }>(self.offset.q.val());
        self.bytes.d.next = bits::<16>(1) << self.pool.val().buffer_bits;
        self.address.next = self.start.q.val();
        self.size.next = self.bytes.q.val();
    }
}
