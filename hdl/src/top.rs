//! The whole core.

use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use crate::abi::Fields;
use crate::admit::Crowding;
use crate::buffer::Buffers;
use crate::counters::SharedEvents;
use crate::dispatch::Dispatcher;
use crate::egress::BothDequeued;
use crate::frame::Rewrap;
use crate::host::HostInterface;
use crate::pins::{Bar, DmaData, DmaRead, DmaWrite, Interrupt, Receive, Transmit, VerdictMonitor};
use crate::pipeline::Pipeline;
use crate::port::Port;
use crate::reply::Responder;
use crate::spray::Spray;
use crate::time::Timekeeper;

/// Two ports and a host interface on one clock. All state is zero at power-up, which makes it a
/// wire. No output depends on an input of the same clock.
#[derive(LogicBlock, Default)]
pub struct Core {
    pub clock: Signal<In, Clock>,
    /// The time in nanoseconds since power-up.
    pub now: Signal<In, Bits<64>>,
    /// Clears the rings, DMA and the interrupt. Forwarding and the tables go on.
    pub function_reset: Signal<In, Bit>,
    /// No clock would change an output until an input changes.
    pub idle: Signal<Out, Bit>,
    /// Bit `p`: port `p` has a link. Only routes look at it.
    pub link_up: Signal<In, Bits<2>>,
    /// The policy makes the card a relay, whose links must not follow each other.
    pub relays: Signal<Out, Bit>,
    pub rx: [Receive; 2],
    pub tx: [Transmit; 2],
    pub bar: Bar,
    pub dma_read: DmaRead,
    pub dma_data: DmaData,
    pub dma_write: DmaWrite,
    pub interrupt: Interrupt,
    pub verdict: VerdictMonitor,
    /// Shows a bench each beat that is written to a port's relay buffer.
    pub storing: [Signal<Out, Bit>; 2],
    timekeeper: Timekeeper,
    links: DFF<Bits<2>>,
    ports: [Port; 2],
    buffers: Buffers,
    pipeline: Pipeline,
    spray: Spray,
    dispatcher: Dispatcher,
    responder: Responder,
    host: HostInterface,
    crowding: Signal<Local, Crowding>,
    dequeued: Signal<Local, BothDequeued>,
    shared: Signal<Local, SharedEvents>,
    fields: Signal<Local, Fields>,
    restore: Signal<Local, Rewrap>,
    /// Counts down from any activity, for longer than any pipeline or timer takes to show more.
    winding_down: DFF<Bits<6>>,
}

impl Core {
    /// A core of these sizes, which must be possible.
    pub fn new(sizes: Sizes) -> Self {
        Self {
            ports: std::array::from_fn(|port| Port::new(sizes, port)),
            buffers: Buffers::new(sizes),
            pipeline: Pipeline::new(sizes),
            spray: Spray::new(sizes),
            responder: Responder::new(),
            host: HostInterface::new(sizes),
            ..Default::default()
        }
    }
}

impl Logic for Core {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, timekeeper, links, buffers, pipeline, dispatcher, responder, host);
        clock!(self, clock, spray);
        dff_setup!(self, clock, winding_down);
        self.timekeeper.now.next = self.now.val();
        self.links.d.next = self.link_up.val();
        self.dequeued.next.host = self.ports[0].dequeued.val();
        self.dequeued.next.fabric = self.ports[1].dequeued.val();
        self.shared.next.descriptor = self.pipeline.descriptor.val();
        self.shared.next.verdict = self.pipeline.verdict.val();
        self.shared.next.intake = self.pipeline.intake.val();
        self.shared.next.placement = self.pipeline.placement.val();
        self.shared.next.loss = self.host.loss.val();

        for port in 0..2 {
            self.ports[port].clock.next = self.clock.val();
            self.ports[port].elapsed.next = self.timekeeper.current.val().elapsed;
            self.ports[port].bus.next = self.pipeline.bus.val();
            self.pipeline.port_settings[port].next = self.ports[port].settings.val();

            // In.
            Receive::link(&mut self.rx[port], &mut self.ports[port].rx);
            self.buffers.beats[port].next = self.ports[port].beat.val();
            self.storing[port].next = self.buffers.writing[port].val();
            self.ports[port].stored.next = self.buffers.stored[port].val();
            self.pipeline.offered[port].next = self.ports[port].offered.val();
            self.pipeline.offers[port].next = self.ports[port].offer.val();
            self.ports[port].accept.next = self.pipeline.accept[port].val();
            self.crowding.next.full = self.ports[port].full.val();
            if port == 0 && self.spray.is_crowded.val() {
                self.crowding.next.full = !bits::<8>(0);
            }
            self.crowding.next.mirror_full = self.host.allowance_spent.val().get_bit(port);
            self.pipeline.crowding[port].next = self.crowding.val();
            self.buffers.new_notes[port].next = self.pipeline.notes[port].val();
            self.buffers.dropped[port].next = self.dispatcher.dropped[port].val();

            // Out.
            self.ports[port].question.next = self.pipeline.question.val();
            self.pipeline.views[port].next = self.ports[port].view.val();
            self.ports[port].placement.next = self.dispatcher.queued[port].val();
            self.ports[port].both_dequeued.next = self.dequeued.val();
            self.buffers.readings[port].next = self.ports[port].reading.val();
            self.ports[port].granted.next = self.buffers.granted[port].val();
            self.ports[port].facts.next = self.buffers.facts[port].val();
            self.ports[port].data.next = self.buffers.data[port].val();
            self.ports[port].reply.next = self.responder.offers[port].val();
            self.responder.taken[port].next = self.ports[port].reply_taken.val();
            self.ports[port].from_pairs.next = self.spray.to_ports[port].val();
            self.spray.from_ports[port].next = self.ports[port].to_pairs.val();
            Transmit::link(&mut self.tx[port], &mut self.ports[port].tx);

            // The host's.
            self.host.handovers[port].next = self.ports[port].mirrored.val();
            self.ports[port].injected.next = self.host.injected[port].val();
            self.ports[port].injected_priority.next = self.host.injected_priority.val();
            self.ports[port].shared.next = self.shared.val();
            self.ports[port].replies.next = self.responder.events[port].val();
            self.ports[port].host_frames.next = self.host.frame_events[port].val();
            self.ports[port].counter_place.next = self.host.counter_place.val();
            self.host.counter_values[port].next = self.ports[port].counter_value.val();
            self.host.cells_in_use[port].next = self.buffers.cells_in_use[port].val();
        }
        // Unwrapped frames take the fabric port's turn when it has no use for it.
        if !self.ports[1].offered.val() {
            self.pipeline.offered[1].next = self.spray.offer.val().valid;
            self.pipeline.offers[1].next = self.spray.offer.val();
            self.ports[1].accept.next = false;
        }
        self.spray.accept.next = self.pipeline.accept[1].val() && !self.ports[1].offered.val();
        self.pipeline.current.next = self.timekeeper.current.val();
        self.relays.next = self.pipeline.card_settings.val().relays;
        self.pipeline.link_up.next = self.links.q.val();
        self.spray.current.next = self.timekeeper.current.val();
        self.spray.bus.next = self.pipeline.bus.val();
        self.spray.card_settings.next = self.pipeline.card_settings.val();
        self.spray.descriptor.next = self.pipeline.descriptor.val();
        self.spray.verdict.next = self.pipeline.verdict.val();
        self.spray.placement.next = self.pipeline.placement.val();
        self.spray.edited.next = self.pipeline.edited.val();
        self.dispatcher.placement.next = self.spray.dispatched.val();
        self.responder.settings.next = self.pipeline.card_settings.val();
        self.responder.descriptor.next = self.pipeline.descriptor.val();
        self.responder.verdict.next = self.pipeline.verdict.val();
        self.responder.notifies.next = self.pipeline.notifies.val();

        Bar::link(&mut self.bar, &mut self.host.bar);
        DmaRead::link(&mut self.dma_read, &mut self.host.dma_read);
        DmaData::link(&mut self.dma_data, &mut self.host.dma_data);
        DmaWrite::link(&mut self.dma_write, &mut self.host.dma_write);
        Interrupt::link(&mut self.interrupt, &mut self.host.interrupt);
        self.host.function_reset.next = self.function_reset.val();
        self.host.now.next = self.now.val();
        self.host.ticks.next = self.timekeeper.current.val().ticks;
        self.host.links.next = self.links.q.val().into();
        self.pipeline.request.next = self.host.tables.request.val();
        self.host.tables.record_granted.next = self.pipeline.record_granted.val();
        self.host.tables.reply.next = self.pipeline.reply.val();
        self.pipeline.tap_order.next = self.host.tap_order.val();
        self.pipeline.asked_rule.next = self.host.asked_rule.val();
        self.host.rule_hits.next = self.pipeline.rule_hits.val();
        self.spray.question.next = self.host.tables.pair_question.val();
        self.host.tables.pair_answer.next = self.spray.answer.val();
        self.host.pairs.next = self.spray.pairs.val();
        self.host.descriptor.next = self.pipeline.descriptor.val();
        self.host.verdict.next = self.pipeline.verdict.val();
        self.host.intake.next = self.pipeline.intake.val();
        self.host.handovers[2].next = self.dispatcher.punted.val();
        self.buffers.readings[2].next = self.host.reading.val();
        self.host.granted.next = self.buffers.granted[2].val();
        self.host.facts.next = self.buffers.facts[2].val();
        self.host.data.next = self.buffers.data[2].val();
        self.host.injected_taken.next =
            self.ports[0].injected_taken.val() || self.ports[1].injected_taken.val();

        self.fields.next = self.pipeline.descriptor.val().fields;
        self.restore.next = self.pipeline.descriptor.val().restore;
        self.verdict.valid.next =
            self.pipeline.descriptor.val().valid && !self.restore.val().applies;
        self.verdict.port.next = self.fields.val().port;
        self.verdict.fate.next = self.pipeline.verdict.val().fate;
        self.verdict.egress.next = self.pipeline.verdict.val().egress;
        self.verdict.hit.next = self.pipeline.verdict.val().hit;

        if self.winding_down.q.val().any() {
            self.winding_down.d.next = self.winding_down.q.val() - 1;
        }
        if self.rx[0].tvalid.val()
            || self.rx[1].tvalid.val()
            || self.bar.read.val()
            || self.bar.write.val()
            || self.function_reset.val()
            || self.link_up.val() != self.links.q.val()
            || self.ports[0].busy.val()
            || self.ports[1].busy.val()
            || self.buffers.cells_in_use[0].val().any()
            || self.buffers.cells_in_use[1].val().any()
            || self.spray.busy.val()
            || self.responder.busy.val()
            || self.host.busy.val()
        {
            self.winding_down.d.next = 63.into();
        }
        self.idle.next = !self.winding_down.q.val().any();
    }
}
