//! The present rates of a path, and of a card, a node or a rack.

use std::fmt;
use std::iter::Sum;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::Health;

/// A part of a whole, in millionths, which takes one byte on the wire while all is well.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Share(u32);

impl Share {
    const WHOLE: f64 = 1e6;

    /// So many hundredths.
    pub const fn percent(percent: f64) -> Self {
        Self((percent * Self::WHOLE / 100.0) as u32)
    }

    /// Nothing, if there is no whole.
    pub fn of(part: f64, whole: f64) -> Self {
        Self(if whole > 0.0 { ((part / whole).min(1.0) * Self::WHOLE).round() as u32 } else { 0 })
    }

    /// The health of a path that sends so many of its packets again.
    pub fn as_resent(self) -> Health {
        match self {
            _ if self >= Self::percent(1.0) => Health::Sick,
            _ if self >= Self::percent(0.1) => Health::Strained,
            _ => Health::Well,
        }
    }

    /// From 0 to 1.
    pub fn ratio(self) -> f64 {
        f64::from(self.0) / Self::WHOLE
    }
}

impl fmt::Display for Share {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match 100.0 * self.ratio() {
            0.0 => write!(out, "0%"),
            ..0.01 => write!(out, "<0.01%"),
            percent @ ..1.0 => write!(out, "{percent:.2}%"),
            percent => write!(out, "{percent:.1}%"),
        }
    }
}

/// What goes from one place to another. A sum has the quality of its worst part, as a mean would
/// hide one sick pair among many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    /// Bits a second.
    pub rate: u64,
    /// The packets that had to be sent again.
    pub resent: Share,
    /// In nanoseconds. Known while a pair sprays.
    pub round_trip: Option<u32>,
}

impl Traffic {
    /// Greater for what is more worth telling: the sickest paths, and then the busiest.
    pub fn rank(self) -> impl Ord {
        (self.is_unwell().then_some(self.resent), self.rate)
    }

    /// Whether it sends enough again to matter.
    pub fn is_unwell(self) -> bool {
        self.resent.as_resent() != Health::Well
    }
}

impl AddAssign for Traffic {
    fn add_assign(&mut self, more: Self) {
        self.rate = self.rate.saturating_add(more.rate);
        self.resent = self.resent.max(more.resent);
        self.round_trip = self.round_trip.max(more.round_trip);
    }
}

/// What some cards are doing now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vitals {
    /// Bits a second into the fabric.
    pub sent: u64,
    /// Bits a second out of it.
    pub received: u64,
    /// Those sent that had to be sent again.
    pub wasted: u64,
    /// Frames dropped in a second, rounded up.
    pub drops: u64,
    /// The flows in their tables.
    pub flows: u64,
    /// The packets sent again on the worst path.
    pub resent: Share,
    /// The packets with a CE mark on the worst card.
    pub marked: Share,
    /// The mean, weighted by what is sent, and the longest, in nanoseconds.
    pub round_trips: Option<[u32; 2]>,
}

impl From<Traffic> for Vitals {
    fn from(Traffic { rate, resent, round_trip }: Traffic) -> Self {
        Self {
            sent: rate,
            wasted: (rate as f64 * resent.ratio()) as u64,
            resent,
            round_trips: round_trip.map(|time| [time; 2]),
            ..Self::default()
        }
    }
}

impl Sum for Vitals {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let (mut all, mut weighted, mut weights, mut longest) = (Self::default(), 0.0, 0.0, None);
        for part in parts {
            all.sent = all.sent.saturating_add(part.sent);
            all.received = all.received.saturating_add(part.received);
            all.wasted = all.wasted.saturating_add(part.wasted);
            all.drops = all.drops.saturating_add(part.drops);
            all.flows = all.flows.saturating_add(part.flows);
            all.resent = all.resent.max(part.resent);
            all.marked = all.marked.max(part.marked);
            if let Some([mean, most]) = part.round_trips {
                let weight = part.sent.max(1) as f64;
                weighted += weight * f64::from(mean);
                weights += weight;
                longest = longest.max(Some(most));
            }
        }
        let round_trips = longest.map(|longest| [(weighted / weights).round() as u32, longest]);
        Self { round_trips, ..all }
    }
}
