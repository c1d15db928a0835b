//! How evenly the links were loaded, and which were busiest.

use std::ops::Range;

use heddle_control::views::style::{axis, layout, plot};
use heddle_sim::fabric::outcome::Run;
use heddle_sim::fabric::topology::Topology;
use plotly::common::{Line, LineShape, Mode};
use plotly::{Plot, Scatter, Trace};

use super::charts::colour;
use crate::fabric::comparison::{Table, name};

const MOST_POINTS: usize = 400;
const BUSIEST_ROWS: usize = 10;

/// That of its busier direction, in percent.
pub fn load(run: &Run, link: usize) -> f32 {
    let [out, back] = run.detail.link_load[link];
    100.0 * out.max(back)
}

/// The links to rank, and a caption. Those of hosts count only if there are no others, as no
/// balancer has a choice of them.
pub fn chosen(topology: &Topology) -> (Range<usize>, &'static str) {
    match (topology.hosts(), topology.links().len()) {
        (hosts, links) if links > hosts => {
            (hosts..links, "The links between switches, busiest first")
        }
        (_, links) => (0..links, "The links, busiest first"),
    }
}

/// Links and their loads, busiest first.
fn ranked(run: &Run, topology: &Topology) -> Vec<(usize, f32)> {
    let mut loads = Vec::from_iter(chosen(topology).0.map(|link| (link, load(run, link))));
    loads.sort_by(|a, b| b.1.total_cmp(&a.1));
    loads
}

pub fn ranking(runs: &[&Run], topology: &Topology) -> Plot {
    let curve = |run: &&Run| -> Box<dyn Trace> {
        let loads = ranked(run, topology);
        let places = (0..loads.len()).step_by(loads.len().div_ceil(MOST_POINTS));
        let point = |place: usize| (place, loads[place.min(loads.len() - 1)].1);
        let (places, loads) = places.chain([loads.len()]).map(point).unzip();
        Scatter::new(places, loads)
            .name(name(run.balance))
            .mode(Mode::Lines)
            .line(Line::new().color(colour(run.balance)).shape(LineShape::Hv))
            .hover_template("%{y:.1f}%, behind %{x:,} links")
    };
    let load = axis("load").range(vec![0, 102]).tick_suffix("%");
    plot(layout(380, axis("links"), load), runs.iter().map(curve))
}

pub fn busiest(runs: &[&Run], topology: &Topology) -> Table {
    let rows = |run: &&Run| {
        let balance = name(run.balance);
        let row = move |(link, load)| {
            vec![balance.into(), topology.link_name(link), format!("{load:.1}%")]
        };
        ranked(run, topology).into_iter().take(BUSIEST_ROWS / runs.len()).map(row)
    };
    Table {
        title: "The busiest of them",
        header: vec!["balance", "link", "load"],
        text_columns: 2,
        rows: runs.iter().flat_map(rows).collect(),
    }
}
