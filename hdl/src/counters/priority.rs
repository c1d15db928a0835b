use rust_hdl::prelude::*;

use super::PortEvents;
use super::group::{AMOUNT, Group};
use crate::abi::PriorityCounter;
use crate::parts::Parameter;
use crate::pfc::PauseEvents;
use crate::priority::PRIORITY;

const COUNTERS: usize = heddle_abi::PriorityCounter::ALL.len();

/// The counters of one priority of a port, with a [`Group`]'s latencies.
#[derive(LogicBlock, Default)]
pub struct PriorityCounters {
    pub clock: Signal<In, Clock>,
    pub events: Signal<In, PortEvents>,
    pub pauses: Signal<In, PauseEvents>,
    pub place: Signal<In, Bits<5>>,
    pub value: Signal<Out, Bits<64>>,
    number: Parameter<PRIORITY>,
    received: Signal<Local, Bit>,
    dequeued: Signal<Local, Bit>,
    counter: Signal<Local, PriorityCounter>,
    happened: Signal<Local, Bit>,
    amount: Signal<Local, Bits<AMOUNT>>,
    group: Group<COUNTERS>,
}

impl PriorityCounters {
    pub fn new(priority: usize) -> Self {
        Self { number: Parameter::new(priority), ..Default::default() }
    }
}

impl Logic for PriorityCounters {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, group);
        self.received.next =
            self.events.val().undamaged && self.events.val().priority == self.number.val();
        self.dequeued.next =
            self.events.val().dequeued && self.events.val().dequeued_priority == self.number.val();
        for i in 0..COUNTERS {
            self.counter.next = i.to_bits::<{ PriorityCounter::BITS }>().into();
            self.amount.next = 1.into();
            match self.counter.val() {
                PriorityCounter::RxPackets => self.happened.next = self.received.val(),
                PriorityCounter::RxBytes => {
                    self.happened.next = self.received.val();
                    self.amount.next = bit_cast::<AMOUNT, 15>(self.events.val().judged_bytes);
                }
                PriorityCounter::RxBufDiscard => {
                    self.happened.next = self.received.val() && self.events.val().discarded
                }
                PriorityCounter::RxMarked => {
                    self.happened.next = self.events.val().marked
                        && self.events.val().marked_priority == self.number.val()
                }
                PriorityCounter::TxPackets => self.happened.next = self.dequeued.val(),
                PriorityCounter::TxBytes => {
                    self.happened.next = self.dequeued.val();
                    self.amount.next = bit_cast::<AMOUNT, 15>(self.events.val().dequeued_bytes);
                }
                PriorityCounter::RxPause => self.happened.next = self.pauses.val().heard,
                PriorityCounter::RxPauseDuration => {
                    self.happened.next = true;
                    self.amount.next = self.pauses.val().heard_span;
                }
                PriorityCounter::TxPause => self.happened.next = self.pauses.val().told,
                PriorityCounter::TxPauseDuration => {
                    self.happened.next = true;
                    self.amount.next = self.pauses.val().told_span;
                }
                _ => self.happened.next = false,
            }
            self.group.amounts[i].next = 0.into();
            if self.happened.val() {
                self.group.amounts[i].next = self.amount.val();
            }
        }
        self.group.place.next = self.place.val();
        self.value.next = self.group.value.val();
    }
}
