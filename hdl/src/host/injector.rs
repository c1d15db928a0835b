use heddle_abi::headers::{MAX_FRAME, MIN_FRAME};
use rust_hdl::prelude::*;

use super::pool::{BUFFER, BufferAddress, Completion, Pool};
use super::reader::{ReadData, ReadRequest};
use crate::abi::{HostFrame, Injection, TICK_BITS};
use crate::bundle::bundle;
use crate::frame::{Offer, Outgoing};
use crate::parts::{Const, Delay, Fifo, Style};
use crate::pins::BEAT;
use crate::priority::PRIORITY;

bundle! {
    enum InjectStep {
        Choosing,
        Locating,
        Checking,
        Requesting,
        Receiving,
        Sending,
        Completing,
    }
}

/// Reads one frame at a time from the host's pool, and offers it to its port once all of it is here.
/// A function reset abandons a frame unless it is on offer.
#[derive(LogicBlock, Default)]
pub struct Injector {
    pub clock: Signal<In, Clock>,
    pub running: Signal<In, Bit>,
    pub ticks: Signal<In, Bits<TICK_BITS>>,
    pub pool: Signal<In, Pool>,
    pub injects: Signal<In, Bit>,
    pub injection: Signal<In, Injection>,
    pub request: Signal<Out, ReadRequest>,
    pub request_taken: Signal<In, Bit>,
    pub data: Signal<In, ReadData>,
    pub offers: [Signal<Out, Offer>; 2],
    /// The priority of the frame on offer.
    pub waits_for: Signal<Out, Bits<PRIORITY>>,
    pub taken: Signal<In, Bit>,
    pub completes: Signal<Out, Bit>,
    pub completion: Signal<Out, Completion>,
    pub busy: Signal<Out, Bit>,
    shortest: Const<14, { MIN_FRAME as u64 }>,
    longest: Const<14, { MAX_FRAME as u64 }>,
    asked: Fifo<Injection>,
    step: DFF<InjectStep>,
    current: DFF<Injection>,
    last_byte: DFF<Bits<14>>,
    place: BufferAddress,
    located: DFF<Bit>,
    address: DFF<Bits<64>>,
    /// Each is one less than the lines that are left.
    to_request: DFF<Bits<8>>,
    to_receive: DFF<Bits<8>>,
    to_send: DFF<Bits<8>>,
    /// Long enough after the last line for it to pass through `lines`.
    settled: Delay<Bit, 4>,
    failed: DFF<Bit>,
    abandoned: DFF<Bit>,
    lines: Fifo<Bits<BEAT>>,
    beat: Signal<Local, Outgoing>,
    offer: Signal<Local, Offer>,
    frame: Signal<Local, HostFrame>,
}

impl Injector {
    pub fn new() -> Self {
        Self {
            asked: Fifo::new(Style::Block, BUFFER),
            lines: Fifo::new(Style::Block, 8),
            ..Default::default()
        }
    }
}

impl Logic for Injector {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, asked, last_byte, place, located, settled, lines);
        dff_setup!(
            self, clock, step, current, address, to_request, to_receive, to_send, failed, abandoned
        );
        self.asked.clear.next = !self.running.val();
        self.asked.push.next = self.injects.val() && !self.asked.full.val();
        self.asked.item.next = self.injection.val();
        self.asked.pop.next = self.step.q.val() == InjectStep::Choosing && self.asked.valid.val();
        self.last_byte.d.next = self.current.q.val().length - 1;
        self.place.pool.next = self.pool.val();
        self.place.buffer.next = self.current.q.val().buffer;
        self.located.d.next = self.step.q.val() == InjectStep::Locating;

        self.request.next.valid = self.step.q.val() == InjectStep::Requesting;
        self.request.next.address = self.address.q.val();
        self.request.next.lines = 8.into();
        if self.to_request.q.val() < 8 {
            self.request.next.lines = self.to_request.q.val().get_bits::<4>(0) + 1;
        }
        self.lines.clear.next = self.step.q.val() == InjectStep::Locating;
        self.lines.push.next = self.data.val().valid;
        self.lines.item.next = self.data.val().line;
        self.lines.pop.next = self.taken.val();
        self.settled.d.next = self.data.val().valid && self.to_receive.q.val() == 0;
        if self.data.val().valid {
            self.to_receive.d.next = self.to_receive.q.val() - 1;
            self.failed.d.next = self.failed.q.val() || self.data.val().error;
        }

        self.beat.next.data = self.lines.head.val();
        self.beat.next.last = self.to_send.q.val() == 0;
        self.beat.next.last_byte = self.last_byte.q.val().get_bits::<6>(0);
        self.offer.next.beat = self.beat.val();
        for port in 0..2 {
            self.offer.next.valid = self.step.q.val() == InjectStep::Sending
                && self.current.q.val().port.index() == port;
            self.offers[port].next = self.offer.val();
        }
        self.waits_for.next = self.current.q.val().priority;

        match self.step.q.val() {
            InjectStep::Locating => {
                if self.located.q.val() {
                    self.step.d.next = InjectStep::Checking;
                }
            }
            InjectStep::Checking => {
                self.address.d.next = self.place.address.val();
                self.to_request.d.next = self.last_byte.q.val().get_bits::<8>(6);
                self.to_receive.d.next = self.last_byte.q.val().get_bits::<8>(6);
                self.to_send.d.next = self.last_byte.q.val().get_bits::<8>(6);
                self.step.d.next = InjectStep::Requesting;
                if self.current.q.val().length < self.shortest.val()
                    || self.current.q.val().length > self.longest.val()
                    || bit_cast::<16, 14>(self.current.q.val().length) > self.place.size.val()
                {
                    self.failed.d.next = true;
                    self.step.d.next = InjectStep::Completing;
                }
            }
            InjectStep::Requesting => {
                if self.request_taken.val() {
                    self.address.d.next = self.address.q.val() + 512;
                    self.to_request.d.next = self.to_request.q.val() - 8;
                    if self.to_request.q.val() < 8 {
                        self.step.d.next = InjectStep::Receiving;
                    }
                }
            }
            InjectStep::Receiving => {
                if self.settled.q.val() && self.failed.q.val() {
                    self.step.d.next = InjectStep::Completing;
                } else if self.settled.q.val() {
                    self.step.d.next = InjectStep::Sending;
                }
            }
            InjectStep::Sending => {
                if self.taken.val() {
                    self.to_send.d.next = self.to_send.q.val() - 1;
                    if self.to_send.q.val() == 0 {
                        self.step.d.next = InjectStep::Completing;
                    }
                }
            }
            InjectStep::Completing => self.step.d.next = InjectStep::Choosing,
            _ => {
                self.current.d.next = self.asked.head.val();
                self.failed.d.next = false;
                self.abandoned.d.next = false;
                if self.asked.valid.val() {
                    self.step.d.next = InjectStep::Locating;
                }
            }
        }
        if !self.running.val() {
            self.abandoned.d.next = true;
            if self.step.q.val() != InjectStep::Sending {
                self.step.d.next = InjectStep::Choosing;
            }
        }

        self.frame.next.length = self.current.q.val().length;
        self.frame.next.port = self.current.q.val().port;
        self.frame.next.dropped = self.failed.q.val();
        self.frame.next.seen = self.ticks.val();
        self.completion.next.frame = self.frame.val();
        self.completion.next.buffer = self.current.q.val().buffer;
        self.completion.next.injected = true;
        self.completes.next =
            self.step.q.val() == InjectStep::Completing && !self.abandoned.q.val();
        self.busy.next = self.step.q.val() != InjectStep::Choosing;
    }
}
