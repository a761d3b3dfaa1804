//! Empty databases on the test servers, and child processes that use them.

use std::io::Write as _;
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use cuecard_store::{Location, Lock, Result, Store};

/// A variable that `scripts/with-postgres` sets. A test that gets none is skipped.
pub(crate) fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok();
    if value.is_none() {
        // Not `eprintln!`, which the harness hides for a test that passes.
        writeln!(std::io::stderr(), "skipped PostgreSQL: run under scripts/with-postgres").unwrap();
    }
    value
}

/// An empty database.
pub(crate) struct Database {
    pub(crate) name: String,
    pub(crate) port: u16,
    pub(crate) direct_url: String,
    pub(crate) pooled_url: String,
}

impl Database {
    pub(crate) fn create() -> Option<Self> {
        static CREATED: AtomicUsize = AtomicUsize::new(0);
        let server = variable("CUECARD_TEST_POSTGRES")?;
        let pooler = variable("CUECARD_TEST_PGBOUNCER")?;
        let number = CREATED.fetch_add(1, Ordering::Relaxed);
        let name = format!("store_{}_{number}", std::process::id());
        psql(&format!("{server}/postgres"), &format!("CREATE DATABASE {name}"));
        Some(Self {
            port: server.rsplit_once(':').unwrap().1.parse().unwrap(),
            direct_url: format!("{server}/{name}"),
            pooled_url: format!("{pooler}/{name}"),
            name,
        })
    }
}

pub(crate) fn psql(url: &str, sql: &str) {
    let status = Command::new("psql").args(["--quiet", url, "--command", sql]).status().unwrap();
    assert!(status.success());
}

pub(crate) fn open(text: &str) -> Result<Store> {
    Store::open(&Location::parse(text.to_owned()))
}

/// The message with which opening fails.
#[track_caller]
pub(crate) fn refusal(text: &str) -> String {
    open(text).expect_err(text).message
}

/// Runs `test` on an empty store in SQLite, in PostgreSQL and behind PgBouncer.
pub(crate) fn on_every_backend(test: impl Fn(&str)) {
    let folder = tempfile::tempdir().unwrap();
    test(folder.path().join("store.db").to_str().unwrap());
    if let (Some(first), Some(second)) = (Database::create(), Database::create()) {
        test(&first.direct_url);
        test(&second.pooled_url);
    }
}

/// A port that accepts connections and never answers, for as long as the listener lives.
pub(crate) fn silent_port() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

/// A process that runs [`replica_process`] on the store that `text` names.
pub(crate) fn replica(text: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--ignored", "--exact", "servers::replica_process", "--nocapture"]);
    command.env("REPLICA_STORE", text).stdin(Stdio::null()).stdout(Stdio::null());
    command
}

/// Takes the registry's lock with more writers waiting behind it, and commits when its input ends.
#[test]
#[ignore = "other tests run it as a child process"]
fn replica_process() {
    let Ok(text) = std::env::var("REPLICA_STORE") else { return };
    let store = open(&text).unwrap();
    let mut change = store.write(Lock::Registry).unwrap();
    change.set_label("replica", "production", Some("1")).unwrap();
    for _ in 0..5 {
        let store = store.clone();
        std::thread::spawn(move || store.write(Lock::Registry).map(drop));
    }
    std::thread::sleep(std::time::Duration::from_millis(200));
    eprintln!("locked");
    std::io::read_to_string(std::io::stdin()).unwrap();
    change.commit().unwrap();
}
