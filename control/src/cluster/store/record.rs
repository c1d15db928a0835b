//! A stored value is JSON, which `etcdctl` shows, with the version of its format.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Store, StoreError};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record<T> {
    format: u32,
    value: T,
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(&Record { format: FORMAT, value }).expect("records have only text as keys")
}

pub async fn read<T: DeserializeOwned>(
    store: &impl Store,
    key: &str,
) -> Result<Option<T>, StoreError> {
    let value = store.read(key).await?.as_deref().map(decode).transpose();
    value.map_err(|cause| StoreError::Unreadable { key: key.into(), cause })
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    /// All that a later format must keep.
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }

    let Header { format } = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
    if format > FORMAT {
        return Err(format!("it has format {format}, and this heddle knows {FORMAT}: upgrade it"));
    }
    serde_json::from_slice(bytes).map(|Record { value, .. }| value).map_err(|it| it.to_string())
}
