//! The flow table and the flows' records. Both take memory only for what has been written.

use std::collections::hash_map::Entry;
use std::hint::black_box;

use heddle_abi::flow::{Step, ticks};
use heddle_abi::hash::{CANDIDATES, KeyHash};
use heddle_abi::layout::{ones, width_of};
use heddle_abi::settings::CardSettings;
use heddle_abi::{Action, FlowId, FlowKey, Nak, PortId, Qpn, Record, Sizes, Slot, Transport};
use rustc_hash::FxHashMap;

use crate::Parsed;

const EPOCH_MASK: u8 = ones(width_of::<Record>("epoch")) as u8;
const CNP_TICK_MASK: u16 = ones(width_of::<Record>("last_cnp")) as u16;
/// About as many flows as stay in a processor's cache while frames pass through it.
const CACHED_FLOWS: usize = 4096;

/// What the table says of a frame's flow.
#[derive(Clone, Copy, Default)]
pub struct Hit {
    pub flow: FlowId,
    pub action: Action,
    pub src_qp: Qpn,
    /// The slots that hold it: two while it moves.
    copies: u8,
}

/// A valid slot.
struct Held {
    slot: Slot,
    /// It is one of its key's candidates, so that frames find it.
    reachable: bool,
}

pub struct Flows {
    pub slots_written: bool,
    sizes: Sizes,
    slots: FxHashMap<u32, Held>,
    /// The reachable slots by key, so that a frame costs one probe and not eight.
    hits: FxHashMap<FlowKey, Hit>,
    /// Up to the last that was used. Packing cuts each counter to its width.
    records: Vec<Record>,
    epoch: u8,
}

impl Flows {
    pub fn new(sizes: Sizes) -> Self {
        let (slots, hits) = Default::default();
        Self { slots_written: false, sizes, slots, hits, records: Vec::new(), epoch: 0 }
    }

    pub fn slot(&self, index: u32) -> Option<Slot> {
        self.slots.get(&index).map(|held| held.slot)
    }

    pub fn write_slot(&mut self, index: u32, slot: Slot) {
        self.slots_written = true;
        let reachable = slot.valid
            && KeyHash::of(&slot.key).slots(&self.sizes)[index as usize % CANDIDATES] == index;
        let old = match slot.valid {
            true => self.slots.insert(index, Held { slot, reachable }),
            false => self.slots.remove(&index),
        };
        if let Some(old) = old.filter(|old| old.reachable)
            && let Entry::Occupied(mut hit) = self.hits.entry(old.slot.key)
        {
            hit.get_mut().copies -= 1;
            if hit.get().copies == 0 {
                hit.remove();
            }
        }
        if reachable {
            let hit = self.hits.entry(slot.key).or_default();
            let Slot { flow, action, src_qp, .. } = slot;
            *hit = Hit { flow, action, src_qp, copies: hit.copies + 1 };
        }
    }

    #[inline]
    pub fn look_up(&self, key: &FlowKey) -> Option<Hit> {
        self.hits.get(key).copied()
    }

    /// Brings flows into the processor's cache. Its misses overlap in a tight loop, and cannot
    /// while a whole frame's work lies between two.
    pub fn foresee(&self, keys: impl Iterator<Item = FlowKey>) {
        if self.hits.len() > CACHED_FLOWS {
            let keys = Vec::from_iter(keys);
            let flows =
                Vec::from_iter(keys.iter().filter_map(|key| Some(self.hits.get(key)?.flow)));
            let records = flows.iter().filter_map(|flow| self.records.get(flow.0 as usize));
            black_box(records.fold(0, |any, record| any | record.bytes | u64::from(record.epoch)));
        }
    }

    pub fn record(&self, flow: FlowId) -> Record {
        self.records.get(flow.0 as usize).copied().unwrap_or_default()
    }

    #[inline]
    pub fn record_mut(&mut self, flow: FlowId) -> &mut Record {
        let index = flow.0 as usize & (self.sizes.table_slots() - 1);
        if index >= self.records.len() {
            self.records.resize(index + 1, Record::default());
        }
        &mut self.records[index]
    }

    pub fn begin_epoch(&mut self) {
        self.epoch = (self.epoch + 1) & EPOCH_MASK;
    }

    /// A record, if it is of this epoch or the last.
    pub fn recent_record(&self, flow: FlowId) -> Option<Record> {
        Some(self.record(flow)).filter(|it| self.epoch.wrapping_sub(it.epoch) & EPOCH_MASK <= 1)
    }

    /// Adds a frame to its flow's record. Returns the route that it takes.
    #[inline]
    pub fn count(&mut self, hit: Hit, parsed: &Parsed, card: &CardSettings, now_ns: u64) -> u8 {
        let add = |counter: &mut u32, one: bool| *counter = counter.wrapping_add(one.into());
        let (epoch, sample) = (self.epoch, &parsed.sample);
        let record = self.record_mut(hit.flow);
        record.epoch = epoch;
        if sample.icrc_error {
            add(&mut record.icrc_errors, true);
            return record.routing.of(sample);
        }
        let step = record.sequence.follow(sample);
        record.steer(hit.action.route(), sample, step, record.is_idle(ticks(now_ns), card));
        record.inbound = parsed.fields.port == PortId::Fabric;
        record.bytes = record.bytes.wrapping_add(sample.length.into());
        add(&mut record.packets, true);
        add(&mut record.ce_marks, sample.marked);
        add(&mut record.cnps, sample.cnp);
        add(&mut record.sequence_naks, sample.nak == Nak::OutOfSequence);
        add(&mut record.rnr_naks, sample.nak == Nak::NotReady);
        add(&mut record.fatal_naks, sample.nak.is_fatal());
        add(&mut record.retransmissions, step == Step::Retransmission);
        add(&mut record.gaps, step == Step::Gap);
        record.last_seen = ticks(now_ns);
        if sample.nak.is_fatal() {
            record.last_fatal = sample.nak;
        }
        if sample.transport != Transport::Unknown {
            record.transport = sample.transport;
        }
        record.routing.of(sample)
    }

    /// Whether a flow may have a CNP now. If so, it has had one.
    pub fn claim_cnp(&mut self, flow: FlowId, cnp_ticks: u8, now_ns: u64) -> bool {
        let (record, now) = (self.record_mut(flow), ticks(now_ns) as u16 & CNP_TICK_MASK);
        let due = now.wrapping_sub(record.last_cnp) & CNP_TICK_MASK >= cnp_ticks.into();
        if due {
            record.last_cnp = now;
        }
        due
    }
}
