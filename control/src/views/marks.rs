//! Where a map's nodes stand, and which of them have their names written.

use std::cmp::Reverse;

use plotly::common::{Anchor, Font};
use plotly::layout::Annotation;

use super::groups;
use super::style::short_label;

/// The most marks of the lowest tier, and of each other.
const MOST_MARKS: [usize; 2] = [128, 48];
const LETTERS_ACROSS: f32 = 120.0;

/// One row of a [`Map`](super::Map).
pub struct Tier {
    /// What stands beside it.
    pub name: String,
    /// From left to right.
    pub nodes: Vec<Node>,
}

/// A host, a switch, a rack, or whatever else links join.
pub struct Node {
    /// What links call it.
    pub id: usize,
    /// What people do.
    pub name: String,
    /// Makes it stand out.
    pub concern: Option<Concern>,
}

impl AsRef<str> for Node {
    fn as_ref(&self) -> &str {
        &self.name
    }
}

/// How a node stands out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Concern {
    /// Where names would overlap, the highest is written.
    pub rank: usize,
    /// The index of the [`Band`](super::Band) whose colour it takes.
    pub band: usize,
}

/// Across, from 0 to 1, and the tier.
pub type Point = (f32, f32);

/// A node, or neighbours of one tier.
pub struct Mark {
    pub at: Point,
    pub ids: Vec<usize>,
    pub label: String,
    /// In pixels.
    pub size: usize,
    /// That of its worst node.
    pub concern: Option<Concern>,
    /// That node's name, where there is room.
    caption: Option<String>,
}

impl Mark {
    pub fn row(tier: usize, nodes: &[Node]) -> Vec<Self> {
        let groups = nodes.chunks(groups::size(nodes.len(), MOST_MARKS[usize::from(tier > 0)]));
        let count = groups.len();
        let mark = |(place, nodes): (usize, &[Node])| {
            let worst = nodes.iter().max_by_key(|node| node.concern).unwrap_or(&nodes[0]);
            Self {
                at: ((place as f32 + 0.5) / count as f32, tier as f32),
                ids: nodes.iter().map(|node| node.id).collect(),
                label: groups::name(nodes),
                size: if tier == 0 && count > 24 && worst.concern.is_none() { 5 } else { 11 },
                concern: worst.concern,
                caption: Some(short_label(&worst.name)).filter(|name| !name.is_empty()),
            }
        };
        let mut marks = Vec::from_iter(groups.enumerate().map(mark));
        thin_captions(&mut marks, nodes.len());
        marks
    }

    /// Over the highest tier, under the lowest, and beside any other.
    pub fn annotation(&self, tiers: usize) -> Option<Annotation> {
        let (across, tier) = self.at;
        let text = Annotation::new().text(self.caption.as_ref()?).font(Font::new().size(12));
        let text = text.x(across).y(tier).show_arrow(false).background_color("#ffffffd9");
        Some(match tier as usize {
            0 => text.y_anchor(Anchor::Top).y_shift(-8.0),
            tier if tier + 1 == tiers => text.y_anchor(Anchor::Bottom).y_shift(7.0),
            _ => text.x_anchor(Anchor::Left).x_shift(8.0),
        })
    }
}

/// If the names of all `nodes` do not fit, keeps those of the worst that do.
fn thin_captions(marks: &mut [Mark], nodes: usize) {
    let letters = marks.iter().filter_map(|mark| Some(mark.caption.as_ref()?.chars().count()));
    let room = (letters.max().unwrap_or(0) + 3) as f32 / LETTERS_ACROSS;
    if nodes as f32 * room <= 1.0 {
        return;
    }
    let (mut marks, mut taken) = (Vec::from_iter(marks), Vec::<f32>::new());
    marks.sort_by_key(|mark| Reverse(mark.concern));
    for mark in marks {
        if mark.concern.is_some() && taken.iter().all(|at| (at - mark.at.0).abs() >= room) {
            taken.push(mark.at.0);
        } else {
            mark.caption = None;
        }
    }
}
