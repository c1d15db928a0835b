//! The orchestrator's records: the ledger, and the document of each of its revisions.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::task::spawn_blocking;

use crate::cluster::rollout::Ledger;
use crate::cluster::store::{Entry, Store, StoreError, record};
use crate::plan::Plan;

const LEDGER: &str = "ledger";
/// What etcd takes in one request unless told otherwise, less room for the keys.
pub const MOST_BYTES: usize = 1_500_000;

fn document_key(revision: u64) -> String {
    format!("documents/{revision}")
}

pub fn ledger_entry(ledger: &Ledger) -> Entry {
    (LEDGER.into(), Some(record::encode(ledger)))
}

/// With no text, it deletes the document.
pub fn document_entry(revision: u64, text: Option<&str>) -> Entry {
    (document_key(revision), text.as_ref().map(record::encode))
}

pub async fn ledger(store: &impl Store) -> Result<Ledger, StoreError> {
    Ok(record::read(store, LEDGER).await?.unwrap_or_default())
}

pub async fn document(store: &impl Store, revision: u64) -> Result<Option<String>, StoreError> {
    record::read(store, &document_key(revision)).await
}

/// Revision 0 has none.
pub async fn plan(store: &impl Store, revision: u64) -> Result<Option<Arc<Plan>>, StoreError> {
    if revision == 0 {
        return Ok(None);
    }
    let unreadable = |cause| StoreError::Unreadable { key: document_key(revision), cause };
    let text =
        document(store, revision).await?.ok_or_else(|| unreadable("it is missing".into()))?;
    parse(text, format!("revision {revision}").into()).await.map(Some).map_err(unreadable)
}

/// A large plan takes long enough to hold up heartbeats.
pub async fn parse(text: String, file: PathBuf) -> Result<Arc<Plan>, String> {
    let parsed = spawn_blocking(move || Plan::parse(&text, &file).map_err(|it| it.to_string()));
    Ok(parsed.await.map_err(|panic| panic.to_string())??.into())
}
