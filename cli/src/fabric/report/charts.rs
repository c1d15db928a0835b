//! The makespans, and the runs over time.

use heddle_sim::fabric::outcome::{Run, Span};
use plotly::common::{DashType, Line, LineShape, Marker, MarkerSymbol, Mode, Orientation};
use plotly::layout::HoverMode;
use plotly::{Bar, Plot, Scatter, Trace};

use super::style::{INK, axis, axis_from_zero, colour, layout, plot};
use crate::fabric::comparison::{by_balance, is_finished, mean, name};

/// Shorter steps of throughput would show senders that are in step, packet by packet.
const LEAST_STEP_US: f64 = 2.0;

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
    let steps = |run: &&Run| -> Box<dyn Trace> {
        let spans = &run.detail.timeline;
        let merged = spans.partition_point(|span| span.start_us < LEAST_STEP_US).max(1);
        let step = |spans: &[Span]| {
            let sum: f64 = spans.iter().map(|span| span.goodput_gbps).sum();
            (spans[0].start_us, sum / spans.len() as f64)
        };
        series(run, spans.chunks(merged).map(step)).line(line(run).shape(LineShape::Hv))
    };
    over_time(runs, "Gb/s", runs.iter().map(steps))
}

pub fn round_trips(runs: &[&Run]) -> Plot {
    let lines = |run: &&Run| -> [Box<dyn Trace>; 2] {
        let [mean, longest] = [0, 1].map(|which| {
            let point = |span: &Span| Some((span.start_us, span.round_trip_us?[which]));
            series(run, run.detail.timeline.iter().filter_map(point))
        });
        let longest = longest.name(format!("{}, longest", name(run.balance))).show_legend(false);
        [mean.line(line(run)), longest.line(line(run).width(1.0).dash(DashType::Dot))]
    };
    over_time(runs, "us", runs.iter().flat_map(lines))
}

fn series(run: &Run, points: impl Iterator<Item = (f64, f64)>) -> Box<Scatter<f64, f64>> {
    let (times, figures): (Vec<_>, _) = points.unzip();
    let mode = if times.len() == 1 { Mode::Markers } else { Mode::Lines };
    Scatter::new(times, figures).name(name(run.balance)).legend_group(name(run.balance)).mode(mode)
}

fn line(run: &Run) -> Line {
    Line::new().color(colour(run.balance)).width(2.0)
}

fn over_time(runs: &[&Run], unit: &str, traces: impl Iterator<Item = Box<dyn Trace>>) -> Plot {
    let [x, y] = ["time, in us", unit].map(|title| axis_from_zero(title).hover_format(",.1f"));
    let end = runs.iter().map(|run| run.makespan_us).fold(0.0, f64::max);
    plot(layout(340, x.range(vec![0.0, end]), y).hover_mode(HoverMode::XUnified), traces)
}
