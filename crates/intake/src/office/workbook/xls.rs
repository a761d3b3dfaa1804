//! XLS. `calamine` reads the values; it does not give their formats, without which a postcode loses
//! its zero and 15% becomes 0.15, so those are picked out of the file's records here.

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

/// The kinds of record that are read here, from [MS-XLS] 2.3.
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
    let refusal = |error, job: &Job| match error {
        XlsError::Password => job.encrypted(),
        XlsError::CellLimitExceeded { .. } => job.too_large(),
        error => job.damaged(error),
    };
    let mut workbook =
        Xls::new_with_options(Cursor::new(bytes), options).map_err(|error| refusal(error, job))?;
    let (looks, is_1904) = (Looks::read(bytes).unwrap_or_default(), workbook.has_1904_epoch());
    let mut sheets = Vec::new();
    for (index, listed) in workbook.sheets_metadata().to_vec().into_iter().enumerate() {
        let cells = workbook.worksheet_range(&listed.name).map_err(|error| refusal(error, job))?;
        let merges = workbook.merge_cells_by_sheet_name(&listed.name).unwrap_or_default();
        let formulas = workbook.worksheet_formula(&listed.name).unwrap_or_default();
        let look = looks.sheets.get(index);
        let mut sheet = Sheet {
            name: listed.name,
            is_hidden: listed.visible != SheetVisible::Visible,
            ..Sheet::default()
        };
        if let Some(look) = look {
            sheet.row_states.clone_from(&look.row_states);
            sheet.hidden_columns.clone_from(&look.hidden_columns);
            if look.is_filtered {
                let rows = looks.filters.get(&index).cloned();
                sheet
                    .row_states
                    .filters
                    .extend(rows.map(|rows| Filter { rows, shown_values: None }));
            }
            sheet.comments = look.comments;
            // Each comment has a text object too.
            sheet.text_boxes = look.text_objects.saturating_sub(look.comments);
        }
        let (top, left) = cells.start().unwrap_or_default();
        for (row, column, value) in cells.used_cells() {
            let (row, column) = (top + row as u32, left + column as u32);
            let style = look.and_then(|look| look.styles.get(&(row as u16, column as u16)));
            let style = style.and_then(|&style| looks.styles.get(usize::from(style)));
            let format = style.map(|style| &style.format);
            let show = |number: String, usual| format.unwrap_or(usual).show(&number, is_1904);
            let text = match value {
                Data::Int(_) | Data::Float(_) => show(value.to_string(), &Format::General),
                Data::DateTime(moment) => show(moment.as_f64().to_string(), &Format::Date),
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
            let ((top, left), (bottom, right)) = (merged.start, merged.end);
            sheet.grid.merge(Area { top, left, bottom, right });
        }
        sheets.push(sheet);
    }
    Ok(sheets)
}

/// How the cells of a workbook are shown.
#[derive(Default)]
struct Looks {
    styles: Vec<Style>,
    sheets: Vec<SheetLook>,
    /// The rows that each sheet's filter covers, by the sheet's index.
    filters: HashMap<usize, Range<u32>>,
}

#[derive(Default)]
struct SheetLook {
    /// The number of each cell's style, by its row and column.
    styles: HashMap<(u16, u16), u16>,
    row_states: RowStates,
    hidden_columns: Vec<Range<u32>>,
    is_filtered: bool,
    comments: usize,
    text_objects: usize,
}

impl Looks {
    /// None for a file from before Excel 97, whose stream has another name.
    fn read(bytes: &[u8]) -> Option<Self> {
        let mut stream = Vec::new();
        let mut storage = cfb::CompoundFile::open(Cursor::new(bytes)).ok()?;
        storage.open_stream("Workbook").ok()?.read_to_end(&mut stream).ok()?;
        let (mut own, mut numbers, mut fonts, mut sheets) =
            (HashMap::default(), Vec::new(), Vec::new(), Vec::new());
        let mut filters = HashMap::default();
        for (kind, data) in records(&stream) {
            match kind {
                NAME => filters.extend(filter_range(data)),
                FORMAT => {
                    own.insert(word(data, 0)?.into(), string(data.get(4..)?)?);
                }
                STYLE => numbers.push((word(data, 1)?.into(), word(data, 0)?.into())),
                FONT => {
                    // No font has the number 4.
                    fonts.extend((fonts.len() == 4).then(Font::default));
                    fonts.push(Font {
                        is_bold: word(data, 3)? >= 600,
                        is_struck: word(data, 1)? & 0x08 != 0,
                    });
                }
                SHEET => {
                    let offset = u32::from_le_bytes(*data.first_chunk()?) as usize;
                    sheets.push(SheetLook::read(stream.get(offset..)?)?);
                }
                _ => {}
            }
        }
        Some(Self { styles: Style::all(&numbers, &own, &fonts), sheets, filters })
    }
}

impl SheetLook {
    fn read(stream: &[u8]) -> Option<Self> {
        let mut look = Self::default();
        for (kind, data) in records(stream) {
            let at = |index| word(data, index);
            match kind {
                FORMULA | NUMBER | SHORT_NUMBER | TEXT => {
                    look.styles.insert((at(0)?, at(1)?), at(2)?);
                }
                NUMBERS => {
                    for (cell, column) in data.get(4..)?.chunks_exact(6).zip(at(1)?..=u16::MAX) {
                        look.styles.insert((at(0)?, column), word(cell, 0)?);
                    }
                }
                // The lowest three bits are the row's level in a group.
                ROW => look.row_states.note(at(0)?.into(), (at(6)? & 7) as u8, at(6)? & 0x20 != 0),
                COLUMN if at(4)? & 1 != 0 || at(2)? == 0 => {
                    look.hidden_columns.push(inclusive(at(0)?, at(1)?));
                }
                FILTER_MODE => look.is_filtered = true,
                TEXT_OBJECT => look.text_objects += 1,
                NOTE => look.comments += 1,
                _ => {}
            }
        }
        Some(look)
    }
}

fn inclusive(first: u16, last: u16) -> Range<u32> {
    first.into()..u32::from(last) + 1
}

/// The index of a sheet and the rows of its filter, if this record defines the name `_FilterDatabase`.
fn filter_range(name: &[u8]) -> Option<(usize, Range<u32>)> {
    const BUILT_IN: u16 = 0x20;
    const FILTER_DATABASE: u8 = 0x0D;
    const AREA: u8 = 0x3B;
    let [0, FILTER_DATABASE, AREA, area @ ..] = name.get(14..)? else { return None };
    let sheet = usize::from(word(name, 4)?).checked_sub(1)?;
    (word(name, 0)? & BUILT_IN != 0).then_some((sheet, inclusive(word(area, 1)?, word(area, 2)?)))
}

/// The kind and the data of each record, up to the end of the workbook's or the sheet's own.
fn records(mut stream: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    const END: u16 = 0x0A;
    std::iter::from_fn(move || {
        let (kind, length) = (word(stream, 0).filter(|&kind| kind != END)?, word(stream, 1)?);
        let data;
        (data, stream) = stream[4..].split_at_checked(length.into())?;
        Some((kind, data))
    })
}

fn word(data: &[u8], index: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*data.get(2 * index..)?.first_chunk()?))
}

/// A string whose first byte says whether its characters take one byte or two.
fn string(data: &[u8]) -> Option<String> {
    let (flags, characters) = data.split_first()?;
    let encoding = if flags & 1 == 0 { encoding_rs::WINDOWS_1252 } else { encoding_rs::UTF_16LE };
    Some(encoding.decode_without_bom_handling(characters).0.into_owned())
}
