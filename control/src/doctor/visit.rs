//! Taking samples from an agent.

use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use heddle_driver::Counts;
use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::watch::{Sample, Watch};
use crate::agent::{self, CardStatus, Counters, Filter, Request, Status};
use crate::rpc::{self, CallError};

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
/// A sample of a card with all its pairs in use takes over a megabyte.
const MOST_INTERVALS: u32 = 50;

type Watches = FxHashMap<Arc<str>, Watch>;

/// The agent's last status, and apart from it each card's, with what it has done in about `time`.
pub fn visit(
    socket: &Path,
    time: Duration,
    watching: impl FnOnce(),
) -> Result<(Status, Vec<(CardStatus, Watch)>), CallError> {
    let since = Timestamp::now();
    let mut earlier = FxHashMap::default();
    for flow in agent::flows(socket, None, Filter::default())? {
        let flow = flow?;
        earlier.insert((flow.card, flow.key, flow.first_seen), flow.counts);
    }

    let (mut watches, began) = (Watches::default(), Instant::now());
    sample(socket, began, &mut watches)?;
    watching();
    let mut status = loop {
        thread::sleep(SHORTEST_INTERVAL.max(time / MOST_INTERVALS));
        let is_last = began.elapsed() >= time;
        let status = sample(socket, began, &mut watches)?;
        if is_last {
            break status;
        }
    };

    for flow in
        agent::flows(socket, None, Filter { ended: true, since: Some(since), ..Filter::default() })?
    {
        let flow = flow?;
        let before = earlier.get(&(flow.card.clone(), flow.key, flow.first_seen));
        let gain = flow.counts.since(before.copied().unwrap_or_default());
        if gain != Counts::default() {
            watches.entry(flow.card).or_default().flows.push((flow.key, gain));
        }
    }
    let with_watch = |card: CardStatus| {
        let watch = watches.remove(&card.serial).unwrap_or_default();
        let terms = card.terms.clone().unwrap_or_default();
        (card, Watch { terms, ..watch })
    };
    let cards = status.cards.drain(..).map(with_watch).collect();
    Ok((status, cards))
}

/// Adds a sample of each card that answers, and gives the status without the cards' pairs.
fn sample(socket: &Path, began: Instant, watches: &mut Watches) -> Result<Status, CallError> {
    let mut status: Status = rpc::call(socket, &Request::Status { card: None }, Duration::ZERO)?;
    let counters: Counters = rpc::call(socket, &Request::Counters { card: None }, Duration::ZERO)?;
    let at = began.elapsed();
    for counted in counters.cards {
        let card = status.cards.iter_mut().find(|card| card.serial == counted.serial);
        let pairs = card.map(|card| std::mem::take(&mut card.pairs)).unwrap_or_default();
        let sample = Sample { at, counters: [counted.host, counted.fabric], pairs };
        watches.entry(counted.serial).or_default().samples.push(sample);
    }
    Ok(status)
}
