//! Standard output for data, such as JSON and reports, which must not be able to control a terminal.

use std::io::{self, IsTerminal as _, Write};

/// In UTF-8, the C1 control characters are this byte followed by one from 0x80 to 0x9F.
const C1_LEAD_BYTE: u8 = 0xC2;

/// Standard output. A pipe or a file gets every byte as it is, and a terminal gets control characters escaped.
pub(crate) fn stdout() -> Box<dyn Write> {
    let stdout = io::stdout().lock();
    if stdout.is_terminal() { Box::new(EscapeControls::new(stdout)) } else { Box::new(stdout) }
}

/// Writes UTF-8 text with each control character but tab and line feed as `\u001b`, so JSON stays valid.
struct EscapeControls<W> {
    inner: W,
    /// Whether the last byte was [`C1_LEAD_BYTE`], which is held back until the next one arrives.
    has_lead_byte: bool,
}

impl<W> EscapeControls<W> {
    fn new(inner: W) -> Self {
        Self { inner, has_lead_byte: false }
    }
}

impl<W: Write> Write for EscapeControls<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut escaped = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            let follows_lead = std::mem::replace(&mut self.has_lead_byte, byte == C1_LEAD_BYTE);
            let is_control = if follows_lead {
                (0x80..=0x9F).contains(&byte)
            } else {
                byte.is_ascii_control() && byte != b'\n' && byte != b'\t'
            };
            if is_control {
                write!(escaped, "\\u{byte:04x}")?;
            } else if follows_lead {
                escaped.extend([C1_LEAD_BYTE, byte]);
            } else if !self.has_lead_byte {
                escaped.push(byte);
            }
        }
        self.inner.write_all(&escaped)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped_wherever_the_writes_are_split() {
        let text = "\u{1b}[2J\r\u{7f}\u{9b}2J £5\t退款\n";
        for size in 1..text.len() {
            let mut out = EscapeControls::new(Vec::new());
            for chunk in text.as_bytes().chunks(size) {
                out.write_all(chunk).unwrap();
            }
            let shown = String::from_utf8(out.inner).unwrap();
            assert_eq!(shown, "\\u001b[2J\\u000d\\u007f\\u009b2J £5\t退款\n");
        }
    }
}
