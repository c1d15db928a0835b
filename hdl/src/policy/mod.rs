//! The policy: where it is kept, and the blocks that other parts of the core hold it in.

mod first;
mod flags;
mod matcher;
mod sequencer;
mod setting;
mod slice;

use rust_hdl::prelude::*;

use crate::abi::{Edition, FLOW_BITS, PAYLOAD, Section};
use crate::access::{self, Access};
use crate::bundle::bundle;
use crate::parts::{Delay, Ram};
pub use first::{First, Found};
pub use flags::Flags;
pub use matcher::{LATENCY, Matcher};
pub use sequencer::ENTRY;
use sequencer::{Sequencer, Trial};
pub use setting::{SETTING, Setting, SettingBus};

/// The width of an entry's index in the policy.
const INDEX: usize = Section::BITS + ENTRY;

bundle! {
    /// Where an entry is kept.
    struct Shelf {
        index: Bits<INDEX>,
        bank: bool,
    }
}

bundle! {
    /// What the host asks of the policy.
    struct PolicyRequest {
        /// A half of an entry, or with a commit its edition.
        payload: Bits<PAYLOAD>,
        /// Reads the policy in force, or writes the staged one.
        access: Access,
        /// The access is to a mask, not a value.
        masks: bool,
        /// No access may come while the commit is busy.
        commit: bool,
        /// Abandons a commit.
        abort: bool,
    }
}

bundle! {
    /// What the policy tells the host.
    struct PolicyReply {
        read: Bits<PAYLOAD>,
        in_force: Edition,
        busy: bool,
        committed: bool,
    }
}

bundle! {
    /// What every [`Matcher`] hears.
    struct MatcherBus {
        value: Bits<PAYLOAD>,
        mask: Bits<PAYLOAD>,
        trial: Trial,
        /// The bank in force.
        bank: bool,
    }
}

/// Keeps the policy in force and the staged one as the host wrote them, to be read back and to be
/// handed out by a commit.
#[derive(LogicBlock, Default)]
pub struct PolicyStore {
    pub clock: Signal<In, Clock>,
    pub request: Signal<In, PolicyRequest>,
    pub reply: Signal<Out, PolicyReply>,
    pub to_matchers: Signal<Out, MatcherBus>,
    pub to_settings: Signal<Out, SettingBus>,
    sequencer: Sequencer,
    values: Ram<Bits<PAYLOAD>, { Shelf::BITS }>,
    masks: Ram<Bits<PAYLOAD>, { Shelf::BITS }>,
    access: Signal<Local, Access>,
    payload: Signal<Local, Bits<PAYLOAD>>,
    wanted: Signal<Local, Bits<{ Trial::BITS }>>,
    shelf: Signal<Local, Shelf>,
    trial: Delay<Trial, 2>,
    read_masks: Delay<Bit, 2>,
    answer: Delay<Bits<PAYLOAD>, { access::LATENCY - 2 }>,
}

impl Logic for PolicyStore {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, sequencer, values, masks, trial, read_masks, answer);
        self.access.next = self.request.val().access;
        self.payload.next = self.request.val().payload;
        self.sequencer.commit.next = self.request.val().commit;
        self.sequencer.staged.next = self.payload.val().get_bits::<{ Edition::BITS }>(0).into();
        self.sequencer.abort.next = self.request.val().abort;

        self.shelf.next.index = bit_cast::<INDEX, FLOW_BITS>(self.access.val().index);
        self.shelf.next.bank = !self.sequencer.bank.val();
        self.values.write.next = self.access.val().write && !self.request.val().masks;
        self.masks.write.next = self.access.val().write && self.request.val().masks;
        self.values.write_address.next = self.shelf.val().into();
        self.masks.write_address.next = self.shelf.val().into();
        self.values.write_data.next = self.payload.val();
        self.masks.write_data.next = self.payload.val();

        // A trial starts with the index of its entry.
        self.wanted.next = self.sequencer.trial.val().into();
        if self.sequencer.busy.val() {
            self.shelf.next.index = self.wanted.val().get_bits::<INDEX>(0);
        } else {
            self.shelf.next.bank = self.sequencer.bank.val();
        }
        self.values.read_address.next = self.shelf.val().into();
        self.masks.read_address.next = self.shelf.val().into();
        self.trial.d.next = self.sequencer.trial.val();

        self.to_matchers.next.value = self.values.read_data.val();
        self.to_matchers.next.mask = self.masks.read_data.val();
        self.to_matchers.next.trial = self.trial.q.val();
        self.to_matchers.next.bank = self.sequencer.bank.val();
        self.to_settings.next.value = 0.into();
        if self.trial.q.val().applies {
            self.to_settings.next.value = self.values.read_data.val().get_bits::<SETTING>(0);
        }
        self.to_settings.next.valid =
            self.trial.q.val().valid && self.trial.q.val().section == Section::Settings;
        self.to_settings.next.entry = self.trial.q.val().entry;
        self.to_settings.next.swaps = self.sequencer.swaps.val();
        self.to_settings.next.bank = self.sequencer.bank.val();

        self.read_masks.d.next = self.request.val().masks;
        self.answer.d.next = self.values.read_data.val();
        if self.read_masks.q.val() {
            self.answer.d.next = self.masks.read_data.val();
        }
        self.reply.next.read = self.answer.q.val();
        self.reply.next.in_force = self.sequencer.in_force.val();
        self.reply.next.busy = self.sequencer.busy.val();
        self.reply.next.committed = self.sequencer.committed.val();
    }
}
