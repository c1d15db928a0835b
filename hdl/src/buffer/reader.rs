use rust_hdl::prelude::*;

use super::{CELL_BEAT_BITS, CellFacts, CellRequest, Reading, Release};
use crate::bundle::bundle;
use crate::frame::{AsStored, CELL, Chain, Handover, Node, Note};
use crate::parts::Delay;

bundle! {
    /// A beat on its way out of a relay buffer.
    struct Fetch {
        valid: bool,
        first: bool,
        second: bool,
        last: bool,
        /// The offset in its beat of the frame's last byte.
        last_byte: Bits<6>,
        is_copy: bool,
    }
}

/// Walks frames through the relay buffers, a beat a clock with no gap between frames. It starts on a
/// cell only while there is `room` for it, and when its buffer grants that.
#[derive(LogicBlock, Default)]
pub struct Reader {
    pub clock: Signal<In, Clock>,
    pub offered: Signal<In, Bit>,
    pub offer: Signal<In, Node>,
    pub accept: Signal<Out, Bit>,
    pub room: Signal<In, Bit>,
    pub reading: Signal<Out, Reading>,
    pub granted: Signal<In, Bit>,
    pub facts: Signal<In, CellFacts>,
    /// A beat is asked for.
    pub advancing: Signal<Out, Bit>,
    /// Three clocks later: which it is, and its frame's note. The beat comes two after that.
    pub fetch: Signal<Out, Fetch>,
    pub note: Signal<Out, Note>,
    /// A frame that has been read is released, unless it is a copy or the host is to read it too.
    pub mirrored: Signal<Out, Handover>,
    frame: DFF<Node>,
    current: DFF<Fetch>,
    cursor: DFF<Bits<CELL>>,
    beat: DFF<Bits<CELL_BEAT_BITS>>,
    /// Beats after the current one.
    beats_left: DFF<Bits<8>>,
    continuing: DFF<Bit>,
    request: Signal<Local, CellRequest>,
    go: Signal<Local, Bit>,
    offered_last_byte: Signal<Local, Bits<14>>,
    fetching: Delay<Fetch, 3>,
    kept_note: DFF<Note>,
    finished: DFF<Handover>,
    finished_node: Signal<Local, Node>,
    as_stored: AsStored,
    chain: Signal<Local, Chain>,
    given_up: Signal<Local, Release>,
}

impl Logic for Reader {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, continuing, fetching, kept_note, finished);
        dff_setup!(self, clock, frame, current, cursor, beat, beats_left);
        self.request.next.urgent = self.continuing.q.val();
        self.request.next.cell = self.cursor.q.val();
        self.request.next.valid =
            self.current.q.val().valid && self.room.val() && self.beat.q.val() == 0;
        self.reading.next.request = self.request.val();
        self.reading.next.source = self.frame.q.val().source;
        self.go.next = self.beat.q.val() != 0 || self.granted.val();
        self.advancing.next = self.go.val();
        self.continuing.d.next = self.go.val() && !self.current.q.val().last;
        self.fetching.d.next = self.current.q.val();
        self.fetching.d.next.valid = self.go.val();
        self.finished.d.next.valid =
            self.go.val() && self.current.q.val().last && !self.frame.q.val().is_copy;
        self.finished.d.next.node = self.frame.q.val();
        self.finished.d.next.dropped = false;

        self.offered_last_byte.next = self.offer.val().last_byte;
        self.accept.next = false;
        if !self.current.q.val().valid || (self.go.val() && self.current.q.val().last) {
            self.accept.next = self.offered.val();
            self.frame.d.next = self.offer.val();
            self.current.d.next.valid = self.offered.val();
            self.current.d.next.is_copy = self.offer.val().is_copy;
            self.current.d.next.first = true;
            self.current.d.next.second = false;
            self.current.d.next.last = self.offered_last_byte.val().get_bits::<8>(6) == 0;
            self.current.d.next.last_byte = self.offered_last_byte.val().get_bits::<6>(0);
            self.beats_left.d.next = self.offered_last_byte.val().get_bits::<8>(6);
            self.cursor.d.next = self.offer.val().head;
            self.beat.d.next = 0.into();
        } else if self.go.val() {
            self.current.d.next.first = false;
            self.current.d.next.second = self.current.q.val().first;
            self.current.d.next.last = self.beats_left.q.val() == 1;
            self.beats_left.d.next = self.beats_left.q.val() - 1;
            self.beat.d.next = self.beat.q.val() + 1;
            // The cell was granted three clocks ago, so its link is here now.
            if self.beat.q.val().all() {
                self.cursor.d.next = self.facts.val().successor;
            }
        }

        self.fetch.next = self.fetching.q.val();
        self.note.next = self.kept_note.q.val();
        if self.fetching.q.val().first {
            self.note.next = self.facts.val().note;
        }
        self.kept_note.d.next = self.note.val();

        self.finished_node.next = self.finished.q.val().node;
        self.as_stored.node.next = self.finished.q.val().node;
        self.chain.next.head = self.finished_node.val().head;
        self.chain.next.cells = self.as_stored.cells.val();
        self.given_up.next.chain = self.chain.val();
        self.given_up.next.valid = self.finished.q.val().valid && !self.finished_node.val().mirror;
        self.reading.next.release = self.given_up.val();
        self.reading.next.release_source = self.finished_node.val().source;
        self.mirrored.next.node = self.as_stored.stored.val();
        self.mirrored.next.dropped = false;
        self.mirrored.next.valid = self.finished.q.val().valid && self.finished_node.val().mirror;
    }
}
