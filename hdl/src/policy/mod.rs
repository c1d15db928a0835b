use rust_hdl::prelude::*;

use super::sequencer::{Place, RULE, RuleSet, Sequencer};
use super::slice::Compiling;
use crate::abi::{FLOW_BITS, RulePart};
use crate::access::{self, Access};
use crate::bundle::bundle;
use crate::parts::{Delay, Ram};

bundle! {
    /// What the host asks of the rules.
    struct RuleRequest {
        written: RulePart,
        /// Reads the rules in force, or writes the staged ones.
        access: Access,
        /// The access is to a mask, not a value and action.
        masks: bool,
        /// Starts to compile the staged rules. No access may come while that is busy.
        commit: bool,
        staged: RuleSet,
        /// Abandons a commit.
        abort: bool,
    }
}

bundle! {
    /// What the rules tell the host.
    struct RuleReply {
        read: RulePart,
        busy: bool,
        in_force: RuleSet,
    }
}

/// Keeps the rules in force and the staged ones as the host wrote them, to be read back and to be
/// compiled into the slices.
#[derive(LogicBlock, Default)]
pub struct RuleStore {
    pub clock: Signal<In, Clock>,
    pub request: Signal<In, RuleRequest>,
    pub reply: Signal<Out, RuleReply>,
    pub bank: Signal<Out, Bit>,
    pub compiling: Signal<Out, Compiling>,
    /// The rule that is being tried, and its place.
    pub value: Signal<Out, RulePart>,
    pub mask: Signal<Out, RulePart>,
    pub place: Signal<Out, Place>,
    values: Ram<RulePart, { Place::BITS }>,
    masks: Ram<RulePart, { Place::BITS }>,
    access: Signal<Local, Access>,
    address: Signal<Local, Place>,
    read_masks: Delay<Bit, 2>,
    answer: Delay<RulePart, { access::LATENCY - 2 }>,
    sequencer: Sequencer,
}

impl Logic for RuleStore {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, values, masks, read_masks, answer, sequencer);
        self.sequencer.commit.next = self.request.val().commit;
        self.sequencer.staged.next = self.request.val().staged;
        self.sequencer.abort.next = self.request.val().abort;
        self.reply.next.busy = self.sequencer.busy.val();
        self.reply.next.in_force = self.sequencer.in_force.val();
        self.bank.next = self.sequencer.bank.val();
        self.compiling.next = self.sequencer.compiling.val();
        self.place.next = self.sequencer.tried.val();

        self.access.next = self.request.val().access;
        self.address.next.rule = bit_cast::<RULE, FLOW_BITS>(self.access.val().index);
        self.address.next.bank = !self.sequencer.bank.val();
        self.values.write.next = self.access.val().write && !self.request.val().masks;
        self.masks.write.next = self.access.val().write && self.request.val().masks;
        self.values.write_address.next = self.address.val().into();
        self.masks.write_address.next = self.address.val().into();
        self.values.write_data.next = self.request.val().written;
        self.masks.write_data.next = self.request.val().written;
        self.masks.write_data.next.action = 0.into();

        self.address.next.bank = self.sequencer.bank.val();
        if self.sequencer.busy.val() {
            self.address.next = self.sequencer.wanted.val();
        }
        self.values.read_address.next = self.address.val().into();
        self.masks.read_address.next = self.address.val().into();
        self.value.next = self.values.read_data.val();
        self.mask.next = self.masks.read_data.val();

        self.read_masks.d.next = self.request.val().masks;
        self.answer.d.next = self.values.read_data.val();
        if self.read_masks.q.val() {
            self.answer.d.next = self.masks.read_data.val();
        }
        self.reply.next.read = self.answer.q.val();
    }
}
