//! Parses real-world CSV and TSV files, which may use any common separator and may have a title
//! above the header or blank rows. Cells are kept as text, exactly as written.

mod body;
mod layout;
mod records;
pub(crate) mod warnings;

use cuecard_core::{Code, Diagnostic, Table};
use foldhash::{HashMap, HashSet};

pub(crate) use self::body::{Body, RowLayout};
#[cfg(any(feature = "office", feature = "html", feature = "pdf"))]
pub(crate) use self::layout::{
    SAMPLE_ROWS, header_line, is_data_value, is_name_like, is_number_like, is_year,
};
use self::records::BadQuote;
pub(crate) use self::records::{Record, Records};
use crate::TableLayout;
use crate::job::Job;
use crate::text::{CHUNK_BYTES, first_part};

/// A row is split if the total size of its long cells exceeds this. Below this size, keeping the
/// row whole is more useful than selecting parts of it.
const ROW_BYTES: usize = 2 * CHUNK_BYTES;

/// The start of a table, up to the end of its header.
pub(crate) struct Head<'a> {
    title: Vec<Vec<String>>,
    header: Record<'a>,
    /// The rows that follow.
    pub(crate) records: Records<'a>,
    is_header_detected: bool,
}

impl<'a> Head<'a> {
    /// Returns the layout with which the head is read the same way, whatever rows follow it.
    pub(crate) fn layout(&self) -> TableLayout {
        TableLayout {
            separator: Some(self.records.separator.into()),
            header_line: Some(self.header.line),
            include_hidden: false,
        }
    }

    /// Replaces the rows that follow the header.
    pub(crate) fn with_records(self, records: Records<'a>) -> Self {
        Self { records, ..self }
    }
}

pub(crate) fn read(
    text: &str,
    declared: u8,
    layout: TableLayout,
    job: &mut Job,
) -> Result<Table, Diagnostic> {
    read_rows(read_head(text, declared, layout, job)?, job)
}

pub(crate) fn read_head<'a>(
    text: &'a str,
    declared: u8,
    layout: TableLayout,
    job: &Job,
) -> Result<Head<'a>, Diagnostic> {
    if text.trim_start().starts_with("```") {
        return Err(job
            .error_at(Code::CsvSyntax, 1, 1, "the table is inside a Markdown code fence")
            .hint("delete the lines of ``` above and below it"));
    }
    // Excel allows a first line such as `sep=;` to specify the separator.
    let named = match text.as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, b'\r' | b'\n', ..] => {
            Some(*separator)
        }
        _ => None,
    };
    let given = layout.separator.map(|separator| checked_separator(separator, job)).transpose()?;
    let separator = given.or(named).unwrap_or_else(|| layout::separator(text, declared));
    let mut records = Records::new(text, 1, separator);
    if named.is_some() {
        next(&mut records, &mut Record::default(), job)?;
    }
    let header_line = layout
        .header_line
        .unwrap_or_else(|| layout::header_line(&records.clone().sample(layout::SAMPLE_ROWS)));

    let mut title = Vec::new();
    let mut header = Record::default();
    while next(&mut records, &mut header, job)? && header.line < header_line {
        title.push(header.filled().map(str::to_owned).collect());
    }
    if header.is_blank() && !title.is_empty() {
        return Err(job.error_at(
            Code::CsvEmpty,
            header_line,
            1,
            "the file ends before its header",
        ));
    }
    if header.is_blank() {
        return Err(job.error_at(Code::CsvEmpty, 1, 1, "the file is empty: no header and no row"));
    }
    Ok(Head { title, header, records, is_header_detected: layout.header_line.is_none() })
}

pub(crate) fn read_rows(head: Head<'_>, job: &mut Job) -> Result<Table, Diagnostic> {
    let Head { title, header, mut records, is_header_detected } = head;
    let separator = records.separator;
    let named = header.width();
    let mut widest = named;
    let mut body = Body::new(&header.cells, header.cells.len());
    body.reserve(records.rest);
    let mut record = Record::default();
    let mut previous_line = header.last_line;
    while next(&mut records, &mut record, job)? {
        if separator == b'\t' && swallows_rows(&record, header.cells.len()) {
            return Err(job
                .error_at(
                    Code::CsvSyntax,
                    record.line,
                    1,
                    "a quote opens here and closes rows later",
                )
                .hint("export the table with quoting, or remove the stray quote"));
        }
        // Empty cells past the header's last name are left by a trailing separator.
        let kept = record.width().max(named).min(record.cells.len());
        let follows_gap = record.line > previous_line + 1;
        let row = RowLayout { line: record.line, cells: record.cells.len(), follows_gap };
        body.push(&record.cells[..kept], row);
        widest = widest.max(kept);
        previous_line = record.last_line;
    }
    let mut table = body.finish(usize::MAX);
    table.title = title;
    table.has_semicolons = separator == b';';
    if table.is_empty() {
        return Err(job
            .error_at(Code::CsvEmpty, header.line, 1, "there is a header and no data row")
            .hint("export the table again with its rows, or leave the file out"));
    }
    let (columns, repeats) = unique_names(&header.cells, widest);
    table.columns = columns;

    warnings::report_repeats(&repeats, job);
    warnings::report_ragged(&table, named, job);
    if is_header_detected {
        warnings::report_header(&table, header.line, job);
    }
    warnings::report_rows(&table, job);
    Ok(table)
}

/// Adds a row, as several chunks if its cells are too long for one.
fn push_row(table: &mut Table, line: usize, cells: &[impl AsRef<str>]) {
    let cells = || cells.iter().map(AsRef::as_ref);
    table.push(line, cells());
    let is_long = |cell: &&str| cell.len() > Table::SHORT_CELL_BYTES;
    let long: usize = cells().filter(is_long).map(str::len).sum();
    if long <= ROW_BYTES {
        return;
    }
    // Every part repeats the short cells, so each part must be at least as large as they are.
    let min_part_bytes =
        (cells().map(|cell| cell.len() + 1).sum::<usize>() - long).max(CHUNK_BYTES / 2);
    let mut ends = Vec::new();
    let mut offset = 0;
    let mut part_bytes = 0;
    for cell in cells() {
        let mut rest = if is_long(&cell) { cell } else { "" };
        offset += cell.len();
        while !rest.is_empty() {
            let length = first_part(rest);
            rest = &rest[length..];
            part_bytes += length;
            if part_bytes >= min_part_bytes {
                ends.push(offset - rest.len());
                part_bytes = 0;
            }
        }
    }
    if part_bytes > 0 {
        ends.push(offset);
    }
    if ends.len() > 1 {
        table.split_last(ends);
    }
}

fn checked_separator(separator: char, job: &Job) -> Result<u8, Diagnostic> {
    match u8::try_from(separator) {
        Ok(byte) if byte == b'\t' || (byte.is_ascii_punctuation() && byte != b'"') => Ok(byte),
        _ => Err(job
            .error_at(Code::CsvSyntax, 1, 1, &format!("{separator:?} cannot separate cells"))
            .hint("a separator is a tab, or ASCII punctuation other than a quote")),
    }
}

/// Returns whether a multi-line `record` has exactly enough tabs to be several whole rows. Database
/// exports do not quote cells, so a title that starts with a quote and a later `12"` look like one
/// quoted cell.
fn swallows_rows(record: &Record<'_>, columns: usize) -> bool {
    let tabs = || {
        record.cells.iter().map(|cell| cell.matches('\t').count()).sum::<usize>()
            + record.cells.len()
            - 1
    };
    let lines = record.last_line - record.line + 1;
    lines > 1 && columns > 1 && tabs() == lines * (columns - 1)
}

/// Reads the next non-blank record, and returns whether there was one.
fn next<'a>(
    records: &mut Records<'a>,
    record: &mut Record<'a>,
    job: &Job,
) -> Result<bool, Diagnostic> {
    let quote_error = |bad_quote| {
        let (line, what) = match bad_quote {
            BadQuote::Unclosed(line) => (line, "unclosed quote"),
            BadQuote::TextAfter(line) => (line, "unclosed quote, or text after a closing quote"),
        };
        job.error_at(Code::CsvSyntax, line, 1, what)
            .hint("close the cell's quote; a quote inside a quoted cell is written twice")
    };
    while records.read(record).map_err(quote_error)? {
        if !record.is_blank() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns a unique name for each of `width` columns, such as `column_3` for an unnamed column and
/// `name_2` for a duplicate. Also returns a description of each renamed duplicate.
pub(crate) fn unique_names(header: &[impl AsRef<str>], width: usize) -> (Vec<String>, Vec<String>) {
    let mut taken: HashSet<String> = header.iter().map(|name| name.as_ref().to_owned()).collect();
    let mut uses: HashMap<String, usize> = HashMap::default();
    let mut repeats = Vec::new();
    let mut name = |index: usize| {
        let typed = header.get(index).map(AsRef::as_ref).filter(|cell| !cell.is_empty());
        let stem = typed.map_or_else(|| format!("column_{}", index + 1), ToString::to_string);
        let times = uses.entry(stem.clone()).and_modify(|times| *times += 1).or_insert(1);
        if *times == 1 && (typed.is_some() || taken.insert(stem.clone())) {
            return stem;
        }
        while !taken.insert(format!("{stem}_{times}")) {
            *times += 1;
        }
        repeats.push(format!("the next `{stem}` is `{stem}_{times}`"));
        format!("{stem}_{times}")
    };
    let columns = (0..width).map(&mut name).collect();
    (columns, repeats)
}
