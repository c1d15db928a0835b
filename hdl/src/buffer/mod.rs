//! The relay buffers: each port's frames, written once into linked cells.

pub mod cells;
mod free_list;
mod reader;
mod relay;
mod releaser;
mod writer;

use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use crate::bundle::bundle;
use crate::frame::{Beat, CELL, Chain, Note};
use crate::parts::Delay;
use crate::pins::BEAT;
use cells::CellRequest;
pub use free_list::FreeList;
pub use reader::{Fetch, Reader};
use relay::RelayBuffer;

/// A cell holds 2 to this power of beats.
const CELL_BEAT_BITS: usize = clog2(heddle_abi::sizes::CELL_BYTES / heddle_abi::sizes::BEAT_BYTES);
/// Those who read a buffer: each port's egress, then the host.
pub const READERS: usize = 3;
/// Those who give frames up: each reader, then the dispatcher.
const RELEASES: usize = READERS + 1;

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

bundle! {
    /// A note for the frame that starts at `head`.
    struct NewNote {
        note: Note,
        valid: bool,
        head: Bits<CELL>,
    }
}

bundle! {
    /// What is kept beside a cell. It comes three clocks after a granted request.
    struct CellFacts {
        /// Of the frame, if the cell is its first.
        note: Note,
        successor: Bits<CELL>,
    }
}

bundle! {
    /// What a reader asks of the buffers.
    struct Reading {
        request: CellRequest,
        /// The port whose buffer holds the frame being read.
        source: Bits<1>,
        release: Release,
        release_source: Bits<1>,
    }
}

/// Both ports' relay buffers. Each reader reaches either.
#[derive(LogicBlock, Default)]
pub struct Buffers {
    pub clock: Signal<In, Clock>,
    /// These are by port, as a [`RelayBuffer`] has them.
    pub beats: [Signal<In, Beat>; 2],
    pub stored: [Signal<Out, Stored>; 2],
    pub writing: [Signal<Out, Bit>; 2],
    pub new_notes: [Signal<In, NewNote>; 2],
    pub dropped: [Signal<In, Release>; 2],
    pub cells_in_use: [Signal<Out, Bits<{ CELL + 1 }>>; 2],
    /// These are by reader. A request is granted in its own clock; its facts come three clocks later,
    /// and its beats from five.
    pub readings: [Signal<In, Reading>; READERS],
    pub granted: [Signal<Out, Bit>; READERS],
    pub facts: [Signal<Out, CellFacts>; READERS],
    pub data: [Signal<Out, Bits<BEAT>>; READERS],
    host: RelayBuffer,
    fabric: RelayBuffer,
    reading: Signal<Local, Reading>,
    asked: Signal<Local, CellRequest>,
    request: Signal<Local, CellRequest>,
    finished: Signal<Local, Release>,
    given_up: Signal<Local, Release>,
    facts_from: [Delay<Bits<1>, 3>; READERS],
    data_from: [DFF<Bits<1>>; READERS],
    read: [DFF<Bits<BEAT>>; READERS],
}

impl Buffers {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            host: RelayBuffer::new(sizes),
            fabric: RelayBuffer::new(sizes),
            ..Default::default()
        }
    }
}

// The kernel cannot name it.
const _: () = assert!(READERS == 3);

impl Logic for Buffers {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, host, fabric);
        self.host.beat.next = self.beats[0].val();
        self.host.new_note.next = self.new_notes[0].val();
        self.host.releases[3].next = self.dropped[0].val();
        self.stored[0].next = self.host.stored.val();
        self.writing[0].next = self.host.writing.val();
        self.cells_in_use[0].next = self.host.cells_in_use.val();
        self.fabric.beat.next = self.beats[1].val();
        self.fabric.new_note.next = self.new_notes[1].val();
        self.fabric.releases[3].next = self.dropped[1].val();
        self.stored[1].next = self.fabric.stored.val();
        self.writing[1].next = self.fabric.writing.val();
        self.cells_in_use[1].next = self.fabric.cells_in_use.val();

        for i in 0..READERS {
            self.reading.next = self.readings[i].val();
            self.asked.next = self.reading.val().request;
            self.request.next = self.asked.val();
            self.request.next.valid = self.asked.val().valid && self.reading.val().source == 0;
            self.host.requests[i].next = self.request.val();
            self.request.next.valid = self.asked.val().valid && self.reading.val().source == 1;
            self.fabric.requests[i].next = self.request.val();
            self.granted[i].next = self.host.granted[i].val() || self.fabric.granted[i].val();

            self.finished.next = self.reading.val().release;
            self.given_up.next = self.finished.val();
            self.given_up.next.valid =
                self.finished.val().valid && self.reading.val().release_source == 0;
            self.host.releases[i].next = self.given_up.val();
            self.given_up.next.valid =
                self.finished.val().valid && self.reading.val().release_source == 1;
            self.fabric.releases[i].next = self.given_up.val();

            self.facts_from[i].clock.next = self.clock.val();
            self.facts_from[i].d.next = self.reading.val().source;
            self.facts[i].next = self.host.facts.val();
            if self.facts_from[i].q.val() == 1 {
                self.facts[i].next = self.fabric.facts.val();
            }
            self.data_from[i].clock.next = self.clock.val();
            self.data_from[i].d.next = self.facts_from[i].q.val();
            self.read[i].clock.next = self.clock.val();
            self.read[i].d.next = self.host.data[i].val();
            if self.data_from[i].q.val() == 1 {
                self.read[i].d.next = self.fabric.data[i].val();
            }
            self.data[i].next = self.read[i].q.val();
        }
    }
}
