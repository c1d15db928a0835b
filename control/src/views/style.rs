//! What all charts share.

use plotly::common::{Anchor, Font, Orientation};
use plotly::layout::{Axis, Legend, Margin, RangeMode, TicksDirection};
use plotly::{Layout, Plot, Trace};

/// The colour of text.
pub const INK: &str = "#1f2933";
/// That of frames and axes.
pub const RULE: &str = "#9aa5b1";
/// That of what is worst.
pub const ALARM: &str = "#b71c2c";
/// A longer name would crowd out its chart.
pub(super) const MOST_LETTERS: usize = 32;

/// An axis with a pale grid.
pub fn axis(title: &str) -> Axis {
    let axis = Axis::new().title(title).auto_margin(true).ticks(TicksDirection::Outside);
    axis.tick_color("white").grid_color("#e8ebef").zero_line_color(RULE)
}

/// One that includes 0.
pub fn axis_from_zero(title: &str) -> Axis {
    axis(title).range_mode(RangeMode::ToZero)
}

/// A frame so many pixels high, with its legend above it.
pub fn layout(height: usize, x: Axis, y: Axis) -> Layout {
    Layout::new()
        .height(height)
        .x_axis(x)
        .y_axis(y)
        .font(Font::new().family("system-ui, sans-serif").size(13).color(INK))
        .margin(Margin::new().left(10).right(10).top(30).bottom(10))
        .show_legend(true)
        .legend(legend())
}

pub(super) fn legend() -> Legend {
    Legend::new().orientation(Orientation::Horizontal).y(1.0).y_anchor(Anchor::Bottom)
}

/// Later traces lie over earlier ones.
pub fn plot(layout: Layout, traces: impl IntoIterator<Item = Box<dyn Trace>>) -> Plot {
    let mut plot = Plot::new();
    plot.set_layout(layout);
    plot.add_traces(traces.into_iter().collect());
    plot
}

/// Plotly reads tags and links in its labels, and a name must stay text.
pub fn label(name: &str) -> String {
    name.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// The label of a name, which if it is long keeps only its ends.
pub(super) fn short_label(name: &str) -> String {
    let letters = Vec::from_iter(name.chars());
    if letters.len() <= MOST_LETTERS {
        return label(name);
    }
    let (start, end) = (&letters[..MOST_LETTERS / 3], &letters[letters.len() - MOST_LETTERS / 3..]);
    label(&String::from_iter(start.iter().chain(&['…']).chain(end)))
}
