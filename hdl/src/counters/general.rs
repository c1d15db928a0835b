use rust_hdl::prelude::*;

use super::PortEvents;
use super::group::{AMOUNT, Group};
use crate::abi::Counter;
use crate::spray::SprayEvents;

const COUNTERS: usize = heddle_abi::Counter::ALL.len();

/// A port's counters that are of no class, fate or priority, with a [`Group`]'s latencies.
#[derive(LogicBlock, Default)]
pub struct GeneralCounters {
    pub clock: Signal<In, Clock>,
    pub events: Signal<In, PortEvents>,
    pub place: Signal<In, Bits<5>>,
    pub value: Signal<Out, Bits<64>>,
    spray: Signal<Local, SprayEvents>,
    counter: Signal<Local, Counter>,
    happened: Signal<Local, Bit>,
    amount: Signal<Local, Bits<AMOUNT>>,
    group: Group<COUNTERS>,
}

impl Logic for GeneralCounters {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, group);
        self.spray.next = self.events.val().spray;
        for i in 0..COUNTERS {
            self.counter.next = i.to_bits::<{ Counter::BITS }>().into();
            self.happened.next = true;
            self.amount.next = 1.into();
            match self.counter.val() {
                Counter::RxPacketsPhy => self.happened.next = self.events.val().received,
                Counter::RxBytesPhy => {
                    self.happened.next = self.events.val().received;
                    self.amount.next = bit_cast::<AMOUNT, 15>(self.events.val().received_bytes);
                }
                Counter::TxPacketsPhy => self.happened.next = self.events.val().sent,
                Counter::TxBytesPhy => {
                    self.amount.next = bit_cast::<AMOUNT, 7>(self.events.val().sent_bytes)
                }
                Counter::RxOverruns => self.happened.next = self.events.val().overrun,
                Counter::RxIcrcErrors => self.happened.next = self.events.val().icrc_error,
                Counter::FlowHits => self.happened.next = self.events.val().hit,
                Counter::FlowMisses => self.happened.next = self.events.val().miss,
                Counter::LostReports => self.happened.next = self.events.val().lost_report,
                Counter::LostConnects => self.happened.next = self.events.val().lost_connect,
                Counter::TxPauseCtrlPhy => self.happened.next = self.events.val().pause_sent,
                Counter::TxPauseStormErrorEvents => {
                    self.amount.next = bit_cast::<AMOUNT, 4>(self.events.val().storms)
                }
                Counter::NpCnpSent => self.happened.next = self.events.val().cnp_sent,
                Counter::TxNeighbourAnswers => self.happened.next = self.events.val().answer_sent,
                Counter::LostReplies => self.happened.next = self.events.val().lost_reply,
                Counter::RxMirrored => self.happened.next = self.events.val().mirrored,
                Counter::RxOutOfBuffer => {
                    self.amount.next = bit_cast::<AMOUNT, 2>(self.events.val().mirrors_lost)
                }
                Counter::TxInjected => self.happened.next = self.events.val().injected,
                Counter::TxSprayed => self.happened.next = self.spray.val().sprayed,
                Counter::TxSprayRepairs => self.happened.next = self.spray.val().repair,
                Counter::TxSprayMessages => self.happened.next = self.spray.val().message,
                Counter::TxSprayFallbacks => self.happened.next = self.spray.val().fallback,
                Counter::TxSprayAbandoned => self.happened.next = self.spray.val().abandoned,
                Counter::TxSprayUnpaired => self.happened.next = self.spray.val().unpaired,
                Counter::RxSprayStrays => {
                    self.amount.next = bit_cast::<AMOUNT, 2>(self.spray.val().strays)
                }
                Counter::RxSprayDuplicates => self.happened.next = self.spray.val().duplicate,
                Counter::RxSprayDiscards => self.happened.next = self.spray.val().discard,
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
