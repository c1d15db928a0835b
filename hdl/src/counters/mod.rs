//! A port's counters.

use heddle_abi::registers::COUNTER_GROUP;
use rust_hdl::prelude::*;

use crate::abi::{Class, Counter};
use crate::bundle::bundle;
use crate::parts::Parameter;

/// The width of a counter's place among its port's. The top bit is set for a class.
pub const PLACE: usize = 1 + Counter::BITS;
/// The clocks in which [`Counters`] gives the value at a place.
pub const LATENCY: usize = 2;

const PLACES: usize = 1 << PLACE;
const _: () = assert!(Class::BITS == 4 && Counter::BITS == 4 && COUNTER_GROUP == 16);

bundle! {
    /// What happened on a port in one clock.
    struct PortEvents {
        received: bool,
        received_length: Bits<14>,
        overrun: bool,
        sent: bool,
        sent_bytes: Bits<7>,
        /// A frame had its verdict. The fields from here to `hit` tell of it.
        judged: bool,
        class: Class,
        discarded: bool,
        dropped_by_action: bool,
        roce: bool,
        icrc_error: bool,
        hit: bool,
        lost_report: bool,
        lost_connect: bool,
    }
}

/// The counter at one place. It shows an event two clocks later.
#[derive(LogicBlock, Default)]
struct Tally {
    pub clock: Signal<In, Clock>,
    pub events: Signal<In, PortEvents>,
    pub value: Signal<Out, Bits<64>>,
    place: Parameter<PLACE>,
    counter: Signal<Local, Counter>,
    counted_class: Signal<Local, Class>,
    trusted: Signal<Local, Bit>,
    happened: Signal<Local, Bit>,
    amount: DFF<Bits<15>>,
    total: DFF<Bits<64>>,
}

impl Logic for Tally {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, amount, total);
        self.counter.next = self.place.val().get_bits::<4>(0).into();
        self.counted_class.next = self.place.val().get_bits::<4>(0).into();
        self.trusted.next =
            self.events.val().judged && self.events.val().roce && !self.events.val().icrc_error;
        match self.counter.val() {
            Counter::RxPacketsPhy => self.happened.next = self.events.val().received,
            Counter::TxPacketsPhy => self.happened.next = self.events.val().sent,
            Counter::RxOverruns => {
                self.happened.next = self.events.val().received && self.events.val().overrun
            }
            Counter::RxDiscardsPhy => {
                self.happened.next = self.events.val().judged && self.events.val().discarded
            }
            Counter::RxActionDrops => {
                self.happened.next = self.events.val().judged && self.events.val().dropped_by_action
            }
            Counter::RxIcrcErrors => {
                self.happened.next = self.events.val().judged && self.events.val().icrc_error
            }
            Counter::FlowHits => self.happened.next = self.trusted.val() && self.events.val().hit,
            Counter::FlowMisses => {
                self.happened.next = self.trusted.val() && !self.events.val().hit
            }
            Counter::LostReports => self.happened.next = self.events.val().lost_report,
            Counter::LostConnects => self.happened.next = self.events.val().lost_connect,
            _ => self.happened.next = false,
        }
        self.amount.d.next = bits::<15>(0).replace_bit(0, self.happened.val());

        // Byte counts take in the four bytes of each FCS.
        if self.place.val().get_bit(4) {
            self.amount.d.next = bits::<15>(0).replace_bit(
                0,
                self.events.val().judged && self.events.val().class == self.counted_class.val(),
            );
        } else if self.counter.val() == Counter::RxBytesPhy && self.events.val().received {
            self.amount.d.next = bit_cast::<15, 14>(self.events.val().received_length) + 4;
        } else if self.counter.val() == Counter::TxBytesPhy {
            self.amount.d.next = bit_cast::<15, 7>(self.events.val().sent_bytes)
                + bits::<15>(0).replace_bit(2, self.events.val().sent);
        }
        self.total.d.next = self.total.q.val() + bit_cast::<64, 15>(self.amount.q.val());
        self.value.next = self.total.q.val();
    }
}

/// Counts a port's events, and gives the `value` at any `place`.
#[derive(LogicBlock)]
pub struct Counters {
    pub clock: Signal<In, Clock>,
    pub events: Signal<In, PortEvents>,
    pub place: Signal<In, Bits<PLACE>>,
    pub value: Signal<Out, Bits<64>>,
    seen: DFF<PortEvents>,
    tallies: Vec<Tally>,
    asked: DFF<Bits<PLACE>>,
    chosen: Signal<Local, Bits<64>>,
    answer: DFF<Bits<64>>,
}

impl Default for Counters {
    fn default() -> Self {
        let tally = |place| Tally { place: Parameter::new(place), ..Default::default() };
        Self {
            clock: Default::default(),
            events: Default::default(),
            place: Default::default(),
            value: Default::default(),
            seen: Default::default(),
            tallies: (0..PLACES).map(tally).collect(),
            asked: Default::default(),
            chosen: Default::default(),
            answer: Default::default(),
        }
    }
}

impl Logic for Counters {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, seen, asked, answer);
        self.seen.d.next = self.events.val();
        self.asked.d.next = self.place.val();
        self.chosen.next = 0.into();
        for i in 0..PLACES {
            self.tallies[i].clock.next = self.clock.val();
            self.tallies[i].events.next = self.seen.q.val();
            if self.asked.q.val().index() == i {
                self.chosen.next = self.chosen.val() | self.tallies[i].value.val();
            }
        }
        self.answer.d.next = self.chosen.val();
        self.value.next = self.answer.q.val();
    }
}
