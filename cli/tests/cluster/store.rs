//! What both stores promise.

use std::time::Duration;

use heddle_control::cluster::store::{Entry, Etcd, EtcdSettings, Memory, Store, StoreError};

use super::site::Site;
use crate::support::{assert_has, until};

const LONG: Duration = Duration::from_secs(600);

fn put(value: &str) -> [Entry; 1] {
    [("key".into(), Some(value.into()))]
}

async fn only_the_holder_writes(store: &impl Store) {
    let mut deposed = store.claim("seat", b"old", Duration::from_secs(2)).await.unwrap().unwrap();
    store.vacancy("seat").await.unwrap();
    assert_eq!(store.renew(&deposed).await, Err(StoreError::Deposed));
    assert_eq!(store.write(&mut deposed, &put("stale")).await, Err(StoreError::Deposed));

    let mut leader = store.claim("seat", b"new", LONG).await.unwrap().unwrap();
    assert_eq!(store.write(&mut deposed, &put("stale")).await, Err(StoreError::Deposed));
    store.release(&deposed).await.unwrap();
    assert!(store.claim("seat", b"rival", LONG).await.unwrap().is_none());
    assert_eq!(store.read("key").await, Ok(None));
    store.write(&mut leader, &put("fresh")).await.unwrap();
    store.renew(&leader).await.unwrap();

    store.release(&leader).await.unwrap();
    assert_eq!(store.write(&mut leader, &[("key".into(), None)]).await, Err(StoreError::Deposed));
    assert_eq!(store.read("key").await, Ok(Some("fresh".into())));
}

#[tokio::test]
async fn in_memory_a_deposed_leader_cannot_write() {
    only_the_holder_writes(&Memory::default()).await;
}

#[test]
fn in_etcd_a_deposed_leader_cannot_write_and_a_delayed_write_undoes_nothing() {
    let (site, etcd) = Site::with_etcd(1);
    let store =
        Etcd::new(&EtcdSettings { endpoints: etcd.urls().into(), ..Default::default() }).unwrap();
    until("etcd", || site.runtime.block_on(store.read("key")).is_ok());
    site.runtime.block_on(async {
        only_the_holder_writes(&store).await;

        let mut claim = store.claim("seat", b"", LONG).await.unwrap().unwrap();
        let (mut repeated, mut delayed) = (claim.clone(), claim.clone());
        store.write(&mut claim, &put("first")).await.unwrap();
        store.write(&mut repeated, &put("first")).await.unwrap();
        store.write(&mut claim, &put("second")).await.unwrap();
        assert!(store.write(&mut delayed, &put("first")).await.is_err());
        assert_eq!(store.read("key").await, Ok(Some("second".into())));
    });
}

#[test]
fn a_record_of_a_later_format_is_refused_and_left_alone() {
    let (site, etcd) = Site::with_etcd(1);
    let etcdctl = |arguments| {
        site.folder
            .program("etcdctl", &format!("--endpoints {} {arguments}", etcd.urls()[0]))
            .output()
            .unwrap()
    };
    let later = r#"{"format":2,"value":7}"#;
    until("etcd", || etcdctl(format!("put /heddle/ledger {later}")).status.success());
    let mut orchestrator = site.orchestrator("first");
    assert_eq!(orchestrator.exit_code(), Some(1));
    assert_has(&orchestrator.log(), "ledger: it has format 2, and this heddle knows 1: upgrade it");
    let kept = etcdctl("get --prefix /heddle --print-value-only".into()).stdout;
    assert_has(&String::from_utf8(kept).unwrap(), later);
}
