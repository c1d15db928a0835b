use rust_hdl::prelude::*;

use crate::buffer::{Location, Release};
use crate::bundle::bundle;
use crate::frame::{CELL, Chain, Departure};

bundle! {
    /// A beat has been asked of the relay buffer.
    struct Fetch {
        frame: Departure,
        valid: bool,
        first: bool,
        second: bool,
        last: bool,
    }
}

/// Walks frames through the relay buffer, a beat a clock with no gap between frames, and releases
/// each with its last beat. It pauses while there is no `room`.
#[derive(LogicBlock, Default)]
pub struct Reader {
    pub clock: Signal<In, Clock>,
    pub offered: Signal<In, Bit>,
    pub offer: Signal<In, Departure>,
    pub accept: Signal<Out, Bit>,
    pub room: Signal<In, Bit>,
    pub location: Signal<Out, Location>,
    pub successor: Signal<In, Bits<CELL>>,
    /// Describes the beat at `location`.
    pub fetch: Signal<Out, Fetch>,
    pub sent: Signal<Out, Release>,
    current: DFF<Fetch>,
    cursor: DFF<Location>,
    /// Beats after the current one.
    beats_left: DFF<Bits<8>>,
    frame: Signal<Local, Departure>,
    offered_chain: Signal<Local, Chain>,
    offered_last_byte: Signal<Local, Bits<14>>,
    released: DFF<Release>,
}

impl Logic for Reader {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, released);
        dff_setup!(self, clock, current, cursor, beats_left);
        self.location.next = self.cursor.q.val();
        self.fetch.next = self.current.q.val();
        self.fetch.next.valid = self.current.q.val().valid && self.room.val();

        self.frame.next = self.current.q.val().frame;
        self.released.d.next.valid = self.fetch.val().valid && self.current.q.val().last;
        self.released.d.next.chain = self.frame.val().chain;
        self.sent.next = self.released.q.val();

        self.offered_chain.next = self.offer.val().chain;
        self.offered_last_byte.next = self.offer.val().last_byte;
        self.accept.next = false;
        if !self.current.q.val().valid || (self.room.val() && self.current.q.val().last) {
            self.accept.next = self.offered.val();
            self.current.d.next.frame = self.offer.val();
            self.current.d.next.valid = self.offered.val();
            self.current.d.next.first = true;
            self.current.d.next.second = false;
            self.current.d.next.last = self.offered_last_byte.val().get_bits::<8>(6) == 0;
            self.beats_left.d.next = self.offered_last_byte.val().get_bits::<8>(6);
            self.cursor.d.next.cell = self.offered_chain.val().head;
            self.cursor.d.next.beat = 0.into();
        } else if self.room.val() {
            self.current.d.next.first = false;
            self.current.d.next.second = self.current.q.val().first;
            self.current.d.next.last = self.beats_left.q.val() == 1;
            self.beats_left.d.next = self.beats_left.q.val() - 1;
            self.cursor.d.next.beat = self.cursor.q.val().beat + 1;
            // The cursor has named this cell for three clocks, so its link has arrived.
            if self.cursor.q.val().beat.all() {
                self.cursor.d.next.cell = self.successor.val();
            }
        }
    }
}
