//! The makespans, the runs over time, and who sent how much to whom.

use std::collections::BTreeSet;

use heddle_control::views::style::{INK, axis, axis_from_zero, layout, plot};
use heddle_control::views::{HeatMap, Series, Stroke, timeline};
use heddle_sim::fabric::Balance;
use heddle_sim::fabric::outcome::{Run, Span};
use heddle_sim::fabric::topology::{NodeId, Topology};
use plotly::common::{Line, Marker, MarkerSymbol, Mode, Orientation};
use plotly::{Bar, Plot, Scatter, Trace};

use crate::fabric::comparison::{by_balance, is_finished, mean, name};

/// Shorter steps of throughput would show senders that are in step, packet by packet.
const LEAST_STEP_US: f64 = 2.0;
const MEGABYTE: f64 = 1e6;

/// Leaves out a balancer of which a run did not finish.
pub fn makespans(runs: &[Run]) -> Plot {
    let mut groups = Vec::from_iter(by_balance(runs).filter(|runs| is_finished(runs)));
    groups.reverse();
    let names = Vec::from_iter(groups.iter().map(|runs| name(runs[0].balance)));
    let means = |figure: fn(&Run) -> f64| groups.iter().map(|runs| mean(runs, figure)).collect();
    let colours = groups.iter().map(|runs| colour(runs[0].balance)).collect();
    let bars = Bar::new(means(|run| run.makespan_us), names.clone())
        .orientation(Orientation::Horizontal)
        .marker(Marker::new().color_array(colours))
        .width(0.6)
        .show_legend(false)
        .hover_template("mean: %{x:,.1f} us<extra></extra>");
    let tick = Marker::new().symbol(MarkerSymbol::LineNSOpen).size(24).color(INK);
    let ideals = Scatter::new(means(|run| run.ideal_us), names)
        .name("ideal")
        .mode(Mode::Markers)
        .marker(tick.line(Line::new().width(3.0)))
        .hover_template("ideal: %{x:,.1f} us<extra></extra>");
    let all = || groups.iter().copied().flatten();
    let (times, rows) = all().map(|run| (run.makespan_us, name(run.balance))).unzip();
    let seeds = Scatter::new(times, rows)
        .name("a seed")
        .mode(Mode::Markers)
        .marker(Marker::new().size(8).color("white").line(Line::new().width(1.5).color(INK)))
        .text_array(all().map(|run| run.seed.to_string()).collect())
        .hover_template("seed %{text}: %{x:,.1f} us<extra></extra>");
    let frame = layout(100 + 55 * groups.len(), axis_from_zero("us"), axis("").show_grid(false));
    plot(frame, [bars as Box<dyn Trace>, seeds, ideals])
}

pub fn goodput(runs: &[&Run]) -> Plot {
    let steps = |run: &&Run| {
        let spans = &run.detail.timeline;
        let merged = spans.partition_point(|span| span.start_us < LEAST_STEP_US).max(1);
        let step = |spans: &[Span]| {
            let sum: f64 = spans.iter().map(|span| span.goodput_gbps).sum();
            (spans[0].start_us, sum / spans.len() as f64)
        };
        series(run, Stroke::Steps, spans.chunks(merged).map(step))
    };
    over_time(runs, "Gb/s", runs.iter().map(steps))
}

pub fn round_trips(runs: &[&Run]) -> Plot {
    let lines = |run: &&Run| {
        [(0, Stroke::Line), (1, Stroke::Longest)].map(|(which, stroke)| {
            let point = |span: &Span| Some((span.start_us, span.round_trip_us?[which]));
            series(run, stroke, run.detail.timeline.iter().filter_map(point))
        })
    };
    over_time(runs, "us", runs.iter().flat_map(lines))
}

/// Shows only the hosts that take part.
pub fn traffic(run: &Run, topology: &Topology) -> Plot {
    let ends = BTreeSet::from_iter(run.detail.traffic.iter().flat_map(|&(src, dst, _)| [src, dst]));
    let hosts = Vec::from_iter(ends);
    let names = Vec::from_iter(hosts.iter().map(|&host| topology.name(NodeId(host))));
    let place = |host| hosts.partition_point(|&other| other < host);
    let mut map = HeatMap::new(&names, &names, 700);
    for &(src, dst, bytes) in run.detail.traffic.iter().filter(|&&(.., bytes)| bytes > 0) {
        map.add(place(src), place(dst), bytes as f64 / MEGABYTE);
    }
    map.plot("MB")
}

/// Okabe and Ito's, which people with any kind of colour vision can tell apart.
pub fn colour(balance: Balance) -> &'static str {
    match balance {
        Balance::Ecmp => "#e69f00",
        Balance::Heddle => "#0072b2",
        Balance::PacketSpray => "#cc79a7",
        Balance::Scheduler => "#009e73",
    }
}

fn series(run: &Run, stroke: Stroke, points: impl Iterator<Item = (f64, f64)>) -> Series {
    let points = points.map(|(time, figure)| (time, Some(figure))).collect();
    Series { name: name(run.balance), colour: colour(run.balance), stroke, points }
}

fn over_time(runs: &[&Run], unit: &str, series: impl Iterator<Item = Series>) -> Plot {
    let end = runs.iter().map(|run| run.makespan_us).fold(0.0, f64::max);
    timeline(series, axis("time, in us").range(vec![0.0, end]), unit, 340)
}
