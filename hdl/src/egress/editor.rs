use heddle_abi::headers::MIN_FRAME;
use rust_hdl::prelude::*;

use crate::buffer::Fetch;
use crate::flips::HeaderFlips;
use crate::frame::{Note, Outgoing, Patch, Shape, Wrapping};
use crate::packet_end::PacketEnd;
use crate::parts::{Const, Delay, Repeat, ReverseBytes};
use crate::pins::BEAT;
use crate::rewrap::WithRewrap;

/// Flips the bits of each frame's [`Patch`], and wraps a copy. The `data` of a `fetch` comes two
/// clocks after it, and the edited beat one clock after that.
#[derive(LogicBlock, Default)]
pub struct Editor {
    pub clock: Signal<In, Clock>,
    pub fetch: Signal<In, Fetch>,
    pub note: Signal<In, Note>,
    /// That of the next copy, until its last beat is fetched.
    pub wrapping: Signal<In, Wrapping>,
    pub data: Signal<In, Bits<BEAT>>,
    pub valid: Signal<Out, Bit>,
    pub beat: Signal<Out, Outgoing>,
    least_last_byte: Const<6, { MIN_FRAME as u64 - 1 }>,
    asked_shape: Signal<Local, Shape>,
    packet: PacketEnd,
    fetching: DFF<Fetch>,
    wrapped: WithRewrap,
    noted: DFF<Note>,
    patch: Signal<Local, Patch>,
    headers: HeaderFlips,
    header_flips: DFF<Bits<BEAT>>,
    icrc_flips: DFF<Bits<32>>,
    is_copy: DFF<Bit>,
    last: DFF<Bit>,
    last_byte: DFF<Bits<6>>,
    trailer: Delay<Bits<128>, 2>,
    in_beat_order: ReverseBytes<BEAT>,
    in_every_word: Repeat<32, BEAT>,
    all_along: Repeat<128, BEAT>,
    flipped: Signal<Local, Bits<BEAT>>,
    edited: DFF<Outgoing>,
    late_valid: Delay<Bit, 3>,
}

impl Logic for Editor {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, packet, fetching, header_flips, icrc_flips, last, last_byte);
        clock!(self, clock, noted, is_copy, trailer, edited, late_valid);
        self.asked_shape.next = self.note.val().shape;
        self.packet.valid.next = self.fetch.val().valid;
        self.packet.first.next = self.fetch.val().first;
        self.packet.end_offset.next = self.asked_shape.val().end;
        self.fetching.d.next = self.fetch.val();
        self.wrapped.patch.next = self.note.val().patch;
        self.wrapped.rewrap.next = 0.into();
        if self.fetch.val().is_copy {
            self.wrapped.rewrap.next = self.wrapping.val().flips;
        }
        self.noted.d.next.patch = self.wrapped.both.val();
        self.noted.d.next.shape = self.asked_shape.val();
        self.trailer.d.next = self.wrapping.val().trailer;
        self.late_valid.d.next = self.fetch.val().valid;

        self.patch.next = self.noted.q.val().patch;
        self.headers.patch.next = self.patch.val();
        self.headers.shape.next = self.noted.q.val().shape;
        self.header_flips.d.next = 0.into();
        if self.fetching.q.val().first {
            self.header_flips.d.next = self.headers.first.val();
        } else if self.fetching.q.val().second {
            self.header_flips.d.next = self.headers.second.val();
        }
        self.icrc_flips.d.next = self.patch.val().icrc;
        self.is_copy.d.next = self.fetching.q.val().is_copy;
        self.last.d.next = self.fetching.q.val().last;
        self.last_byte.d.next = self.fetching.q.val().last_byte;
        // The start of its trailer pads a frame that is too short without it.
        if self.fetching.q.val().first
            && self.fetching.q.val().last_byte < self.least_last_byte.val()
        {
            self.last_byte.d.next = self.least_last_byte.val();
        }

        self.in_beat_order.of.next = self.header_flips.q.val();
        self.in_every_word.of.next = self.icrc_flips.q.val();
        self.all_along.of.next = self.trailer.q.val();
        self.flipped.next = self.data.val()
            ^ self.in_beat_order.is.val()
            ^ (self.in_every_word.is.val() & self.packet.icrc.val());
        self.edited.d.next.data = self.flipped.val();
        if self.is_copy.q.val() {
            self.edited.d.next.data = (self.flipped.val() & self.packet.covered.val())
                | (self.all_along.is.val() & !self.packet.covered.val());
        }
        self.edited.d.next.last = self.last.q.val();
        self.edited.d.next.last_byte = self.last_byte.q.val();
        self.beat.next = self.edited.q.val();
        self.valid.next = self.late_valid.q.val();
    }
}
