//! PgBouncer in transaction mode, which gives each transaction another backend.

use cuecard_store::Lock;

use crate::servers::{Database, open};

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn replicas_open_write_and_read_at_once() {
    let Database { pooled_url, .. } = Database::create();
    std::thread::scope(|scope| {
        for replica in 0..6 {
            let url = &pooled_url;
            scope.spawn(move || {
                let store = open(url).unwrap();
                for round in 0..25 {
                    let name = format!("{replica}-{round}");
                    let mut transaction = store.write(Lock::Registry).unwrap();
                    transaction.set_label(&name, "production", Some(&name)).unwrap();
                    transaction
                        .put_cached_responses([(name.clone(), name.clone())].into_iter(), 9)
                        .unwrap();
                    transaction.commit().unwrap();

                    let mut abandoned = store.write(Lock::Nothing).unwrap();
                    abandoned.set_label(&name, "production", None).unwrap();
                    drop(abandoned);

                    assert_eq!(store.cached_response(&name, 0).unwrap().as_ref(), Some(&name));
                    assert_eq!(store.read().unwrap().labels(&[&name]).unwrap()[0].version, name);
                }
            });
        }
    });
}
