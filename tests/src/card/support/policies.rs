//! Seeded policies that match given frames, and under which no fate depends on a queue.

use std::net::Ipv4Addr;

use heddle_abi::headers::{Arp, Discovery, Ethernet, Ipv6, ether_type};
use heddle_abi::layout::Field;
use heddle_abi::policy::{
    Counts, GuardKey, GuardOutcome, Hop, NeighbourKey, NeighbourOutcome, PeerKey, RouteKey,
    RouteOutcome, SECTION_ENTRIES, SourceOutcome,
};
use heddle_abi::settings::{
    CardSettings, Marking, PortSettings, PrioritySettings, RateLimit, Settings,
};
use heddle_abi::{Command, Fields, Gid, Layout, Line, Match, Policy, RuleOutcome, Section};
use heddle_model::{Parsed, parse};
use rand::Rng;

use super::random::Dice;
use super::{Input, Rig};

/// A frame to take keys from. Zeros follow its end.
struct Example {
    parsed: Parsed,
    bytes: Vec<u8>,
}

impl Example {
    fn new(input: &Input) -> Self {
        let bytes = [&input.bytes[..], &[0; 128]].concat();
        Self { parsed: parse(&input.bytes, input.port), bytes }
    }

    fn ipv6(&self) -> bool {
        self.parsed.fields.ether_type == ether_type::IPV6
    }

    /// What follows the IPv6 header, or else the EtherType.
    fn body(&self) -> &[u8] {
        &self.bytes[self.parsed.offsets.ip + if self.ipv6() { Ipv6::BYTES } else { 0 }..]
    }

    fn guard(&self) -> GuardKey {
        let Parsed { fields, traits, .. } = self.parsed;
        GuardKey {
            port: fields.port,
            tags: traits.tags,
            has_ip: fields.has_ip,
            has_ports: fields.has_ports,
            has_bth: fields.has_bth,
            ether_type: fields.ether_type,
            protocol: fields.protocol,
            dst_port: fields.dst_port,
            fragment: traits.fragment,
            options: traits.options,
            lead: self.body()[0],
        }
    }

    fn peer(&self, address: Gid) -> PeerKey {
        let Fields { pkey, vlan, port, has_ip, has_bth, .. } = self.parsed.fields;
        PeerKey { address, pkey, vlan, port, has_ip, has_bth, ipv6: self.ipv6() }
    }

    fn route(&self) -> RouteKey {
        let Fields { dst, vlan, port, has_ip, .. } = self.parsed.fields;
        let dst_mac = Ethernet::read(&self.bytes).unwrap().dst_mac;
        RouteKey { dst, dst_mac, vlan, port, has_ip, ipv6: self.ipv6() }
    }

    fn neighbour(&self) -> NeighbourKey {
        let (Fields { src, vlan, port, .. }, arp) =
            (self.parsed.fields, Arp::read(self.body()).unwrap());
        let [sender, target] = match self.ipv6() {
            true => [src, Discovery::read(self.body()).unwrap().target],
            false => [arp.sender, arp.target].map(|address| Ipv4Addr::from(address).into()),
        };
        let (multicast, probe) = (self.bytes[0] & 1 == 1, sender == target);
        NeighbourKey { target, vlan, port, ipv6: self.ipv6(), multicast, probe }
    }
}

impl Dice {
    /// A match on one in `odds` of a key's fields, whole or in part, which may miss by one bit.
    fn entry<K: Layout, O>(&mut self, like: K, odds: u32, outcome: O) -> Match<K, O> {
        let (mut mask, mut at) = (Line::default(), 0);
        for member in K::MEMBERS {
            let kept = if self.one_in(4) { self.below(member.bits) } else { member.bits };
            if self.one_in(odds) {
                (at + member.bits - kept..at + member.bits).for_each(|bit| mask.put(bit, 1, 1));
            }
            at += member.bits;
        }
        let noise: [u64; 8] = self.0.random();
        let value = if self.one_in(4) { self.nearly(like) } else { like }.pack().0;
        let value = Line(std::array::from_fn(|at| value[at] ^ noise[at] & !mask.0[at]));
        Match { value: K::unpack(&value), mask: K::unpack(&mask), outcome }
    }

    fn section<K: Layout, O>(
        &mut self,
        examples: &[Example],
        key: impl Fn(&Example) -> K,
        outcome: impl Fn(&mut Self) -> O,
    ) -> Vec<Match<K, O>> {
        let count = self.pick(&[0, 1, 2, 5, 5, 10, 20, SECTION_ENTRIES - 1, SECTION_ENTRIES]);
        // Only among narrow entries does a frame get as far as the last.
        let odds = self.pick(&[1, 2, 2, 4]);
        let entry = |_| {
            let (like, outcome) = (key(&examples[self.below(examples.len())]), outcome(self));
            self.entry(like, odds, outcome)
        };
        (0..if examples.is_empty() { 0 } else { count }).map(entry).collect()
    }

    /// A policy with every section. Only if it is `metered` has it rate limits and CNPs.
    pub fn policy(&mut self, inputs: &[Input], metered: bool) -> Policy {
        let mut examples = Vec::from_iter(inputs.iter().map(Example::new));
        let rule = |dice: &mut Self| RuleOutcome {
            action: dice.action(),
            mirror: dice.one_in(4),
            count_only: dice.one_in(4),
        };
        let guard = |dice: &mut Self| GuardOutcome { drop: dice.one_in(6) };
        let source = |dice: &mut Self| {
            let barred = (0..3).fold(u32::MAX, |barred, _| barred & dice.0.random::<u32>());
            SourceOutcome { barred, drop: dice.one_in(8), ..dice.any() }
        };
        let hop = |dice: &mut Self| Hop { valid: !dice.one_in(6), ..dice.any() };
        let route = |dice: &mut Self| RouteOutcome {
            primary: hop(dice),
            backup: hop(dice),
            sprays: false,
            routed: !dice.one_in(4),
        };
        let policy = Policy {
            rules: self.section(&examples, |it| it.parsed.fields, rule),
            guards: self.section(&examples, Example::guard, guard),
            sources: self.section(&examples, |it| it.peer(it.parsed.fields.src), source),
            destinations: self.section(&examples, |it| it.peer(it.parsed.fields.dst), Self::any),
            routes: self.section(&examples, Example::route, route),
            neighbours: Vec::new(),
            settings: self.settings(metered),
        };
        examples.retain(|example| example.parsed.may_solicit());
        let neighbours = self.section(&examples, Example::neighbour, Self::any::<NeighbourOutcome>);
        Policy { neighbours, ..policy }
    }

    fn settings(&mut self, metered: bool) -> Settings {
        // A frame takes milliseconds, so that the RTL's lag of nanoseconds decides no fate.
        let rate = |tenant| {
            let limited = metered && (tenant == 0 || self.one_in(2));
            let mantissa = if limited { self.0.random_range(8192..=u16::MAX) } else { 0 };
            let [mark_ns, drop_ns] = [26, 28].map(|bits| self.0.random::<u32>() >> (32 - bits));
            let drop_ns = drop_ns >> if tenant == 0 { 4 } else { self.pick(&[0, 0, 8]) };
            RateLimit { mantissa, shift: 15, mark_ns, drop_ns, pauses: 0, ..self.any() }
        };
        let rates = std::array::from_fn(rate);
        let mut priority = || {
            let any: PrioritySettings = self.any();
            let (marking, out_of_reach) = (Marking { most: 0, ..any.marking }, any.xoff | 1 << 13);
            let (limit, weight) = (self.pick(&[0, out_of_reach]), self.pick(&[0, any.weight]));
            PrioritySettings { marking, limit, xoff: out_of_reach, weight, ..any }
        };
        let priorities = [(); 2].map(|()| std::array::from_fn(|_| priority()));
        let ports = [(); 2].map(|()| PortSettings { storm_ns: 0, lossy_limit: 0, ..self.any() });
        // A flow then has one CNP in a burst.
        let cnp_ticks = if metered && !self.one_in(4) { u8::MAX } else { 0 };
        // Longer than any burst, so that the RTL's lag decides no route.
        let reroute_gap = self.pick(&[0, 0x4000, 0xFFFF]);
        Settings {
            rates,
            priorities,
            ports,
            card: CardSettings { cnp_ticks, reroute_gap, ..self.any() },
            ..Settings::default()
        }
    }

    /// The commands that put a policy in force, with ones in each mask past its key. Some counts
    /// are not the policy's, so that they cut a section short or take in what an earlier one left.
    pub fn policy_commands(&mut self, policy: &Policy) -> Vec<Command> {
        let key_bits = |index: u32| match Section::ALL[index as usize / SECTION_ENTRIES] {
            Section::Rules => Fields::BITS,
            Section::Guards => GuardKey::BITS,
            Section::Sources | Section::Destinations => PeerKey::BITS,
            Section::Routes => RouteKey::BITS,
            Section::Neighbours => NeighbourKey::BITS,
            Section::Settings => 0,
        };
        let mut commands = Rig::policy_commands(policy);
        for command in &mut commands {
            match command {
                Command::WritePolicyMask { index, mask } => {
                    let past_key = key_bits(*index)..64 * mask.0.len();
                    past_key.for_each(|bit| mask.0[bit / 64] |= 1 << (bit % 64));
                }
                Command::CommitPolicy { edition } => {
                    let odd = |&section| match self.one_in(8) {
                        true => self.pick(&[0, 1, 33, 49, 50, 64, 65, 127]),
                        false => edition.counts.of(section),
                    };
                    let counts = Vec::from_iter(Section::ALL.iter().map(odd));
                    edition.counts = Counts::from_fn(|section| counts[section as usize]);
                }
                _ => {}
            }
        }
        commands
    }
}
