//! A stalled replica loses its locks within seconds, and a slow one keeps them.

use std::io::{self, BufRead as _, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use cuecard_store::Lock;

use crate::servers::{Database, open, replica, unresponsive_port};

/// Longer than a write transaction may be silent.
const LONG_PAUSE: Duration = Duration::from_secs(7);

fn signal(child: &Child, name: &str) {
    let command = format!("kill -{name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &command]).status().unwrap().success());
}

/// Runs `test` on two empty stores at once, one of which is behind PgBouncer.
fn directly_and_pooled(test: impl Fn(&str) + Sync) {
    let first = Database::create();
    let second = Database::create();
    thread::scope(|scope| {
        scope.spawn(|| test(&first.direct_url));
        scope.spawn(|| test(&second.pooled_url));
    });
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn a_frozen_replica_is_cut_off_and_its_write_fails() {
    directly_and_pooled(|url| {
        let store = open(url).unwrap();
        let mut child = replica(url).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "locked");

        signal(&child, "STOP");
        let start = Instant::now();
        let written = store.write(Lock::Registry).and_then(|transaction| transaction.commit());
        let waited = start.elapsed();
        signal(&child, "CONT");

        assert!(!child.wait().unwrap().success());
        written.unwrap();
        assert!(waited < Duration::from_secs(9), "{waited:?}");
        assert!(store.read().unwrap().labels(&["replica"]).unwrap().is_empty());
    });
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn a_replica_that_stalls_in_the_middle_of_a_statement_is_cut_off() {
    const FORWARDED_BYTES: u64 = 100_000;
    let Database { name, port, direct_url, .. } = Database::create();
    let store = open(&direct_url).unwrap();

    // This proxy stops forwarding partway through a large statement, and leaves the connection open.
    let (listener, proxy_port) = unresponsive_port();
    thread::spawn(move || {
        for client in listener.incoming() {
            let mut client = client.unwrap();
            let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            let mut requests = client.try_clone().unwrap().take(FORWARDED_BYTES);
            let mut to_server = server.try_clone().unwrap();
            thread::spawn(move || io::copy(&mut requests, &mut to_server));
            thread::spawn(move || io::copy(&mut server, &mut client));
        }
    });
    let stalled = open(&format!("postgres://cuecard@127.0.0.1:{proxy_port}/{name}")).unwrap();
    let mut transaction = stalled.write(Lock::Registry).unwrap();
    let large_text = "x".repeat(2 * FORWARDED_BYTES as usize);
    let upload = thread::spawn(move || transaction.add_call_text("call", &large_text, 9));

    let start = Instant::now();
    store.write(Lock::Registry).unwrap().commit().unwrap();
    assert!(start.elapsed() < Duration::from_secs(20));
    assert!(upload.join().unwrap().is_err());
}

/// Stands for a slow pipe. Its first use pauses; it has nothing to read and discards what is written.
#[derive(Default)]
struct SlowPipe {
    has_paused: bool,
}

impl SlowPipe {
    fn pause_once(&mut self) {
        if !self.has_paused {
            thread::sleep(LONG_PAUSE);
            self.has_paused = true;
        }
    }
}

impl Read for SlowPipe {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.pause_once();
        Ok(0)
    }
}

impl Write for SlowPipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pause_once();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn a_slow_import_and_a_slow_export_finish() {
    const HEAD: &str = "{\"cuecard_store\":2}\n";
    const REST: &str = r#"{"table":"labels","row":{"name":"p","label":"production","version":"1"}}
{"rows":1}"#;
    directly_and_pooled(|url| {
        let store = open(url).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| store.export(0, &mut SlowPipe::default()).unwrap());
            let pause = SlowPipe::default();
            let mut input = BufReader::new(HEAD.as_bytes().chain(pause).chain(REST.as_bytes()));
            assert_eq!(store.import(&mut input).unwrap(), 1);
        });
    });
}
