//! Registration, and the index of what is registered.

use std::any::Any;
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, Weak};

use super::index::Index;
use super::region::Region;
use super::{Listing, PoolError};

/// What makes memory reachable by a NIC.
pub trait Registrar: Send + Sync {
    /// Pins and registers `bytes` at `address`. The pool drops the registration before it frees the
    /// memory. Want of locked memory is [`io::ErrorKind::OutOfMemory`], as ENOMEM is.
    fn register(&self, address: usize, bytes: usize) -> io::Result<Box<dyn Registration>>;
}

/// Keeps a region registered until it is dropped.
pub trait Registration: Any + Send + Sync {
    /// The key by which work requests name the region.
    fn local_key(&self) -> u32;
}

/// What the regions of one pool share. It lives as long as any of them.
pub(super) struct Registry {
    registrar: Arc<dyn Registrar>,
    index: RwLock<Index<Weak<Region>>>,
    /// By address.
    listings: Mutex<BTreeMap<usize, Listing>>,
}

impl Registry {
    pub fn new(registrar: Arc<dyn Registrar>) -> Arc<Self> {
        Arc::new(Self { registrar, index: RwLock::default(), listings: Mutex::default() })
    }

    pub fn register(&self, range: Range<usize>) -> Result<Box<dyn Registration>, PoolError> {
        let refused = |cause| PoolError::refused(range.len(), self.bytes(), cause);
        self.registrar.register(range.start, range.len()).map_err(refused)
    }

    pub fn enter(&self, range: Range<usize>, listing: Listing, region: Weak<Region>) {
        self.list().insert(range.start, listing);
        self.index.write().unwrap_or_else(PoisonError::into_inner).insert(range, region);
    }

    pub fn leave(&self, range: Range<usize>) {
        self.list().remove(&range.start);
        self.index.write().unwrap_or_else(PoisonError::into_inner).remove(range);
    }

    /// The region that holds all of `range`.
    pub fn find(&self, range: Range<usize>) -> Option<Arc<Region>> {
        self.index.read().unwrap_or_else(PoisonError::into_inner).find(range)?.upgrade()
    }

    /// The bytes of all regions.
    pub fn bytes(&self) -> usize {
        self.list().values().map(|listing| listing.bytes as usize).sum()
    }

    pub fn listings(&self) -> Vec<Listing> {
        self.list().values().copied().collect()
    }

    fn list(&self) -> MutexGuard<'_, BTreeMap<usize, Listing>> {
        self.listings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
