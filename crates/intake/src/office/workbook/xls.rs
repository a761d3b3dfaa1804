//! Parses XLS files. `calamine` reads the values but not their formats, without which a postal code
//! loses its leading zero and 15% becomes 0.15. This module reads the formats from the file's
//! records.

use std::io::{Cursor, Read as _};
use std::ops::Range;

use calamine::{Data, Reader as _, SheetVisible, Xls, XlsError, XlsOptions};
use cuecard_core::Diagnostic;
use foldhash::HashMap;

use super::formula::aggregates_column;
use super::hidden_rows::{Filter, RowStates};
use super::{Content, Font, Format, Sheet, Style};
use crate::grid::Area;
use crate::job::Job;

/// The record types that this module reads, from [MS-XLS] 2.3.
const FORMULA: u16 = 0x06;
const NAME: u16 = 0x18;
const NOTE: u16 = 0x1C;
const FONT: u16 = 0x31;
const COLUMN: u16 = 0x7D;
const SHEET: u16 = 0x85;
const FILTER_MODE: u16 = 0x9B;
const NUMBERS: u16 = 0xBD;
const STYLE: u16 = 0xE0;
const TEXT: u16 = 0xFD;
const TEXT_OBJECT: u16 = 0x1B6;
const NUMBER: u16 = 0x203;
const ROW: u16 = 0x208;
const SHORT_NUMBER: u16 = 0x27E;
const FORMAT: u16 = 0x41E;

pub(crate) fn sheets(bytes: &[u8], job: &mut Job) -> Result<Vec<Sheet>, Diagnostic> {
    let mut options = XlsOptions::default();
    options.max_cells = job.limits.unzipped_bytes as usize / size_of::<Data>();
    let to_diagnostic = |error, job: &Job| match error {
        XlsError::Password => job.encrypted(),
        XlsError::CellLimitExceeded { .. } => job.too_large(),
        error => job.damaged(error),
    };
    let mut workbook = Xls::new_with_options(Cursor::new(bytes), options)
        .map_err(|error| to_diagnostic(error, job))?;
    let formatting = WorkbookFormatting::read(bytes).unwrap_or_default();
    let is_1904 = workbook.has_1904_epoch();
    let mut sheets = Vec::new();
    for (index, listed) in workbook.sheets_metadata().to_vec().into_iter().enumerate() {
        let cells =
            workbook.worksheet_range(&listed.name).map_err(|error| to_diagnostic(error, job))?;
        let merges = workbook.merge_cells_by_sheet_name(&listed.name).unwrap_or_default();
        let formulas = workbook.worksheet_formula(&listed.name).unwrap_or_default();
        let sheet_formatting = formatting.sheets.get(index);
        let mut sheet = Sheet {
            name: listed.name,
            is_hidden: listed.visible != SheetVisible::Visible,
            ..Sheet::default()
        };
        if let Some(sheet_formatting) = sheet_formatting {
            sheet.row_states.clone_from(&sheet_formatting.row_states);
            sheet.hidden_columns.clone_from(&sheet_formatting.hidden_columns);
            if sheet_formatting.is_filtered
                && let Some(rows) = formatting.filters.get(&index)
            {
                sheet.row_states.filters.push(Filter { rows: rows.clone(), shown_values: None });
            }
            sheet.comments = sheet_formatting.comments;
            // Each comment has a text object too.
            sheet.text_boxes =
                sheet_formatting.text_objects.saturating_sub(sheet_formatting.comments);
        }
        let (top, left) = cells.start().unwrap_or_default();
        for (row, column, value) in cells.used_cells() {
            let row = top + row as u32;
            let column = left + column as u32;
            let style = sheet_formatting.and_then(|sheet_formatting| {
                sheet_formatting.styles.get(&(row as u16, column as u16))
            });
            let style = style.and_then(|&style| formatting.styles.get(usize::from(style)));
            let format = style.map(|style| &style.format);
            let show = |number: String, default| format.unwrap_or(default).show(&number, is_1904);
            let text = match value {
                Data::Int(_) | Data::Float(_) => show(value.to_string(), &Format::General),
                Data::DateTime(date_time) => show(date_time.as_f64().to_string(), &Format::Date),
                Data::Bool(_) => value.to_string().to_uppercase(),
                other => other.to_string(),
            };
            let formula = formulas.get_value((row, column)).filter(|formula| !formula.is_empty());
            let is_aggregate =
                formula.is_some_and(|formula| aggregates_column(formula, (row, column)));
            let content = Content { text: text.into(), when_struck: None, is_aggregate };
            sheet.set((row, column), &content, style.unwrap_or(&Style::default()), job)?;
        }
        for merged in merges {
            let (top, left) = merged.start;
            let (bottom, right) = merged.end;
            sheet.grid.merge(Area { top, left, bottom, right });
        }
        sheets.push(sheet);
    }
    Ok(sheets)
}

/// The formatting of a workbook's cells.
#[derive(Default)]
struct WorkbookFormatting {
    styles: Vec<Style>,
    sheets: Vec<SheetFormatting>,
    /// The rows that each sheet's filter covers, by the sheet's index.
    filters: HashMap<usize, Range<u32>>,
}

#[derive(Default)]
struct SheetFormatting {
    /// The number of each cell's style, by its row and column.
    styles: HashMap<(u16, u16), u16>,
    row_states: RowStates,
    hidden_columns: Vec<Range<u32>>,
    is_filtered: bool,
    comments: usize,
    text_objects: usize,
}

impl WorkbookFormatting {
    /// Returns `None` for a file older than Excel 97, whose stream has a different name.
    fn read(bytes: &[u8]) -> Option<Self> {
        let mut stream = Vec::new();
        let mut storage = cfb::CompoundFile::open(Cursor::new(bytes)).ok()?;
        storage.open_stream("Workbook").ok()?.read_to_end(&mut stream).ok()?;
        let mut custom_formats = HashMap::default();
        let mut style_ids = Vec::new();
        let mut fonts = Vec::new();
        let mut sheets = Vec::new();
        let mut filters = HashMap::default();
        for (kind, data) in records(&stream) {
            match kind {
                NAME => {
                    if let Some((sheet, rows)) = filter_range(data) {
                        filters.insert(sheet, rows);
                    }
                }
                FORMAT => {
                    custom_formats.insert(word(data, 0)?.into(), string(data.get(4..)?)?);
                }
                STYLE => style_ids.push((word(data, 1)?.into(), word(data, 0)?.into())),
                FONT => {
                    // The XLS format skips font index 4.
                    if fonts.len() == 4 {
                        fonts.push(Font::default());
                    }
                    fonts.push(Font {
                        is_bold: word(data, 3)? >= 600,
                        is_struck: word(data, 1)? & 0x08 != 0,
                    });
                }
                SHEET => {
                    let offset = u32::from_le_bytes(*data.first_chunk()?) as usize;
                    sheets.push(SheetFormatting::read(stream.get(offset..)?)?);
                }
                _ => {}
            }
        }
        Some(Self { styles: Style::all(&style_ids, &custom_formats, &fonts), sheets, filters })
    }
}

impl SheetFormatting {
    fn read(stream: &[u8]) -> Option<Self> {
        let mut sheet_formatting = Self::default();
        for (kind, data) in records(stream) {
            let at = |index| word(data, index);
            match kind {
                FORMULA | NUMBER | SHORT_NUMBER | TEXT => {
                    sheet_formatting.styles.insert((at(0)?, at(1)?), at(2)?);
                }
                NUMBERS => {
                    for (cell, column) in data.get(4..)?.chunks_exact(6).zip(at(1)?..=u16::MAX) {
                        sheet_formatting.styles.insert((at(0)?, column), word(cell, 0)?);
                    }
                }
                // The lowest three bits are the row's level in a group.
                ROW => sheet_formatting.row_states.record(
                    at(0)?.into(),
                    (at(6)? & 7) as u8,
                    at(6)? & 0x20 != 0,
                ),
                COLUMN if at(4)? & 1 != 0 || at(2)? == 0 => {
                    sheet_formatting.hidden_columns.push(inclusive(at(0)?, at(1)?));
                }
                FILTER_MODE => sheet_formatting.is_filtered = true,
                TEXT_OBJECT => sheet_formatting.text_objects += 1,
                NOTE => sheet_formatting.comments += 1,
                _ => {}
            }
        }
        Some(sheet_formatting)
    }
}

fn inclusive(first: u16, last: u16) -> Range<u32> {
    first.into()..u32::from(last) + 1
}

/// Returns a sheet's index and the rows of its filter, if this record defines `_FilterDatabase`.
fn filter_range(name: &[u8]) -> Option<(usize, Range<u32>)> {
    const BUILT_IN: u16 = 0x20;
    const FILTER_DATABASE: u8 = 0x0D;
    const AREA: u8 = 0x3B;
    let [0, FILTER_DATABASE, AREA, area @ ..] = name.get(14..)? else { return None };
    let sheet = usize::from(word(name, 4)?).checked_sub(1)?;
    (word(name, 0)? & BUILT_IN != 0).then_some((sheet, inclusive(word(area, 1)?, word(area, 2)?)))
}

/// Returns the type and data of each record, up to the end of the workbook's or sheet's substream.
fn records(mut stream: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    const END: u16 = 0x0A;
    std::iter::from_fn(move || {
        let kind = word(stream, 0).filter(|&kind| kind != END)?;
        let length = word(stream, 1)?;
        let (data, rest) = stream[4..].split_at_checked(length.into())?;
        stream = rest;
        Some((kind, data))
    })
}

/// Reads the little-endian 16-bit word at `index`, which counts words and not bytes.
fn word(data: &[u8], index: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*data.get(2 * index..)?.first_chunk()?))
}

/// Decodes a string whose first byte specifies one or two bytes per character.
fn string(data: &[u8]) -> Option<String> {
    let (flags, characters) = data.split_first()?;
    let encoding = if flags & 1 == 0 { encoding_rs::WINDOWS_1252 } else { encoding_rs::UTF_16LE };
    Some(encoding.decode_without_bom_handling(characters).0.into_owned())
}
