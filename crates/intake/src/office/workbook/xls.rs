//! XLS. `calamine` reads the values; it does not give their formats, without which a postcode loses
//! its zero and 15% becomes 0.15, so those are picked out of the file's records here.

use std::io::{Cursor, Read as _};

use calamine::{Data, Reader as _, SheetVisible, Xls, XlsError, XlsOptions};
use cuecard_core::Diagnostic;
use foldhash::HashMap;

use super::{Format, Sheet, Style};
use crate::grid::Area;
use crate::job::Job;

/// The kinds of record that are read here, from [MS-XLS] 2.3.
const FORMULA: u16 = 0x06;
const NOTE: u16 = 0x1C;
const FONT: u16 = 0x31;
const COLUMN: u16 = 0x7D;
const SHEET: u16 = 0x85;
const NUMBERS: u16 = 0xBD;
const STYLE: u16 = 0xE0;
const TEXT: u16 = 0xFD;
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
        let look = looks.sheets.get(index);
        let mut sheet = Sheet {
            name: listed.name,
            is_hidden: listed.visible != SheetVisible::Visible,
            hides_cells: look.is_some_and(|look| look.hides_cells),
            comments: look.map_or(0, |look| look.comments),
            ..Sheet::default()
        };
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
            sheet.set((row, column), &text, style.unwrap_or(&Style::default()), job)?;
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
}

#[derive(Default)]
struct SheetLook {
    /// The number of each cell's style, by its row and column.
    styles: HashMap<(u16, u16), u16>,
    hides_cells: bool,
    comments: usize,
}

impl Looks {
    /// None for a file from before Excel 97, whose stream has another name.
    fn read(bytes: &[u8]) -> Option<Self> {
        let mut stream = Vec::new();
        let mut storage = cfb::CompoundFile::open(Cursor::new(bytes)).ok()?;
        storage.open_stream("Workbook").ok()?.read_to_end(&mut stream).ok()?;
        let (mut own, mut numbers, mut fonts, mut sheets) =
            (HashMap::default(), Vec::new(), Vec::new(), Vec::new());
        for (kind, data) in records(&stream) {
            match kind {
                FORMAT => {
                    own.insert(word(data, 0)?.into(), string(data.get(4..)?)?);
                }
                STYLE => numbers.push((word(data, 1)?.into(), word(data, 0)?.into())),
                FONT => {
                    // No font has the number 4.
                    fonts.extend((fonts.len() == 4).then_some(false));
                    fonts.push(word(data, 3)? >= 600);
                }
                SHEET => {
                    let offset = u32::from_le_bytes(*data.first_chunk()?) as usize;
                    sheets.push(SheetLook::read(stream.get(offset..)?)?);
                }
                _ => {}
            }
        }
        Some(Self { styles: Style::all(&numbers, &own, &fonts), sheets })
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
                ROW => look.hides_cells |= at(6)? & 0x20 != 0,
                COLUMN => look.hides_cells |= at(4)? & 1 != 0,
                NOTE => look.comments += 1,
                _ => {}
            }
        }
        Some(look)
    }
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
