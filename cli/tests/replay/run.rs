//! Replays a capture on each engine.

use heddle_sim::bench::Engine;
use serde_json::Value;

use super::files::{Packet, pcap, read_pcap};
use crate::support::Folder;

/// What a replay gave.
#[derive(Debug, PartialEq)]
pub struct Replayed {
    pub json: Value,
    pub sent: Vec<Packet>,
    pub warnings: String,
}

impl Folder {
    /// One that holds a file named `capture`.
    pub fn holding(capture: &[u8]) -> Self {
        Self::of("replay").with("capture", capture)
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
    Folder::holding(&pcap(packets)).replay("")
}

/// Replays a file on the model, where the card is not what is tested.
pub fn read(file: &[u8]) -> Replayed {
    Folder::holding(file).replay_on(Engine::Model, "")
}
