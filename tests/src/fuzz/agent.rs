//! A real agent on a model card, asked damaged questions and shown damaged LLDP.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use heddle_abi::headers::{Ethernet, MIN_FRAME};
use heddle_control::agent::{self, Host, Kernel, Request, Status};
use heddle_control::host::{KernelQp, RdmaDevice};
use heddle_control::sharing::SchedulerReport;
use heddle_control::{doctor, rpc};
use heddle_sim::bench::Engine;
use heddle_sim::live::{CardSetup, End, Options, Setup, Simulation};
use heddle_sim::traffic::lldp;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::campaign::campaign;
use super::mutator::{Texts, mutate};
use crate::driver::rig::{key, request};

const CONFIG: &str = "qos.dscp2prio = { 26 = 3 }\npfc.priorities = [3]\n\
    spray.prefixes = '10.9.0.0/16'\n[[rule]]\nmatch.dst_qp = 0x101\naction = 'mirror'";

struct NoRdma;

impl Kernel for NoRdma {
    fn devices(&mut self) -> io::Result<Vec<RdmaDevice>> {
        Ok(Vec::new())
    }

    fn qps(&mut self) -> io::Result<Vec<KernelQp>> {
        Ok(Vec::new())
    }

    fn qp(&mut self, _: &str, _: u32) -> io::Result<Option<KernelQp>> {
        Ok(None)
    }
}

/// The card's thread.
struct Card(Box<dyn Fn() + Send>, Option<JoinHandle<()>>);

impl Drop for Card {
    fn drop(&mut self) {
        (self.0)();
        self.1.take().map(JoinHandle::join);
    }
}

/// In the order in which they stop.
struct Node {
    host: Host,
    nic: UnixStream,
    _card: Card,
    socket: PathBuf,
    folder: TempDir,
}

impl Node {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [pcie, plug, socket, config] =
            ["pcie", "nic", "agent", "heddle.toml"].map(|name| folder.path().join(name));
        let (host, mut setup) = (Some(End::Socket(plug.clone())), Setup::default());
        let card = CardSetup { pcie: Some(pcie.clone()), host, ..CardSetup::default() };
        setup.cards.insert("card".into(), card);
        let (started, stopper) = mpsc::channel();
        let thread = thread::spawn(move || {
            let options =
                Options { engine: Engine::Model, control: None, capture: None, trace: None };
            let simulation = Simulation::start(&setup, &options).unwrap();
            started.send(simulation.stopper()).unwrap();
            simulation.run().unwrap();
        });
        let _card = Card(Box::new(stopper.recv().unwrap()), Some(thread));
        std::fs::write(&config, CONFIG).unwrap();
        let setup = agent::Setup {
            cards: vec![format!("unix:{}", pcie.display())],
            config: Some(config),
            socket: socket.clone(),
            kernel: Some(Box::new(NoRdma)),
            ..agent::Setup::default()
        };
        let (host, nic) = (Host::start(setup, |_| {}).unwrap(), UnixStream::connect(plug).unwrap());
        Self { host, nic, _card, socket, folder }
    }

    /// Has the NIC send a frame, and waits until the card's status shows it.
    fn send(&self, frame: &[u8], shows: impl Fn(&agent::CardStatus) -> bool) {
        (&self.nic).write_all(&[&(frame.len() as u32).to_be_bytes(), frame].concat()).unwrap();
        let began = Instant::now();
        while !shows(&self.card()) {
            assert!(began.elapsed() < Duration::from_secs(60), "the frame does not show");
            thread::sleep(Duration::from_millis(1));
        }
    }

    /// The card's status, which must show that nothing has ever failed.
    fn card(&self) -> agent::CardStatus {
        let request = Request::Status { card: None };
        let card =
            rpc::call::<Status>(&self.socket, &request, Duration::ZERO).unwrap().cards.remove(0);
        assert_eq!((&card.failure, card.reopened), (&None, 0), "the card was lost");
        card
    }

    /// The first line of the answer.
    fn ask(&self, request: &str) -> Value {
        let (mut client, mut answer) = (UnixStream::connect(&self.socket).unwrap(), String::new());
        // The agent stops reading at the first line's end.
        let _ = client.write_all(format!("{request}\n").as_bytes());
        BufReader::new(client).read_line(&mut answer).unwrap();
        serde_json::from_str(&answer).expect("the answer is JSON")
    }
}

fn requests() -> Texts {
    let key = json!({ "src": "10.0.0.1", "dst": "10.0.0.2", "vlan": 0, "dest_qp": 256 });
    let mut report = json!(SchedulerReport { qps: 4, credit_use: 0.5, ..Default::default() });
    report["regions"] = json!([{ "bytes": 4096, "node": 0, "is_huge": false }]);
    report["weights"] = json!([{ "peer": "10.0.0.2", "weight": 2.5 }]);
    report["waits"] = json!([{ "waiter": "a", "qp": 1, "on": "b", "cause": "credit" }]);
    report["records"] = json!([{
        "qp": 9, "peer": "10.0.0.2", "peer_qp": 256, "flow_label": 1, "replacements": 0,
        "place": { "node": 0, "core": 1 }, "heat": 0.5, "window": 4096, "in_flight": 0,
        "weight": 1.0, "bytes": 64, "ce_marks": 0,
    }]);
    let filter = json!({
        "ended": true, "container": "docker:4f", "address": "fd00::1", "qp": 17,
        "since": "2024-01-01T00:00:00Z", "until": "9999-12-30T00:00:00+01:00",
    });
    let requests = [
        json!({ "command": "counters", "card": null }),
        json!({ "command": "rules", "card": "0000:3b:00.0" }),
        json!({ "command": "flows", "filter": filter }),
        json!({ "command": "capture", "card": "absent", "matching": "dst_qp 0x11" }),
        json!({ "command": "reload" }),
        json!({ "command": "drain", "timeout": { "secs": 1, "nanos": 5 } }),
        json!({ "command": "undrain" }),
        json!({ "command": "steer", "dst": "10.0.0.2", "dest_qp": 256, "src_port": 50_000 }),
        json!({ "command": "news", "since": [0, 1] }),
        json!({ "command": "pair", "new": [[key, 9]], "gone": [key] }),
        json!({ "command": "scheduler", "report": report }),
    ];
    for request in &requests {
        serde_json::from_value::<Request>(request.clone()).unwrap();
    }
    Texts::new(requests.map(|request| request.to_string()))
}

#[test]
fn each_request_is_answered_and_none_harms_the_agent() {
    let (node, texts) = (Node::start(), requests());
    (0..2).for_each(|n| node.send(&request(key(n), 0).build(), |card| card.flows > n as usize));
    campaign(1000, |case| {
        let line = texts.mutant(&mut case.dice);
        case.note(&line);
        let is_done = node.ask(&line).get("result").is_some();
        if is_done {
            // This keeps the flow from ageing.
            node.send(&request(key(0), 0).build(), |_| true);
            let agent = node.host.agent();
            assert_eq!(agent.report().cards.len(), 1);
            assert!(agent.records().len() <= 2 && agent.metrics().to_string().contains("heddle"));
        }
        is_done
    });
    node.card();
}

#[test]
fn the_doctor_makes_plain_findings_of_any_lldp() {
    let tlv = |kind: u8, value: &[u8]| [&[kind << 1, value.len() as u8], value].concat();
    let ets = [0, 0, 1, 0, 0, 50, 50, 0, 0, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 0, 0];
    let cee = [tlv(2, &[&[0, 0, 0x80, 0], &ets[1..14]].concat()), tlv(3, &[0, 0, 0x80, 0, 8, 8])];
    let ieee = |subtype: u8, value: &[u8]| tlv(127, &[&[0, 0x80, 0xC2, subtype], value].concat());
    let examples = [
        [tlv(5, b"leaf1"), ieee(10, &ets), ieee(11, &[8, 8]), ieee(12, &[0, 0x65, 0, 26])].concat(),
        [
            tlv(127, &[0, 0x12, 0x0F, 4, 36, 0]),
            tlv(127, &[&[0, 0x1B, 0x21, 2], &cee.concat()[..]].concat()),
        ]
        .concat(),
    ];
    let node = Node::start();
    campaign(16, |case| {
        let [mut tlvs, donor] = [(); 2].map(|()| examples[case.dice.below(2)].clone());
        mutate(&mut case.dice, &mut tlvs, &donor);
        let mut frame = [&lldp()[..Ethernet::BYTES], &tlvs].concat();
        frame.resize(frame.len().max(MIN_FRAME), 0);
        case.note(&frame);
        node.send(&frame, |card| card.lldp.iter().any(|heard| heard.bytes == frame));
        let diagnosis = doctor::examine(node.folder.path(), &node.socket, Duration::ZERO, || {});
        let findings = serde_json::to_string(&diagnosis).unwrap();
        assert!(!findings.contains("\\u00") && findings.contains("dcbx"), "{findings}");
        findings.contains("the policy agrees")
    });
}
