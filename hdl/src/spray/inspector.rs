use rust_hdl::prelude::*;

use super::items::{Chore, Job, PAIR, PathPlace};
use super::sender::Inspection;
use crate::abi::{FLOW_BITS, PAYLOAD, PairKey, PairState, Passed, PathState, Phase};
use crate::access;
use crate::bundle::bundle;
use crate::parts::Const;

bundle! {
    /// The host reads a pair or a path.
    struct PairQuestion {
        asks: bool,
        of_path: bool,
        index: Bits<FLOW_BITS>,
    }
}

bundle! {
    /// Once it `is_ready` for a question that is still asked, the rest holds for a table's latency.
    struct PairAnswer {
        payload: Bits<PAYLOAD>,
        is_wanted: bool,
        is_ready: bool,
    }
}

bundle! {
    enum Inquiry {
        Listening,
        Asking,
        Awaiting,
        Ready,
        Holding,
    }
}

/// Gathers what the host reads of a pair or a path, in about 30 clocks.
#[derive(LogicBlock, Default)]
pub struct Inspector {
    pub clock: Signal<In, Clock>,
    pub question: Signal<In, PairQuestion>,
    pub answer: Signal<Out, PairAnswer>,
    pub place: Signal<Out, PathPlace>,
    pub key: Signal<In, PairKey>,
    pub sent: Signal<In, Passed>,
    pub received: Signal<In, Passed>,
    pub chore: Signal<Out, Chore>,
    pub taken: Signal<In, Bit>,
    pub inspection: Signal<In, Inspection>,
    latency: Const<3, { access::LATENCY as u64 }>,
    step: DFF<Inquiry>,
    asked: DFF<PairQuestion>,
    index: Signal<Local, Bits<FLOW_BITS>>,
    subject: DFF<PathPlace>,
    clocks: DFF<Bits<3>>,
    pair: Signal<Local, PairState>,
    path: Signal<Local, PathState>,
    payload: DFF<Bits<PAYLOAD>>,
    is_wanted: DFF<Bit>,
}

impl Logic for Inspector {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, clocks);
        dff_setup!(self, clock, step, asked, subject, payload, is_wanted);
        self.index.next = self.question.val().index;
        self.place.next = self.subject.q.val();
        self.chore.next.place = self.subject.q.val();
        self.chore.next.job = Job::Inspect;
        self.chore.next.valid = self.step.q.val() == Inquiry::Asking;
        self.pair.next = self.inspection.val().pair;
        self.pair.next.key = self.key.val();
        self.path.next = self.inspection.val().path;
        self.path.next.sent = self.sent.val();
        self.path.next.received = self.received.val();
        self.answer.next.payload = self.payload.q.val();
        self.answer.next.is_wanted = self.is_wanted.q.val();
        self.answer.next.is_ready = self.step.q.val() == Inquiry::Ready;

        self.clocks.d.next = 1.into();
        match self.step.q.val() {
            Inquiry::Asking => {
                if self.taken.val() {
                    self.step.d.next = Inquiry::Awaiting;
                }
            }
            Inquiry::Awaiting => {
                self.payload.d.next =
                    bit_cast::<PAYLOAD, { PairState::BITS }>(self.pair.val().into());
                if self.asked.q.val().of_path {
                    self.payload.d.next =
                        bit_cast::<PAYLOAD, { PathState::BITS }>(self.path.val().into());
                }
                self.is_wanted.d.next =
                    self.asked.q.val().of_path || self.pair.val().phase != Phase::Vacant;
                // A function reset may have changed the question.
                if self.inspection.val().valid && self.question.val() == self.asked.q.val() {
                    self.step.d.next = Inquiry::Ready;
                } else if self.inspection.val().valid {
                    self.step.d.next = Inquiry::Listening;
                }
            }
            Inquiry::Ready => self.step.d.next = Inquiry::Holding,
            Inquiry::Holding => {
                self.clocks.d.next = self.clocks.q.val() + 1;
                if self.clocks.q.val() == self.latency.val() {
                    self.step.d.next = Inquiry::Listening;
                }
            }
            _ => {
                self.asked.d.next = self.question.val();
                self.subject.d.next = self.index.val().get_bits::<{ PathPlace::BITS }>(0).into();
                if !self.question.val().of_path {
                    self.subject.d.next.pair = self.index.val().get_bits::<PAIR>(0);
                }
                if self.question.val().asks {
                    self.step.d.next = Inquiry::Asking;
                }
            }
        }
    }
}
