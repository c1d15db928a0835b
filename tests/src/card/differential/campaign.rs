//! Seeded random traffic, policies and commands. Nothing is congested, so the two agree exactly.

use std::time::Duration;

use heddle_abi::hash::KeyHash;
use heddle_abi::headers::{MAX_FRAME, MIN_FRAME};
use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_abi::policy::POLICY_ENTRIES;
use heddle_abi::settings::PRIORITIES;
use heddle_abi::sizes::{BEAT_BYTES, CELL_BYTES};
use heddle_abi::{
    Class, Command, Counter, Fate, FlowId, FlowKey, PortId, PriorityCounter, Psn, Qpn, Record,
    Sizes, Slot,
};
use heddle_sim::bench::{Conditions, Pacing};
use heddle_sim::traffic::Roce;
use rand::seq::SliceRandom;

use crate::card::support::random::Dice;
use crate::card::support::{Input, Rig, Twins, set_both, soaking};

const FLOWS: usize = 48;
/// The cells of each port's traffic under one policy.
const ROUND_CELLS: usize = 480;
/// Longer than any debt, so that none is paid off in the middle of a burst.
const REST: Duration = Duration::from_secs(2);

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
    /// Its policies have rate limits and CNPs, so its frames must come when they do on the model.
    metered: bool,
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
        Self { twins: Twins::new(sizes), dice, sizes, flows, metered: !seed.is_multiple_of(3) }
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
        // With few paired flows, no CNP is lost.
        let src_qp = if dice.one_in(4) { dice.any::<Slot>().src_qp } else { Qpn(0) };
        let slot = Slot { key, valid: true, flow, action: dice.action(), src_qp, ..dice.any() };
        commands.push(Command::WriteSlot { index, slot });
        self.flows[0].slot = Some(index);
    }

    fn change_flows(&mut self) {
        let mut commands = Vec::new();
        for _ in 0..self.dice.below(24) {
            self.change_flow(&mut commands);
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
                let bytes =
                    if dice.one_in(12) { dice.control_frame() } else { dice.frame(key, psn) };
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
            1 => Command::ReadPolicyValues { first: 0, count: POLICY_ENTRIES as u32 },
            2 => Command::ReadPolicyMasks { first: 0, count: POLICY_ENTRIES as u32 },
            _ => Command::SweepRecords { first: FlowId(first), count },
        }];
        commands.extend(
            self.flows.iter().map(|flow| Command::ReadRecords { first: flow.id, count: 1 }),
        );
        self.twins.run(&commands);
    }

    /// Bursts that fit the buffers, under a policy that is made to match them.
    fn round(&mut self, sets_policy: bool) {
        self.change_flows();
        let in_order = self.dice.one_in(8);
        let cells = ROUND_CELLS.min(self.sizes.buffer_cells() * 3 / 4);
        let bursts =
            Vec::from_iter((0..ROUND_CELLS / cells).map(|_| self.traffic(cells, in_order)));
        if sets_policy {
            let policy = self.dice.policy(&bursts.concat(), self.metered);
            self.twins.run(&self.dice.policy_commands(&policy));
        }
        let calm = in_order || self.dice.one_in(2);
        let mut conditions = if calm { Conditions::default() } else { self.dice.conditions() };
        if self.metered {
            conditions.receive = Pacing::LineRate;
        }
        self.twins.set_conditions(conditions);
        for inputs in bursts {
            self.twins.set_links([(); 2].map(|()| !self.dice.one_in(3)));
            self.twins.both(|rig| rig.bench.advance(REST));
            self.twins.exchange(&inputs, in_order);
        }
        self.twins.compare_hits();
        self.read_back();
        if self.dice.one_in(16) {
            self.twins.compare_counters();
            self.twins.both(Rig::restart);
        }
    }

    fn run(&mut self, rounds: usize) {
        (0..rounds).for_each(|round| self.round(round > 1));
        self.twins.compare_counters();
    }
}

/// Runs campaigns, and checks that between them they have tried all that they can.
fn campaigns(sizes: impl Fn(u64) -> Sizes, seeds: std::ops::Range<u64>) {
    let (count, rounds) = if soaking() { (usize::MAX, 100) } else { (3, 20) };
    let rigs = Vec::from_iter(seeds.take(count).map(|seed| {
        println!("seed {seed}");
        let mut campaign = Campaign::new(sizes(seed), seed);
        campaign.run(rounds);
        campaign.twins.model
    }));
    let tried = |offset: &dyn Fn(PortId) -> u32| {
        rigs.iter().any(|rig| PortId::ALL.iter().any(|&port| rig.bench.register(offset(port)) > 0))
    };
    // Spraying depends on random draws, so its own tests run on both engines instead.
    for &class in Class::ALL.iter().filter(|&&class| class != Class::CardToCard) {
        assert!(tried(&|port| class.offset(port)), "no {class:?} was tried");
    }
    let closed = rigs.iter().any(|rig| rig.sizes.closed);
    for &fate in Fate::ALL {
        let expected = !matches!(fate, Fate::Discarded | Fate::Taken | Fate::StrayDrop)
            && (closed || fate != Fate::ClosedDrop);
        assert_eq!(tried(&|port| fate.offset(port)), expected, "{fate:?}");
    }
    for counter in [Counter::NpCnpSent, Counter::TxNeighbourAnswers, Counter::RxOutOfBuffer] {
        assert!(tried(&|port| counter.offset(port)), "no {counter:?} was tried");
    }
    for counter in [PriorityCounter::RxMarked, PriorityCounter::RxPause] {
        let of = |priority| tried(&|port| counter.offset(port, priority));
        assert!((0..PRIORITIES as u8).any(of), "no {counter:?} was tried");
    }
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn random_traffic_on_the_small_core() {
    campaigns(|seed| Sizes { closed: seed % 2 == 1, ..Sizes::SMALL }, 0..24);
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn random_traffic_on_the_full_core() {
    campaigns(|_| Sizes::FULL, 100..124);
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
