//! The topology, tier above tier, with its links coloured by load.

use std::collections::BTreeMap;

use heddle_sim::fabric::outcome::Run;
use heddle_sim::fabric::topology::{NodeId, Topology};
use plotly::common::{HoverInfo, Line, Marker, MarkerSymbol, Mode, Position};
use plotly::layout::ItemSizing;
use plotly::{Plot, Scatter, Trace};

use super::style::{INK, axis, label, layout, legend, plot};
use super::{groups, links};

/// The most marks of the hosts, and of each tier of switches.
const MOST_MARKS: [usize; 2] = [128, 48];
const LETTERS_ACROSS: usize = 120;
/// Each band's least load, name and colour.
const BANDS: [(f32, &str, &str); 6] = [
    (0.0, "under 1%", "#e1e5ea"),
    (1.0, "1-20%", "#a8cbe4"),
    (20.0, "20-40%", "#4f9bc4"),
    (40.0, "40-60%", "#ecc34a"),
    (60.0, "60-80%", "#ee8434"),
    (80.0, "80-100%", "#b71c2c"),
];

/// Across, from 0 to 1, and the tier.
type Point = (f32, f32);

/// A node, or neighbours of one tier.
struct Mark {
    at: Point,
    nodes: Vec<NodeId>,
    /// Its tier has room for names.
    is_named: bool,
}

pub struct Map<'a> {
    topology: &'a Topology,
    marks: Vec<Mark>,
    /// The links between each two marks.
    bundles: BTreeMap<[usize; 2], Vec<usize>>,
}

impl<'a> Map<'a> {
    pub fn new(topology: &'a Topology) -> Self {
        let mut tiers = BTreeMap::<u8, Vec<NodeId>>::new();
        for (node, tier) in (0..).map(NodeId).zip(topology.tiers()) {
            tiers.entry(tier).or_default().push(node);
        }
        tiers.entry(0).or_default().sort_by_key(|&host| topology.leaf_of(host));
        let (mut marks, mut mark_of) = (Vec::new(), vec![0; topology.nodes()]);
        for (tier, nodes) in tiers {
            let groups = groups::split(&nodes, MOST_MARKS[usize::from(tier > 0)]);
            let count = groups.len() as f32;
            let longest = nodes.iter().map(|&node| topology.name(node).len()).max().unwrap_or(0);
            let is_named = tier > 0 && nodes.len() * (longest + 4) <= LETTERS_ACROSS;
            for (place, nodes) in groups.enumerate() {
                nodes.iter().for_each(|node| mark_of[node.index()] = marks.len());
                let at = ((place as f32 + 0.5) / count, tier.into());
                marks.push(Mark { at, nodes: nodes.into(), is_named });
            }
        }
        let mut bundles = BTreeMap::<_, Vec<_>>::new();
        for (index, link) in topology.links().iter().enumerate() {
            let [a, b] = link.ends.map(|end| mark_of[end.index()]);
            bundles.entry([a.min(b), a.max(b)]).or_default().push(index);
        }
        Self { topology, marks, bundles }
    }

    pub fn is_grouped(&self) -> bool {
        self.marks.len() < self.topology.nodes()
    }

    pub fn plot(&self, run: &Run) -> Plot {
        let mut bands: [Vec<[Point; 3]>; BANDS.len()] = Default::default();
        let (mut spots, mut notes) = (Vec::new(), Vec::new());
        for (&ends, links) in &self.bundles {
            let (path, (load, note)) = (self.path(ends), self.describe(run, links));
            bands[BANDS.iter().rposition(|band| load >= band.0).unwrap_or(0)].push(path);
            spots.push(path[1]);
            notes.push(note);
        }
        let width = if self.bundles.len() > 600 { 0.7 } else { 1.6 };
        let lines = BANDS.iter().zip(bands).map(|(&(_, name, colour), paths)| -> Box<dyn Trace> {
            // A gap parts the lines, and keeps an empty band in the legend.
            let points =
                paths.into_iter().flat_map(|path| path.map(Some).into_iter().chain([None]));
            let (x, y) = points.chain([None]).map(Option::unzip).unzip();
            let line = Line::new().color(colour).width(width);
            Scatter::new(x, y).name(name).mode(Mode::Lines).line(line).hover_info(HoverInfo::Skip)
        });
        let spots = hoverable(spots, notes, Marker::new().opacity(0.0).color(INK));
        let top = self.marks.last().map_or(0, |mark| mark.at.1 as usize);
        let tier_name = |tier| if tier == 0 { "hosts".into() } else { format!("tier {tier}") };
        let tiers = axis("")
            .show_grid(false)
            .zero_line(false)
            .tick_values((0..=top).map(|tier| tier as f64).collect())
            .tick_text((0..=top).map(tier_name).collect());
        let across = axis("").visible(false).range(vec![-0.01, 1.01]);
        let frame = layout(120 + 120 * top.clamp(2, 6), across, tiers);
        let frame = frame.legend(legend().item_sizing(ItemSizing::Constant));
        plot(frame, lines.chain([spots, self.nodes(), self.names()]))
    }

    /// The middle point answers the pointer. It is off centre, where links would cross, and it
    /// lifts a link within a tier clear of the others.
    fn path(&self, ends: [usize; 2]) -> [Point; 3] {
        let [a, b] = ends.map(|end| self.marks[end].at);
        let middle = match a.1 == b.1 {
            true => ((a.0 + b.0) / 2.0, a.1 + 0.1 + 0.6 * (b.0 - a.0)),
            false => (a.0 + 0.382 * (b.0 - a.0), a.1 + 0.382 * (b.1 - a.1)),
        };
        [a, middle, b]
    }

    /// The highest load of some links, and what the pointer shows of them.
    fn describe(&self, run: &Run, links: &[usize]) -> (f32, String) {
        let loads = || links.iter().map(|&link| (link, links::load(run, link)));
        let mean = loads().map(|(_, load)| load).sum::<f32>() / links.len() as f32;
        let (link, load) = loads().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        let busiest = format!("{}: {load:.1}%", label(&self.topology.link_name(link)));
        match links.len() {
            1 => (load, busiest),
            count => {
                (load, format!("{busiest}<br>the busiest of {count}, whose mean is {mean:.1}%"))
            }
        }
    }

    fn nodes(&self) -> Box<dyn Trace> {
        let names = self.marks.iter().map(|mark| groups::name(&mark.nodes, self.topology));
        let sizes = self.marks.iter().map(|mark| if mark.at.1 == 0.0 { 5 } else { 11 });
        let marker = Marker::new().symbol(MarkerSymbol::Square).size_array(sizes.collect());
        let points = self.marks.iter().map(|mark| mark.at).collect();
        hoverable(
            points,
            names.collect(),
            marker.color(INK).opacity(1.0).line(Line::new().width(0.0)),
        )
    }

    fn names(&self) -> Box<dyn Trace> {
        let named = || self.marks.iter().filter(|mark| mark.is_named);
        let (x, y) = named().map(|mark| mark.at).unzip();
        let names = named().map(|mark| format!("  {}", groups::name(&mark.nodes, self.topology)));
        let names = Scatter::new(x, y).mode(Mode::Text).text_array(names.collect());
        names.text_position(Position::MiddleRight).show_legend(false).hover_info(HoverInfo::Skip)
    }
}

fn hoverable(points: Vec<Point>, notes: Vec<String>, marker: Marker) -> Box<dyn Trace> {
    let (x, y) = points.into_iter().unzip();
    let points = Scatter::new(x, y).mode(Mode::Markers).marker(marker).show_legend(false);
    points.text_array(notes).hover_info(HoverInfo::Text)
}
