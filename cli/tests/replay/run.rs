//! Runs the binary in a folder of its own.

use std::fs;
use std::process::{Command, Output};

use heddle_sim::bench::Engine;
use serde_json::Value;
use tempfile::TempDir;

use crate::files::{Packet, pcap, read_pcap};

/// A folder that holds a file named `capture`.
pub struct Folder(pub TempDir);

/// What a replay gave.
#[derive(Debug, PartialEq)]
pub struct Replayed {
    pub json: Value,
    pub sent: Vec<Packet>,
    pub warnings: String,
}

impl Folder {
    pub fn new(capture: &[u8]) -> Self {
        Self(TempDir::new().unwrap()).with("capture", capture)
    }

    pub fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::write(self.0.path().join(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_heddle"));
        command.current_dir(&self.0).arg("replay").args(arguments.split_whitespace());
        command
    }

    /// Standard output and standard error of a run that exits with `code`.
    pub fn run(&self, arguments: &str, code: i32) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(status.code(), Some(code), "{stderr}");
        (stdout, stderr)
    }

    /// The message with which bad input is refused.
    pub fn refusal(&self, arguments: &str) -> String {
        let (stdout, stderr) = self.run(arguments, 2);
        assert_eq!(stdout, "");
        stderr
    }

    fn replay_on(&self, engine: Engine, arguments: &str) -> Replayed {
        let arguments = format!("capture --json --out sent --engine {engine:?} {arguments}");
        let (json, stderr) = self.run(&arguments, 0);
        let warnings =
            stderr.split_inclusive('\n').filter(|line| line.contains("warning")).collect();
        let json = serde_json::from_str(&json).unwrap();
        Replayed { json, sent: read_pcap(&self.read("sent")), warnings }
    }

    /// Replays on every engine of this build. They must agree.
    pub fn replay(&self, arguments: &str) -> Replayed {
        let expected = self.replay_on(Engine::Model, arguments);
        if Engine::BUILT.contains(&Engine::Rtl) {
            let found = self.replay_on(Engine::Rtl, arguments);
            assert_eq!(found.json, expected.json);
            assert!(found == expected, "the engines sent different frames");
        }
        expected
    }
}

impl Replayed {
    /// One key of each flow, in order of source and QP.
    pub fn column(&self, key: &str) -> Value {
        let mut flows = Vec::from_iter(self.json["flows"].as_array().unwrap());
        flows.sort_by_key(|flow| {
            (flow["src"].as_str(), flow["dest_qp"].as_u64(), flow["vlan"].as_u64())
        });
        flows.iter().map(|flow| flow.get(key).unwrap().clone()).collect()
    }

    /// Asserts that these keys of each flow are as in `other`.
    #[track_caller]
    pub fn assert_columns(&self, other: &Self, keys: &[&str]) {
        for key in keys {
            assert_eq!(self.column(key), other.column(key), "{key}");
        }
    }
}

/// Replays packets on every engine.
pub fn replay(packets: &[Packet]) -> Replayed {
    Folder::new(&pcap(packets)).replay("")
}

/// Replays a file on the model, where the card is not what is tested.
pub fn read(file: &[u8]) -> Replayed {
    Folder::new(file).replay_on(Engine::Model, "")
}
