//! The host interface: registers, rings, the pool of frames and the interrupt.

mod allowance;
mod answers;
mod commands;
mod completions;
mod decoder;
mod executor;
mod fetcher;
mod injector;
mod line;
mod mirror;
mod pool;
mod reader;
mod registers;
mod reporter;
mod ring;
mod writer;

use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use crate::abi::{Links, TICK_BITS};
use crate::admit::Intake;
use crate::buffer::{CellFacts, Reading};
use crate::classify::TapOrder;
use crate::counters::PLACE;
use crate::frame::{CELL, Descriptor, Handover, Offer, Verdict};
use crate::pins::{BEAT, Bar, DmaData, DmaRead, DmaWrite, Interrupt};
use crate::policy::ENTRY;
use crate::priority::PRIORITY;
use commands::TablePorts;
pub use commands::{TableReply, TableRequest};
pub use completions::HostFrameEvents;
use mirror::HANDOVERS;
pub use reporter::Loss;

/// All that a function reset clears is here. Nothing here can stall a frame.
#[derive(LogicBlock, Default)]
pub struct HostInterface {
    pub clock: Signal<In, Clock>,
    pub function_reset: Signal<In, Bit>,
    pub now: Signal<In, Bits<64>>,
    pub ticks: Signal<In, Bits<TICK_BITS>>,
    pub bar: Bar,
    pub dma_read: DmaRead,
    pub dma_data: DmaData,
    pub dma_write: DmaWrite,
    pub interrupt: Interrupt,
    pub tables: TablePorts,
    pub descriptor: Signal<In, Descriptor>,
    pub verdict: Signal<In, Verdict>,
    pub loss: Signal<Out, Loss>,
    pub intake: Signal<In, Intake>,
    pub allowance_spent: Signal<Out, Bits<2>>,
    pub handovers: [Signal<In, Handover>; HANDOVERS],
    pub reading: Signal<Out, Reading>,
    pub granted: Signal<In, Bit>,
    pub facts: Signal<In, CellFacts>,
    pub data: Signal<In, Bits<BEAT>>,
    pub injected: [Signal<Out, Offer>; 2],
    pub injected_priority: Signal<Out, Bits<PRIORITY>>,
    pub injected_taken: Signal<In, Bit>,
    pub frame_events: [Signal<Out, HostFrameEvents>; 2],
    pub links: Signal<In, Links>,
    pub cells_in_use: [Signal<In, Bits<{ CELL + 1 }>>; 2],
    pub pairs: Signal<In, Bits<{ CELL + 1 }>>,
    pub counter_place: Signal<Out, Bits<PLACE>>,
    pub counter_values: [Signal<In, Bits<64>>; 2],
    pub asked_rule: Signal<Out, Bits<ENTRY>>,
    pub rule_hits: Signal<In, Bits<64>>,
    pub tap_order: Signal<Out, TapOrder>,
    /// Work is going on that needs no action of the host.
    pub busy: Signal<Out, Bit>,
    registers: registers::Registers,
    fetcher: fetcher::Fetcher,
    commands: commands::Commands,
    reporter: reporter::Reporter,
    mirror: mirror::Mirror,
    injector: injector::Injector,
    completions: completions::Completions,
    reader: reader::HostReader,
    writer: writer::HostWriter,
}

impl HostInterface {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            registers: registers::Registers::new(sizes),
            commands: commands::Commands::new(sizes),
            reporter: reporter::Reporter::new(sizes),
            mirror: mirror::Mirror::new(sizes),
            injector: injector::Injector::new(),
            completions: completions::Completions::new(),
            ..Default::default()
        }
    }
}

impl Logic for HostInterface {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, registers, fetcher, commands, reporter, writer);
        clock!(self, clock, mirror, injector, completions, reader);
        Bar::link(&mut self.bar, &mut self.registers.bar);
        DmaRead::link(&mut self.dma_read, &mut self.reader.dma_read);
        DmaData::link(&mut self.dma_data, &mut self.reader.dma_data);
        DmaWrite::link(&mut self.dma_write, &mut self.writer.dma_write);
        Interrupt::link(&mut self.interrupt, &mut self.writer.interrupt);
        TablePorts::link(&mut self.tables, &mut self.commands.tables);

        self.registers.function_reset.next = self.function_reset.val();
        self.registers.now.next = self.now.val();
        self.registers.tables.next = self.commands.contents.val();
        self.registers.digest.next = self.commands.digest.val();
        self.registers.status.next = self.writer.sent.val();
        self.registers.links.next = self.links.val();
        self.registers.pairs.next = self.pairs.val();
        self.counter_place.next = self.registers.counter_place.val();
        self.asked_rule.next = self.registers.asked_rule.val();
        self.registers.rule_hits.next = self.rule_hits.val();
        self.tap_order.next = self.registers.tap_order.val();
        for port in 0..2 {
            self.registers.cells_in_use[port].next = self.cells_in_use[port].val();
            self.registers.counter_values[port].next = self.counter_values[port].val();
        }

        self.fetcher.running.next = self.registers.setup.val().running;
        self.fetcher.ring.next = self.registers.setup.val().commands;
        self.fetcher.pop.next = self.commands.accept.val();
        self.commands.running.next = self.registers.setup.val().running;
        self.commands.offered.next = self.fetcher.valid.val();
        self.commands.offer.next = self.fetcher.head.val();
        self.commands.event_taken.next = self.writer.event_taken.val();

        self.reporter.running.next = self.registers.setup.val().running;
        self.reporter.descriptor.next = self.descriptor.val();
        self.reporter.verdict.next = self.verdict.val();
        self.reporter.ticks.next = self.ticks.val();
        self.reporter.pop.next = self.writer.report_taken.val();
        self.loss.next = self.reporter.loss.val();

        self.mirror.running.next = self.registers.setup.val().running;
        self.mirror.ticks.next = self.ticks.val();
        self.mirror.pool.next = self.registers.setup.val().pool;
        self.mirror.offers.next = self.registers.offers.val();
        self.mirror.offered_buffer.next = self.registers.offered_buffer.val();
        self.mirror.intake.next = self.intake.val();
        self.allowance_spent.next = self.mirror.full.val();
        for i in 0..HANDOVERS {
            self.mirror.handovers[i].next = self.handovers[i].val();
        }
        self.reading.next = self.mirror.reading.val();
        self.mirror.granted.next = self.granted.val();
        self.mirror.facts.next = self.facts.val();
        self.mirror.data.next = self.data.val();
        self.mirror.line_taken.next = self.writer.line_taken.val();

        self.injector.running.next = self.registers.setup.val().running;
        self.injector.ticks.next = self.ticks.val();
        self.injector.pool.next = self.registers.setup.val().pool;
        self.injector.injects.next = self.registers.injects.val();
        self.injector.injection.next = self.registers.injection.val();
        self.injector.taken.next = self.injected_taken.val();
        self.injected_priority.next = self.injector.waits_for.val();

        self.completions.running.next = self.registers.setup.val().running;
        self.completions.mirror_completes.next = self.mirror.completes.val();
        self.completions.mirror_loses.next = self.mirror.loses.val();
        self.completions.from_mirror.next = self.mirror.completion.val();
        self.completions.injector_completes.next = self.injector.completes.val();
        self.completions.from_injector.next = self.injector.completion.val();
        self.completions.pop.next = self.writer.completion_taken.val();
        for port in 0..2 {
            self.injected[port].next = self.injector.offers[port].val();
            self.frame_events[port].next = self.completions.events[port].val();
        }

        self.reader.running.next = self.registers.setup.val().running;
        self.reader.requests[0].next = self.fetcher.request.val();
        self.fetcher.request_taken.next = self.reader.taken[0].val();
        self.fetcher.data.next = self.reader.data[0].val();
        self.reader.requests[1].next = self.injector.request.val();
        self.injector.request_taken.next = self.reader.taken[1].val();
        self.injector.data.next = self.reader.data[1].val();

        self.writer.running.next = self.registers.setup.val().running;
        self.writer.event_ring.next = self.registers.setup.val().events;
        self.writer.report_ring.next = self.registers.setup.val().reports;
        self.writer.status_address.next = self.registers.setup.val().status_address;
        self.writer.has_event.next = self.commands.has_event.val();
        self.writer.next_event.next = self.commands.next_event.val();
        self.writer.has_completion.next = self.completions.valid.val();
        self.writer.next_completion.next = self.completions.head.val();
        self.writer.has_line.next = self.mirror.has_line.val();
        self.writer.next_line.next = self.mirror.line.val();
        self.writer.has_report.next = self.reporter.valid.val();
        self.writer.next_report.next = self.reporter.head.val();
        self.writer.commands_done.next = self.commands.done.val();
        self.writer.fault.next = self.commands.fault.val();
        self.writer.arm.next = self.registers.arm.val();
        self.writer.seen.next = self.registers.seen.val();
        self.busy.next = self.fetcher.busy.val()
            || self.commands.busy.val()
            || self.mirror.busy.val()
            || self.injector.busy.val()
            || self.writer.busy.val();
    }
}
