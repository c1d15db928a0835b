use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use super::{CellFacts, CellRequest, FreeList, NewNote, READERS, RELEASES, Release, Stored};
use super::{cells, releaser, writer};
use crate::frame::{Beat, CELL, Note};
use crate::parts::{Ram, Style};
use crate::pins::BEAT;

/// Stores a beat a clock, and gives each reader a beat a clock. Reading frees nothing: a frame stays
/// until it is released, which is never refused.
#[derive(LogicBlock, Default)]
pub struct RelayBuffer {
    pub clock: Signal<In, Clock>,
    pub beat: Signal<In, Beat>,
    /// One clock after a frame's last beat.
    pub stored: Signal<Out, Stored>,
    /// A beat is being written. There is no other way into the cells.
    pub writing: Signal<Out, Bit>,
    pub new_note: Signal<In, NewNote>,
    pub requests: [Signal<In, CellRequest>; READERS],
    pub granted: [Signal<Out, Bit>; READERS],
    pub facts: Signal<Out, CellFacts>,
    /// The beats of a granted cell, from four clocks after its request.
    pub data: [Signal<Out, Bits<BEAT>>; READERS],
    pub releases: [Signal<In, Release>; RELEASES],
    pub cells_in_use: Signal<Out, Bits<{ CELL + 1 }>>,
    writer: writer::Writer,
    free: FreeList,
    releaser: releaser::Releaser,
    cells: cells::Cells,
    links: Ram<Bits<CELL>, CELL>,
    notes: Ram<Note, CELL>,
}

impl RelayBuffer {
    pub fn new(sizes: Sizes) -> Self {
        let cell_bits = sizes.cell_bits.into();
        Self {
            free: FreeList::new(cell_bits),
            releaser: releaser::Releaser::new(cell_bits),
            cells: cells::Cells::new(cell_bits),
            links: Ram::new(Style::Block, cell_bits),
            notes: Ram::new(Style::Ultra, cell_bits),
            ..Default::default()
        }
    }
}

impl Logic for RelayBuffer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, writer, free, releaser, cells, links, notes);
        self.writer.beat.next = self.beat.val();
        self.writer.available.next = self.free.available.val();
        self.writer.free_cell.next = self.free.first_free.val();
        self.free.take.next = self.writer.take.val();
        self.stored.next = self.writer.stored.val();
        self.writing.next = self.writer.write.val();

        self.cells.write.next = self.writer.write.val();
        self.cells.location.next = self.writer.location.val();
        self.cells.written.next = self.writer.data.val();
        for i in 0..READERS {
            self.cells.requests[i].next = self.requests[i].val();
            self.granted[i].next = self.cells.granted[i].val();
            self.data[i].next = self.cells.data[i].val();
        }

        self.links.write.next = self.writer.new_link.val().valid;
        self.links.write_address.next = self.writer.new_link.val().from;
        self.links.write_data.next = self.writer.new_link.val().to;
        self.links.read_address.next = self.cells.started.val();
        self.facts.next.successor = self.links.read_data.val();
        self.notes.write.next = self.new_note.val().valid;
        self.notes.write_address.next = self.new_note.val().head;
        self.notes.write_data.next = self.new_note.val().note;
        self.notes.read_address.next = self.cells.started.val();
        self.facts.next.note = self.notes.read_data.val();

        self.releaser.new_link.next = self.writer.new_link.val();
        for i in 0..RELEASES {
            self.releaser.releases[i].next = self.releases[i].val();
        }
        self.free.give.next = self.releaser.frees.val();
        self.free.given.next = self.releaser.freed.val();
        self.cells_in_use.next = self.free.in_use.val();
    }
}
