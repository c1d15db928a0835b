//! What outlives a leader, and decides who leads.

#[cfg(feature = "etcd")]
mod etcd;
#[cfg(feature = "etcd")]
mod members;
mod memory;
pub(super) mod record;

use std::time::Duration;

#[cfg(feature = "etcd")]
pub use etcd::{Etcd, EtcdSettings};
pub use memory::Memory;

/// A key, and its new value. None deletes it.
pub type Entry = (String, Option<Vec<u8>>);

/// Proof that a seat was won. The store alone knows whether it is still held.
#[derive(Clone, Debug)]
pub struct Claim {
    seat: String,
    /// Tells this holder from the seat's others.
    lease: i64,
    /// Counts its writes, so that one that is delayed cannot undo a later one.
    #[cfg_attr(not(feature = "etcd"), expect(dead_code))]
    version: i64,
}

/// Why the store did not do something.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// The claim has run out.
    #[error("its lease has run out")]
    Deposed,
    /// It may do it later. If this was a write, it may even have done it.
    #[error("the store does not answer: {0}")]
    Unavailable(String),
    /// It does not accept these credentials.
    #[error("the store refuses: {0}")]
    Refused(String),
    /// A record is damaged, or from a later release.
    #[error("cannot read the stored record {key}: {cause}")]
    Unreadable {
        /// The record's.
        key: String,
        /// What is wrong with it.
        cause: String,
    },
}

impl StoreError {
    /// Whether trying again is of no use.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Self::Refused(_) | Self::Unreadable { .. })
    }
}

/// The answer of a [`Store`].
pub trait Answer<T>: Future<Output = Result<T, StoreError>> + Send {}
impl<T, F: Future<Output = Result<T, StoreError>> + Send> Answer<T> for F {}

/// Keys and values, with seats that one leader at a time can hold, and writes that only it can make.
pub trait Store: Clone + Send + Sync + 'static {
    /// Waits until nobody holds the seat.
    fn vacancy(&self, seat: &str) -> impl Answer<()>;

    /// Takes the seat for `lease` if it is vacant. `holder` is its value, for people to read.
    fn claim(&self, seat: &str, holder: &[u8], lease: Duration) -> impl Answer<Option<Claim>>;

    /// Starts the lease afresh.
    fn renew(&self, claim: &Claim) -> impl Answer<()>;

    /// Vacates the seat, if it is still held.
    fn release(&self, claim: &Claim) -> impl Answer<()>;

    /// The latest value.
    fn read(&self, key: &str) -> impl Answer<Option<Vec<u8>>>;

    /// Writes all entries if the seat is still held, or else none. After a failure, the outcome is
    /// known only to the seat's next holder, so the claim must be given up.
    fn write(&self, claim: &mut Claim, entries: &[Entry]) -> impl Answer<()>;
}
