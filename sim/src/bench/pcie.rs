//! A PCIe Gen3 x16 link, with the delays of a real host.

use std::collections::VecDeque;

use heddle_abi::shell::SERIAL;
use heddle_abi::{Iova, Line, Serial};
use heddle_model::Request;

use super::Bench;
use super::clock::{Cycles, Pacer};
use super::iommu::{Iommu, Place};

/// 16 lanes of 8 GT/s, coded 128b/130b.
const BITS_PER_SECOND: u64 = 16 * 8_000_000_000 * 128 / 130;
/// A TLP's framing, sequence number, header and LCRC.
const TLP_OVERHEAD: usize = 24;
const REGISTER_BYTES: usize = 8;
const MSI_BYTES: usize = 4;
/// From the host's core to the card's, or back.
const FLIGHT: Cycles = Cycles::from_nanos(400);
/// What a read adds to the two flights: the host's memory, or its stalled load.
const READ_TURNAROUND: Cycles = Cycles::from_nanos(200);
/// How far the card may run ahead of the link.
const BACKLOG: Cycles = Cycles(16);

/// A register access on its way to the card.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Access {
    Read { offset: u32 },
    Write { offset: u32, value: u64 },
}

/// A host outside the bench, which has its own memory and IOMMU.
pub trait Host {
    /// Reads a line, unless the card may not.
    fn load(&mut self, address: Iova) -> Option<Line>;
    /// Writes a line, unless the card may not.
    fn store(&mut self, address: Iova, line: &Line);
    /// Takes the card's interrupt.
    fn interrupt(&mut self);
}

enum Upstream {
    Request(Request),
    Register(u64),
}

/// Things in flight, in order of arrival.
struct Flight<T>(VecDeque<(Cycles, T)>);

impl<T> Flight<T> {
    fn next_arrival(&self) -> Cycles {
        self.0.front().map_or(Cycles::NEVER, |&(at, _)| at)
    }

    fn arrived(&mut self, now: Cycles) -> Option<T> {
        if self.next_arrival() <= now { self.0.pop_front().map(|(_, item)| item) } else { None }
    }
}

pub(crate) type Corruption = Box<dyn FnMut(Place, &mut Line)>;

pub(crate) struct Link {
    down: Pacer,
    up: Pacer,
    accesses: Flight<Access>,
    read_data: Flight<(u8, Option<Line>)>,
    /// One queue, so that nothing passes a write.
    upstream: Flight<Upstream>,
    pub iommu: Iommu,
    /// If there is one, it takes the place of `iommu` and `interrupted`.
    pub host: Option<Box<dyn Host>>,
    /// The lines that the card has asked to read or write.
    pub dma_lines: u64,
    pub register_value: Option<u64>,
    /// All that a bench has of the shell.
    pub serial: Serial,
    /// What the shell adds to the core's answer to the last read.
    shell_value: u64,
    pub interrupted: bool,
    /// Nothing crosses it.
    pub dead: bool,
    pub reads_fail: bool,
    pub corruption: Option<Corruption>,
}

impl Link {
    pub fn new() -> Self {
        Self {
            down: Pacer::new(BITS_PER_SECOND),
            up: Pacer::new(BITS_PER_SECOND),
            accesses: Flight(VecDeque::new()),
            read_data: Flight(VecDeque::new()),
            upstream: Flight(VecDeque::new()),
            iommu: Iommu::default(),
            host: None,
            dma_lines: 0,
            register_value: None,
            serial: Bench::SERIAL,
            shell_value: 0,
            interrupted: false,
            dead: false,
            reads_fail: false,
            corruption: None,
        }
    }

    /// When something next reaches either end.
    pub fn next_arrival(&self) -> Cycles {
        let at_card = self.accesses.next_arrival().min(self.read_data.next_arrival());
        at_card.min(self.upstream.next_arrival())
    }

    /// The host starts a register access.
    pub fn post(&mut self, now: Cycles, access: Access) {
        let sent = self.down.send(now, TLP_OVERHEAD + REGISTER_BYTES);
        if let Access::Read { offset } = access {
            let half = SERIAL.into_iter().zip(self.serial.halves()).find(|&(at, _)| at == offset);
            self.shell_value = half.map_or(0, |(_, value)| value);
        }
        let turnaround = if let Access::Read { .. } = access { READ_TURNAROUND } else { Cycles(0) };
        self.accesses.0.push_back((sent + FLIGHT + turnaround, access));
    }

    pub fn accesses_in_flight(&self) -> bool {
        !self.accesses.0.is_empty()
    }

    /// The next register access that has reached the card.
    pub fn take_access(&mut self, now: Cycles) -> Option<Access> {
        self.accesses.arrived(now)
    }

    /// The next line of a DMA read that has reached the card, behind its tag; none if the read failed.
    pub fn take_read_data(&mut self, now: Cycles) -> Option<(u8, Option<Line>)> {
        self.read_data.arrived(now)
    }

    /// The card answers a register read.
    pub fn answer(&mut self, now: Cycles, value: u64) {
        self.send_up(now, REGISTER_BYTES, Upstream::Register(value));
    }

    /// When the link can take another request from the card.
    pub fn ready_at(&self) -> Cycles {
        self.up.free_at() - BACKLOG
    }

    pub fn request(&mut self, now: Cycles, request: Request) {
        let (payload, lines) = match request {
            Request::Read { lines, .. } => (0, lines),
            Request::Write { .. } => (Line::BYTES, 1),
            Request::Interrupt => (MSI_BYTES, 0),
        };
        self.dma_lines += u64::from(lines);
        self.send_up(now, payload, Upstream::Request(request));
    }

    fn send_up(&mut self, now: Cycles, payload: usize, item: Upstream) {
        let sent = self.up.send(now, TLP_OVERHEAD + payload);
        self.upstream.0.push_back((sent + FLIGHT, item));
    }

    /// Gives back the memory of queues that were once long.
    pub fn shrink(&mut self) {
        self.accesses.0.shrink_to_fit();
        self.read_data.0.shrink_to_fit();
        self.upstream.0.shrink_to_fit();
    }

    /// A function reset discards the completions of earlier reads.
    pub fn forget_reads(&mut self) {
        self.read_data.0.clear();
        self.upstream
            .0
            .retain(|(_, item)| !matches!(item, Upstream::Request(Request::Read { .. })));
    }

    /// Does what has reached the host.
    pub fn deliver(&mut self, now: Cycles) {
        while let Some(item) = self.upstream.arrived(now) {
            match item {
                Upstream::Register(value) => self.register_value = Some(value | self.shell_value),
                Upstream::Request(_) if self.dead => {}
                Upstream::Request(Request::Interrupt) => match &mut self.host {
                    Some(host) => host.interrupt(),
                    None => self.interrupted = true,
                },
                Upstream::Request(Request::Read { address, lines, tag }) => {
                    self.read(now, address, lines, tag)
                }
                Upstream::Request(Request::Write { address, line }) => self.store(address, line),
            }
        }
    }

    fn store(&mut self, address: Iova, mut line: Line) {
        if let Some(host) = &mut self.host {
            return host.store(address, &line);
        }
        let (memory, place) = self.iommu.translate(address);
        if let Some(corrupt) = &mut self.corruption {
            corrupt(place, &mut line);
        }
        memory.store(place.line, &line);
    }

    fn load(&mut self, address: Iova) -> Option<Line> {
        if let Some(host) = &mut self.host {
            return host.load(address);
        }
        let (memory, place) = self.iommu.translate(address);
        (!self.reads_fail).then(|| memory.load(place.line))
    }

    /// Each line comes in a completion of its own, the least efficient way that hosts have.
    fn read(&mut self, now: Cycles, first: Iova, lines: u8, tag: u8) {
        for index in 0..u64::from(lines) {
            let line = self.load(Iova(first.0.wrapping_add(index * Line::BYTES as u64)));
            let sent = self.down.send(now, TLP_OVERHEAD + Line::BYTES);
            self.read_data.0.push_back((sent + READ_TURNAROUND + FLIGHT, (tag, line)));
        }
    }
}
