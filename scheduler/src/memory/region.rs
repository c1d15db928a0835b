//! Regions and their buffers: the one layer that holds pointers.
#![allow(unsafe_code, reason = "buffers are disjoint parts of memory that they own together")]

use std::fmt;
use std::ops::{Deref, DerefMut, Range};
use std::ptr::NonNull;
use std::sync::Arc;

use serde::Serialize;

use super::mapping::{self, Backing};
use super::registry::Registry;
use super::space::Space;
use super::{Listing, Pool, PoolError, Registration};
use crate::numa::{self, NodeId};
use crate::sys;

/// Bytes and whatever owns them.
pub(super) struct Memory {
    bytes: NonNull<[u8]>,
    /// Not a `Box`, as moving one would end the borrow of bytes that lie within the owner.
    owner: NonNull<dyn Send + Sync>,
}

// SAFETY: the owner is `Send`, and so is a borrow of its bytes.
unsafe impl Send for Memory {}
// SAFETY: a shared `Memory` tells only addresses.
unsafe impl Sync for Memory {}

impl Memory {
    /// Asks the owner for its bytes once, and then neither moves nor touches it until it is dropped.
    /// That is one long exclusive borrow, so nothing depends on what another `deref` would do.
    pub fn new(owner: impl DerefMut<Target = [u8]> + Send + Sync + 'static) -> Self {
        let mut owner = NonNull::from(Box::leak(Box::new(owner)));
        // SAFETY: it points to the live box above, which nothing else reaches.
        let bytes = NonNull::from(unsafe { owner.as_mut() }.deref_mut());
        Self { bytes, owner }
    }

    pub fn range(&self) -> Range<usize> {
        let start = self.bytes.addr().get();
        start..start + self.bytes.len()
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: `new` leaked this box. Each buffer keeps its `Memory` alive, so the borrow is over.
        drop(unsafe { Box::from_raw(self.owner.as_ptr()) });
    }
}

/// Memory under one registration.
pub(super) struct Region {
    /// Before `memory`, so that it is dropped first.
    registration: Box<dyn Registration>,
    memory: Memory,
    /// Empty for an application's memory, all of which is one buffer.
    space: Space,
    registry: Arc<Registry>,
    pub node: NodeId,
    pub backing: Backing,
}

/// A registered region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct RegionInfo {
    /// Its first byte.
    pub address: usize,
    /// Its size.
    pub bytes: usize,
    /// Its node.
    pub node: NodeId,
    /// Its registration's key.
    pub local_key: u32,
}

impl Region {
    /// Maps and registers at least `bytes`, all free.
    pub fn map(
        registry: &Arc<Registry>,
        node: NodeId,
        bytes: usize,
    ) -> Result<Arc<Self>, PoolError> {
        let (mapping, backing) = mapping::map(node, bytes)?;
        let memory = Memory::new(mapping);
        let registration = registry.register(memory.range())?;
        let (space, registry) = (Space::new(memory.bytes.len()), registry.clone());
        Ok(Self { registration, memory, space, registry, node, backing }.enter())
    }

    fn enter(self) -> Arc<Self> {
        let region = Arc::new(self);
        let range = region.memory.range();
        let listing = Listing {
            bytes: range.len() as u64,
            node: region.node,
            is_huge: region.backing.is_huge,
        };
        region.registry.enter(range, listing, Arc::downgrade(&region));
        region
    }

    /// Room for a buffer, if there is any.
    #[inline]
    pub fn take(self: &Arc<Self>, bytes: usize) -> Option<Claim> {
        Some(Claim { offset: self.space.take(bytes)?, bytes, region: self.clone() })
    }

    /// See [`Space::merge`].
    pub fn merge(&self) {
        self.space.merge();
    }

    /// See [`Space::close`].
    pub fn close(&self) -> bool {
        self.space.close()
    }

    /// See [`Space::held`].
    pub fn held(&self) -> usize {
        self.space.held()
    }

    pub fn info(&self) -> RegionInfo {
        let (range, local_key) = (self.memory.range(), self.registration.local_key());
        RegionInfo { address: range.start, bytes: range.len(), node: self.node, local_key }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        self.registry.leave(self.memory.range());
    }
}

/// Room that was taken for a buffer. Unlike one, it stays in registers on its way out of the pool.
pub(super) struct Claim {
    region: Arc<Region>,
    offset: usize,
    bytes: usize,
}

impl Claim {
    #[inline]
    pub fn into_buffer(self) -> Buffer {
        let Self { region, offset, bytes } = self;
        // SAFETY: a region's space is no larger than its memory, so the offset is within that.
        let start = unsafe { region.memory.bytes.cast::<u8>().add(offset) };
        Buffer { bytes: NonNull::slice_from_raw_parts(start, bytes), region, source: Source::Space }
    }
}

/// Registered bytes, which go back to their pool when dropped. A buffer may outlive its pool.
///
/// It is not cleared: it may hold what an earlier user of the same pool left there.
pub struct Buffer {
    bytes: NonNull<[u8]>,
    region: Arc<Region>,
    source: Source,
}

/// Why a buffer alone has its bytes.
enum Source {
    /// It took them from the region's space.
    Space,
    /// The region was made for it.
    Region,
    /// It holds their owner. They were registered already.
    Owner { _memory: Box<Memory> },
}

// SAFETY: a buffer owns its bytes as a `Box<[u8]>` does, and its other fields are `Send`.
unsafe impl Send for Buffer {}
// SAFETY: likewise; a shared buffer only reads.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// All of `memory`, which is not empty. It is registered unless a region holds it already.
    pub(super) fn adopt(registry: &Arc<Registry>, memory: Memory) -> Result<Self, PoolError> {
        let (bytes, range) = (memory.bytes, memory.range());
        if let Some(region) = registry.find(range.clone()) {
            return Ok(Self { bytes, region, source: Source::Owner { _memory: memory.into() } });
        }
        let registration = registry.register(range.clone())?;
        let node = sys::node_at(range.start).map_or_else(numa::current_node, NodeId);
        let (space, registry, backing) = (Space::new(0), registry.clone(), Backing::default());
        let region = Region { registration, memory, space, registry, node, backing }.enter();
        Ok(Self { bytes, region, source: Source::Region })
    }

    /// Where its bytes are. This makes no reference to them, so a NIC may be writing there.
    #[inline]
    pub fn address(&self) -> usize {
        self.bytes.as_ptr().cast::<u8>().expose_provenance()
    }

    /// Its length, also without a reference to the bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// The registration of its region, which other buffers may share.
    #[inline]
    pub fn registration(&self) -> &dyn Registration {
        &*self.region.registration
    }

    /// Its node. For an application's memory, that of the first page.
    pub fn node(&self) -> NodeId {
        self.region.node
    }

    /// Whether that pool registered it.
    #[inline]
    pub fn is_of(&self, pool: &Pool) -> bool {
        Arc::ptr_eq(&self.region.registry, pool.registry())
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes are initialised, live as long as `self`, and by its `Source` are its alone.
        unsafe { self.bytes.as_ref() }
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`, and `self` is borrowed exclusively.
        unsafe { self.bytes.as_mut() }
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        if let Source::Space = self.source {
            self.region.space.give(self.address() - self.region.memory.range().start, self.size());
        }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Buffer({} bytes at {:#x})", self.size(), self.address())
    }
}
