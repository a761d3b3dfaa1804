//! A scripted HTTP response, with ways to delay, fragment or truncate it.

use std::fmt;
use std::io::{self, Write};
use std::thread::sleep;
use std::time::Duration;

/// A pause that is long enough for the client to receive two writes separately.
const BYTE_PAUSE: Duration = Duration::from_micros(200);

/// The HTTP response that a [`Mock`](crate::Mock) sends for one request.
#[derive(Debug, Clone)]
#[must_use]
pub struct MockResponse {
    status: u16,
    headers: String,
    /// The chunks of the body. Each is written separately, after its pause.
    chunks: Vec<(Duration, Vec<u8>)>,
    /// Whether the connection closes before the body is terminated.
    is_truncated: bool,
}

impl MockResponse {
    /// Creates a response with `status` and a JSON `body`.
    pub fn status(status: u16, body: impl fmt::Display) -> Self {
        let chunks = vec![(Duration::ZERO, body.to_string().into_bytes())];
        Self {
            status,
            headers: "content-type: application/json\r\n".into(),
            chunks,
            is_truncated: false,
        }
    }

    /// Creates a stream of server-sent `events`. Each item holds the lines of one event.
    pub fn events(events: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let chunk = |event: String| (Duration::ZERO, (event + "\n\n").into_bytes());
        let chunks = events.into_iter().map(Into::into).map(chunk).collect();
        Self {
            chunks,
            headers: "content-type: text/event-stream\r\n".into(),
            ..Self::status(200, "")
        }
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.extend([name, ": ", value, "\r\n"]);
        self
    }

    /// Adds a pause before the event at `index`.
    pub fn pause(mut self, index: usize, pause: Duration) -> Self {
        self.chunks[index].0 = pause;
        self
    }

    /// Sends the body one byte at a time, with CRLF in place of each line feed.
    pub fn byte_by_byte(self) -> Self {
        let bytes = self.chunks.into_iter().flat_map(|(_, bytes)| bytes);
        let bytes =
            bytes.flat_map(|byte| if byte == b'\n' { b"\r\n".to_vec() } else { vec![byte] });
        Self { chunks: bytes.map(|byte| (BYTE_PAUSE, vec![byte])).collect(), ..self }
    }

    /// Drops the last `bytes` bytes, and closes the connection before the body is complete.
    pub fn truncated(mut self, bytes: usize) -> Self {
        if let Some((_, last)) = self.chunks.last_mut() {
            last.truncate(last.len() - bytes);
        }
        Self { is_truncated: true, ..self }
    }

    /// Writes the response, and returns whether the connection can be reused.
    pub(crate) fn write(&self, out: &mut impl Write) -> io::Result<bool> {
        let Self { status, headers, .. } = self;
        write!(out, "HTTP/1.1 {status} Scripted\r\ntransfer-encoding: chunked\r\n{headers}\r\n")?;
        for (pause, bytes) in self.chunks.iter().filter(|(_, bytes)| !bytes.is_empty()) {
            if !pause.is_zero() {
                out.flush()?;
                sleep(*pause);
            }
            write!(out, "{:x}\r\n", bytes.len())?;
            out.write_all(bytes)?;
            out.write_all(b"\r\n")?;
        }
        if !self.is_truncated {
            out.write_all(b"0\r\n\r\n")?;
        }
        out.flush().map(|()| !self.is_truncated)
    }
}
