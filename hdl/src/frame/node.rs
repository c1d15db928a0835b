//! A frame that is stored in a relay buffer.

use rust_hdl::prelude::*;

use crate::bundle::bundle;
use crate::priority::PRIORITY;

/// The width of a cell's number.
pub const CELL: usize = heddle_abi::Sizes::FULL.cell_bits as usize;

/// The width of a node's number, which is its first two fields.
pub const NODE: usize = 1 + CELL;

bundle! {
    /// The linked cells that hold a frame.
    struct Chain {
        head: Bits<CELL>,
        cells: Bits<6>,
    }
}

bundle! {
    /// A frame in a queue.
    struct Node {
        /// The port whose buffer holds it.
        source: Bits<1>,
        head: Bits<CELL>,
        /// The offset of its last byte.
        last_byte: Bits<14>,
        /// As received.
        priority: Bits<PRIORITY>,
        /// The host reads it last.
        mirror: bool,
        /// It is wrapped as it is sent, and its pair goes on holding its cells.
        is_copy: bool,
        /// Its cells hold a trailer behind its last byte.
        is_trimmed: bool,
    }
}

bundle! {
    /// A frame passes to another block.
    struct Handover {
        node: Node,
        valid: bool,
        /// It was not sent.
        dropped: bool,
    }
}

bundle! {
    /// Cells that no longer count toward a priority of their port.
    struct GivenUp {
        priority: Bits<PRIORITY>,
        cells: Bits<6>,
    }
}

/// Gives a frame as its cells hold it, in the same clock.
#[derive(LogicBlock, Default)]
pub struct AsStored {
    pub node: Signal<In, Node>,
    pub stored: Signal<Out, Node>,
    pub cells: Signal<Out, Bits<6>>,
    last_byte: Signal<Local, Bits<14>>,
    spills: Signal<Local, Bit>,
}

// The kernel cannot name it.
const _: () = assert!(heddle_abi::spray::Trailer::BYTES == 16);

impl Logic for AsStored {
    #[hdl_gen]
    fn update(&mut self) {
        self.last_byte.next = self.node.val().last_byte;
        self.stored.next = self.node.val();
        self.stored.next.is_trimmed = false;
        self.stored.next.last_byte =
            self.last_byte.val() + bits::<14>(0).replace_bit(4, self.node.val().is_trimmed);
        self.spills.next =
            self.node.val().is_trimmed && self.last_byte.val().get_bits::<4>(4).all();
        self.cells.next = self.last_byte.val().get_bits::<6>(8) + 1;
        if self.spills.val() {
            self.cells.next = self.last_byte.val().get_bits::<6>(8) + 2;
        }
    }
}
