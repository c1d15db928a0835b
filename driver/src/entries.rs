//! The driver's copy of each flow, by id.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::black_box;
use std::ops::{Index, IndexMut};
use std::time::Duration;

use heddle_abi::settings::TENANTS;
use heddle_abi::{FlowId, Qpn, Slot};

use crate::tally::History;
use crate::{Flow, FlowSpec, Pair};

/// What a slot's `src_qp` holds when the flow has no pair.
pub(crate) const UNPAIRED: Qpn = Qpn(0);

/// One flow. It is small until it carries a frame, which keeps installs quick.
pub(crate) struct Entry {
    /// Not `valid` while the flow is staged: it has its place, but the card does not have it yet.
    pub slot: Slot,
    /// The card's time, in nanoseconds, when it was last installed or changed.
    touched: u64,
    tenant: u8,
    pub history: Option<Box<History>>,
}

impl Entry {
    #[inline]
    pub fn new(slot: Slot, now: Duration) -> Self {
        Self { slot, touched: now.as_nanos() as u64, tenant: 0, history: None }
    }

    /// A flow that has no id yet.
    #[inline]
    pub fn staged(FlowSpec { key, action, pinned, tenant }: FlowSpec, now: Duration) -> Self {
        let action = action.with_route(0);
        Self { tenant, ..Self::new(Slot { key, action, pinned, ..Slot::default() }, now) }
    }

    #[inline]
    pub fn spec(&self) -> FlowSpec {
        let Slot { key, action, pinned, .. } = self.slot;
        FlowSpec { key, action: action.with_route(0), pinned, tenant: self.tenant }
    }

    pub fn change(&mut self, spec: &FlowSpec, now: Duration) {
        self.slot.action = spec.action.with_route(self.slot.action.route());
        self.slot.pinned = spec.pinned;
        self.touched = now.as_nanos() as u64;
    }

    pub fn pair(&self) -> Option<Pair> {
        let Slot { key, src_qp, .. } = self.slot;
        (src_qp != UNPAIRED).then_some(Pair { key, src_qp })
    }

    /// The card's time from which it has been idle. A pinned flow never is.
    pub fn idle_since(&self) -> Duration {
        if self.slot.pinned {
            return Duration::MAX;
        }
        let last_seen = self.history.as_ref().and_then(|history| history.last_seen);
        last_seen.unwrap_or_default().max(Duration::from_nanos(self.touched))
    }

    #[inline]
    pub fn flow(&self) -> Flow {
        let FlowSpec { key, action, pinned, tenant } = self.spec();
        let history = self.history.as_deref().copied().unwrap_or_default();
        let History { tally, last_seen, watch, .. } = history;
        Flow {
            key,
            id: self.slot.flow,
            inbound: history.record().inbound,
            action,
            pinned,
            tenant,
            src_qp: self.pair().map(|pair| pair.src_qp),
            counts: tally.counts,
            transport: tally.transport,
            last_fatal: tally.last_fatal,
            last_seen,
            wanted_route: self.slot.action.route(),
            routing: history.record().routing,
            reroutes: watch.reroutes,
        }
    }

    /// The flow, if it has carried a frame.
    #[inline]
    pub fn traffic(&self) -> Option<Flow> {
        self.history.is_some().then(|| self.flow())
    }
}

/// The entries. The lowest free id is always the next, which keeps sweeps short.
pub(crate) struct Entries {
    by_id: Vec<Option<Entry>>,
    /// The ids of the holes in `by_id`.
    free: BinaryHeap<Reverse<FlowId>>,
    capacity: usize,
    by_tenant: [u32; TENANTS],
}

impl Entries {
    pub fn new(capacity: usize) -> Self {
        Self {
            by_id: Vec::with_capacity(capacity),
            free: BinaryHeap::new(),
            capacity,
            by_tenant: [0; TENANTS],
        }
    }

    /// Takes the page faults of an empty table now.
    pub fn prefault(&mut self) {
        self.by_id.resize_with(self.capacity, || None);
        black_box(&mut self.by_id).clear();
    }

    /// Adds an entry that has its id already. It must be above all others.
    pub fn restore(&mut self, entry: Entry) {
        for hole in self.by_id.len() as u32..entry.slot.flow.0 {
            self.by_id.push(None);
            self.free.push(Reverse(FlowId(hole)));
        }
        self.by_tenant[usize::from(entry.tenant)] += 1;
        self.by_id.push(Some(entry));
    }

    pub fn set_tenant(&mut self, id: FlowId, tenant: u8) {
        let old = std::mem::replace(&mut self[id].tenant, tenant);
        self.by_tenant[usize::from(old)] -= 1;
        self.by_tenant[usize::from(tenant)] += 1;
    }

    /// The number of a tenant's flows.
    pub fn of_tenant(&self, tenant: u8) -> u32 {
        self.by_tenant[usize::from(tenant)]
    }

    pub fn len(&self) -> usize {
        self.by_id.len() - self.free.len()
    }

    pub fn is_full(&self) -> bool {
        self.len() == self.capacity
    }

    /// One more than the highest id in use.
    pub fn id_limit(&self) -> u32 {
        self.by_id.iter().rposition(Option::is_some).map_or(0, |id| id as u32 + 1)
    }

    #[inline]
    pub fn get(&self, id: FlowId) -> Option<&Entry> {
        self.by_id.get(id.0 as usize)?.as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.by_id.iter().flatten()
    }

    /// Gives an entry an id. There must be one.
    #[inline(always)]
    pub fn add(&mut self, mut entry: Entry) -> FlowId {
        let Reverse(id) = self.free.pop().unwrap_or(Reverse(FlowId(self.by_id.len() as u32)));
        entry.slot.flow = id;
        self.by_tenant[usize::from(entry.tenant)] += 1;
        match self.by_id.get_mut(id.0 as usize) {
            Some(hole) => *hole = Some(entry),
            None => self.by_id.push(Some(entry)),
        }
        id
    }

    /// Frees an id.
    pub fn remove(&mut self, id: FlowId) -> Entry {
        self.free.push(Reverse(id));
        let entry = self.by_id[id.0 as usize].take().expect("the id is in use");
        self.by_tenant[usize::from(entry.tenant)] -= 1;
        entry
    }
}

impl Index<FlowId> for Entries {
    type Output = Entry;

    #[inline]
    fn index(&self, id: FlowId) -> &Entry {
        self.get(id).expect("the id is in use")
    }
}

impl IndexMut<FlowId> for Entries {
    #[inline]
    fn index_mut(&mut self, id: FlowId) -> &mut Entry {
        self.by_id[id.0 as usize].as_mut().expect("the id is in use")
    }
}
