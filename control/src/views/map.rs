//! A topology, tier above tier, with its links in bands of colour.

use std::collections::{BTreeMap, HashMap};
use std::f32::consts::PI;

use plotly::common::{HoverInfo, Line, Marker, MarkerSymbol, Mode};
use plotly::layout::ItemSizing;
use plotly::{Plot, Scatter, Trace};

use super::marks::{Mark, Point, Tier};
use super::style::{INK, axis, label, layout, legend, plot};

const ARC_STEPS: u8 = 24;

/// Links that look alike. A later band lies over an earlier one.
pub struct Band {
    /// In the legend.
    pub name: &'static str,
    /// As CSS writes it.
    pub colour: &'static str,
    /// Its lines' width, against the usual one.
    pub weight: f64,
}

/// Its size does not grow with the topology's: in a long tier, neighbours share a mark.
pub struct Map {
    tiers: Vec<String>,
    marks: Vec<Mark>,
    /// The links between each two marks.
    bundles: BTreeMap<[usize; 2], Vec<usize>>,
    is_grouped: bool,
}

impl Map {
    /// The lowest tier comes first. Each link is the ids of two of the nodes.
    pub fn new(tiers: Vec<Tier>, links: impl IntoIterator<Item = [usize; 2]>) -> Self {
        let rows = tiers.iter().enumerate().flat_map(|(at, tier)| Mark::row(at, &tier.nodes));
        let (marks, mut mark_of) = (Vec::from_iter(rows), HashMap::new());
        for (index, mark) in marks.iter().enumerate() {
            mark_of.extend(mark.ids.iter().map(|&id| (id, index)));
        }
        let mut bundles = BTreeMap::<_, Vec<_>>::new();
        for (index, ends) in links.into_iter().enumerate() {
            let [a, b] = ends.map(|end| mark_of[&end]);
            bundles.entry([a.min(b), a.max(b)]).or_default().push(index);
        }
        let is_grouped = marks.len() < mark_of.len();
        Self {
            tiers: tiers.into_iter().map(|tier| tier.name).collect(),
            marks,
            bundles,
            is_grouped,
        }
    }

    /// Whether some mark stands for several nodes.
    pub fn is_grouped(&self) -> bool {
        self.is_grouped
    }

    /// Given the indices of the links that one line stands for, `describe` gives the index of its
    /// band, and the lines of text that the pointer shows.
    pub fn plot(
        &self,
        bands: &[Band],
        height: usize,
        describe: impl Fn(&[usize]) -> (usize, Vec<String>),
    ) -> Plot {
        // A gap parts the lines, and keeps an empty band in the legend.
        let mut strokes = vec![vec![None]; bands.len()];
        let (mut spots, mut notes) = (Vec::new(), Vec::new());
        for (&ends, links) in &self.bundles {
            let (path, (band, note)) = (self.path(ends), describe(links));
            spots.push(path[path.len() / 2]);
            notes.push(Vec::from_iter(note.iter().map(|line| label(line))).join("<br>"));
            strokes[band].extend(path.into_iter().map(Some).chain([None]));
        }
        let width = if self.bundles.len() > 600 { 0.7 } else { 1.6 };
        let lines = bands.iter().zip(strokes).map(|(band, points)| -> Box<dyn Trace> {
            let (x, y) = points.into_iter().map(Option::unzip).unzip();
            let line = Line::new().color(band.colour).width(width * band.weight);
            let lines = Scatter::new(x, y).name(band.name).mode(Mode::Lines);
            lines.line(line).hover_info(HoverInfo::Skip)
        });
        let spots = hoverable(spots, notes, Marker::new().opacity(0.0).color(INK));
        let tiers = axis("")
            .show_grid(false)
            .zero_line(false)
            .tick_values((0..self.tiers.len()).map(|tier| tier as f64).collect())
            .tick_text(self.tiers.iter().map(|tier| label(tier)).collect());
        let across = axis("").visible(false).range(vec![-0.01, 1.01]);
        let frame =
            layout(height, across, tiers).legend(legend().item_sizing(ItemSizing::Constant));
        let captions = self.marks.iter().filter_map(|mark| mark.annotation(self.tiers.len()));
        plot(frame.annotations(captions.collect()), lines.chain([spots, self.nodes(bands)]))
    }

    /// The middle point answers the pointer. It is off centre, where links would cross. A link
    /// within a tier is an arc, clear of the others: under the lowest tier, and over any other.
    fn path(&self, ends: [usize; 2]) -> Vec<Point> {
        let [a, b] = ends.map(|end| self.marks[end].at);
        let (width, rise) = (b.0 - a.0, b.1 - a.1);
        if rise != 0.0 {
            return vec![a, (a.0 + 0.382 * width, a.1 + 0.382 * rise), b];
        }
        let depth = (0.3 + 0.6 * width.sqrt()) * if a.1 == 0.0 { -1.0 } else { 1.0 };
        let point = |step: u8| {
            let (sine, cosine) = (PI * f32::from(step) / f32::from(ARC_STEPS)).sin_cos();
            (a.0 + width * (1.0 - cosine) / 2.0, a.1 + depth * sine)
        };
        (0..=ARC_STEPS).map(point).collect()
    }

    fn nodes(&self, bands: &[Band]) -> Box<dyn Trace> {
        let marks = || self.marks.iter();
        let colours = marks().map(|mark| mark.concern.map_or(INK, |it| bands[it.band].colour));
        let marker = Marker::new()
            .symbol(MarkerSymbol::Square)
            .size_array(marks().map(|mark| mark.size).collect())
            .color_array(colours.collect())
            .opacity(1.0)
            .line(Line::new().width(0.0));
        let (points, labels) = marks().map(|mark| (mark.at, mark.label.clone())).unzip();
        hoverable(points, labels, marker)
    }
}

fn hoverable(points: Vec<Point>, notes: Vec<String>, marker: Marker) -> Box<dyn Trace> {
    let (x, y) = points.into_iter().unzip();
    let points = Scatter::new(x, y).mode(Mode::Markers).marker(marker).show_legend(false);
    points.text_array(notes).hover_info(HoverInfo::Text)
}
