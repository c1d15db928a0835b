//! Our requests on RQ, and the order between them and our completions.

use heddle_hdl::bundle;
use heddle_hdl::parts::Const;
use heddle_hdl::pins::BEAT;
use rust_hdl::prelude::*;

use super::cutter::ReadRequest;
use super::items::{LINE_ADDRESS, Posted, Posting};
use super::msix::Message;
use super::streams::{MEMORY_WRITE, Request, Rq, RqUser, Sent};
use super::supervisor::State;
use super::unsent::Unsent;

/// The bits of a line that fit behind its descriptor.
const FIRST_PART: usize = BEAT - Request::BITS;

// The kernel cannot name it.
const _: () = assert!(FIRST_PART == 384);

bundle! {
    struct Beat {
        /// A descriptor, or the rest of a line.
        head: Bits<{ Request::BITS }>,
        first_word: Bits<32>,
        rest: Bits<{ FIRST_PART - 32 }>,
    }
}

/// Sends an interrupt before a read, and a read before a write. A write is one line in two beats,
/// so it is within any payload limit and any page.
///
/// The block does not keep a completion behind our writes. So a register's value waits at the head
/// of the queue until the block has reported each of them as sent.
#[derive(LogicBlock, Default)]
pub struct Requester {
    pub clock: Signal<In, Clock>,
    pub state: Signal<In, State>,
    pub rq: Rq,
    pub sent: Sent,
    pub has_posted: Signal<In, Bit>,
    pub posted: Signal<In, Posted>,
    pub takes_posted: Signal<Out, Bit>,
    pub interrupts: Signal<Out, Bit>,
    pub answers: Signal<Out, Bit>,
    pub message: Signal<In, Message>,
    pub takes_message: Signal<Out, Bit>,
    pub read: Signal<In, ReadRequest>,
    pub takes_read: Signal<Out, Bit>,
    pub is_idle: Signal<Out, Bit>,
    memory_write: Const<4, MEMORY_WRITE>,
    unsent: Unsent,
    offered: DFF<Bit>,
    beat: DFF<Beat>,
    keep: DFF<Bits<16>>,
    user: DFF<RqUser>,
    /// The first beat of the write at the head has gone.
    is_halfway: DFF<Bit>,
    line: Signal<Local, Bits<BEAT>>,
    request: Signal<Local, Request>,
    framing: Signal<Local, RqUser>,
    has_write: Signal<Local, Bit>,
    may_start: Signal<Local, Bit>,
    is_free: Signal<Local, Bit>,
    is_posting: Signal<Local, Bit>,
    is_answer_due: Signal<Local, Bit>,
}

impl Logic for Requester {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, unsent);
        dff_setup!(self, clock, offered, beat, keep, user, is_halfway);
        self.line.next = self.posted.val().line;
        self.has_write.next = self.has_posted.val() && self.posted.val().kind == Posting::Write;
        self.is_free.next = !self.offered.q.val() || self.rq.tready.val();
        self.may_start.next =
            self.state.val().running && !self.is_halfway.q.val() && !self.unsent.full.val();

        // A write's first beat, unless there is something else.
        self.request.next = 0.into();
        self.request.next.address = self.posted.val().word;
        self.request.next.words = 16.into();
        self.request.next.kind = self.memory_write.val();
        self.framing.next = 0.into();
        self.framing.next.first_enables = 15.into();
        self.framing.next.last_enables = 15.into();
        self.framing.next.starts = 1.into();
        self.is_posting.next = self.has_write.val();
        if self.is_halfway.q.val() {
            self.framing.next.starts = 0.into();
            self.framing.next.ends = 1.into();
            self.framing.next.last_word = 3.into();
        } else if self.message.val().valid {
            self.request.next.address = self.message.val().address;
            self.request.next.words = 1.into();
            self.framing.next.last_enables = 0.into();
            self.framing.next.ends = 1.into();
            self.framing.next.last_word = 4.into();
            self.is_posting.next = true;
        } else if self.read.val().valid {
            self.request.next.address =
                bit_cast::<64, LINE_ADDRESS>(self.read.val().line_address) << 6;
            self.request.next.words = bit_cast::<11, 4>(self.read.val().lines) << 4;
            self.request.next.kind = 0.into();
            self.request.next.tag = bit_cast::<8, 4>(self.read.val().tag);
            self.framing.next.ends = 1.into();
            self.framing.next.last_word = 3.into();
            self.is_posting.next = false;
        }
        if self.is_posting.val() {
            self.framing.next.sequence = 1.into();
        }

        if self.is_free.val() {
            self.offered.d.next = self.is_halfway.q.val()
                || (self.may_start.val() && (self.is_posting.val() || self.read.val().valid));
            self.is_halfway.d.next =
                self.may_start.val() && self.is_posting.val() && !self.message.val().valid;
            self.user.d.next = self.framing.val();
            self.beat.d.next.head = self.request.val().into();
            self.beat.d.next.first_word = self.line.val().get_bits::<32>(0);
            self.beat.d.next.rest = self.line.val().get_bits::<{ FIRST_PART - 32 }>(32);
            self.keep.d.next = 15.into();
            if self.is_halfway.q.val() {
                self.beat.d.next.head = self.line.val().get_bits::<{ Request::BITS }>(384);
            } else if self.message.val().valid {
                self.beat.d.next.first_word = self.message.val().data;
                self.keep.d.next = 31.into();
            } else if !self.read.val().valid {
                self.keep.d.next = !bits::<16>(0);
            }
        }
        if self.state.val().link_reset {
            self.offered.d.next = false;
            self.is_halfway.d.next = false;
        }
        self.rq.tvalid.next = self.offered.q.val();
        self.rq.tdata.next = self.beat.q.val().into();
        self.rq.tkeep.next = self.keep.q.val();
        self.rq.tlast.next = self.user.q.val().ends.any();
        self.rq.tuser.next = bit_cast::<137, { RqUser::BITS }>(self.user.q.val().into());

        self.takes_message.next =
            self.is_free.val() && self.may_start.val() && self.message.val().valid;
        self.takes_read.next = self.is_free.val()
            && self.may_start.val()
            && self.read.val().valid
            && !self.message.val().valid;
        Sent::link(&mut self.sent, &mut self.unsent.sent);
        self.unsent.clear.next = self.state.val().discarding;
        self.unsent.posts.next =
            self.is_free.val() && self.may_start.val() && self.is_posting.val();
        self.is_answer_due.next = self.has_posted.val()
            && self.posted.val().kind == Posting::Answer
            && self.unsent.none.val();
        self.answers.next = self.is_answer_due.val();
        self.interrupts.next =
            self.has_posted.val() && self.posted.val().kind == Posting::Interrupt;
        self.takes_posted.next = self.is_answer_due.val()
            || (self.has_posted.val() && self.posted.val().kind == Posting::Interrupt)
            || (self.is_halfway.q.val() && self.is_free.val())
            || (self.has_write.val() && !self.is_halfway.q.val() && self.state.val().discarding);
        self.is_idle.next = !self.has_posted.val() && !self.offered.q.val();
    }
}
