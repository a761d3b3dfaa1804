//! The mock server. It uses one thread per connection and records every request.

use std::collections::BTreeMap;
use std::io::{self, BufRead as _, BufReader, BufWriter, Read as _};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;

use serde_json::Value;

use crate::MockResponse;

/// A running mock server. It runs until the process exits.
pub struct Mock {
    address: SocketAddr,
    shared: Arc<Shared>,
}

/// Chooses the response to a request, given the number of requests that came before it.
type Handler = dyn Fn(usize, &ReceivedRequest) -> MockResponse + Send + Sync;

/// The state that the threads of all connections share.
struct Shared {
    handler: Box<Handler>,
    received: Mutex<Vec<ReceivedRequest>>,
}

/// A request that a [`Mock`] received.
#[derive(Debug, Clone)]
pub struct ReceivedRequest {
    /// The path and query string.
    pub target: String,
    /// The headers, keyed by lowercase name.
    pub headers: BTreeMap<String, String>,
    /// The request body.
    pub body: Vec<u8>,
    /// When the request arrived.
    pub received_at: Instant,
    /// The index of the connection that the request arrived on, starting from 0.
    pub connection: usize,
}

impl ReceivedRequest {
    /// Parses the body as JSON, or returns null if it is not valid JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

impl Mock {
    /// Starts a server that sends the responses in `script` in order, and then repeats the last
    /// one.
    pub fn start(script: impl IntoIterator<Item = MockResponse>) -> Self {
        let script: Vec<MockResponse> = script.into_iter().collect();
        Self::with_handler(move |index, _| script[index.min(script.len() - 1)].clone())
    }

    /// Starts a server that responds by calling `handler` with each request's index and the request.
    pub fn with_handler(
        handler: impl Fn(usize, &ReceivedRequest) -> MockResponse + Send + Sync + 'static,
    ) -> Self {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("loopback has a free port");
        let shared = Arc::new(Shared { handler: Box::new(handler), received: Mutex::default() });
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
    pub fn requests(&self) -> Vec<ReceivedRequest> {
        self.shared.received().clone()
    }
}

impl Shared {
    fn received(&self) -> MutexGuard<'_, Vec<ReceivedRequest>> {
        self.received.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Responds to the requests on one connection, until either side closes it.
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
            let response = (self.handler)(index, &request);
            let can_reuse_connection = response.write(&mut writer)?;
            if !can_reuse_connection {
                break;
            }
        }
        Ok(())
    }
}

/// Reads the next request, or returns `None` if the client has closed the connection.
fn read_request(
    reader: &mut BufReader<&TcpStream>,
    connection: usize,
) -> io::Result<Option<ReceivedRequest>> {
    let mut lines =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let Some(request_line) = lines.next() else { return Ok(None) };
    let header = |line: String| {
        line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
    };
    let headers: BTreeMap<_, _> = lines.filter_map(header).collect();
    let length = headers.get("content-length").and_then(|length| length.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let target = request_line.split(' ').nth(1).unwrap_or_default().to_owned();
    Ok(Some(ReceivedRequest { target, headers, body, received_at: Instant::now(), connection }))
}
