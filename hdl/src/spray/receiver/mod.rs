//! The receiving end of every pair: it restores the order, and tells the sender what it sees.

mod echoes;
mod rings;
mod sequencer;
mod stream;

use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use super::alarms::Alarms;
use super::items::{Duty, Order, Parcel, PathPlace, Report, Task, pair_bits};
use super::tally::Tally;
use crate::abi::{Passed, SpraySettings};
use crate::bundle::bundle;
use crate::frame::{CELL, GivenUp, Handover, Node};
use crate::parts::ShortFifo;
use rings::PLACE;
use sequencer::Doing;

bundle! {
    /// What the receiver counts in one clock.
    struct ReceiverEvents {
        stray: bool,
        duplicate: bool,
        discard: bool,
    }
}

/// Works on one pair at a time: the sender's orders first, then arrivals and alarms in turn. It waits
/// for room in its outlets, and its inbox grows meanwhile.
#[derive(LogicBlock, Default)]
pub struct Receiver {
    pub clock: Signal<In, Clock>,
    pub now: Signal<In, Bits<16>>,
    pub draw: Signal<In, Bits<16>>,
    pub settings: Signal<In, SpraySettings>,
    pub has_arrival: Signal<In, Bit>,
    pub arrival: Signal<In, Task>,
    pub arrival_taken: Signal<Out, Bit>,
    /// There is room for three after `may_order` falls.
    pub order: Signal<In, Order>,
    pub may_order: Signal<Out, Bit>,
    pub delivers: Signal<Out, Bit>,
    pub delivered: Signal<Out, Bits<CELL>>,
    pub may_deliver: Signal<In, Bit>,
    pub discarded: Signal<Out, Handover>,
    pub may_discard: Signal<In, Bit>,
    pub given_up: Signal<Out, GivenUp>,
    pub report: Signal<Out, Report>,
    pub asked: Signal<In, PathPlace>,
    pub tallied: Signal<Out, Passed>,
    pub events: Signal<Out, ReceiverEvents>,
    pub busy: Signal<Out, Bit>,
    orders: ShortFifo<Order, 3>,
    alarms: Alarms,
    alarm_went_last: DFF<Bit>,
    takes_alarm: Signal<Local, Bit>,
    sequencer: sequencer::Sequencer,
    stream: stream::Stream,
    rings: rings::Rings,
    echoes: echoes::Echoes,
    tally: Tally,
    current: Signal<Local, Task>,
    doing: Signal<Local, Doing>,

    /// The frame in hand, and its place in the ring.
    parcel: DFF<Parcel>,
    place: DFF<Bits<PLACE>>,
    path: Signal<Local, PathPlace>,
    arrived: Signal<Local, Parcel>,
    node: Signal<Local, Node>,
    leaving: DFF<Parcel>,
    was_delivered: DFF<Bit>,
    was_discarded: DFF<Bit>,
    happened: DFF<ReceiverEvents>,
}

impl Receiver {
    pub fn new(sizes: Sizes) -> Self {
        let bits = pair_bits(sizes);
        Self {
            alarms: Alarms::new(bits),
            stream: stream::Stream::new(bits),
            rings: rings::Rings::new(sizes),
            echoes: echoes::Echoes::new(bits),
            tally: Tally::new(bits),
            ..Default::default()
        }
    }
}

impl Logic for Receiver {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, orders, alarms, sequencer, stream, rings, echoes, tally, leaving);
        clock!(self, clock, was_delivered, was_discarded, happened);
        dff_setup!(self, clock, alarm_went_last, parcel, place);
        self.current.next = self.sequencer.current.val();
        self.doing.next = self.sequencer.doing.val();
        self.orders.clear.next = false;
        self.orders.push.next = self.order.val().valid;
        self.orders.item.next = self.order.val();
        self.may_order.next = !self.orders.level.val().get_bit(2);

        self.takes_alarm.next =
            self.alarms.rings.val() && !(self.has_arrival.val() && self.alarm_went_last.q.val());
        self.sequencer.begins.next =
            self.orders.valid.val() || self.alarms.rings.val() || self.has_arrival.val();
        // What a task does not use may be anything.
        self.sequencer.offer.next = self.arrival.val();
        self.sequencer.is_at_hand.next = false;
        self.orders.pop.next = false;
        self.alarms.taken.next = false;
        self.arrival_taken.next = false;
        if self.orders.valid.val() {
            self.sequencer.offer.next.duty = Duty::Open;
            if self.orders.head.val().closes {
                self.sequencer.offer.next.duty = Duty::Close;
            }
            self.sequencer.offer.next.pair = self.orders.head.val().pair;
            self.sequencer.offer.next.exists = true;
            self.sequencer.offer.next.epoch = self.orders.head.val().epoch;
            self.sequencer.offer.next.time = self.orders.head.val().time;
            self.orders.pop.next = self.sequencer.is_idle.val();
        } else if self.takes_alarm.val() {
            self.sequencer.offer.next.duty = Duty::Visit;
            self.sequencer.offer.next.pair = self.alarms.ringing.val();
            self.alarms.taken.next = self.sequencer.is_idle.val();
        } else {
            self.sequencer.is_at_hand.next =
                self.arrival.val().pair == self.sequencer.focus.val().pair;
            self.arrival_taken.next = self.sequencer.is_idle.val() && self.has_arrival.val();
        }
        if self.sequencer.is_idle.val() {
            self.alarm_went_last.d.next = self.takes_alarm.val();
            self.parcel.d.next = self.arrival.val().parcel;
            self.place.d.next = bit_cast::<PLACE, 16>(self.arrival.val().sequence);
        }
        if self.doing.val().unparks {
            self.parcel.d.next = self.rings.parked.val();
        }
        if self.doing.val().delivers || self.doing.val().flushes {
            self.place.d.next = self.place.q.val() + 1;
        }

        self.sequencer.readings.next.is_ours = self.stream.is_ours.val();
        self.sequencer.readings.next.is_new = self.stream.is_new.val();
        self.sequencer.readings.next.is_next = self.stream.is_next.val();
        self.sequencer.readings.next.has_early = self.rings.has_early.val();
        self.sequencer.readings.next.may_hold = self.rings.may_hold.val();
        self.sequencer.readings.next.is_parked = self.rings.is_parked.val();
        self.sequencer.readings.next.has_waited_in_vain = self.stream.has_waited_in_vain.val();
        self.sequencer.may_deliver.next = self.may_deliver.val() && self.tally.is_ready.val();
        self.sequencer.may_discard.next = self.may_discard.val();
        self.sequencer.can_tally.next = self.tally.is_ready.val();
        self.stream.now.next = self.now.val();
        self.stream.draw.next = self.draw.val();
        self.stream.silence.next = self.settings.val().silence;
        self.stream.focus.next = self.sequencer.focus.val();
        self.stream.doing.next = self.sequencer.doing.val();
        self.stream.current.next = self.sequencer.current.val();
        self.stream.parcel.next = self.parcel.q.val();
        self.stream.has_early.next = self.rings.has_early.val();
        self.stream.is_parked.next = self.rings.is_parked.val();
        self.rings.limit.next = self.settings.val().early_limit;
        self.rings.focus.next = self.sequencer.focus.val();
        self.rings.doing.next = self.sequencer.doing.val();
        self.rings.place.next = self.place.q.val();
        self.rings.parcel.next = self.parcel.q.val();
        self.alarms.now.next = self.now.val();
        self.alarms.sets.next = self.doing.val().decides;
        self.alarms.pair.next = self.sequencer.focus.val().pair;
        self.alarms.alarm.next = self.stream.alarm.val();

        self.arrived.next = self.current.val().parcel;
        self.path.next.pair = self.sequencer.focus.val().pair;
        self.path.next.path = self.arrived.val().path;
        self.echoes.place.next = self.path.val();
        self.echoes.sent.next = self.current.val().sent;
        self.echoes.late.next = self.stream.late.val();
        self.echoes.noted.next = self.stream.notes.val();
        self.echoes.clears.next = self.doing.val().shuts;
        self.report.next = self.stream.report.val();
        self.report.next.echoes = self.echoes.all.val();
        self.path.next.path = self.parcel.q.val().path;
        self.tally.passage.next.place = self.path.val();
        self.tally.passage.next.units = self.parcel.q.val().units;
        self.tally.passage.next.held = self.now.val() - self.parcel.q.val().came;
        self.tally.passage.next.counts = self.doing.val().delivers;
        self.tally.passage.next.clears_pair =
            self.doing.val().shuts && self.current.val().duty == Duty::Close;
        self.tally.asked.next = self.asked.val();
        self.tallied.next = self.tally.answer.val();

        self.leaving.d.next = self.parcel.q.val();
        self.was_delivered.d.next = self.doing.val().delivers;
        self.was_discarded.d.next = self.doing.val().discards;
        self.delivers.next = self.was_delivered.q.val();
        self.delivered.next = self.leaving.q.val().head;
        // Any length that takes the frame's cells will do to release them.
        self.node.next = 0.into();
        self.node.next.source = 1.into();
        self.node.next.head = self.leaving.q.val().head;
        self.node.next.last_byte = (bit_cast::<14, 6>(self.leaving.q.val().cells) << 8) - 1;
        self.discarded.next = 0.into();
        self.discarded.next.node = self.node.val();
        self.discarded.next.valid = self.was_discarded.q.val();
        self.given_up.next.priority = self.leaving.q.val().priority;
        self.given_up.next.cells = 0.into();
        if self.was_delivered.q.val() || self.was_discarded.q.val() {
            self.given_up.next.cells = self.leaving.q.val().cells;
        }

        self.happened.d.next.stray = self.doing.val().observes
            && self.current.val().duty == Duty::Arrive
            && !self.stream.is_ours.val();
        self.happened.d.next.duplicate = self.stream.notes.val() && !self.stream.is_new.val();
        self.happened.d.next.discard = (self.doing.val().discards
            && self.sequencer.is_flushing.val())
            || (self.stream.notes.val()
                && self.stream.is_new.val()
                && !self.stream.is_next.val()
                && !self.rings.may_hold.val());
        self.events.next = self.happened.q.val();
        self.busy.next = self.alarms.busy.val() || !self.sequencer.is_idle.val();
    }
}
