//! The pool: which region serves a request, and when there is one more or one fewer.

use std::ops::DerefMut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arc_swap::ArcSwap;

use super::region::{Claim, Memory, Region};
use super::registry::Registry;
use super::{Buffer, Listing, PoolError, PoolStatistics, RegionInfo, Registrar};
use crate::numa::{self, NodeId};

/// Nodes beyond this many share their [`NodeState`].
const NODES: usize = 16;

/// How much a pool registers, and where.
#[derive(Clone, Debug)]
pub struct PoolOptions {
    /// The bytes that buffers will hold at once. 1.2 times as many are registered ahead.
    pub working_set: usize,
    /// The nodes that share the working set evenly. With none, it is on the calling thread's.
    pub nodes: Vec<NodeId>,
    /// The least by which a node's memory grows.
    pub growth_step: usize,
}

impl Default for PoolOptions {
    /// This leaves room for queues within Linux's usual 8 MiB of locked memory.
    fn default() -> Self {
        Self { working_set: 4 << 20, nodes: Vec::new(), growth_step: 2 << 20 }
    }
}

/// Registered memory. Clones share it. Getting and dropping a buffer take no lock unless it grows.
#[derive(Clone)]
pub struct Pool(Arc<Shared>);

struct Shared {
    registry: Arc<Registry>,
    /// The first `ahead` hold the working set, and stay.
    regions: ArcSwap<Vec<Arc<Region>>>,
    ahead: usize,
    nodes: [NodeState; NODES],
    growth_step: usize,
    /// Held while `regions` is replaced.
    resizing: Mutex<()>,
    misses: AtomicU64,
}

/// What every get writes, on a cache line that stays on its node.
#[derive(Default)]
#[repr(align(64))]
struct NodeState {
    /// The region that served last.
    hint: AtomicUsize,
    hits: AtomicU64,
}

impl Pool {
    /// Registers the working set.
    pub fn new(registrar: Arc<dyn Registrar>, options: PoolOptions) -> Result<Self, PoolError> {
        let PoolOptions { working_set, mut nodes, growth_step } = options;
        if nodes.is_empty() {
            nodes.push(numa::current_node());
        }
        let share = working_set.saturating_add(working_set.div_ceil(5)).div_ceil(nodes.len());
        let registry = Registry::new(registrar);
        let regions =
            nodes.iter().filter(|_| share > 0).map(|&node| Region::map(&registry, node, share));
        let regions = regions.collect::<Result<Vec<_>, _>>()?;
        Ok(Self(Arc::new(Shared {
            registry,
            ahead: regions.len(),
            regions: ArcSwap::from_pointee(regions),
            nodes: Default::default(),
            growth_step,
            resizing: Mutex::default(),

            misses: AtomicU64::new(0),
        })))
    }

    /// A buffer on the calling thread's node. It may hold an earlier user's bytes.
    #[inline]
    pub fn get(&self, bytes: usize) -> Result<Buffer, PoolError> {
        self.get_on(numa::current_node(), bytes)
    }

    /// A buffer on that node. It may hold an earlier user's bytes.
    #[inline]
    pub fn get_on(&self, node: NodeId, bytes: usize) -> Result<Buffer, PoolError> {
        let claim = match self.0.take(node, bytes) {
            Some(claim) => claim,
            None => self.0.make_room(node, bytes)?,
        };
        Ok(claim.into_buffer())
    }

    /// Makes a buffer of the application's own memory, without a copy. It is registered now, unless
    /// it lies within a region of this pool. `memory` is dropped with the buffer, or on an error.
    pub fn adopt(
        &self,
        memory: impl DerefMut<Target = [u8]> + Send + Sync + 'static,
    ) -> Result<Buffer, PoolError> {
        let memory = Memory::new(memory);
        if memory.range().is_empty() { self.get(0) } else { Buffer::adopt(self.registry(), memory) }
    }

    /// The region that holds all of the `bytes` at `address`, be it the pool's or an application's.
    pub fn region_of(&self, address: usize, bytes: usize) -> Option<RegionInfo> {
        Some(self.registry().find(address..address.checked_add(bytes)?)?.info())
    }

    /// Every region, be it the pool's or an application's.
    pub fn listings(&self) -> Vec<Listing> {
        self.registry().listings()
    }

    /// Frees the regions beyond the working set in which no buffer is held.
    pub fn trim(&self) {
        self.0.trim(&self.0.lock(), |_| true);
    }

    /// Its state and counts.
    pub fn statistics(&self) -> PoolStatistics {
        let hits = self.0.nodes.iter().map(|node| node.hits.load(Relaxed)).sum();
        let misses = self.0.misses.load(Relaxed);
        let regions = self.0.regions.load();
        let bytes_of = |counts: fn(&Region) -> bool| {
            regions.iter().filter(|region| counts(region)).map(|region| region.info().bytes).sum()
        };
        PoolStatistics {
            hits,
            misses,
            hit_rate: if misses == 0 { 1.0 } else { hits as f64 / (hits + misses) as f64 },
            regions: regions.len(),
            registered_bytes: self.registry().bytes(),
            held_bytes: regions.iter().map(|region| region.held()).sum(),
            huge_page_bytes: bytes_of(|region| region.backing.is_huge),
            unplaced_bytes: bytes_of(|region| region.backing.is_unplaced),
        }
    }

    #[inline]
    pub(super) fn registry(&self) -> &Arc<Registry> {
        &self.0.registry
    }
}

impl Shared {
    #[inline]
    fn take(&self, node: NodeId, bytes: usize) -> Option<Claim> {
        let NodeState { hint, hits } = &self.nodes[usize::from(node.0) % NODES];
        let regions = self.regions.load();
        let first = hint.load(Relaxed).min(regions.len());
        for index in (first..regions.len()).chain(0..first) {
            if regions[index].node == node
                && let Some(claim) = regions[index].take(bytes)
            {
                if index != first {
                    hint.store(index, Relaxed);
                }
                hits.fetch_add(1, Relaxed);
                return Some(claim);
            }
        }
        None
    }

    #[cold]
    fn make_room(&self, node: NodeId, bytes: usize) -> Result<Claim, PoolError> {
        let lock = self.lock();
        self.regions.load().iter().filter(|region| region.node == node).for_each(|it| it.merge());
        if let Some(claim) = self.take(node, bytes) {
            return Ok(claim);
        }
        self.misses.fetch_add(1, Relaxed);
        // The node's idle regions have proved too small, and would pile up under growing requests.
        self.trim(&lock, |region| region.node == node);
        let region =
            Region::map(&self.registry, node, bytes.max(self.step(node))).or_else(|_| {
                self.trim(&lock, |_| true);
                Region::map(&self.registry, node, bytes)
            })?;
        let claim = region.take(bytes).expect("a new region has room for what it was made for");
        self.regions.store(Arc::new([&self.regions.load()[..], &[region]].concat()));
        Ok(claim)
    }

    /// An eighth of what the node has, if that is more than the least step, so regions stay few.
    fn step(&self, node: NodeId) -> usize {
        let regions = self.regions.load();
        let on_node = regions.iter().filter(|region| region.node == node);
        self.growth_step.max(on_node.map(|region| region.info().bytes).sum::<usize>() / 8)
    }

    fn trim(&self, _resizing: &MutexGuard<()>, may_go: impl Fn(&Region) -> bool) {
        let regions = self.regions.load_full();
        let (ahead, grown) = regions.split_at(self.ahead);
        let kept = grown.iter().filter(|region| !(may_go(region) && region.close()));
        self.regions.store(Arc::new(ahead.iter().chain(kept).cloned().collect()));
    }

    fn lock(&self) -> MutexGuard<'_, ()> {
        self.resizing.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
