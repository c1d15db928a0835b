//! A port's counters.

mod general;
mod group;
mod observer;
mod priority;

use heddle_abi::counters::{CLASS_PLACE, FATE_PLACE, PLACES, PRIORITY_PLACE, PRIORITY_PLACES};
use heddle_abi::settings::PRIORITIES;
use rust_hdl::prelude::*;

use crate::abi::{Class, Fate};
use crate::host::HostFrameEvents;
use crate::parts::Delay;
use crate::pfc::PauseEvents;
use crate::reply::ReplyEvents;
use group::{AMOUNT, Group};
pub use observer::SharedEvents;
use observer::{PortEvents, Traffic};

/// The width of a counter's place among its port's.
pub const PLACE: usize = clog2(PLACES as usize);
/// A read waits this long, so that it sees the pause time that passed while a bench held the clock.
const PATIENCE: usize = 6;
/// The clocks in which [`Counters`] gives the value at a place.
pub const LATENCY: usize = PATIENCE + 2;

const CLASSES: usize = heddle_abi::Class::ALL.len();
const FATES: usize = heddle_abi::Fate::ALL.len();
// The kernel cannot name them.
const _: () = assert!(CLASS_PLACE == 2 * 16 && FATE_PLACE == 3 * 16 && PRIORITY_PLACE == 8 * 16);
const _: () = assert!(PRIORITY_PLACES == 16 && CLASSES <= 16 && FATES <= 32);

/// Counts what happens on a port, and gives the `value` at any `place`.
#[derive(LogicBlock, Default)]
pub struct Counters {
    pub clock: Signal<In, Clock>,
    pub traffic: Signal<In, Traffic>,
    pub shared: Signal<In, SharedEvents>,
    pub replies: Signal<In, ReplyEvents>,
    pub host_frames: Signal<In, HostFrameEvents>,
    pub pauses: [Signal<In, PauseEvents>; PRIORITIES],
    pub place: Signal<In, Bits<PLACE>>,
    pub value: Signal<Out, Bits<64>>,
    observer: observer::Observer,
    general: general::GeneralCounters,
    class_number: Signal<Local, Bits<{ Class::BITS }>>,
    fate_number: Signal<Local, Bits<{ Fate::BITS }>>,
    judged: Signal<Local, Bits<AMOUNT>>,
    classes: Group<CLASSES>,
    fates: Group<FATES>,
    priorities: [priority::PriorityCounters; PRIORITIES],
    asked: Delay<Bits<PLACE>, PATIENCE>,
    in_group: Signal<Local, Bits<5>>,
    /// The asked place, in sixteens.
    block: DFF<Bits<4>>,
    answer: DFF<Bits<64>>,
}

impl Counters {
    pub fn new(port: usize) -> Self {
        Self {
            observer: observer::Observer::new(port),
            priorities: std::array::from_fn(priority::PriorityCounters::new),
            ..Default::default()
        }
    }
}

impl Logic for Counters {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, observer, general, classes, fates, asked, block, answer);
        self.observer.traffic.next = self.traffic.val();
        self.observer.shared.next = self.shared.val();
        self.observer.replies.next = self.replies.val();
        self.observer.host_frames.next = self.host_frames.val();
        self.general.events.next = self.observer.events.val();
        self.class_number.next = self.observer.events.val().class.into();
        self.fate_number.next = self.observer.events.val().fate.into();
        self.judged.next = bits::<AMOUNT>(0).replace_bit(0, self.observer.events.val().judged);
        for i in 0..CLASSES {
            self.classes.amounts[i].next = 0.into();
            if self.class_number.val().index() == i {
                self.classes.amounts[i].next = self.judged.val();
            }
        }
        for i in 0..FATES {
            self.fates.amounts[i].next = 0.into();
            if self.fate_number.val().index() == i {
                self.fates.amounts[i].next = self.judged.val();
            }
        }

        self.asked.d.next = self.place.val();
        self.in_group.next = self.asked.q.val().get_bits::<5>(0) & 15;
        self.block.d.next = self.asked.q.val().get_bits::<4>(4);
        self.general.place.next = self.asked.q.val().get_bits::<5>(0);
        self.classes.place.next = self.in_group.val();
        self.fates.place.next = self.asked.q.val().get_bits::<5>(0) ^ 16;
        match self.block.q.val().index() {
            0 => self.answer.d.next = self.general.value.val(),
            1 => self.answer.d.next = self.general.value.val(),
            2 => self.answer.d.next = self.classes.value.val(),
            3 => self.answer.d.next = self.fates.value.val(),
            4 => self.answer.d.next = self.fates.value.val(),
            _ => self.answer.d.next = 0.into(),
        }
        for i in 0..PRIORITIES {
            self.priorities[i].clock.next = self.clock.val();
            self.priorities[i].events.next = self.observer.events.val();
            self.priorities[i].pauses.next = self.pauses[i].val();
            self.priorities[i].place.next = self.in_group.val();
            if self.block.q.val().index() == 8 + i {
                self.answer.d.next = self.priorities[i].value.val();
            }
        }
        self.value.next = self.answer.q.val();
    }
}
