//! The RTL against the model, on seeded random traffic, rules and commands.

use std::time::Duration;

use heddle_abi::hash::KeyHash;
use heddle_abi::headers::{MAX_FRAME, MIN_FRAME};
use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_abi::rings::{Envelope, Operation};
use heddle_abi::sizes::{BEAT_BYTES, CELL_BYTES, RULES};
use heddle_abi::{
    Class, Command, Fault, FlowId, FlowKey, Layout, Line, PortId, Psn, Record, Sizes, Slot,
};
use heddle_sim::bench::{Conditions, Cycles};
use heddle_sim::traffic::Roce;
use rand::Rng;
use rand::seq::SliceRandom;

use super::support::random::Dice;
use super::support::{Input, Rig, Twins, set_both, soaking};

const FLOWS: usize = 48;

struct Flow {
    key: FlowKey,
    psn: Psn,
    id: FlowId,
    slot: Option<u32>,
}

struct Campaign {
    twins: Twins,
    dice: Dice,
    sizes: Sizes,
    flows: Vec<Flow>,
}

impl Campaign {
    fn new(sizes: Sizes, seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let ids = rand::seq::index::sample(&mut dice.0, sizes.table_slots(), FLOWS);
        let flow = |id| {
            let psn = Psn(0).plus(-(dice.below(100) as i32));
            Flow { key: dice.key(), psn, id: FlowId(id as u32), slot: None }
        };
        let flows = ids.into_iter().map(flow).collect();
        Self { twins: Twins::new(sizes), dice, sizes, flows }
    }

    /// Installs, moves or removes a flow, or puts a decoy where a lookup of it will read.
    fn change_flow(&mut self, commands: &mut Vec<Command>) {
        let dice = &mut self.dice;
        self.flows.shuffle(&mut dice.0);
        let Flow { key, id: flow, .. } = self.flows[0];
        if let Some(index) = self.flows[0].slot.take() {
            commands
                .push(Command::WriteSlot { index, slot: Slot { key, valid: false, ..dice.any() } });
        }
        let index = dice.pick(&KeyHash::of(&key).slots(&self.sizes));
        if self.flows.iter().any(|other| other.slot == Some(index)) {
            return;
        }
        if dice.one_in(2) {
            let record = if dice.one_in(2) { dice.any() } else { Record::default() };
            commands.push(Command::WriteRecord { flow, record });
        }
        let key = if dice.one_in(6) { dice.nearly(key) } else { key };
        let slot = Slot { key, valid: true, flow, action: dice.action(), ..dice.any() };
        commands.push(Command::WriteSlot { index, slot });
        self.flows[0].slot = Some(index);
    }

    fn program(&mut self, last_inputs: &[Input]) {
        let mut commands = Vec::new();
        for _ in 0..self.dice.below(12) {
            self.change_flow(&mut commands);
        }
        if !last_inputs.is_empty() && self.dice.one_in(2) {
            let dice = &mut self.dice;
            let count = dice.pick(&[0, 1, 2, 5, 20, RULES - 1, RULES]);
            // Only among narrow rules does a frame get as far as the last.
            let odds = dice.pick(&[2, 4]);
            let rule = |_| {
                let Input { port, bytes, .. } = &last_inputs[dice.below(last_inputs.len())];
                dice.rule(heddle_model::parse(bytes, *port).fields, odds)
            };
            commands.extend(Rig::rule_commands(&(0..count).map(rule).collect::<Vec<_>>()));
        }
        self.twins.run(&commands);
    }

    /// Traffic for both ports, of at most `cells` cells each.
    fn traffic(&mut self, cells: usize, in_order: bool) -> Vec<Input> {
        let (dice, mut inputs) = (&mut self.dice, Vec::new());
        for (port, own) in PortId::ALL.into_iter().zip(self.flows.chunks_mut(FLOWS / 2)) {
            // With few flows, frames of one follow each other closely.
            let (active, mut used) = (dice.pick(&[2, 5, own.len(), own.len()]), 0);
            loop {
                let Flow { key, psn, .. } = &mut own[dice.below(active)];
                let bytes = dice.frame(key, psn);
                used += bytes.len().div_ceil(CELL_BYTES);
                if used > cells {
                    break;
                }
                let port = if in_order { dice.pick(&PortId::ALL) } else { port };
                inputs.push(Input { port, bytes, bad_fcs: dice.one_in(50) });
            }
        }
        inputs
    }

    fn read_back(&mut self) {
        let slots = self.sizes.table_slots();
        let count = self.dice.below(Sizes::SMALL.table_slots() + 1);
        let (first, count) = (self.dice.below(slots - count + 1) as u32, count as u32);
        let mut commands = vec![match self.dice.below(5) {
            0 => Command::ReadSlots { first, count },
            1 => Command::ReadRuleValues { first: 0, count: RULES as u32 },
            2 => Command::ReadRuleMasks { first: 0, count: RULES as u32 },
            _ => Command::SweepRecords { first: FlowId(first), count },
        }];
        commands.extend(
            self.flows.iter().map(|flow| Command::ReadRecords { first: flow.id, count: 1 }),
        );
        self.twins.run(&commands);
    }

    /// Runs rounds until traffic has flowed for `cycles`.
    fn run(&mut self, cycles: u64) {
        let (mut left, mut inputs) = (Duration::from(Cycles(cycles)), Vec::new());
        while !left.is_zero() {
            self.program(&inputs);
            let (calm, in_order) = (self.dice.one_in(2), self.dice.one_in(8));
            let conditions =
                if calm || in_order { Conditions::default() } else { self.dice.conditions() };
            self.twins.set_conditions(conditions);
            let cells = if calm { 1500 } else { 1500.min(self.sizes.buffer_cells() * 3 / 4) };
            inputs = self.traffic(cells, in_order);
            left = left.saturating_sub(self.twins.exchange(&inputs, in_order).0);
            self.read_back();
            if self.dice.one_in(16) {
                self.twins.compare_counters();
                self.twins.both(Rig::restart);
            }
        }
        self.twins.compare_counters();
        for (&class, port) in
            Class::ALL.iter().flat_map(|class| PortId::ALL.map(|port| (class, port)))
        {
            assert!(self.twins.rtl.bench.class_counter(port, class) > 0, "no {class:?} was tried");
        }
    }
}

fn campaigns(sizes: Sizes, seeds: std::ops::Range<u64>) {
    const CYCLES: u64 = 500_000;
    for seed in seeds.take(if soaking() { usize::MAX } else { 2 }) {
        println!("seed {seed}");
        Campaign::new(sizes, seed).run(CYCLES);
    }
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn random_traffic_on_the_small_core() {
    campaigns(Sizes::SMALL, 0..50);
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn random_traffic_on_the_full_core() {
    campaigns(Sizes::FULL, 100..150);
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn edited_frames_of_sizes_around_each_beat_boundary() {
    let mut twins = Twins::new(Sizes::SMALL);
    let packet = Roce::new(RC_SEND_ONLY).with_udp_checksum();
    let packets = [packet.clone(), packet.ipv6().vlan(7)];
    // As misses, the shortest would come faster than they can be reported.
    for packet in &packets {
        twins.both(|rig| _ = rig.install(packet.key(), set_both(0x1234, 46)));
    }
    for boundary in (BEAT_BYTES..=MAX_FRAME + BEAT_BYTES).step_by(BEAT_BYTES) {
        let around =
            if soaking() { boundary - 32..boundary + 32 } else { boundary - 1..boundary + 5 };
        let input = |(length, port): (usize, PortId)| {
            let packet = packets[port as usize].clone();
            Input { port, bytes: packet.frame_length(length).build(), bad_fcs: false }
        };
        let lengths = around.filter(|&length| length >= MIN_FRAME);
        let pairs = lengths.flat_map(|length| PortId::ALL.map(|port| (length, port)));
        twins.exchange(&pairs.map(input).collect::<Vec<_>>(), false);
    }
    twins.run(&[Command::ReadRecords { first: FlowId(0), count: 2 }]);
    twins.compare_counters();
}

/// A command with junk in every bit that it does not use, and now and then a bad one.
fn raw_command(dice: &mut Dice, sizes: &Sizes) -> Line {
    let operation = dice.pick(&Operation::ALL[1..]);
    let on_rules = operation >= Operation::WriteRuleValue;
    let entries = if on_rules { RULES } else { sizes.table_slots() };
    let writes = format!("{operation:?}").starts_with("Write");
    let count = if writes { 1 } else { dice.below(12) };
    let index = if dice.one_in(4) { entries - count } else { dice.below(entries - count) };
    let index = if operation == Operation::CommitRules { 0 } else { index };
    let mut envelope = Envelope { operation, index: index as u32, count: count as u32 };
    let mut unknown_operation = 0;
    match dice.below(200) {
        0 => envelope.index = (entries - count + 1) as u32,
        1 => envelope.index |= 1 << dice.below(24),
        2 => envelope.count ^= 1 << dice.below(24),
        3 => (envelope.index, envelope.count) = (0xFF_FFFF, 1),
        4 => {
            (envelope.operation, unknown_operation) = (Operation::Invalid, dice.pick(&[0, 11, 15]))
        }
        _ => {}
    }
    let mut line = Line(dice.0.random());
    if operation == Operation::WriteRecord {
        // An enumeration's spare codes mean nothing, so the two need not keep them alike.
        line = Command::WriteRecord { flow: FlowId(0), record: dice.any() }.encode();
    }
    let unused = dice.0.random::<u64>() << <Envelope as heddle_abi::layout::Field>::BITS;
    line.0[0] = envelope.to_word() | unknown_operation | unused;
    line
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn raw_commands_good_and_bad() {
    for (seed, sizes) in [(1, Sizes::SMALL), (2, Sizes::FULL)] {
        let (mut twins, mut dice, mut faults) = (Twins::new(sizes), Dice::new(seed), 0);
        for _ in 0..if soaking() { 5000 } else { 150 } {
            let commands: Vec<_> =
                (0..dice.below(60)).map(|_| raw_command(&mut dice, &sizes)).collect();
            // A read of half the full table is a test of its own.
            let short = |line: &Line| {
                !(1024..=sizes.table_slots() as u32).contains(&Envelope::unpack(line).count)
            };
            twins.set_conditions(dice.conditions());
            if twins.run_lines(&commands.into_iter().filter(short).collect::<Vec<_>>())
                != Fault::Absent
            {
                faults += 1;
                twins.both(Rig::restart);
            }
        }
        assert!(faults > 20, "only {faults} bad commands were tried");
    }
}
