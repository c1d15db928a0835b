//! The host's accesses to the BARs.

use heddle_abi::pci::MSIX_BAR;
use heddle_hdl::bundle;
use heddle_hdl::parts::{Const, Part};
use heddle_hdl::pins::BEAT;
use rust_hdl::prelude::*;

use super::items::Access;
use super::msix::TableAccess;
use super::reply::{Asked, Reply};
use super::streams::{Cc, Cq, CqUser, HostRequest, MEMORY_READ, MEMORY_WRITE, MESSAGES};
use super::supervisor::State;

// The kernel cannot name it.
const _: () = assert!(HostRequest::BITS == 128);

bundle! {
    enum Step {
        Idle,
        Decoding,
        Acting,
        AwaitingAnswer,
        Replying,
    }
}

bundle! {
    /// What a request comes to.
    struct Meaning {
        /// It is to one whole register of BAR0.
        is_register: bool,
        /// It is to one or both halves of 8 bytes of the MSI-X BAR.
        is_table: bool,
        writes: bool,
        needs_reply: bool,
    }
}

/// Takes one request at a time. A write takes three clocks; a read waits for the core's answer,
/// which comes behind the core's earlier writes. Any other read of up to 8 bytes gives all ones, as
/// an error could stop the host, and any other write is ignored.
#[derive(LogicBlock, Default)]
pub struct Completer {
    pub clock: Signal<In, Clock>,
    pub state: Signal<In, State>,
    pub cq: Cq,
    pub cc: Cc,
    pub accesses: Signal<Out, Bit>,
    pub access: Signal<Out, Access>,
    pub accesses_full: Signal<In, Bit>,
    pub answered: Signal<In, Bit>,
    pub answer: Signal<In, Bits<64>>,
    pub table_access: Signal<Out, TableAccess>,
    pub table_value: Signal<In, Bits<64>>,
    memory_read: Const<4, MEMORY_READ>,
    memory_write: Const<4, MEMORY_WRITE>,
    messages: Const<4, MESSAGES>,
    table_bar: Const<3, { MSIX_BAR as u64 }>,
    header: Part<HostRequest, BEAT, 0>,
    user: Part<CqUser, 183, 0>,
    step: DFF<Step>,
    /// The beats that come are the rest of a long write.
    is_inside: DFF<Bit>,
    asked: DFF<Asked>,
    request: Signal<Local, HostRequest>,
    word_address: Signal<Local, Bits<62>>,
    is_whole: Signal<Local, Bit>,
    is_half: Signal<Local, Bit>,
    is_memory: Signal<Local, Bit>,
    meaning: DFF<Meaning>,
    /// What is written, and then what was read.
    value: DFF<Bits<64>>,
    /// A PCIe reset has come since the request, so nobody waits for its completion.
    is_forgotten: DFF<Bit>,
    reply: Reply,
}

impl Logic for Completer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, meaning, reply);
        dff_setup!(self, clock, step, is_inside, asked, value, is_forgotten);
        self.header.of.next = self.cq.tdata.val();
        self.user.of.next = self.cq.tuser.val();
        self.request.next = self.asked.q.val().request;
        self.word_address.next = self.request.val().word_address;

        self.is_half.next = self.request.val().words == 1 && self.asked.q.val().first_enables == 15;
        self.is_whole.next = self.request.val().words == 2
            && !self.word_address.val().get_bit(0)
            && (self.asked.q.val().first_enables & self.asked.q.val().last_enables) == 15;
        self.is_memory.next = self.request.val().kind == self.memory_read.val()
            || self.request.val().kind == self.memory_write.val();
        self.meaning.d.next.is_register =
            self.is_memory.val() && self.request.val().bar == 0 && self.is_whole.val();
        self.meaning.d.next.is_table = self.is_memory.val()
            && self.request.val().bar == self.table_bar.val()
            && (self.is_whole.val() || self.is_half.val());
        self.meaning.d.next.writes = self.request.val().kind == self.memory_write.val();
        self.meaning.d.next.needs_reply = self.request.val().kind != self.memory_write.val()
            && self.request.val().kind < self.messages.val();

        self.accesses.next = false;
        self.access.next.data = self.value.q.val();
        self.access.next.address =
            bit_cast::<13, 11>(self.word_address.val().get_bits::<11>(0)) << 2;
        self.access.next.writes = self.meaning.q.val().writes;
        self.table_access.next.data = self.value.q.val();
        self.table_access.next.word = self.word_address.val().get_bits::<10>(0);
        self.table_access.next.is_whole = self.is_whole.val();
        self.table_access.next.writes = false;

        self.cq.tready.next = self.step.q.val() == Step::Idle;
        self.cc.tvalid.next = self.step.q.val() == Step::Replying && !self.is_forgotten.q.val();
        match self.step.q.val() {
            Step::Idle => {
                self.asked.d.next.request = self.header.is.val();
                self.asked.d.next.first_enables = self.user.is.val().first_enables;
                self.asked.d.next.last_enables = self.user.is.val().last_enables;
                self.value.d.next = self.cq.tdata.val().get_bits::<64>(128);
                self.is_forgotten.d.next = false;
                if self.cq.tvalid.val() {
                    self.is_inside.d.next = !self.cq.tlast.val();
                    if !self.is_inside.q.val() && !self.user.is.val().discontinue {
                        self.step.d.next = Step::Decoding;
                    }
                }
            }
            Step::Decoding => self.step.d.next = Step::Acting,
            Step::Acting => {
                // A read of the table goes round by the core too, so as to pass no interrupt.
                if !self.meaning.q.val().is_register
                    && (!self.meaning.q.val().is_table || self.meaning.q.val().writes)
                {
                    self.table_access.next.writes = self.meaning.q.val().is_table;
                    self.value.d.next = !bits::<64>(0);
                    self.step.d.next = Step::Idle;
                    if self.meaning.q.val().needs_reply {
                        self.step.d.next = Step::Replying;
                    }
                } else if !self.accesses_full.val() {
                    self.accesses.next = true;
                    self.step.d.next = Step::Idle;
                    if self.meaning.q.val().needs_reply {
                        self.step.d.next = Step::AwaitingAnswer;
                    }
                }
            }
            Step::AwaitingAnswer => {
                self.value.d.next = self.answer.val();
                if self.meaning.q.val().is_table {
                    self.value.d.next = self.table_value.val();
                }
                if self.answered.val() {
                    self.step.d.next = Step::Replying;
                }
            }
            _ => {
                if self.cc.tready.val() || self.is_forgotten.q.val() {
                    self.step.d.next = Step::Idle;
                }
            }
        }
        if self.state.val().link_reset {
            self.is_inside.d.next = false;
            self.is_forgotten.d.next = true;
        }

        self.reply.asked.next = self.asked.q.val();
        self.reply.value.next = self.value.q.val();
        self.cc.tdata.next = self.reply.data.val();
        self.cc.tkeep.next = self.reply.keep.val();
        self.cc.tuser.next = self.reply.user.val();
        self.cc.tlast.next = true;
    }
}
