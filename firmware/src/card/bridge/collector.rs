//! Lines, from the completions on RC.

use heddle_hdl::bundle;
use heddle_hdl::parts::{Const, Part};
use heddle_hdl::pins::BEAT;
use rust_hdl::prelude::*;

use super::ledger::{Arrival, TAG};
use super::streams::{Completion, Rc, RcUser, UNKNOWN_TAG};

/// The bits of a line that come in one beat with what is before it.
const FIRST_PART: usize = BEAT - Completion::BITS;

// The kernel cannot name it.
const _: () = assert!(Completion::BITS == 96);

bundle! {
    /// A line, which a completion splits over two beats.
    struct Halves {
        first: Bits<FIRST_PART>,
        second: Bits<{ Completion::BITS }>,
    }
}

bundle! {
    /// The completion under way.
    struct Current {
        tag: Bits<TAG>,
        /// The place of its next line within 512 bytes.
        place: Bits<3>,
        is_ours: bool,
        fails: bool,
        ends_request: bool,
    }
}

/// Never stalls. A host splits a completion only at multiples of 64 bytes, so each holds whole
/// lines, and every beat after its first ends one.
#[derive(LogicBlock, Default)]
pub struct Collector {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, Bit>,
    pub rc: Rc,
    pub arrival: Signal<Out, Arrival>,
    unknown_tag: Const<4, UNKNOWN_TAG>,
    header: Part<Completion, BEAT, 0>,
    user: Part<RcUser, 161, 0>,
    is_inside: DFF<Bit>,
    low_address: Signal<Local, Bits<12>>,
    line: DFF<Halves>,
    leftover: DFF<Bits<FIRST_PART>>,
    current: DFF<Current>,
    has_line: DFF<Bit>,
    has_ended: DFF<Bit>,
}

impl Logic for Collector {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, line, has_line, has_ended);
        dff_setup!(self, clock, is_inside, leftover, current);
        self.rc.tready.next = true;
        self.header.of.next = self.rc.tdata.val();
        self.user.of.next = self.rc.tuser.val();
        self.low_address.next = self.header.is.val().low_address;
        self.line.d.next.first = self.leftover.q.val();
        self.line.d.next.second = self.rc.tdata.val().get_bits::<{ Completion::BITS }>(0);
        self.has_line.d.next = self.rc.tvalid.val() && self.is_inside.q.val();
        self.has_ended.d.next = self.rc.tvalid.val() && self.rc.tlast.val();

        if self.has_line.q.val() {
            self.current.d.next.place = self.current.q.val().place + 1;
        }
        if self.rc.tvalid.val() {
            self.is_inside.d.next = !self.rc.tlast.val();
            self.leftover.d.next = self.rc.tdata.val().get_bits::<FIRST_PART>(96);
            if !self.is_inside.q.val() {
                self.current.d.next.tag = bit_cast::<TAG, 8>(self.header.is.val().tag);
                self.current.d.next.place = self.low_address.val().get_bits::<3>(6);
                self.current.d.next.is_ours = self.header.is.val().error != self.unknown_tag.val();
                self.current.d.next.ends_request = self.header.is.val().ends_request;
                self.current.d.next.fails = self.header.is.val().error.any()
                    || self.low_address.val().get_bits::<6>(0).any()
                    || (self.header.is.val().words & 15) != 0;
            }
            if self.user.is.val().discontinue {
                self.current.d.next.fails = true;
            }
        }
        if self.reset.val() {
            self.is_inside.d.next = false;
        }

        self.arrival.next.line = self.line.q.val().into();
        self.arrival.next.tag = self.current.q.val().tag;
        self.arrival.next.place = self.current.q.val().place;
        self.arrival.next.has_line = self.has_line.q.val() && self.current.q.val().is_ours;
        self.arrival.next.fails =
            self.has_ended.q.val() && self.current.q.val().is_ours && self.current.q.val().fails;
        self.arrival.next.ends_request = self.has_ended.q.val()
            && self.current.q.val().is_ours
            && self.current.q.val().ends_request;
    }
}
