//! Mirrored, punted and injected frames: the same events, pool contents and frames on the wire.

use heddle_abi::headers::{MAX_FRAME, MIN_FRAME};
use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_abi::policy::TAP_WORDS;
use heddle_abi::registers::Injection;
use heddle_abi::registers::Taps;
use heddle_abi::{Counter, Layout, Line, PortId, Psn, Register, Rule, RuleOutcome, Sizes};
use heddle_driver::bus::{Bus, DmaMemory};
use heddle_sim::bench::Conditions;
use heddle_sim::traffic::Roce;
use rand::Rng;

use crate::card::support::random::Dice;
use crate::card::support::{Input, Twins, soaking};

/// The pool has 2 to this power of bytes: every buffer of the least size.
const POOL_BITS: usize = 17;
const POOL_LINES: usize = (1 << POOL_BITS) / Line::BYTES;

struct Hosts {
    twins: Twins,
    dice: Dice,
    /// The model's, then the RTL's.
    pools: Vec<DmaMemory>,
    buffer_bits: usize,
}

impl Hosts {
    fn new(sizes: Sizes, seed: u64) -> Self {
        let (twins, dice) = (Twins::new(sizes), Dice::new(seed));
        Self { twins, dice, pools: Vec::new(), buffer_bits: 0 }
    }

    /// Resets both functions, and gives them pools full of the same junk.
    fn restart(&mut self, buffer_bits: usize) {
        self.buffer_bits = buffer_bits;
        let junk = Vec::from_iter((0..POOL_LINES).map(|_| Line(self.dice.0.random())));
        self.pools.clear();
        self.twins.both(|rig| {
            rig.restart();
            let pool = rig.bus.map(POOL_LINES).unwrap();
            junk.iter().enumerate().for_each(|(place, line)| pool.store(place, line));
            rig.bus.write(Register::PoolBase.offset(), pool.iova().0);
            rig.bus.write(Register::PoolBufferBits.offset(), buffer_bits as u64);
            self.pools.push(pool);
        });
    }

    fn buffer(&mut self) -> u16 {
        self.dice.below(1 << (POOL_BITS - self.buffer_bits)) as u16
    }

    fn write(&mut self, register: Register, values: &[u64]) {
        self.twins.align();
        self.twins.both(|rig| {
            values.iter().for_each(|&value| rig.bus.write(register.offset(), value));
            rig.bench.settle();
        });
    }

    fn offer(&mut self, count: usize) {
        let buffers = Vec::from_iter((0..count).map(|_| self.buffer().into()));
        self.write(Register::Offer, &buffers);
    }

    fn injection(&mut self) -> u64 {
        let (fits, longest) = (1 << self.buffer_bits, MAX_FRAME.min(1 << self.buffer_bits));
        let good = MIN_FRAME + self.dice.below(longest - MIN_FRAME + 1);
        let edges = [0, MIN_FRAME - 1, MIN_FRAME, 64, 65, 512, 513, longest, longest + 1, fits - 1];
        let length = if self.dice.one_in(2) { good } else { self.dice.pick(&edges) } as u16;
        Injection { buffer: self.buffer(), length, ..self.dice.any() }.to_word()
    }

    /// Compares all that has reached the hosts and the wires.
    fn compare(&mut self) {
        self.twins.compare_made();
        loop {
            let before = self.twins.model.status();
            self.twins.run(&[]);
            self.twins.both(|rig| rig.bench.settle());
            if self.twins.model.status() == before {
                break;
            }
        }
        for place in 0..POOL_LINES {
            let [expected, found] = [0, 1].map(|engine| self.pools[engine].load(place));
            assert_eq!(found, expected, "line {place} of the pool (the RTL's is left)");
        }
    }

    /// Frames go one at a time, as their order in the pool depends on their ways through the card.
    fn round(&mut self) {
        let dice = &mut self.dice;
        let input = |_| {
            let key = dice.key();
            let bytes =
                if dice.one_in(6) { dice.control_frame() } else { dice.frame(&key, &mut Psn(0)) };
            Input { port: dice.pick(&PortId::ALL), bytes, bad_fcs: dice.one_in(20) }
        };
        let inputs = Vec::from_iter((0..24).map(input));
        let mut policy = dice.policy(&inputs, false);
        let tapped = policy.rules.pop().unwrap_or_default();
        policy.rules.truncate(8);
        policy.rules.push(Rule::default());
        policy.rules.iter_mut().for_each(|rule| rule.outcome.mirror = !dice.one_in(3));
        // A pause would outlast the frame that brings it.
        policy.settings.priorities = Default::default();
        let buffer_bits = 7 + dice.below(8);
        self.twins.both(|rig| rig.set_policy(&policy));
        self.restart(buffer_bits);
        for line in [tapped.value.pack(), tapped.mask.pack()] {
            self.write(Register::TapWord, &line.0[..TAP_WORDS]);
        }
        let taps = self.dice.any::<Taps>().to_word();
        self.write(Register::Taps, &[taps]);
        self.twins
            .set_conditions(Conditions { seed: self.dice.0.random(), ..Conditions::default() });
        for input in inputs {
            let offers = self.dice.pick(&[0, 0, 1, 2]);
            self.offer(offers);
            self.twins.exchange(&[input], true);
            if self.dice.one_in(2) {
                let injections = [(); 2].map(|()| self.injection());
                self.write(Register::Inject, &injections);
            }
            self.compare();
        }
        self.twins.compare_hits();
    }
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn random_frames_to_and_from_pools_of_every_buffer_size() {
    let mut hosts = Hosts::new(Sizes::SMALL, 1);
    (0..if soaking() { 400 } else { 12 }).for_each(|_| hosts.round());
    hosts.twins.compare_counters();
    for counter in [Counter::RxMirrored, Counter::RxOutOfBuffer, Counter::TxInjected] {
        assert!(hosts.twins.rtl.total(counter) > 20, "too few {counter:?} were tried");
    }
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn a_burst_fills_the_buffers_on_offer_in_order_and_loses_the_rest() {
    const OFFERS: usize = 70;
    let mut hosts = Hosts::new(Sizes::FULL, 2);
    let mirror =
        Rule { outcome: RuleOutcome { mirror: true, ..<_>::default() }, ..Rule::default() };
    hosts.twins.both(|rig| rig.set_rules(&[mirror]));
    hosts.restart(9);
    for port in PortId::ALL {
        hosts.offer(OFFERS);
        let packet = |psn| Roce::new(RC_SEND_ONLY).psn(Psn(psn)).payload(hosts.dice.below(600));
        let input = |packet: Roce| Input { port, bytes: packet.build(), bad_fcs: false };
        let inputs = Vec::from_iter((0..100).map(packet).map(input));
        hosts.twins.exchange(&inputs, false);
        hosts.compare();
    }
    hosts.twins.compare_counters();
    assert_eq!(hosts.twins.rtl.total(Counter::RxMirrored), 2 * OFFERS as u64);
}
