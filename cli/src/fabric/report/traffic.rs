//! Who sent how much to whom.

use std::collections::BTreeSet;

use heddle_sim::fabric::outcome::Run;
use heddle_sim::fabric::topology::{NodeId, Topology};
use plotly::common::{ColorBar, ColorScale, ColorScaleElement};
use plotly::layout::AxisType;
use plotly::{HeatMap, Plot, Trace};

use super::groups;
use super::style::{RULE, axis, layout, plot};

const MOST_ROWS: usize = 128;
const MEGABYTE: f64 = 1e6;

/// Shows only the hosts that take part.
pub fn heat_map(run: &Run, topology: &Topology) -> Plot {
    let ends = run.detail.traffic.iter().flat_map(|&(src, dst, _)| [src, dst].map(NodeId));
    let mut seen = BTreeSet::new();
    seen.extend(ends);
    let hosts = Vec::from_iter(seen);
    let groups = Vec::from_iter(groups::split(&hosts, MOST_ROWS));
    let group_of = |host| groups.partition_point(|group| group[0] <= NodeId(host)) - 1;
    let mut cells = vec![vec![None; groups.len()]; groups.len()];
    for &(src, dst, bytes) in run.detail.traffic.iter().filter(|&&(.., bytes)| bytes > 0) {
        let cell = &mut cells[group_of(src)][group_of(dst)];
        *cell.get_or_insert(0.0) += bytes as f64 / MEGABYTE;
    }
    let most = cells.iter().flatten().flatten().copied().fold(0.0, f64::max);
    let names = Vec::from_iter(groups.iter().map(|group| groups::name(group, topology)));
    let shades = [(0.0, "#dbe9f6"), (0.5, "#4292c6"), (1.0, "#08306b")];
    let shades = shades.map(|(at, shade)| ColorScaleElement(at, shade.into()));
    let map = HeatMap::new(names.clone(), names, cells)
        .color_scale(ColorScale::Vector(shades.into()))
        .color_bar(ColorBar::new().title("MB").thickness(14).outline_width(0))
        .zmin(0.0)
        .zmax(most)
        .hover_on_gaps(false)
        .hover_template("from: %{y}<br>to: %{x}<br>%{z:,.4~r} MB<extra></extra>");
    let [x, y] = ["receiver", "sender"].map(|title| {
        let frame = axis(title).show_grid(false).show_line(true).mirror(true).line_color(RULE);
        frame.type_(AxisType::Category).n_ticks(17).tick_color(RULE)
    });
    plot(layout(700, x, y).show_legend(false), [map as Box<dyn Trace>])
}
