//! What the agent knows of each flow that the driver does not: whose it is, and when it ran.

mod owners;
mod rows;

use std::collections::VecDeque;
use std::mem;
use std::net::IpAddr;
use std::sync::Arc;

use heddle_abi::{FlowId, Gid};
use heddle_driver::{Flow, FlowEvent};
use jiff::{SignedDuration, Timestamp};

use crate::agent::FlowRecord;
use crate::agent::card::driven::CardDriver;
use crate::agent::card::meter::{Gain, Meter};
use crate::agent::history::History;
use crate::agent::naming::Inquiry;
use crate::host::Owner;
pub use owners::Naming;

const MOST_ADDRESSES: usize = 16;
/// The ended flows that are still news.
const RECENT_ENDS: usize = 4096;
/// The time between sweeps, over which a flow's first frames are spread too.
const SHORTEST_SAMPLE: SignedDuration = SignedDuration::from_millis(100);
/// After such a silence, a flow's QP number may have passed to another process.
const LONG_SILENCE: SignedDuration = SignedDuration::from_secs(5);

struct Note {
    owner: Option<Arc<Owner>>,
    first_seen: Timestamp,
    last_seen: Timestamp,
    /// Bits a second, up to `last_seen`.
    rate: f32,
    /// The counts as last read.
    counted: Gain,
    /// The number of its last change.
    change: u64,
}

pub struct Book {
    pub serial: Arc<str>,
    history: Arc<History>,
    /// By flow id. A flow has one once it has carried a frame.
    notes: Vec<Option<Note>>,
    /// The number of the next change, and the flows of the last ones: at least a table's worth.
    next_change: u64,
    changes: VecDeque<FlowId>,
    ends: VecDeque<(u64, FlowRecord)>,
    /// The NIC's, the last to begin a flow first.
    addresses: Vec<Gid>,
    inquiry: Inquiry,
}

impl Book {
    pub fn new(serial: Arc<str>, history: Arc<History>) -> Self {
        let (notes, changes, ends, addresses, inquiry) = Default::default();
        // So that a number from an earlier book lies before all of this one's.
        let next_change = Timestamp::now().as_nanosecond() as u64;
        Self { serial, history, notes, next_change, changes, ends, addresses, inquiry }
    }

    pub fn read(&mut self, events: impl Iterator<Item = FlowEvent>, meter: &mut Meter) {
        let now = Timestamp::now();
        for event in events {
            match event {
                FlowEvent::New(flow) | FlowEvent::Updated(flow) => self.update(&flow, meter, now),
                FlowEvent::Ended(flow, _) => {
                    self.update(&flow, meter, now);
                    let record = self.record(&flow);
                    self.notes[flow.id.0 as usize] = None;
                    record.into_iter().for_each(|record| self.end(record, now));
                }
                _ => {}
            }
        }
    }

    #[inline]
    fn update(&mut self, flow: &Flow, meter: &mut Meter, now: Timestamp) {
        if self.note(flow.id).is_none() {
            self.begin(flow, now);
            meter.count_new_flow();
        }
        let change = self.count_change(flow.id);
        let Some(note) = &mut self.notes[flow.id.0 as usize] else { return };
        let gain =
            Gain::of(&flow.counts).since(mem::replace(&mut note.counted, Gain::of(&flow.counts)));
        note.change = change;
        meter.count(flow, gain);
        if gain.packets > 0 {
            let silence = now.duration_since(mem::replace(&mut note.last_seen, now));
            note.rate = 8.0 * gain.bytes as f32 / silence.max(SHORTEST_SAMPLE).as_secs_f32();
            // A new connection begins at a PSN of its own.
            if gain.retransmissions > 0 || gain.gaps > 0 || silence > LONG_SILENCE {
                self.inquiry.doubted.push(flow.into());
            }
        }
    }

    fn begin(&mut self, flow: &Flow, now: Timestamp) {
        let at = flow.id.0 as usize;
        self.notes.resize_with(self.notes.len().max(at + 1), || None);
        let (owner, rate, counted, change) = Default::default();
        self.notes[at] =
            Some(Note { owner, first_seen: now, last_seen: now, rate, counted, change });
        self.inquiry.new.push(flow.into());
        if !flow.inbound && self.addresses.first() != Some(&flow.key.src) {
            self.addresses.retain(|&address| address != flow.key.src);
            self.addresses.insert(0, flow.key.src);
            self.addresses.truncate(MOST_ADDRESSES);
        }
    }

    fn end(&mut self, flow: FlowRecord, now: Timestamp) {
        let flow = FlowRecord { ended: Some(now), ..flow };
        self.history.add(flow.clone());
        if self.ends.len() == RECENT_ENDS {
            self.ends.pop_front();
        }
        self.ends.push_back((self.next_change - 1, flow));
    }

    #[inline]
    fn count_change(&mut self, id: FlowId) -> u64 {
        if self.changes.len() > self.notes.len() + RECENT_ENDS {
            self.changes.pop_front();
        }
        self.changes.push_back(id);
        self.next_change += 1;
        self.next_change - 1
    }

    /// Gives the flows that the card still has their owners, times and counts back. The others have ended.
    pub fn adopt(&mut self, driver: &mut CardDriver, earlier: Vec<FlowRecord>) {
        let now = Timestamp::now();
        for old in earlier {
            let flow = (old.card == self.serial)
                .then(|| driver.widen(&old.key.into(), old.counts))
                .flatten();
            match flow
                .and_then(|flow| self.notes.get_mut(flow.id.0 as usize)?.as_mut().zip(Some(flow)))
            {
                Some((note, flow)) => {
                    (note.owner, note.first_seen) = (old.owner, old.first_seen);
                    note.counted = Gain::of(&flow.counts);
                    if flow.counts.packets <= old.counts.packets {
                        note.last_seen = old.last_seen;
                    }
                }
                None => {
                    self.count_change(FlowId(0));
                    self.end(old, now);
                }
            }
        }
    }

    /// The flows of which the kernel is to be asked.
    pub fn take_inquiry(&mut self) -> Option<Inquiry> {
        Some(mem::take(&mut self.inquiry)).filter(|it| !it.new.is_empty() || !it.doubted.is_empty())
    }

    pub fn owner(&self, id: FlowId) -> Option<&Arc<Owner>> {
        self.note(id)?.owner.as_ref()
    }

    pub fn addresses(&self) -> Vec<IpAddr> {
        let mut addresses = Vec::from_iter(self.addresses.iter().map(|&gid| IpAddr::from(gid)));
        addresses.sort();
        addresses
    }

    /// The flows in the table that have carried a frame.
    pub fn records(&self, driver: &CardDriver) -> impl Iterator<Item = FlowRecord> {
        driver.flows().filter_map(|flow| self.record(&flow))
    }

    /// The number of the next change, and the flows that have changed from `since` on: those that
    /// have ended, and then the others. With a `uid`, only that user's.
    pub fn news(
        &self,
        driver: &CardDriver,
        since: Option<u64>,
        uid: Option<u32>,
    ) -> (u64, Vec<FlowRecord>) {
        let is_shown = |owner: &Option<Arc<Owner>>| {
            uid.is_none_or(|uid| owner.as_ref().is_some_and(|it| it.uid == uid))
        };
        let since = since.unwrap_or(self.next_change);
        let ends = self.ends.range(self.ends.partition_point(|&(change, _)| change < since)..);
        let changes = (since..self.next_change).rev().zip(self.changes.iter().rev());
        let changed = changes.filter_map(|(change, &id)| {
            self.note(id).filter(|note| note.change == change && is_shown(&note.owner))?;
            self.record(&driver.flow_at(id)?)
        });
        let ended = ends.map(|(_, flow)| flow).filter(|flow| is_shown(&flow.owner)).cloned();
        (self.next_change, ended.chain(changed).collect())
    }

    #[inline]
    fn note(&self, id: FlowId) -> Option<&Note> {
        self.notes.get(id.0 as usize)?.as_ref()
    }

    pub fn record(&self, flow: &Flow) -> Option<FlowRecord> {
        let Note { owner, first_seen, last_seen, .. } = self.note(flow.id)?;
        Some(FlowRecord {
            card: self.serial.clone(),
            key: flow.key.into(),
            src_qp: flow.src_qp.map(|qp| qp.0),
            inbound: flow.inbound,
            src_port: flow.action.set_src_port.then_some(flow.action.src_port),
            owner: owner.clone(),
            first_seen: *first_seen,
            last_seen: *last_seen,
            ended: None,
            counts: flow.counts,
        })
    }
}
