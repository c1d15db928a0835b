//! The benchmark's flows, rules and frames.

use std::net::Ipv4Addr;

use heddle_abi::headers::MAX_FRAME;
use heddle_abi::policy::SECTION_ENTRIES;
use heddle_abi::{Action, Fields, FlowKey, Gid, Layout, Line, Policy, Psn, Qpn, Rule, RuleOutcome};
use heddle_driver::FlowSpec;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::traffic::Roce;

pub struct Workload {
    pub random: SmallRng,
}

impl Workload {
    pub fn new(seed: u64) -> Self {
        Self { random: SmallRng::seed_from_u64(seed) }
    }

    /// A key whose frames can be of the least size: untagged IPv4.
    pub fn short_key(&mut self) -> FlowKey {
        let [src, dst] = self.random.random::<[u32; 2]>().map(|ip| Gid::from(Ipv4Addr::from(ip)));
        FlowKey { src, dst, vlan: 0, ..self.long_key() }
    }

    /// A key of IPv6 on a VLAN.
    pub fn long_key(&mut self) -> FlowKey {
        FlowKey::unpack(&Line(self.random.random()))
    }

    /// Half of all flows have their source port edited, and half their DSCP.
    pub fn spec(&mut self, key: FlowKey) -> FlowSpec {
        let action = Action { drop: false, ..Action::unpack(&Line(self.random.random())) };
        FlowSpec { action, ..key.into() }
    }

    /// A full set of rules. Each takes one QP in 64, so frames match at every place in it.
    pub fn policy(&mut self) -> Policy {
        let on_qp =
            |qp: usize| Fields { has_bth: true, dest_qp: Qpn(qp as u32), ..Fields::default() };
        let rule = |index| {
            let action = self.spec(FlowKey::default()).action;
            let outcome = RuleOutcome { action, ..RuleOutcome::default() };
            Rule { value: on_qp(index), mask: on_qp(SECTION_ENTRIES - 1), outcome }
        };
        Policy { rules: (0..SECTION_ENTRIES).map(rule).collect(), ..Policy::default() }
    }

    /// A length whose logarithm is uniform, so that short frames and long ones take turns.
    pub fn mixed_length(&mut self, least: usize) -> usize {
        self.random.random_range((least as f64).ln()..(MAX_FRAME as f64).ln()).exp().round()
            as usize
    }

    /// A frame of exactly `length` bytes, of any of these flows, with any opcode that fits.
    pub fn frame(&mut self, flows: &[FlowSpec], length: usize) -> Vec<u8> {
        const OPCODES: [u8; 12] =
            [0x00, 0x01, 0x04, 0x06, 0x07, 0x0B, 0x0C, 0x0E, 0x11, 0x24, 0x81, 0xAA];
        loop {
            let (Some(flow), Some(&opcode)) =
                (flows.choose(&mut self.random), OPCODES.choose(&mut self.random))
            else {
                unreachable!("the benchmark installs flows before it sends");
            };
            let packet = Roce::new(opcode).flow(&flow.key);
            if packet.overhead() > length {
                continue;
            }
            let mut packet = packet.psn(Psn(self.random.random())).frame_length(length);
            self.random.fill(&mut packet.payload[..]);
            (packet.ecn, packet.src_port, packet.udp_checksum) = self.random.random();
            return packet.build();
        }
    }
}
