//! The whole card.

use heddle_hdl::Core;
use rust_hdl::prelude::*;

use super::Build;
use super::bridge::{Bridge, Cc, Config, Cq, Rc, Rq, Sent};
use super::dna::{Dna, DnaPins};
use super::links::Links;
use super::mac::{Beat, Mac, MacPins};
use super::registers::ShellRegisters;
use super::time::{Stopwatch, Ticker};

/// Its pins have the names that the vendor's blocks give them. All state is zero at configuration,
/// and nothing resets it as a whole: the card forwards whether or not it has a host.
#[derive(LogicBlock, Default)]
pub struct Card {
    /// The core's, which runs only once it is stable.
    pub clock: Signal<In, Clock>,
    pub link_up: Signal<Out, Bits<2>>,
    pub mac: [MacPins; 2],
    pub user_clk: Signal<In, Clock>,
    pub user_reset: Signal<In, Bit>,
    pub m_axis_cq: Cq,
    pub s_axis_cc: Cc,
    pub s_axis_rq: Rq,
    pub m_axis_rc: Rc,
    pub pcie_rq: Sent,
    pub cfg: Config,
    pub dna: DnaPins,
    core: Core,
    bridge: Bridge,
    macs: [Mac; 2],
    links: Links,
    registers: ShellRegisters,
    identifier: Dna,
    stopwatch: Stopwatch,
    ticker: Ticker,
    beat_in: Signal<Local, Beat>,
    beat_out: Signal<Local, Beat>,
}

impl Card {
    pub fn new(Build { sizes, revision, tick_bits }: Build) -> Self {
        Self {
            core: Core::new(sizes),
            bridge: Bridge::new(tick_bits),
            registers: ShellRegisters::new(revision),
            ticker: Ticker::new(tick_bits),
            ..Default::default()
        }
    }
}

impl Logic for Card {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, core, bridge, links, registers, identifier, stopwatch, ticker);
        self.core.now.next = self.stopwatch.now.val();
        self.links.tick.next = self.ticker.tick.val();
        self.links.independent.next = self.core.relays.val();
        self.core.link_up.next = self.links.up.val();
        self.link_up.next = self.links.up.val();
        DnaPins::link(&mut self.dna, &mut self.identifier.pins);
        self.registers.serial.next = self.identifier.serial.val();

        for port in 0..2 {
            MacPins::link(&mut self.mac[port], &mut self.macs[port].pins);
            self.macs[port].clock.next = self.clock.val();
            self.macs[port].tick.next = self.ticker.tick.val();
            self.macs[port].held.next = self.links.held[port].val();
            self.links.healthy[port].next = self.macs[port].healthy.val();
            self.macs[port].counter.next = self.registers.counter.val();
            self.registers.counts[port].next = self.macs[port].count.val();

            self.beat_in.next = self.macs[port].beat_in.val();
            self.core.rx[port].tvalid.next = self.macs[port].received.val();
            self.core.rx[port].tdata.next = self.beat_in.val().data;
            self.core.rx[port].tkeep.next = self.beat_in.val().keep;
            self.core.rx[port].tlast.next = self.beat_in.val().last;
            self.core.rx[port].tuser.next = self.beat_in.val().bad;
            self.macs[port].sends.next = self.core.tx[port].tvalid.val();
            self.beat_out.next.data = self.core.tx[port].tdata.val();
            self.beat_out.next.keep = self.core.tx[port].tkeep.val();
            self.beat_out.next.last = self.core.tx[port].tlast.val();
            self.beat_out.next.bad = false;
            self.macs[port].beat_out.next = self.beat_out.val();
            self.core.tx[port].tready.next = self.macs[port].has_room.val();
        }

        self.bridge.user_clk.next = self.user_clk.val();
        self.bridge.user_reset.next = self.user_reset.val();
        Cq::link(&mut self.m_axis_cq, &mut self.bridge.m_axis_cq);
        Cc::link(&mut self.s_axis_cc, &mut self.bridge.s_axis_cc);
        Rq::link(&mut self.s_axis_rq, &mut self.bridge.s_axis_rq);
        Rc::link(&mut self.m_axis_rc, &mut self.bridge.m_axis_rc);
        Sent::link(&mut self.pcie_rq, &mut self.bridge.pcie_rq);
        Config::link(&mut self.cfg, &mut self.bridge.cfg);

        self.core.function_reset.next = self.bridge.function_reset.val();
        self.core.bar.write.next = self.bridge.bar.write.val();
        self.core.bar.read.next = self.bridge.bar.read.val();
        self.core.bar.address.next = self.bridge.bar.address.val();
        self.core.bar.wdata.next = self.bridge.bar.wdata.val();
        self.registers.read.next = self.bridge.bar.read.val();
        self.registers.address.next = self.bridge.bar.address.val();
        self.bridge.bar.rvalid.next = self.core.bar.rvalid.val();
        self.bridge.bar.rdata.next = self.core.bar.rdata.val() | self.registers.value.val();

        self.bridge.dma_read.valid.next = self.core.dma_read.valid.val();
        self.bridge.dma_read.address.next = self.core.dma_read.address.val();
        self.bridge.dma_read.lines.next = self.core.dma_read.lines.val();
        self.bridge.dma_read.tag.next = self.core.dma_read.tag.val();
        self.core.dma_read.ready.next = self.bridge.dma_read.ready.val();
        self.core.dma_data.valid.next = self.bridge.dma_data.valid.val();
        self.core.dma_data.line.next = self.bridge.dma_data.line.val();
        self.core.dma_data.error.next = self.bridge.dma_data.error.val();
        self.core.dma_data.tag.next = self.bridge.dma_data.tag.val();
        self.bridge.dma_write.valid.next = self.core.dma_write.valid.val();
        self.bridge.dma_write.address.next = self.core.dma_write.address.val();
        self.bridge.dma_write.line.next = self.core.dma_write.line.val();
        self.core.dma_write.ready.next = self.bridge.dma_write.ready.val();
        self.bridge.interrupt.valid.next = self.core.interrupt.valid.val();
        self.core.interrupt.ready.next = self.bridge.interrupt.ready.val();
    }
}
