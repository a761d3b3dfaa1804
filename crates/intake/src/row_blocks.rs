//! Reads a CSV or JSON Lines file of any size a block of rows at a time.

use std::io::{BufRead, Read as _};

use cuecard_core::{Code, Diagnostic, Limits, RowKind, Source, SourceBlock};
use encoding_rs::{Encoding, UTF_8};

use crate::decode::normalize_line_endings;
use crate::job::Job;
use crate::route::Parser;
use crate::table::{self, Records};
use crate::{File, JsonSplit, TableLayout, check_size, decode, json, media_type};

/// A block ends at the first line break after this many bytes.
const BLOCK_BYTES: u64 = 256 << 10;

/// An iterator over the parts of a file, each with whole rows and their original line numbers. Any other format, and
/// text in UTF-16, is one part, within the usual size limit.
pub struct RowBlocks<'a, R> {
    /// The file's metadata, without its bytes.
    file: File<'a>,
    reader: R,
    limits: Limits,
    /// The format, once the first block has shown it.
    format: Option<(Parser, String)>,
    /// The text of a table up to the end of its header, and the separator that its first block showed.
    head: Option<(String, TableLayout)>,
    /// The text that has been read and not yet parsed.
    pending: String,
    /// The line on which `pending` starts.
    line: usize,
}

impl<'a, R: BufRead> RowBlocks<'a, R> {
    /// Reads the content of `file` from `reader` instead of from its `bytes`.
    pub fn new(file: File<'a>, reader: R, limits: Limits) -> Self {
        Self { file, reader, limits, format: None, head: None, pending: String::new(), line: 1 }
    }

    fn io_error(&self, error: &std::io::Error) -> Diagnostic {
        Diagnostic::error(Code::Io, format!("cannot read {}: {error}", self.file.name))
    }

    fn is_at_end(&mut self) -> Result<bool, Diagnostic> {
        let is_at_end = self.reader.fill_buf().map(<[u8]>::is_empty);
        is_at_end.map_err(|error| self.io_error(&error))
    }

    /// Appends `count` bytes to `bytes`, and then the rest of the line.
    fn read(&mut self, count: u64, bytes: &mut Vec<u8>) -> Result<(), Diagnostic> {
        let mut bounded = (&mut self.reader).take(self.limits.file_bytes.saturating_add(1));
        let read = (&mut bounded)
            .take(count)
            .read_to_end(bytes)
            .and_then(|_| bounded.read_until(b'\n', bytes));
        read.map_err(|error| self.io_error(&error))?;
        check_size(self.file.name, bytes.len() as u64, &self.limits)
    }

    fn next_block(&mut self) -> Result<Option<Source>, Diagnostic> {
        loop {
            if self.format.is_some() && self.is_at_end()? {
                return Ok(None);
            }
            let mut bytes = Vec::new();
            // A quote that stays open is searched for its end a few times, not once for every block.
            self.read(BLOCK_BYTES.max(self.pending.len() as u64), &mut bytes)?;
            let (parser, media_type) = match self.format.clone() {
                Some(format) => format,
                None => {
                    let media_type =
                        media_type(&File { bytes: &bytes, ..self.file }, &self.limits).ok();
                    let parser = media_type.as_deref().and_then(Parser::of);
                    let has_rows = matches!(parser, Some(Parser::Table(_) | Parser::JsonLines));
                    let is_utf16 = bytes.contains(&0);
                    let format = self
                        .format
                        .insert((parser.unwrap_or(Parser::Text), media_type.unwrap_or_default()))
                        .clone();
                    if !has_rows || is_utf16 || self.is_at_end()? {
                        self.read(u64::MAX, &mut bytes)?;
                        return crate::read(
                            &File { bytes: &bytes, ..self.file },
                            JsonSplit::Records(&[]),
                            &self.limits,
                        )
                        .map(Some);
                    }
                    if Encoding::for_bom(&bytes).is_some() {
                        self.file.encoding = Some(UTF_8.name());
                    }
                    format
                }
            };
            self.pending += &decode(&File { bytes: &bytes, ..self.file }).map_err(|error| {
                let offsets = if self.line > 1 {
                    format!(", counted from about line {}", self.line)
                } else {
                    String::new()
                };
                Diagnostic { message: error.message.clone() + &offsets, ..error }
            })?;
            let mut job = Job::new(self.file.name, &self.limits);
            let block = match parser {
                Parser::Table(separator) => self.table_block(separator, &mut job)?,
                _ => Some(self.json_block(&mut job)?),
            };
            if let Some(block) = block {
                let mut source = Source::new(self.file.name, "", &media_type, vec![block]);
                source.warnings = job.warnings;
                return Ok(Some(source));
            }
        }
    }

    fn json_block(&mut self, job: &mut Job) -> Result<SourceBlock, Diagnostic> {
        let text = normalize_line_endings(std::mem::take(&mut self.pending).into());
        let passages = json::lines(&text, self.line, JsonSplit::Records(&[]), job)?;
        self.line += text.lines().count();
        Ok(SourceBlock::Json(passages))
    }

    /// Parses the complete rows of the pending text, if it has any.
    fn table_block(
        &mut self,
        declared_separator: u8,
        job: &mut Job,
    ) -> Result<Option<SourceBlock>, Diagnostic> {
        let is_last = self.is_at_end()?;
        let (head_text, layout) = match &self.head {
            Some(head) => head,
            None => {
                let head =
                    table::read_head(&self.pending, declared_separator, self.file.layout, job)?;
                let layout = head.layout();
                self.line = head.records.line;
                let length = self.pending.len() - head.records.rest.len();
                self.head.insert((self.pending.drain(..length).collect(), layout))
            }
        };
        let layout = *layout;
        let head = table::read_head(head_text, declared_separator, layout, job)?;
        let mut end = Records::new(&self.pending, self.line, head.records.separator);
        let has_rows = end.skip_complete();
        // A quote that is still open at the end of the file, or after more than a file may hold, is reported.
        let is_unclosed =
            !end.rest.is_empty() && (is_last || end.rest.len() as u64 > self.limits.file_bytes / 2);
        let length = self.pending.len() - if is_unclosed { 0 } else { end.rest.len() };
        let records = Records::new(&self.pending[..length], self.line, end.separator);
        let table = (has_rows || is_unclosed)
            .then(|| table::read_rows(head.with_records(records), job))
            .transpose()?;
        // The rows after a repeated header follow its order of columns.
        let mut rows =
            table.iter().flat_map(|table| (0..table.len()).map(|index| table.row(index)));
        if let Some(header) = rows.rfind(|row| row.kind() == RowKind::RepeatedHeader) {
            let mut from_header = Records::new(&self.pending, self.line, end.separator);
            let text = from_header.text_of_record_at(header.line).to_owned();
            self.head = Some((text, TableLayout { header_line: Some(1), ..layout }));
        }
        self.line = end.line;
        self.pending.drain(..length);
        Ok(table.map(SourceBlock::Table))
    }
}

impl<R: BufRead> Iterator for RowBlocks<'_, R> {
    type Item = Result<Source, Diagnostic>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_block().transpose()
    }
}
