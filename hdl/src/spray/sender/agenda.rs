use rust_hdl::prelude::*;

use crate::bundle::bundle;
use crate::frame::TICKET;
use crate::parts::{Const, Fifo, Style};
use crate::spray::alarms::Alarms;
use crate::spray::directory::{Counted, FRAMES};
use crate::spray::items::{Chore, Errand, Job, PAIR, PATH, PathPlace};
use crate::spray::per_pair::{Focus, PerPair};

/// The ticks between looks at a pair that has a timer running and nothing else to do.
const POLL: u64 = 8;

// The kernel cannot name it.
const _: () = assert!(FRAMES == 20);

bundle! {
    /// What the agenda keeps for each pair.
    struct Attendance {
        /// The NIC's frames since they were last counted.
        frames: Bits<FRAMES>,
        /// It is among those that take turns to send.
        is_listed: bool,
    }
}

/// Chooses the sender's next errand: feedback, then a pair's turn to send, then a call. A chore comes
/// when there is none of those, or after every three.
#[derive(LogicBlock, Default)]
pub struct Agenda {
    pub clock: Signal<In, Clock>,
    pub now: Signal<In, Bits<16>>,
    pub has_feedback: Signal<In, Bit>,
    pub feedback: Signal<In, Errand>,
    pub feedback_taken: Signal<Out, Bit>,
    pub has_call: Signal<In, Bit>,
    pub call: Signal<In, Errand>,
    pub call_taken: Signal<Out, Bit>,
    pub chore: Signal<In, Chore>,
    pub chore_taken: Signal<Out, Bit>,
    /// The sequencer is idle, and whatever an errand causes has room.
    pub may_begin: Signal<In, Bit>,
    pub outbox_has_room: Signal<In, Bit>,
    pub begins: Signal<Out, Bit>,
    pub offer: Signal<Out, Errand>,
    pub is_at_hand: Signal<Out, Bit>,
    pub may_send: Signal<Out, Bit>,
    /// These tell of the pair in focus.
    pub focus: Signal<In, Focus>,
    pub errand: Signal<In, Errand>,
    pub applies: Signal<In, Bit>,
    pub finishes: Signal<In, Bit>,
    pub exists: Signal<In, Bit>,
    pub has_frame: Signal<In, Bit>,
    pub has_timer: Signal<In, Bit>,
    pub counted: Signal<Out, Counted>,
    pub busy: Signal<Out, Bit>,
    poll: Const<16, POLL>,
    it: PerPair<Attendance>,
    turns: Fifo<Bits<PAIR>>,
    lists: DFF<Bit>,
    listed: DFF<Bits<PAIR>>,
    is_listed: Signal<Local, Bit>,
    alarms: Alarms,
    next_chore: DFF<Chore>,
    place: Signal<Local, PathPlace>,
    since_chore: DFF<Bits<2>>,
    has_turn: Signal<Local, Bit>,
    takes_chore: Signal<Local, Bit>,
    takes_turn: Signal<Local, Bit>,
    frames: Signal<Local, Bits<FRAMES>>,
}

impl Agenda {
    pub fn new(pair_bits: usize) -> Self {
        Self {
            it: PerPair::new(pair_bits),
            turns: Fifo::new(Style::Block, pair_bits),
            alarms: Alarms::new(pair_bits),
            ..Default::default()
        }
    }
}

impl Logic for Agenda {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, turns, lists, listed, alarms);
        dff_setup!(self, clock, it, next_chore, since_chore);
        self.has_turn.next = self.turns.valid.val() && self.outbox_has_room.val();
        self.takes_chore.next = self.next_chore.q.val().valid
            && (self.since_chore.q.val().all()
                || !(self.has_feedback.val() || self.has_turn.val() || self.has_call.val()));
        self.takes_turn.next =
            self.has_turn.val() && !self.takes_chore.val() && !self.has_feedback.val();
        self.begins.next = self.may_begin.val()
            && (self.next_chore.q.val().valid
                || self.has_feedback.val()
                || self.has_turn.val()
                || self.has_call.val());
        self.may_send.next = self.takes_turn.val()
            || (self.outbox_has_room.val() && !self.turns.valid.val() && !self.takes_chore.val());
        self.feedback_taken.next = false;
        self.call_taken.next = false;
        self.turns.pop.next = false;
        self.is_at_hand.next = false;
        self.place.next = self.next_chore.q.val().place;
        // What an errand does not use may be anything.
        self.offer.next = self.call.val();
        if self.takes_chore.val() || self.has_feedback.val() || self.has_turn.val() {
            self.offer.next.exists = true;
            self.offer.next.was_opened = false;
        }
        if self.takes_chore.val() {
            self.offer.next.job = self.next_chore.q.val().job;
            self.offer.next.pair = self.place.val().pair;
            self.offer.next.ticket = bit_cast::<TICKET, PATH>(self.place.val().path);
            self.offer.next.is_named = self.next_chore.q.val().job != Job::Retire;
            self.next_chore.d.next.valid = !self.may_begin.val();
        } else if self.has_feedback.val() {
            self.offer.next.job = Job::Message;
            self.offer.next.pair = self.feedback.val().pair;
            self.offer.next.is_named = self.feedback.val().is_named;
            self.offer.next.kind = self.feedback.val().kind;
            self.offer.next.epoch = self.feedback.val().epoch;
            self.offer.next.ticket = self.feedback.val().ticket;
            self.feedback_taken.next = self.may_begin.val();
        } else if self.has_turn.val() {
            self.offer.next.job = Job::Turn;
            self.offer.next.pair = self.turns.head.val();
            self.is_at_hand.next = self.turns.head.val() == self.focus.val().pair;
            self.turns.pop.next = self.may_begin.val();
        } else {
            self.is_at_hand.next = self.call.val().pair == self.focus.val().pair
                && self.call.val().job == Job::Frame
                && !self.call.val().was_opened;
            self.call_taken.next = self.may_begin.val() && self.has_call.val();
        }
        if self.may_begin.val() && self.takes_chore.val() {
            self.since_chore.d.next = 0.into();
        } else if self.may_begin.val() && !self.since_chore.q.val().all() {
            self.since_chore.d.next = self.since_chore.q.val() + 1;
        }

        // Any other chore looks at its pair's timers too.
        self.chore_taken.next = !self.next_chore.q.val().valid && self.chore.val().valid;
        self.alarms.taken.next = !self.next_chore.q.val().valid && !self.chore.val().valid;
        if !self.next_chore.q.val().valid {
            self.next_chore.d.next = self.chore.val();
            if !self.chore.val().valid {
                self.place.next.pair = self.alarms.ringing.val();
                self.next_chore.d.next.place = self.place.val();
                self.next_chore.d.next.job = Job::Visit;
                self.next_chore.d.next.valid = self.alarms.rings.val();
            }
        }

        self.it.focus.next = self.focus.val();
        self.frames.next = self.it.q.val().frames;
        self.counted.next.valid = self.applies.val() && self.errand.val().job == Job::Count;
        self.counted.next.exists = self.exists.val();
        self.counted.next.frames = self.frames.val();
        if self.applies.val() {
            if self.errand.val().job == Job::Count || self.errand.val().was_opened {
                self.it.d.next.frames = 0.into();
            } else if self.errand.val().job == Job::Frame && !self.frames.val().get_bit(19) {
                self.it.d.next.frames = self.frames.val() + 1;
            }
        }
        self.is_listed.next = self.it.q.val().is_listed && self.errand.val().job != Job::Turn;
        self.lists.d.next = self.finishes.val() && self.has_frame.val() && !self.is_listed.val();
        self.listed.d.next = self.focus.val().pair;
        if self.finishes.val() {
            self.it.d.next.is_listed = self.is_listed.val() || self.has_frame.val();
        }
        self.turns.clear.next = false;
        self.turns.push.next = self.lists.q.val();
        self.turns.item.next = self.listed.q.val();
        self.alarms.now.next = self.now.val();
        self.alarms.sets.next = self.finishes.val();
        self.alarms.pair.next = self.focus.val().pair;
        self.alarms.alarm.next.is_armed = self.has_timer.val();
        self.alarms.alarm.next.at = self.now.val() + self.poll.val();
        self.busy.next = self.alarms.busy.val();
    }
}
