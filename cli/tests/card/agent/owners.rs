//! Flows and their processes, with a stand-in for the kernel. The guests' tests have the real one.

use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader};
use std::net::IpAddr;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Output, Stdio};
use std::sync::{Arc, Mutex};

use heddle_abi::opcode::{RC_SEND_ONLY, UD_SEND_ONLY};
use heddle_abi::{Psn, Qpn};
use heddle_control::agent::{AgentCard, Host, Kernel, Setup};
use heddle_control::host::{KernelQp, Owner, RdmaDevice};
use heddle_control::sharing::{Advice, QueueRecord, SchedulerReport};
use heddle_control::telemetry::Policy;
use heddle_scheduler::Card;
use heddle_scheduler::numa::{NodeId, Place};

use super::*;
use crate::support::{HEDDLE, Nic, order};

const NOBODY: u32 = 65_534;

/// The host at 10.0.0.1.
#[derive(Clone, Default)]
struct Qps(Arc<Mutex<Vec<KernelQp>>>);

impl Qps {
    /// A process of the job of its own number makes a QP, in place of any of that number.
    fn connect(&self, number: u32, peer: u32, pid: u32, uid: u32) {
        let (command, job) = ("train\x1b[2J".into(), Some(pid.to_string()));
        let owner = Some(Owner { pid, uid, command, job, container: None }.into());
        let mut qps = self.0.lock().unwrap();
        qps.retain(|qp| qp.number != number);
        qps.push(KernelQp { device: "mlx5_0".into(), number, peer_number: Some(peer), owner });
    }
}

impl Kernel for Qps {
    fn devices(&mut self) -> io::Result<Vec<RdmaDevice>> {
        let addresses = vec![IpAddr::from([10, 0, 0, 1])];
        Ok(vec![RdmaDevice { name: "mlx5_0".into(), addresses, ..RdmaDevice::default() }])
    }

    fn qps(&mut self) -> io::Result<Vec<KernelQp>> {
        Ok(self.0.lock().unwrap().clone())
    }

    fn qp(&mut self, _: &str, number: u32) -> io::Result<Option<KernelQp>> {
        Ok(self.qps()?.into_iter().find(|qp| qp.number == number))
    }
}

struct Bed {
    host: Option<Host>,
    qps: Qps,
    nic: Nic,
    fabric: Nic,
    _cards: Running,
    folder: Folder,
}

impl Bed {
    fn new() -> Self {
        let folder = Folder::of("card");
        let _cards = Running::cards(&folder, CARD);
        let [nic, fabric] = ["a", "b"].map(|socket| Nic::plug(&folder, socket));
        let mut bed = Self { host: None, qps: Qps::default(), nic, fabric, _cards, folder };
        bed.restart_agent();
        bed
    }

    fn restart_agent(&mut self) {
        self.host = None;
        let home = self.folder.0.path();
        let setup = Setup {
            cards: vec![format!("unix:{}", home.join("pcie").display())],
            socket: home.join("agent"),
            kernel: Some(Box::new(self.qps.clone())),
            ..Setup::default()
        };
        self.host = Some(Host::start(setup, |news| eprintln!("{news}")).unwrap());
    }

    /// Sends a request to a QP of 10.0.0.2, and returns it as it leaves the card.
    fn send(&self, peer: u32, psn: u32) -> Vec<u8> {
        self.nic.send(&Roce::new(RC_SEND_ONLY).qp(Qpn(peer)).psn(Psn(psn)).build());
        self.fabric.receive()
    }

    fn acknowledge(&self, number: u32) {
        let frame = Roce::acknowledge(0).qp(Qpn(number));
        self.fabric.send(&Roce { src: frame.dst, dst: frame.src, ..frame }.build());
        self.nic.receive();
    }

    /// Runs a connection, and waits until both of its flows have their owner.
    fn converse(&self, number: u32, peer: u32, pid: u32, uid: u32) {
        self.qps.connect(number, peer, pid, uid);
        self.send(peer, 0);
        self.acknowledge(number);
        ask_until(&self.folder, &format!("flows --pid {pid}"), |it| {
            it["flows"][1]["src_qp"] == peer
        });
    }

    /// Runs commands as a user without privileges. Only root can.
    fn nobody(&self) -> Option<impl Fn(&str) -> Result<Value, String>> {
        let home = self.folder.0.path();
        if home.metadata().unwrap().uid() != 0 {
            eprintln!("skipped: only root can ask as another user");
            return None;
        }
        fs::set_permissions(home, Permissions::from_mode(0o755)).unwrap();
        let copied = Command::new("cp").arg(HEDDLE).arg(home).status();
        assert!(copied.unwrap().success());
        Some(move |command: &str| {
            let mut program = Command::new(home.join("heddle"));
            program.current_dir(home).uid(NOBODY).gid(NOBODY).args(command.split(' '));
            let Output { stdout, stderr, .. } =
                program.args(["--socket", "agent", "--json"]).output().unwrap();
            serde_json::from_slice(&stdout).map_err(|_| String::from_utf8(stderr).unwrap())
        })
    }

    fn dest_qps(&self, options: &str) -> Vec<u64> {
        dest_qps(&ask(&self.folder, &format!("flows {options}")))
    }
}

fn dest_qps(answer: &Value) -> Vec<u64> {
    answer["flows"].as_array().unwrap().iter().map(|it| it["dest_qp"].as_u64().unwrap()).collect()
}

#[test]
fn a_job_is_found_the_morning_after() {
    let mut bed = Bed::new();
    bed.converse(0x20, 0x30, 7, 1000);
    bed.converse(0x21, 0x31, 8, 1000);
    bed.send(0x31, 1);
    assert_eq!(of_card(&bed.folder, "status --card mlx5_0")["addresses"][0], "10.0.0.1");

    // The processes end, the agent is replaced, and the host is switched off and on.
    bed.qps.0.lock().unwrap().clear();
    bed.restart_agent();
    assert_eq!(bed.dest_qps("--job 7"), [0x30, 0x20]);
    bed.host = None;
    order(&bed.folder, "restart");
    bed.restart_agent();
    bed.restart_agent();

    assert_eq!(text(&bed.folder, "flows"), "No flows.\n");
    assert_eq!(bed.dest_qps("--job 8"), [0x31, 0x21]);
    assert_eq!(bed.dest_qps("--since 1h --sort packets -n 1"), [0x31]);
    assert_eq!(bed.dest_qps("--all --qp 0X20"), [0x30, 0x20]);
    assert!(bed.dest_qps("--until 1h").is_empty());
    let shown = text(&bed.folder, "flows --job 7");
    assert!(shown.contains(r"7/train\u{1b}[2J") && shown.contains("ENDED"), "{shown}");
}

#[test]
fn a_qp_number_that_passes_to_another_process_begins_new_flows() {
    let bed = Bed::new();
    bed.converse(0x20, 0x30, 7, 1000);
    bed.qps.connect(0x20, 0x30, 8, 1001);
    bed.send(0x30, 1);
    bed.send(0x30, 5000);
    let is_over = |it: &Value| (0..2).all(|at| it["flows"][at]["ended"].is_string());
    ask_until(&bed.folder, "flows --job 7", is_over);
    bed.send(0x30, 5001);
    let new = ask_until(&bed.folder, "flows --job 8", |it| dest_qps(it) == [0x30]);
    assert_eq!(new["flows"][0]["packets"], 1);
}

#[test]
fn a_flow_that_is_never_answered_is_named_only_if_that_is_certain() {
    let bed = Bed::new();
    [(0x20, 0x30, 7), (0x21, 0x31, 8), (0x22, 0x31, 9)]
        .into_iter()
        .for_each(|(number, peer, pid)| bed.qps.connect(number, peer, pid, 1000));
    bed.send(0x31, 0);
    bed.send(0x30, 0);
    let flows = ask_until(&bed.folder, "flows", |it| it["flows"][0]["owner"]["pid"] == 7);
    assert!(flows["flows"][1]["dest_qp"] == 0x31 && flows["flows"][1]["owner"].is_null());
}

#[test]
fn a_qp_that_names_anothers_peer_does_not_get_its_flow() {
    let bed = Bed::new();
    bed.converse(0x20, 0x30, 7, 1000);
    bed.qps.connect(0x22, 0x31, 7, 1000);
    bed.send(0x31, 0);
    bed.nic.send(&Roce::new(UD_SEND_ONLY).qp(Qpn(0x32)).build());
    bed.fabric.receive();
    ask_until(&bed.folder, "flows --pid 7", |it| dest_qps(it).contains(&0x31));

    for (number, peer) in [(0x40, 0x30), (0x41, 0x31), (0x42, 0x32)] {
        bed.qps.connect(number, peer, 8, 1001);
        bed.acknowledge(number);
    }
    ask_until(&bed.folder, "flows --pid 8", |it| dest_qps(it) == [0x40, 0x41, 0x42]);
    assert_eq!(bed.dest_qps("--uid 1000"), [0x30, 0x31, 0x20]);
    assert_eq!(ask(&bed.folder, "flows --pid 7")["flows"][0]["src_qp"], 0x20);
}

#[test]
fn a_scheduler_and_a_watcher_hear_of_each_change() {
    let mut bed = Bed::new();
    let mut card = AgentCard::open(bed.folder.path("agent")).unwrap();
    let mut packets = |bed: &Bed| {
        ask(&bed.folder, "flows");
        Vec::from_iter(card.news().unwrap().iter().map(|it| (it.key.dest_qp.0, it.counts.packets)))
    };
    (0..3).for_each(|psn| drop(bed.send(0x30, psn)));
    assert_eq!(packets(&bed), [(0x30, 3)]);
    bed.send(0x31, 0);
    assert_eq!(packets(&bed), [(0x31, 1)]);
    assert_eq!(packets(&bed), []);
    bed.restart_agent();
    assert_eq!(packets(&bed).len(), 2);

    let mut command = heddle(&bed.folder, "flows --watch 20ms -n 1 --sort packets");
    let mut watcher = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watcher.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().contains("RATE"));
    (1..5).for_each(|psn| drop(bed.send(0x31, psn)));
    assert!(lines.take(3000).any(|line| line.contains("0x000031")));
    assert!(watcher.wait().unwrap().success());
}

#[test]
fn a_user_sees_and_steers_only_its_own_flows() {
    let bed = Bed::new();
    let Some(as_nobody) = bed.nobody() else { return };
    bed.converse(0x20, 0x30, 7, NOBODY);
    bed.converse(0x21, 0x31, 8, 1000);
    bed.send(0x32, 0);

    assert_eq!(dest_qps(&as_nobody("flows --all").unwrap()), [0x30, 0x20]);
    assert!(dest_qps(&as_nobody("flows --job 8").unwrap()).is_empty());
    let status = as_nobody("status").unwrap();
    assert!(status["cards"][0]["host_link"] == true && status["dashboard"].is_null());
    for command in ["flows --uid 1000", "drain", "drain --undo", "reload", "rules"] {
        assert!(as_nobody(command).unwrap_err().contains("only root"), "{command}");
    }

    let steered = [0x30, 0x31, 0x32]
        .map(|qp| as_nobody(&format!("steer 10.0.0.2 {qp} --src-port 50000")).is_ok());
    assert_eq!(steered, [true, false, false]);
    let frame = |qp| Roce::new(RC_SEND_ONLY).qp(Qpn(qp)).psn(Psn(1));
    assert_eq!(bed.send(0x30, 1), ruled(&frame(0x30)));
    assert_eq!(bed.send(0x31, 1), frame(0x31).build());
    as_nobody("steer 10.0.0.2 0x30 --undo").unwrap();
    assert_eq!(bed.send(0x30, 1), frame(0x30).build());
}

#[test]
fn only_root_steers_a_flow_whose_port_a_rule_sets() {
    let bed = Bed::new();
    let Some(as_nobody) = bed.nobody() else { return };
    let rules = "[[rule]]\nmatch.dst_qp = 0x31\nset.src_port = 50000\ncount_only = true\n\
                 [[rule]]\nmatch = { dst_qp = 0x30, dscp = 0 }\nset.src_port = 50000";
    let policy = Policy { revision: 1, common: rules.into(), cards: Vec::new() };
    bed.host.as_ref().unwrap().agent().apply(&policy).unwrap();
    bed.converse(0x20, 0x30, 7, NOBODY);
    bed.converse(0x21, 0x31, 8, NOBODY);
    let steer = |qp| format!("steer 10.0.0.2 {qp} --src-port 50123");
    let sent = || [0x30, 0x31].map(|qp| bed.send(qp, 1));
    let from = |ports: [u16; 2]| {
        let frame = |qp, src_port| Roce { src_port, ..Roce::new(RC_SEND_ONLY) }.qp(qp).psn(Psn(1));
        [frame(Qpn(0x30), ports[0]).build(), frame(Qpn(0x31), ports[1]).build()]
    };

    assert!(as_nobody(&steer(0x30)).unwrap_err().contains("only root may overrule it"));
    as_nobody(&steer(0x31)).unwrap();
    assert_eq!(sent(), from([50_000, 50_123]));
    ask(&bed.folder, &steer(0x30));
    assert!(as_nobody("steer 10.0.0.2 0x30 --undo").is_err());
    assert_eq!(sent(), from([50_123, 50_123]));
}

#[test]
fn a_scheduler_is_advised_and_describes_only_its_own_users_flows() {
    let bed = Bed::new();
    let uid = fs::metadata(bed.folder.0.path()).unwrap().uid();
    bed.converse(0x20, 0x30, 7, uid);
    bed.converse(0x21, 0x31, 8, uid + 1);
    let agent = bed.host.as_ref().unwrap().agent();
    agent.schedulers().lock().unwrap().advise(Advice { most_qps: Some(9), ..Advice::default() });

    let record = |qp: u32| QueueRecord {
        qp,
        peer: [10, 0, 0, 2].into(),
        peer_qp: Some(qp + 0x10),
        flow_label: 1,
        replacements: 0,
        place: Place { node: NodeId(0), core: 0 },
        heat: 0.0,
        window: 8192,
        in_flight: 0,
        weight: 1.0,
        bytes: 0,
        ce_marks: 0,
    };
    let records = vec![record(0x20), record(0x21)];
    let mut card = AgentCard::open(bed.folder.path("agent")).unwrap();
    let advice = card.share(SchedulerReport { qps: 2, records, ..Default::default() }).unwrap();
    assert_eq!(advice.unwrap().most_qps, Some(9));

    let described = agent.records().into_iter().filter_map(|row| Some(row.scheduled?.1));
    assert_eq!(Vec::from_iter(described), [record(0x20)]);
    let status = &ask(&bed.folder, "status")["schedulers"][0];
    assert!(status["qps"] == 2 && status["client"]["pid"] == std::process::id(), "{status}");
    assert!(agent.schedulers().lock().unwrap().statuses(Some(uid + 1)).is_empty());
}
