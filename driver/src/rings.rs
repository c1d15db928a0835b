//! The host's side of the three DMA rings.

use std::mem;
use std::time::Duration;

use heddle_abi::{Command, Event, Fault, Iova, Layout, Line, Register, Report, Status};

use crate::bus::{Bus, BusError, DmaMemory};
use crate::pool::Pool;
use crate::registers::Registers;
use crate::{Error, Options, Result};

/// Commands for each doorbell of a long batch, so that the card works while the host writes.
const DOORBELL_BATCH: u16 = 64;
/// How long an interrupt may take before the driver checks that the card is alive.
const LIVENESS_PERIOD: Duration = Duration::from_millis(1);
/// A card that holds a report, and has room for it, sends it well within this time.
const REPORT_DELAY: Duration = Duration::from_micros(4);

/// One ring, and the number of lines that the host has written to it or read from it.
struct Ring {
    memory: DmaMemory,
    index: u16,
}

impl Ring {
    fn lines(&self) -> u16 {
        self.memory.lines() as u16
    }

    /// The place of the next line.
    #[inline]
    fn advance(&mut self) -> usize {
        let place = self.index & (self.lines() - 1);
        self.index = self.index.wrapping_add(1);
        place.into()
    }

    /// The lines that the card has written, up to `tail`.
    fn read_to(&mut self, tail: u16) -> impl Iterator<Item = Line> {
        (0..tail.wrapping_sub(self.index)).map(|_| {
            let place = self.advance();
            self.memory.load(place)
        })
    }

    /// The furthest that the card may write.
    fn limit(&self) -> u16 {
        self.index.wrapping_add(self.lines())
    }
}

/// A card whose rings run.
pub(crate) struct Rings<B> {
    /// First, so that DMA has stopped when the memory is dropped.
    pub bus: B,
    commands: Ring,
    events: Ring,
    reports: Ring,
    status_line: DmaMemory,
    pub pool: Pool,
    /// The last status, checked.
    status: Status,
    /// The command tail that the card has been told.
    doorbell: u16,
    /// Answers are moved here whenever the driver waits, so the card never waits for the driver.
    answers: Vec<Event>,
    /// The most events that the commands since the last [`Self::finish`] can bring.
    answers_allowed: usize,
    timeout: Duration,
}

impl<B: Bus> Rings<B> {
    /// Maps the rings and the pool and starts DMA, on a card that has just been reset.
    pub fn start(mut bus: B, options: &Options) -> Result<Self> {
        let mut map = |lines: usize, base| match bus.map(lines) {
            Ok(memory) => {
                bus.set(base, memory.iova().0);
                Ok(memory)
            }
            // The bus knows only of the mappings so far, and the user needs the sum of all.
            Err(BusError::LockedMemory { needed, limit }) => {
                Err(BusError::LockedMemory { needed: needed.max(options.locked_bytes()), limit })
            }
            Err(other) => Err(other),
        };
        let mut ring =
            |bits: u8, base| map(1 << bits, base).map(|memory| Ring { memory, index: 0 });
        let commands = ring(options.rings.command_bits, Register::CommandBase)?;
        let events = ring(options.rings.event_bits, Register::EventBase)?;
        let reports = ring(options.rings.report_bits, Register::ReportBase)?;
        let status_line = map(1, Register::StatusBase)?;
        let buffers = match options.buffers.total_bytes() / Line::BYTES {
            0 => DmaMemory::new(0, Iova::default()),
            lines => map(lines, Register::PoolBase)?,
        };
        let mut pool = Pool::new(buffers, options.buffers);
        bus.set(Register::PoolBufferBits, options.buffers.bytes.ilog2().into());
        bus.set(Register::Start, options.rings.to_word());
        pool.recycle(&mut bus);
        Ok(Self {
            bus,
            commands,
            events,
            reports,
            status_line,
            pool,
            status: Status::default(),
            doorbell: 0,
            answers: Vec::new(),
            answers_allowed: 0,
            timeout: options.command_timeout,
        })
    }

    /// Writes a command that has no answer, waiting for room if need be.
    #[inline(always)]
    pub fn push(&mut self, command: Command) -> Result<()> {
        if self.waiting() == self.commands.lines() {
            self.run_until(self.commands.lines() / 2)?;
        }
        let place = self.commands.advance();
        self.commands.memory.store(place, &command.encode());
        if self.commands.index.wrapping_sub(self.doorbell) >= DOORBELL_BATCH {
            self.ring_doorbell();
        }
        Ok(())
    }

    /// Writes a command that brings at most `answers` events.
    pub fn ask(&mut self, command: Command, answers: u32) -> Result<()> {
        self.answers_allowed += answers as usize;
        self.push(command)
    }

    /// Tells the card of all commands written.
    pub fn ring_doorbell(&mut self) {
        if self.doorbell != self.commands.index {
            self.doorbell = self.commands.index;
            self.bus.set(Register::CommandTail, self.doorbell.into());
        }
    }

    /// Waits until all commands are done, and returns their events.
    pub fn finish(&mut self) -> Result<Vec<Event>> {
        self.run_until(0)?;
        self.answers_allowed = 0;
        Ok(mem::take(&mut self.answers))
    }

    /// Takes the reports that have arrived.
    pub fn take_reports(&mut self) -> Result<Vec<Report>> {
        self.pool.recycle(&mut self.bus);
        self.refresh()?;
        let lines = self.reports.read_to(self.status.report_tail);
        let reports: Vec<_> = lines.map(|line| Report::unpack(&line)).collect();
        if !reports.is_empty() {
            self.bus.set(Register::ReportHead, self.reports.index.into());
        }
        Ok(reports)
    }

    /// Whether the last status told of a report that has not been taken.
    pub fn has_report(&self) -> bool {
        self.status.report_tail != self.reports.index
    }

    /// Waits for the card to make `is_ready` true. Returns false if it did not within `timeout`.
    pub fn wait_until(
        &mut self,
        timeout: Duration,
        is_ready: impl Fn(&Self) -> bool,
    ) -> Result<bool> {
        let start = self.bus.now();
        loop {
            self.pool.recycle(&mut self.bus);
            self.refresh()?;
            let left = timeout.saturating_sub(self.bus.now().saturating_sub(start));
            if is_ready(self) || left.is_zero() {
                return Ok(is_ready(self));
            }
            self.wait_for_status(left)?;
        }
    }

    /// As [`Self::wait_until`], but wakes now and then for what brings no interrupt: a buffer that
    /// another thread drops, or the card's death.
    pub fn attend(&mut self, timeout: Duration, is_ready: impl Fn(&Self) -> bool) -> Result<()> {
        let (start, mut left) = (self.bus.now(), timeout);
        while !self.wait_until(left.min(LIVENESS_PERIOD), &is_ready)? && left > LIVENESS_PERIOD {
            self.bus.get(Register::Identity)?;
            left = timeout.saturating_sub(self.bus.now().saturating_sub(start));
        }
        Ok(())
    }

    /// Whether any report is in the ring, on the card or between the two.
    pub fn reports_remain(&mut self) -> Result<bool> {
        // A read passes no write in either direction. So after the first the card knows of the
        // room in the ring, and after the second all that it has sent is in memory.
        self.bus.get(Register::Status)?;
        if self.wait_until(REPORT_DELAY, Self::has_report)? {
            return Ok(true);
        }
        self.bus.get(Register::Status)?;
        self.wait_until(Duration::ZERO, Self::has_report)
    }

    /// The lines of the report ring.
    pub fn report_lines(&self) -> usize {
        self.reports.memory.lines()
    }

    /// The commands that are not known to be done.
    #[inline]
    fn waiting(&self) -> u16 {
        self.commands.index.wrapping_sub(self.status.command_head)
    }

    /// Lets the card work until at most `waiting` commands are left.
    #[cold]
    fn run_until(&mut self, waiting: u16) -> Result<()> {
        self.ring_doorbell();
        let (mut last_progress, mut stalled_since) = (self.bus.now(), None);
        loop {
            let before = (self.status.command_head, self.answers.len());
            self.refresh()?;
            if self.waiting() <= waiting {
                return Ok(());
            }
            let now = self.bus.now();
            if before != (self.status.command_head, self.answers.len()) {
                (last_progress, stalled_since) = (now, None);
            } else if now.saturating_sub(last_progress) > self.timeout / 2 {
                if !self.is_only_slow(&mut stalled_since)? {
                    return Err(Error::Stalled { waiting: self.waiting(), timeout: self.timeout });
                }
                last_progress = now;
            }
            if !self.wait_for_status(LIVENESS_PERIOD)? {
                // The register tells of a fault even if the card cannot write to memory.
                check_fault(Status::from_word(self.bus.get(Register::Status)?))?;
            }
        }
    }

    /// Whether the card's clock runs, but has yet to count half the timeout since the first call.
    /// A simulated card's is far slower than the bus's. `seen` has its first and last readings.
    fn is_only_slow(&mut self, seen: &mut Option<[Duration; 2]>) -> Result<bool> {
        let now = self.bus.card_time()?;
        let [first, last] = seen.unwrap_or([now, Duration::ZERO]);
        *seen = Some([first, now]);
        Ok(now > last && now - first < self.timeout / 2)
    }

    fn wait_for_status(&mut self, timeout: Duration) -> Result<bool> {
        self.bus.set(Register::Arm, self.status.to_word());
        Ok(self.bus.wait(timeout)?)
    }

    /// Reads the status line, and the events that it covers.
    fn refresh(&mut self) -> Result<()> {
        let word = self.status_line.load(0).0[0];
        let (old, new) = (self.status, Status::from_word(word));
        if new.to_word() != word {
            return Err(self.disbelieve(format!("sent the status {word:#018x}")));
        }
        for (name, old, new, limit) in [
            ("command head", old.command_head, new.command_head, self.doorbell),
            ("event tail", old.event_tail, new.event_tail, self.events.limit()),
            ("report tail", old.report_tail, new.report_tail, self.reports.limit()),
        ] {
            if new.wrapping_sub(old) > limit.wrapping_sub(old) {
                let claim = format!("moved its {name} from {old} to {new}, past {limit}");
                return Err(self.disbelieve(claim));
            }
        }
        check_fault(new)?;
        self.status = new;
        self.take_events()
    }

    fn take_events(&mut self) -> Result<()> {
        if self.events.index == self.status.event_tail {
            return Ok(());
        }
        for line in self.events.read_to(self.status.event_tail) {
            match Event::decode(&line) {
                Some(Event::FrameReceived { buffer, frame }) => {
                    self.pool.note_received(buffer, frame)?;
                }
                Some(Event::FrameSent { buffer, frame }) => self.pool.note_sent(buffer, frame)?,
                Some(event) if self.answers.len() < self.answers_allowed => {
                    self.answers.push(event);
                }
                _ => {
                    let claim = format!("sent an event ({:#x}) that answers nothing", line.0[0]);
                    return Err(Error::Protocol(claim));
                }
            }
        }
        self.bus.set(Register::EventHead, self.events.index.into());
        Ok(())
    }

    /// The error for an impossible status, which may be a card's last word.
    fn disbelieve(&mut self, claim: String) -> Error {
        self.bus.get(Register::Identity).err().unwrap_or(Error::Protocol(claim))
    }
}

fn check_fault(status: Status) -> Result<()> {
    match status.fault {
        Fault::Absent => Ok(()),
        fault => Err(Error::Fault { fault, command: status.command_head }),
    }
}

/// The error for an answer, or the lack of one, that does not fit its command.
pub(crate) fn wrong_answer(asked: &str, answer: Option<Event>) -> Error {
    Error::Protocol(match answer {
        Some(event) => format!("answered a read of {asked} with {event:?}"),
        None => format!("left a read of {asked} unanswered"),
    })
}
