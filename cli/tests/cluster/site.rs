//! A folder in which `heddle` runs a cluster of the racks `a` and `b`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Stdio;

use heddle_control::cluster::UplinkSettings;
use heddle_control::cluster::lab::{LocalEtcd, Process};
use serde_json::Value;
use tokio::runtime::Runtime;

use super::node::Node;
use crate::support::{Folder, run, until};

/// Short enough for a test, and patient enough for a loaded machine.
pub const TERMS: &str = "--watch 200ms --patience 120s";

pub fn document(rules: usize) -> String {
    let racks = "[[rack]]\nname = 'a'\nnodes = 'a[1-2]'\n\
                 [[rack]]\nname = 'b'\nnodes = 'b[1-2]'\naddresses = '10.2.0.0/16'\n";
    racks.to_owned() + &"[[policy.rule]]\naction = 'drop'\n".repeat(rules)
}

/// A controller or an orchestrator.
pub struct Role {
    pub process: Process,
    pub listen: SocketAddr,
    pub http: SocketAddr,
    /// What it printed of its dashboard.
    pub dashboard: String,
    log: PathBuf,
}

impl Role {
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    #[track_caller]
    pub fn await_log(&self, words: &str) {
        until(words, || self.log().contains(words));
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        until("its end", || self.process.0.try_wait().unwrap().is_some());
        self.process.0.wait().unwrap().code()
    }
}

pub struct Site {
    pub folder: Folder,
    pub runtime: Runtime,
    /// The arguments with which a role reaches its store, and an operator the orchestrators.
    pub store: String,
    pub operator: String,
}

impl Site {
    pub fn new() -> Self {
        let (folder, runtime) = (Folder::of("policy"), Runtime::new().unwrap());
        let operator = "--as ada --orchestrator unix:first,unix:second".into();
        Self { folder, runtime, store: String::new(), operator }
    }

    pub fn with_etcd(members: usize) -> (Self, LocalEtcd) {
        let etcd = LocalEtcd::start(members).unwrap();
        (Self { store: format!("--etcd {}", etcd.urls().join(",")), ..Self::new() }, etcd)
    }

    /// Standard output and then standard error, of a run that exits with `code`.
    #[track_caller]
    pub fn run(&self, arguments: &str, code: i32) -> String {
        let (stdout, stderr) = run(&mut self.folder.heddle(arguments), code);
        stdout + &stderr
    }

    #[track_caller]
    pub fn policy(&self, arguments: &str, code: i32) -> String {
        self.run(&format!("policy {arguments} {}", self.operator), code)
    }

    #[track_caller]
    pub fn apply(&self, rules: usize, arguments: &str, code: i32) -> String {
        self.folder.write("cluster.toml", document(rules));
        self.policy(&format!("apply cluster.toml {arguments}"), code)
    }

    /// Null if the command fails.
    pub fn json(&self, arguments: &str) -> Value {
        let output =
            self.folder.heddle(&format!("policy {arguments} --json {}", self.operator)).output();
        serde_json::from_slice(&output.unwrap().stdout).unwrap_or_default()
    }

    /// Until this many nodes are connected, whether or not a policy names them.
    #[track_caller]
    pub fn await_nodes(&self, count: u64) {
        let up = |rack: &Value| {
            let listed = |key: &str| rack[key].as_array().unwrap().len() as u64;
            rack["current"].as_u64().unwrap() + listed("behind") + listed("unplanned")
        };
        until("the nodes", || {
            self.json("status")["racks"].as_array().map(|it| it.iter().map(up).sum()) == Some(count)
        });
    }

    /// Starts a role, with nothing added to its arguments but free ports.
    pub fn role(&self, arguments: &str) -> Role {
        self.role_with(arguments, &[])
    }

    pub fn role_with(&self, arguments: &str, environment: &[(&str, &str)]) -> Role {
        let (log_file, log) =
            tempfile::NamedTempFile::new_in(&self.folder.0).unwrap().keep().unwrap();
        let mut command = self
            .folder
            .heddle(&format!("{arguments} --listen 127.0.0.1:0 --http 127.0.0.1:0 --json"));
        command.env_remove("RUNTIME_DIRECTORY").envs(environment.iter().copied());
        let mut process = Process(command.stdout(Stdio::piped()).stderr(log_file).spawn().unwrap());
        let mut line = String::new();
        BufReader::new(process.0.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let ready: Value = serde_json::from_str(&line)
            .unwrap_or_else(|_| panic!("{}", fs::read_to_string(&log).unwrap()));
        let [listen, http] =
            ["listen", "http"].map(|key| ready[key].as_str().unwrap().parse().unwrap());
        let dashboard = ready["dashboard"].as_str().unwrap().into();
        Role { process, listen, http, dashboard, log }
    }

    /// `name` is `first` or `second`.
    pub fn orchestrator(&self, name: &str) -> Role {
        self.role(&format!("orchestrator --name {name} --socket {name} {}", self.store))
    }

    pub fn controller(&self, rack: &str, orchestrators: &[&Role]) -> Role {
        let above = String::from_iter(
            orchestrators.iter().map(|it| format!(" --orchestrator {}", it.listen)),
        );
        self.role(&format!("controller --rack {rack} {above} {}", self.store))
    }

    /// Its rack is its name's first letter.
    pub fn node(&self, name: &str, controllers: &[&Role]) -> Node {
        let controllers = Vec::from_iter(controllers.iter().map(|it| it.listen));
        Node::start(&self.runtime, name, UplinkSettings::local(&name[..1], &controllers))
    }

    /// A controller for each rack, and all four nodes.
    pub fn racks(&self, orchestrators: &[&Role]) -> ([Role; 2], [Node; 4]) {
        let [a, b] = ["a", "b"].map(|rack| self.controller(rack, orchestrators));
        let nodes = [("a1", &a), ("a2", &a), ("b1", &b), ("b2", &b)];
        let nodes = nodes.map(|(name, controller)| self.node(name, &[controller]));
        self.await_nodes(4);
        ([a, b], nodes)
    }
}

#[track_caller]
pub fn await_rules(nodes: &[Node], rules: usize) {
    until("the cards' rules", || nodes.iter().all(|node| node.rules() == rules));
}
