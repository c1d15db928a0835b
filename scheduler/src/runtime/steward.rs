//! The scheduler's slow work: the card's flows, reporting, moving records, and looking for deadlocks.

use std::mem;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use heddle_abi::{FlowKey, Qpn};
use heddle_driver::{Counts, Pair};
use rustc_hash::FxHashMap;

use super::engine::Engine;
use super::resources::FlowName;
use super::{Shared, sharing};
use crate::channel::control::Control;
use crate::policy::Signals;
use crate::{Card, CardError, FlowNews, Reporter};

pub(super) struct Steward {
    shared: Arc<Shared>,
    card: Option<Box<dyn Card>>,
    flows: Flows,
    reporter: Reporter,
    /// Why the last report failed, if it did.
    report_failure: Option<String>,
}

impl Steward {
    /// Makes the first report, so that the first channel has the rack's advice.
    pub fn new(shared: Arc<Shared>, card: Option<Box<dyn Card>>) -> Self {
        let (flows, reporter) = Default::default();
        let mut steward = Self { shared, card, flows, reporter, report_failure: None };
        steward.report(false);
        steward
    }

    pub fn run(mut self, period: Duration) {
        let shared = self.shared.clone();
        loop {
            let is_last = shared.is_stopping();
            let retired = mem::take(&mut shared.lock().resources.retired);
            let card = self.card.as_deref_mut();
            let failure = card.and_then(|card| self.flows.follow(&shared, card, &retired).err());
            if is_last || self.reporter.is_due(Instant::now()) {
                self.report(is_last);
            }
            let mut engine = shared.lock();
            engine.card_failure = failure.map(|it| it.to_string()).or(self.report_failure.clone());
            if is_last {
                return;
            }
            self.reporter.sample_credit(engine.resources.dispatcher.credit_use());
            engine.move_records();
            engine.spread_waits();
            drop(engine);
            thread::park_timeout(period);
        }
    }

    fn report(&mut self, is_last: bool) {
        if let Some(card) = self.card.as_deref_mut() {
            let outcome = sharing::exchange(&self.shared, card, &mut self.reporter, is_last);
            self.report_failure = outcome.err().map(|error| error.to_string());
        }
    }
}

#[derive(Default)]
struct Flows {
    /// As last reported.
    totals: FxHashMap<FlowKey, Counts>,
    /// The flows to our QPs that the card has paired.
    paired: FxHashMap<FlowName, FlowKey>,
}

/// What one of a QP's two flows is to it.
#[derive(Clone, Copy)]
struct Owner {
    channel: u64,
    lane: usize,
    is_inbound: bool,
    /// The QP at the flow's source.
    src_qp: u32,
}

impl Flows {
    /// The card is asked outside the lock, as it may be slow.
    fn follow(
        &mut self,
        shared: &Shared,
        card: &mut dyn Card,
        retired: &[FlowName],
    ) -> Result<(), CardError> {
        let gone = Vec::from_iter(retired.iter().filter_map(|name| self.paired.remove(name)));
        let news = card.news()?;
        let new = self.apply(&mut shared.lock(), &news);
        if new.is_empty() && gone.is_empty() {
            return Ok(());
        }
        card.pair(&new, &gone)?;
        self.paired.extend(new.iter().map(|pair| (name(&pair.key), pair.key)));
        Ok(())
    }

    /// Returns the pairs that the card does not know, each named by its inbound flow. A QP is paired
    /// when its first frame has shown its VLAN.
    fn apply(&mut self, engine: &mut Engine, news: &[FlowNews]) -> Vec<Pair> {
        let (owners, mut new) =
            (if news.is_empty() { FxHashMap::default() } else { owners(engine) }, Vec::new());
        for &FlowNews { key, counts, ended } in news {
            let before =
                if ended { self.totals.remove(&key) } else { self.totals.insert(key, counts) };
            // Smaller totals are those of a card that has restarted.
            let before =
                before.filter(|before| before.packets <= counts.packets).unwrap_or_default();
            let gain = |count: fn(&Counts) -> u64| count(&counts).saturating_sub(count(&before));
            let Some(&Owner { channel, lane, is_inbound, src_qp }) = owners.get(&name(&key)) else {
                engine.resources.placer.note_foreign(gain(|it| it.bytes));
                continue;
            };
            let pair = Pair { key, src_qp: Qpn(src_qp) };
            let pair = if is_inbound { pair } else { pair.reversed() };
            if ended {
                self.paired.remove(&name(&pair.key));
            } else if !self.paired.contains_key(&name(&pair.key)) && !new.contains(&pair) {
                new.push(pair);
            }
            let (packets, ce_marks) = (gain(|it| it.packets), gain(|it| it.ce_marks));
            engine.on_channel(channel, |channel, resources| {
                if channel.failure.is_some() {
                    return Ok(());
                }
                // Marks show only beyond the fabric, at the receiver's card. NAKs and CNPs come back.
                let signals = if is_inbound {
                    channel.tell(&Control::Marks { qp: key.dest_qp.0, packets, ce_marks });
                    Signals {
                        cnps: gain(|it| it.cnps),
                        naks: gain(|it| it.sequence_naks),
                        ..Signals::default()
                    }
                } else {
                    Signals { retransmissions: gain(|it| it.retransmissions), ..Signals::default() }
                };
                let now = resources.now();
                resources.dispatcher.signal(channel.id, lane, signals, now);
                Ok(())
            });
        }
        new
    }
}

fn name(key: &FlowKey) -> FlowName {
    (key.src.into(), key.dst.into(), key.dest_qp.0)
}

fn owners(engine: &Engine) -> FxHashMap<FlowName, Owner> {
    let mut owners = FxHashMap::default();
    for (&channel, connection) in &engine.channels {
        let (local, peer) = (connection.terms.local, connection.terms.path.peer);
        for (lane, it) in connection.lanes.iter().enumerate() {
            let (own, Some(theirs)) = (it.endpoint().qp, it.peer_qp) else { continue };
            owners.insert(
                (local, peer, theirs),
                Owner { channel, lane, is_inbound: false, src_qp: own },
            );
            owners.insert(
                (peer, local, own),
                Owner { channel, lane, is_inbound: true, src_qp: theirs },
            );
        }
    }
    owners
}

impl Engine {
    /// Each channel's lanes then follow it.
    fn move_records(&mut self) {
        for (key, place) in self.resources.placer.end_window() {
            self.on_channel(key, |channel, _| {
                channel.place = place;
                Ok(())
            });
        }
    }
}
