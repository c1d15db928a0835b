//! The core's host pins, joined to the PCIe link.

use heddle_abi::{Iova, Line};
use heddle_model::Request;
use rand::Rng;
use rand::rngs::SmallRng;

use super::Fault;
use super::checkers::{self, Answers, Handshake};
use super::ffi::{Inputs, Outputs};
use super::mac::Wide;
use crate::bench::Stall;
use crate::bench::clock::Cycles;
use crate::bench::pcie::{Access, Link};

/// The cycles in which a function reset reaches the core's outputs. The bridge takes no request
/// in them.
const RESET_CYCLES: u8 = 4;

#[derive(Default)]
pub struct Bridge {
    reads: Handshake<(u64, u8, bool)>,
    writes: Handshake<(u64, Wide)>,
    interrupts: Handshake<()>,
    register_reads: Answers,
    resetting: u8,
}

impl Bridge {
    pub fn function_reset(&mut self) {
        let register_reads = std::mem::take(&mut self.register_reads);
        *self = Self { resetting: RESET_CYCLES, register_reads, ..Self::default() };
    }

    /// Drives this cycle's inputs. Returns whether any carries something.
    pub fn drive(
        &mut self,
        now: Cycles,
        link: &mut Link,
        pins: &mut Inputs,
        stall: Stall,
        random: &mut SmallRng,
    ) -> bool {
        pins.function_reset = self.resetting == RESET_CYCLES;
        let open = self.resetting == 0 && link.ready_at() <= now;
        for ready in
            [&mut pins.dma_read_ready, &mut pins.dma_write_ready, &mut pins.interrupt_ready]
        {
            *ready = open && !stall.at(now, random);
        }

        let access = link.take_access(now);
        (pins.bar_read, pins.bar_write) = (false, false);
        match access {
            Some(Access::Read { offset }) => {
                (pins.bar_read, pins.bar_address) = (true, bar_address(offset));
                self.register_reads.ask();
            }
            Some(Access::Write { offset, value }) => {
                (pins.bar_write, pins.bar_address, pins.bar_wdata) =
                    (true, bar_address(offset), value);
            }
            None => {}
        }

        let data = link.take_read_data(now);
        (pins.dma_data_valid, pins.dma_data_error) = (data.is_some(), false);
        if let Some((tag, line)) = data {
            (pins.dma_data_tag, pins.dma_data_error) = (tag != 0, line.is_none());
            pins.dma_data_line = line.as_ref().map_or_else(|| random.random(), to_wide);
        }
        access.is_some() || data.is_some() || self.resetting > 0
    }

    /// Takes this cycle's outputs. Returns whether any carries something.
    pub fn sample(
        &mut self,
        now: Cycles,
        link: &mut Link,
        inputs: &Inputs,
        pins: &Outputs,
    ) -> Result<bool, Fault> {
        if pins.bar_rvalid {
            self.register_reads.answer().map_err(Fault::on("bar_rvalid"))?;
            link.answer(now, pins.bar_rdata);
        }
        if self.resetting > 0 {
            self.resetting -= 1;
            return Ok(true);
        }

        let request = (pins.dma_read_address, pins.dma_read_lines, pins.dma_read_tag);
        let offer = pins.dma_read_valid.then_some(request);
        let read = self.reads.check(offer, inputs.dma_read_ready).map_err(Fault::on("dma_read"))?;
        if let Some((address, lines, tag)) = read {
            checkers::read_shape(address, lines).map_err(Fault::on("dma_read"))?;
            link.request(now, Request::Read { address: Iova(address), lines, tag: tag.into() });
        }
        let offer = pins.dma_write_valid.then_some((pins.dma_write_address, pins.dma_write_line));
        let write = self.writes.check(offer, inputs.dma_write_ready);
        if let Some((address, line)) = write.map_err(Fault::on("dma_write"))? {
            link.request(now, Request::Write { address: Iova(address), line: to_line(&line) });
        }
        let offer = pins.interrupt_valid.then_some(());
        let interrupt = self.interrupts.check(offer, inputs.interrupt_ready);
        if interrupt.map_err(Fault::on("interrupt"))?.is_some() {
            link.request(now, Request::Interrupt);
        }
        Ok(pins.bar_rvalid || pins.dma_read_valid || pins.dma_write_valid || pins.interrupt_valid)
    }
}

fn bar_address(offset: u32) -> u16 {
    (offset % heddle_abi::registers::BAR_BYTES) as u16
}

fn to_wide(line: &Line) -> Wide {
    std::array::from_fn(|half| (line.0[half / 2] >> (half % 2 * 32)) as u32)
}

fn to_line(wide: &Wide) -> Line {
    Line(std::array::from_fn(|word| {
        u64::from(wide[2 * word]) | u64::from(wide[2 * word + 1]) << 32
    }))
}
