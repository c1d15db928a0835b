//! The benchmark's cluster: its names, its addresses and its documents.

use std::fmt::Write;
use std::net::{IpAddr, Ipv4Addr};

use serde::{Deserialize, Serialize};

use crate::cluster::Document;

/// The size of the cluster. Racks count from 0. Its document has one more, whose controllers get
/// killed.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Shape {
    /// The racks that carry the load.
    pub racks: u32,
    /// The agents in each.
    pub rack_size: u32,
}

impl Shape {
    pub(super) fn agents(self) -> u32 {
        self.racks * self.rack_size
    }

    pub(super) fn rack(rack: u32) -> String {
        format!("rack{rack}")
    }

    pub(super) fn node(self, rack: u32, node: u32) -> String {
        format!("node{}", rack * self.rack_size + node)
    }

    pub(super) fn address(rack: u32, node: u32) -> IpAddr {
        Ipv4Addr::from(10 << 24 | rack << 8 | node).into()
    }

    /// Documents with different numbers of rules change every card.
    pub(super) fn document(self, rules: usize) -> Document {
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
