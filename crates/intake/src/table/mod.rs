//! CSV and TSV as people save them: any common separator, a title above the header, blank rows.
//! Cells stay text, exactly as typed.

mod layout;
mod oddities;
mod records;

use cuecard_core::{Diagnostic, Table};
use foldhash::{HashMap, HashSet};

use self::oddities::Ragged;
use self::records::{BadQuote, Record, Records};
use crate::{Notes, TableLayout};

pub(crate) fn read(
    text: &str,
    declared: u8,
    layout: TableLayout,
    notes: &mut Notes<'_>,
) -> Result<Table, Diagnostic> {
    if text.trim_start().starts_with("```") {
        return Err(notes
            .refusal("csv-syntax", 1, 1, "the table is inside a Markdown code fence")
            .hint("delete the lines of ``` above and below it"));
    }
    // Excel's way to name the separator.
    let named = match text.as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, b'\r' | b'\n', ..] => {
            Some(*separator)
        }
        _ => None,
    };
    let given =
        layout.separator.map(|separator| checked_separator(separator, notes)).transpose()?;
    let separator = given.or(named).unwrap_or_else(|| layout::separator(text, declared));
    let mut records = Records::new(text, 1, separator);
    if named.is_some() {
        next(&mut records, &mut Record::default(), notes)?;
    }
    let header_line = layout
        .header_line
        .unwrap_or_else(|| layout::header_line(&records.clone().sample(layout::SAMPLE)));

    let mut table = Table::default();
    let mut header = Record::default();
    while next(&mut records, &mut header, notes)? && header.line < header_line {
        table.title.push(header.filled().map(str::to_owned).collect());
    }
    if header.is_blank() && !table.title.is_empty() {
        return Err(notes.refusal("csv-empty", header_line, 1, "the file ends before its header"));
    }
    if header.is_blank() {
        return Err(notes.refusal("csv-empty", 1, 1, "the file is empty: no header and no row"));
    }

    let (named, mut widest) = (header.width(), header.width());
    let (mut record, mut ragged) = (Record::default(), Ragged::default());
    while next(&mut records, &mut record, notes)? {
        if separator == b'\t' && swallows_rows(&record, header.cells.len()) {
            return Err(notes
                .refusal("csv-syntax", record.line, 1, "a quote opens here and closes rows later")
                .hint("export the table with quoting, or remove the stray quote"));
        }
        // Empty cells past the header's last name are left by a trailing separator.
        let kept = record.width().max(named).min(record.cells.len());
        table.push(record.line, record.cells[..kept].iter().map(|cell| &**cell));
        if kept != named {
            ragged.add(table.len(), record.line, kept);
        }
        widest = widest.max(kept);
    }
    if table.is_empty() {
        return Err(notes
            .refusal("csv-empty", header.line, 1, "there is a header and no data row")
            .hint("export the table again with its rows, or leave the file out"));
    }
    table.columns = columns(&header, widest, notes);
    ragged.report(named, notes);
    if layout.header_line.is_none() {
        oddities::report_header(&table, header.line, notes);
    }
    oddities::report_total(&table, notes);
    Ok(table)
}

fn checked_separator(separator: char, notes: &Notes<'_>) -> Result<u8, Diagnostic> {
    match u8::try_from(separator) {
        Ok(byte) if byte == b'\t' || (byte.is_ascii_punctuation() && byte != b'"') => Ok(byte),
        _ => Err(notes
            .refusal("csv-syntax", 1, 1, &format!("{separator:?} cannot separate cells"))
            .hint("a separator is a tab, or ASCII punctuation other than a quote")),
    }
}

/// Whether the lines that `record` spans hold tabs enough to be whole rows. Exports of databases do
/// not quote, so there a title that starts with a quote and a later `12"` look like one cell.
fn swallows_rows(record: &Record<'_>, columns: usize) -> bool {
    let tabs = || {
        record.cells.iter().map(|cell| cell.matches('\t').count()).sum::<usize>()
            + record.cells.len()
            - 1
    };
    let lines = record.last_line - record.line + 1;
    lines > 1 && columns > 1 && tabs() == lines * (columns - 1)
}

/// Reads the next record that is not blank, and says whether there was one.
fn next<'a>(
    records: &mut Records<'a>,
    record: &mut Record<'a>,
    notes: &Notes<'_>,
) -> Result<bool, Diagnostic> {
    let refusal = |fault| {
        let (line, what) = match fault {
            BadQuote::Unclosed(line) => (line, "unclosed quote"),
            BadQuote::TextAfter(line) => (line, "unclosed quote, or text after a closing quote"),
        };
        notes
            .refusal("csv-syntax", line, 1, what)
            .hint("close the cell's quote; a quote inside a quoted cell is written twice")
    };
    while records.read(record).map_err(refusal)? {
        if !record.is_blank() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A unique name for each of `width` columns: `column_3` for a nameless one, `name_2` for a repeat.
fn columns(header: &Record<'_>, width: usize, notes: &mut Notes<'_>) -> Vec<String> {
    let mut taken: HashSet<String> = header.filled().map(str::to_owned).collect();
    let mut uses: HashMap<String, usize> = HashMap::default();
    let mut repeats = Vec::new();
    let mut name = |index: usize| {
        let typed = header.cells.get(index).filter(|cell| !cell.is_empty());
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
    if !repeats.is_empty() {
        notes.warn("duplicate-column", format!("columns share a name: {}", repeats.join(", ")));
    }
    columns
}
