use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use super::decoder::{Decoder, Target, Work};
use super::fetcher::Fetched;
use super::line::Message;
use crate::abi::{EPOCH_BITS, Envelope, FLOW_BITS, Fault, Operation, PAYLOAD};
use crate::access::{self, Access};
use crate::bundle::bundle;
use crate::parts::Const;
use crate::{classify, state};

/// The clocks in which a frame that has been looked up reaches its record.
const SETTLE: usize = classify::LATENCY + state::LATENCY + access::CROSSING;

bundle! {
    enum Phase {
        Fetch,
        /// This and the next are the decoder's two clocks.
        Decode,
        Check,
        Begin,
        Write,
        /// A read waits for the frames that were looked up before it.
        Settle,
        Read,
        Commit,
        /// The last answers leave.
        Finish,
        /// By a fault, until a function reset.
        Stopped,
    }
}

/// Runs commands in order. A write takes five clocks, and a read one for each item once it has
/// begun. It waits for idle banks and for room for its answers; traffic never waits for it.
#[derive(LogicBlock, Default)]
pub struct Executor {
    pub clock: Signal<In, Clock>,
    pub running: Signal<In, Bit>,
    pub offered: Signal<In, Bit>,
    pub offer: Signal<In, Fetched>,
    pub accept: Signal<Out, Bit>,
    /// The command in hand.
    pub envelope: Signal<Out, Envelope>,
    pub payload: Signal<Out, Bits<PAYLOAD>>,
    pub target: Signal<Out, Target>,
    pub access: Signal<Out, Access>,
    pub granted: Signal<In, Bit>,
    pub commit: Signal<Out, Bit>,
    pub committing: Signal<In, Bit>,
    pub answers_have_room: Signal<In, Bit>,
    pub answers_pending: Signal<In, Bit>,
    pub epoch: Signal<Out, Bits<EPOCH_BITS>>,
    pub done: Signal<Out, Bits<16>>,
    pub fault: Signal<Out, Fault>,
    settle: Const<5, { SETTLE as u64 }>,
    decoder: Decoder,
    phase: DFF<Phase>,
    command: DFF<Message>,
    asked: Signal<Local, Envelope>,
    unreadable: DFF<Bit>,
    index: DFF<Bits<FLOW_BITS>>,
    items_left: DFF<Bits<{ FLOW_BITS + 1 }>>,
    timer: DFF<Bits<5>>,
    sweeps: DFF<Bits<EPOCH_BITS>>,
    finished: DFF<Bit>,
    commands_done: DFF<Bits<16>>,
    stopped_by: DFF<Fault>,
}

impl Executor {
    pub fn new(sizes: Sizes) -> Self {
        Self { decoder: Decoder::new(sizes), ..Default::default() }
    }
}

impl Logic for Executor {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, decoder, timer, finished);
        dff_setup!(self, clock, phase, command, unreadable, index, items_left, sweeps);
        dff_setup!(self, clock, commands_done, stopped_by);
        self.envelope.next = self.command.q.val().envelope;
        self.payload.next = self.command.q.val().payload;
        self.decoder.envelope.next = self.command.q.val().envelope;
        self.asked.next = self.command.q.val().envelope;
        self.target.next = self.decoder.target.val();
        self.access.next.index = self.index.q.val();
        self.access.next.write = self.phase.q.val() == Phase::Write;
        self.access.next.read = self.phase.q.val() == Phase::Read && self.answers_have_room.val();
        self.accept.next = self.phase.q.val() == Phase::Fetch && self.offered.val();
        self.commit.next =
            self.phase.q.val() == Phase::Begin && self.decoder.work.val() == Work::Commit;

        self.timer.d.next = self.timer.q.val() - 1;
        self.finished.d.next = false;
        match self.phase.q.val() {
            Phase::Fetch => {
                self.command.d.next = self.offer.val().line.into();
                self.unreadable.d.next = self.offer.val().error;
                if self.offered.val() {
                    self.phase.d.next = Phase::Decode;
                }
            }
            Phase::Decode => self.phase.d.next = Phase::Check,
            Phase::Check => {
                self.phase.d.next = Phase::Begin;
                if self.unreadable.q.val() {
                    self.stopped_by.d.next = Fault::DmaRead;
                    self.phase.d.next = Phase::Stopped;
                }
            }
            Phase::Begin => {
                self.index.d.next = bit_cast::<FLOW_BITS, 24>(self.asked.val().index);
                self.items_left.d.next = bit_cast::<{ FLOW_BITS + 1 }, 24>(self.asked.val().count);
                self.timer.d.next = self.settle.val();
                match self.decoder.work.val() {
                    Work::Write => self.phase.d.next = Phase::Write,
                    Work::Commit => self.phase.d.next = Phase::Commit,
                    Work::Read => {
                        self.phase.d.next = Phase::Settle;
                        if self.asked.val().operation == Operation::SweepRecords {
                            self.sweeps.d.next = self.sweeps.q.val() + 1;
                        }
                    }
                    Work::Refuse => {
                        self.stopped_by.d.next = Fault::BadCommand;
                        self.phase.d.next = Phase::Stopped;
                    }
                }
            }
            Phase::Write => {
                if self.granted.val() {
                    self.finished.d.next = true;
                    self.phase.d.next = Phase::Fetch;
                }
            }
            Phase::Settle => {
                if !self.items_left.q.val().any() {
                    self.phase.d.next = Phase::Finish;
                } else if !self.timer.q.val().any() {
                    self.phase.d.next = Phase::Read;
                }
            }
            Phase::Read => {
                if self.answers_have_room.val() && self.granted.val() {
                    self.index.d.next = self.index.q.val() + 1;
                    self.items_left.d.next = self.items_left.q.val() - 1;
                    if self.items_left.q.val() == 1 {
                        self.phase.d.next = Phase::Finish;
                    }
                }
            }
            Phase::Commit => {
                if !self.committing.val() {
                    self.phase.d.next = Phase::Finish;
                }
            }
            Phase::Finish => {
                if !self.answers_pending.val() {
                    self.finished.d.next = true;
                    self.phase.d.next = Phase::Fetch;
                }
            }
            _ => self.phase.d.next = Phase::Stopped,
        }

        if self.finished.q.val() {
            self.commands_done.d.next = self.commands_done.q.val() + 1;
        }
        if !self.running.val() {
            self.phase.d.next = Phase::Fetch;
            self.commands_done.d.next = 0.into();
            self.stopped_by.d.next = Fault::Absent;
        }
        self.epoch.next = self.sweeps.q.val();
        self.done.next = self.commands_done.q.val();
        self.fault.next = self.stopped_by.q.val();
    }
}
