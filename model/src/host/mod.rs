//! The card's side of PCIe: all that a function reset clears.

mod injector;
mod mirror;
mod rings;

use heddle_abi::layout::ones;
use heddle_abi::registers::{Injection, POOL_BUFFERS, Taps};
use heddle_abi::{Counter, Iova, Layout, Line, Register};

use crate::port::Port;
use crate::rules::Tapping;
use crate::tables::Tables;
pub use mirror::Mirrored;

/// A read takes at most this many lines, and does not cross a multiple of them.
const BURST_LINES: u16 = 8;
/// The tags of reads of commands, and of injected frames.
const COMMAND_TAG: u8 = 0;
const FRAME_TAG: u8 = 1;

/// What the card asks of its host. Requests take effect in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// Read host memory, and answer with [`Card::read_completed`](crate::Card::read_completed)
    /// for each line.
    Read {
        /// The first line.
        address: Iova,
        /// How many.
        lines: u8,
        /// What comes back with each of them.
        tag: u8,
    },
    /// Write a line of host memory.
    Write {
        /// Where.
        address: Iova,
        /// What.
        line: Line,
    },
    /// Interrupt the host.
    Interrupt,
}

/// The host's frame buffers.
#[derive(Clone, Copy, Default)]
struct Pool {
    base: u64,
    buffer_bits: u8,
}

impl Pool {
    fn buffer_bytes(self) -> usize {
        1 << self.buffer_bits
    }

    fn address(self, buffer: u16, offset: usize) -> Iova {
        Iova(self.base.wrapping_add((u64::from(buffer) << self.buffer_bits) + offset as u64))
    }
}

#[derive(Default)]
pub struct Host {
    pub rings: rings::Rings,
    pub mirror: mirror::Mirror,
    pub injector: injector::Injector,
    pub tapping: Tapping,
    pool: Pool,
}

impl Host {
    pub fn write(&mut self, register: Register, value: u64) {
        match register {
            Register::PoolBase => self.pool.base = value,
            Register::PoolBufferBits => self.pool.buffer_bits = (value & ones(4)) as u8,
            Register::Taps => self.tapping.open = Taps::from_word(value),
            Register::TapWord => self.tapping.push(value),
            Register::Offer if self.rings.started() => {
                self.mirror.offer((value % POOL_BUFFERS as u64) as u16)
            }
            Register::Inject if self.rings.started() => {
                self.injector.ask(Injection::from_word(value))
            }
            _ => self.rings.write(register, value),
        }
    }

    pub fn reset(&mut self, ports: &mut [Port; 2]) {
        self.mirror.reset(ports);
        self.injector.reset();
        (self.rings, self.pool, self.tapping) = Default::default();
    }

    #[inline]
    pub fn next_request(
        &mut self,
        tables: &mut Tables,
        ports: &mut [Port; 2],
        now_ns: u64,
    ) -> Option<Request> {
        if !self.rings.started() {
            return None;
        }
        (self.injector.next_read(self.pool, &mut self.rings, now_ns))
            .or_else(|| self.rings.next_request(tables))
            .or_else(|| self.mirror.next_write(self.pool, &mut self.rings, ports))
    }

    pub fn read_completed(&mut self, tag: u8, line: Option<Line>) {
        match tag {
            COMMAND_TAG => self.rings.read_completed(line),
            _ => self.injector.read_completed(line),
        }
    }

    /// The injected frame that is on offer, as `port` sends it.
    pub fn take_injected(&mut self, port: &mut Port, now_ns: u64) -> Option<Vec<u8>> {
        let (frame, event) = self.injector.take(now_ns)?;
        if let Some(event) = event {
            port.counters[Counter::TxInjected] += 1;
            self.rings.complete(event);
        }
        Some(frame)
    }
}
