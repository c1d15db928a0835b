use rust_hdl::prelude::*;

use crate::bundle::bundle;
use crate::frame::{Offer, Outgoing};
use crate::parts::ShortFifo;
use crate::pins::Transmit;

bundle! {
    /// Who has the port.
    enum Speaker {
        Nobody,
        Pause,
        Reply,
        Message,
        Injected,
        Queued,
    }
}

/// Gives the port to one frame at a time, in one clock: PFC first, then the card's replies, then its
/// messages, then injected and queued frames in turn. Each source must give a frame's beats without a gap.
#[derive(LogicBlock, Default)]
pub struct Sender {
    pub clock: Signal<In, Clock>,
    pub pause: Signal<In, Offer>,
    pub reply: Signal<In, Offer>,
    pub message: Signal<In, Offer>,
    pub injected: Signal<In, Offer>,
    /// An injected frame may start.
    pub may_inject: Signal<In, Bit>,
    pub queued: Signal<In, Offer>,
    pub pause_taken: Signal<Out, Bit>,
    pub reply_taken: Signal<Out, Bit>,
    pub message_taken: Signal<Out, Bit>,
    pub injected_taken: Signal<Out, Bit>,
    pub queued_taken: Signal<Out, Bit>,
    pub tx: Transmit,
    /// The bytes of the beat that the MAC takes, or zero.
    pub bytes_sent: Signal<Out, Bits<7>>,
    pub frame_sent: Signal<Out, Bit>,
    pub busy: Signal<Out, Bit>,
    holder: DFF<Speaker>,
    injected_went_last: DFF<Bit>,
    speaker: Signal<Local, Speaker>,
    beat: Signal<Local, Outgoing>,
    moves: Signal<Local, Bit>,
    ready: ShortFifo<Outgoing, 2>,
    taken: Signal<Local, Bit>,
}

impl Logic for Sender {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, ready);
        dff_setup!(self, clock, holder, injected_went_last);
        self.speaker.next = self.holder.q.val();
        if self.holder.q.val() == Speaker::Nobody {
            if self.pause.val().valid {
                self.speaker.next = Speaker::Pause;
            } else if self.reply.val().valid {
                self.speaker.next = Speaker::Reply;
            } else if self.message.val().valid {
                self.speaker.next = Speaker::Message;
            } else if self.injected.val().valid
                && self.may_inject.val()
                && !(self.queued.val().valid && self.injected_went_last.q.val())
            {
                self.speaker.next = Speaker::Injected;
            } else if self.queued.val().valid {
                self.speaker.next = Speaker::Queued;
            }
        }
        match self.speaker.val() {
            Speaker::Pause => self.beat.next = self.pause.val().beat,
            Speaker::Reply => self.beat.next = self.reply.val().beat,
            Speaker::Message => self.beat.next = self.message.val().beat,
            Speaker::Injected => self.beat.next = self.injected.val().beat,
            _ => self.beat.next = self.queued.val().beat,
        }
        self.moves.next = self.speaker.val() != Speaker::Nobody && !self.ready.level.val().all();
        self.pause_taken.next = self.moves.val() && self.speaker.val() == Speaker::Pause;
        self.reply_taken.next = self.moves.val() && self.speaker.val() == Speaker::Reply;
        self.message_taken.next = self.moves.val() && self.speaker.val() == Speaker::Message;
        self.injected_taken.next = self.moves.val() && self.speaker.val() == Speaker::Injected;
        self.queued_taken.next = self.moves.val() && self.speaker.val() == Speaker::Queued;
        if self.moves.val() {
            self.injected_went_last.d.next = self.speaker.val() == Speaker::Injected;
            self.holder.d.next = self.speaker.val();
            if self.beat.val().last {
                self.holder.d.next = Speaker::Nobody;
            }
        }

        self.taken.next = self.ready.valid.val() && self.tx.tready.val();
        self.ready.clear.next = false;
        self.ready.push.next = self.moves.val();
        self.ready.item.next = self.beat.val();
        self.ready.pop.next = self.taken.val();
        self.tx.tvalid.next = self.ready.valid.val();
        self.tx.tdata.next = self.ready.head.val().data;
        self.tx.tlast.next = self.ready.head.val().last;
        self.tx.tkeep.next = !bits::<64>(0);
        self.bytes_sent.next = 64.into();
        if self.ready.head.val().last {
            self.tx.tkeep.next = !(!bits::<64>(1) << self.ready.head.val().last_byte);
            self.bytes_sent.next = bit_cast::<7, 6>(self.ready.head.val().last_byte) + 1;
        }
        if !self.taken.val() {
            self.bytes_sent.next = 0.into();
        }
        self.frame_sent.next = self.taken.val() && self.ready.head.val().last;
        self.busy.next = self.ready.valid.val();
    }
}
