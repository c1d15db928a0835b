//! A scenario in a line, and what a link's capture shows of it.

use std::fs::File;
use std::path::Path;

use heddle_abi::headers::{Aeth, Bth, Ethernet, Ipv4, Udp, aeth_kind};
use heddle_abi::opcode::RC_ACKNOWLEDGE;
use heddle_driver::config::Config;
use heddle_sim::bench::Engine;
use heddle_sim::capture::Reader;
use heddle_sim::fabric::outcome::Run;
use heddle_sim::fabric::segments::Verb;
use heddle_sim::fabric::settings::Settings;
use heddle_sim::fabric::topology::Topology;
use heddle_sim::fabric::workload::Pattern;
use heddle_sim::fabric::{Balance, Cards, FabricError, Scenario, Scheduling, Tap};
use heddle_sim::traffic;

pub const VERBS: [Verb; 3] = [Verb::Write, Verb::Send, Verb::Read];
/// No queue grows so long, so nothing slows a sender but PFC.
pub const NO_MARKS: &str = "kmin=1GB kmax=1GB";

/// Cards that are lossless, and do not spray.
pub const PLAIN: &str = "pfc.priorities = [3, 4]\nqos.trust = \"dscp\"";

#[derive(Clone)]
pub struct Case {
    pub topology: Topology,
    pub parts: Vec<String>,
    pub settings: Settings,
    pub verb: Verb,
    pub qps: u32,
    pub balance: Balance,
    pub cards: Option<Cards>,
    pub scheduling: Scheduling,
    pub seed: u64,
}

impl Case {
    /// The workload's parts are separated by spaces.
    pub fn new(topology: &str, parts: &str) -> Self {
        Self::on(Topology::from_spec(topology).unwrap(), parts)
    }

    pub fn on(topology: Topology, parts: &str) -> Self {
        let parts = parts.split(' ').map(String::from).collect();
        let (settings, verb, balance) = (Settings::MLX5, Verb::Write, Balance::Ecmp);
        let scheduling = Scheduling::default();
        Self { topology, parts, settings, verb, qps: 1, balance, cards: None, scheduling, seed: 1 }
    }

    /// Changes settings, which are separated by spaces.
    pub fn set(mut self, assignments: &str) -> Self {
        assignments.split(' ').for_each(|assignment| self.settings.set(assignment).unwrap());
        self
    }

    pub fn link(mut self, change: &str) -> Self {
        self.topology.edit(change).unwrap();
        self
    }

    pub fn cards(self, engines: &[Option<Engine>], config: Option<&str>) -> Self {
        let config = config.map(|text| Config::parse(text, Path::new("heddle.toml")).unwrap());
        let cards = Some(Cards { engines: engines.to_vec(), config, inspected: None });
        Self { balance: Balance::Heddle, cards, ..self }
    }

    pub fn models(self) -> Self {
        Self { balance: Balance::Heddle, ..self }
    }

    pub fn try_run(&self, taps: &[Tap]) -> Result<Run, FabricError> {
        let Self { ref topology, settings, verb, qps, balance, scheduling, seed, .. } = *self;
        let workload = &Pattern::from_specs(&self.parts, topology).unwrap().draw(topology, seed);
        let cards = self.cards.as_ref();
        let scenario = Scenario {
            settings,
            verb,
            qps,
            balance,
            cards,
            scheduling,
            seed,
            taps,
            ..Scenario::new(topology, workload)
        };
        let mut told = 0;
        let run = scenario.run(|bytes| told += bytes)?;
        assert_eq!(told, run.detail.traffic.iter().map(|&(_, _, bytes)| bytes).sum::<u64>());
        if run.flows.unfinished == 0 {
            let posted = workload.payload();
            assert_eq!(told, posted, "each byte is accepted once");
        }
        Ok(run)
    }

    /// A run that may leave messages unfinished.
    pub fn attempt(&self) -> Run {
        self.try_run(&[]).unwrap()
    }

    pub fn finish(&self) -> Run {
        let run = self.attempt();
        assert_eq!(run.flows.unfinished, 0, "{:?}", run.counts);
        run
    }

    /// A run, and what crossed a host's link in both directions.
    pub fn capture(&self, host: usize) -> (Run, Capture) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("link.pcap");
        let run = self.try_run(&[Tap { link: host, path: path.clone() }]).unwrap();
        let mut reader = Reader::new("link.pcap", File::open(path).unwrap()).unwrap();
        let mut capture = Capture::default();
        while let Some(record) = reader.next_record().unwrap() {
            let at_us = record.time.as_nanos() as f64 / 1e3;
            match traffic::pauses_in(record.bytes) {
                Some(pauses) => capture.pauses.extend(pauses),
                None => capture.packets.push(Seen::read(at_us, record.bytes).unwrap()),
            }
        }
        assert!(capture.packets.is_sorted_by_key(|packet| packet.at_us));
        (run, capture)
    }
}

#[derive(Default)]
pub struct Capture {
    pub packets: Vec<Seen>,
    /// Priorities and quanta.
    pub pauses: Vec<(u8, u16)>,
}

impl Capture {
    pub fn with_opcode(&self, opcode: u8) -> Vec<Seen> {
        self.packets.iter().copied().filter(|packet| packet.bth.opcode == opcode).collect()
    }

    /// The packets with more payload than any header is long.
    pub fn data(&self) -> Vec<Seen> {
        self.packets.iter().copied().filter(|packet| packet.udp.length > 100).collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Seen {
    pub at_us: f64,
    pub ip: Ipv4,
    pub udp: Udp,
    pub bth: Bth,
    pub is_nak: bool,
}

impl Seen {
    fn read(at_us: f64, frame: &[u8]) -> Option<Self> {
        let ip = &frame[Ethernet::BYTES..];
        let udp = &ip[Ipv4::BYTES..];
        let bth = Bth::read(&udp[Udp::BYTES..])?;
        let is_nak = bth.opcode == RC_ACKNOWLEDGE
            && Aeth::read(&udp[Udp::BYTES + Bth::BYTES..])?.kind == aeth_kind::NAK;
        Some(Self { at_us, ip: Ipv4::read(ip)?, udp: Udp::read(udp)?, bth, is_nak })
    }
}

/// The microseconds from each packet to the next.
pub fn gaps(packets: &[Seen]) -> Vec<f64> {
    packets.windows(2).map(|pair| pair[1].at_us - pair[0].at_us).collect()
}

#[track_caller]
pub fn assert_near(value: f64, expected: f64, share: f64) {
    assert!((value / expected - 1.0).abs() <= share, "{value} is not within {share} of {expected}");
}
