use heddle_abi::Sizes;
use heddle_abi::spray::UNIT_BYTES;
use heddle_abi::spray::sender::{ANSWER_UNITS, SHARED};
use rust_hdl::prelude::*;

use super::items::{Call, Duty, Errand, Found, Job, PAIR, Parcel, Task};
use crate::abi::{Kind, TICK_BITS};
use crate::frame::{Node, Seal};
use crate::parts::{Const, Fifo, Parameter, ShortFifo, Style};

/// More than the messages, and the frames on their way, that can join a crowded inbox.
const SPARE: usize = 256;

/// Queues each call for the sender or the receiver, and never stalls. A frame always finds room, as it
/// holds a cell. Feedback has a short queue of its own, and is lost if that is full.
#[derive(LogicBlock, Default)]
pub struct Inboxes {
    pub clock: Signal<In, Clock>,
    pub now: Signal<In, Bits<TICK_BITS>>,
    pub call: Signal<In, Call>,
    pub found: Signal<In, Found>,
    pub has_errand: Signal<Out, Bit>,
    pub errand: Signal<Out, Errand>,
    pub errand_taken: Signal<In, Bit>,
    pub has_feedback: Signal<Out, Bit>,
    pub feedback: Signal<Out, Errand>,
    pub feedback_taken: Signal<In, Bit>,
    pub has_task: Signal<Out, Bit>,
    pub task_head: Signal<Out, Task>,
    pub task_taken: Signal<In, Bit>,
    /// For another message.
    pub has_room: Signal<Out, Bit>,
    /// The host port must take in no more frames.
    pub is_crowded: Signal<Out, Bit>,
    /// A message had no pair.
    pub is_stray: Signal<Out, Bit>,
    most_errands: Parameter<14>,
    shared_span: Const<TICK_BITS, { SHARED as u64 }>,
    last_of_answer: Const<14, { ANSWER_UNITS as u64 * UNIT_BYTES as u64 - 1 }>,
    seal: Signal<Local, Seal>,
    node: Signal<Local, Node>,
    last_byte: Signal<Local, Bits<14>>,
    parcel: Signal<Local, Parcel>,
    is_data: Signal<Local, Bit>,
    is_message: Signal<Local, Bit>,
    /// These two are of the NIC's last data.
    last_peer: DFF<Bits<{ PAIR + 1 }>>,
    last_time: DFF<Bits<TICK_BITS>>,
    peer: Signal<Local, Bits<{ PAIR + 1 }>>,
    /// When it last sent data to another peer than that.
    changed_at: DFF<Bits<TICK_BITS>>,
    since_change: Signal<Local, Bits<TICK_BITS>>,
    new_errand: DFF<Errand>,
    new_task: DFF<Task>,
    for_sender: DFF<Bit>,
    for_feedback: DFF<Bit>,
    for_receiver: DFF<Bit>,
    stray: DFF<Bit>,
    errands: Fifo<Errand>,
    feedbacks: ShortFifo<Errand, 5>,
    tasks: Fifo<Task>,
    left: DFF<Bit>,
    message_left: DFF<Bit>,
    message_came: Signal<Local, Bit>,
    level: DFF<Bits<14>>,
    messages: DFF<Bits<8>>,
    crowded: DFF<Bit>,
}

impl Inboxes {
    pub fn new(sizes: Sizes) -> Self {
        let errand_bits = usize::from(sizes.cell_bits).max(clog2(2 * SPARE));
        Self {
            most_errands: Parameter::new((1 << errand_bits) - SPARE),
            errands: Fifo::new(Style::Ultra, errand_bits),
            tasks: Fifo::new(Style::Ultra, sizes.cell_bits.into()),
            ..Default::default()
        }
    }
}

impl Logic for Inboxes {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, new_errand, new_task, for_sender, for_feedback, for_receiver, stray);
        clock!(self, clock, errands, feedbacks, tasks, left, message_left, crowded);
        dff_setup!(self, clock, last_peer, last_time, changed_at, level, messages);
        self.seal.next = self.call.val().seal;
        self.node.next = self.call.val().node;
        self.last_byte.next = self.node.val().last_byte;
        self.is_data.next = self.call.val().valid
            && !self.call.val().is_from_nic
            && self.seal.val().kind == Kind::Data;
        self.is_message.next =
            self.call.val().valid && !self.call.val().is_from_nic && !self.is_data.val();

        self.peer.next = 0.into();
        if self.found.val().exists {
            self.peer.next = bit_cast::<{ PAIR + 1 }, PAIR>(self.found.val().pair) << 1 | 1;
        }
        if self.call.val().valid
            && self.call.val().is_from_nic
            && self.last_byte.val() > self.last_of_answer.val()
        {
            self.last_peer.d.next = self.peer.val();
            self.last_time.d.next = self.now.val();
            if self.peer.val() != self.last_peer.q.val() {
                self.changed_at.d.next = self.last_time.q.val();
            }
        }
        self.since_change.next = self.now.val() - self.changed_at.q.val();

        self.parcel.next.head = self.node.val().head;
        self.parcel.next.cells = self.call.val().cells;
        self.parcel.next.units = self.last_byte.val().get_bits::<8>(6) + 1;
        self.parcel.next.priority = self.node.val().priority;
        self.parcel.next.path = self.seal.val().path;
        self.parcel.next.came = self.now.val().get_bits::<16>(0);
        self.new_task.d.next.duty = Duty::Arrive;
        self.new_task.d.next.pair = self.found.val().pair;
        self.new_task.d.next.exists = self.found.val().exists;
        self.new_task.d.next.is_congested = self.call.val().is_congested;
        self.new_task.d.next.urgent = self.seal.val().urgent;
        self.new_task.d.next.parcel = self.parcel.val();
        self.new_task.d.next.epoch = self.seal.val().epoch;
        self.new_task.d.next.sequence = self.seal.val().sequence;
        self.new_task.d.next.sent = self.seal.val().sent;
        self.new_task.d.next.time = self.seal.val().time;
        self.for_receiver.d.next = self.is_data.val();

        self.new_errand.d.next.job = Job::Message;
        self.new_errand.d.next.time = self.seal.val().time;
        if self.call.val().is_from_nic {
            self.new_errand.d.next.job = Job::Frame;
            self.new_errand.d.next.time = self.parcel.val().came;
        } else if self.is_data.val() {
            self.new_errand.d.next.job = Job::Retire;
        }
        self.new_errand.d.next.pair = self.found.val().pair;
        self.new_errand.d.next.exists = self.found.val().exists;
        self.new_errand.d.next.was_opened = self.found.val().was_opened;
        self.new_errand.d.next.is_named = self.call.val().is_named;
        self.new_errand.d.next.is_shared = self.since_change.val() < self.shared_span.val();
        self.new_errand.d.next.node = self.node.val();
        self.new_errand.d.next.units = self.parcel.val().units;
        self.new_errand.d.next.kind = self.seal.val().kind;
        self.new_errand.d.next.epoch = self.seal.val().epoch;
        self.new_errand.d.next.ticket = self.seal.val().ticket;
        self.has_room.next = !self.messages.q.val().get_bit(7);
        self.for_sender.d.next = (self.call.val().valid && self.call.val().is_from_nic)
            || (self.found.val().exists
                && ((self.is_message.val() && self.seal.val().kind != Kind::Feedback)
                    || (self.is_data.val() && !self.call.val().is_named && self.has_room.val())));
        self.for_feedback.d.next = self.found.val().exists
            && self.is_message.val()
            && self.seal.val().kind == Kind::Feedback;
        self.stray.d.next = self.is_message.val() && !self.found.val().exists;
        self.is_stray.next = self.stray.q.val();

        self.errands.clear.next = false;
        self.errands.push.next = self.for_sender.q.val();
        self.errands.item.next = self.new_errand.q.val();
        self.errands.pop.next = self.errand_taken.val();
        self.has_errand.next = self.errands.valid.val();
        self.errand.next = self.errands.head.val();
        self.feedbacks.clear.next = false;
        self.feedbacks.push.next = self.for_feedback.q.val() && !self.feedbacks.level.val().all();
        self.feedbacks.item.next = self.new_errand.q.val();
        self.feedbacks.pop.next = self.feedback_taken.val();
        self.has_feedback.next = self.feedbacks.valid.val();
        self.feedback.next = self.feedbacks.head.val();
        self.tasks.clear.next = false;
        self.tasks.push.next = self.for_receiver.q.val();
        self.tasks.item.next = self.new_task.q.val();
        self.tasks.pop.next = self.task_taken.val();
        self.has_task.next = self.tasks.valid.val();
        self.task_head.next = self.tasks.head.val();

        self.left.d.next = self.errand_taken.val();
        self.message_left.d.next =
            self.errand_taken.val() && self.errands.head.val().job != Job::Frame;
        self.message_came.next =
            self.for_sender.q.val() && self.new_errand.q.val().job != Job::Frame;
        self.level.d.next = self.level.q.val()
            + bits::<14>(0).replace_bit(0, self.for_sender.q.val())
            - bits::<14>(0).replace_bit(0, self.left.q.val());
        self.messages.d.next = self.messages.q.val()
            + bits::<8>(0).replace_bit(0, self.message_came.val())
            - bits::<8>(0).replace_bit(0, self.message_left.q.val());
        self.crowded.d.next = self.level.q.val() >= self.most_errands.val();
        self.is_crowded.next = self.crowded.q.val();
    }
}
