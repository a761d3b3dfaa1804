//! One HTTP answer, and the ways in which it can go wrong.

use std::fmt;
use std::io::{self, Write};
use std::thread::sleep;
use std::time::Duration;

/// Long enough for the reader to see two writes apart.
const GAP: Duration = Duration::from_micros(200);

/// What a [`Mock`](crate::Mock) sends for one request.
#[derive(Debug, Clone)]
#[must_use]
pub struct Answer {
    status: u16,
    headers: String,
    /// Each is written on its own, after its pause.
    pieces: Vec<(Duration, Vec<u8>)>,
    is_cut: bool,
}

impl Answer {
    /// A JSON `body` with `status`.
    pub fn status(status: u16, body: impl fmt::Display) -> Self {
        let pieces = vec![(Duration::ZERO, body.to_string().into_bytes())];
        Self { status, headers: "content-type: application/json\r\n".into(), pieces, is_cut: false }
    }

    /// A stream of `events`, each of which is its lines.
    pub fn events(events: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let piece = |event: String| (Duration::ZERO, (event + "\n\n").into_bytes());
        let pieces = events.into_iter().map(Into::into).map(piece).collect();
        Self {
            pieces,
            headers: "content-type: text/event-stream\r\n".into(),
            ..Self::status(200, "")
        }
    }

    /// With one more header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.extend([name, ": ", value, "\r\n"]);
        self
    }

    /// With a pause before the event at `index`.
    pub fn pause(mut self, index: usize, pause: Duration) -> Self {
        self.pieces[index].0 = pause;
        self
    }

    /// Written a byte at a time, with CRLF for each line feed.
    pub fn trickled(self) -> Self {
        let bytes = self.pieces.into_iter().flat_map(|(_, bytes)| bytes);
        let bytes =
            bytes.flat_map(|byte| if byte == b'\n' { b"\r\n".to_vec() } else { vec![byte] });
        Self { pieces: bytes.map(|byte| (GAP, vec![byte])).collect(), ..self }
    }

    /// Without its last `bytes`, and with the connection closed before the body's end.
    pub fn cut(mut self, bytes: usize) -> Self {
        if let Some((_, last)) = self.pieces.last_mut() {
            last.truncate(last.len() - bytes);
        }
        Self { is_cut: true, ..self }
    }

    /// Writes it, and says whether the connection may be used again.
    pub(crate) fn write(&self, out: &mut impl Write) -> io::Result<bool> {
        let Self { status, headers, .. } = self;
        write!(out, "HTTP/1.1 {status} Scripted\r\ntransfer-encoding: chunked\r\n{headers}\r\n")?;
        for (pause, bytes) in self.pieces.iter().filter(|(_, bytes)| !bytes.is_empty()) {
            if !pause.is_zero() {
                out.flush()?;
                sleep(*pause);
            }
            write!(out, "{:x}\r\n", bytes.len())?;
            out.write_all(bytes)?;
            out.write_all(b"\r\n")?;
        }
        if !self.is_cut {
            out.write_all(b"0\r\n\r\n")?;
        }
        out.flush().map(|()| !self.is_cut)
    }
}
