//! Throughput or latency over time.

use plotly::common::{DashType, Line, LineShape, Mode};
use plotly::layout::{Axis, HoverMode};
use plotly::{Plot, Scatter, Trace};

use super::style::{axis_from_zero, label, layout, plot};

/// How a [`Series`] is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stroke {
    /// From point to point.
    Line,
    /// Level, from each point until the next.
    Steps,
    /// Dotted, as the longest of what the series of the same name is the mean of.
    Longest,
}

/// One line.
#[derive(Clone, Debug)]
pub struct Series {
    /// In the legend.
    pub name: &'static str,
    /// As CSS writes it.
    pub colour: &'static str,
    /// Its look.
    pub stroke: Stroke,
    /// Times and figures. The line breaks where a figure is missing.
    pub points: Vec<(f64, Option<f64>)>,
}

/// Lines over `time`, from zero up, in a frame so many pixels high.
pub fn timeline(
    series: impl IntoIterator<Item = Series>,
    time: Axis,
    unit: &str,
    height: usize,
) -> Plot {
    let [x, y] = [time, axis_from_zero(unit)].map(|axis| axis.hover_format(",.1f"));
    plot(layout(height, x, y).hover_mode(HoverMode::XUnified), series.into_iter().map(trace))
}

fn trace(Series { name, colour, stroke, points }: Series) -> Box<dyn Trace> {
    let (times, figures): (Vec<_>, _) = points.into_iter().unzip();
    let mode = if times.len() == 1 { Mode::Markers } else { Mode::Lines };
    let trace = Scatter::new(times, figures).name(label(name)).legend_group(name).mode(mode);
    let line = Line::new().color(colour).width(2.0);
    match stroke {
        Stroke::Line => trace.line(line),
        Stroke::Steps => trace.line(line.shape(LineShape::Hv)),
        Stroke::Longest => trace
            .name(format!("{}, longest", label(name)))
            .show_legend(false)
            .line(line.width(1.0).dash(DashType::Dot)),
    }
}
