//! Who sends how much to whom.

use std::collections::BTreeSet;

use plotly::common::{
    ColorBar, ColorScale, ColorScaleElement, HoverInfo, Line, Marker, MarkerSymbol, Mode,
};
use plotly::layout::{Axis, AxisType};
use plotly::{Plot, Scatter, Trace};

use super::groups;
use super::style::{ALARM, MOST_LETTERS, RULE, axis, layout, plot, short_label};

/// The pixels that a row or a column needs, to be seen.
const LEAST_CELL: usize = 5;
const MOST_LINES: usize = 128;
const PIXELS_A_TICK: usize = 40;

/// The senders, or the receivers.
struct Side<'a> {
    names: &'a [&'a str],
    group: usize,
}

impl Side<'_> {
    fn labels(&self) -> Vec<String> {
        self.names.chunks(self.group).map(groups::name).collect()
    }

    fn axis(&self, title: &str, ticks: usize) -> Axis {
        let count = self.names.len().div_ceil(self.group);
        let frame = axis(title).show_grid(false).show_line(true).mirror(true).line_color(RULE);
        let frame = frame.type_(AxisType::Category).n_ticks(ticks).tick_color(RULE);
        let frame = frame.range(vec![-0.5, count as f64 - 0.5]);
        if self.names.iter().all(|name| name.len() <= MOST_LETTERS) {
            return frame;
        }
        let tick = |line: usize| (line as f64, short_label(self.names[line * self.group]));
        let (places, texts) = (0..count).step_by(count.div_ceil(ticks)).map(tick).unzip();
        frame.tick_values(places).tick_text(texts)
    }
}

/// A row for each sender and a column for each receiver; or for neighbours, if there are many.
pub struct HeatMap<'a> {
    senders: Side<'a>,
    receivers: Side<'a>,
    cells: Vec<Vec<Option<f64>>>,
    flagged: BTreeSet<(usize, usize)>,
    height: usize,
}

impl<'a> HeatMap<'a> {
    /// An empty one, so many pixels high.
    pub fn new(senders: &'a [&'a str], receivers: &'a [&'a str], height: usize) -> Self {
        let most = MOST_LINES.min(height / LEAST_CELL);
        let [senders, receivers] = [senders, receivers]
            .map(|names| Side { names, group: groups::size(names.len(), most) });
        let [rows, columns] = [&senders, &receivers].map(|it| it.names.len().div_ceil(it.group));
        let cells = vec![vec![None; columns]; rows];
        Self { senders, receivers, cells, flagged: BTreeSet::new(), height }
    }

    /// Adds to what a sender sends to a receiver. Both are indices.
    pub fn add(&mut self, sender: usize, receiver: usize, amount: f64) {
        let (row, column) = self.cell(sender, receiver);
        *self.cells[row][column].get_or_insert(0.0) += amount;
    }

    /// Crosses their cell in red.
    pub fn flag(&mut self, sender: usize, receiver: usize) {
        self.flagged.insert(self.cell(sender, receiver));
    }

    fn cell(&self, sender: usize, receiver: usize) -> (usize, usize) {
        (sender / self.senders.group, receiver / self.receivers.group)
    }

    /// The amounts are in `unit`.
    pub fn plot(self, unit: &str) -> Plot {
        let (rows, columns) = (self.senders.labels(), self.receivers.labels());
        let place = |&(row, column): &(usize, usize)| (columns[column].clone(), rows[row].clone());
        let (x, y): (Vec<_>, Vec<_>) = self.flagged.iter().map(place).unzip();
        let cell = self.height / rows.len().max(columns.len()).max(1);
        let (size, gap) = ((cell / 2).clamp(9, 20), if cell >= 12 { 1 } else { 0 });
        let cross = Marker::new().symbol(MarkerSymbol::X).size(size).color(ALARM);
        let flags = Scatter::new(x, y)
            .mode(Mode::Markers)
            .marker(cross.line(Line::new().width(1.0).color("white")))
            .hover_info(HoverInfo::Skip);
        let most = self.cells.iter().flatten().flatten().copied().fold(0.0, f64::max);
        let shades = [(0.0, "#dbe9f6"), (0.5, "#4292c6"), (1.0, "#08306b")];
        let shades = shades.map(|(at, shade)| ColorScaleElement(at, shade.into()));
        let map = plotly::HeatMap::new(columns, rows, self.cells)
            .color_scale(ColorScale::Vector(shades.into()))
            .color_bar(ColorBar::new().title(unit).thickness(14).outline_width(0))
            .x_gap(gap)
            .y_gap(gap)
            .zmin(0.0)
            .zmax(most)
            .hover_on_gaps(false)
            .hover_template(format!(
                "from: %{{y}}<br>to: %{{x}}<br>%{{z:,.4~r}} {unit}<extra></extra>"
            ));
        let ticks = self.height / PIXELS_A_TICK;
        let (x, y) = (self.receivers.axis("receiver", ticks), self.senders.axis("sender", ticks));
        plot(layout(self.height, x, y).show_legend(false), [map as Box<dyn Trace>, flags])
    }
}
