//! Empty databases on the test servers, and child processes that use them.

use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use cuecard_store::{Location, Lock, Result, Store};

/// A variable that `scripts/with-postgres` sets.
pub(crate) fn required_env(name: &str) -> String {
    std::env::var(name).expect("the test runs under scripts/with-postgres")
}

/// An empty database.
pub(crate) struct Database {
    pub(crate) name: String,
    pub(crate) port: u16,
    pub(crate) direct_url: String,
    pub(crate) pooled_url: String,
}

impl Database {
    pub(crate) fn create() -> Self {
        static CREATED: AtomicUsize = AtomicUsize::new(0);
        let server = required_env("CUECARD_TEST_POSTGRES");
        let pooler = required_env("CUECARD_TEST_PGBOUNCER");
        let number = CREATED.fetch_add(1, Ordering::Relaxed);
        let name = format!("store_{}_{number}", std::process::id());
        psql(&format!("{server}/postgres"), &format!("CREATE DATABASE {name}"));
        Self {
            port: server.rsplit_once(':').unwrap().1.parse().unwrap(),
            direct_url: format!("{server}/{name}"),
            pooled_url: format!("{pooler}/{name}"),
            name,
        }
    }
}

pub(crate) fn psql(url: &str, sql: &str) {
    let status = Command::new("psql").args(["--quiet", url, "--command", sql]).status().unwrap();
    assert!(status.success());
}

pub(crate) fn open(text: &str) -> Result<Store> {
    Store::open(&Location::parse(text.to_owned()))
}

/// Returns the error message from opening the store that `text` names.
#[track_caller]
pub(crate) fn open_error(text: &str) -> String {
    open(text).expect_err(text).message
}

/// Runs `test` on an empty store in SQLite, in PostgreSQL and behind PgBouncer.
pub(crate) fn on_every_backend(test: impl Fn(&str)) {
    let dir = tempfile::tempdir().unwrap();
    test(dir.path().join("store.db").to_str().unwrap());
    test(&Database::create().direct_url);
    test(&Database::create().pooled_url);
}

/// A port that accepts connections and never answers, for as long as the listener lives.
pub(crate) fn unresponsive_port() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

/// A process that runs [`child_process_replica`] on the store that `text` names.
pub(crate) fn replica(text: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--ignored", "--exact", "servers::child_process_replica", "--nocapture"]);
    command.env("REPLICA_STORE", text).stdin(Stdio::null()).stdout(Stdio::null());
    command
}

/// Takes the registry's lock with more writers waiting behind it, and commits when its input ends.
#[test]
#[ignore = "other tests run it as a child process"]
fn child_process_replica() {
    let text = std::env::var("REPLICA_STORE").unwrap();
    let store = open(&text).unwrap();
    let mut transaction = store.write(Lock::Registry).unwrap();
    transaction.set_label("replica", "production", Some("1")).unwrap();
    for _ in 0..5 {
        let store = store.clone();
        std::thread::spawn(move || store.write(Lock::Registry).map(drop));
    }
    std::thread::sleep(std::time::Duration::from_millis(200));
    eprintln!("locked");
    std::io::read_to_string(std::io::stdin()).unwrap();
    transaction.commit().unwrap();
}
