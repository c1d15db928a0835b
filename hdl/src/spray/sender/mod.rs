//! The sending end of every pair: its life, and the stream that it keeps until that is released.

mod agenda;
mod backlog;
mod cheapest;
mod cues;
mod life;
mod paths;
mod sequencer;
mod stream;
mod terms;
mod tolerance;
mod window;

use heddle_abi::Sizes;
use heddle_abi::spray::sender::LONG_WAIT;
use rust_hdl::prelude::*;

use super::directory::Counted;
use super::items::{Chore, Errand, Job, Notice, Order, PATH, PathPlace, Sending, pair_bits};
use super::tally::Tally;
use crate::abi::{PairState, Passed, PathState, Phase, SpraySettings, TICK_BITS};
use crate::bundle::bundle;
use crate::frame::{CELL, Handover, Node, TICKET, Told};
use crate::ingress::NewFeedback;
use crate::parts::{Const, Delay, Ram};
use terms::{Doing, Ticket, Wish};

bundle! {
    /// What the sender counts in one clock.
    struct SenderEvents {
        sprayed: bool,
        repair: bool,
        fallback: bool,
        abandoned: bool,
        stray: bool,
    }
}

bundle! {
    /// What the sender finds when it is asked to inspect. It lacks the key and the tallies.
    struct Inspection {
        pair: PairState,
        path: PathState,
        valid: bool,
    }
}

/// Works on one pair at a time. It waits for room in its outlets, and its inboxes grow meanwhile.
#[derive(LogicBlock, Default)]
pub struct Sender {
    pub clock: Signal<In, Clock>,
    pub now: Signal<In, Bits<TICK_BITS>>,
    pub draw: Signal<In, Bits<16>>,
    pub settings: Signal<In, SpraySettings>,
    pub unpaused: Signal<In, Bits<TICK_BITS>>,
    pub last_unpaired: Signal<In, Bits<TICK_BITS>>,
    pub new_feedback: Signal<In, NewFeedback>,
    pub has_feedback: Signal<In, Bit>,
    pub feedback: Signal<In, Errand>,
    pub feedback_taken: Signal<Out, Bit>,
    pub has_call: Signal<In, Bit>,
    pub call: Signal<In, Errand>,
    pub call_taken: Signal<Out, Bit>,
    pub chore: Signal<In, Chore>,
    pub chore_taken: Signal<Out, Bit>,
    pub sending: Signal<Out, Sending>,
    pub outbox_has_room: Signal<In, Bit>,
    pub oldest: Signal<Out, Bits<CELL>>,
    pub oldest_is_queued: Signal<In, Bit>,
    pub passed: Signal<Out, Handover>,
    pub may_pass: Signal<In, Bit>,
    pub freed: Signal<Out, Handover>,
    pub notice: Signal<Out, Notice>,
    /// An errand gives two at most.
    pub order: Signal<Out, Order>,
    pub may_order: Signal<In, Bit>,
    pub counted: Signal<Out, Counted>,
    pub inspection: Signal<Out, Inspection>,
    pub asked: Signal<In, PathPlace>,
    pub tallied: Signal<Out, Passed>,
    pub events: Signal<Out, SenderEvents>,
    pub busy: Signal<Out, Bit>,
    long_wait: Const<16, { LONG_WAIT as u64 }>,
    agenda: agenda::Agenda,
    sequencer: sequencer::Sequencer,
    life: life::Life,
    backlog: backlog::Backlog,
    stream: stream::Stream,
    paths: paths::Paths,
    tally: Tally,
    told: Ram<Told, TICKET>,
    is_intact: DFF<Bit>,
    tick: Signal<Local, Bits<16>>,
    errand: Signal<Local, Errand>,
    doing: Signal<Local, Doing>,
    has_frame: Signal<Local, Bit>,
    new_ticket: Signal<Local, Ticket>,
    ticket: Signal<Local, Ticket>,
    errand_ticket: Signal<Local, Bits<TICKET>>,
    node: Signal<Local, Node>,
    place: Signal<Local, PathPlace>,
    held: DFF<Bits<16>>,
    stamped: Delay<Sending, 2>,
    passing: DFF<Handover>,
    freeing: DFF<Handover>,
    happened: DFF<SenderEvents>,
    pair_state: Signal<Local, PairState>,
    path_state: Signal<Local, PathState>,
}

impl Sender {
    pub fn new(sizes: Sizes) -> Self {
        let bits = pair_bits(sizes);
        Self {
            agenda: agenda::Agenda::new(bits),
            life: life::Life::new(bits),
            backlog: backlog::Backlog::new(sizes),
            stream: stream::Stream::new(bits),
            paths: paths::Paths::new(bits),
            tally: Tally::new(bits),
            ..Default::default()
        }
    }
}

impl Logic for Sender {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, agenda, sequencer, life, backlog, stream, paths, tally, told);
        clock!(self, clock, is_intact, held, stamped, passing, freeing, happened);
        self.tick.next = self.now.val().get_bits::<16>(0);
        self.errand.next = self.sequencer.errand.val();
        self.doing.next = self.sequencer.doing.val();
        self.has_frame.next = self.stream.needs_repair.val()
            || (self.life.phase.val() == Phase::Spraying
                && self.backlog.stock.val().has_waiting
                && self.stream.is_open.val());

        self.agenda.now.next = self.tick.val();
        self.agenda.has_feedback.next = self.has_feedback.val();
        self.agenda.feedback.next = self.feedback.val();
        self.feedback_taken.next = self.agenda.feedback_taken.val();
        self.agenda.has_call.next = self.has_call.val();
        self.agenda.call.next = self.call.val();
        self.call_taken.next = self.agenda.call_taken.val();
        self.agenda.chore.next = self.chore.val();
        self.chore_taken.next = self.agenda.chore_taken.val();
        self.agenda.may_begin.next = self.sequencer.is_idle.val() && self.may_order.val();
        self.agenda.outbox_has_room.next = self.outbox_has_room.val();
        self.agenda.focus.next = self.sequencer.focus.val();
        self.agenda.errand.next = self.errand.val();
        self.agenda.applies.next = self.doing.val().applies;
        self.agenda.finishes.next = self.sequencer.finishes.val();
        self.agenda.exists.next = self.life.phase.val() != Phase::Vacant;
        self.agenda.has_frame.next = self.has_frame.val();
        self.agenda.has_timer.next = self.life.has_timer.val();
        self.counted.next = self.agenda.counted.val();

        self.sequencer.begins.next = self.agenda.begins.val();
        self.sequencer.offer.next = self.agenda.offer.val();
        self.sequencer.is_at_hand.next = self.agenda.is_at_hand.val();
        self.sequencer.may_send.next = self.agenda.may_send.val();
        self.sequencer.readings.next.wish = self.life.wish.val();
        self.sequencer.readings.next.wished = self.life.wished.val();
        self.sequencer.readings.next.would_learn =
            self.life.would_learn.val() && self.stream.is_news.val();
        self.sequencer.readings.next.would_start = self.life.would_start.val();
        self.sequencer.readings.next.releases = self.stream.releases.val();
        self.sequencer.readings.next.has_frame = self.has_frame.val();
        self.sequencer.readings.next.needs_repair = self.stream.needs_repair.val();
        self.sequencer.readings.next.oldest_is_queued = self.oldest_is_queued.val();
        self.sequencer.gates.next.paths_are_busy = self.paths.busy.val();
        self.sequencer.gates.next.can_choose = self.paths.can_choose.val();
        self.sequencer.gates.next.can_tally = self.tally.is_ready.val();
        self.sequencer.gates.next.may_pass = self.may_pass.val();

        self.told.write.next = self.new_feedback.val().valid;
        self.told.write_address.next = self.new_feedback.val().ticket;
        self.told.write_data.next = self.new_feedback.val().told;
        self.told.read_address.next = self.errand.val().ticket;
        self.is_intact.d.next = self.told.read_data.val().epoch == self.errand.val().epoch;

        self.life.now.next = self.now.val();
        self.life.draw.next = self.draw.val();
        self.life.settings.next = self.settings.val();
        self.life.unpaused.next = self.unpaused.val();
        self.life.last_unpaired.next = self.last_unpaired.val();
        self.life.focus.next = self.sequencer.focus.val();
        self.life.doing.next = self.doing.val();
        self.life.errand.next = self.errand.val();
        self.life.stock.next = self.backlog.stock.val();
        self.life.is_stalled.next = self.stream.is_stalled.val();
        self.life.is_unanswered.next = self.stream.is_unanswered.val();
        self.life.is_intact.next = self.is_intact.q.val();
        self.notice.next = self.life.notice.val();
        self.order.next = self.life.order.val();

        self.new_ticket.next.path = self.paths.number.val();
        self.new_ticket.next.generation = self.paths.path.val().generation;
        self.new_ticket.next.sent = self.paths.path.val().sent;
        self.backlog.new_trip.next.ticket = self.new_ticket.val();
        self.backlog.new_trip.next.time = self.tick.val();
        self.backlog.focus.next = self.sequencer.focus.val();
        self.backlog.doing.next = self.doing.val();
        self.backlog.errand.next = self.errand.val();
        self.backlog.on_oldest.next = self.sequencer.on_oldest.val();
        self.oldest.next = self.backlog.oldest.val();

        self.stream.now.next = self.tick.val();
        self.stream.silence.next = self.settings.val().silence;
        self.stream.focus.next = self.sequencer.focus.val();
        self.stream.doing.next = self.doing.val();
        self.stream.wished.next = self.life.wished.val();
        self.stream.stock.next = self.backlog.stock.val();
        self.stream.feedback.next = self.told.read_data.val().feedback;
        self.stream.flight.next = self.paths.flight.val();
        self.stream.echoed.next = self.paths.echoed.val();
        self.stream.sent_at.next = self.backlog.trip.val().time;
        self.stream.has_passed.next = self.paths.has_passed.val();

        self.ticket.next = self.backlog.trip.val().ticket;
        self.errand_ticket.next = self.errand.val().ticket;
        if self.errand.val().job == Job::Inspect {
            self.ticket.next.path = self.errand_ticket.val().get_bits::<PATH>(0);
        }
        self.paths.ticket.next = self.ticket.val();
        self.paths.draw.next = self.draw.val();
        self.paths.focus.next = self.sequencer.focus.val();
        self.paths.refocused.next = self.sequencer.refocused.val();
        self.paths.doing.next = self.doing.val();
        self.paths.units.next = self.backlog.frame.val().units;
        self.paths.echoes.next = self.told.read_data.val().echoes;

        self.node.next = self.backlog.frame.val().node;
        self.held.d.next = self.tick.val() - self.backlog.frame.val().came;
        self.stamped.d.next.valid = self.doing.val().stamps;
        self.stamped.d.next.head = self.node.val().head;
        self.stamped.d.next.priority = self.node.val().priority;
        self.stamped.d.next.port = self.paths.path.val().port;
        self.stamped.d.next.path = self.paths.number.val();
        self.stamped.d.next.sent = self.paths.path.val().sent;
        self.stamped.d.next.epoch = self.life.epoch.val();
        self.stamped.d.next.time = self.tick.val();
        self.stamped.d.next.urgent = self.sequencer.on_oldest.val();
        self.place.next.pair = self.sequencer.focus.val().pair;
        self.place.next.path = self.paths.number.val();
        self.tally.passage.next.place = self.place.val();
        self.tally.passage.next.units = self.backlog.frame.val().units;
        self.tally.passage.next.counts = self.doing.val().stamps;
        self.tally.passage.next.clears_pair = self.doing.val().closes;
        if self.sequencer.on_oldest.val() {
            self.stamped.d.next.sequence = self.stream.oldest.val();
            self.stamped.d.next.marks = false;
            self.tally.passage.next.held = 0.into();
        } else {
            self.stamped.d.next.sequence =
                self.stream.oldest.val() + bit_cast::<16, 10>(self.backlog.stock.val().kept_frames);
            self.stamped.d.next.marks = self.backlog.is_in_the_way.val()
                && self.stream.is_under_way.val()
                && self.held.q.val() > self.long_wait.val();
            self.tally.passage.next.held = self.held.q.val();
        }
        // By now the stream knows whether that frame has filled its window.
        self.sending.next = self.stamped.q.val();
        self.sending.next.urgent = self.stamped.q.val().urgent
            || (self.stream.is_window_small.val() && !self.stream.is_open.val());
        self.tally.asked.next = self.asked.val();
        self.tallied.next = self.tally.answer.val();

        self.passing.d.next = 0.into();
        self.passing.d.next.valid = self.doing.val().passes || self.sequencer.bypasses.val();
        self.passing.d.next.node = self.node.val();
        if !self.errand.val().exists {
            self.passing.d.next.node = self.errand.val().node;
        }
        self.passed.next = self.passing.q.val();
        self.freeing.d.next = 0.into();
        self.freeing.d.next.valid = self.doing.val().frees;
        self.freeing.d.next.node = self.node.val();
        self.freed.next = self.freeing.q.val();

        self.pair_state.next = 0.into();
        self.pair_state.next.phase = self.life.phase.val();
        self.pair_state.next.window = self.stream.allowance.val();
        self.pair_state.next.round_trip = self.stream.round_trip.val();
        self.pair_state.next.kept = self.backlog.stock.val().kept_units;
        self.pair_state.next.waiting = self.backlog.stock.val().waiting_units;
        self.path_state.next = 0.into();
        self.path_state.next.port = self.paths.path.val().port;
        self.path_state.next.late = self.paths.path.val().late;
        self.path_state.next.repairs = self.paths.path.val().repairs;
        self.inspection.next.pair = self.pair_state.val();
        self.inspection.next.path = self.path_state.val();
        self.inspection.next.valid = self.sequencer.inspects.val();

        self.happened.d.next.sprayed = self.doing.val().stamps;
        self.happened.d.next.repair = self.doing.val().blames;
        self.happened.d.next.fallback =
            self.doing.val().acts && self.life.wished.val() == Wish::Abandon;
        self.happened.d.next.abandoned =
            self.doing.val().frees && self.sequencer.is_abandoning.val();
        self.happened.d.next.stray = self.life.is_stray.val();
        self.events.next = self.happened.q.val();
        self.busy.next = self.agenda.busy.val() || !self.sequencer.is_idle.val();
    }
}
