//! The whole core.

use heddle_abi::Sizes;
use heddle_abi::flow::TICK_SHIFT;
use rust_hdl::prelude::*;

use crate::abi::{Action, Fields, Sample, TICK_BITS};
use crate::classify::{Arbiter, Classifier};
use crate::counters::{Counters, PortEvents};
use crate::dispatch::Dispatcher;
use crate::frame::Arrival;
use crate::host::HostInterface;
use crate::lane::Lane;
use crate::parts::Const;
use crate::pins::{Bar, DmaData, DmaRead, DmaWrite, Interrupt, Receive, Transmit, VerdictMonitor};
use crate::state::FlowState;

/// Two ports and a host interface on one clock. All state is zero at power-up, which makes it a
/// wire. No output depends on an input of the same clock.
#[derive(LogicBlock, Default)]
pub struct Core {
    pub clock: Signal<In, Clock>,
    /// The time in nanoseconds.
    pub now: Signal<In, Bits<64>>,
    /// Clears the rings, DMA and the interrupt. Forwarding and the tables go on.
    pub function_reset: Signal<In, Bit>,
    /// No clock would change an output until an input changes.
    pub idle: Signal<Out, Bit>,
    pub rx: [Receive; 2],
    pub tx: [Transmit; 2],
    pub bar: Bar,
    pub dma_read: DmaRead,
    pub dma_data: DmaData,
    pub dma_write: DmaWrite,
    pub interrupt: Interrupt,
    pub verdict: VerdictMonitor,
    tick_shift: Const<6, { TICK_SHIFT as u64 }>,
    lanes: [Lane; 2],
    arbiter: Arbiter,
    classifier: Classifier,
    flows: FlowState,
    dispatcher: Dispatcher,
    host: HostInterface,
    counters: [Counters; 2],
    ticks: DFF<Bits<TICK_BITS>>,
    fields: Signal<Local, Fields>,
    sample: Signal<Local, Sample>,
    action: Signal<Local, Action>,
    arrival: Signal<Local, Arrival>,
    events: Signal<Local, PortEvents>,
    /// Counts down from any activity, for longer than any pipeline or timer takes to show more.
    winding_down: DFF<Bits<6>>,
}

impl Core {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            lanes: std::array::from_fn(|_| Lane::new(sizes)),
            classifier: Classifier::new(sizes),
            flows: FlowState::new(sizes),
            host: HostInterface::new(sizes),
            ..Default::default()
        }
    }
}

impl Logic for Core {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, arbiter, classifier, flows, dispatcher, host, ticks);
        dff_setup!(self, clock, winding_down);
        self.ticks.d.next = self.now.val().get_bits::<TICK_BITS>(self.tick_shift.val().index());

        for port in 0..2 {
            self.lanes[port].clock.next = self.clock.val();
            Receive::link(&mut self.rx[port], &mut self.lanes[port].rx);
            Transmit::link(&mut self.tx[1 - port], &mut self.lanes[port].tx);
            self.arbiter.offered[port].next = self.lanes[port].offered.val();
            self.arbiter.offers[port].next = self.lanes[port].offer.val();
            self.lanes[port].accept.next = self.arbiter.accept[port].val();
            self.lanes[port].forwards.next = self.dispatcher.forwards[port].val();
            self.lanes[port].departure.next = self.dispatcher.departure.val();
            self.lanes[port].dropped.next = self.dispatcher.dropped[port].val();
        }
        self.classifier.descriptor.next = self.arbiter.descriptor.val();
        self.dispatcher.descriptor.next = self.classifier.judged.val();
        self.dispatcher.verdict.next = self.classifier.verdict.val();
        self.flows.valid.next =
            self.classifier.judged.val().valid && self.classifier.verdict.val().hit;
        self.flows.flow.next = self.classifier.verdict.val().flow;
        self.flows.sample.next = self.classifier.judged.val().sample;
        self.flows.ticks.next = self.ticks.q.val();

        Bar::link(&mut self.bar, &mut self.host.bar);
        DmaRead::link(&mut self.dma_read, &mut self.host.dma_read);
        DmaData::link(&mut self.dma_data, &mut self.host.dma_data);
        DmaWrite::link(&mut self.dma_write, &mut self.host.dma_write);
        Interrupt::link(&mut self.interrupt, &mut self.host.interrupt);
        self.host.function_reset.next = self.function_reset.val();
        self.host.now.next = self.now.val();
        self.host.ticks.next = self.ticks.q.val();
        self.host.descriptor.next = self.classifier.judged.val();
        self.host.verdict.next = self.classifier.verdict.val();
        self.classifier.slot_access.next = self.host.tables.slot_access.val();
        self.classifier.slot_written.next = self.host.tables.slot_written.val();
        self.host.tables.slot_read.next = self.classifier.slot_read.val();
        self.classifier.rule_request.next = self.host.tables.rule_request.val();
        self.host.tables.rule_reply.next = self.classifier.rule_reply.val();
        self.flows.access.next = self.host.tables.record_access.val();
        self.flows.written.next = self.host.tables.record_written.val();
        self.flows.epoch.next = self.host.tables.epoch.val();
        self.host.tables.record_granted.next = self.flows.granted.val();
        self.host.tables.record_read.next = self.flows.read.val();

        self.fields.next = self.classifier.judged.val().fields;
        self.sample.next = self.classifier.judged.val().sample;
        self.action.next = self.classifier.verdict.val().action;
        self.verdict.valid.next = self.classifier.judged.val().valid;
        self.verdict.port.next = self.fields.val().port;
        self.verdict.drop.next = self.classifier.verdict.val().drop;
        self.verdict.hit.next = self.classifier.verdict.val().hit;

        self.events.next.class = self.classifier.judged.val().class;
        self.events.next.discarded = self.classifier.verdict.val().discard;
        self.events.next.dropped_by_action = self.action.val().drop;
        self.events.next.roce = self.fields.val().has_bth;
        self.events.next.icrc_error = self.sample.val().icrc_error;
        self.events.next.hit = self.classifier.verdict.val().hit;
        for port in 0..2 {
            self.arrival.next = self.lanes[port].arrival.val();
            self.events.next.received = self.arrival.val().valid;
            self.events.next.received_length = self.arrival.val().length;
            self.events.next.overrun = self.arrival.val().overrun;
            self.events.next.sent = self.lanes[1 - port].frame_sent.val();
            self.events.next.sent_bytes = self.lanes[1 - port].bytes_sent.val();
            self.events.next.judged =
                self.classifier.judged.val().valid && self.fields.val().port.index() == port;
            self.events.next.lost_report =
                self.host.loss.val().miss && self.host.loss.val().port.index() == port;
            self.events.next.lost_connect =
                self.host.loss.val().connect && self.host.loss.val().port.index() == port;
            self.counters[port].clock.next = self.clock.val();
            self.counters[port].events.next = self.events.val();
            self.counters[port].place.next = self.host.counter_place.val();
            self.host.counter_values[port].next = self.counters[port].value.val();
            self.host.cells_in_use[port].next = self.lanes[port].cells_in_use.val();
        }

        if self.winding_down.q.val().any() {
            self.winding_down.d.next = self.winding_down.q.val() - 1;
        }
        if self.rx[0].tvalid.val()
            || self.rx[1].tvalid.val()
            || self.bar.read.val()
            || self.bar.write.val()
            || self.function_reset.val()
            || self.lanes[0].busy.val()
            || self.lanes[1].busy.val()
            || self.host.busy.val()
        {
            self.winding_down.d.next = 63.into();
        }
        self.idle.next = !self.winding_down.q.val().any();
    }
}
