use rust_hdl::prelude::*;

use super::decoder::Target;
use super::line::Message;
use crate::abi::{EPOCH_BITS, Envelope, FLOW_BITS, Operation, PAYLOAD, Record, Slot};
use crate::access::{self, Access};
use crate::parts::{Delay, ShortFifo};
use crate::spray::PairAnswer;

/// Turns what the tables answer into events, leaving out empty slots, unchanged records and
/// vacant pairs.
#[derive(LogicBlock, Default)]
pub struct Answers {
    pub clock: Signal<In, Clock>,
    pub running: Signal<In, Bit>,
    /// These two hold while anything is `pending`.
    pub operation: Signal<In, Operation>,
    pub target: Signal<In, Target>,
    pub epoch: Signal<In, Bits<EPOCH_BITS>>,
    /// A read that has been granted.
    pub asked: Signal<In, Access>,
    pub slot: Signal<In, Slot>,
    pub record: Signal<In, Record>,
    pub entry: Signal<In, Bits<PAYLOAD>>,
    pub pair: Signal<In, PairAnswer>,
    /// Enough for one more read, beside those on their way.
    pub have_room: Signal<Out, Bit>,
    pub pending: Signal<Out, Bit>,
    pub valid: Signal<Out, Bit>,
    pub head: Signal<Out, Message>,
    pub pop: Signal<In, Bit>,
    late_index: Delay<Bits<FLOW_BITS>, { access::LATENCY }>,
    /// One bit for each clock of the tables' latency.
    reading: DFF<Bits<{ access::LATENCY }>>,
    previous_epoch: DFF<Bits<EPOCH_BITS>>,
    envelope: Signal<Local, Envelope>,
    wanted: Signal<Local, Bit>,
    answered: DFF<Bit>,
    answer: DFF<Message>,
    events: ShortFifo<Message, 5>,
}

// The kernel cannot name it.
const _: () = assert!(access::LATENCY == 6);

impl Logic for Answers {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, late_index, reading, previous_epoch, answered, answer, events);
        self.late_index.d.next = self.asked.val().index;
        self.reading.d.next = (self.reading.q.val() << 1).replace_bit(0, self.asked.val().read);
        self.previous_epoch.d.next = self.epoch.val() - 1;

        self.envelope.next.operation = self.operation.val();
        self.envelope.next.index = bit_cast::<24, FLOW_BITS>(self.late_index.q.val());
        self.envelope.next.count = 1.into();
        self.answer.d.next.envelope = self.envelope.val();
        self.answer.d.next.unused = 0.into();
        match self.target.val() {
            Target::Slots => {
                self.answer.d.next.payload =
                    bit_cast::<PAYLOAD, { Slot::BITS }>(self.slot.val().into());
                self.wanted.next = self.slot.val().valid;
            }
            Target::Records => {
                self.answer.d.next.payload =
                    bit_cast::<PAYLOAD, { Record::BITS }>(self.record.val().into());
                self.wanted.next = self.operation.val() == Operation::ReadRecords
                    || self.record.val().epoch == self.epoch.val()
                    || self.record.val().epoch == self.previous_epoch.q.val();
            }
            Target::Pairs => {
                self.answer.d.next.payload = self.pair.val().payload;
                self.wanted.next = self.pair.val().is_wanted;
            }
            _ => {
                self.answer.d.next.payload = self.entry.val();
                self.wanted.next = true;
            }
        }
        self.answered.d.next = self.reading.q.val().get_bit(5) && self.wanted.val();
        if !self.running.val() {
            self.reading.d.next = 0.into();
            self.answered.d.next = false;
        }

        self.events.clear.next = !self.running.val();
        self.events.push.next = self.answered.q.val();
        self.events.item.next = self.answer.q.val();
        self.events.pop.next = self.pop.val();
        self.valid.next = self.events.valid.val();
        self.head.next = self.events.head.val();
        self.have_room.next = !self.events.level.val().get_bit(4);
        self.pending.next =
            self.reading.q.val().any() || self.answered.q.val() || self.events.valid.val();
    }
}
