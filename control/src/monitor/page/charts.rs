//! The heat map, and the last minutes.

use plotly::Plot;

use super::ends::Ends;
use super::units::{Unit, rate_unit, time_unit};
use crate::observe::{HISTORY, Health, Picture, Sample, Scope};
use crate::views::style::axis;
use crate::views::{HeatMap, Series, Stroke, timeline};

/// The heat map stands beside the two others.
const HEAT_MAP_HEIGHT: usize = 510;
const HEIGHT: usize = 228;
/// The time that a chart spans while the history is shorter.
const LEAST_SPAN_SECONDS: f32 = 30.0;
/// Nothing was heard between samples that are further apart.
const LONGEST_STEP_SECONDS: f32 = 5.0;

/// None while nothing is sent.
pub fn traffic(picture: &Picture, ends: &Ends) -> Option<Plot> {
    let (size, unit) = rate_unit(ends.paths.values().map(|path| path.rate).max()? as f64);
    let names = Vec::from_iter(ends.names.iter().map(String::as_str));
    // Peers are never a node's own cards.
    let first = if matches!(picture.scope, Scope::Node(_)) { ends.members } else { 0 };
    let mut map = HeatMap::new(&names[..ends.members], &names[first..], HEAT_MAP_HEIGHT);
    for (&[from, to], traffic) in &ends.paths {
        map.add(from, to - first, traffic.rate as f64 / size);
        if traffic.resent.as_resent() == Health::Sick {
            map.flag(from, to - first);
        }
    }
    Some(map.plot(unit))
}

pub fn throughput(picture: &Picture) -> Plot {
    let most = picture.history.iter().flat_map(|sample| sample.rates).fold(0.0, f32::max);
    let lines = [("received", "#8fc1e3", Stroke::Line, 1), ("sent", "#0b63a5", Stroke::Line, 0)];
    over_time(&picture.history, rate_unit(most.into()), lines, |sample, which| {
        Some(sample.rates[which].into())
    })
}

/// None while no round trip is known.
pub fn latency(picture: &Picture) -> Option<Plot> {
    let most = picture.history.iter().filter_map(|sample| sample.round_trips).flatten().max()?;
    let lines = [(Stroke::Line, 0), (Stroke::Longest, 1)];
    let lines = lines.map(|(stroke, which)| ("round trip", "#6b4fa8", stroke, which));
    Some(over_time(&picture.history, time_unit(most.into()), lines, |sample, which| {
        Some(sample.round_trips?[which].into())
    }))
}

/// Each line is its name, colour and stroke, and which of a sample's two figures it shows.
fn over_time(
    history: &[Sample],
    (size, unit): Unit,
    lines: [(&'static str, &'static str, Stroke, usize); 2],
    figure: impl Fn(&Sample, usize) -> Option<f64>,
) -> Plot {
    let series = lines.map(|(name, colour, stroke, which)| {
        let mut points = Vec::new();
        for unbroken in history.chunk_by(|a, b| a.age - b.age <= LONGEST_STEP_SECONDS) {
            let point = |it: &Sample| ((-it.age).into(), figure(it, which).map(|it| it / size));
            points.extend(unbroken.iter().map(point));
            points.extend(unbroken.last().map(|last| ((-last.age).into(), None)));
        }
        points.pop();
        Series { name, colour, stroke, points }
    });
    let oldest = history.first().map_or(0.0, |sample| sample.age);
    let span = oldest.clamp(LEAST_SPAN_SECONDS, HISTORY.as_secs_f32());
    timeline(series, axis("").tick_suffix(" s").range(vec![-f64::from(span), 0.0]), unit, HEIGHT)
}
