//! The path of a frame, and the registers.

use heddle_abi::flow::ticks;
use heddle_abi::layout::{ones, width_of};
use heddle_abi::registers::{self, COUNTER_BASE, COUNTER_GROUP, Identity};
use heddle_abi::{
    Action, Class, ConnectStep, Counter, Layout, Line, PortId, Register, Report, Sample, Sizes,
};

use crate::rings::{Request, Rings};
use crate::tables::Tables;
use crate::{FCS_BYTES, Parsed, edit, parse};

/// The length at which the card stops counting a frame's bytes.
const LONGEST_COUNTED: u64 = ones(width_of::<Sample>("length"));
const REGISTER_BYTES: u32 = 8;
const COUNTERS: usize = PortId::ALL.len() * 2 * COUNTER_GROUP as usize;

/// What the card decided about a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// It does not leave, whatever the cause.
    pub drop: bool,
    /// Its flow is in the table.
    pub hit: bool,
}

/// A card whose outputs are never congested.
pub struct Card {
    tables: Tables,
    rings: Rings,
    /// As they lie in BAR0.
    counters: [u64; COUNTERS],
}

impl Card {
    /// A card at power-up.
    pub fn new(sizes: Sizes) -> Self {
        Self { tables: Tables::new(sizes), rings: Rings::default(), counters: [0; COUNTERS] }
    }

    /// Takes a frame without FCS. Unless the verdict drops it, it leaves by the other port, as
    /// edited in place.
    pub fn receive(
        &mut self,
        port: PortId,
        frame: &mut [u8],
        bad_fcs: bool,
        now_ns: u64,
    ) -> Verdict {
        let parsed = match bad_fcs {
            true => Parsed { class: Class::BadFcs, ..Parsed::default() },
            false => parse(frame, port),
        };
        let wire_bytes = LONGEST_COUNTED.min(frame.len() as u64) + FCS_BYTES as u64;
        self.add(Counter::RxPacketsPhy.offset(port), 1);
        self.add(Counter::RxBytesPhy.offset(port), wire_bytes);
        self.add(parsed.class.offset(port), 1);
        if parsed.class.is_damaged() {
            return Verdict { drop: true, hit: false };
        }

        let by_rule = match parsed.class {
            Class::LinkControl | Class::Pause => Action::default(),
            _ => self.tables.rules.action(&parsed.fields),
        };
        let by_flow = if parsed.class.is_roce() { self.track(&parsed, now_ns) } else { None };
        let action = by_flow.map_or(by_rule, |by_flow| merge(by_rule, by_flow));
        if action.drop {
            self.add(Counter::RxActionDrops.offset(port), 1);
        } else {
            edit::apply(frame, &parsed, &action);
            self.add(Counter::TxPacketsPhy.offset(port.other()), 1);
            self.add(Counter::TxBytesPhy.offset(port.other()), wire_bytes);
        }
        Verdict { drop: action.drop, hit: by_flow.is_some() }
    }

    /// Counts a RoCEv2 frame in its flow's record or reports it. Returns its flow's action.
    fn track(&mut self, parsed: &Parsed, now_ns: u64) -> Option<Action> {
        let Parsed { fields, sample, connect, .. } = *parsed;
        let (key, port) = (fields.key(), fields.port);
        let slot = self.tables.look_up(&key);
        if let Some(slot) = &slot {
            self.tables.count(slot.flow, &sample, now_ns);
        }
        let (hit, connects) = (slot.is_some(), connect.step != ConnectStep::Absent);
        let counter = match (sample.icrc_error, hit) {
            (true, _) => Counter::RxIcrcErrors,
            (false, true) => Counter::FlowHits,
            (false, false) => Counter::FlowMisses,
        };
        self.add(counter.offset(port), 1);

        if !hit || connects {
            let (src_port, seen) = (fields.src_port, ticks(now_ns));
            let report = Report { key, sample, connect, port, hit, src_port, seen };
            if !self.rings.report(report, self.tables.sizes.report_queue()) {
                self.add(
                    Counter::LostReports.offset(port),
                    (counter == Counter::FlowMisses).into(),
                );
                self.add(Counter::LostConnects.offset(port), connects.into());
            }
        }
        slot.map(|slot| slot.action)
    }

    fn add(&mut self, offset: u32, amount: u64) {
        self.counters[((offset - COUNTER_BASE) / REGISTER_BYTES) as usize] += amount;
    }

    /// Reads the register at `offset` in BAR0.
    pub fn read(&self, offset: u32, now_ns: u64) -> u64 {
        if let Some(place) = offset.checked_sub(COUNTER_BASE) {
            return self.counters.get((place / REGISTER_BYTES) as usize).copied().unwrap_or(0);
        }
        let tables = &self.tables;
        match register_at(offset) {
            Some(Register::Identity) => Identity::CURRENT.to_word(),
            Some(Register::Sizes) => tables.sizes.to_word(),
            Some(Register::Now) => now_ns,
            Some(Register::Tables) => {
                let rules = tables.rules.count() as u8;
                registers::Tables { rules, slots_written: tables.slots_written() }.to_word()
            }
            Some(Register::Digest) => tables.rules.digest(),
            Some(Register::Status) => self.rings.status_as_sent().to_word(),
            _ => 0,
        }
    }

    /// Writes the register at `offset` in BAR0.
    pub fn write(&mut self, offset: u32, value: u64) {
        if let Some(register) = register_at(offset) {
            self.rings.write(register, value);
        }
    }

    /// Clears rings, DMA and the interrupt. Earlier reads must not be completed afterwards.
    pub fn function_reset(&mut self) {
        self.rings = Rings::default();
    }

    /// Works until it needs its host. After `None` it has nothing to do until another call.
    pub fn next_request(&mut self) -> Option<Request> {
        self.rings.next_request(&mut self.tables)
    }

    /// Takes the next line of its [`Request::Read`]s, or `None` if the host could not read it.
    pub fn read_completed(&mut self, line: Option<Line>) {
        self.rings.read_completed(line);
    }
}

fn register_at(offset: u32) -> Option<Register> {
    Register::ALL.get((offset / REGISTER_BYTES) as usize).copied()
}

fn merge(rule: Action, flow: Action) -> Action {
    Action {
        drop: rule.drop || flow.drop,
        set_src_port: rule.set_src_port || flow.set_src_port,
        src_port: if flow.set_src_port { flow.src_port } else { rule.src_port },
        set_dscp: rule.set_dscp || flow.set_dscp,
        dscp: if flow.set_dscp { flow.dscp } else { rule.dscp },
    }
}
