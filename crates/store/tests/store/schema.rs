//! Migrations, shared secrets and the check for writability.

use std::collections::BTreeSet;
use std::sync::Barrier;

use cuecard_store::Lock;

use crate::servers::{Database, on_every_backend, open, psql};

const SCHEMA_1: &str = concat!(
    "CREATE TABLE cuecard_store (version BIGINT NOT NULL); INSERT INTO cuecard_store VALUES (1);\n",
    include_str!("../../migrations/1.sql"),
    "INSERT INTO cuecard_labels VALUES ('greet', 'production', '7');",
);

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn replicas_that_race_agree_on_a_secret() {
    on_every_backend(|text| {
        let start = Barrier::new(6);
        let propose = |replica: usize| {
            let store = open(text);
            start.wait();
            store.unwrap().shared_secret("masking", &replica.to_string()).unwrap()
        };
        let secrets = std::thread::scope(|scope| {
            let threads: Vec<_> =
                (0..6).map(|replica| scope.spawn(move || propose(replica))).collect();
            BTreeSet::from_iter(threads.into_iter().map(|thread| thread.join().unwrap()))
        });
        assert_eq!(secrets.len(), 1);
        assert_eq!(open(text).unwrap().shared_secret("other", "new").unwrap(), "new");
    });
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn secrets_and_health_checks_leave_a_store_empty() {
    on_every_backend(|text| {
        let store = open(text).unwrap();
        store.shared_secret("masking", "s3cret").unwrap();
        store.check_writable().unwrap();
        let mut export = Vec::new();
        assert_eq!(store.export(0, &mut export).unwrap(), 0);
        store.import(&mut export.as_slice()).unwrap();
        assert_eq!(store.shared_secret("masking", "other").unwrap(), "s3cret");
    });
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn the_write_check_does_not_wait_for_the_registry() {
    let Database { direct_url, .. } = Database::create();
    let store = open(&direct_url).unwrap();
    let transaction = store.write(Lock::Registry).unwrap();
    store.check_writable().unwrap();
    transaction.commit().unwrap();
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn schema_1_is_migrated_through_a_pooler_or_read_as_it_is_when_read_only() {
    let Database { direct_url, pooled_url, .. } = Database::create();
    psql(&direct_url, SCHEMA_1);

    let read_only = open(&format!("{direct_url}?options=-cdefault_transaction_read_only%3Don"));
    let read_only = read_only.unwrap();
    assert_eq!(read_only.read().unwrap().labels(&["greet"]).unwrap()[0].version, "7");

    let migrated = open(&pooled_url).unwrap();
    assert_eq!(migrated.read().unwrap().labels(&["greet"]).unwrap()[0].version, "7");
    migrated.check_writable().unwrap();
    migrated.shared_secret("masking", "first").unwrap();

    assert_eq!(read_only.shared_secret("masking", "later").unwrap(), "first");
    assert!(read_only.check_writable().unwrap_err().message.contains("read-only"));
}
