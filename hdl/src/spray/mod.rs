//! Adaptive routing: cards spray each frame over the best of 16 paths, and restore order at the far end.
//!
//! ```text
//! placement -> diverter -> directory -> inboxes -> sender -> outbox -> returns -> dispatcher
//!                                          |         `-> messenger -> fabric port
//!                                          `-> receiver -^
//!                                                  `-> recirculator -> classifier
//! ```
//!
//! No frame's bytes move: these blocks pass the numbers of cells.

mod alarms;
mod directory;
mod diverter;
mod inboxes;
mod inspector;
mod items;
mod messenger;
mod outbox;
mod per_pair;
mod receiver;
mod recirculator;
mod returns;
mod sender;
mod tally;
mod warden;

use heddle_abi::Sizes;
use heddle_abi::settings::SPRAY_ENTRY;
use rust_hdl::prelude::*;

use crate::abi::{CardSettings, SpraySettings};
use crate::admit::Placement;
use crate::bundle::bundle;
use crate::egress::DEPTH;
use crate::frame::{CELL, Descriptor, GivenUp, Offer, Verdict, Wrapping};
use crate::ingress::NewFeedback;
use crate::patch::Edited;
use crate::policy::{Setting, SettingBus};
use crate::priority::PRIORITY;
use crate::time::Time;
pub use inspector::{PairAnswer, PairQuestion};
pub use items::SprayEvents;

bundle! {
    /// What the pairs tell a port. The host port has no use for most of it.
    struct ToPort {
        enabled: bool,
        priority: Bits<PRIORITY>,
        given_up: GivenUp,
        wrapping: Wrapping,
        message: Offer,
        events: SprayEvents,
    }
}

bundle! {
    /// What a port tells the pairs.
    struct FromPort {
        feedback: NewFeedback,
        unwrapped: Descriptor,
        wrapped: bool,
        message_taken: bool,
        /// These two are of the sprayed priority's queue.
        is_paused: bool,
        depth: Bits<DEPTH>,
    }
}

/// Takes frames out of the stream of placements, and puts them back in their time. It never stalls that.
#[derive(LogicBlock, Default)]
pub struct Spray {
    pub clock: Signal<In, Clock>,
    pub current: Signal<In, Time>,
    pub bus: Signal<In, SettingBus>,
    pub card_settings: Signal<In, CardSettings>,
    pub descriptor: Signal<In, Descriptor>,
    pub verdict: Signal<In, Verdict>,
    pub placement: Signal<In, Placement>,
    pub edited: Signal<In, Edited>,
    pub dispatched: Signal<Out, Placement>,
    pub from_ports: [Signal<In, FromPort>; 2],
    pub to_ports: [Signal<Out, ToPort>; 2],
    /// An unwrapped frame whose turn has come.
    pub offer: Signal<Out, Descriptor>,
    pub accept: Signal<In, Bit>,
    /// The host port must take in no more frames.
    pub is_crowded: Signal<Out, Bit>,
    pub question: Signal<In, PairQuestion>,
    pub answer: Signal<Out, PairAnswer>,
    pub pairs: Signal<Out, Bits<{ CELL + 1 }>>,
    pub busy: Signal<Out, Bit>,
    settings: Setting<SpraySettings>,
    warden: warden::Warden,
    diverter: diverter::Diverter,
    directory: directory::Directory,
    inboxes: inboxes::Inboxes,
    sender: sender::Sender,
    outbox: outbox::Outbox,
    receiver: receiver::Receiver,
    recirculator: recirculator::Recirculator,
    returns: returns::Returns,
    messenger: messenger::Messenger,
    inspector: inspector::Inspector,
    host: Signal<Local, FromPort>,
    fabric: Signal<Local, FromPort>,
    to_port: Signal<Local, ToPort>,
    tick: Signal<Local, Bits<16>>,
    closes: Signal<Local, Bit>,
    happened: DFF<SprayEvents>,
}

impl Spray {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            settings: Setting::new(SPRAY_ENTRY),
            warden: warden::Warden::new(sizes),
            directory: directory::Directory::new(sizes),
            inboxes: inboxes::Inboxes::new(sizes),
            sender: sender::Sender::new(sizes),
            outbox: outbox::Outbox::new(sizes),
            receiver: receiver::Receiver::new(sizes),
            recirculator: recirculator::Recirculator::new(sizes),
            returns: returns::Returns::new(sizes),
            messenger: messenger::Messenger::new(sizes),
            ..Default::default()
        }
    }
}

impl Logic for Spray {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, settings, warden, diverter, directory, inboxes, sender, outbox);
        clock!(self, clock, receiver, recirculator, returns, messenger, inspector, happened);
        self.settings.bus.next = self.bus.val();
        self.host.next = self.from_ports[0].val();
        self.fabric.next = self.from_ports[1].val();
        self.tick.next = bit_cast::<16, 28>(self.current.val().ticks);
        self.closes.next = self.sender.order.val().valid && self.sender.order.val().closes;
        self.pairs.next = self.directory.in_use.val();

        self.warden.current.next = self.current.val();
        self.warden.settings.next = self.settings.is.val();
        self.warden.forgets.next =
            self.bus.val().swaps || self.closes.val() || self.directory.is_unpaired.val();
        self.warden.is_paused.next = self.fabric.val().is_paused;
        self.warden.has_pairs.next = self.directory.in_use.val().any();
        self.warden.takes_frame.next =
            self.diverter.call.val().valid && self.diverter.call.val().is_from_nic;
        self.warden.gives_frame.next = self.returns.is_done.val();
        self.warden.inspection.next = self.inspector.chore.val();
        self.warden.contest.next = self.directory.chore.val();
        self.warden.taken.next = self.sender.chore_taken.val();

        self.diverter.settings.next = self.settings.is.val();
        self.diverter.is_active.next = self.warden.is_active.val();
        self.diverter.has_room.next = self.inboxes.has_room.val();
        self.diverter.depth.next = self.host.val().depth;
        self.diverter.descriptor.next = self.descriptor.val();
        self.diverter.verdict.next = self.verdict.val();
        self.diverter.placement.next = self.placement.val();

        self.directory.now.next = self.tick.val();
        self.directory.addresses.next = self.diverter.addresses.val();
        self.directory.call.next = self.diverter.call.val();
        self.directory.closes.next = self.closes.val();
        self.directory.closed.next = self.sender.order.val().pair;
        self.directory.addressee.next = self.messenger.addressee.val();
        self.directory.inspected.next = self.inspector.place.val().pair;
        self.directory.chore_taken.next = self.warden.contest_taken.val();
        self.directory.counted.next = self.sender.counted.val();

        self.inboxes.now.next = self.current.val().ticks;
        self.inboxes.call.next = self.directory.answered.val();
        self.inboxes.found.next = self.directory.found.val();
        self.inboxes.errand_taken.next = self.sender.call_taken.val();
        self.inboxes.feedback_taken.next = self.sender.feedback_taken.val();
        self.inboxes.task_taken.next = self.receiver.arrival_taken.val();
        self.is_crowded.next = self.inboxes.is_crowded.val();

        self.sender.now.next = self.current.val().ticks;
        self.sender.draw.next = self.warden.draw.val().get_bits::<16>(0);
        self.sender.settings.next = self.settings.is.val();
        self.sender.unpaused.next = self.warden.unpaused.val();
        self.sender.last_unpaired.next = self.warden.last_unpaired.val();
        self.sender.new_feedback.next = self.fabric.val().feedback;
        self.sender.has_feedback.next = self.inboxes.has_feedback.val();
        self.sender.feedback.next = self.inboxes.feedback.val();
        self.sender.has_call.next = self.inboxes.has_errand.val();
        self.sender.call.next = self.inboxes.errand.val();
        self.sender.chore.next = self.warden.chore.val();
        self.sender.outbox_has_room.next = self.outbox.has_room.val();
        self.sender.oldest_is_queued.next = self.outbox.is_queued[0].val();
        self.sender.may_pass.next = self.returns.may_pass.val();
        self.sender.may_order.next = self.receiver.may_order.val();
        self.sender.asked.next = self.inspector.place.val();

        self.outbox.edited.next = self.edited.val();
        self.outbox.sending.next = self.sender.sending.val();
        self.outbox.copy_taken.next = self.returns.copy_taken.val();
        self.outbox.wrapped.next = self.fabric.val().wrapped;
        self.outbox.heads[0].next = self.sender.oldest.val();
        self.outbox.heads[1].next = self.returns.next_freed.val();

        self.receiver.now.next = self.tick.val();
        self.receiver.draw.next = self.warden.draw.val().get_bits::<16>(16);
        self.receiver.settings.next = self.settings.is.val();
        self.receiver.has_arrival.next = self.inboxes.has_task.val();
        self.receiver.arrival.next = self.inboxes.task_head.val();
        self.receiver.order.next = self.sender.order.val();
        self.receiver.may_deliver.next = self.recirculator.has_room.val();
        self.receiver.may_discard.next = self.returns.may_discard.val();
        self.receiver.asked.next = self.inspector.place.val();

        self.recirculator.unwrapped.next = self.fabric.val().unwrapped;
        self.recirculator.delivers.next = self.receiver.delivers.val();
        self.recirculator.delivered.next = self.receiver.delivered.val();
        self.recirculator.accept.next = self.accept.val();
        self.offer.next = self.recirculator.offer.val();

        self.returns.undiverted.next = self.diverter.undiverted.val();
        self.returns.has_copy.next = self.outbox.has_copy.val();
        self.returns.copy.next = self.outbox.copy.val();
        self.returns.passed.next = self.sender.passed.val();
        self.returns.freed.next = self.sender.freed.val();
        self.returns.is_queued.next = self.outbox.is_queued[1].val();
        self.returns.discarded.next = self.receiver.discarded.val();
        self.dispatched.next = self.returns.dispatched.val();

        self.messenger.card_settings.next = self.card_settings.val();
        self.messenger.probe_beats.next = self.settings.is.val().probe_beats;
        self.messenger.is_paused.next = self.fabric.val().is_paused;
        self.messenger.report.next = self.receiver.report.val();
        self.messenger.notice.next = self.sender.notice.val();
        self.messenger.addresses.next = self.directory.addressed.val();
        self.messenger.taken.next = self.fabric.val().message_taken;

        self.inspector.question.next = self.question.val();
        self.inspector.key.next = self.directory.inspected_key.val();
        self.inspector.sent.next = self.sender.tallied.val();
        self.inspector.received.next = self.receiver.tallied.val();
        self.inspector.taken.next = self.warden.inspection_taken.val();
        self.inspector.inspection.next = self.sender.inspection.val();
        self.answer.next = self.inspector.answer.val();

        self.happened.d.next.sprayed = self.sender.events.val().sprayed;
        self.happened.d.next.repair = self.sender.events.val().repair;
        self.happened.d.next.message = self.messenger.sent.val();
        self.happened.d.next.fallback = self.sender.events.val().fallback;
        self.happened.d.next.abandoned = self.sender.events.val().abandoned;
        self.happened.d.next.unpaired = self.directory.is_unpaired.val();
        self.happened.d.next.strays = bits::<2>(0).replace_bit(0, self.inboxes.is_stray.val())
            + bits::<2>(0).replace_bit(0, self.sender.events.val().stray)
            + bits::<2>(0).replace_bit(0, self.receiver.events.val().stray);
        self.happened.d.next.duplicate = self.receiver.events.val().duplicate;
        self.happened.d.next.discard = self.receiver.events.val().discard;
        self.to_port.next = 0.into();
        self.to_port.next.enabled = self.settings.is.val().enabled;
        self.to_port.next.priority = self.settings.is.val().priority;
        self.to_port.next.given_up = self.returns.given_up.val();
        self.to_ports[0].next = self.to_port.val();
        self.to_port.next.given_up = self.receiver.given_up.val();
        self.to_port.next.wrapping = self.outbox.wrapping.val();
        self.to_port.next.message = self.messenger.offer.val();
        self.to_port.next.events = self.happened.q.val();
        self.to_ports[1].next = self.to_port.val();
        self.busy.next = self.directory.busy.val()
            || self.sender.busy.val()
            || self.receiver.busy.val()
            || self.messenger.busy.val();
    }
}
