//! A small card with a driver on it.

use std::net::Ipv4Addr;
use std::ops::Range;
use std::time::Duration;

use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_abi::policy::{DestinationOutcome, PeerKey, SourceOutcome};
use heddle_abi::registers::RingSizes;
use heddle_abi::{
    Action, Command, Counter, Fields, FlowKey, Layout, Match, Policy, PortId, Psn, Qpn, Register,
    Rule, RuleOutcome, Sizes, Status,
};
use heddle_driver::bus::Bus;
use heddle_driver::{CounterId, Counts, Driver, FlowSpec, Options, Result, Traffic};
use heddle_sim::bench::{Bench, BenchBus, Engine};
use heddle_sim::traffic::Roce;

use super::ledger::Ledger;

pub const SLOTS: u32 = Sizes::SMALL.table_slots() as u32;
pub const SMALLEST_RINGS: RingSizes = RingSizes { command_bits: 3, event_bits: 3, report_bits: 3 };
pub const DROP: Action =
    Action { drop: true, set_src_port: false, src_port: 0, set_dscp: false, dscp: 0 };

pub fn on_each_engine(test: impl Fn(Engine)) {
    for &engine in Engine::BUILT {
        println!("on {engine:?}");
        test(engine);
    }
}

pub fn small_card(engine: Engine) -> Bench {
    Bench::new(engine, Sizes::SMALL).unwrap()
}

pub fn paused() -> Options {
    Options { traffic: Traffic::Paused, ..Options::default() }
}

/// The nth of a run of flows between two hosts.
pub fn key(n: u32) -> FlowKey {
    let [src, dst] = [1, 2].map(|host| Ipv4Addr::new(10, 0, 0, host).into());
    FlowKey { src, dst, vlan: 0, dest_qp: Qpn(0x100 + n) }
}

pub fn keys(numbers: Range<u32>) -> Vec<FlowKey> {
    numbers.map(key).collect()
}

pub fn specs(numbers: Range<u32>) -> Vec<FlowSpec> {
    numbers.map(|n| key(n).into()).collect()
}

/// A SEND that is long enough for PCIe to carry a report of each.
pub fn request(key: FlowKey, psn: u32) -> Roce {
    Roce::new(RC_SEND_ONLY).flow(&key).psn(Psn(psn)).payload(64)
}

pub fn rule_for_qp(dest_qp: Qpn, action: Action) -> Rule {
    let [value, mask] = [dest_qp, Qpn::MAX].map(|dest_qp| Fields { dest_qp, ..Fields::default() });
    Rule { value, mask, outcome: RuleOutcome { action, ..RuleOutcome::default() } }
}

pub fn policy_of(rules: &[Rule]) -> Policy {
    Policy { rules: rules.to_vec(), ..Policy::default() }
}

/// Tenants that reach only themselves, each with its VLAN. Any other sender is dropped.
pub fn tenants_on(vlans: &[(u8, u16)]) -> Policy {
    let mut policy = Policy::default();
    for &(tenant, vlan) in vlans {
        let [value, mask] = [vlan, 0xFFF].map(|vlan| PeerKey { vlan, ..PeerKey::default() });
        let outcome = SourceOutcome { barred: !(1 << tenant), tenant, drop: false };
        policy.sources.push(Match { value, mask, outcome });
        policy.destinations.push(Match { value, mask, outcome: DestinationOutcome { tenant } });
    }
    let outcome = SourceOutcome { drop: true, ..SourceOutcome::default() };
    policy.sources.push(Match { outcome, ..Match::default() });
    policy
}

/// The nth of a run of flows on a VLAN.
pub fn key_on(vlan: u16, n: u32) -> FlowKey {
    FlowKey { vlan, ..key(n) }
}

pub fn send_all(bench: &Bench, frames: impl IntoIterator<Item = Roce>) {
    for frame in frames {
        bench.send_in_order(PortId::Host, &frame.build());
    }
}

/// Runs commands that no driver would send.
pub fn plant(bench: &Bench, commands: &[Command]) {
    let mut bus = bench.bus();
    let bases =
        [Register::CommandBase, Register::EventBase, Register::ReportBase, Register::StatusBase];
    let [ring, ..] = bases.map(|base| {
        let memory = bus.map(8).unwrap();
        bus.write(base.offset(), memory.iova().0);
        memory
    });
    for (index, command) in commands.iter().enumerate() {
        ring.store(index, &command.encode());
    }
    bus.write(Register::Start.offset(), SMALLEST_RINGS.to_word());
    bus.write(Register::CommandTail.offset(), commands.len() as u64);
    bench.settle();
    let status = Status::from_word(bus.read(Register::Status.offset()));
    assert_eq!(usize::from(status.command_head), commands.len());
}

pub struct Rig {
    pub bench: Bench,
    pub driver: Driver<BenchBus>,
    pub ledger: Ledger,
}

impl Rig {
    pub fn new(engine: Engine, options: Options) -> Self {
        Self::open(small_card(engine), options)
    }

    pub fn open(bench: Bench, options: Options) -> Self {
        let driver = Driver::open(bench.bus(), options).unwrap();
        let mut rig = Self { bench, driver, ledger: Ledger::default() };
        rig.read_stream();
        rig
    }

    /// Closes the driver, and adopts the card with another.
    pub fn reopen(self, options: Options) -> Self {
        drop(self.driver);
        Self::open(self.bench, options)
    }

    pub fn set_rules(&mut self, rules: &[Rule]) -> Result<()> {
        self.driver.set_policy(&policy_of(rules))
    }

    /// Sends frames, and lets the card finish with them.
    pub fn send(&self, frames: impl IntoIterator<Item = Roce>) {
        send_all(&self.bench, frames);
        self.bench.settle();
    }

    /// Sends frames, and brings the ledger up to date.
    pub fn play(&mut self, frames: impl IntoIterator<Item = Roce>) {
        self.send(frames);
        self.driver.flush().unwrap();
        self.read_stream();
    }

    /// Whether the card forwards a frame.
    pub fn forwards(&self, frame: Roce) -> bool {
        self.bench.take_sent(PortId::Fabric);
        self.send([frame]);
        !self.bench.take_sent(PortId::Fabric).is_empty()
    }

    pub fn poll(&mut self) {
        self.driver.poll().unwrap();
        self.read_stream();
    }

    pub fn poll_after(&mut self, span: Duration) {
        self.bench.advance(span);
        self.poll();
    }

    pub fn read_stream(&mut self) {
        self.driver.events().for_each(|event| self.ledger.follow(event));
    }

    pub fn counts(&self, key: FlowKey) -> Counts {
        self.ledger.live[&key].counts
    }

    pub fn counter(&self, counter: Counter) -> u64 {
        PortId::ALL.iter().map(|&port| self.bench.counter(port, counter)).sum()
    }

    /// A counter of the host port, as the driver reads it.
    pub fn host_counter(&mut self, counter: impl Into<CounterId>) -> u64 {
        self.driver.counter(PortId::Host, counter).unwrap()
    }

    /// Checks that each RoCEv2 frame since power-up is counted once, and returns their number.
    pub fn account(&mut self) -> u64 {
        self.play([]);
        let counters = self.driver.counters().unwrap();
        let card = counters.total();
        let in_flows: u64 = self.ledger.flows().map(|flow| flow.counts.packets).sum();
        let streamed = self.ledger.unattributed.values().map(|tally| tally.counts.packets);
        assert_eq!(streamed.sum::<u64>(), counters.unattributed_misses);
        let elsewhere = card.get(Counter::LostReports) + card.get(Counter::RxIcrcErrors);
        assert_eq!(in_flows + counters.unattributed_misses + elsewhere, card.roce_frames());
        card.roce_frames()
    }
}
