//! What a node's reports say of its cards.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::peers::Peers;
use super::schedulers::Schedulers;
use super::{Census, Health, Member, Share, Trouble, Troubles, Vitals};
use crate::telemetry::{CardReport, Report, Totals};

const MOST_CARDS: usize = 64;
const MOST_ADDRESSES: usize = 16;
/// Rates are taken over no less, so that none is infinite.
const LEAST_PERIOD: Duration = Duration::from_millis(1);
/// A drop is over in an instant, and must show for long enough to be seen.
const EVENTS_SHOW_FOR: Duration = Duration::from_secs(30);
const MOST_MARKED: Share = Share::percent(15.0);
const MOST_PAUSED: Share = Share::percent(10.0);
const MOST_CNPS_A_SECOND: f64 = 1000.0;

#[derive(Debug, Default)]
pub struct Card {
    serial: Arc<str>,
    pub addresses: Vec<IpAddr>,
    pub peers: Peers,
    vitals: Vitals,
    totals: Totals,
    troubles: Troubles,
    /// When each of [`Self::EVENTS`] last happened.
    events: [Option<Instant>; 3],
}

impl Card {
    const EVENTS: [Trouble; 3] = [Trouble::LosslessDrops, Trouble::Watchdog, Trouble::QpErrors];

    fn hear(&mut self, report: &CardReport, period: Duration, now: Instant) {
        let (totals, seconds) = (report.totals, period.as_secs_f64());
        let rate = |count: u64| count as f64 / seconds;
        self.addresses.clear();
        self.addresses.extend(report.addresses.iter().take(MOST_ADDRESSES));
        self.peers.hear(&report.peers, period);
        self.totals += totals;
        self.vitals = Vitals {
            sent: (8.0 * rate(totals.sent_bytes)) as u64,
            received: (8.0 * rate(totals.received_bytes)) as u64,
            drops: rate(totals.drops).ceil() as u64,
            flows: report.flows.into(),
            marked: Share::of(totals.marked as f64, totals.packets as f64),
            ..self.peers.iter().map(|(_, traffic)| Vitals::from(traffic)).sum()
        };
        let paused = Share::of(rate(totals.paused_us), 1e6);
        self.troubles = Troubles::among([
            (Trouble::DeadCard, !report.is_alive),
            (Trouble::HostLinkDown, report.is_alive && !report.links[0]),
            (Trouble::FabricLinkDown, report.is_alive && !report.links[1]),
            (Trouble::LossyPath, self.vitals.resent.as_resent() == Health::Sick),
            (Trouble::Resending, self.vitals.resent.as_resent() == Health::Strained),
            (Trouble::Paused, paused > MOST_PAUSED),
            (Trouble::Marking, self.vitals.marked > MOST_MARKED),
            (Trouble::Cnps, rate(totals.cnps) > MOST_CNPS_A_SECOND),
        ]);
        let counts = [totals.lossless_drops, totals.watchdog_events, totals.qp_errors];
        for ((last, count), event) in self.events.iter_mut().zip(counts).zip(Self::EVENTS) {
            *last = if count > 0 { Some(now) } else { *last };
            if last.is_some_and(|last| now - last < EVENTS_SHOW_FOR) {
                self.troubles |= event.into();
            }
        }
    }

    pub fn member(&self) -> Member {
        let is_up = !self.troubles.has(Trouble::DeadCard);
        Member { is_up, ..member(self.serial.clone(), self.troubles, self.vitals, self.totals) }
    }
}

/// A node's, and the schedulers that send through them.
#[derive(Debug, Default)]
pub struct Cards {
    cards: Vec<Card>,
    pub schedulers: Schedulers,
    /// Those of cards that have gone too, so that they never fall.
    totals: Totals,
}

impl Cards {
    /// Returns what the report adds to the totals.
    pub fn hear(&mut self, report: &Report, now: Instant) -> Totals {
        let reports = &report.cards[..report.cards.len().min(MOST_CARDS)];
        let mut gained = Totals::default();
        for (place, card) in reports.iter().enumerate() {
            let known = self.cards[place..].iter().position(|known| *known.serial == card.serial);
            let found = known.map(|found| place + found).unwrap_or_else(|| {
                self.cards.reserve_exact(1);
                self.cards.push(Card { serial: card.serial.as_str().into(), ..Card::default() });
                self.cards.len() - 1
            });
            self.cards.swap(place, found);
            self.cards[place].hear(card, report.period.max(LEAST_PERIOD), now);
            gained += card.totals;
        }
        self.cards.truncate(reports.len());
        self.schedulers.hear(&report.schedulers, now);
        self.totals += gained;
        gained
    }

    pub fn iter(&self) -> impl Iterator<Item = &Card> {
        self.cards.iter()
    }

    pub fn vitals(&self) -> Vitals {
        self.iter().map(|card| card.vitals).sum()
    }

    pub fn member(&self, name: Arc<str>) -> Member {
        let mut troubles = self.schedulers.troubles;
        self.iter().for_each(|card| troubles |= card.troubles);
        member(name, troubles, self.vitals(), self.totals)
    }
}

fn member(name: Arc<str>, troubles: Troubles, vitals: Vitals, totals: Totals) -> Member {
    let census = Census::of(1, troubles.health());
    Member { name, troubles, census, vitals, totals, ..Member::default() }
}
