//! The host interface: registers, rings and the interrupt.

mod answers;
mod commands;
mod decoder;
mod executor;
mod fetcher;
mod line;
mod registers;
mod reporter;
mod ring;
mod writer;

use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use crate::abi::TICK_BITS;
use crate::counters::PLACE;
use crate::frame::{CELL, Descriptor, Verdict};
use crate::pins::{Bar, DmaData, DmaRead, DmaWrite, Interrupt};
use commands::TablePorts;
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
    pub cells_in_use: [Signal<In, Bits<{ CELL + 1 }>>; 2],
    pub counter_place: Signal<Out, Bits<PLACE>>,
    pub counter_values: [Signal<In, Bits<64>>; 2],
    /// Work is going on that needs no action of the host.
    pub busy: Signal<Out, Bit>,
    registers: registers::Registers,
    fetcher: fetcher::Fetcher,
    commands: commands::Commands,
    reporter: reporter::Reporter,
    writer: writer::HostWriter,
}

impl HostInterface {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            registers: registers::Registers::new(sizes),
            commands: commands::Commands::new(sizes),
            reporter: reporter::Reporter::new(sizes),
            ..Default::default()
        }
    }
}

impl Logic for HostInterface {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, registers, fetcher, commands, reporter, writer);
        Bar::link(&mut self.bar, &mut self.registers.bar);
        DmaRead::link(&mut self.dma_read, &mut self.fetcher.dma_read);
        DmaData::link(&mut self.dma_data, &mut self.fetcher.dma_data);
        DmaWrite::link(&mut self.dma_write, &mut self.writer.dma_write);
        Interrupt::link(&mut self.interrupt, &mut self.writer.interrupt);
        TablePorts::link(&mut self.tables, &mut self.commands.tables);

        self.registers.function_reset.next = self.function_reset.val();
        self.registers.now.next = self.now.val();
        self.registers.tables.next = self.commands.contents.val();
        self.registers.digest.next = self.commands.digest.val();
        self.registers.status.next = self.writer.sent.val();
        self.counter_place.next = self.registers.counter_place.val();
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

        self.writer.running.next = self.registers.setup.val().running;
        self.writer.event_ring.next = self.registers.setup.val().events;
        self.writer.report_ring.next = self.registers.setup.val().reports;
        self.writer.status_address.next = self.registers.setup.val().status_address;
        self.writer.has_event.next = self.commands.has_event.val();
        self.writer.next_event.next = self.commands.next_event.val();
        self.writer.has_report.next = self.reporter.valid.val();
        self.writer.next_report.next = self.reporter.head.val();
        self.writer.commands_done.next = self.commands.done.val();
        self.writer.fault.next = self.commands.fault.val();
        self.writer.arm.next = self.registers.arm.val();
        self.writer.seen.next = self.registers.seen.val();
        self.busy.next =
            self.fetcher.busy.val() || self.commands.busy.val() || self.writer.busy.val();
    }
}
