//! The cabling of an InfiniBand subnet, from the output of `ibnetdiscover`.
//!
//! That tool lists nodes in the order that it meets them. Here they are sorted by name, so that a
//! fabric is the same wherever the tool was run.

mod records;

use std::collections::HashMap;

use super::{Line, Mistake};
use crate::fabric::topology::{Link, NodeId, Topology};
use records::{Cable, Kind, Node, Port};

type Nodes<'a> = HashMap<&'a str, Node<'a>>;

/// Whether a line shows that the file is of this format.
pub(super) fn starts_record(line: Line) -> bool {
    records::node(line).is_some()
}

pub(super) fn read<'a>(lines: impl Iterator<Item = Line<'a>>) -> Result<Topology, Mistake> {
    let (nodes, mut cables) = records::read(lines)?;
    cables.retain(|Cable { ends: [a, b], .. }| {
        a.node != b.node && [a, b].iter().all(|end| nodes[end.node].kind != Kind::Service)
    });
    let members = members(&nodes, &cables);
    let ids: HashMap<Port, NodeId> =
        members.iter().zip(0..).map(|(member, id)| (member.key, NodeId(id))).collect();

    let ends = |cable: &Cable| {
        let [a, b] = cable.ends.map(|end| ids[&key(&nodes, end)]);
        [a.min(b), a.max(b)]
    };
    cables.sort_by_cached_key(|cable| (ends(cable), cable.ends));
    let links = cables.iter().map(|cable| {
        let [a, b] = ends(cable);
        let usual = Link::new(a, b);
        Link { rate: cable.rate.unwrap_or(usual.rate), ..usual }
    });

    let hosts = members.partition_point(|member| member.server.is_some());
    let names = members.iter().map(|member| member.name.clone()).collect();
    Topology::new(hosts, names, links.collect()).map_err(Mistake::overall)
}

/// A host or a switch of the topology.
struct Member<'a> {
    key: Port<'a>,
    name: String,
    /// What the hosts of one server share. A switch has none.
    server: Option<&'a str>,
}

/// What stands for the member that has a port. An adapter is a host for each of its ports.
fn key<'a>(nodes: &Nodes, port: Port<'a>) -> Port<'a> {
    if nodes[port.node].kind == Kind::Switch { Port { number: 0, ..port } } else { port }
}

/// The hosts, server by server, and then the switches.
fn members<'a>(nodes: &Nodes<'a>, cables: &[Cable<'a>]) -> Vec<Member<'a>> {
    let mut keys: Vec<_> =
        cables.iter().flat_map(|cable| cable.ends).map(|end| key(nodes, end)).collect();
    keys.sort_unstable();
    keys.dedup();
    let mut described: HashMap<&str, usize> = HashMap::new();
    for node in nodes.values() {
        *described.entry(node.description).or_default() += 1;
    }

    let mut members = Vec::new();
    for ports in keys.chunk_by(|a, b| a.node == b.node) {
        let Node { kind, id, description } = nodes[ports[0].node];
        // A bare number would be taken for a node's number.
        let tells_apart = described[description] == 1 && description.contains(char::is_alphabetic);
        let name = if tells_apart { description.into() } else { format!("{description} {id}") };
        let name = name.replace(char::is_control, " ").trim().to_owned();
        // Linux describes an adapter by its server's name and its own. Firmware names its maker.
        let is_named = tells_apart && !description.contains("Mellanox");
        let server = description.split_whitespace().next().filter(|_| is_named).unwrap_or(id);
        members.extend(ports.iter().map(|&key| Member {
            key,
            name: if ports.len() > 1 { format!("{name}/{}", key.number) } else { name.clone() },
            server: (kind == Kind::Adapter).then_some(server),
        }));
    }
    members.sort_by_cached_key(|Member { name, server, .. }| {
        (server.is_none(), server.map(by_value), *server, by_value(name))
    });
    members
}

/// A key that sorts `gpu9` before `gpu10`: each run of digits has its length in front.
fn by_value(name: &str) -> Vec<u8> {
    let mut key = Vec::new();
    for run in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            key.extend([b'0', run.len() as u8]);
        }
        key.extend(run);
    }
    key
}
