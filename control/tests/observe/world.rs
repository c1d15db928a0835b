//! A cluster of views, with a clock of its own.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use heddle_control::monitor::{self, Key, Source};
use heddle_control::observe::{
    ClusterView, NodeView, Picture, QueueRow, RackSummary, RackView, Scope,
};
use heddle_control::sharing::QueueRecord;
use heddle_control::telemetry::{CardReport, PeerReport, Report, Totals};
use heddle_driver::Counts;
use heddle_scheduler::numa::{NodeId, Place};
use tokio::runtime::Runtime;

pub const SECOND: Duration = Duration::from_secs(1);
/// What each node sends to each of its peers in a second.
pub const PEER_BYTES: u64 = 2_500_000_000;
const PACKET_BYTES: u64 = 4096;

/// A rack's number, and a node's within it.
pub type At = (usize, usize);

pub fn address((rack, node): At) -> IpAddr {
    Ipv4Addr::new(10, (rack >> 8) as u8, rack as u8, node as u8).into()
}

pub fn peer(at: At) -> PeerReport {
    PeerReport {
        address: address(at),
        bytes: PEER_BYTES,
        packets: PEER_BYTES / PACKET_BYTES,
        resent: 0,
        round_trip: Some(Duration::from_micros(8)),
    }
}

/// A second of a healthy node with one card.
pub fn report(at: At, peers: Vec<PeerReport>) -> Report {
    let bytes = peers.iter().map(|peer| peer.bytes).sum();
    let packets = 2 * bytes / PACKET_BYTES;
    let card = CardReport {
        serial: format!("XFL{:03}{:03}", at.0, at.1),
        is_alive: true,
        links: [true; 2],
        addresses: vec![address(at)],
        flows: 64,
        totals: Totals { sent_bytes: bytes, received_bytes: bytes, packets, ..Totals::default() },
        peers,
    };
    Report { period: SECOND, cards: vec![card], ..Report::default() }
}

pub struct World {
    pub now: Instant,
    pub cluster: ClusterView,
    pub racks: Vec<RackView>,
    /// Only those of [`Self::lossy`]'s rack, into which the tests drill down.
    pub agents: HashMap<String, NodeView>,
    /// The node whose link loses packets, both ways.
    pub lossy: At,
    pub is_losing: bool,
    pub silent: Vec<At>,
    rack_names: Vec<String>,
    nodes_a_rack: usize,
    /// What every name starts with.
    prefix: String,
    seconds: u64,
}

impl World {
    pub fn new(racks: usize, nodes_a_rack: usize, prefix: &str) -> Self {
        let rack_names = Vec::from_iter((0..racks).map(|rack| format!("{prefix}rack{rack}")));
        Self {
            now: Instant::now(),
            cluster: ClusterView::default(),
            racks: rack_names.iter().map(RackView::new).collect(),
            agents: HashMap::new(),
            lossy: (racks / 3, nodes_a_rack / 2),
            is_losing: false,
            silent: Vec::new(),
            rack_names,
            nodes_a_rack,
            prefix: prefix.into(),
            seconds: 0,
        }
    }

    pub fn name(&self, (rack, node): At) -> String {
        format!("{}gpu{rack}-{node}", self.prefix)
    }

    /// Each node sends to its two neighbours, and to its like in two other racks.
    pub fn report(&self, at @ (rack, node): At) -> Report {
        let (racks, nodes) = (self.racks.len(), self.nodes_a_rack);
        let near = [1, nodes - 1].map(|step| (rack, (node + step) % nodes));
        let far = [1, racks / 2].map(|step| ((rack + step) % racks, node));
        let peers = near.into_iter().chain(far).map(|to| {
            let mut peer = peer(to);
            if self.is_losing && [at, to].contains(&self.lossy) {
                peer.resent = peer.packets / if at == self.lossy { 20 } else { 25 };
                peer.round_trip = Some(Duration::from_micros(40 + self.seconds % 7));
            }
            peer
        });
        let mut report = report(at, peers.collect());
        report.cards[0].serial.insert_str(0, &self.prefix);
        report
    }

    /// Returns the last summary of each rack.
    pub fn run(&mut self, seconds: u32) -> Vec<RackSummary> {
        (0..seconds).fold(Vec::new(), |_, _| {
            self.now += SECOND;
            self.seconds += 1;
            (0..self.racks.len()).map(|rack| self.run_rack(rack)).collect()
        })
    }

    fn run_rack(&mut self, rack: usize) -> RackSummary {
        for at in (0..self.nodes_a_rack).map(|node| (rack, node)) {
            if self.silent.contains(&at) {
                continue;
            }
            let (name, report) = (self.name(at), self.report(at));
            self.racks[rack].hear(&name, &report, self.now);
            if rack == self.lossy.0 {
                let agent = self.agents.entry(name.clone()).or_insert(NodeView::new(name));
                agent.hear(&report, self.now);
            }
        }
        let summary = self.racks[rack].summary(self.now, rack_of(&self.rack_names));
        self.cluster.hear(&self.rack_names[rack], &summary, self.now);
        summary
    }

    pub fn picture(&self, scope: Scope) -> Result<Picture, String> {
        let rack_of = rack_of(&self.rack_names);
        match scope {
            Scope::Cluster => Ok(self.cluster.picture(self.now)),
            Scope::Rack(name) => {
                let rack = self.rack_names.iter().position(|rack| *rack == name);
                Ok(self.racks[rack.ok_or(format!("no rack is called {name}"))?]
                    .picture(self.now, rack_of))
            }
            Scope::Node(name) => {
                let agent = self.agents.get(&name).ok_or(format!("no node is called {name}"))?;
                let mut picture = agent.picture(self.records(), self.now);
                self.racks[self.lossy.0].introduce(&mut picture, rack_of);
                Ok(picture)
            }
        }
    }

    fn records(&self) -> Vec<QueueRow> {
        let card = self.report(self.lossy).cards.remove(0);
        let record = |(peer, qp): (&PeerReport, u32)| QueueRow {
            card: card.serial.clone(),
            source: address(self.lossy),
            source_qp: Some(qp + 0x100),
            destination: peer.address,
            destination_qp: qp,
            transport: "RC".into(),
            process: Some(format!("{}train.py (4021)", self.prefix)),
            uid: Some(1000),
            job: Some(format!("{}77", self.prefix)),
            rate: 8 * peer.bytes,
            counts: Counts {
                bytes: self.seconds * peer.bytes,
                packets: self.seconds * peer.packets,
                retransmissions: if qp == 0x13 { 123_456 } else { 0 },
                ..Counts::default()
            },
            error: None,
            reroutes: 0,
            idle: Some(Duration::from_micros(3)),
            scheduled: Some((format!("{}rank3", self.prefix), scheduled(peer.address, qp))),
        };
        card.peers.iter().zip(0x11..).map(record).collect()
    }
}

fn scheduled(peer: IpAddr, peer_qp: u32) -> QueueRecord {
    QueueRecord {
        qp: peer_qp + 0x100,
        peer,
        peer_qp: Some(peer_qp),
        flow_label: 0x2a,
        replacements: 1,
        place: Place { node: NodeId(1), core: 17 },
        heat: 0.9,
        window: 250_000,
        in_flight: 128_000,
        weight: 1.5,
        bytes: 0,
        ce_marks: 0,
    }
}

fn rack_of<'a>(names: &'a [String]) -> impl Fn(IpAddr) -> Option<&'a str> {
    move |address| {
        let IpAddr::V4(address) = address else { return None };
        names.get((address.to_bits() >> 8 & 0xffff) as usize).map(String::as_str)
    }
}

pub struct Shared(pub Mutex<World>);

impl Source for Shared {
    async fn picture(&self, scope: Option<Scope>) -> Result<Picture, String> {
        self.0.lock().unwrap().picture(scope.unwrap_or(Scope::Cluster))
    }

    fn metrics(&self) -> String {
        let world = self.0.lock().unwrap();
        world.cluster.metrics(world.now).to_string()
    }
}

/// A world's dashboard, on loopback until it is dropped.
pub struct Served {
    pub world: Arc<Shared>,
    pub at: SocketAddr,
    /// With the key.
    pub address: String,
    _runtime: Runtime,
}

impl Served {
    pub fn new(world: World) -> Self {
        let (runtime, key) = (Runtime::new().unwrap(), Key::random().unwrap());
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (at, world) = (listener.local_addr().unwrap(), Arc::new(Shared(world.into())));
        runtime.spawn(monitor::serve(listener, world.clone(), key));
        Self { world, at, address: key.address(at), _runtime: runtime }
    }
}
