//! The relay buffer: a port's frames, written once into linked cells.

mod free_list;
mod releaser;
mod writer;

use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use crate::bundle::bundle;
use crate::frame::{Beat, CELL, Chain};
use crate::parts::{Ram, Style};
use crate::pins::BEAT;

/// A cell holds 2 to this power of beats.
const CELL_BEAT_BITS: usize = clog2(heddle_abi::sizes::CELL_BYTES / heddle_abi::sizes::BEAT_BYTES);
/// The ways in which a frame is given up: dropped by its verdict, and sent.
pub const RELEASES: usize = 2;

bundle! {
    /// Where a beat lies.
    struct Location {
        beat: Bits<CELL_BEAT_BITS>,
        cell: Bits<CELL>,
    }
}

bundle! {
    /// What the buffer kept of a frame. It must be released even if it overflowed.
    struct Stored {
        chain: Chain,
        overflowed: bool,
    }
}

bundle! {
    /// A frame is no longer needed.
    struct Release {
        valid: bool,
        chain: Chain,
    }
}

bundle! {
    /// The cell `to` follows the cell `from`.
    struct NewLink {
        valid: bool,
        from: Bits<CELL>,
        to: Bits<CELL>,
    }
}

/// Stores a beat a clock and gives a beat a clock. Reading frees nothing: a frame stays until it
/// is released, which is never refused.
#[derive(LogicBlock, Default)]
pub struct RelayBuffer {
    pub clock: Signal<In, Clock>,
    pub beat: Signal<In, Beat>,
    /// One clock after a frame's last beat.
    pub stored: Signal<Out, Stored>,
    pub location: Signal<In, Location>,
    /// The beat at `location`, two clocks later.
    pub data: Signal<Out, Bits<BEAT>>,
    /// The cell that follows that of `location`, two clocks later.
    pub successor: Signal<Out, Bits<CELL>>,
    pub releases: [Signal<In, Release>; RELEASES],
    pub cells_in_use: Signal<Out, Bits<{ CELL + 1 }>>,
    writer: writer::Writer,
    free: free_list::FreeList,
    releaser: releaser::Releaser,
    beats: Ram<Bits<BEAT>, { Location::BITS }>,
    links: Ram<Bits<CELL>, CELL>,
}

impl RelayBuffer {
    pub fn new(sizes: Sizes) -> Self {
        let cell_bits = sizes.cell_bits.into();
        Self {
            free: free_list::FreeList::new(cell_bits),
            releaser: releaser::Releaser::new(cell_bits),
            beats: Ram::new(Style::Ultra, cell_bits + CELL_BEAT_BITS),
            links: Ram::new(Style::Block, cell_bits),
            ..Default::default()
        }
    }
}

impl Logic for RelayBuffer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, writer, free, releaser, beats, links);
        self.writer.beat.next = self.beat.val();
        self.writer.available.next = self.free.available.val();
        self.writer.free_cell.next = self.free.first_free.val();
        self.free.take.next = self.writer.take.val();
        self.stored.next = self.writer.stored.val();

        self.beats.write.next = self.writer.write.val();
        self.beats.write_address.next = self.writer.location.val().into();
        self.beats.write_data.next = self.writer.data.val();
        self.beats.read_address.next = self.location.val().into();
        self.data.next = self.beats.read_data.val();

        self.links.write.next = self.writer.new_link.val().valid;
        self.links.write_address.next = self.writer.new_link.val().from;
        self.links.write_data.next = self.writer.new_link.val().to;
        self.links.read_address.next = self.location.val().cell;
        self.successor.next = self.links.read_data.val();

        self.releaser.new_link.next = self.writer.new_link.val();
        for i in 0..RELEASES {
            self.releaser.releases[i].next = self.releases[i].val();
        }
        self.free.give.next = self.releaser.frees.val();
        self.free.given.next = self.releaser.freed.val();
        self.cells_in_use.next = self.free.in_use.val();
    }
}
