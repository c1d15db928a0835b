//! The card's side of the rings.

use std::collections::VecDeque;

use heddle_abi::registers::{POOL_BUFFERS, RingSizes};
use heddle_abi::{Event, Fault, Iova, Layout, Line, Register, Report, Status};

use super::{BURST_LINES, COMMAND_TAG, Request};
use crate::tables::{Scan, Tables};

/// The most commands that are fetched ahead of the one that runs.
const PREFETCH: u16 = 256;
/// The most lines that are written before a status covers them.
const STATUS_EVERY: u8 = 16;

#[derive(Default)]
struct Ring {
    base: u64,
    bits: u8,
    /// The index that the host last wrote: the tail for commands, the head for the others.
    host_index: u16,
}

impl Ring {
    fn address(&self, index: u16) -> Iova {
        let line = u64::from(index) & ((1 << self.bits) - 1);
        Iova(self.base.wrapping_add(line * Line::BYTES as u64))
    }

    /// Writes a line at `tail`, if there is room and `line` gives one.
    fn push(&self, tail: &mut u16, line: impl FnOnce() -> Option<Line>) -> Option<Request> {
        if tail.wrapping_sub(self.host_index) >= 1 << self.bits {
            return None;
        }
        let request = Request::Write { address: self.address(*tail), line: line()? };
        *tail = tail.wrapping_add(1);
        Some(request)
    }
}

#[derive(Default)]
pub struct Rings {
    started: bool,
    commands: Ring,
    events: Ring,
    reports: Ring,
    status_base: u64,
    requested: u16,
    /// Commands as read; nothing where the read failed.
    fetched: VecDeque<Option<Line>>,
    running: Option<Scan>,
    waiting_event: Option<Event>,
    /// The events of pool buffers that the card has finished with.
    completions: VecDeque<Line>,
    waiting_reports: VecDeque<Line>,
    status: Status,
    sent: Status,
    uncovered_lines: u8,
    armed: Option<Status>,
}

impl Rings {
    pub fn started(&self) -> bool {
        self.started
    }

    pub fn status_as_sent(&self) -> Status {
        self.sent
    }

    pub fn write(&mut self, register: Register, value: u64) {
        match register {
            Register::CommandBase => self.commands.base = value,
            Register::EventBase => self.events.base = value,
            Register::ReportBase => self.reports.base = value,
            Register::StatusBase => self.status_base = value,
            Register::Start => {
                let sizes = RingSizes::from_word(value);
                self.commands.bits = sizes.command_bits;
                self.events.bits = sizes.event_bits;
                self.reports.bits = sizes.report_bits;
                self.started = true;
            }
            Register::CommandTail => self.commands.host_index = value as u16,
            Register::EventHead => self.events.host_index = value as u16,
            Register::ReportHead => self.reports.host_index = value as u16,
            Register::Arm => self.armed = Some(Status::from_word(value)),
            _ => {}
        }
    }

    /// Queues a report. Returns false if it is lost.
    pub fn report(&mut self, report: Report, queue_limit: usize) -> bool {
        let accepted = self.started && self.waiting_reports.len() < queue_limit;
        if accepted {
            self.waiting_reports.push_back(report.pack());
        }
        accepted
    }

    /// Queues the event of a pool buffer. Only a host that lends a buffer twice can lose one.
    pub fn complete(&mut self, event: Event) {
        if self.completions.len() < POOL_BUFFERS {
            self.completions.push_back(event.encode());
        }
    }

    pub fn read_completed(&mut self, line: Option<Line>) {
        self.fetched.push_back(line);
    }

    pub fn next_request(&mut self, tables: &mut Tables) -> Option<Request> {
        if self.armed.take_if(|seen| *seen != self.sent).is_some() {
            return Some(Request::Interrupt);
        }
        self.run_commands(tables);
        self.fetch().or_else(|| self.write_line()).or_else(|| self.write_status())
    }

    /// Runs commands until one has an answer to write.
    fn run_commands(&mut self, tables: &mut Tables) {
        while self.waiting_event.is_none() && self.status.fault == Fault::Absent {
            if let Some(scan) = &mut self.running {
                self.waiting_event = tables.resume(scan);
                if self.waiting_event.is_none() {
                    self.running = None;
                    self.status.command_head = self.status.command_head.wrapping_add(1);
                }
                continue;
            }
            match self.fetched.pop_front().map(|read| read.map(|line| tables.begin(&line))) {
                None => break,
                Some(None) => self.status.fault = Fault::DmaRead,
                Some(Some(None)) => self.status.fault = Fault::BadCommand,
                Some(Some(scan)) => self.running = scan,
            }
        }
    }

    fn fetch(&mut self) -> Option<Request> {
        let written = self.commands.host_index.wrapping_sub(self.requested);
        let lines = written.min(BURST_LINES - self.requested % BURST_LINES);
        let ahead = self.requested.wrapping_sub(self.status.command_head);
        if lines == 0 || ahead >= PREFETCH || self.status.fault != Fault::Absent {
            return None;
        }
        let address = self.commands.address(self.requested);
        self.requested = self.requested.wrapping_add(lines);
        Some(Request::Read { address, lines: lines as u8, tag: COMMAND_TAG })
    }

    fn write_line(&mut self) -> Option<Request> {
        if self.uncovered_lines == STATUS_EVERY {
            return None;
        }
        let Status { event_tail, report_tail, .. } = &mut self.status;
        let answer = || self.waiting_event.take().map(|event| event.encode());
        let event = || self.completions.pop_front().or_else(answer);
        let request = self.events.push(event_tail, event);
        request
            .or_else(|| self.reports.push(report_tail, || self.waiting_reports.pop_front()))
            .inspect(|_| self.uncovered_lines += 1)
    }

    fn write_status(&mut self) -> Option<Request> {
        (self.status != self.sent).then(|| {
            (self.sent, self.uncovered_lines) = (self.status, 0);
            Request::Write { address: Iova(self.status_base), line: self.sent.pack() }
        })
    }
}
