//! A store for a cluster that lives in one process.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Claim, Entry, Store, StoreError};
use crate::lock;

/// Its clones are the same store. It keeps nothing when the process ends.
#[derive(Clone, Default)]
pub struct Memory(Arc<Mutex<Contents>>);

#[derive(Default)]
struct Contents {
    values: HashMap<String, Vec<u8>>,
    seats: HashMap<String, Lease>,
    leases: i64,
}

struct Lease {
    number: i64,
    length: Duration,
    renewed: Instant,
}

impl Contents {
    fn holder(&mut self, seat: &str) -> Option<&mut Lease> {
        self.seats.get_mut(seat).filter(|lease| lease.renewed.elapsed() < lease.length)
    }

    fn held(&mut self, claim: &Claim) -> Result<&mut Lease, StoreError> {
        self.holder(&claim.seat).filter(|it| it.number == claim.lease).ok_or(StoreError::Deposed)
    }
}

impl Store for Memory {
    async fn vacancy(&self, seat: &str) -> Result<(), StoreError> {
        while lock(&self.0).holder(seat).is_some() {
            sleep(Duration::from_millis(50)).await;
        }
        Ok(())
    }

    async fn claim(
        &self,
        seat: &str,
        _: &[u8],
        length: Duration,
    ) -> Result<Option<Claim>, StoreError> {
        let mut contents = lock(&self.0);
        if contents.holder(seat).is_some() {
            return Ok(None);
        }
        contents.leases += 1;
        let number = contents.leases;
        contents.seats.insert(seat.into(), Lease { number, length, renewed: Instant::now() });
        Ok(Some(Claim { seat: seat.into(), lease: number, version: 1 }))
    }

    async fn renew(&self, claim: &Claim) -> Result<(), StoreError> {
        lock(&self.0).held(claim).map(|lease| lease.renewed = Instant::now())
    }

    async fn release(&self, claim: &Claim) -> Result<(), StoreError> {
        let mut contents = lock(&self.0);
        if contents.held(claim).is_ok() {
            contents.seats.remove(&claim.seat);
        }
        Ok(())
    }

    async fn read(&self, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(lock(&self.0).values.get(key).cloned())
    }

    async fn write(&self, claim: &mut Claim, entries: &[Entry]) -> Result<(), StoreError> {
        let mut contents = lock(&self.0);
        contents.held(claim)?;
        for (key, value) in entries.iter().cloned() {
            match value {
                Some(value) => contents.values.insert(key, value),
                None => contents.values.remove(&key),
            };
        }
        Ok(())
    }
}
