//! What an agent knows of its node.

use std::time::Instant;

use super::cards::{Card, Cards};
use super::history::History;
use super::{Metrics, Path, Picture, Place, QueueRow, Scope};
use crate::telemetry::Report;

/// A node's cards and their paths.
#[derive(Debug)]
pub struct NodeView {
    name: String,
    cards: Cards,
    history: History,
}

impl NodeView {
    /// Of a node that has not reported yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), cards: Cards::default(), history: History::default() }
    }

    /// Takes the node's next report.
    pub fn hear(&mut self, report: &Report, now: Instant) {
        self.cards.hear(report, now);
        self.history.note(now, || self.cards.vitals());
    }

    /// The node as it is now, with these of its QPs.
    pub fn picture(&self, records: Vec<QueueRow>, now: Instant) -> Picture {
        let paths = self.cards.iter().enumerate().flat_map(|(from, card)| {
            let path = move |(to, traffic)| Path { from, to: Place::Address(to), traffic };
            card.peers.iter().map(path)
        });
        Picture {
            scope: Scope::Node(self.name.clone()),
            rack: None,
            members: self.cards.iter().map(Card::member).collect(),
            paths: paths.collect(),
            history: self.history.samples(now),
            schedulers: self.cards.schedulers.troubles,
            records,
        }
    }

    /// `heddle_card_*`, for each card, and `heddle_scheduler_*`.
    pub fn metrics(&self) -> Metrics {
        let cards = Vec::from_iter(self.cards.iter().map(Card::member));
        self.cards.schedulers.add_to(Metrics::of_cards(&cards))
    }
}
