//! The benchmark's cluster: its names, its addresses and its documents.

use std::fmt::Write;
use std::net::{IpAddr, Ipv4Addr};

use heddle_control::cluster::Document;
use serde::{Deserialize, Serialize};

/// Its racks are numbered from 0. The document has one more, whose controllers get killed.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Shape {
    pub racks: u32,
    pub rack_size: u32,
}

impl Shape {
    pub fn agents(self) -> u32 {
        self.racks * self.rack_size
    }

    pub fn rack(rack: u32) -> String {
        format!("rack{rack}")
    }

    pub fn node(self, rack: u32, node: u32) -> String {
        format!("node{}", rack * self.rack_size + node)
    }

    pub fn address(rack: u32, node: u32) -> IpAddr {
        Ipv4Addr::from(10 << 24 | rack << 8 | node).into()
    }

    /// Documents with different numbers of rules change every card.
    pub fn document(self, rules: usize) -> Document {
        let mut text = String::new();
        for rule in 0..rules {
            let matched = format!("dst_ip = '172.16.{rule}.0/24', dscp = 24");
            let _ = writeln!(text, "[[policy.rule]]\nmatch = {{ {matched} }}\naction = 'drop'");
        }
        for rack in 0..=self.racks {
            let (first, prefix) = (rack * self.rack_size, Self::address(rack, 0));
            let (name, nodes) =
                (Self::rack(rack), format!("node[{first}-{}]", first + self.rack_size - 1));
            let _ = writeln!(
                text,
                "[[rack]]\nname = '{name}'\nnodes = '{nodes}'\naddresses = '{prefix}/24'"
            );
        }
        Document { text, file: "the benchmark's document".into() }
    }
}
