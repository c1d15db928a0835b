//! A bench with the least host that can work the rings. Unlike the driver, it sends anything.

use std::collections::BTreeSet;
use std::time::Duration;

use heddle_abi::hash::KeyHash;
use heddle_abi::policy::{Counts, Edition};
use heddle_abi::registers::RingSizes;
use heddle_abi::{
    Action, Command, Event, Fault, FlowId, FlowKey, Layout, Line, Policy, PortId, Record, Register,
    Report, Rule, Section, Sizes, Slot, Status,
};
use heddle_driver::bus::{Bus, DmaMemory};
use heddle_sim::bench::{Bench, BenchBus, Engine};

const RINGS: RingSizes = RingSizes { command_bits: 6, event_bits: 5, report_bits: 13 };
const PATIENCE: Duration = Duration::from_millis(5);

struct Ring {
    memory: DmaMemory,
    index: u16,
}

impl Ring {
    fn advance(&mut self) -> usize {
        let place = usize::from(self.index) % self.memory.lines();
        self.index = self.index.wrapping_add(1);
        place
    }

    fn read_to(&mut self, tail: u16) -> Vec<Line> {
        let count = tail.wrapping_sub(self.index);
        assert!(usize::from(count) <= self.memory.lines(), "the card overran a ring");
        let read = |_| {
            let place = self.advance();
            self.memory.load(place)
        };
        (0..count).map(read).collect()
    }
}

struct Rings {
    commands: Ring,
    events: Ring,
    reports: Ring,
    status: Ring,
}

impl Rings {
    fn start(bus: &mut BenchBus, sizes: RingSizes) -> Self {
        let mut map = |bits: u8, base: Register| {
            let memory = bus.map(1 << bits).unwrap();
            bus.write(base.offset(), memory.iova().0);
            Ring { memory, index: 0 }
        };
        let rings = Self {
            commands: map(sizes.command_bits, Register::CommandBase),
            events: map(sizes.event_bits, Register::EventBase),
            reports: map(sizes.report_bits, Register::ReportBase),
            status: map(0, Register::StatusBase),
        };
        bus.write(Register::Start.offset(), sizes.to_word());
        bus.read(Register::Status.offset());
        rings
    }
}

pub struct Rig {
    pub bench: Bench,
    pub bus: BenchBus,
    pub sizes: Sizes,
    rings: Rings,
    taken_slots: BTreeSet<u32>,
}

impl Rig {
    pub fn new(engine: Engine, sizes: Sizes) -> Self {
        let bench = Bench::new(engine, sizes).unwrap();
        let mut bus = bench.bus();
        let rings = Rings::start(&mut bus, RINGS);
        Self { bench, bus, sizes, rings, taken_slots: BTreeSet::new() }
    }

    /// Resets the function and unmaps the rings, and leaves the card without a host.
    pub fn close(&mut self) {
        self.bus = self.bench.bus();
    }

    /// Closes, and starts again with new rings.
    pub fn restart_with(&mut self, sizes: RingSizes) {
        self.close();
        self.rings = Rings::start(&mut self.bus, sizes);
    }

    pub fn restart(&mut self) {
        self.restart_with(RINGS);
    }

    pub fn status(&self) -> Status {
        let line = self.rings.status.memory.load(0);
        let status = Status::unpack(&line);
        assert_eq!(status.pack(), line, "unused bits of the status line are set");
        status
    }

    /// Writes as many commands as fit, and rings the doorbell. Returns how many.
    pub fn post(&mut self, lines: &[Line]) -> usize {
        let head = self.status().command_head;
        let ring = &mut self.rings.commands;
        let room = ring.memory.lines() - usize::from(ring.index.wrapping_sub(head));
        for line in lines.iter().take(room) {
            let place = ring.advance();
            ring.memory.store(place, line);
        }
        self.bus.write(Register::CommandTail.offset(), ring.index.into());
        room.min(lines.len())
    }

    /// Runs these commands and any posted before, until all are done or the card faults.
    pub fn run_lines(&mut self, mut lines: &[Line]) -> (Vec<Line>, Fault) {
        let mut events = Vec::new();
        loop {
            lines = &lines[self.post(lines)..];
            let status = self.status();
            events.extend(self.rings.events.read_to(status.event_tail));
            self.bus.write(Register::EventHead.offset(), status.event_tail.into());
            if status.fault != Fault::Absent || status.command_head == self.rings.commands.index {
                return (events, status.fault);
            }
            self.bus.write(Register::Arm.offset(), status.to_word());
            assert!(self.bus.wait(PATIENCE).unwrap(), "no interrupt came after {status:?}");
        }
    }

    pub fn run(&mut self, commands: &[Command]) -> Vec<Event> {
        let lines: Vec<_> = commands.iter().map(Command::encode).collect();
        let (events, fault) = self.run_lines(&lines);
        assert_eq!(fault, Fault::Absent);
        let decode = |line| Event::decode(line).filter(|event| event.encode() == *line);
        events.iter().map(|line| decode(line).unwrap_or_else(|| panic!("{line:x?}"))).collect()
    }

    /// Settles, and takes every report that the card holds.
    pub fn reports(&mut self) -> Vec<Report> {
        let mut reports = Vec::new();
        loop {
            self.bench.settle();
            let tail = self.status().report_tail;
            let lines = self.rings.reports.read_to(tail);
            if lines.is_empty() {
                return reports;
            }
            self.bus.write(Register::ReportHead.offset(), tail.into());
            for line in lines {
                let report = Report::unpack(&line);
                assert_eq!(report.pack(), line, "unused bits of a report are set");
                reports.push(report);
            }
        }
    }

    /// Puts a flow in the first of its slots that is free.
    pub fn install(&mut self, key: FlowKey, action: Action) -> FlowId {
        self.install_slot(Slot { key, action, ..Slot::default() })
    }

    pub fn install_slot(&mut self, slot: Slot) -> FlowId {
        let flow = FlowId(self.taken_slots.len() as u32);
        let mut candidates = KeyHash::of(&slot.key).slots(&self.sizes).into_iter();
        let index = candidates.find(|&index| self.taken_slots.insert(index)).expect("a free slot");
        let slot = Slot { valid: true, flow, ..slot };
        self.run(&[Command::WriteSlot { index, slot }]);
        flow
    }

    /// Settles, and reads a record.
    pub fn record(&mut self, flow: FlowId) -> Record {
        self.bench.settle();
        match self.run(&[Command::ReadRecords { first: flow, count: 1 }])[..] {
            [Event::Record { flow: answered, record }] if answered == flow => record,
            ref events => panic!("record {flow:?} was answered with {events:?}"),
        }
    }

    /// The commands that put a policy in force.
    pub fn policy_commands(policy: &Policy) -> Vec<Command> {
        let entries = |&section: &Section| (section.first()..).zip(policy.entries(section));
        let writes = Section::ALL.iter().flat_map(entries).flat_map(|(index, entry)| {
            [
                Command::WritePolicyValue { index, value: entry.value },
                Command::WritePolicyMask { index, mask: entry.mask },
            ]
        });
        let counts = Counts::from_fn(|section| policy.entries(section).len() as u8);
        let edition = Edition { digest: u64::MAX - counts.to_word(), counts };
        writes.chain([Command::CommitPolicy { edition }]).collect()
    }

    pub fn rule_commands(rules: &[Rule]) -> Vec<Command> {
        Self::policy_commands(&Policy { rules: rules.into(), ..Policy::default() })
    }

    pub fn set_policy(&mut self, policy: &Policy) {
        self.run(&Self::policy_commands(policy));
    }

    pub fn set_rules(&mut self, rules: &[Rule]) {
        self.run(&Self::rule_commands(rules));
    }

    /// Settles, and takes what left for each frame sent, in order; nothing for a drop.
    pub fn outputs(&self) -> Vec<Option<Vec<u8>>> {
        self.bench.settle();
        let next = || self.bench.take_outcome(|outcome| outcome.output.map(<[u8]>::to_vec));
        std::iter::from_fn(next).collect()
    }

    /// Sends frames into the host port, back to back, and returns only their outputs.
    pub fn pass_all(&self, frames: &[Vec<u8>]) -> Vec<Option<Vec<u8>>> {
        self.pass_all_from(PortId::Host, frames)
    }

    pub fn pass_all_from(&self, port: PortId, frames: &[Vec<u8>]) -> Vec<Option<Vec<u8>>> {
        self.outputs();
        frames.iter().for_each(|frame| self.bench.send(port, frame));
        let outputs = self.outputs();
        assert_eq!(outputs.len(), frames.len(), "frames went missing");
        outputs
    }

    pub fn pass(&self, frame: &[u8]) -> Option<Vec<u8>> {
        self.pass_all(&[frame.to_vec()]).remove(0)
    }

    /// Passes frames, and checks that they leave as they came.
    #[track_caller]
    pub fn assert_untouched(&self, frames: &[Vec<u8>]) {
        self.assert_untouched_from(PortId::Host, frames);
    }

    #[track_caller]
    pub fn assert_untouched_from(&self, port: PortId, frames: &[Vec<u8>]) {
        let outputs = self.pass_all_from(port, frames);
        for (index, (output, frame)) in outputs.iter().zip(frames).enumerate() {
            assert_eq!(output.as_ref(), Some(frame), "frame {index}, of {} bytes", frame.len());
        }
    }
}
