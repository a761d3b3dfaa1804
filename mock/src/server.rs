//! The mock server. It uses one thread per connection and records every request.

use std::collections::BTreeMap;
use std::io::{self, BufRead as _, BufReader, BufWriter, Read as _};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;

use serde_json::Value;

use crate::Answer;

/// A running mock server. It runs until the process exits.
pub struct Mock {
    address: SocketAddr,
    shared: Arc<Shared>,
}

type Script = dyn Fn(usize, &Received) -> Answer + Send + Sync;

struct Shared {
    answer: Box<Script>,
    received: Mutex<Vec<Received>>,
}

/// A request that a [`Mock`] received.
#[derive(Debug, Clone)]
pub struct Received {
    /// The path and query string.
    pub target: String,
    /// The headers, keyed by lowercase name.
    pub headers: BTreeMap<String, String>,
    /// The request body.
    pub body: Vec<u8>,
    /// When the request arrived.
    pub at: Instant,
    /// The index of the connection that the request arrived on, starting from 0.
    pub connection: usize,
}

impl Received {
    /// Parses the body as JSON, or returns null if it is not valid JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

impl Mock {
    /// Starts a server that sends the responses in `script` in order, and then repeats the last
    /// one.
    pub fn start(script: impl IntoIterator<Item = Answer>) -> Self {
        let script: Vec<Answer> = script.into_iter().collect();
        Self::with(move |index, _| script[index.min(script.len() - 1)].clone())
    }

    /// Starts a server that responds by calling `answer` with each request's index and the request.
    pub fn with(answer: impl Fn(usize, &Received) -> Answer + Send + Sync + 'static) -> Self {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("loopback has a free port");
        let shared = Arc::new(Shared { answer: Box::new(answer), received: Mutex::default() });
        let mock = Self {
            address: listener.local_addr().expect("the listener is bound"),
            shared: shared.clone(),
        };
        thread::spawn(move || {
            for (connection, stream) in listener.incoming().flatten().enumerate() {
                let shared = shared.clone();
                thread::spawn(move || shared.serve(&stream, connection));
            }
        });
        mock
    }

    /// Returns the server's base URL.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Returns the requests received so far.
    pub fn requests(&self) -> Vec<Received> {
        self.shared.received().clone()
    }
}

impl Shared {
    fn received(&self) -> MutexGuard<'_, Vec<Received>> {
        self.received.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self, stream: &TcpStream, connection: usize) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(stream);
        let mut writer = BufWriter::new(stream);
        while let Some(request) = read_request(&mut reader, connection)? {
            let index = {
                let mut received = self.received();
                received.push(request.clone());
                received.len() - 1
            };
            if !(self.answer)(index, &request).write(&mut writer)? {
                break;
            }
        }
        Ok(())
    }
}

fn read_request(
    reader: &mut BufReader<&TcpStream>,
    connection: usize,
) -> io::Result<Option<Received>> {
    let mut lines =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let Some(request_line) = lines.next() else { return Ok(None) };
    let header = |line: String| {
        line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
    };
    let headers: BTreeMap<_, _> = lines.filter_map(header).collect();
    let mut body = vec![0; headers.get("content-length").and_then(|n| n.parse().ok()).unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let target = request_line.split(' ').nth(1).unwrap_or_default().to_owned();
    Ok(Some(Received { target, headers, body, at: Instant::now(), connection }))
}
