//! The topology, with its links coloured by load.

use std::collections::BTreeMap;

use heddle_control::views::style::ALARM;
use heddle_control::views::{Band, Map, Node, Tier};
use heddle_sim::fabric::outcome::Run;
use heddle_sim::fabric::topology::{NodeId, Topology};
use plotly::Plot;

use super::links;

/// Each band's least load, name and colour.
const BANDS: [(f32, &str, &str); 6] = [
    (0.0, "under 1%", "#e1e5ea"),
    (1.0, "1-20%", "#a8cbe4"),
    (20.0, "20-40%", "#4f9bc4"),
    (40.0, "40-60%", "#ecc34a"),
    (60.0, "60-80%", "#ee8434"),
    (80.0, "80-100%", ALARM),
];

pub fn of(topology: &Topology) -> Map {
    let mut tiers = BTreeMap::<u8, Vec<NodeId>>::new();
    for (node, tier) in (0..).map(NodeId).zip(topology.tiers()) {
        tiers.entry(tier).or_default().push(node);
    }
    tiers.entry(0).or_default().sort_by_key(|&host| topology.leaf_of(host));
    let node = |id: NodeId| Node { id: id.index(), name: topology.name(id).into(), concern: None };
    let tiers = tiers.into_iter().map(|(tier, nodes)| Tier {
        name: if tier == 0 { "hosts".into() } else { format!("tier {tier}") },
        nodes: nodes.into_iter().map(node).collect(),
    });
    Map::new(tiers.collect(), topology.links().iter().map(|link| link.ends.map(NodeId::index)))
}

pub fn loads(map: &Map, run: &Run, topology: &Topology) -> Plot {
    let bands = BANDS.map(|(_, name, colour)| Band { name, colour, weight: 1.0 });
    let top = topology.tiers().into_iter().max().unwrap_or(0);
    map.plot(&bands, 120 + 120 * usize::from(top).clamp(2, 6), |links| {
        let loads = || links.iter().map(|&link| (link, links::load(run, link)));
        let mean = loads().map(|(_, load)| load).sum::<f32>() / links.len() as f32;
        let (link, load) = loads().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        let mut note = vec![format!("{}: {load:.1}%", topology.link_name(link))];
        if links.len() > 1 {
            note.push(format!("the busiest of {}, whose mean is {mean:.1}%", links.len()));
        }
        (BANDS.iter().rposition(|band| load >= band.0).unwrap_or(0), note)
    })
}
